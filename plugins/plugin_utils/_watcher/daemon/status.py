"""The watcher's state, as `status` shows it."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping

from ....module_utils._spot.notices import is_leaving
from ....module_utils._spot.times import format_time
from ..config.settings import Config
from ..context import Context
from ..core import machine
from ..core.machine import Phase
from ..core.signals import Signals
from ..core.snapshot import Snapshot
from ..core.state import State
from ..outputs import reports
from .imds_poller import Poller
from .tally import Tally


class Status:
    def __init__(self, config: Config, state: State, poller: Poller, tally: Tally, host: Callable[[], Context]) -> None:
        self.config, self.state, self.poller, self.tally = config, state, poller, tally
        self.host = host

    def describe(self, snapshot: Snapshot) -> Mapping[str, object]:
        state, blind_at = self.state, self.poller.spot.blind_at
        run, phase = state.current, machine.phase(state, snapshot)
        return {
            "state": self._word(phase, snapshot),
            "phase": phase.value,
            "reason": self.tally.reason,
            "signals": self._signals(snapshot),
            "instance_id": self.host().instance_id,
            "blind_since": None if blind_at is None else format_time(snapshot.to_wall(blind_at)),
            "blind": {source.name: source.error for source in self.poller.all if source.error},
            "notices": self._notices(snapshot),
            "drain": run
            and {
                **reports.headline(run, self.host()),
                "seconds_left": None if phase is Phase.VERIFYING else round(run.deadline - run.elapsed(snapshot), 1),
                "hooks": [{"name": name, "status": each.status} for name, each in run.hook_runs.items()],
            },
            "not_undone": list(state.pending_undos()) if state.undo_attempts() else [],
            "pid": os.getpid(),
            "python_replaced": self.tally.python_replaced,
            "busy": any(each.unfinished for each in state.runs),
            "ready": self.tally.ready,
            "config_checksum": self.config.checksum,
            "path": os.environ.get("PATH", os.defpath),
        }

    def _word(self, phase: Phase, snapshot: Snapshot) -> str:
        if run := self.state.outage:
            return "draining" if run.unfinished else "drained"
        if phase is Phase.UNDOING:
            return "undoing"
        return "blind" if self.poller.spot.error or snapshot.interruption.at < 0 else "watching"

    def _signals(self, snapshot: Snapshot) -> list[Mapping[str, object]]:
        """What keeps the current run from being undone, with the one verdict on each event that lasts longest."""
        run = self.state.current
        verdicts = Signals(self.state, snapshot, self.config).keeping_out(run) if run else []
        longest = {verdict.signal.event: verdict for verdict in sorted(verdicts, key=lambda verdict: verdict.until)}
        return [
            {
                "event": event,
                "standing": verdict.standing.value,
                "reason": verdict.reason,
                "until": format_time(snapshot.to_wall(verdict.until)) if math.isfinite(verdict.until) else None,
            }
            for event, verdict in longest.items()
        ]

    def _notices(self, snapshot: Snapshot) -> list[Mapping[str, object]]:
        notices = (snapshot.interruption.value, snapshot.rebalance.value)
        found = [(notice.action, notice.time) for notice in notices if notice]
        found += [("maintenance", event.not_before) for event in snapshot.maintenance.value or ()]
        if is_leaving(snapshot.lifecycle.value or self.state.memory.lifecycle):
            found.append(("scale_in", None))
        return [
            {
                "event": event,
                "time": None if time is None else format_time(time),
                "seconds_left": None if time is None or event == "rebalance" else round(time - snapshot.wall),
            }
            for event, time in found
        ]
