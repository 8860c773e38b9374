"""Which signals have had their drain. This outlasts the undo, because metadata can go on listing an old one."""

from __future__ import annotations

from collections.abc import Collection

from ....module_utils._spot.notices import INTERRUPTIONS, is_leaving
from .run import TRIGGER
from .snapshot import Snapshot
from .sources import JITTER, Signal
from .state import Memory

TERMINATED = ("Terminated", "Warmed:Terminated")
KEYS_KEPT = 20


def is_handled(signal: Signal, memory: Memory, snapshot: Snapshot) -> bool:
    if signal.event == "scale_in" and signal.listed:
        # A new instance passes through the warm pool on its way in, with nothing to drain. Until its id is
        # confirmed, the memory of being in service may have come with the image.
        was_serving = memory.lifecycle == "InService" and snapshot.identity is not None
        return signal.key == memory.lifecycle or not (was_serving or signal.key in TERMINATED)
    if signal.is_interruption and not signal.dated:
        return memory.spot_served
    if signal.is_interruption and signal.source == TRIGGER and signal.key:
        same_time = abs(snapshot.to_wall(signal.leave_by) - memory.spot_time) <= JITTER
        if same_time and snapshot.to_wall(signal.issued_at) <= memory.returned_at:
            return True
    return signal.key in memory.handled


def mark_handled(signal: Signal, memory: Memory, snapshot: Snapshot, listed: Collection[Signal]) -> Memory:
    if signal.event == "scale_in" and signal.listed:
        return memory._replace(lifecycle=signal.key)
    if signal.is_interruption:
        memory = memory._replace(spot_served=True, spot_time=snapshot.to_wall(signal.leave_by))
    elif signal.event == "rebalance" and signal.source == TRIGGER:
        memory = memory._replace(waiting_rebalance=0)
    if not signal.key or signal.key in memory.handled:
        return memory
    keys, in_use = (*memory.handled, signal.key), {each.key for each in listed}
    return memory._replace(handled=tuple(key for key in keys if key in in_use or key in keys[-KEYS_KEPT:]))


def forget(signal: Signal, memory: Memory) -> Memory:
    """Have `signal` count as new if metadata shows it again."""
    if signal.event == "scale_in":
        return memory._replace(lifecycle="InService") if is_leaving(memory.lifecycle) else memory
    events = INTERRUPTIONS if signal.is_interruption else (signal.event,)
    handled = tuple(key for key in memory.handled if key.split()[0] not in events)
    return memory._replace(handled=handled, spot_served=memory.spot_served and not signal.is_interruption)


def note_quiet_sources(memory: Memory, snapshot: Snapshot) -> Memory:
    """Once an item has announced nothing, what it announces next is news."""
    if snapshot.interruption.current and not snapshot.interruption.value:
        memory = memory._replace(spot_served=False)
    target = snapshot.lifecycle.value if snapshot.lifecycle.current else None
    if target and not is_leaving(target) and snapshot.identity:
        memory = memory._replace(lifecycle=target)
    return memory
