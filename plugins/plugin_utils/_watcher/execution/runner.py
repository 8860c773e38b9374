"""Starts each hook when its turn comes, and collects what its supervisor reports. It records progress only."""

from __future__ import annotations

import math
import signal
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, cast

from ..actions.job import Job
from ..context import Context
from ..core import schedule
from ..core.records import HookRecord
from ..core.run import HookRun, Run, RunKind
from ..core.snapshot import Snapshot
from ..system import clock
from ..system.journal import Line
from ..system.log import INFO, WARNING, log
from ..system.procfs import Process
from .background import RETRY_SECONDS
from .store import Store
from .supervisor import Supervisor, Work, start_record

MAX_LOST = 3


class Turn(NamedTuple):
    hook_run: HookRun
    job: Job
    work: Work


class Runner:
    def __init__(self, store: Store, context: Callable[[Run], Context]) -> None:
        self.store, self.state = store, store.state
        self.context = context
        self.supervisors: dict[Supervisor, tuple[Run, HookRun]] = {}
        self.results: Counter[tuple[str, str, str]] = Counter()
        self.failures: Counter[tuple[str, str]] = Counter()
        self._limits: dict[Supervisor, float] = {}
        self._slept = 0.0
        self._shortage = ""  # why the last hook could not start

    def recover(self) -> None:
        """Load the state, and adopt the hooks that an earlier watcher left running."""
        self.store.open()
        self.store.load()
        adopted = {
            hook_run.supervisor: Supervisor.adopt(
                self._job(run, hook_run), Process(*hook_run.supervisor), hook_run.pipes
            )
            for run, hook_run in self.state.running()
            if hook_run.supervisor and run.anchor.boot == clock.boot()
        }
        self.store.load()  # Some may have ended before we held their pipes.
        for run, hook_run in self.state.running():
            if supervisor := adopted.pop(hook_run.supervisor, None) if hook_run.supervisor else None:
                self.supervisors[supervisor] = (run, hook_run)
        for supervisor in filter(None, adopted.values()):
            supervisor.close()
        self.settle()

    def settle(self) -> None:
        """After a replay: give up on the hooks that nobody supervises, and write the journal afresh."""
        self.store.rewrite(others_append=bool(self.supervisors))
        supervised = [hook_run for _run, hook_run in self.supervisors.values()]
        for run, hook_run in self.state.running():
            if hook_run not in supervised:
                self._lose(run, hook_run)

    def advance(self, snapshot: Snapshot, may_start: bool) -> float:
        """Do all that is due. Returns when more will be."""
        if snapshot.slept > self._slept + 1:  # Their timers stood still in hibernation, and an order sets them again.
            self._slept, self._limits = snapshot.slept, {}
        self._update_limits(snapshot)
        for supervisor in [each for each in self.supervisors if each.is_stuck()]:
            self._end_overdue(supervisor)
        due = math.inf
        for run in self.state.runs:
            if run.unfinished and run.cancelled:
                self._abandon(run)
            elif not run.unfinished or run.needs_anchor(snapshot) or not may_start:
                continue
            elif run.kind is RunKind.UNDO:
                due = min(due, self._undo(run))
            else:
                due = min(due, self._start_due_hooks(run, snapshot))
        return min([due, *(each.overdue_at for each in self.supervisors)])

    def collect(self, supervisor: Supervisor) -> None:
        run, hook_run = self.supervisors[supervisor]
        lines = supervisor.read()
        for line in lines or ():
            self._note(run, hook_run, line)
        if hook_run.result:
            self._ended(run, hook_run)
        elif lines is None:
            self._lose(run, hook_run)
        else:
            return
        self._drop(supervisor)

    def _note(self, run: Run, hook_run: HookRun, line: Line) -> None:
        """Take in a record that a supervisor has saved."""
        record = _record(run, hook_run, line)
        run.apply(record)
        self.store.keep(record)

    def _end_overdue(self, supervisor: Supervisor) -> None:
        run, hook_run = self.supervisors[supervisor]
        result = supervisor.kill()
        self._kill_child(run, hook_run)
        self._drop(supervisor)
        self._conclude(run, hook_run, result)

    def _drop(self, supervisor: Supervisor) -> None:
        del self.supervisors[supervisor]
        self._limits.pop(supervisor, None)
        supervisor.close()

    def _update_limits(self, snapshot: Snapshot) -> None:
        for supervisor, (run, hook_run) in self.supervisors.items():
            if run.kind is not RunKind.UNDO and not run.cancelled and not run.needs_anchor(snapshot):
                limit = schedule.limit(run, hook_run, self.state, snapshot)
                if abs(limit - self._limits.get(supervisor, math.inf)) > 0.01:
                    self._limits[supervisor] = limit
                    supervisor.set_limit(limit)

    def _start_due_hooks(self, run: Run, snapshot: Snapshot) -> float:
        due, drain, plan = math.inf, self.state.drain, run.plan
        end = schedule.window_end(run, self.state, snapshot)
        # Two copies of a hook never run at once, even in different runs.
        turns = []
        busy = {hook_run.hook.name for _run, hook_run in self.supervisors.values()}
        for hook in plan.hooks:
            hook_run = run.unfinished.get(hook.name)
            if not hook_run or hook_run.supervisor or not run.unfinished.keys().isdisjoint(plan.waits_for[hook.name]):
                continue
            earliest = run.anchor.origin + plan.earliest(hook, run.deadline, end)
            if run.kind is RunKind.REBALANCE and drain and hook.name in drain.hook_runs:
                self._skip(run, hook_run, "the drain runs it")
            elif run.kind is RunKind.DRILL and not hook.in_drills:
                self._skip(run, hook_run, "it is left out of drills")
            elif run.elapsed(snapshot) >= end:
                why = f"it could not start in time: {self._shortage}" if self._shortage else "no time was left"
                self._skip(run, hook_run, why, missed=True)
            elif earliest > snapshot.now:
                due = min(due, earliest)
            elif hook.name not in busy:
                job = self._job(run, hook_run, schedule.limit(run, hook_run, self.state, snapshot))
                job.undo_data = self.state.saved_by(hook)
                turns.append(Turn(hook_run, job, hook.perform))
        return min(due, self._start(run, turns))

    def _undo(self, run: Run) -> float:
        hook_run = next(iter(run.unfinished.values()))
        if hook_run.supervisor:
            return math.inf
        job, pending = self._job(run, hook_run), self.state.pending_undos().get(hook_run.hook.name)
        job.undo_data = pending.undo_data if pending else []
        return self._start(run, [Turn(hook_run, job, hook_run.hook.reverse)])

    def _job(self, run: Run, hook_run: HookRun, limit: float = math.inf) -> Job:
        hook, context = hook_run.hook, self.context(run)
        timeout = hook.action.undo_seconds if run.kind is RunKind.UNDO else hook.timeout
        if timeout and hook_run.supervisor and hook_run.start is not None:  # An earlier watcher started it.
            timeout = max(run.anchor.origin + hook_run.start + timeout - clock.now(), 0.001)
        if run.kind is not RunKind.UNDO and run.event not in hook.events:
            context = context._replace(event=hook_run.event)
        return Job(self._label(run, hook_run), context, limit, timeout)

    def _abandon(self, run: Run) -> None:
        for hook_run in list(run.unfinished.values()):
            if not hook_run.supervisor:
                self._skip(run, hook_run, run.cancelled)
        for supervisor, (its_run, _hook_run) in self.supervisors.items():
            if its_run is run:
                supervisor.cancel()

    def _start(self, run: Run, turns: list[Turn]) -> float:
        """Returns when to try again, if the host has no room for all of them now."""
        if not turns:
            return math.inf
        for _hook_run, job, _work in () if self._shortage else turns:
            log(f"[{job.name}] starting, with {job.seconds_left:.1f} s")
        # Each page that we touch between two forks is copied, so all else comes before or after this loop.
        started = []
        try:
            for hook_run, job, work in turns:
                started.append(Supervisor.start(job, work, partial(self._save, run, hook_run)))
            self._shortage = ""
        except OSError as error:
            if not self._shortage:
                log(f"[{turns[len(started)].job.name}] cannot start yet, still trying: {error.strerror}", WARNING)
            self._shortage = str(error.strerror)
        for (hook_run, job, _work), supervisor in zip(turns, started):
            self._note(run, hook_run, start_record(job, supervisor.process, supervisor.pipes))
            self.supervisors[supervisor] = (run, hook_run)
            self._limits[supervisor] = job.limit
        return clock.now() + RETRY_SECONDS if self._shortage else math.inf

    def _save(self, run: Run, hook_run: HookRun, line: Line) -> None:
        """This runs in the supervisor."""
        self.store.save(_record(run, hook_run, line))

    def _lose(self, run: Run, hook_run: HookRun) -> None:
        """Its supervisor died with no result, so the hook starts again, once nothing is left of this copy."""
        self._kill_child(run, hook_run)
        log(f"[{self._label(run, hook_run)}] was cut short", WARNING)
        if hook_run.lost + 1 < MAX_LOST:
            self.store.commit([_record(run, hook_run, {"type": "lost"})])
        else:
            self._conclude(
                run, hook_run, {"status": "failed", "detail": f"it was killed {MAX_LOST} times", "began": True}
            )

    def _kill_child(self, run: Run, hook_run: HookRun) -> None:
        if hook_run.child and run.anchor.boot == clock.boot():
            with suppress(OSError):
                Process(*hook_run.child).signal_session(signal.SIGKILL)

    def _skip(self, run: Run, hook_run: HookRun, detail: str, missed: bool = False) -> None:
        self._conclude(run, hook_run, {"status": "skipped", "detail": detail, "missed": missed})

    def _conclude(self, run: Run, hook_run: HookRun, result: Line) -> None:
        """Record a result that no supervisor will."""
        self.store.commit([_record(run, hook_run, {"type": "result", **result})])
        self._ended(run, hook_run)

    def _ended(self, run: Run, hook_run: HookRun) -> None:
        start, end, status = hook_run.start, hook_run.end, hook_run.status
        took = "" if start is None or end is None else f" after {end - start:.1f} s"
        detail = f": {hook_run.detail}" if hook_run.detail else ""
        level = WARNING if hook_run.went_wrong else INFO
        log(f"[{self._label(run, hook_run)}] {status.replace('_', ' ')}{took}{detail}", level)
        self.results[hook_run.hook.name, run.kind.value, status] += 1
        self.failures[hook_run.hook.name, run.kind.value] += hook_run.went_wrong

    def _label(self, run: Run, hook_run: HookRun) -> str:
        undo = "undo " if run.kind is RunKind.UNDO else ""
        return f"{'DRILL: ' if self.context(run).drill else ''}{undo}{hook_run.hook.name}"


def _record(run: Run, hook_run: HookRun, line: Line) -> HookRecord:
    """A supervisor knows neither its run nor its hook."""
    return cast("HookRecord", {**line, "run": run.id, "hook": hook_run.hook.name})
