"""Starts each hook when its turn comes, and collects what its keeper reports."""

from __future__ import annotations

import math
import signal
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ..actions.job import Job, Record
from ..context import Context
from ..core.planner import reserve
from ..core.run import UNDO, WARNING, Run, Turn
from ..core.state import State
from ..system import clock
from ..system.log import INFO, log
from ..system.log import WARNING as BAD
from .supervisor import Keeper

UNDO_SECONDS = 120.0
MAX_LOST = 3


class Runner:
    def __init__(self, state: State, context: Callable[[Run], Context]) -> None:
        self.state = state
        self.context = context
        self.keepers: dict[Keeper, tuple[Run, Turn]] = {}
        self.results: Counter[tuple[str, str, str]] = Counter()
        self._version = -1

    def recover(self) -> None:
        """Load the state, and adopt the hooks that an earlier watcher left running."""
        self.state.load()
        adopted = {
            turn.keeper: Keeper.adopt(turn.keeper, turn.pipes)
            for run, turn in self.state.running()
            if turn.keeper and run.boot == clock.boot()
        }
        records = self.state.load()  # Some may have ended before we held their pipes.
        for run, turn in self.state.running():
            keeper = adopted.pop(turn.keeper, None) if turn.keeper else None
            if keeper:
                self.keepers[keeper] = (run, turn)
            else:
                records.append(self._lose(run, turn))
        for keeper in filter(None, adopted.values()):
            keeper.close()
        if not self.keepers:
            self.state.journal.begin(records)  # Both copies are whole again, though a boot empties one.

    def step(self) -> float:
        """Do all that is due. Returns the seconds until a hook that is being held back falls due."""
        if self._version != self.state.version:
            self._version = self.state.version
            for keeper, (run, turn) in self.keepers.items():
                if run.kind != UNDO and not run.resumed:
                    keeper.shorten(self._limit(run, turn))
        wait = math.inf
        for run in self.state.runs:
            if run.unfinished and run.cancelled:
                self._abandon(run)
            elif run.unfinished and not run.resumed:
                wait = min(wait, self._undo(run) if run.kind == UNDO else self._advance(run))
        return wait

    def collect(self, keeper: Keeper) -> None:
        run, turn = self.keepers[keeper]
        records = keeper.read()
        for record in records or ():
            run.apply({**record, "hook": turn.hook.name})  # The keeper has saved it.
        if turn.result:
            self._ended(run, turn)
        elif records is None:
            self._lose(run, turn)
        else:
            return
        del self.keepers[keeper]
        keeper.close()

    def _advance(self, run: Run) -> float:
        wait, drain, plan = math.inf, self.state.drain, run.plan
        # Two copies of a hook never run at once, even in different runs.
        busy = {turn.hook.name for _run, turn in self.keepers.values()}
        for hook in plan.hooks:
            turn = run.unfinished.get(hook.name)
            if not turn or turn.keeper or not run.unfinished.keys().isdisjoint(plan.waits_for[hook.name]):
                continue
            held = plan.earliest(hook, run.deadline, self._end(run)) - run.elapsed
            if run.kind == WARNING and drain and hook.name in drain.turns:
                self._give_up(run, turn, "skipped", "the drain runs it")
            elif run.elapsed >= self._end(run):
                self._give_up(run, turn, "skipped", "no time was left", missed=True)
            elif held > 0:
                wait = min(wait, held)
            elif hook.name not in busy:
                context = self.context(run)._replace(event=run.event if run.event in hook.events else turn.event)
                job = Job(self._label(run, turn), context, self._limit(run, turn), hook.timeout)
                self._start(run, turn, job, hook.perform)
        return wait

    def _undo(self, run: Run) -> float:
        while run.unfinished and not (turn := next(iter(run.unfinished.values()))).keeper:
            debt = self.state.debts().get(turn.hook.name)
            job = Job(self._label(run, turn), self.context(run), timeout=UNDO_SECONDS)
            self._start(run, turn, job, partial(turn.hook.reverse, facts=debt.facts if debt else []))
        return math.inf

    def _abandon(self, run: Run) -> None:
        for turn in list(run.unfinished.values()):
            if not turn.keeper:
                self._give_up(run, turn, "skipped", run.cancelled)
        for keeper, (its_run, _turn) in self.keepers.items():
            if its_run is run:
                keeper.cancel()

    def _end(self, run: Run) -> float:
        drain = self.state.drain
        if run.kind == WARNING and drain and not drain.resumed:
            return min(run.end, drain.origin + drain.end - run.origin)
        return run.end

    def _limit(self, run: Run, turn: Turn) -> float:
        hook, drain = turn.hook, self.state.drain
        limit = run.origin + run.plan.limit(hook, run.elapsed, self._end(run))
        if drain and drain is not run and not drain.resumed and (twin := drain.unfinished.get(hook.name)):
            # The drain will run this hook again, and that turn needs its reserve too.
            last = self._limit(drain, twin)
            limit = min(limit, max(last - reserve(hook), (clock.now() + last) / 2))
        return limit

    def _start(self, run: Run, turn: Turn, job: Job, work: Callable[[Job], None]) -> None:
        journal = self.state.journal

        def save(record: Record) -> None:
            journal.append({**record, "run": run.id, "hook": turn.hook.name})
            if record["type"] == "fact" or (record["type"] == "child" and turn.hook.undo):
                with suppress(RuntimeError):  # In a thread, because a busy disk can take seconds over it.
                    threading.Thread(target=journal.flush, daemon=True).start()

        log(f"[{job.name}] starting, with {job.seconds_left:.1f} s")
        at = clock.now()
        try:
            keeper = Keeper.start(job, work, save)
        except OSError as error:
            self._give_up(run, turn, "failed", f"cannot start: {error.strerror}")
            return
        run.apply({"type": "start", "hook": turn.hook.name, "at": at, "keeper": keeper.process, "pipes": keeper.pipes})
        self.keepers[keeper] = (run, turn)

    def _lose(self, run: Run, turn: Turn) -> Record:
        """Its keeper died with no result, so the hook starts again, once nothing is left of this copy."""
        if turn.child and run.boot == clock.boot():
            turn.child.signal_session(signal.SIGKILL)
        log(f"[{self._label(run, turn)}] was cut short", BAD)
        record: Record = {"type": "lost", "run": run.id, "hook": turn.hook.name}
        if turn.lost + 1 >= MAX_LOST:
            record.update(type="result", status="failed", detail=f"it was killed {MAX_LOST} times", began=True)
        self.state.record(record)
        return record

    def _give_up(self, run: Run, turn: Turn, status: str, detail: str, missed: bool = False) -> None:
        outcome = {"status": status, "detail": detail, "missed": missed}
        self.state.record({"type": "result", "run": run.id, "hook": turn.hook.name, **outcome})
        self._ended(run, turn)

    def _ended(self, run: Run, turn: Turn) -> None:
        name = self._label(run, turn)
        took = "" if turn.start is None or turn.end is None else f" after {turn.end - turn.start:.1f} s"
        detail = f": {turn.result['detail']}" if turn.result["detail"] else ""
        log(
            f"[{name}] {turn.status.replace('_', ' ')}{took}{detail}", INFO if turn.status in ("ok", "skipped") else BAD
        )
        self.results[turn.hook.name, run.kind, turn.status] += 1

    def _label(self, run: Run, turn: Turn) -> str:
        return f"{'DRILL: ' if self.context(run).drill else ''}{'undo ' if run.kind == UNDO else ''}{turn.hook.name}"
