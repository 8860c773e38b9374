"""`checkpoint`: ask each training process for a checkpoint, and wait for its answer.

docs/cookbook/checkpoint.py is the other half. Each process locks a file `running` or `running.N` for as long as it
lives. It answers by copying `request` to the matching `saved` or `saved.N`. The folder is the job's own, so nothing
here follows a link or waits on a pipe.
"""

from __future__ import annotations

import fcntl
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..context import Context
from ..errors import Failed, Skipped
from ..values import path
from .base import Action, Allowance, Finding
from .job import Job
from .spawn import Setting
from .workload import options, wait_for_all

USUAL_FOLDER = "/var/lib/train"
PAUSE_SECONDS = 120  # past the hook's limit, after which a job trains on even if no undo has come
CAREFULLY = os.O_NOFOLLOW | os.O_NONBLOCK


class Checkpoint(Action):
    def __init__(self, raw: Any, setting: Setting) -> None:
        fields = options({"folder": raw} if isinstance(raw, str) else raw, "folder")
        self.folder = fields.get("folder", path, USUAL_FOLDER)
        self.request = os.path.join(self.folder, "request")

    def _processes(self) -> list[str]:
        """The suffix of each live process's files."""
        if not os.path.isdir(self.folder):
            raise Failed(f"{self.folder} is not a directory; create it for the job's user, or set folder", "no_folder")
        found = (re.fullmatch(r"running(\.\d+|)", name) for name in os.listdir(self.folder))
        return [match[1] for match in found if match and self._alive(match[1])]

    def _alive(self, suffix: str) -> bool:
        with suppress(FileNotFoundError), open(os.open(f"{self.folder}/running{suffix}", CAREFULLY), "rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def _answer(self, suffix: str) -> bytes:
        with suppress(FileNotFoundError), open(os.open(f"{self.folder}/saved{suffix}", CAREFULLY), "rb") as file:
            return file.read(200) or b""
        return b""

    def probe(self, context: Context, allowance: Allowance) -> Iterator[Finding]:
        if not self._processes():
            yield Finding("no_process", f"no job uses {self.folder} now, so none would be asked to save", "warning")

    def run(self, job: Job) -> None:
        processes = self._processes()
        if not processes:  # A retry must not hide that it ended without saving.
            raise (Failed if job.retrying else Skipped)(f"no job uses {self.folder}")
        # The word is new, so the answer to a drill or a rebalance never counts for a later request.
        request = os.urandom(16).hex()
        if not job.context.drill and job.context.event != "rebalance":  # Further steps would only be lost.
            request += f" {time.time() + job.seconds_left + PAUSE_SECONDS:.0f}"
        job.save_for_undo(request)
        self._write(request)

        def unanswered() -> list[str]:
            return [suffix for suffix in processes if self._answer(suffix) != request.encode()]

        wait_for_all(job, lambda: ["the job"] * any(map(self._alive, unanswered())), "to save", pause=0.1)
        if unanswered():
            raise Failed("the job ended without saving")

    def _write(self, request: str) -> None:
        new = f"{self.request}.{request[:8]}"
        with open(new, "x", encoding="ascii") as file:
            os.fchmod(file.fileno(), 0o644)
            file.write(request)
        os.replace(new, self.request)

    def undo(self, job: Job) -> None:
        with suppress(FileNotFoundError):
            os.remove(self.request)
