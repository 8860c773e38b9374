"""Turns events into runs: one drain for a host that is leaving, whatever says so and however often."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress

from ....module_utils._spot.notices import INTERRUPTIONS, format_time
from ..config.hooks import Hook
from ..config.settings import Config
from ..core.planner import MIN_WINDOW, window
from ..core.run import DRAIN, DRILL, UNDO, WARNING, Run
from ..core.state import State
from ..events import DEFAULT_EVENTS, Event, notice_key
from ..system import clock
from ..system.log import log
from .imds_poller import Sources

REBALANCE_SECONDS = 3600
# Dates have whole seconds, so the same deadline can look this much earlier at second sight.
JITTER = 1.5


class Director:
    def __init__(self, config: Config, state: State, sources: Sources) -> None:
        self.config = config
        self.state = state
        self.sources = sources
        self.wanted = {*DEFAULT_EVENTS, *config.listed}
        self.counts: Counter[str] = Counter()
        self.woke_at = 0.0
        self._slept = clock.slept()

    def look_around(self) -> None:
        """Notice a wake from hibernation, and whose state this is."""
        if clock.slept() > self._slept + 1:
            self.woke_at, self._slept = clock.now(), clock.slept()
        look, memory = self.sources.identity.look, self.state.memory
        if look and (look.value.id, clock.boot()) != (memory.instance_id, memory.boot):
            if memory.instance_id not in ("", look.value.id):
                log(f"ignoring the saved state of another instance, {memory.instance_id}")
            self.state.record({"type": "identity", "instance_id": look.value.id, "boot": clock.boot()})

    @property
    def instance_id(self) -> str:
        if self.state.memory.boot == clock.boot():
            return self.state.memory.instance_id
        with suppress(OSError), open("/sys/class/dmi/id/board_asset_tag", errors="replace") as file:
            tag = file.read().strip()  # Nitro puts the id here, which helps a host that has never seen IMDS.
            return tag if tag.startswith("i-") else ""
        return ""

    def leave(self, event: Event, fresh: bool = False) -> None:
        """Start the drain or join it. A `fresh` interruption, after one that came to nothing, gets a new drain."""
        run = self.state.drain
        if run is None or run.resumed or (fresh and run.interruption and run.elapsed > max(run.leave_by, run.end)):
            self.cancel(f"a real {event.name} came", DRAIN, DRILL, UNDO)
            run = self.start(DRAIN, event)
        elif not self._join(run, event):
            return
        self.counts[event.name] += 1
        if event.name in INTERRUPTIONS:
            self.state.remember(spot_served=True, spot_time=event.wall + event.seconds_left)

    def warn(self, source: str) -> bool:
        """Run the hooks for a rebalance recommendation. False if that cannot be done yet."""
        state = self.state
        if state.drain and (state.drain.resumed or state.drain.elapsed > state.drain.end):
            return False
        if state.drill:
            self.close("a real rebalance came")
        if state.returning or state.open_run(WARNING):
            return False
        self.start(WARNING, Event("rebalance", source, self.config.scale_in_window, self.sources.wall()))
        self.counts["rebalance"] += 1
        return True

    def trigger(self, name: str, issued_at: float | None) -> str:
        """Take an event that was learnt some other way. Returns why it was ignored, if it was."""
        wall = self.sources.wall()
        age = 0 if issued_at is None else max(wall - issued_at, 0)
        seconds_left = self.config.seconds_for(name) - age
        if issued_at is not None:
            slept_since = self.woke_at and age > clock.now() - self.woke_at
            booted_since = age > clock.now() and seconds_left <= 0
            if issued_at <= self.state.memory.returned_at or slept_since or booted_since:
                return "the host has returned since"
            if seconds_left < -self.config.undo_after:
                return "it is stale"
        if name not in self.wanted:
            return f"no hook lists {name}"
        if name == "rebalance":
            return "" if self.warn("trigger") else "other hooks have run already"
        self.leave(Event(name, "trigger", seconds_left, wall), fresh=seconds_left > 0)
        return ""

    def start(self, kind: str, event: Event, hooks: tuple[Hook, ...] | None = None) -> Run:
        confirmed = self.state.memory.instance_id if self.sources.identity.look else ""
        run = self.state.start_run(kind, self.config.hooks if hooks is None else hooks, confirmed, event.wall)
        self._join(run, event)
        return run

    def cancel(self, why: str, *kinds: str) -> None:
        for run in self.state.runs:
            if run.kind in kinds and run.unfinished and not run.cancelled:
                self.state.record({"type": "cancel", "run": run.id, "why": why})

    def close(self, why: str) -> None:
        """Abandon what is left to do. What was done is then undone."""
        log(f"returning to service: {why}")
        if self.state.drain:
            self.state.remember(returned_at=self.sources.wall())
            if (look := self.sources.spot.look) and look.value and look.value.time is not None:
                self.state.handled(notice_key(look.value))  # It may have changed since the drain began.
        self.state.record({"type": "close", "why": why})

    def _join(self, run: Run, event: Event) -> bool:
        now = run.elapsed if run.events else 0
        deadline, end = now + event.seconds_left, now + window(event.seconds_left, self.config.deadline_margin)
        deadline_time = format_time(round(event.wall + event.seconds_left))
        leave_by = max(run.leave_by, now, REBALANCE_SECONDS if run.kind == WARNING else deadline)
        # A deadline is never extended, but hooks that join after the end still get their turn.
        spent = not run.unfinished and run.end - now < MIN_WINDOW and run.hooks_added_by(event.name)
        if run.events and not spent:
            if deadline < run.deadline - JITTER:
                end = min(end, run.end)
            elif event.name in run.events and (event.name != "scale_in" or event.source != "imds"):
                return False
            else:
                deadline, end, deadline_time = run.deadline, run.end, run.deadline_time
        times = {"deadline": deadline, "end": end, "leave_by": leave_by, "deadline_time": deadline_time}
        self.state.record({"type": "event", "run": run.id, "event": event.name, "source": event.source, **times})
        return True
