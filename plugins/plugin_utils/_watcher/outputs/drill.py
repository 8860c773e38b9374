"""What a drill has shown, beyond its report."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from ..actions.job import GRACE
from ..core.planner import Plan, worst_case
from ..core.run import Run

HEADROOM = 1.25


def advice(drill: Run) -> Iterator[Mapping[str, object]]:
    """The hooks that finished only because those before them were quick."""
    for slot in worst_case(Plan(drill.hooks, drill.hook_runs, drill.end), drill.deadline, drill.end):
        hook_run = drill.hook_runs[slot.name]
        took = (hook_run.end or 0) - (hook_run.start or 0)
        if hook_run.status == "ok" and round(took, 1) > slot.sure:
            reserve = math.ceil(took * HEADROOM + GRACE)
            yield {"hook": slot.name, "took": round(took, 1), "sure": round(slot.sure, 1), "reserve": reserve}


def not_reversed(drill: Run, undo: Run | None) -> Iterator[Mapping[str, object]]:
    """The signals and requests that are still in effect."""
    for hook_run in [*drill.hook_runs.values(), *(undo.hook_runs.values() if undo else ())]:
        if hook_run.result and not hook_run.hook.undo and (what := hook_run.result.get("not_reversed")):
            yield {"hook": hook_run.hook.name, "what": what}
