"""The things that can happen to a host."""

from __future__ import annotations

from ...module_utils._spot.notices import INTERRUPTIONS
from .values import choice

DEFAULT_EVENTS = (*INTERRUPTIONS, "scale_in")
# The others start nothing unless a hook lists them.
EVENTS = (*DEFAULT_EVENTS, "maintenance", "shutdown", "rebalance")

event_name = choice("event", EVENTS)
