"""`signal`: signal the main processes of units, or the processes in a pid file."""

from __future__ import annotations

import math
import os
import re
import signal
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..context import Context
from ..errors import ConfigError, Failed, Skipped
from ..system import clock
from ..system.procfs import Process
from ..system.systemctl import Properties, unit_name
from ..values import Fields, boolean, duration, line, path
from . import late_start, units
from .base import Action, Allowance, Finding
from .endings import WATCH_SECONDS, Endings, once_systemd_knows
from .job import Job
from .receivers import Receiver, in_pid_file, of_units
from .signal_names import NUMBERS, signal_name, signal_number
from .spawn import Setting
from .systemd import take_down

# These need no handler: ending, pausing or going on is what they ask for.
PLAIN = [NUMBERS[name] for name in ("TERM", "INT", "KILL", "STOP", "TSTP", "CONT")]
IGNORED = [NUMBERS[name] for name in ("CHLD", "URG", "WINCH")]  # unless there is a handler
DYING_SECONDS = 0.3
EXIT_SECONDS = 2  # How long an undo watches whether a process that it need not wait for exits.
RETURN_SECONDS = 10  # How long a drill gives a process to be back in its pid file.
ABOUT_THEN = ("then_at_seconds_left", "then_when_title", "then_in_drills")


def _pattern(value: Any) -> re.Pattern[str]:
    try:
        return re.compile(line(value))
    except re.error as error:
        raise ConfigError(f"this is not a regular expression: {error}") from None


class Signal(Action):
    def __init__(self, raw: Any, setting: Setting) -> None:
        fields = Fields(raw, ["unit", "pid_file", "send", "wait", "then", *ABOUT_THEN])
        by_unit = fields.one_of("unit", "pid_file") == "unit"
        self.target = fields.need("unit", unit_name) if by_unit else fields.need("pid_file", path)
        self.units = (self.target,) if by_unit else ()
        self.user = units.owner(setting) if by_unit else None
        self.takes_user, self.undone_last = by_unit, not by_unit
        self.send = fields.get("send", signal_number, NUMBERS["TERM"])
        self.then = fields.get("then", signal_number, None)
        self.then_at = fields.get("then_at_seconds_left", duration, 5.0)
        self.idle_title = fields.get("then_when_title", _pattern, None)
        self.then_in_drills = fields.get("then_in_drills", boolean, True)
        self.wait = fields.get("wait", boolean, self.then is not None)
        if self.then and not self.wait:
            raise ConfigError("then is sent while waiting, so wait cannot be false")
        for key in ABOUT_THEN:
            if key in fields and not self.then:
                raise ConfigError(f"{key} needs a signal in then")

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
            return f"{receiver} ignores {signal_name(self.send)}"
        return f"{receiver} has no handler for {signal_name(self.send)}" if self._would_die(receiver) else ""

    def _would_die(self, receiver: Receiver) -> bool:
        return self.send not in PLAIN + IGNORED and receiver.process.disposition(self.send) == "default"

    def run(self, job: Job) -> None:
        if self.units and self.wait:
            late_start.forbid(job, self.user, self.units)
        receivers = self._find()
        if not receivers:  # A retry must not hide the failure with which they ended.
            raise (Failed if job.retrying else Skipped)(f"{self.target} names no running process")
        unheard = {receiver: problem for receiver in receivers if (problem := self._unheard(receiver))}
        doomed = list(filter(self._would_die, unheard))
        for process, unit, user, *_ in receivers:
            job.save_for_undo(
                {"user": user, "units": [unit] if unit else [], "process": list(process), "boot": clock.boot()}
            )
        self._send(job, receivers, self.send)
        # A kernel may hide that a process is in sigwait. If it lives, it was.
        job.wait_until(lambda: not any(receiver.process.alive() for receiver in doomed), seconds=DYING_SECONDS)
        problems = [text for each, text in unheard.items() if each not in doomed or not each.process.alive()]

        if self.wait:
            problems = list(dict.fromkeys(problems + self._await_exits(job, receivers)))
        if problems:
            raise Failed("; ".join(problems))

    def _await_exits(self, job: Job, receivers: list[Receiver]) -> list[str]:
        """Of these very processes, because Restart= may start others in their place. Returns what went wrong."""
        problems: list[str] = []
        had_then: list[Receiver] = []
        then_at = job.last_seconds(self.then_at)
        while True:
            ended = [receiver for receiver in receivers if not receiver.process.alive()]
            judged = [each for each in ended if each.unit and self.send != signal.SIGKILL]
            found = {each: once_systemd_knows(job, each) for each in judged}
            names = [receiver.unit for receiver in ended if receiver.unit]
            if names and job.context.event != "rebalance":  # Restart= would have them take work that cannot finish.
                take_down(job, units.manager(ended[0].user), ended[0].user, names)
            endings = Endings(job)
            for each in judged:
                problems += self._bad_ending(each, endings.of_process(each, found[each]), each in had_then)
            if not (receivers := [receiver for receiver in receivers if receiver not in ended]):
                return problems
            self._end_the_idle(job, receivers, had_then)
            late = [each for each in receivers if each not in had_then and job.seconds_left <= then_at]
            if self.then and late:
                if job.context.drill and not self.then_in_drills:
                    job.say(f"a real drain would send {signal_name(self.then)} to {', '.join(map(str, late))} now")
                    return problems
                had_then += late
                killed = self._send(job, late, self.then) * (self.then == signal.SIGKILL)
                problems += [f"{receiver} did not exit, and was killed" for receiver in killed]
            job.sleep(WATCH_SECONDS, f"{self.target} to exit")

    def _end_the_idle(self, job: Job, receivers: list[Receiver], had_then: list[Receiver]) -> None:
        """A worker that has gone quiet does not exit by itself, but its title says when it has no work left."""
        for receiver in receivers:
            idle = self.idle_title and self.idle_title.search(receiver.process.title())
            if self.then and idle and receiver not in had_then:
                had_then.append(receiver)
                self._send(job, [receiver], self.then)

    def _send(self, job: Job, receivers: list[Receiver], number: int) -> list[Receiver]:
        alive = [receiver for receiver in receivers if receiver.process.alive()]
        for receiver in alive:
            job.say(f"sending signal {number} ({signal.strsignal(number)}) to {receiver}")
            with suppress(ProcessLookupError):
                os.kill(receiver.process.pid, number)
        return alive

    def _bad_ending(self, receiver: Receiver, ending: Properties, had_then: bool) -> Iterator[str]:
        as_asked = any(units.ended_as_asked(ending, number) for number in (self.send, self.then or self.send))
        if ending["Result"] != "success" and not as_asked:
            after = f" after {signal_name(self.then)}" if self.then and had_then else ""
            yield f"{receiver} did not exit cleanly{after} ({units.how_it_ended(ending)})"

    def undo(self, job: Job) -> None:
        late_start.allow(job)
        this_boot = [item for item in _signalled(job) if item["boot"] == clock.boot()]
        signalled = [
            Receiver(Process(*item["process"]), next(iter(item["units"]), None), item["user"]) for item in this_boot
        ]
        # One that was asked to exit may still be finishing its work, and would go down after we had left.
        leaving = self.wait or self.send == signal.SIGTERM
        patience = math.inf if leaving and not job.own_undo else EXIT_SECONDS  # The user's undo may call it back.
        had_then: list[Receiver] = []

        def all_exited() -> bool:
            self._end_the_idle(job, signalled, had_then)
            return not any(each.process.alive() for each in signalled)

        job.wait_until(all_exited, f"{self.target} to exit", patience)
        if running := list(dict.fromkeys(str(each) for each in signalled if each.process.alive())):
            job.not_reversed = f"{signal_name(self.send)} to {', '.join(running)}"
        for receiver in signalled:
            if receiver.unit and not receiver.process.alive():
                once_systemd_knows(job, receiver)
        for user, names in units.saved(job).items():
            units.start(job, units.manager(user), [name for name in names if name not in running])

    def confirm(self, job: Job) -> None:
        for user, names in units.saved(job).items():
            units.see_them_stay_up(job, units.manager(user), names)
        # After a real stop, a program that somebody had started by hand is not expected back.
        expected = job.context.drill and not all(item["units"] for item in _signalled(job))
        if expected and not job.wait_until(self._find, seconds=RETURN_SECONDS):
            raise Failed(f"the process in {self.target} has exited, and nothing started it again; add an undo")

    def _find(self) -> list[Receiver]:
        found = of_units(self.user, self.units) if self.units else in_pid_file(self.target)
        return [receiver for receiver in found if receiver.process.alive()]


def _signalled(job: Job) -> list[Any]:
    return [item for item in job.undo_data if isinstance(item, dict) and "process" in item]
