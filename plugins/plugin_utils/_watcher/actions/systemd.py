"""`systemd`: stop units, and kill them at the limit."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

from ..context import Context
from ..errors import Failed, Overrun
from ..system.systemctl import OURS, going_down, missing, show, systemctl, unit_name
from ..values import Fields, each
from .base import Action, Finding
from .job import Job
from .spawn import Setting

# systemd stops these along with a unit, and would not start them again by itself.
DEPENDENTS = ("RequiredBy", "RequisiteOf", "BoundBy", "ConsistsOf", "PropagatesStopTo")


def _up(units: Sequence[str]) -> dict[str, str]:
    """The state of each of `units` that is running, or is waiting for its turn to start."""
    return {
        unit: found["ActiveState"]
        for unit, found in show(units, "ActiveState", "Job").items()
        if found["ActiveState"] not in ("inactive", "failed") or found.get("Job")
    }


def _names(listed: str) -> list[str]:
    # systemctl puts a name that holds a backslash in quotes, and doubles the backslash.
    return [name[1:-1].replace("\\\\", "\\") if name.startswith('"') else name for name in listed.split()]


def _related(units: Sequence[str], *relations: str) -> list[str]:
    """The units that are up, of those that `units` name in any of `relations`."""
    found = show(units, *relations).values()
    names = [name for unit in found for relation in relations for name in _names(unit.get(relation, ""))]
    return list(_up([name for name in dict.fromkeys(names) if name not in OURS]))


def _not_needed(units: Sequence[str], by: Collection[str]) -> list[str]:
    """Those of `units` that none of `by` is ordered after."""
    later = {unit: set(_names(found.get("Before", ""))) for unit, found in show(units, "Before").items()}
    return [unit for unit in units if later[unit].isdisjoint(by)]


def _stop_now(units: Sequence[str]) -> None:
    """Have their stop jobs wait for no other job."""
    if units:
        with suppress(Failed):
            systemctl("stop", "--no-block", "--job-mode=ignore-dependencies", "--", *units)


class Systemd(Action):
    reversed_by_boot = True

    def __init__(self, raw: Any, setting: Setting) -> None:
        self.units = Fields(raw, ["stop"]).need("stop", each(unit_name, least=1))

    def probe(self, context: Context, window: float) -> Iterator[Finding]:
        for unit in missing(self.units):
            yield Finding(f"there is no unit {unit}; install it or fix its name")
        for unit, found in show(self.units, "RefuseManualStop").items():
            if found["RefuseManualStop"] == "yes":
                yield Finding(f"{unit} has RefuseManualStop; stop a unit that it depends on instead")

    def run(self, job: Job) -> None:
        absent = missing(self.units)
        present = [unit for unit in self.units if unit not in absent]
        # A socket, timer or path would start its unit again. It comes first, so that undo starts it first.
        units = list(dict.fromkeys([*_related(present, "TriggeredBy"), *_up(present)]))
        affected: list[str] = []
        more = units
        while more:
            affected += more
            more = [unit for unit in _related(more, *DEPENDENTS) if unit not in affected]
        if units:
            job.save_for_undo([unit for unit, state in _up(affected).items() if state != "deactivating"])
            self._stop(job, units, affected)
        elif not absent:
            job.say("already stopped")
        if absent:
            raise Failed(f"there is no unit {', '.join(absent)}")

    def _stop(self, job: Job, units: list[str], affected: list[str]) -> None:
        job.say(f"stopping {', '.join(units)}")
        refusal = None
        try:
            systemctl("stop", "--no-block", "--", *units)
        except Failed as error:  # The others are stopping all the same.
            refusal = error
            affected = [unit for unit, found in show(affected, "Job").items() if found.get("Job")]
        try:
            while up := _up(affected):
                # At shutdown, which may begin at any moment, their stop jobs wait for this very drain.
                queued = [unit for unit, state in up.items() if state != "deactivating"]
                if queued and going_down():
                    _stop_now(_not_needed(queued, by=up))
                job.sleep(0.1)
        except Overrun:
            self._kill(job, affected)
            raise
        if refusal:
            raise refusal

    def _kill(self, job: Job, units: list[str]) -> None:
        """Their stop jobs are still there, so Restart= does not bring them back."""
        up = list(_up(units))
        if up:
            job.say(f"killing {', '.join(up)}")
        while up:  # Again and again, because ExecStop= and ExecStopPost= may start, and hang, in their turn.
            _stop_now(up)
            with suppress(Failed):
                systemctl("kill", "--signal=KILL", "--", *up)
            time.sleep(0.3)
            up = list(_up(up))

    def restore(self, job: Job, undo_data: list[Any]) -> None:
        units = list(_up(list(dict.fromkeys(unit for stopped in undo_data for unit in stopped))))
        if units:
            self._stop(job, units, units)

    def undo(self, job: Job, undo_data: list[Any]) -> None:
        units = list(dict.fromkeys(unit for stopped in undo_data for unit in stopped))
        gone = missing(units)
        units = [unit for unit in units if unit not in gone]
        if units:
            job.say(f"starting {', '.join(units)}")
            systemctl("start", "--", *units)
