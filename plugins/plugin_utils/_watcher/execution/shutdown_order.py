"""At shutdown, systemd keeps the drained units, and all that they rely on, running until the drain has ended.

A hook that runs `systemctl stop` on one of them would wait for itself. So its stop is asked for again, out of order.
"""

from __future__ import annotations

import os
from functools import partial

from ..actions.job import Job
from ..context import Context
from ..core.state import State
from ..system.procfs import Process, own_arguments
from ..system.systemctl import systemctl
from .background import Background

ELSEWHERE = ("--user", "-H", "--host", "-M", "--machine")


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
                self._seen.add(Process.of(pid))
                units = [word for word in words[words.index("stop") + 1 :] if word and not word.startswith("-")]
                self.background.start("shutdown", Context(), 10, partial(_let_stop, units))


def _let_stop(units: list[str], job: Job) -> None:
    job.say(f"a hook is stopping {', '.join(units)}, which need not wait for the drain")
    systemctl("stop", "--no-block", "--job-mode=ignore-dependencies", "--", *units)
