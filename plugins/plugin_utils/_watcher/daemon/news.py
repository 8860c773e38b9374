"""Tells news from repeats in what the sources see, and hands the news to the director."""

from __future__ import annotations

from collections import deque

from ....module_utils._spot.notices import WARNING_SECONDS, Maintenance, Notice, format_time, is_leaving
from ..core.state import REMEMBERED
from ..events import Event, notice_key
from ..system import clock
from ..system.log import log
from .director import REBALANCE_SECONDS, Director
from .imds_poller import Look

TERMINATED = ("Terminated", "Warmed:Terminated")


class News:
    def __init__(self, director: Director) -> None:
        self.director = director
        self.config, self.state, self.sources = director.config, director.state, director.sources
        self._last: Look[Notice | None] | None = None
        self._logged: deque[str] = deque(maxlen=REMEMBERED)

    def step(self) -> None:
        sources, woke_at = self.sources, self.director.woke_at
        # What was seen before a hibernation says nothing about now.
        if (spot := sources.spot.look) and spot.at >= woke_at and spot is not self._last:
            self._interruption(spot)
            self._last = spot
        if (lifecycle := sources.lifecycle.look) and lifecycle.at >= woke_at and lifecycle.value:
            self._lifecycle(lifecycle.value)
        if (maintenance := sources.maintenance.look) and maintenance.at >= woke_at:
            for event in maintenance.value:
                self._maintenance(event, event.date + maintenance.age)
        if (rebalance := sources.rebalance.look) and rebalance.at >= woke_at and rebalance.value:
            self._rebalance(rebalance.value, rebalance.age)

    def _interruption(self, look: Look[Notice | None]) -> None:
        notice, memory, last = look.value, self.state.memory, self._last
        if notice is None:
            self.state.remember(spot_served=False)
            return
        key = notice_key(notice)
        ahead = notice.time is not None and notice.seconds_left > 0
        # IMDS may go on serving an old notice, and not always in the same form.
        old = memory.spot_served and not ahead and (notice.time or 0) <= memory.spot_time + WARNING_SECONDS
        if key in memory.handled or (old and not (self.state.drain and not self.state.drain.resumed)):
            self.state.remember(spot_served=True)
            return
        if self._is_stale(notice, first=last is None or last.at < self.director.woke_at):
            log(f"ignoring a stale {notice.action} notice for {format_time(notice.time or 0)}")
            self.state.remember(spot_served=True, spot_time=notice.time)
            self.state.handled(key)
            return
        was_ahead = bool(last and last.value and last.value.seconds_left > 0)
        fresh = ahead and (not memory.spot_served or (not was_ahead and notice.seconds_left > WARNING_SECONDS / 2))
        version = self.state.version
        seconds_left = min(notice.seconds_left, WARNING_SECONDS) - look.age
        self.director.leave(Event(notice.action, "imds", seconds_left, notice.date + look.age), fresh)
        self.state.remember(spot_served=True)
        if notice.time is not None and self.state.version != version:
            self.state.handled(key)

    def _is_stale(self, notice: Notice, first: bool) -> bool:
        woke_at = self.director.woke_at
        awake_for = clock.now() - woke_at if woke_at else self.config.undo_after
        return first and notice.is_stale(min(awake_for, self.config.undo_after))

    def _lifecycle(self, target: str) -> None:
        before = self.state.memory.lifecycle
        # Until the id is confirmed, `before` may have come with the image.
        if target == before or (target not in TERMINATED and not self.sources.identity.look):
            return
        # A new instance passes through the warm pool on its way in, with nothing to drain.
        if target in TERMINATED or (is_leaving(target) and before == "InService"):
            self.director.leave(Event("scale_in", "imds", self.config.scale_in_window, self.sources.wall()))
        self.state.remember(lifecycle=target)

    def _maintenance(self, event: Maintenance, wall: float) -> None:
        key = f"maintenance {event.id} {event.not_before}"
        if event.not_before is None or event.not_before - wall > self.config.maintenance_lead:
            return
        over = wall > (event.not_after or event.not_before + self.config.undo_after)
        if not over and self._is_new("maintenance", key):
            self.director.leave(Event("maintenance", "imds", event.not_before - wall, wall))
            self.state.handled(key)

    def _rebalance(self, notice: Notice, age: float) -> None:
        key = notice_key(notice)
        if (
            not notice.is_stale(REBALANCE_SECONDS - age)
            and self._is_new("rebalance", key)
            and self.director.warn("imds")
        ):
            self.state.handled(key)

    def _is_new(self, name: str, key: str) -> bool:
        if name not in self.director.wanted and key not in self._logged:
            self._logged.append(key)
            self.director.counts[name] += 1
            log(f"{name} is announced, and no hook lists it")
        return name in self.director.wanted and key not in self.state.memory.handled
