"""Decides when the host is back, and then has what was done undone.

A host must never stay out of service because of us, and a host that is leaving must never be put back.
"""

from __future__ import annotations

from ....module_utils._spot.notices import Maintenance, is_leaving
from ..core.run import DRILL, UNDO, WARNING, Run, bearings
from ..events import Event
from ..system import clock
from .director import Director

# The pauses between attempts at an undo that fails. After the last, only a boot or a person tries again.
RETRY_SECONDS = (5, 15, 30, 60, 120, 300, *[600] * 12)


class Returns:
    def __init__(self, director: Director) -> None:
        self.director = director
        self.config, self.state, self.sources = director.config, director.state, director.sources
        self.going_down = False
        self.asked = False  # A person wants an undo now.
        self.forced = False  # They want whatever cannot be undone forgotten, too.
        self._started_at = clock.now()

    def step(self) -> None:
        state = self.state
        if not state.runs:
            return
        if self.going_down:  # The next boot undoes it.
            self.director.cancel("the host is shutting down", UNDO)
            return
        if state.runs[-1].resumed:
            self.director.cancel("the host booted or woke", UNDO)
        run = state.current
        self.asked = self.asked and not run  # A real event has come since.
        if run and (why := self._returned(run)):
            self.director.close(why)
        if not state.current and self._undo_is_due():
            self._start_undo()

    def tidy(self) -> None:
        """Once all is undone, be as new."""
        state = self.state
        if state.undo_attempts() and not state.returning and not self.asked and (self.forced or not state.debts()):
            state.forget_runs()
        self.forced = self.forced and (self.asked or state.returning)

    def leaving(self, run: Run) -> str:
        """Why the host is still on its way out, if it is."""
        if self._notice_is_ahead():
            return "IMDS has an interruption notice whose time is still ahead"
        if (
            run.interruption
            and self.sources.spot.blind_at is not None
            and not run.resumed
            and run.elapsed < run.deadline
        ):
            return "the deadline is still ahead, and IMDS cannot be asked"
        if is_leaving(self.state.memory.lifecycle):
            return f"Auto Scaling is moving it to {self.state.memory.lifecycle}"
        look = self.sources.maintenance.look
        if look and "maintenance" in run.events and any(self._is_to_come(e, look.age, run) for e in look.value):
            return "its maintenance is still to come"
        return ""

    def _is_to_come(self, event: Maintenance, age: float, run: Run) -> bool:
        if event.not_before is None:
            return False
        # Maintenance can come at any time in its window. A boot inside the window means that it came.
        until = event.not_before if run.resumed else event.not_after or event.not_before + self.config.undo_after
        return event.not_before - self.config.maintenance_lead <= event.date + age + 2 < until

    def _start_undo(self) -> None:
        self.asked = False
        # The first try undoes the plan that ran. Later ones take today's, in which a bad undo may have been mended.
        mended = {(hook.name, hook.kind): hook for hook in self.config.hooks} if self.state.undo_attempts() else {}
        owed = reversed(self.state.debts().values())
        hooks = tuple(mended.get((debt.hook.name, debt.hook.kind), debt.hook) for debt in owed)
        self.director.start(UNDO, Event(self.state.runs[-1].event, "undo", 0, self.sources.wall()), hooks)

    def _notice_is_ahead(self) -> bool:
        look = self.sources.spot.look
        return bool(look and look.value and look.value.time is not None and look.value.seconds_left > look.age)

    def _returned(self, run: Run) -> str:
        informed = self._is_informed(run)
        if run.kind == DRILL and not run.unfinished and not run.resumed:
            return "the drill is over"
        if not informed and not self._out_of_patience():
            return ""
        if run.resumed:
            if informed and run is self.state.drain and self.leaving(run):
                self._resume(run)
                return ""
            return "the host booted or woke, and is not leaving"
        if run is not self.state.drain:
            return "nothing followed the rebalance" if run.kind == WARNING and run.elapsed > run.leave_by else ""
        if self.leaving(run):
            return ""
        if informed and not run.timed:
            # If this was a slip of IMDS, the maintenance must count as news when it shows again.
            self.state.remember(handled=[key for key in self.state.memory.handled if not key.startswith("maintenance")])
            return f"the {run.event} is no longer announced"
        spared = run.elapsed > max(run.leave_by + self.config.undo_after, run.end if run.unfinished else 0)
        return "the host has outlived its deadline" if spared else ""

    def _is_informed(self, run: Run) -> bool:
        """Whether every source that could object has spoken since the host woke."""
        sources = self.sources
        times = [sources.spot.look.at if sources.spot.look else None]
        if run.events.get("scale_in") == "imds":
            lifecycle = sources.lifecycle.look
            times.append(lifecycle.at if lifecycle and lifecycle.value else None)
        if run.events.get("maintenance") == "imds":
            times.append(sources.maintenance.look.at if sources.maintenance.look else None)
        return self._is_ours(run) and all(at is not None and at >= self.director.woke_at for at in times)

    def _is_ours(self, run: Run) -> bool:
        return run.boot == clock.boot() or bool(self.sources.identity.look)

    def _out_of_patience(self) -> bool:
        return clock.now() > max(self._started_at, self.director.woke_at) + self.config.undo_after

    def _resume(self, run: Run) -> None:
        origin = run.origin if run.boot == clock.boot() else clock.now() - (self.sources.wall() - run.wall)
        self.state.record({"type": "resume", "run": run.id, "timed": self._notice_is_ahead(), **bearings(origin)})

    def _undo_is_due(self) -> bool:
        last, attempts = self.state.runs[-1], self.state.undo_attempts()
        if any(run.unfinished for run in self.state.runs):
            return False
        if not (self.asked or self._is_ours(last) or self._out_of_patience()):
            return False
        if self.asked or not attempts or last.cancelled:
            return True
        waited = attempts <= len(RETRY_SECONDS) and last.elapsed > last.duration + RETRY_SECONDS[attempts - 1]
        return (waited or last.resumed) and bool(self.state.debts())
