"""Tells the host and the world what is happening: notice.json, the log, reports and notifications."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ..actions.job import Record
from ..config.settings import Config
from ..context import Context
from ..core.run import DRILL, UNDO, WARNING, Run
from ..core.state import State
from ..execution.background import Errands
from ..execution.supervisor import Keeper
from ..system import clock, files
from ..system.log import INFO, log
from ..system.log import WARNING as BAD
from . import reports
from .notify import deliver

DELIVERY_SECONDS = 120
# How long an exit, or the lifecycle hook, waits for a message that is still on its way.
LINGER_SECONDS = 10


def notice_file(config: Config, kind: str) -> str:
    # A rebalance has its own file, so that programs can take notice.json to mean "leaving".
    return os.path.join(config.state_dir, "rebalance.json" if kind == WARNING else "notice.json")


class Announcer:
    def __init__(self, config: Config, state: State, errands: Errands, context: Callable[[Run], Context]) -> None:
        self.config = config
        self.state = state
        self.errands = errands
        self.context = context
        self.last_report: Record | None = None
        self._posted: dict[str, Record | None] = {}
        self._deliveries: list[Keeper | None] = []
        self._sent_at = 0.0

    @property
    def sending(self) -> bool:
        self._deliveries = [keeper for keeper in self._deliveries if keeper in self.errands.keepers]
        return bool(self._deliveries) and clock.now() < self._sent_at + LINGER_SECONDS

    def post_notices(self) -> None:
        """This comes before hooks start, so that they find the file and an undo does not."""
        state = self.state
        for kind, run in ((DRILL, state.outage), (WARNING, state.open_run(WARNING))):
            path = notice_file(self.config, kind)
            notice = reports.headline(run, self.context(run).instance_id) if run else None
            if path not in self._posted or self._posted[path] != notice:
                self._posted[path] = notice
                if notice:
                    files.write(path, f"{json.dumps(notice)}\n".encode(), 0o644)
                else:
                    with suppress(OSError):
                        os.remove(path)
        for run in state.runs:
            if run.kind != UNDO and not run.told:
                log(f"{self._text(run, 'started')}; the window is {run.end - run.elapsed:.0f} s", BAD)

    def step(self) -> None:
        for run in self.state.runs:
            if run.kind == UNDO:
                if not run.unfinished and not run.told:
                    self._undone(run)
                continue
            if not run.told:
                self._tell(run, "started", {"seconds_left": round(run.deadline - run.elapsed)})
            elif run.deadline < run.told_deadline:
                log(self._text(run, "updated"), BAD)
                self._tell(run, "updated", {"seconds_left": round(run.deadline - run.elapsed)})
            if not run.unfinished and run.told != "finished":
                self._finished(run)

    def _finished(self, run: Run) -> None:
        self.last_report = whole = reports.build(run, self.context(run).instance_id)
        reports.save(self.config.state_dir, whole)
        log(self._text(run, "finished"), INFO if whole["result"] == "ok" else BAD)
        hooks = [{key: value for key, value in hook.items() if key != "output"} for hook in whole["hooks"]]
        self._tell(run, "finished", {**whole, "hooks": hooks})

    def _undone(self, run: Run) -> None:
        result = reports.result(run)
        if result != "abandoned":
            log(self._text(run, "undone"), INFO if result == "ok" else BAD)
        if result == "ok" or (result == "failed" and self.state.undo_attempts() == 1):
            self._tell(run, "undone", {"result": result})
        else:
            self.state.record({"type": "told", "run": run.id, "stage": "undone"})

    def _tell(self, run: Run, stage: str, facts: Record) -> None:
        context = self.context(run)
        head = {**reports.headline(run, context.instance_id), "drill": context.drill, "deadline": context.deadline}
        message = {**head, **facts, "stage": stage, "text": self._text(run, stage)}
        for target in self.config.notify:
            work = partial(deliver, target, message=message)
            self._deliveries.append(self.errands.start(target.name, context, DELIVERY_SECONDS, work))
        self._sent_at = clock.now()
        self.state.record({"type": "told", "run": run.id, "stage": run.told if stage == "updated" else stage})

    def _text(self, run: Run, stage: str) -> str:
        """One line with no quote or backslash, because EventBridge pastes it into templates unescaped."""
        context = self.context(run)
        host = f"{'DRILL: ' if context.drill else ''}{context.instance_id or 'this host'}"
        what = "its rebalance hooks" if run.kind == WARNING else f"its drain for {run.event}"
        bad = [turn.hook.name for turn in run.turns.values() if turn.status in ("failed", "timed_out")]
        trouble = f"; {len(bad)} of {len(run.turns)} hooks failed: {', '.join(bad[:5])}" if bad else ""
        spare = run.deadline - run.duration
        if stage == "started":
            text = f"{host} started {what}, with {run.deadline - run.elapsed:.0f} s until {run.deadline_time}"
        elif stage == "updated":
            text = f"{host} now has {run.deadline - run.elapsed:.0f} s until {run.deadline_time}, for {run.event}"
        elif stage == "undone":
            text = f"{host} could not undo everything{trouble}" if bad else f"{host} is back in service"
        elif run.cancelled:
            text = f"{host} abandoned {what}: {run.cancelled}"
        else:
            margin = f"with {spare:.1f} s to spare" if spare >= 0 else f"{-spare:.1f} s after the deadline"
            text = f"{host} finished {what} in {run.duration:.1f} s, {margin}{trouble}"
        return text.replace('"', "'").replace("\\", "/")
