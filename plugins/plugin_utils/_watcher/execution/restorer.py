"""A boot starts the units that a drain had stopped. If the host is still leaving, they are stopped again."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ..actions.job import Job
from ..context import Context
from ..core.planner import MIN_WINDOW
from ..core.run import Run
from ..core.snapshot import Snapshot
from ..core.state import PendingUndo, State
from ..errors import Failed, Overrun
from .background import Background
from .supervisor import Supervisor


class Restorer:
    def __init__(self, state: State, background: Background, context: Callable[[Run], Context]) -> None:
        self.state = state
        self.background = background
        self.context = context
        self._done = False  # Doing it twice harms nothing, so this need not outlast the watcher.
        self._supervisor: Supervisor | None = None
        self.retrying = False

    @property
    def busy(self) -> bool:
        """Later hooks count on those units being down, and an undo must not race with their stop."""
        return self.retrying or self._supervisor in self.background.supervisors

    def step(self, snapshot: Snapshot) -> None:
        drain, self.retrying = self.state.drain, False
        if self._supervisor and self.busy and not drain:
            self._supervisor.cancel()
        if self._done or not drain or drain.needs_anchor(snapshot):
            return
        self._done = True
        if self.state.runs[0].origin(snapshot) >= snapshot.booted_at:
            return
        done = [each for name, each in self.state.pending_undos().items() if name not in drain.unfinished]
        if reversed_by_boot := [each for each in done if each.hook.action.reversed_by_boot]:
            left = drain.end - drain.elapsed(snapshot)
            seconds = left / 3 if drain.unfinished else max(left, MIN_WINDOW)
            work = partial(_restore, reversed_by_boot)
            self._supervisor = self.background.start("after the boot", self.context(drain), seconds, work)
            self._done = self._supervisor is not None
            self.retrying = not self._done


def _restore(done: list[PendingUndo], job: Job) -> None:
    for hook, undo_data in done:
        job.undo_data = undo_data
        try:
            hook.action.restore(job)
        except (Failed, Overrun) as error:  # Out of time, the others are still stopped, by force.
            job.say(f"{hook.name}: {error}")
