"""For a unit that has no signal for "finish this job": it is busy while a program of a given name runs in it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ..errors import ConfigError
from ..system.procfs import control_groups_of
from ..system.systemctl import Manager
from ..values import line
from .job import Job

STOP_SECONDS = 10  # A unit that is still busy is stopped with this much left.


def program_name(value: Any) -> str:
    if "/" in line(value):
        raise ConfigError("expected the name of a program as `ps -e` shows it, with no directory")
    return line(value)


def when_idle(job: Job, systemd: Manager, names: Sequence[str], program: str) -> Iterator[list[str]]:
    """The units to stop, each as soon as it is idle, so that it takes no further job."""
    waiting = {unit: found.get("ControlGroup") for unit, found in systemd.show(names, "ControlGroup").items()}
    keep = job.last_seconds(STOP_SECONDS)
    while True:
        groups = control_groups_of(program)
        busy = {
            unit: own for unit, own in waiting.items() if own and any(f"{g}/".startswith(f"{own}/") for g in groups)
        }
        if idle := [unit for unit in waiting if unit not in busy]:
            yield idle
        elif not busy:
            return
        elif job.seconds_left > keep:
            job.sleep(0.1)
        elif job.context.drill:
            job.say(f"a real drain would stop {', '.join(busy)} now, though {program} still runs")
            return
        else:
            job.say(f"{program} still runs in {', '.join(busy)}, and time is up")
            yield list(busy)
            return
        waiting = dict(busy)
