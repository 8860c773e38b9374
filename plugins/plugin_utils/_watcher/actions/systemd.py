"""`systemd`: stop units, and kill them at the limit."""

from __future__ import annotations

import os
import re
import signal
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ....module_utils._spot.layout import WATCHER_UNITS
from ..context import Context
from ..errors import Failed, Overrun
from ..system.procfs import Process
from ..system.systemctl import Manager, Properties, unit_name, unit_names
from ..values import Fields, each
from . import busy, late_start, stop_timeout, units
from .base import Action, Allowance, Finding
from .endings import Endings
from .job import Job
from .spawn import Setting

# systemd stops these along with a unit, and would not start them again by itself.
DEPENDENTS = ("RequiredBy", "RequisiteOf", "BoundBy", "ConsistsOf", "PropagatesStopTo")
HOW_IT_STOPS = ("KillSignal", "TimeoutStopUSec")
WHAT_IT_KILLS = ("MainPID", "KillMode")


class Systemd(Action):
    takes_user = True
    reversed_by_boot = True

    def __init__(self, raw: Any, setting: Setting) -> None:
        fields = Fields(raw, ["stop", "busy_while"])
        self.units = fields.need("stop", each(unit_name, least=1))
        self.busy_while = fields.get("busy_while", busy.program_name, "")
        self.user = units.owner(setting)

    def probe(self, context: Context, allowance: Allowance) -> Iterator[Finding]:
        user, systemd, present, unknown = units.find(self.user, self.units)
        yield from units.probe_names(unknown, user)
        for unit, found in systemd.show(present, "RefuseManualStop", "Transient", *stop_timeout.PROPERTIES).items():
            timeout = stop_timeout.seconds(found)
            if found["RefuseManualStop"] == "yes":
                yield Finding("unit_refuses", f"{unit} has RefuseManualStop; stop a unit that it depends on instead")
            if found.get("Transient") == "yes":
                yield Finding("unit_transient", f"{unit} is transient, so no undo can start it again", "warning")
            if timeout < allowance.most and stop_timeout.is_its_own(systemd, unit):
                advice = f"{unit} sets TimeoutStopSec to {timeout:g} s, so systemd kills it then"
                yield Finding("unit_timeout", f"{advice}, though the hook has up to {allowance.most:.0f} s", "warning")

    def run(self, job: Job) -> None:
        user, systemd, present, unknown = units.find(self.user, self.units)
        late_start.forbid(job, user, self.units)
        turns = busy.when_idle(job, systemd, present, self.busy_while) if self.busy_while else [present]
        affected = {unit: was for idle in turns for unit, was in take_down(job, systemd, user, idle).items()}
        # What an earlier try stopped is judged again, or a retry would take a unit that was killed for a stopped one.
        judged = list(dict.fromkeys([*affected, *units.saved(job).get(user, ())]))
        shown = systemd.show(judged, *units.ENDING, *HOW_IT_STOPS, "ExecStop")
        problems = list(_problems({**shown, **_forgotten(job, user, affected, shown)}))
        if problems := problems + [units.no_such(unknown, user)] * bool(unknown):
            raise Failed("; ".join(problems))
        if not affected and not _up(systemd, present):
            job.say("already stopped")

    def restore(self, job: Job) -> None:
        for user, saved in units.saved(job).items():
            systemd = units.manager(user)
            if up := _up(systemd, saved, *WHAT_IT_KILLS):
                _stop(job, systemd, list(up), up)

    def undo(self, job: Job) -> None:
        late_start.allow(job)
        for user, saved in units.saved(job).items():
            systemd = units.manager(user)
            units.start(job, systemd, saved)
            stop_timeout.put_back(systemd, saved)

    def confirm(self, job: Job) -> None:
        for user, saved in units.saved(job).items():
            units.see_them_stay_up(job, units.manager(user), saved)


def take_down(job: Job, systemd: Manager, user: str | None, names: Sequence[str]) -> dict[str, Properties]:
    """Stop those that are up. Returns them, with all that stopped along with them, as they were before."""
    # A socket, timer or path would start its unit again. It comes first, so that undo starts it first.
    named = list(dict.fromkeys([*_related(systemd, names, "TriggeredBy"), *_up(systemd, names)]))
    affected: list[str] = []
    more = named
    while more:
        affected += more
        more = [unit for unit in _related(systemd, more, *DEPENDENTS) if unit not in affected]
    up = _up(systemd, affected, *HOW_IT_STOPS, *WHAT_IT_KILLS, "CollectMode", "InvocationID")
    before = {unit: up.get(unit, {}) for unit in affected}
    if named:
        units.save(job, user, [unit for unit, found in up.items() if found["ActiveState"] != "deactivating"])
        _stop(job, systemd, named, before)
    return before


def _up(systemd: Manager, names: Sequence[str], *properties: str) -> dict[str, Properties]:
    """Those that are running, or are waiting for their turn to start."""
    shown = systemd.show(names, "ActiveState", "Job", *properties).items()
    return {
        unit: found for unit, found in shown if found["ActiveState"] not in ("inactive", "failed") or found.get("Job")
    }


def _related(systemd: Manager, names: Sequence[str], *relations: str) -> list[str]:
    """The units that are up, of those that `names` have in any of `relations`."""
    shown = systemd.show(names, *relations).values()
    related = [name for found in shown for relation in relations for name in unit_names(found.get(relation, ""))]
    return list(_up(systemd, [name for name in dict.fromkeys(related) if name not in WATCHER_UNITS]))


def _not_needed(systemd: Manager, names: Sequence[str], by: Collection[str]) -> list[str]:
    """Those of `names` that none of `by` is ordered after."""
    shown = systemd.show(names, "Before").items()
    return [unit for unit, found in shown if set(unit_names(found.get("Before", ""))).isdisjoint(by)]


def _stop_now(systemd: Manager, names: Sequence[str]) -> None:
    """Have their stop jobs wait for no other job."""
    if names:
        systemd.attempt("stop", "--no-block", "--job-mode=ignore-dependencies", "--", *names)


def _stop(job: Job, systemd: Manager, named: list[str], before: Mapping[str, Properties]) -> None:
    """`before` has WHAT_IT_KILLS for each unit that will stop."""
    affected = list(before)
    job.say(f"stopping {', '.join(named)}")
    # With KillMode=none a unit counts as stopped while its process runs on.
    loose = [Process.of(int(was.get("MainPID", 0))) for was in before.values() if was.get("KillMode") == "none"]
    refusal, timeouts = None, stop_timeout.StopTimeouts(systemd)
    try:
        systemd.order("stop", "--no-block", "--", *named)
    except Failed as error:  # The others are stopping all the same.
        refusal = error
    try:
        while stopping := _stopping(systemd, affected):
            # At shutdown, which may begin at any moment, their stop jobs wait for this very drain.
            queued = [unit for unit, found in stopping.items() if found["ActiveState"] != "deactivating"]
            if queued and systemd.going_down():
                _stop_now(systemd, _not_needed(systemd, queued, by=stopping))
            timeouts.lift_if_near(job, stopping)
            job.sleep(0.1)
        job.wait_until(lambda: refusal or not any(process.alive() for process in loose))
    except Overrun:
        killed = _kill(job, systemd, affected, loose)
        raise Overrun(f"killed {', '.join(killed or named)} at its limit") from None
    finally:
        if not job.cancelled:  # A unit that is still saving its work keeps its time, until the undo.
            stop_timeout.put_back(systemd, affected)
    if refusal:
        raise refusal


def _stopping(systemd: Manager, names: Sequence[str]) -> dict[str, Properties]:
    up = _up(systemd, names, *stop_timeout.PROPERTIES).items()
    return {unit: found for unit, found in up if found.get("Job") or found["ActiveState"] == "deactivating"}


def _kill(job: Job, systemd: Manager, names: list[str], loose: list[Process]) -> list[str]:
    """Their stop jobs are still there, so Restart= does not bring them back."""
    killed = up = list(_stopping(systemd, names))
    for process in filter(Process.alive, loose):
        with suppress(OSError):
            os.kill(process.pid, signal.SIGKILL)
    if up:
        job.say(f"killing {', '.join(up)}")
    while up:  # Again and again, because ExecStop= and ExecStopPost= may start, and hang, in their turn.
        _stop_now(systemd, up)
        systemd.attempt("kill", "--signal=KILL", "--", *up)
        time.sleep(0.1)
        up = list(_stopping(systemd, up))
    return killed


def _forgotten(
    job: Job, user: str | None, before: Mapping[str, Properties], now: Mapping[str, Properties]
) -> dict[str, Properties]:
    """How those ended that systemd unloads even after a failure, as it does with `systemd-run --collect`."""
    endings = Endings(job)
    return {
        unit: {**was, **logged}
        for unit, was in before.items()
        if was.get("CollectMode") == "inactive-or-failed" and now[unit]["ActiveState"] == "inactive"
        if (logged := endings.logged(user, was["InvocationID"]))
    }


def _problems(shown: Mapping[str, Properties]) -> Iterator[str]:
    for unit, found in shown.items():
        ending = units.how_it_ended(found)
        stop_command_failed = re.search(r"ignore_errors=no ;[^}]* status=[1-9]", found.get("ExecStop", ""))
        if found["ActiveState"] not in ("inactive", "failed"):
            why = "is still mounted, probably because it is busy" if unit.endswith(".mount") else "is still running"
            yield f"{unit} {why} ({ending})"
        elif found["ActiveState"] == "inactive":
            continue
        elif found.get("Result") == "timeout":
            yield f"{unit} ran out of its TimeoutStopSec of {found.get('TimeoutStopUSec')} ({ending})"
        elif stop_command_failed:
            yield f"the ExecStop of {unit} failed ({ending})"
        elif not units.ended_as_asked(found, int(found.get("KillSignal", signal.SIGTERM))):
            yield f"{unit} did not stop cleanly ({ending})"
