"""At shutdown, systemd keeps the drained units, and all that they rely on, running until the drain has ended.

The role orders the units that the plan names. Patterns, the parts of targets and users' units are known only on the
host, so the watcher orders those as it starts. A hook that runs `systemctl stop` on a unit that is held would wait for
itself, so that stop is asked for again, out of order.
"""

from __future__ import annotations

import os
from contextlib import suppress
from functools import partial

from ..actions.job import Job
from ..actions.spawn import Setting
from ..config.settings import Config
from ..context import Context
from ..core.state import State
from ..errors import Failed
from ..system.procfs import Process, own_arguments
from ..system.systemctl import OURS, RUNTIME, Manager, is_pattern, unit_names
from .background import Background

ELSEWHERE = ("--user", "-H", "--host", "-M", "--machine")
DROP_IN = "spot-watcher-order.conf"


def hold_at_shutdown(config: Config, job: Job) -> None:
    systemd = Manager()
    wanted = {unit for pattern in filter(is_pattern, config.units) for unit in systemd.installed(pattern)}
    targets = systemd.show([unit for unit in config.units if unit.endswith(".target")], "ConsistsOf").values()
    wanted.update(unit for found in targets for unit in unit_names(found.get("ConsistsOf", "")) if unit not in OURS)
    for user in {hook.action.user for hook in config.hooks if hook.action.user}:
        with suppress(Failed):  # `check` reports a user who is missing.
            if account := Setting(user, {}, None).account():
                wanted.add(f"user@{account.pw_uid}.service")
    held = {name.removesuffix(".d") for name in os.listdir(RUNTIME) if os.path.exists(f"{RUNTIME}/{name}/{DROP_IN}")}
    for unit in held - wanted:
        systemd.remove_drop_in(unit, DROP_IN)
    for unit in wanted - held:
        systemd.add_drop_in(unit, DROP_IN, f"[Unit]\nBefore={OURS[1]}\n")
    if held != wanted:
        systemd.order("daemon-reload")


class StopsAtShutdown:
    def __init__(self, state: State, background: Background) -> None:
        self.state = state
        self.background = background
        self._seen: set[Process] = set()

    def step(self) -> None:
        children = [Process(*hook_run.child) for _run, hook_run in self.state.running() if hook_run.child]
        for pid in (pid for child in children for pid in child.session()):
            # Only what runs as we do, so that a hook with its own user gains nothing by this.
            program, *words = own_arguments(pid)
            stops = os.path.basename(program) == "systemctl" and "stop" in words
            if stops and not any(word.startswith(ELSEWHERE) for word in words) and Process.of(pid) not in self._seen:
                units = [word for word in words[words.index("stop") + 1 :] if word and not word.startswith("-")]
                if self.background.start("shutdown", Context(), 10, partial(_let_stop, units)):
                    self._seen.add(Process.of(pid))


def _let_stop(units: list[str], job: Job) -> None:
    job.say(f"a hook is stopping {', '.join(units)}, which need not wait for the drain")
    Manager().order("stop", "--no-block", "--job-mode=ignore-dependencies", "--", *units)
