"""`wait_for`: a file, a port with no connections, or some seconds."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..context import Context
from ..values import Fields, duration, path, port
from .base import Action, Finding
from .job import Job
from .spawn import Setting

# ESTABLISHED, SYN_RECV, and FIN_WAIT1, in which the end of a reply is still on its way.
BUSY = ("01", "03", "04")


def _has_connections(number: int) -> bool:
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(FileNotFoundError), open(table, encoding="ascii") as rows:
            if any(row[1].endswith(f":{number:04X}") and row[3] in BUSY for row in map(str.split, rows)):
                return True
    return False


class WaitFor(Action):
    def __init__(self, raw: Any, setting: Setting) -> None:
        fields = Fields(raw, ["file", "port", "seconds"])
        fields.one_of("file", "port", "seconds")
        self.file = fields.get("file", path, "")
        self.port = fields.get("port", port, 0)
        self.seconds = fields.get("seconds", duration, 0.0)

    def probe(self, context: Context, window: float) -> Iterator[Finding]:
        if os.path.exists(self.file):
            yield Finding(f"{self.file} exists already; have an earlier hook remove it, or nothing waits", "warning")

    def run(self, job: Job) -> None:
        if self.file:
            job.wait_until(lambda: os.path.exists(self.file))
        elif self.port:
            job.wait_until(lambda: not _has_connections(self.port))
        else:
            job.sleep(self.seconds)
