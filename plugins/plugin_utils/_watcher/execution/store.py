"""The state and both copies of its journal, kept in step. Nothing here waits for state_dir, except `open`."""

from __future__ import annotations

import json
import math
import os
import select
from collections.abc import Sequence
from functools import partial
from typing import Any, cast

from ..config.settings import Config
from ..core.records import Record
from ..core.state import State
from ..system import clock, journal
from ..system.journal import Copy
from ..system.log import WARNING, log
from . import lasting
from .worker import Worker

# How long a start waits for state_dir: after a boot, when nothing else knows what was done, and after a crash.
BOOT_SECONDS, RESTART_SECONDS = 3.0, 0.5
BATCH_SECONDS = 0.05
FLUSHES = 1  # the lane for them, because a busy disk can take seconds over one
ROOM, ROOM_FOR_A_HOOK = 64 * 1024, 10 * 1024


class Store:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.state = State(config.hooks)
        self.disk = Worker("state_dir", partial(lasting.take_turn, config.state_dir))
        self.commits = 0
        one_folder = os.path.normpath(config.run_dir) == os.path.normpath(config.state_dir)
        self._quick_dir = os.path.join(config.state_dir, "run") if one_folder else config.run_dir
        self.found: tuple[int, Copy] | None = None  # a lasting copy that has yet to be taken up, and its device
        self._device: int | None = None
        self._head = Copy()
        self._records: list[Record] = []
        self.unsent: list[Record] = []
        self._batch_at = 0.0
        self._unflushed = False

    def open(self) -> None:
        """Read the lasting copy, if it answers soon. If it does not, it is taken up later."""
        patience = RESTART_SECONDS if journal.read(self._quick_dir).generation else BOOT_SECONDS
        give_up_at = clock.now() + patience
        self.look()
        while self.disk.waiting_since() < math.inf and clock.now() < give_up_at:
            self.disk.tend()
            if select.select([self.disk] if self.disk.sock else [], [], [], 0.05)[0]:
                self.disk.receive()

    def look(self) -> None:
        self.disk.call(lasting.look, self.config.state_dir, self._device, then=self._note_found)

    def _note_found(self, found: Any) -> None:
        if found and found[0] != self._device:
            self.found = found[0], Copy(*found[1])

    def load(self) -> None:
        """Replay the copy that got furthest."""
        ours = journal.read(self._quick_dir)
        if self.found and _is_same_journal(ours, self.found[1]):
            ours = max(ours, self.found[1], key=lambda copy: copy.progress)
        self._replay(ours)

    def _replay(self, copy: Copy) -> None:
        lineage = os.urandom(8).hex() if copy.lineage is None else copy.lineage
        self._head, self._records = Copy(lineage, copy.generation), cast("list[Record]", list(copy.records))
        if damaged := self.state.replay(self._records):
            log(f"ignoring {damaged} damaged records of the saved progress", WARNING)

    @property
    def found_another(self) -> bool:
        """Whether what was found is a journal other than ours. One on a newly mounted volume always is."""
        if not self.found or not self.found[1].records:
            return False
        return self._device is not None or not _is_same_journal(self._head, self.found[1])

    def take_up_found(self) -> None:
        """Join that journal with ours."""
        found = self.found[1] if self.found else Copy()
        log(f"taking up the progress in {self.config.state_dir}, which could not be read at first")
        records = [*_as_history(found, self.state), *self._records] if self.state.runs else found.records
        self._replay(Copy(found.lineage, max(found.generation, self._head.generation), records))
        self._device = None

    def rewrite(self, others_append: bool = False) -> None:
        """Make both copies whole. While `others_append` to the one in run_dir, that one stays as it is."""
        if self.found and not self.found_another:
            self._device, self.found = self.found[0], None
        self._head = self._head._replace(generation=self._head.generation + (not others_append))
        copy = self._head._replace(records=self._records)
        if not others_append:
            journal.begin(self._quick_dir, copy)
        plan = len(json.dumps([hook.raw for hook in self.config.hooks]))
        room = ROOM + 3 * plan + ROOM_FOR_A_HOOK * len(self.config.hooks)
        self.disk.call(lasting.begin, self.config.state_dir, self._device, copy, room, then=self._note_found)
        self.unsent, self._unflushed = [], True

    def commit(self, records: Sequence[Record]) -> None:
        """One write, so that a crash leaves all of them or none."""
        for record in records:
            self.state.apply(record)
        self.save(*records)
        self.keep(*records)
        self.commits += 1

    def save(self, *records: Record) -> None:
        """Write to run_dir. Supervisors do this too."""
        journal.append(self._quick_dir, records)

    def keep(self, *records: Record) -> None:
        """Note records that have been saved, for `tend` to pass on to the lasting copy."""
        self._records += records
        self.unsent += records

    def tend(self) -> float:
        """Pass them on in batches, so that quick hooks do not pay for it. Returns when the next batch is due."""
        if self.unsent and clock.now() >= self._batch_at:
            self.disk.call(lasting.append, self.config.state_dir, self._device, self.unsent, then=self._note_found)
            self.unsent, self._unflushed, self._batch_at = [], True, clock.now() + BATCH_SECONDS
        if self._unflushed and self.disk.waiting_since(FLUSHES) == math.inf:
            self._unflushed = False
            self.disk.call(lasting.flush, self.config.state_dir, lane=FLUSHES)
        return self._batch_at if self.unsent else math.inf

    def forget_runs(self) -> None:
        self.state.runs = []
        self._records = [self.state.memory.record()]
        self.rewrite()


def _is_same_journal(one: Copy, other: Copy) -> bool:
    return None in (one.lineage, other.lineage) or one.lineage == other.lineage


def _as_history(found: Copy, ours: State) -> list[Record]:
    """The records of `found`, made to come before our runs: with lower ids, and with nothing left to run."""
    earlier = State()
    earlier.replay(cast("list[Record]", found.records))
    if {run.wall for run in earlier.runs} & {run.wall for run in ours.runs}:
        return []  # It is an older copy of ours, on a volume that was mounted again.
    why = "another drain began before its progress could be read"
    cancels = [{"type": "cancel", "run": run.id, "why": why} for run in earlier.runs if run.unfinished]
    shift = earlier.next_id - min(ours.runs[0].id, 0)
    records: list[Any] = [*found.records, *cancels]
    records = [{**each, "run": each["run"] - shift} if isinstance(each.get("run"), int) else each for each in records]
    if ours.memory.instance_id:
        records.append({"type": "identity", "instance_id": ours.memory.instance_id, "boot": ours.memory.boot})
    return records
