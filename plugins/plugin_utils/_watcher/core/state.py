"""All that the watcher must not forget. It changes only by records, so replaying the journal brings it back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..actions.job import Record
from ..config.hooks import Hook, parse_hook
from ..system import clock
from ..system.journal import Journal
from ..system.log import WARNING as BAD
from ..system.log import log
from .run import DRAIN, DRILL, UNDO, WARNING, Run, Turn, bearings

REMEMBERED = 20


class Memory(NamedTuple):
    """What outlasts an undo."""

    instance_id: str = ""
    boot: str = ""  # in which that id was last confirmed
    handled: Sequence[str] = ()  # notices that have had their drain
    spot_served: bool = False  # IMDS has not said "no notice" since the last interruption
    spot_time: float = 0
    lifecycle: str = ""
    returned_at: float = 0


class Debt(NamedTuple):
    hook: Hook
    facts: list[Any]


class State:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.version = 0  # counts the changes that can move a limit
        self.memory = Memory()
        self.runs: list[Run] = []

    def load(self) -> list[Record]:
        self.memory, self.runs = Memory(), []
        records = self.journal.load()
        unusable = 0
        for record in records:
            try:
                self.apply(record)
            except (LookupError, TypeError, ValueError):
                unusable += 1
        if unusable:
            log(f"ignoring {unusable} damaged records of the saved progress", BAD)
        self.runs = [run for run in self.runs if run.events]
        return records

    def record(self, record: Record, hooks: tuple[Hook, ...] | None = None) -> None:
        self.apply(record, hooks)
        self.journal.append(record)

    def apply(self, record: Record, hooks: tuple[Hook, ...] | None = None) -> None:
        kind = record["type"]
        if kind == "memory":
            self.memory = Memory(**record["memory"])
        elif kind == "identity":
            self._identify(record["instance_id"], record["boot"])
        elif kind == "run":
            self.runs.append(Run(record, tuple(map(parse_hook, record["hooks"])) if hooks is None else hooks))
        elif kind == "close":
            for run in filter(lambda run: run.open, self.runs):
                run.open, run.cancelled = False, run.cancelled or (record["why"] if run.unfinished else "")
        else:
            self.version += kind in ("event", "resume")
            for run in filter(lambda run: run.id == record["run"], self.runs):
                run.apply(record)

    def _identify(self, instance_id: str, boot: str) -> None:
        if self.memory.instance_id not in ("", instance_id):
            self.memory = Memory()
            self.runs = [run for run in self.runs if not run.instance_id and run.boot == boot]
        self.memory = self.memory._replace(instance_id=instance_id, boot=boot)
        for run in self.runs:
            run.instance_id = instance_id

    def remember(self, **changes: Any) -> None:
        memory = self.memory._replace(**changes)
        if memory != self.memory:
            self.record({"type": "memory", "memory": memory._asdict()})

    def handled(self, key: str) -> None:
        if key not in self.memory.handled:
            self.remember(handled=[*self.memory.handled, key][-REMEMBERED:])

    def start_run(self, kind: str, hooks: tuple[Hook, ...], instance_id: str, wall: float) -> Run:
        number = max((run.id for run in self.runs), default=0) + 1
        head = {"type": "run", "run": number, "kind": kind, "instance_id": instance_id, "wall": wall}
        self.record({**head, **bearings(clock.now()), "hooks": [hook.raw for hook in hooks]}, hooks)
        return self.runs[-1]

    def forget_runs(self) -> None:
        self.runs = []
        self.journal.begin([{"type": "memory", "memory": self.memory._asdict()}])

    def open_run(self, *kinds: str) -> Run | None:
        return next((run for run in reversed(self.runs) if run.open and run.kind in kinds), None)

    @property
    def drain(self) -> Run | None:
        return self.open_run(DRAIN)

    @property
    def drill(self) -> Run | None:
        """The drill, unless a real drain has overtaken it."""
        return None if self.drain else self.open_run(DRILL)

    @property
    def outage(self) -> Run | None:
        """The run that has the host out of service."""
        return self.drain or self.drill

    @property
    def current(self) -> Run | None:
        """The run whose work stands, a real drain before any other."""
        return self.drain or self.open_run(DRILL, WARNING)

    def running(self) -> Iterator[tuple[Run, Turn]]:
        return ((run, turn) for run in self.runs for turn in list(run.unfinished.values()) if turn.keeper)

    def debts(self) -> dict[str, Debt]:
        """What has been done and not undone, in the order in which it was done."""
        debts: dict[str, Debt] = {}
        for run in self.runs:
            for turn in sorted(run.turns.values(), key=lambda turn: turn.start or 0):
                name = turn.hook.name
                if run.kind == UNDO and turn.status == "ok":
                    debts.pop(name, None)
                elif run.kind != UNDO and turn.needs_undo:
                    before = debts.pop(name, None)
                    facts = before.facts if before and before.hook.kind == turn.hook.kind else []
                    debts[name] = Debt(turn.hook, facts + [fact for fact in turn.facts if fact not in facts])
        return debts

    def undo_attempts(self) -> int:
        """How many undo runs stand at the end."""
        return next((count for count, run in enumerate(reversed(self.runs)) if run.kind != UNDO), len(self.runs))

    @property
    def returning(self) -> bool:
        """Whether the host is back, and an undo has yet to have its go."""
        if not self.runs or self.current:
            return False
        last = self.runs[-1]
        return last.kind != UNDO or bool(last.unfinished or last.cancelled)

    @property
    def out_of_service(self) -> bool:
        """From the start of a drain or a drill until an undo has had its go."""
        for run in reversed(self.runs):
            if run.kind == UNDO and not run.unfinished and not run.cancelled:
                return False
            if run.kind in (DRAIN, DRILL):
                return True
        return False
