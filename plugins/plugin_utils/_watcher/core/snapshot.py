"""All that the core knows of the outside: the clocks and metadata, read once a step, and what the command line asks.

Times are seconds on the boot clock, which nobody can set, unless their name or comment says that they are on AWS's.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar, Union

from ....module_utils._spot.notices import Identity, Maintenance, Notice

T = TypeVar("T")


class Reading(Generic[T]):
    """What one item of metadata last said."""

    def __init__(
        self, value: T | None = None, at: float = -math.inf, empty_at: float = -math.inf, current: bool = False
    ) -> None:
        self.value = value
        self.at = at
        self.empty_at = empty_at  # when it last announced nothing
        self.current = current  # It still answers, and has done so since the host woke.


class Snapshot(NamedTuple):
    now: float
    wall: float  # now on AWS's clock, or on the host's if metadata has never answered
    boot: str  # the kernel's id for this boot, which a soft reboot keeps
    slept: float  # seconds of hibernation in this boot
    booted_at: float  # a soft reboot too
    woke_at: float
    started_at: float  # this watcher
    going_down: bool
    refreshing: bool  # Every item is being read again, after a start, a wake or the beginning of a shutdown.
    identity: Identity | None
    interruption: Reading[Notice]
    lifecycle: Reading[str]
    maintenance: Reading[list[Maintenance]]
    rebalance: Reading[Notice]

    def to_wall(self, time: float) -> float:
        return self.wall + time - self.now

    def from_wall(self, wall: float) -> float:
        return self.now + wall - self.wall


class Trigger(NamedTuple):
    event: str
    issued_at: float | None = None  # on AWS's clock


class Drill(NamedTuple):
    event: str
    window: float | None


class Undo(NamedTuple):
    force: bool


Request = Union[Trigger, Drill, Undo]


class Requests(NamedTuple):
    new: Sequence[Request] = ()  # Each is offered again until it gets a Reply.
    drill_attended: bool = False  # Whoever started the drill is still waiting for it.
    undo_from: int = 0  # An accepted `undo` waits for an undo run with this id or a later one.
    give_up: bool = False  # It was forced, so what it cannot undo is to be forgotten.


class Reply(NamedTuple):
    request: Request
    run: int = 0  # the run that carries it out
    refusal: str = ""
    code: str = ""  # of the refusal
