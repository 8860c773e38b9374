"""`wait_for`: a file, a port with no connections, or some seconds."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..context import Context
from ..system import clock, tcp
from ..values import Fields, duration, path, port
from .base import Action, Allowance, Finding
from .job import Job
from .spawn import Setting

# A program that polls metadata itself may answer a notice just before we see it.
HEAD_START = 0.5


def _changed_at(file: str) -> float | None:
    with suppress(OSError):
        return os.stat(file).st_ctime
    return None


class WaitFor(Action):
    def __init__(self, raw: Any, setting: Setting) -> None:
        fields = Fields(raw, ["file", "port", "seconds"])
        key = fields.one_of("file", "port", "seconds")
        self.file = fields.need(key, path) if key == "file" else ""
        self.port = fields.need(key, port) if key == "port" else 0
        self.seconds = fields.need(key, duration) if key == "seconds" else 0.0

    def probe(self, context: Context, allowance: Allowance) -> Iterator[Finding]:
        if os.path.exists(self.file):
            advice = f"{self.file} exists already, and counts only if it is written again during the drain"
            yield Finding("file_exists", advice, "warning")
        if self.port and not tcp.Port(self.port).has_socket(tcp.LISTENING):
            yield Finding("no_listener", f"nothing listens on port {self.port} now, so it would not wait", "warning")

    def run(self, job: Job) -> None:
        if self.file:
            self._await_file(job)
        elif self.port:
            watched = tcp.Port(self.port)
            job.wait_until(lambda: not watched.has_socket(tcp.BUSY), f"the connections to port {self.port} to close")
        else:
            job.wait(self.seconds)

    def _await_file(self, job: Job) -> None:
        """One that a drill or an earlier drain left says nothing of today's work."""
        began = time.time() - (clock.now() - job.context.began_at) - HEAD_START
        old = _changed_at(self.file)
        if old is None or old < began:
            again = "" if old is None else " again (the one that is there is older than this drain)"
            job.wait_until(lambda: _changed_at(self.file) not in (None, old), f"{self.file} to be written{again}")
