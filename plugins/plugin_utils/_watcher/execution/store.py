"""The state and its journal, kept in step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from ..config.settings import Config
from ..core.records import Record
from ..core.state import State
from ..system.journal import Journal
from ..system.log import WARNING, log


class Store:
    def __init__(self, config: Config) -> None:
        self.journal = Journal(config.state_dir, config.run_dir)
        self.state = State(config.hooks)
        self.commits = 0

    def load(self) -> list[Record]:
        records = cast("list[Record]", self.journal.load())
        if damaged := self.state.replay(records):
            log(f"ignoring {damaged} damaged records of the saved progress", WARNING)
        return records

    def commit(self, records: Sequence[Record]) -> None:
        """One write, so that a crash leaves all of them or none."""
        for record in records:
            self.state.apply(record)
        self.journal.append(*records)
        self.commits += 1

    def forget_runs(self) -> None:
        self.state.runs = []
        self.journal.begin([self.state.memory.record()])
