"""A drain's deadline and window, as signals join it."""

from __future__ import annotations

from typing import NamedTuple

from .planner import MIN_WINDOW, window
from .run import IMDS, Run
from .sources import JITTER, Signal

# Hooks that would be added to a run with less time left than this wait for it to end, and then get a window.
WORTH_JOINING = MIN_WINDOW / 2


class Times(NamedTuple):
    """In seconds from the run's start."""

    deadline: float
    end: float  # of the window
    deadline_time: str


def own_times(signal: Signal, origin: float, now: float, margin: float) -> Times:
    end = now + window(signal.deadline - now, margin)
    return Times(signal.deadline - origin, end - origin, signal.deadline_time)


def after_joining(run: Run, signal: Signal, origin: float, now: float, margin: float) -> Times | None:
    """None if `signal` must wait for the hooks that are running."""
    own, elapsed = own_times(signal, origin, now, margin), now - origin
    times = Times(run.deadline, run.end, run.deadline_time)
    adds_hooks = bool(run.hooks_added_by(signal.event))
    earlier = own.deadline < run.deadline - JITTER

    if not run.interruption:
        if signal.is_interruption or (adds_hooks and not run.unfinished):
            times = own
        elif earlier:
            times = own._replace(end=min(own.end, run.end))
    elif signal.is_exact or (signal.is_interruption and earlier and run.signals[run.interruption].source != IMDS):
        # The shortest window is given once. Giving it again would let a hook that hangs take the others' time.
        times = own._replace(end=max(own.deadline - margin, min(own.end, run.end))) if run.unfinished else own

    left = times.end - elapsed
    if adds_hooks and run.unfinished and left < WORTH_JOINING:
        return None
    if adds_hooks and not run.unfinished and left < MIN_WINDOW:
        return times._replace(end=own.end) if times.deadline > elapsed else own
    return times
