"""Runs probes side by side, each in a process of its own with a time limit, so that one that hangs holds nothing up."""

from __future__ import annotations

import os
import select
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from ..actions.base import Finding
from ..actions.job import Job
from ..context import Context
from ..errors import Failed, code_of
from ..execution import forking
from ..execution.background import RETRY_SECONDS, Background
from ..system.journal import Line

LOCAL_SECONDS, AWS_SECONDS = 4, 20
AT_ONCE = 8
LOST = Finding("probe_failed", "the probe could not start or was killed; the host may be short of processes or memory")


class Probe(NamedTuple):
    look: Callable[[], Iterable[Finding]]
    seconds: float = LOCAL_SECONDS

    def records(self) -> Iterable[Line]:
        return ({"finding": finding} for finding in findings_of(self.look))


class Question(NamedTuple):
    """A probe that brings back a value."""

    ask: Callable[[], str | None]
    seconds: float = LOCAL_SECONDS

    def records(self) -> Iterable[Line]:
        return [{"answer": self.ask()}]


class Outcome:
    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.answer: str | None = None
        self.ended = False

    def note(self, seconds: float, record: Any) -> None:
        """Take in one record of a probe that had `seconds`. Its result comes last."""
        if "finding" in record:
            self.findings.append(Finding(*record["finding"]))
        elif "answer" in record:
            self.answer = record["answer"]
        else:
            self.ended = True
            if record["status"] == "timed_out":
                why = "a mount may be dead, or a user lookup, systemd or the network may hang"
                self.findings.append(Finding("probe_timeout", f"no answer in {seconds:g} s; {why}"))
            elif record["status"] != "ok":
                self.findings.append(Finding("probe_failed", record["detail"]))


def findings_of(look: Callable[[], Iterable[Finding]]) -> Iterable[Finding]:
    try:
        yield from look()
    except (Failed, OSError) as error:
        yield Finding(code_of(error), str(error))


def run_all(probes: Sequence[Probe | Question]) -> list[Outcome]:
    outcomes = [Outcome() for _probe in probes]
    background, waiting = Background(quiet=True), list(zip(probes, outcomes))
    while waiting or background.supervisors:
        while waiting and len(background.supervisors) < AT_ONCE:
            probe, outcome = waiting.pop(0)
            note = partial(outcome.note, probe.seconds)
            background.start("probe", Context(), probe.seconds, partial(_work, probe), note)
        running = list(background.supervisors)
        readable = select.select(running, [], [], RETRY_SECONDS)[0] if running else []
        for supervisor in readable:
            background.collect(supervisor)
        background.end_overdue()
        forking.reap()
    for outcome in outcomes:
        if not outcome.ended:
            outcome.findings.append(LOST)
    return outcomes


def _work(probe: Probe | Question, job: Job) -> None:
    quiet = os.open(os.devnull, os.O_WRONLY)
    for descriptor in (1, 2):  # If this process gets stuck, whoever reads our output must still see its end.
        os.dup2(quiet, descriptor)
    for record in probe.records():
        job.emit(record)
