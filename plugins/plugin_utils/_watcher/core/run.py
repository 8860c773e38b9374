"""A run: one pass over some hooks, and how far it has got."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from ....module_utils._spot.notices import INTERRUPTIONS
from ..actions.job import Record
from ..config.hooks import Hook
from ..system import clock
from ..system.procfs import Process
from .planner import Plan

DRAIN, WARNING, DRILL, UNDO = "drain", "rebalance", "drill", "undo"


def bearings(origin: float) -> Record:
    """What ties a run's times to this boot's clock."""
    return {"origin": origin, "boot": clock.boot(), "slept": clock.slept()}


class Turn:
    """One hook's part in one run."""

    def __init__(self, hook: Hook, event: str) -> None:
        self.hook = hook
        self.event = event
        self.start: float | None = None
        self.end: float | None = None
        self.keeper: Process | None = None  # while it runs
        self.pipes: list[int] = []
        self.child: Process | None = None
        self.lost = 0  # how often its keeper died
        self.facts: list[Any] = []
        self.result: Record = {}

    @property
    def status(self) -> str:
        return str(self.result.get("status", "running" if self.keeper else "waiting"))

    @property
    def needs_undo(self) -> bool:
        return bool(self.facts or (self.hook.undo and (self.lost or self.result.get("began"))))


class Run:
    """Its times are seconds since `origin`, its start on the clock of the boot that it is in."""

    def __init__(self, record: Record, hooks: tuple[Hook, ...]) -> None:
        self.id: int = record["run"]
        self.kind: str = record["kind"]
        self.instance_id: str = record["instance_id"]
        self.wall: float = record["wall"]
        self.origin: float = record["origin"]
        self.boot: str = record["boot"]
        self.slept: float = record["slept"]
        self.hooks = hooks
        self.turns: dict[str, Turn] = {}
        self.unfinished: dict[str, Turn] = {}
        self.events: dict[str, str] = {}  # name -> source
        self.deadline = self.end = self.leave_by = 0.0
        self.deadline_time = ""
        self.timed = False  # Only time can show that the host was spared, because IMDS will not take it back.
        self.open = self.kind != UNDO  # Its work stands: the host has not returned.
        self.cancelled = ""
        self.told = ""  # the last stage that was announced
        self.told_deadline = 0.0
        self.completed = False  # the lifecycle hook

    @property
    def elapsed(self) -> float:
        return clock.now() - self.origin

    @property
    def duration(self) -> float:
        return max((turn.end or 0 for turn in self.turns.values()), default=0)

    @property
    def resumed(self) -> bool:
        """Whether the host has booted or woken since the run last had its bearings."""
        return self.boot != clock.boot() or clock.slept() > self.slept + 1

    @property
    def interruption(self) -> str | None:
        return next((name for name in reversed(self.events) if name in INTERRUPTIONS), None)

    @property
    def event(self) -> str:
        return self.interruption or next(iter(self.events), "")

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.hooks, self.unfinished)

    def hooks_added_by(self, event: str) -> list[Hook]:
        return [h for h in self.hooks if (event in h.events or self.kind == UNDO) and h.name not in self.turns]

    def apply(self, record: Record) -> None:
        kind = record["type"]
        if kind == "event":
            self._join(record)
        elif kind == "resume":
            self.origin, self.boot, self.slept = record["origin"], record["boot"], record["slept"]
            self.timed = record["timed"]
        elif kind == "cancel":
            self.cancelled = record["why"]
        elif kind == "told":
            self.told, self.told_deadline = record["stage"], self.deadline
        elif kind == "completed":
            self.completed = True
        elif record["hook"] in self.unfinished:  # An adopted keeper's records may arrive twice.
            self._advance(self.unfinished[record["hook"]], record)

    def _join(self, record: Record) -> None:
        name = record["event"]
        self.deadline, self.end, self.leave_by = record["deadline"], record["end"], record["leave_by"]
        self.deadline_time = record["deadline_time"]
        if self.events.get(name) != "imds":
            self.events[name] = record["source"]
        self.timed = self.timed or record["source"] != "imds" or name in INTERRUPTIONS
        self.completed = self.completed and name != "scale_in"
        for hook in self.hooks_added_by(name):
            self.turns[hook.name] = self.unfinished[hook.name] = Turn(hook, name)
        if self.unfinished and self.told == "finished":
            self.told = ""
        vars(self).pop("plan", None)

    def _advance(self, turn: Turn, record: Record) -> None:
        kind = record["type"]
        if kind == "start":
            turn.keeper, turn.pipes, turn.start = (
                Process(*record["keeper"]),
                record["pipes"],
                record["at"] - self.origin,
            )
        elif kind == "child":
            turn.child = Process(*record["child"])
        elif kind == "fact" and record["fact"] not in turn.facts:
            turn.facts.append(record["fact"])
        elif kind == "lost":
            turn.keeper, turn.child, turn.lost = None, None, turn.lost + 1
        elif kind == "result":
            turn.end = record["at"] - self.origin if "at" in record and turn.start is not None else turn.start
            turn.keeper, turn.result = None, record
            del self.unfinished[turn.hook.name]
