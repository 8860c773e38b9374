"""Makes one kind of value, a Signal, of what metadata lists, what `trigger` hands in and what a run has recorded."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from ....module_utils._spot.notices import INTERRUPTIONS, WARNING_SECONDS, Notice, is_leaving
from ....module_utils._spot.times import format_time
from ..config.settings import Config
from .run import IMDS, TRIGGER, Run
from .snapshot import Reading, Snapshot, Trigger
from .state import Memory

REBALANCE_SECONDS = 3600
# Dates have whole seconds, so two sightings of one moment can be this far apart.
JITTER = 1.5


class Signal(NamedTuple):
    event: str
    source: str
    issued_at: float
    deadline: float  # for its hooks
    leave_by: float  # A boot or a wake from this time on means that it has happened.
    expires_at: float  # With no boot or wake by this time, it came to nothing.
    deadline_time: str = ""
    key: str = ""  # the same at each sighting, if it has anything to know it by
    listed: bool = False  # Metadata shows it now.
    dated: bool = True  # False for a notice whose time cannot be read

    @property
    def kind(self) -> str:
        """AWS may reword an interruption, so its three events are one kind."""
        return "interruption" if self.event in INTERRUPTIONS else self.event

    @property
    def is_interruption(self) -> bool:
        return self.event in INTERRUPTIONS

    @property
    def is_exact(self) -> bool:
        """Whether the deadline is the one that AWS gave an interruption, and not an estimate of ours."""
        return self.is_interruption and self.listed and self.dated and self.leave_by <= self.deadline + JITTER


def reading_for(event: str, snapshot: Snapshot) -> tuple[bool, float]:
    """Whether metadata can say now if `event` is announced, and when it last answered."""
    if event == "scale_in":  # The item is absent outside a group, and that says nothing of a host that was in one.
        return snapshot.lifecycle.current and bool(snapshot.lifecycle.value), -math.inf
    if event == "maintenance":
        return snapshot.maintenance.current, snapshot.maintenance.at
    reading = snapshot.rebalance if event == "rebalance" else snapshot.interruption
    return reading.current, reading.at


def listed(snapshot: Snapshot, memory: Memory, config: Config) -> Iterator[Signal]:
    """What metadata announces now. An interruption comes first, because its deadline rules the others."""
    if snapshot.interruption.current and snapshot.interruption.value:
        yield _interruption(snapshot.interruption.value, snapshot.interruption, snapshot, memory, config)
    if snapshot.lifecycle.current and snapshot.lifecycle.value and is_leaving(snapshot.lifecycle.value):
        deadline = snapshot.now + config.scale_in_window
        signal = Signal("scale_in", IMDS, snapshot.now, deadline, math.inf, math.inf, _stamp(deadline, snapshot))
        yield signal._replace(key=snapshot.lifecycle.value, listed=True)
    for signal in scheduled(snapshot, config):
        # Once it has had its drain it stays a signal, or a second's jitter at its lead would end it.
        if signal.issued_at <= snapshot.now or signal.key in memory.handled:
            yield signal
    if snapshot.rebalance.current and (notice := snapshot.rebalance.value):
        issued_at = snapshot.now if notice.time is None else snapshot.rebalance.at + notice.seconds_left
        signal = _rebalance(IMDS, min(issued_at, snapshot.now), snapshot, config)
        yield signal._replace(key=f"rebalance {notice.time}", listed=True, dated=notice.time is not None)


def scheduled(snapshot: Snapshot, config: Config) -> Iterator[Signal]:
    """The scheduled events, with those that are still further off than `maintenance_lead`."""
    reading = snapshot.maintenance
    for event in (reading.value or ()) if reading.current else ():
        if event.not_before is not None:
            opens = reading.at + event.not_before - event.date
            closes = math.inf if event.not_after is None else reading.at + event.not_after - event.date
            signal = Signal("maintenance", IMDS, opens - config.maintenance_lead, opens, opens, closes, listed=True)
            key = f"maintenance {event.id} {event.not_before}"
            yield signal._replace(key=key, deadline_time=format_time(event.not_before))


def _interruption(
    notice: Notice, reading: Reading[Notice], snapshot: Snapshot, memory: Memory, config: Config
) -> Signal:
    key = f"{notice.action} {notice.time}"
    leave_by = reading.at + notice.seconds_left
    deadline = min(leave_by, reading.at + WARNING_SECONDS)
    warning = 0 if notice.action == "hibernate" else WARNING_SECONDS
    # A notice that we saw appear is no older than that, whatever time it gives.
    appeared_at = -math.inf if key in memory.handled else reading.empty_at
    issued_at = min(max(leave_by - warning, appeared_at), leave_by, reading.at)
    expires_at = max(leave_by, appeared_at) + config.undo_after
    stamp = format_time(notice.date + min(notice.seconds_left, WARNING_SECONDS))
    signal = Signal(notice.action, IMDS, issued_at, deadline, leave_by, expires_at, stamp, key, listed=True)
    return signal._replace(dated=notice.time is not None)


def _rebalance(source: str, issued_at: float, snapshot: Snapshot, config: Config) -> Signal:
    # AWS gives it no deadline, so its hooks have their whole window however long it has waited.
    deadline, leave_by = snapshot.now + config.scale_in_window, issued_at + config.scale_in_window
    expires_at = issued_at + REBALANCE_SECONDS
    return Signal("rebalance", source, issued_at, deadline, leave_by, expires_at, _stamp(deadline, snapshot))


def triggered(trigger: Trigger, snapshot: Snapshot, config: Config) -> Signal:
    event, issued = trigger
    issued_at = snapshot.now if issued is None else min(snapshot.from_wall(issued), snapshot.now)
    key = "" if issued is None else f"trigger {event} {issued}"
    if event == "rebalance":
        return _rebalance(TRIGGER, issued_at, snapshot, config)._replace(key=key)
    deadline = issued_at + config.seconds_for(event)
    leave_by = issued_at if event in ("hibernate", "shutdown") else deadline  # These two begin at once.
    expires_at = deadline + config.undo_after
    return Signal(event, TRIGGER, issued_at, deadline, leave_by, expires_at, _stamp(deadline, snapshot), key)


def made_up(event: str, source: str, seconds: float, snapshot: Snapshot) -> Signal:
    """For a drill or an undo, whose run needs an event and a deadline like any other."""
    deadline = snapshot.now + seconds
    return Signal(event, source, snapshot.now, deadline, deadline, deadline, _stamp(deadline, snapshot))


def recorded(run: Run, snapshot: Snapshot, config: Config) -> Iterator[Signal]:
    """The signals that have joined `run`. Each counts as issued when it was last heard, or verified after a boot."""
    origin = run.origin(snapshot)
    verified_at = -math.inf if run.needs_anchor(snapshot) else run.anchor.set_at
    for event, joined in run.signals.items():
        if event in INTERRUPTIONS and event != run.interruption:
            continue  # A later notice has replaced it.
        heard_at, deadline, leave_by = origin + joined.heard_at, origin + joined.deadline, origin + joined.leave_by
        expires_at = max(deadline, leave_by) + config.undo_after
        if event == "rebalance":  # Its record holds the end of its hour.
            leave_by, expires_at = heard_at + config.scale_in_window, leave_by
        elif event == "shutdown":
            leave_by = heard_at
        elif event == "scale_in" and joined.source == IMDS:
            leave_by = expires_at = math.inf
        if run.unfinished and not run.cancelled:  # Time alone never takes away a hook's turn.
            expires_at = max(expires_at, origin + run.end + 1)
        issued_at = max(heard_at, verified_at)
        yield Signal(event, joined.source, issued_at, deadline, leave_by, expires_at, joined.deadline_time)


def _stamp(time: float, snapshot: Snapshot) -> str:
    return format_time(round(snapshot.to_wall(time)))
