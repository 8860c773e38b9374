"""Preflight: the plan's worst case, and probes that change nothing."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from ....module_utils._spot import layout, notices
from ....module_utils._spot.imds import Imds, ImdsError
from ..actions.base import Allowance, Finding
from ..actions.job import working_time
from ..config.hooks import Hook
from ..config.settings import Config
from ..context import Context
from ..core.planner import Plan, window, worst_case
from ..daemon import control_socket
from ..daemon.control_socket import Json
from ..errors import Failed
from ..events import EVENTS
from ..system import files
from ..system.aws import AwsError, Client, Group
from ..system.systemctl import Manager
from .probes import AWS_SECONDS, LOCAL_SECONDS, Probe, Question, findings_of, run_all


class Check:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.context = Context(imds_endpoint=config.imds_endpoint, lifecycle_hook=config.lifecycle_hook)
        self.findings: list[Json] = []
        self.plans: dict[str, list[Json]] = {}
        self.sure: dict[str, dict[str, float]] = {}
        self._most: dict[str, float] = {}  # the seconds of work that each hook can have, on its tightest event

    def run(self) -> Json:
        config = self.config
        for look in (self._watcher, self._imds):  # Their sockets have time limits, and the others need what they learn.
            self._add(None, *findings_of(look))
        for event in filter(config.listed.__contains__, EVENTS):
            self._plan(event)
        of_host = [Probe(self._state_dir), Probe(self._units)]
        of_host += [Probe(look, AWS_SECONDS) for look in (self._lifecycle_hook, self._buses)]
        of_hooks = [
            Probe(partial(self._hook, hook), AWS_SECONDS if hook.action.needs_aws else LOCAL_SECONDS)
            for hook in config.hooks
        ]
        outcomes = run_all([Question(self._group, AWS_SECONDS), *of_host, *of_hooks])
        names = [None] * (1 + len(of_host)) + [hook.name for hook in config.hooks]
        for name, outcome in zip(names, outcomes):
            self._add(name, *outcome.findings)
        return {
            "ok": not any(finding["level"] == "error" for finding in self.findings),
            "instance_id": self.context.instance_id,
            "group": outcomes[0].answer,
            "window": self._window("terminate"),
            "windows": {event: self._window(event) for event in self.plans},
            "plans": self.plans,
            "sure": self.sure,
            "findings": self.findings,
        }

    def _window(self, event: str) -> float:
        return window(self.config.seconds_for(event), self.config.deadline_margin)

    def _add(self, hook: str | None, *findings: Finding) -> None:
        for finding in findings:
            record = {"level": finding.level, "code": finding.code, "hook": hook, "message": finding.message}
            if record not in self.findings:
                self.findings.append(record)

    def _watcher(self) -> Iterator[Finding]:
        if not self.config.hooks:
            yield Finding("no_hooks", "there are no hooks, so a notice drains nothing", "warning")
        try:
            status = control_socket.ask(self.config.run_dir, {"command": "status"}, timeout=3)
        except control_socket.NotRunning:
            if self.config.run_dir == layout.RUN_DIR:
                yield Finding("not_running", "the watcher is not running; see `journalctl -u spot-watcher`")
            else:
                yield Finding("not_running", "the watcher is not running; start it with `spot-watcher run`", "warning")
            return
        if "error" in status:
            raise Failed(status["error"], status["code"])
        os.environ["PATH"] = status["path"]  # Hooks get the watcher's, not this shell's.
        if status["config_checksum"] != self.config.checksum:
            yield Finding("config_changed", "the plan has changed since the watcher read it; run `spot-watcher reload`")
        if self.config.run_dir == layout.RUN_DIR and os.path.exists(layout.UPDATE_FAILURE):
            reason = files.read(layout.UPDATE_FAILURE).decode()
            yield Finding("update_failed", f"an update failed, so the host keeps the plan that it had: {reason}")
        if status.get("python_replaced"):
            yield Finding("python_replaced", "the watcher's Python has been replaced, and it has yet to start again")
        if status["not_undone"]:
            names = ", ".join(status["not_undone"])
            yield Finding("undo_failed", f"the undo of {names} failed; fix it and run `spot-watcher undo`")
        elif status["state"] != "watching":
            yield Finding("not_watching", f"the watcher is {status['state']}; see `spot-watcher status`")

    def _imds(self) -> Iterator[Finding]:
        imds = Imds(self.config.imds_endpoint)
        try:
            identity = notices.read_identity(imds)
            notices.read_interruption(imds)
            purchase = imds.get("instance-life-cycle")
        except ImdsError as error:
            advice = "check the metadata options and the firewall"
            raise Failed(f"no notice would be seen: {error}; {advice}", "blind") from None
        self.context = self.context._replace(instance_id=identity.id, region=identity.region)
        if purchase and purchase.body != "spot":
            yield Finding("not_spot", "this is not a Spot Instance, so it gets no interruption notices", "warning")

    def _state_dir(self) -> Iterator[Finding]:
        folder = files.nearest_existing(self.config.state_dir)
        room = os.statvfs(folder)
        if not os.access(folder, os.W_OK) or (room.f_blocks and not room.f_bfree):
            yield Finding(
                "state_dir", f"{folder} is full or cannot be written, so there would be no notice file or report"
            )

    def _units(self) -> Iterator[Finding]:
        for unit in Manager().resolve(self.config.drained_units)[1]:
            yield Finding("no_unit", f"drained_units: there is no unit {unit}; install it or fix its name")

    def _group(self) -> str | None:
        if self.config.needs_aws:
            with suppress(Failed):  # The host need not have the permission.
                group = Group(self.context)
                if group.state():
                    return group.name
        return None

    def _buses(self) -> Iterator[Finding]:
        """PutEvents to a bus that does not exist succeeds, and the event is dropped."""
        buses = [target.bus for target in self.config.notify if target.bus]
        if not buses:
            return
        aws = Client("events", self.context)
        for bus in (bus for bus in buses if bus != "default"):
            try:
                aws.call("describe_event_bus", Name=bus)
            except AwsError as error:
                elsewhere = bus.startswith("arn:") and f":{aws.identity.region}:" not in bus
                if error.aws_code == "ResourceNotFoundException" and not elsewhere:
                    yield Finding("no_bus", f"notify: there is no event bus {bus!r}, so messages would be dropped")
                else:
                    yield Finding(
                        "bus_unseen", f"notify: cannot tell whether the bus {bus!r} exists: {error}", "warning"
                    )

    def _lifecycle_hook(self) -> Iterable[Finding]:
        if name := self.config.lifecycle_hook:
            group = Group(self.context)
            if group.state() is None:
                raise Failed("lifecycle_hook is set, but this host is in no Auto Scaling group", "no_group")
            if not group.has_termination_hook(name):
                advice = "create it or fix lifecycle_hook"
                raise Failed(f"{group.name} has no termination hook named {name!r}; {advice}", "no_lifecycle_hook")
        return ()

    def _plan(self, event: str) -> None:
        hooks, end = self.config.hooks, self._window(event)
        plan = Plan(hooks, {hook.name for hook in hooks if event in hook.events}, end)
        slots = worst_case(plan, self.config.seconds_for(event), end)
        self.plans[event] = [
            {"name": slot.name, "start": round(slot.start, 1), "limit": round(slot.limit, 1)}
            | ({"held_until": round(slot.earliest, 1)} if slot.earliest else {})
            for slot in slots
        ]
        self.sure[event] = {slot.name: round(slot.sure, 1) for slot in slots}
        need = max(map(plan.need, plan.hooks))
        if round(need, 3) > end:
            advice = f"reserves of {need:g} s do not fit in {end:g} s and would shrink; lower them or use after: []"
            by_the_user = max(plan.through(lambda hook: hook.reserve or 0).values()) > end
            self._add(None, Finding("reserves_too_large", advice, "error" if by_the_user else "warning"))
        for hook, slot in zip(plan.hooks, slots):
            longest = plan.limit(hook, slot.earliest, end) - slot.earliest
            most = min(hook.timeout or end, longest if hook.action.seconds else working_time(longest))
            self._most[hook.name] = min(most, self._most.get(hook.name, most))
            if hook.action.seconds > most:
                advice = f"it waits {hook.action.seconds:g} s but can have {most:.3g} s at most; shorten the wait"
                self._add(hook.name, Finding("wait_too_long", advice))

    def _hook(self, hook: Hook) -> Iterator[Finding]:
        allowance = Allowance(min(map(self.config.seconds_for, hook.events)), self._most[hook.name])
        if hook.kind == "autoscaling" and "rebalance" in hook.events:
            advice = "on a rebalance this ends the host before another is launched; use Capacity Rebalancing instead"
            yield Finding("use_capacity_rebalancing", advice, "warning")
        os.environ.update(hook.setting.env if hook.action.needs_aws else {})  # This is the probe's own process.
        yield from hook.action.probe(self.context, allowance)
        for finding in hook.undo.probe(self.context, allowance) if hook.undo else ():
            yield finding._replace(message=f"undo: {finding.message}")
