"""A run: one pass over some hooks, and how far it has got."""

from __future__ import annotations

import math
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from ....module_utils._spot.notices import INTERRUPTIONS
from ..config.hooks import Hook
from .planner import MIN_WINDOW, Plan
from .records import EventRecord, HookRecord, ResultRecord, RunChange, RunRecord
from .snapshot import Snapshot

IMDS, TRIGGER = "imds", "trigger"  # where a signal came from


class RunKind(Enum):
    DRAIN = "drain"
    REBALANCE = "rebalance"
    DRILL = "drill"
    UNDO = "undo"


class ClockAnchor(NamedTuple):
    """What ties a run's times to the clock of one boot."""

    origin: float  # the run's start
    boot: str
    slept: float
    set_at: float


class Joined(NamedTuple):
    """What a run keeps of a signal. The times count from the run's start."""

    source: str
    heard_at: float
    deadline: float
    leave_by: float
    deadline_time: str


class HookRun:
    """One hook's part in one run."""

    def __init__(self, hook: Hook, event: str) -> None:
        self.hook = hook
        self.event = event
        self.start: float | None = None
        self.end: float | None = None
        self.supervisor: tuple[int, int] | None = None  # while it runs
        self.pipes: list[int] = []
        self.child: tuple[int, int] | None = None
        self.lost = 0  # how often its supervisor died
        self.undo_data: list[object] = []
        self.result: ResultRecord | None = None

    @property
    def status(self) -> str:
        return self.result["status"] if self.result else "running" if self.supervisor else "waiting"

    @property
    def detail(self) -> str:
        return self.result["detail"] if self.result else ""

    @property
    def went_wrong(self) -> bool:
        """The one test of that. A hook that was skipped has gone wrong if that was for lack of time."""
        return self.status in ("failed", "timed_out") or bool(self.result and self.result.get("missed"))

    @property
    def needs_undo(self) -> bool:
        began = self.lost or (self.result and self.result.get("began"))
        return bool(self.undo_data or (self.hook.undo and began))


class Run:
    """Its times are seconds from its own start."""

    def __init__(self, record: RunRecord, hooks: tuple[Hook, ...]) -> None:
        self.id = record["run"]
        self.kind = RunKind(record["kind"])
        self.instance_id = record["instance_id"]
        self.wall = record["wall"]
        self.anchor = ClockAnchor(record["origin"], record["boot"], record["slept"], record["origin"])
        self.hooks = hooks
        self.hook_runs: dict[str, HookRun] = {}
        self.unfinished: dict[str, HookRun] = {}
        self.signals: dict[str, Joined] = {}  # by event, in the order in which they came
        self.interruption: str | None = None  # the latest of them that is one
        self.deadline = self.end = 0.0
        self.deadline_time = ""
        self.planned_at = 0.0  # when the window or the list of hooks last changed
        self.open = self.kind is not RunKind.UNDO  # Its work stands: the host has not returned.
        self.cancelled = ""
        self.notified = ""  # the last stage that was published
        self.notified_deadline = 0.0
        self.lifecycle_completed = False

    def needs_anchor(self, snapshot: Snapshot) -> bool:
        """Whether the host has booted or woken since this run last knew the time."""
        booted = self.anchor.boot != snapshot.boot or self.anchor.set_at < snapshot.booted_at
        return booted or snapshot.slept > self.anchor.slept + 1

    def origin(self, snapshot: Snapshot) -> float:
        """Its start, on this boot's clock."""
        if self.anchor.boot == snapshot.boot:
            return self.anchor.origin
        # However wrong the wall clock is, all that the run has heard came before this boot.
        last_heard = max(joined.heard_at for joined in self.signals.values())
        return min(snapshot.from_wall(self.wall), snapshot.booted_at - last_heard - 0.001)

    def elapsed(self, snapshot: Snapshot) -> float:
        return snapshot.now - self.origin(snapshot)

    @property
    def duration(self) -> float:
        return max((each.end or 0 for each in self.hook_runs.values()), default=0)

    @property
    def result(self) -> str:
        if self.cancelled:
            return "abandoned"
        return "failed" if any(each.went_wrong for each in self.hook_runs.values()) else "ok"

    @property
    def event(self) -> str:
        return self.interruption or next(iter(self.signals), "")

    @cached_property
    def plan(self) -> Plan:
        begun = {name for name, each in self.hook_runs.items() if each.status != "waiting"}
        return Plan(self.hooks, self.unfinished, max(self.end - self.planned_at, MIN_WINDOW), begun)

    def hooks_added_by(self, event: str) -> list[Hook]:
        listed = (hook for hook in self.hooks if event in hook.events or self.kind is RunKind.UNDO)
        return [hook for hook in listed if hook.name not in self.hook_runs]

    def apply(self, record: RunChange) -> None:
        if record["type"] == "event":
            self._join(record)
        elif record["type"] == "resume":
            elapsed = record.get("elapsed", 0)
            self.anchor = ClockAnchor(record["origin"], record["boot"], record["slept"], record["origin"] + elapsed)
            if self.unfinished:  # However long the boot took, the hooks that are left get their turn.
                self.end = max(self.end, elapsed + MIN_WINDOW)
        elif record["type"] == "cancel":
            self.cancelled = record["why"]
        elif record["type"] == "told":
            self.notified, self.notified_deadline = record["stage"], self.deadline
        elif record["type"] == "completed":
            self.lifecycle_completed = True
        elif record["hook"] in self.unfinished:  # An adopted supervisor's records may arrive twice.
            self._advance(self.unfinished[record["hook"]], record)

    def _join(self, record: EventRecord) -> None:
        event, elapsed = record["event"], record.get("elapsed", 0)
        added = self.hooks_added_by(event)
        if added or record["end"] != self.end:
            self.planned_at = elapsed
        self.deadline, self.end, self.deadline_time = record["deadline"], record["end"], record["deadline_time"]
        earlier = self.signals.get(self.interruption if self.interruption and event in INTERRUPTIONS else event)
        source = IMDS if earlier and earlier.source == IMDS else record["source"]
        self.signals[event] = Joined(source, elapsed, self.deadline, record["leave_by"], self.deadline_time)
        if event in INTERRUPTIONS:
            self.interruption = event
        elif event == "scale_in":
            self.lifecycle_completed = False
        for hook in added:
            self.hook_runs[hook.name] = self.unfinished[hook.name] = HookRun(hook, event)
        if added and self.notified == "finished":  # It is the same drain, so the next message is an update.
            self.notified, self.notified_deadline = "started", math.inf
        vars(self).pop("plan", None)

    def _advance(self, hook_run: HookRun, record: HookRecord) -> None:
        if record["type"] == "start":
            pid, born = record["keeper"]
            hook_run.supervisor, hook_run.pipes = (pid, born), record["pipes"]
            hook_run.start = record["at"] - self.anchor.origin
        elif record["type"] == "child":
            pid, born = record["child"]
            hook_run.child = pid, born
        elif record["type"] == "fact" and record["fact"] not in hook_run.undo_data:
            hook_run.undo_data.append(record["fact"])
        elif record["type"] == "lost":
            hook_run.supervisor, hook_run.child, hook_run.lost = None, None, hook_run.lost + 1
        elif record["type"] == "result":
            timed = "at" in record and hook_run.start is not None
            hook_run.end = record["at"] - self.anchor.origin if timed else hook_run.start
            hook_run.supervisor, hook_run.result = None, record
            del self.unfinished[hook_run.hook.name]
