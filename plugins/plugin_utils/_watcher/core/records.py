"""The records of the journal, in format 1. They are stored as JSON, so no key may change its name or its meaning.

Keys in a class with `total=False` may be absent, as they are from every journal that release 1.0.0 wrote.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict, Union


class StoredMemory(TypedDict):
    instance_id: str
    boot: str
    handled: Sequence[str]
    spot_served: bool
    spot_time: float
    lifecycle: str
    returned_at: float


class _MemoryExtras(TypedDict, total=False):
    waiting_rebalance: float


class MemoryRecord(_MemoryExtras):
    type: Literal["memory"]
    memory: StoredMemory


class IdentityRecord(TypedDict):
    type: Literal["identity"]
    instance_id: str
    boot: str


class RunRecord(TypedDict):
    type: Literal["run"]
    run: int
    kind: str
    instance_id: str
    wall: float
    origin: float
    boot: str
    slept: float
    hooks: Sequence[Mapping[str, object]]


class _Timing(TypedDict, total=False):
    elapsed: float  # when it was recorded, in seconds from the run's start


class EventRecord(_Timing):
    """A signal joined the run. `deadline` and `end` are the run's from then on, and `leave_by` is the signal's own."""

    type: Literal["event"]
    run: int
    event: str
    source: str
    deadline: float
    end: float
    leave_by: float
    deadline_time: str


class ResumeRecord(_Timing):
    type: Literal["resume"]
    run: int
    origin: float
    boot: str
    slept: float
    timed: bool


class CancelRecord(TypedDict):
    type: Literal["cancel"]
    run: int
    why: str


class CloseRecord(TypedDict):
    """The host is back: every open run is to be undone."""

    type: Literal["close"]
    why: str


class NotifiedRecord(TypedDict):
    type: Literal["told"]
    run: int
    stage: str


class CompletedRecord(TypedDict):
    """Our Auto Scaling lifecycle hook was completed."""

    type: Literal["completed"]
    run: int


class _OfHook(TypedDict):
    run: int
    hook: str


class StartRecord(_OfHook):
    type: Literal["start"]
    at: float
    keeper: tuple[int, int]  # the supervisor's process id and start time
    pipes: list[int]


class ChildRecord(_OfHook):
    type: Literal["child"]
    child: tuple[int, int]


class UndoDataRecord(_OfHook):
    type: Literal["fact"]
    fact: object


class LostRecord(_OfHook):
    """The supervisor died with no result."""

    type: Literal["lost"]


class _ResultExtras(_OfHook, total=False):
    at: float
    began: bool
    missed: bool
    exit_code: int | None
    output: str
    not_reversed: str


class ResultRecord(_ResultExtras):
    type: Literal["result"]
    status: str
    detail: str


HookRecord = Union[StartRecord, ChildRecord, UndoDataRecord, LostRecord, ResultRecord]
RunChange = Union[EventRecord, ResumeRecord, CancelRecord, NotifiedRecord, CompletedRecord, HookRecord]
Record = Union[MemoryRecord, IdentityRecord, RunRecord, CloseRecord, RunChange]
