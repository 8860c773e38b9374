"""`signal`: signal the main process of a unit, or the process in a pid file."""

from __future__ import annotations

import os
import signal
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..context import Context
from ..errors import ConfigError, Failed
from ..system.procfs import Process
from ..system.systemctl import show, unit_name
from ..values import Fields, boolean, duration, line, path, unknown
from .base import Action, Finding
from .job import Job
from .spawn import Setting

# Linux's numbers, since the controller that validates them may be a Mac.
NAMES = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS"  # noqa: E501
NUMBERS = {name: number for number, name in enumerate(NAMES.split(), 1)}


def _signal(value: Any) -> int:
    name = line(value).upper().removeprefix("-").removeprefix("SIG")
    if name in map(str, range(1, 65)):
        return int(name)
    if name not in NUMBERS:
        raise unknown("signal", name, [known.lower() for known in NUMBERS])
    return NUMBERS[name]


class Signal(Action):
    def __init__(self, raw: Any, setting: Setting) -> None:
        fields = Fields(raw, ["unit", "pid_file", "send", "wait", "then", "then_at_seconds_left"])
        by_unit = fields.one_of("unit", "pid_file") == "unit"
        self.target = fields.need("unit", unit_name) if by_unit else fields.need("pid_file", path)
        self.units = (self.target,) if by_unit else ()
        self.send = fields.get("send", _signal, NUMBERS["TERM"])
        self.then = fields.get("then", _signal, None)
        self.then_at = fields.get("then_at_seconds_left", duration, 5.0)
        self.wait = fields.get("wait", boolean, self.then is not None)
        if self.then and not self.wait:
            raise ConfigError("then is sent while waiting, so wait cannot be false")
        if "then_at_seconds_left" in fields and not self.then:
            raise ConfigError("then_at_seconds_left needs a signal in then")

    def probe(self, context: Context, window: float) -> Iterator[Finding]:
        if not self._find():
            yield Finding(f"{self.target} names no running process now, so nothing would be signalled", "warning")

    def run(self, job: Job) -> None:
        process = self._find()
        if not process:
            job.say(f"{self.target} names no running process")
            return
        self._send(job, process, self.send)
        # We wait for this very process, because Restart= may start another in its place.
        if self.then:
            then_at = min(self.then_at, job.seconds_left / 2)
            job.wait_until(lambda: not process.alive() or job.seconds_left <= max(then_at, 0.2))
            self._send(job, process, self.then)
        if self.wait:
            job.wait_until(lambda: not process.alive())

    def _send(self, job: Job, process: Process, number: int) -> None:
        if process.alive():
            job.say(f"sending signal {number} ({signal.strsignal(number)}) to process {process.pid}")
            with suppress(ProcessLookupError):
                os.kill(process.pid, number)

    def _find(self) -> Process | None:
        process = Process.of(self._main_pid() if self.units else self._pid_in_file())
        return process if process.alive() else None

    def _main_pid(self) -> int:
        found = show(self.units, "LoadState", "MainPID")[self.target]
        if found["LoadState"] == "not-found":
            raise Failed(f"there is no unit {self.target}; install it or fix its name")
        return int(found.get("MainPID", 0))

    def _pid_in_file(self) -> int:
        try:
            with open(self.target, "rb") as file:
                owners = {os.lstat(self.target).st_uid, os.fstat(file.fileno()).st_uid} - {0}
                word = file.readline(32).strip()
            if not word.isdigit() or int(word) <= 1:
                raise Failed(f"{self.target} holds no process id")
            # Whoever can write the file must not be able to aim root's signal at somebody else.
            if owners - {os.stat(f"/proc/{int(word)}").st_uid}:
                raise Failed(f"{self.target} names a process that is not its owner's")
        except FileNotFoundError:
            return 0
        return int(word)
