"""Applies the planner to runs that are under way: which hook is due, and by when a running one must be gone."""

from __future__ import annotations

from .run import HookRun, Run, RunKind
from .snapshot import Snapshot
from .state import State


def _drain_beside(run: Run, state: State, snapshot: Snapshot) -> Run | None:
    drain = state.drain
    return drain if drain and drain is not run and not drain.needs_anchor(snapshot) else None


def window_end(run: Run, state: State, snapshot: Snapshot) -> float:
    """In seconds from the run's start. A rebalance's hooks end with the drain's, if that is sooner."""
    if run.kind is RunKind.REBALANCE and (drain := _drain_beside(run, state, snapshot)):
        return min(run.end, drain.anchor.origin + drain.end - run.anchor.origin)
    return run.end


def limit(run: Run, hook_run: HookRun, state: State, snapshot: Snapshot) -> float:
    """On the boot clock. Once the hook has started, this moves only when the plan or the window does."""
    hook, origin, drain = hook_run.hook, run.anchor.origin, _drain_beside(run, state, snapshot)
    started_at = origin + hook_run.start if hook_run.supervisor and hook_run.start is not None else snapshot.now
    since = max(started_at, *(each.anchor.origin + each.planned_at for each in (run, drain or run)))
    own = origin + run.plan.limit(hook, since - origin, window_end(run, state, snapshot))
    if drain and hook.name in drain.unfinished:
        # The drain will run this hook again, and that turn needs its reserve too.
        twin = drain.unfinished[hook.name].hook
        last = drain.anchor.origin + drain.plan.limit(twin, since - drain.anchor.origin, drain.end)
        return min(own, max(last - drain.plan.reserves[hook.name], (since + last) / 2))
    return own
