"""The two questions that are asked of every signal, whatever its source: is it over, and is it new?

When is a host put back? When `Signals.keeping_out` is empty, which is when each of its signals is over, or has been
unknown for `undo_after`. `standing` says which, and the same answer decides whether a signal starts a drain.
"""

from __future__ import annotations

import math
from enum import Enum
from typing import NamedTuple

from ....module_utils._spot.notices import WARNING_SECONDS
from ....module_utils._spot.times import format_time
from ..config.settings import Config
from . import sources
from .memory import is_handled
from .run import IMDS, Run, RunKind
from .snapshot import Snapshot
from .sources import JITTER, Signal
from .state import State

# What a drain saved counts as current for this long.
FRESH_SECONDS = 120
# Some metadata emulators move a notice's time at every poll. A finished drain follows that only in steps of this size.
SLIDE_SECONDS = 30


class Standing(Enum):
    ACTIVE = "active"
    OVER = "over"
    UNKNOWN = "unknown"


class Relation(Enum):
    REPEAT = "repeat"  # It tells nothing new.
    JOINS = "joins"  # It adds its hooks or its deadline to the open run.
    NEW = "new"  # It gets a run of its own.


class Verdict(NamedTuple):
    signal: Signal
    standing: Standing
    reason: str
    until: float = -math.inf  # when it stops keeping the host out of service, unless more is heard


class Signals:
    """The signals that there are at one moment."""

    def __init__(self, state: State, snapshot: Snapshot, config: Config) -> None:
        self.state, self.snapshot, self.config = state, snapshot, config
        self.listed = list(sources.listed(snapshot, state.memory, config))
        kinds = {signal.kind for signal in self.listed}
        self.recorded = [
            (run, signal._replace(listed=signal.kind in kinds))
            for run in state.open_runs(RunKind.DRAIN, RunKind.REBALANCE)
            for signal in sources.recorded(run, snapshot, config)
        ]
        # A watcher that started after a wake did not see it, but a run knows how long the host has slept since.
        anchors = [run.anchor for run in state.runs if run.anchor.boot == snapshot.boot]
        wakes = [each.set_at + snapshot.slept - each.slept for each in anchors if snapshot.slept > each.slept + 1]
        self.came_back_at = max(snapshot.booted_at, snapshot.woke_at, *wakes)
        returned_at = snapshot.from_wall(state.memory.returned_at)
        self.returned_at = returned_at if returned_at <= snapshot.now + JITTER else -math.inf  # or a clock was wrong

    # Is it over?

    def standing(self, signal: Signal) -> Verdict:
        snapshot, event = self.snapshot, signal.event
        came_back_since = self.came_back_at > signal.issued_at
        if event == "shutdown" and snapshot.going_down:
            return Verdict(signal, Standing.ACTIVE, "the host is shutting down", math.inf)

        if signal.source == IMDS and not signal.listed:
            answers, answered_at = sources.reading_for(event, snapshot)
            if not answers and event == "scale_in" and not came_back_since:  # A group never changes its mind.
                return Verdict(signal, Standing.ACTIVE, "Auto Scaling was last seen removing the host", math.inf)
            if not answers:
                still_to_come = self.came_back_at < signal.leave_by < math.inf
                until = max(self._patience(answered_at), signal.expires_at if still_to_come else -math.inf)
                return Verdict(signal, Standing.UNKNOWN, f"metadata does not say whether the {event} is over", until)
            # A notice can flicker, so one that vanishes is believed gone only after a boot or a wake.
            if event in ("scale_in", "maintenance") or came_back_since:
                return Verdict(signal, Standing.OVER, f"the {event} is no longer announced")

        if signal.leave_by <= self.came_back_at:
            return Verdict(signal, Standing.OVER, f"the host has booted or woken since the {event}")
        # Maintenance that metadata lists can come at any time in its window, so a return says nothing of it.
        if signal.deadline + JITTER < self.returned_at and not (event == "maintenance" and signal.listed):
            return Verdict(signal, Standing.OVER, "the host has returned since")
        if snapshot.now >= signal.expires_at:
            return Verdict(signal, Standing.OVER, f"the {event} came to nothing")
        reason = f"metadata announces {event}" if signal.listed else f"{event} was announced, and may still come"
        return Verdict(signal, Standing.ACTIVE, reason, signal.expires_at)

    def verdicts(self, run: Run) -> list[Verdict]:
        """On each signal that bears on the end of `run`. A rebalance never keeps a drained host out of service."""
        if run.kind is RunKind.DRILL:
            return []
        wanted = run.kind is RunKind.REBALANCE
        recorded = [signal for _run, signal in self.recorded if (signal.event == "rebalance") == wanted]
        events = self.config.wanted | {signal.event for signal in recorded}
        listed = [
            signal for signal in self.listed if (signal.event == "rebalance") == wanted and signal.event in events
        ]
        # Metadata knows a scale-in or a scheduled event better than our record does. Of a notice with no time, only
        # our record knows the age.
        recorded = [each for each in recorded if not (each.listed and each.event in ("scale_in", "maintenance"))]
        return [self.standing(signal) for signal in listed + recorded if signal.dated]

    def keeping_out(self, run: Run) -> list[Verdict]:
        """Why `run` cannot be undone yet."""
        verdicts = self.verdicts(run)
        unseen = sources.made_up("interruption", IMDS, 0, self.snapshot)
        if not self.snapshot.interruption.current:
            until = self._patience(self.snapshot.interruption.at)
            verdicts.append(Verdict(unseen, Standing.UNKNOWN, "metadata does not say whether a notice is out", until))
        elif (until := self.ours_from(run)) > self.snapshot.now:
            verdicts.append(Verdict(unseen, Standing.UNKNOWN, "metadata does not say which instance this is", until))
        return [verdict for verdict in verdicts if self.snapshot.now < verdict.until]

    def objection(self, drain: Run) -> str:
        """Why an `undo` needs --force. A person's word beats our estimates, but not what AWS says or last said."""
        for signal, standing, reason, _until in self.verdicts(drain):
            blind = not sources.reading_for(signal.event, self.snapshot)[0] and not drain.needs_anchor(self.snapshot)
            from_aws = signal.listed or (blind and (signal.source == IMDS or signal.is_interruption))
            past = signal.is_interruption and max(signal.deadline, signal.leave_by) <= self.snapshot.now
            if standing is not Standing.OVER and from_aws and not past:
                return reason
        return ""

    def ours_from(self, run: Run) -> float:
        """A run from another boot may have come with the image, so it waits for the instance id, but not for ever."""
        confirmed = run.anchor.boot == self.snapshot.boot or self.snapshot.identity
        return -math.inf if confirmed else self._patience(-math.inf)

    def _patience(self, answered_at: float) -> float:
        return max(answered_at, self.snapshot.started_at, self.came_back_at) + self.config.undo_after

    # Is it new?

    def relation(self, signal: Signal) -> Relation:
        handled = is_handled(signal, self.state.memory, self.snapshot)
        if signal.event == "rebalance":
            run = self.state.open_run(RunKind.REBALANCE)
            joins = run and not run.cancelled
            return Relation.REPEAT if handled else Relation.JOINS if joins else Relation.NEW

        drain = self.state.drain
        of_its_kind = [(run, earlier) for run, earlier in self.recorded if earlier.kind == signal.kind]
        if drain and of_its_kind and self._is_same_departure(signal, *of_its_kind[-1]):
            joins = of_its_kind[-1][0] is drain and self._tells_more(signal, handled, drain)
            return Relation.JOINS if joins else Relation.REPEAT
        if handled:
            return Relation.REPEAT
        if not drain or self._has_happened(drain) or (signal.is_interruption and drain.interruption):
            return Relation.NEW
        is_old = self.snapshot.now > self._ended_at(drain) + FRESH_SECONDS
        return Relation.NEW if is_old and signal.event != "shutdown" else Relation.JOINS

    def _is_same_departure(self, signal: Signal, run: Run, earlier: Signal) -> bool:
        if signal.event == "shutdown":
            return earlier.leave_by > self.came_back_at
        if signal.is_interruption:
            ends = [earlier.deadline, earlier.leave_by]
            if run.unfinished:
                ends.append(run.origin(self.snapshot) + run.end)
            # Metadata gives a hibernation no warning, and the trigger for it comes later than that.
            if earlier.event == "hibernate" and earlier.source == IMDS and signal.source != IMDS:
                ends.append(earlier.deadline + WARNING_SECONDS)
            return signal.issued_at <= max(ends) + JITTER
        if signal.source == earlier.source == IMDS:
            return False  # Its key says whether it is a repeat.
        if IMDS in (signal.source, earlier.source):
            return earlier.listed or self.standing(earlier).standing is not Standing.OVER
        return signal.issued_at <= earlier.deadline + JITTER

    def _tells_more(self, signal: Signal, handled: bool, drain: Run) -> bool:
        """Whether a departure that the drain knows of now comes with other hooks, a better source or another time."""
        if handled and not (signal.is_exact and signal.deadline > self.snapshot.now):
            return False
        if signal.is_interruption and drain.interruption and signal.deadline + JITTER < drain.origin(self.snapshot):
            return False  # Metadata still lists an earlier one, which came to nothing.
        if signal.event not in drain.signals:
            return True
        known = drain.signals[drain.interruption if drain.interruption and signal.is_interruption else signal.event]
        if signal.source == IMDS and known.source != IMDS:
            return True
        later_by = signal.deadline - drain.origin(self.snapshot) - known.deadline
        if signal.is_exact:
            slides = not drain.unfinished and 0 < later_by < SLIDE_SECONDS
            return signal.deadline_time != known.deadline_time and not slides
        return later_by < -JITTER and known.source != IMDS

    def _has_happened(self, drain: Run) -> bool:
        """Whether the host has been away and come back since `drain`, so that it has new work to save."""
        signals = [signal for run, signal in self.recorded if run is drain]
        return all(signal.leave_by <= self.came_back_at for signal in signals)

    def _ended_at(self, drain: Run) -> float:
        times = [drain.end if drain.unfinished else drain.duration]
        times += [drain.signals[drain.interruption].deadline] if drain.interruption else []
        return drain.origin(self.snapshot) + max(times)

    def describe(self, verdict: Verdict) -> str:
        if verdict.until == math.inf:
            return verdict.reason
        return f"{verdict.reason}; it counts until {format_time(self.snapshot.to_wall(verdict.until))}"
