"""At shutdown, systemd keeps the drained units running until the drain has ended.

A hook that runs `systemctl stop` on one of them would wait for itself. So such a stop is let through.
"""

from __future__ import annotations

import os
from functools import partial

from .errands import Errands
from .job import Context, Job
from .processes import arguments
from .state import State
from .systemctl import systemctl


class StopsAtShutdown:
    def __init__(self, units: list[str], state: State, errands: Errands) -> None:
        self.held = set(units)
        self.state = state
        self.errands = errands

    def step(self) -> None:
        children = [turn.child for _run, turn in self.state.running() if turn.child] if self.held else []
        for words in (arguments(pid) for child in children for pid in child.session()):
            if "stop" in words and "systemctl" in map(os.path.basename, words):
                for unit in self.held & {*words, *(f"{word}.service" for word in words)}:
                    self.held.remove(unit)
                    self.errands.start("shutdown", Context(), 10, partial(_let_stop, unit))


def _let_stop(unit: str, job: Job) -> None:
    job.say(f"a hook is stopping {unit}, so it no longer waits for the drain")
    systemctl("stop", "--no-block", "--job-mode=ignore-dependencies", "--", unit)
