"""`systemd`: stop units, and kill them at the limit."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ..job import Context, Failed, Job, Overrun
from ..launch import Setting
from ..systemctl import OURS, going_down, missing, show, systemctl, unit_name
from ..values import Fields, each
from .base import Action, Finding

DOWN = ("inactive", "failed")


def _in_state(units: Sequence[str], *, not_in: Sequence[str]) -> list[str]:
    return [unit for unit, found in show(units, "ActiveState").items() if found["ActiveState"] not in not_in]


def _related(units: Sequence[str], *relations: str) -> list[str]:
    """The running units that `units` name in any of `relations`."""
    names = [
        name for found in show(units, *relations).values() for key in relations for name in found.get(key, "").split()
    ]
    return _in_state([name for name in dict.fromkeys(names) if name not in OURS], not_in=DOWN)


class Systemd(Action):
    def __init__(self, raw: Any, setting: Setting) -> None:
        self.units = Fields(raw, ["stop"]).need("stop", each(unit_name, least=1))

    def probe(self, context: Context, window: float) -> Iterator[Finding]:
        for unit in missing(self.units):
            yield Finding(f"there is no unit {unit}; install it or fix its name")

    def run(self, job: Job) -> None:
        absent = missing(self.units)
        present = [unit for unit in self.units if unit not in absent]
        # A socket, timer or path would start its unit again.
        units = list(dict.fromkeys(_related(present, "TriggeredBy") + _in_state(present, not_in=DOWN)))
        # systemd also stops whatever needs these, and would not start that again by itself.
        affected: list[str] = []
        more = units
        while more:
            affected += more
            more = [unit for unit in _related(more, "RequiredBy", "BoundBy", "ConsistsOf") if unit not in affected]
        if units:
            job.remember(_in_state(affected, not_in=(*DOWN, "deactivating")))
            self._stop(job, units, affected)
        elif not absent:
            job.say("already stopped")
        if absent:
            raise Failed(f"there is no unit {', '.join(absent)}")

    def _stop(self, job: Job, units: list[str], affected: list[str]) -> None:
        job.say(f"stopping {', '.join(units)}")
        # At shutdown these units' stop jobs wait for the drain, so the drain must not wait for them in turn.
        mode = "ignore-dependencies" if going_down() else "replace"
        systemctl("stop", "--no-block", f"--job-mode={mode}", "--", *units)
        try:
            job.wait_until(lambda: not _in_state(units, not_in=DOWN))
        except Overrun:
            # The stop job is still there, so Restart= does not bring them back.
            for unit in _in_state(affected, not_in=DOWN):
                job.say(f"killing {unit}")
                with suppress(Failed):
                    systemctl("kill", "-s", "KILL", "--", unit)
            while _in_state(units, not_in=DOWN):
                time.sleep(0.05)
            raise

    def undo(self, job: Job, facts: list[Any]) -> None:
        units = list(dict.fromkeys(unit for fact in facts for unit in fact))
        gone = missing(units)
        units = [unit for unit in units if unit not in gone]
        if units:
            job.say(f"starting {', '.join(units)}")
            systemctl("start", "--", *units)
