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

LOCAL_SECONDS, AWS_SECONDS = 4, 20
AT_ONCE = 8


class Probe(NamedTuple):
    look: Callable[[], Iterable[Finding]]
    seconds: float = LOCAL_SECONDS


def findings_of(look: Callable[[], Iterable[Finding]]) -> Iterable[Finding]:
    try:
        yield from look()
    except (Failed, OSError) as error:
        yield Finding(code_of(error), str(error))


def run_all(probes: Sequence[Probe]) -> list[list[Finding]]:
    """The findings of each."""
    background, waiting = Background(quiet=True), list(enumerate(probes))
    found: list[list[Finding]] = [[] for _probe in probes]
    ended: set[int] = set()

    def note(index: int, record: Any) -> None:
        if "finding" in record:
            return found[index].append(Finding(*record["finding"]))
        if record["status"] == "timed_out":
            why = "a mount may be dead, or a user look-up, systemd or the network may hang"
            found[index].append(Finding("probe_timeout", f"no answer in {probes[index].seconds:g} s; {why}"))
        elif record["status"] != "ok":
            found[index].append(Finding("probe_failed", record["detail"]))
        return ended.add(index)

    while waiting or background.supervisors:
        while waiting and len(background.supervisors) < AT_ONCE:
            index, probe = waiting.pop(0)
            background.start("probe", Context(), probe.seconds, partial(_work, probe), partial(note, index))
        running = list(background.supervisors)
        readable = select.select(running, [], [], RETRY_SECONDS)[0] if running else []
        for supervisor in readable:
            background.collect(supervisor)
        background.end_overdue()
        forking.reap()
    lost = Finding(
        "probe_failed", "the probe could not start or was killed; the host may be short of processes or memory"
    )
    return [findings if index in ended else [*findings, lost] for index, findings in enumerate(found)]


def _work(probe: Probe, job: Job) -> None:
    quiet = os.open(os.devnull, os.O_WRONLY)
    for descriptor in (1, 2):  # If this process gets stuck, whoever reads our output must still see its end.
        os.dup2(quiet, descriptor)
    for finding in findings_of(probe.look):
        job.emit({"finding": finding})
