"""`signal`: signal the main processes of units, or the processes in a pid file."""

from __future__ import annotations

import itertools
import math
import os
import signal
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ..context import Context
from ..errors import ConfigError, Failed, Skipped
from ..system import clock
from ..system.procfs import Process
from ..system.systemctl import OURS, Manager, unit_name
from ..values import MAX_TEXT, Fields, boolean, duration, line, path, unknown
from . import units
from .base import Action, Allowance, Finding
from .job import Job
from .spawn import Setting

# Linux's numbers, since the controller that validates them may be a Mac.
NAMES = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS"  # noqa: E501
NUMBERS = {name: number for number, name in enumerate(NAMES.split(), 1)}
# These need no handler: ending, pausing or going on is what they ask for.
PLAIN = [NUMBERS[name] for name in ("TERM", "INT", "KILL", "STOP", "TSTP", "CONT")]
IGNORED = [NUMBERS[name] for name in ("CHLD", "URG", "WINCH")]  # unless there is a handler
DYING_SECONDS = 0.3
EXIT_SECONDS = 2  # How long an undo watches whether a process that it need not wait for exits.
RETURN_SECONDS = 10  # How long a drill gives a process to be back in its pid file.


def _signal(value: Any) -> int:
    name = line(value).upper().removeprefix("-").removeprefix("SIG")
    if name in map(str, range(1, 65)):
        return int(name)
    if name not in NUMBERS:
        raise unknown("signal", name, [known.lower() for known in NUMBERS])
    return NUMBERS[name]


def _name(number: int) -> str:
    return NAMES.split()[number - 1] if number in NUMBERS.values() else str(number)


class Receiver(NamedTuple):
    process: Process
    unit: str | None  # of which it is the main process
    restarts: str = ""

    def __str__(self) -> str:
        return self.unit or f"process {self.process.pid}"


class Signal(Action):
    def __init__(self, raw: Any, setting: Setting) -> None:
        fields = Fields(raw, ["unit", "pid_file", "send", "wait", "then", "then_at_seconds_left"])
        by_unit = fields.one_of("unit", "pid_file") == "unit"
        self.target = fields.need("unit", unit_name) if by_unit else fields.need("pid_file", path)
        self.units = (self.target,) if by_unit else ()
        self.user = units.owner(setting) if by_unit else None
        self.takes_user, self.undone_last = by_unit, not by_unit
        self.send = fields.get("send", _signal, NUMBERS["TERM"])
        self.then = fields.get("then", _signal, None)
        self.then_at = fields.get("then_at_seconds_left", duration, 5.0)
        self.wait = fields.get("wait", boolean, self.then is not None)
        if self.then and not self.wait:
            raise ConfigError("then is sent while waiting, so wait cannot be false")
        if "then_at_seconds_left" in fields and not self.then:
            raise ConfigError("then_at_seconds_left needs a signal in then")

    def probe(self, context: Context, allowance: Allowance) -> Iterator[Finding]:
        receivers = self._find()
        if not receivers:
            advice = f"{self.target} names no running process now, so nothing would be signalled"
            yield Finding("no_process", advice, "warning")
        for receiver in receivers:
            if problem := self._unheard(receiver):
                yield Finding("signal_unhandled", f"{problem}; send a signal that it handles", "warning")

    def _unheard(self, receiver: Receiver) -> str:
        disposition = receiver.process.disposition(self.send)
        if disposition == "ignores" or (disposition == "default" and self.send in IGNORED):
            return f"{receiver} ignores {_name(self.send)}"
        return f"{receiver} has no handler for {_name(self.send)}" if self._would_die(receiver) else ""

    def _would_die(self, receiver: Receiver) -> bool:
        return self.send not in PLAIN + IGNORED and receiver.process.disposition(self.send) == "default"

    def run(self, job: Job) -> None:
        receivers = self._find()
        if not receivers:  # A retry must not hide the failure with which they ended.
            raise (Failed if job.retrying else Skipped)(f"{self.target} names no running process")
        unheard = {receiver: problem for receiver in receivers if (problem := self._unheard(receiver))}
        doomed = list(filter(self._would_die, unheard))
        for process, unit, _restarts in receivers:
            job.save_for_undo({"unit": unit, "user": self.user, "process": list(process), "boot": clock.boot()})
        self._send(job, receivers, self.send)
        # A kernel may hide that a process is in sigwait. If it lives, it was.
        job.wait_until(lambda: not any(receiver.process.alive() for receiver in doomed), seconds=DYING_SECONDS)
        problems = [text for each, text in unheard.items() if each not in doomed or not each.process.alive()]

        # We wait for these very processes, because Restart= may start others in their place.
        def gone() -> bool:
            return not any(receiver.process.alive() for receiver in receivers)

        if self.then:
            then_at = min(self.then_at, job.seconds_left / 2)
            job.wait_until(lambda: gone() or job.seconds_left <= max(then_at, 0.2))
            late = self._send(job, receivers, self.then)
            problems += [f"{receiver} did not exit, and was killed" for receiver in late if self.then == signal.SIGKILL]
        if self.wait:
            job.wait_until(gone, f"{self.target} to exit")
            problems = problems or list(self._bad_endings(job, receivers))
        if problems:
            raise Failed("; ".join(problems))

    def _send(self, job: Job, receivers: list[Receiver], number: int) -> list[Receiver]:
        alive = [receiver for receiver in receivers if receiver.process.alive()]
        for receiver in alive:
            job.say(f"sending signal {number} ({signal.strsignal(number)}) to {receiver}")
            with suppress(ProcessLookupError):
                os.kill(receiver.process.pid, number)
        return alive

    def _bad_endings(self, job: Job, receivers: list[Receiver]) -> Iterator[str]:
        """Only systemd knows how a process ended, and it forgets when it restarts the unit."""
        for process, unit, restarts in receivers:
            if not unit or self.send == signal.SIGKILL:
                continue
            systemd = units.manager(self.user)
            _await_systemd(job, systemd, unit, process)
            found = systemd.show([unit], *units.ENDING, "Restart", "NRestarts")[unit]
            as_asked = any(units.ended_as_asked(found, number) for number in (self.send, self.then or self.send))
            if found["Result"] != "success" and not as_asked:
                yield f"{unit} did not exit cleanly ({units.how_it_ended(found)})"
            elif (
                found["Result"] == "success"
                and found["Restart"] in ("on-abnormal", "on-abort")
                and found["NRestarts"] != restarts
            ):
                yield f"{unit} did not exit cleanly, and systemd has restarted it"

    def undo(self, job: Job) -> None:
        this_boot = [item for item in job.undo_data if item["boot"] == clock.boot()]
        signalled = [Receiver(Process(*item["process"]), item["unit"]) for item in this_boot]
        # One that was asked to exit may still be finishing its work, and would go down after we had left.
        patience = math.inf if self.wait or self.send == signal.SIGTERM else EXIT_SECONDS
        job.wait_until(lambda: not any(each.process.alive() for each in signalled), f"{self.target} to exit", patience)
        if running := list(dict.fromkeys(str(each) for each in signalled if each.process.alive())):
            job.not_reversed = f"{_name(self.send)} to {', '.join(running)}"
        for item in filter(lambda item: item["unit"], this_boot):
            _await_systemd(job, units.manager(item["user"]), item["unit"], Process(*item["process"]))
        for user, names in _saved_units(job).items():
            units.start(job, units.manager(user), [name for name in names if name not in running])

    def confirm(self, job: Job) -> None:
        for user, names in _saved_units(job).items():
            units.see_them_stay_up(job, units.manager(user), names)
        # After a real stop, a program that somebody had started by hand is not expected back.
        expected = job.context.drill and not all(item["unit"] for item in job.undo_data)
        if expected and not job.wait_until(self._find, seconds=RETURN_SECONDS):
            raise Failed(f"the process in {self.target} has exited, and nothing started it again; add an undo")

    def _find(self) -> list[Receiver]:
        found = self._main_processes() if self.units else map(_with_unit, self._in_pid_file())
        return [receiver for receiver in found if receiver.process.alive()]

    def _main_processes(self) -> Iterator[Receiver]:
        systemd = units.manager(self.user)
        present, absent = systemd.resolve(self.units)
        if absent:
            raise Failed(f"{units.no_such(absent, self.user)}; install it or fix its name", "no_unit")
        for unit, found in systemd.show(present, "ActiveState", "MainPID", "NRestarts").items():
            pid = int(found.get("MainPID", 0))
            if not pid and found["ActiveState"] == "active":
                raise Failed(f"{unit} is active, but has no main process to signal; use pid_file", "no_main_process")
            yield Receiver(Process.of(pid), unit, found.get("NRestarts", ""))

    def _in_pid_file(self) -> Iterator[Process]:
        try:
            with open(self.target, encoding="utf-8-sig", errors="replace") as file:
                owners = {os.lstat(self.target).st_uid, os.fstat(file.fileno()).st_uid} - {0}
                words = file.read(MAX_TEXT).replace(",", " ").split()
        except FileNotFoundError:
            return
        # PostgreSQL's goes on with a folder, and then with numbers that are no process ids.
        pids = list(dict.fromkeys(map(int, itertools.takewhile(str.isdecimal, words))))
        if min(pids, default=0) <= 1:
            raise Failed(f"{self.target} holds no process id", "bad_pid_file")
        for pid in pids:
            with suppress(FileNotFoundError):
                # Whoever can write the file must not be able to aim root's signal at somebody else.
                if owners - {os.stat(f"/proc/{pid}").st_uid}:
                    raise Failed(f"{self.target} names a process that is not its owner's", "bad_pid_file")
                yield Process.of(pid)


def _with_unit(process: Process) -> Receiver:
    if (unit := process.system_service()) and unit not in OURS:
        with suppress(Failed, LookupError):
            found = Manager(timeout=2).show([unit], "MainPID", "NRestarts")[unit]
            if found["MainPID"] == str(process.pid):
                return Receiver(process, unit, found["NRestarts"])
    return Receiver(process, None)


def _await_systemd(job: Job, systemd: Manager, unit: str, process: Process) -> None:
    """Until systemd has noticed that the process has ended, if it has."""
    job.wait_until(lambda: process.alive() or systemd.show([unit], "MainPID")[unit].get("MainPID") != str(process.pid))


def _saved_units(job: Job) -> dict[str | None, list[str]]:
    saved: dict[str | None, list[str]] = {}
    for item in job.undo_data:
        if item["unit"]:
            saved.setdefault(item["user"], []).append(item["unit"])
    return saved
