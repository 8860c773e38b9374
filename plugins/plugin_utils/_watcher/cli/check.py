"""Preflight: the plan's worst case, and probes that change nothing."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ....module_utils._spot import notices
from ....module_utils._spot.imds import Imds, ImdsError
from ..actions.base import Finding
from ..actions.job import GRACE
from ..config.hooks import Hook
from ..config.settings import Config
from ..context import Context
from ..core.planner import Plan, reserve, window, worst_case
from ..daemon import control_socket
from ..daemon.control_socket import Json
from ..errors import Failed
from ..events import EVENTS
from ..system.aws import Client, Group
from ..system.systemctl import missing

SERVICE_RUN_DIR = "/run/spot-watcher"


class Check:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.context = Context(imds_endpoint=config.imds_endpoint, lifecycle_hook=config.lifecycle_hook)
        self.findings: list[Json] = []
        self.plans: dict[str, list[Json]] = {}

    def run(self) -> Json:
        config = self.config
        for probe in (self._watcher, self._imds, self._state_dir, self._aws, self._units):
            self._note(None, probe)
        for event in filter(config.listed.__contains__, EVENTS):
            self._plan(event)
        for hook in config.hooks:
            self._note(hook.name, partial(self._hook, hook))
        return {
            "ok": not any(finding["level"] == "error" for finding in self.findings),
            "instance_id": self.context.instance_id,
            "window": self._window("terminate"),
            "windows": {event: self._window(event) for event in self.plans},
            "plans": self.plans,
            "findings": self.findings,
        }

    def _window(self, event: str) -> float:
        return window(self.config.seconds_for(event), self.config.deadline_margin)

    def _note(self, hook: str | None, probe: Callable[[], Iterable[Finding]]) -> None:
        try:
            for finding in probe():
                self._add(hook, finding)
        except (Failed, OSError) as error:
            self._add(hook, Finding(str(error)))

    def _add(self, hook: str | None, finding: Finding) -> None:
        record = {"level": finding.level, "hook": hook, "message": finding.message}
        if record not in self.findings:
            self.findings.append(record)

    def _watcher(self) -> Iterator[Finding]:
        if not self.config.hooks:
            yield Finding("there are no hooks, so a notice drains nothing", "warning")
        try:
            status = control_socket.ask(self.config.run_dir, {"command": "status"}, timeout=3)
        except control_socket.NotRunning:
            if self.config.run_dir == SERVICE_RUN_DIR:
                yield Finding("the watcher is not running; see `journalctl -u spot-watcher`")
            else:
                yield Finding("the watcher is not running; start it with `spot-watcher run`", "warning")
            return
        if "error" in status:
            raise Failed(status["error"])
        os.environ["PATH"] = status["path"]  # Hooks get the watcher's, not this shell's.
        if status["config_checksum"] != self.config.checksum:
            yield Finding("the config has changed since the watcher started; restart the watcher")
        if status["not_undone"]:
            yield Finding(f"the undo of {', '.join(status['not_undone'])} failed; mend it and run `spot-watcher undo`")
        elif status["state"] != "watching":
            yield Finding(f"the watcher is {status['state']}; see `spot-watcher status`")

    def _imds(self) -> Iterator[Finding]:
        imds = Imds(self.config.imds_endpoint)
        try:
            identity = notices.read_identity(imds)
            notices.read_interruption(imds)
            purchase = imds.get("instance-life-cycle")
        except ImdsError as error:
            raise Failed(f"no notice would be seen: {error}; check the metadata options and the firewall") from None
        self.context = self.context._replace(instance_id=identity.id, region=identity.region)
        if purchase and purchase.body != "spot":
            yield Finding("this is not a Spot Instance, so it gets no interruption notices", "warning")

    def _state_dir(self) -> Iterator[Finding]:
        folder = self.config.state_dir
        while not os.path.exists(folder):
            folder = os.path.dirname(folder)
        room = os.statvfs(folder)
        if not os.access(folder, os.W_OK) or (room.f_blocks and not room.f_bfree):
            yield Finding(f"{folder} is full or cannot be written, so nothing would be undone after a boot")

    def _units(self) -> Iterator[Finding]:
        for unit in missing(self.config.drained_units):
            yield Finding(f"drained_units: there is no unit {unit}; install it or fix its name")

    def _aws(self) -> Iterable[Finding]:
        name = self.config.lifecycle_hook
        if any(target.bus for target in self.config.notify):
            Client("events", self.context)  # There is no way to try PutEvents but to send an event.
        if name:
            group = Group(self.context)
            if group.state() is None:
                raise Failed("lifecycle_hook is set, but this host is in no Auto Scaling group")
            if not group.has_termination_hook(name):
                raise Failed(f"{group.name} has no termination hook named {name!r}; create it or fix lifecycle_hook")
        return ()

    def _plan(self, event: str) -> None:
        hooks, end = self.config.hooks, self._window(event)
        plan = Plan(hooks, {hook.name for hook in hooks if event in hook.events})
        slots = worst_case(plan, self.config.seconds_for(event), end)
        self.plans[event] = [{"name": s.name, "start": round(s.start, 1), "limit": round(s.limit, 1)} for s in slots]
        need = max(map(plan.need, plan.hooks))
        if need > end:
            advice = f"reserves of {need:g} s do not fit in {end:g} s and would shrink; lower them or use after: []"
            asked_for = any(hook.raw.get("reserve") is not None for hook in plan.hooks)
            self._add(None, Finding(advice, "error" if asked_for else "warning"))
        for hook in plan.hooks:
            most = min(hook.timeout or end, max(end - plan.chain[hook.name], reserve(hook)) - GRACE)
            if hook.action.seconds > most:
                advice = f"it waits {hook.action.seconds:g} s but can have {most:g} s at most; shorten the wait"
                self._add(hook.name, Finding(advice))

    def _hook(self, hook: Hook) -> Iterator[Finding]:
        seconds = min(map(self.config.seconds_for, hook.events))
        before = dict(os.environ)
        os.environ.update(hook.setting.env if hook.action.needs_aws else {})
        try:
            yield from hook.action.probe(self.context, seconds)
            for finding in hook.undo.probe(self.context, seconds) if hook.undo else ():
                yield finding._replace(message=f"undo: {finding.message}")
        finally:
            os.environ.clear()
            os.environ.update(before)
