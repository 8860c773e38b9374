"""The things that can happen to a host."""

from __future__ import annotations

from typing import NamedTuple

from ...module_utils._spot.notices import INTERRUPTIONS, Notice
from .values import choice

DEFAULT_EVENTS = (*INTERRUPTIONS, "scale_in")
# The others start nothing unless a hook lists them.
EVENTS = (*DEFAULT_EVENTS, "maintenance", "shutdown", "rebalance")

event_name = choice("event", EVENTS)


class Event(NamedTuple):
    name: str
    source: str  # imds, trigger or drill
    seconds_left: float  # from now until its deadline
    wall: float  # now, on AWS's clock


def notice_key(notice: Notice) -> str:
    """What makes two sightings the same notice."""
    return f"{notice.action} {notice.time}"
