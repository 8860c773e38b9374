"""Writes the records for the changes that the state machine makes to runs."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..config.hooks import Hook
from .deadlines import Times
from .records import Record
from .run import RunKind
from .snapshot import Snapshot
from .sources import Signal
from .state import State


def start(
    state: State, snapshot: Snapshot, kind: RunKind, hooks: Sequence[Hook], signal: Signal, times: Times
) -> list[Record]:
    head: Record = {
        "type": "run",
        "run": state.next_id,
        "kind": kind.value,
        "instance_id": snapshot.identity.id if snapshot.identity else "",
        "wall": snapshot.wall,
        "origin": snapshot.now,
        "boot": snapshot.boot,
        "slept": snapshot.slept,
        "hooks": [hook.raw for hook in hooks],
    }
    return [head, join(state.next_id, snapshot.now, snapshot, signal, times)]


def join(run: int, origin: float, snapshot: Snapshot, signal: Signal, times: Times) -> Record:
    leave_by = signal.leave_by if signal.leave_by < math.inf else signal.deadline
    return {
        "type": "event",
        "run": run,
        "event": signal.event,
        "source": signal.source,
        "deadline": times.deadline,
        "end": times.end,
        "deadline_time": times.deadline_time,
        "leave_by": (signal.expires_at if signal.event == "rebalance" else max(leave_by, snapshot.now)) - origin,
        "elapsed": snapshot.now - origin,
    }


def anchor(state: State, snapshot: Snapshot) -> list[Record]:
    """Tie the open runs to this boot's clock, so that they can go on."""
    return [
        {
            "type": "resume",
            "run": run.id,
            "origin": run.origin(snapshot),
            "boot": snapshot.boot,
            "slept": snapshot.slept,
            "timed": bool(run.interruption),
            "elapsed": run.elapsed(snapshot),
        }
        for run in state.open_runs(RunKind.DRAIN, RunKind.REBALANCE)
        if run.needs_anchor(snapshot)
    ]


def cancel(state: State, why: str, *kinds: RunKind) -> list[Record]:
    runs = (run for run in state.runs if run.kind in kinds and run.unfinished and not run.cancelled)
    return [{"type": "cancel", "run": run.id, "why": why} for run in runs]
