"""Starts each hook when its turn comes, and collects what its supervisor reports. It records progress only."""

from __future__ import annotations

import math
import signal
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import cast

from ..actions.job import Job
from ..context import Context
from ..core import schedule
from ..core.records import HookRecord, Record, ResultRecord
from ..core.run import HookRun, Run, RunKind
from ..core.snapshot import Snapshot
from ..system import clock
from ..system.journal import Line
from ..system.log import INFO, WARNING, log
from ..system.procfs import Process
from .store import Store
from .supervisor import Supervisor, Work

UNDO_SECONDS = 120.0
MAX_LOST = 3


class Runner:
    def __init__(self, store: Store, context: Callable[[Run], Context]) -> None:
        self.store, self.state = store, store.state
        self.context = context
        self.supervisors: dict[Supervisor, tuple[Run, HookRun]] = {}
        self.results: Counter[tuple[str, str, str]] = Counter()
        self._limits: dict[Supervisor, float] = {}

    def recover(self) -> None:
        """Load the state, and adopt the hooks that an earlier watcher left running."""
        self.store.load()
        adopted = {
            hook_run.supervisor: Supervisor.adopt(Process(*hook_run.supervisor), hook_run.pipes)
            for run, hook_run in self.state.running()
            if hook_run.supervisor and run.anchor.boot == clock.boot()
        }
        records = self.store.load()  # Some may have ended before we held their pipes.
        for run, hook_run in self.state.running():
            supervisor = adopted.pop(hook_run.supervisor, None) if hook_run.supervisor else None
            if supervisor:
                self.supervisors[supervisor] = (run, hook_run)
            else:
                records.append(self._lose(run, hook_run))
        for supervisor in filter(None, adopted.values()):
            supervisor.close()
        if not self.supervisors:
            self.store.journal.begin(records)  # Both copies are whole again, though a boot empties one.

    def advance(self, snapshot: Snapshot, may_start: bool) -> float:
        """Do all that is due. Returns when a hook that is being held back falls due."""
        self._update_limits(snapshot)
        due = math.inf
        for run in self.state.runs:
            if run.unfinished and run.cancelled:
                self._abandon(run)
            elif not run.unfinished or run.needs_anchor(snapshot) or not may_start:
                continue
            elif run.kind is RunKind.UNDO:
                self._undo(run)
            else:
                due = min(due, self._start_due_hooks(run, snapshot))
        return due

    def collect(self, supervisor: Supervisor) -> None:
        run, hook_run = self.supervisors[supervisor]
        lines = supervisor.read()
        for line in lines or ():
            run.apply(_record(run, hook_run, line))  # The supervisor has saved it.
        if hook_run.result:
            self._ended(run, hook_run, hook_run.result)
        elif lines is None:
            self._lose(run, hook_run)
        else:
            return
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
        busy = {hook_run.hook.name for _run, hook_run in self.supervisors.values()}
        for hook in plan.hooks:
            hook_run = run.unfinished.get(hook.name)
            if not hook_run or hook_run.supervisor or not run.unfinished.keys().isdisjoint(plan.waits_for[hook.name]):
                continue
            earliest = run.anchor.origin + plan.earliest(hook, run.deadline, end)
            if run.kind is RunKind.REBALANCE and drain and hook.name in drain.hook_runs:
                self._give_up(run, hook_run, "skipped", "the drain runs it")
            elif run.elapsed(snapshot) >= end:
                self._give_up(run, hook_run, "skipped", "no time was left", missed=True)
            elif earliest > snapshot.now:
                due = min(due, earliest)
            elif hook.name not in busy:
                context = self.context(run)._replace(event=run.event if run.event in hook.events else hook_run.event)
                limit = schedule.limit(run, hook_run, self.state, snapshot)
                self._start(run, hook_run, Job(self._label(run, hook_run), context, limit, hook.timeout), hook.perform)
        return due

    def _undo(self, run: Run) -> None:
        while run.unfinished and not (hook_run := next(iter(run.unfinished.values()))).supervisor:
            pending = self.state.pending_undos().get(hook_run.hook.name)
            job = Job(self._label(run, hook_run), self.context(run), timeout=UNDO_SECONDS)
            work = partial(hook_run.hook.reverse, undo_data=pending.undo_data if pending else [])
            self._start(run, hook_run, job, work)

    def _abandon(self, run: Run) -> None:
        for hook_run in list(run.unfinished.values()):
            if not hook_run.supervisor:
                self._give_up(run, hook_run, "skipped", run.cancelled)
        for supervisor, (its_run, _hook_run) in self.supervisors.items():
            if its_run is run:
                supervisor.cancel()

    def _start(self, run: Run, hook_run: HookRun, job: Job, work: Work) -> None:
        journal = self.store.journal

        def save(line: Line) -> None:
            journal.append(_record(run, hook_run, line))
            if line["type"] == "fact" or (line["type"] == "child" and hook_run.hook.undo):
                with suppress(RuntimeError):  # In a thread, because a busy disk can take seconds over it.
                    threading.Thread(target=journal.flush, daemon=True).start()

        log(f"[{job.name}] starting, with {job.seconds_left:.1f} s")
        at = clock.now()
        try:
            supervisor = Supervisor.start(job, work, save)
        except OSError as error:
            self._give_up(run, hook_run, "failed", f"cannot start: {error.strerror}")
            return
        started = {"type": "start", "at": at, "keeper": supervisor.process, "pipes": supervisor.pipes}
        run.apply(_record(run, hook_run, started))
        self.supervisors[supervisor] = (run, hook_run)
        self._limits[supervisor] = job.limit

    def _lose(self, run: Run, hook_run: HookRun) -> Record:
        """Its supervisor died with no result, so the hook starts again, once nothing is left of this copy."""
        if hook_run.child and run.anchor.boot == clock.boot():
            Process(*hook_run.child).signal_session(signal.SIGKILL)
        log(f"[{self._label(run, hook_run)}] was cut short", WARNING)
        last = {"type": "result", "status": "failed", "detail": f"it was killed {MAX_LOST} times", "began": True}
        record = _record(run, hook_run, last if hook_run.lost + 1 >= MAX_LOST else {"type": "lost"})
        self.store.commit([record])
        return record

    def _give_up(self, run: Run, hook_run: HookRun, status: str, detail: str, missed: bool = False) -> None:
        name = hook_run.hook.name
        result = ResultRecord(type="result", run=run.id, hook=name, status=status, detail=detail, missed=missed)
        self.store.commit([result])
        self._ended(run, hook_run, result)

    def _ended(self, run: Run, hook_run: HookRun, result: ResultRecord) -> None:
        start, end, status = hook_run.start, hook_run.end, result["status"]
        took = "" if start is None or end is None else f" after {end - start:.1f} s"
        detail = f": {result['detail']}" if result["detail"] else ""
        level = INFO if status in ("ok", "skipped") else WARNING
        log(f"[{self._label(run, hook_run)}] {status.replace('_', ' ')}{took}{detail}", level)
        self.results[hook_run.hook.name, run.kind.value, status] += 1

    def _label(self, run: Run, hook_run: HookRun) -> str:
        undo = "undo " if run.kind is RunKind.UNDO else ""
        return f"{'DRILL: ' if self.context(run).drill else ''}{undo}{hook_run.hook.name}"


def _record(run: Run, hook_run: HookRun, line: Line) -> HookRecord:
    """A supervisor knows neither its run nor its hook."""
    return cast("HookRecord", {**line, "run": run.id, "hook": hook_run.hook.name})
