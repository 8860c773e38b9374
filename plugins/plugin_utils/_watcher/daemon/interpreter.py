"""Notices that the running Python has been upgraded away. The parts of it that a drain loads late may be gone."""

from __future__ import annotations

import os
import subprocess
import sys
from contextlib import suppress

from ..actions.job import Job
from ..context import Context
from ..errors import Failed
from ..execution.background import Background
from ..system import clock
from ..system.journal import Line

TRIAL_SECONDS = 20
LONGEST_PAUSE = 300


def _running() -> str:
    """The kernel follows a rename, and adds a word when the file is deleted. It asks no disk."""
    with suppress(OSError):
        return os.readlink("/proc/self/exe")
    return ""


class Interpreter:
    def __init__(self, background: Background) -> None:
        self.background = background
        self.successor_works = False
        self._began_as = _running()
        self._try_at, self._pause = 0.0, 2.0

    @property
    def replaced(self) -> bool:
        return _running() != self._began_as

    def try_successor(self) -> None:
        """In the middle of an upgrade there may be no Python that works, and then this watcher is better than none."""
        if clock.now() >= self._try_at:
            self._try_at, self._pause = clock.now() + self._pause, min(self._pause * 2, LONGEST_PAUSE)
            self.background.start("new Python", Context(), TRIAL_SECONDS, _trial, self._tried)

    def _tried(self, result: Line) -> None:
        self.successor_works = result["status"] == "ok"

    def restart(self) -> None:
        self.successor_works = False
        with suppress(OSError):
            os.execv(sys.argv[0], sys.argv)


def _trial(job: Job) -> None:
    argv = ["status" if word == "run" else word for word in sys.argv]
    with suppress(OSError):
        if subprocess.run(argv, capture_output=True, check=False).returncode == 0:
            return
    raise Failed("the watcher's Python has been replaced, and the program does not start with what is there now")
