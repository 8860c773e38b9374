"""Polls IMDS. Each item has its own thread and token, so that one bad source never delays another."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar

from ....module_utils._spot import notices
from ....module_utils._spot.imds import Imds, ImdsError
from ....module_utils._spot.notices import Notice
from ....module_utils._spot.times import http_time
from ..config.settings import Config
from ..core.snapshot import Reading, Snapshot
from ..system import boot, clock
from ..system.log import WARNING, log

T = TypeVar("T")

BLIND_INTERVAL = 5.0  # A source that is polled rarely still finds out soon that it can see again.
MAX_BACKOFF_SECONDS = 4.0
PATIENT_TIMEOUT = 10.0
REFRESH_SECONDS = 2.0  # How long a decision waits for every source to be read again.


class Date(NamedTuple):
    header: str
    at: float


def _undated(value: object) -> object:
    """A notice carries the time of the reply, which is no news."""
    if isinstance(value, list):
        return list(map(_undated, value))
    return value._replace(date=0) if isinstance(value, (Notice, notices.Maintenance)) else value


class Bell:
    """An Event for one waiter, which costs less CPU for each wait."""

    def __init__(self) -> None:
        self._quiet = threading.Lock()
        self._quiet.acquire()

    def set(self) -> None:
        with suppress(RuntimeError):  # It is set already.
            self._quiet.release()

    def is_set(self) -> bool:
        return not self._quiet.locked()

    def clear(self) -> bool:
        """Returns whether it was set."""
        return self._quiet.acquire(blocking=False)

    def wait(self, seconds: float) -> None:
        if self._quiet.acquire(timeout=seconds):
            self.set()


class Source(Generic[T]):
    longest_pause = 15.0

    def __init__(
        self, name: str, imds: Imds, read: Callable[[Imds], T | None], interval: float, once: bool = False
    ) -> None:
        self.name = name
        self.imds = imds
        self.read = read
        self.interval = interval
        self.once = once
        self.wake: Callable[[], None] = lambda: None
        self.prepare: Callable[[], None] = lambda: None  # runs before news is passed on
        self.reading: Reading[T] = Reading()  # the latest; it stays while the source is blind
        self.date = Date("", 0)
        self.error = ""
        self.blind_at: float | None = None
        self.tried_at = -math.inf  # the start of the last poll that has ended
        self.hurry = Bell()
        self.beat = time.monotonic()
        self._unseen = False  # No snapshot has had the latest reading.
        self._blind_before = 0.0
        self._backoff = 0.0
        self._cost = 1  # of the last poll, in requests
        self._complained = False
        self._complain_at = 0.0

    @property
    def blind_seconds(self) -> float:
        since = self.blind_at
        return self._blind_before + (0 if since is None else clock.now() - since)

    @property
    def done(self) -> bool:
        return self.once and self.reading.value is not None

    def poll_for_ever(self) -> None:
        while not self.done:
            self.beat = time.monotonic()
            pause = self.poll()
            self.hurry.wait(0 if self.done else max(self.beat + pause - time.monotonic(), 0))
        self._recovered()

    def poll(self) -> float:
        """Read it once. Returns the time from the start of this poll to the next."""
        hurried, was_blind = self.hurry.clear(), bool(self.error)
        at, requests = clock.now(), self.imds.requests
        try:
            value = self.read(self.imds)
        except Exception as error:  # Whatever IMDS sends, the watching goes on.
            self.failed(error if isinstance(error, ImdsError) else ImdsError(repr(error)), at)
        else:
            self.date, self._backoff = Date(self.imds.date, at), 0
            self.saw(value, at)
            self._recovered()
        self.tried_at = at
        if hurried or was_blind != bool(self.error):
            self.wake()
        # Polls that keep needing a new token or the legacy item must not raise the rate of requests. One alone may.
        interval = min(self.interval, BLIND_INTERVAL) if self.error else self.interval
        cost, self._cost = min(self._cost, self.imds.requests - requests), self.imds.requests - requests
        paced = min(interval * cost, max(interval, self.longest_pause))
        return max(paced, self._backoff)

    def saw(self, value: T | None, at: float) -> None:
        before = self.reading
        changed = before.at == -math.inf or (before.value != value and _undated(before.value) != _undated(value))
        if changed and value:
            self.prepare()
        self.reading = Reading(value, at, before.empty_at if value else at)
        if changed or self.error:
            self._unseen = True
            self.wake()

    def take(self, woke_at: float) -> Reading[T]:
        """For a snapshot. What was read before a hibernation says nothing about now."""
        unseen, self._unseen = self._unseen, False
        latest = self.reading
        return Reading(latest.value, latest.at, latest.empty_at, latest.at >= woke_at and (unseen or not self.error))

    def failed(self, error: ImdsError, at: float) -> None:
        slower = max(self._backoff * 2, self.interval * 2, error.retry_after)
        self._backoff = min(slower, MAX_BACKOFF_SECONDS) if error.status == 429 else 0
        self.error = str(error)
        self.blind_at = at if self.blind_at is None else self.blind_at
        if at >= self._complain_at + (3600 if self._complained else 0):
            lasted = f" for {at - self.blind_at:.0f} s" if at > self.blind_at else ""
            log(f"blind to {self.name}{lasted}, still trying: {error}", WARNING)
            self._complained, self._complain_at = True, at + 60

    def _recovered(self) -> None:
        if self.blind_at is not None:
            if self._complained:
                log(f"seeing {self.name} again after {clock.now() - self.blind_at:.0f} s")
            self._blind_before, self.blind_at, self.error, self._complained = self.blind_seconds, None, "", False


class Interruptions(Source[Notice]):
    """A short time limit gets past a hung request quickly. A second, patient request gets past an IMDS that is slow."""

    longest_pause = 1.2

    def __init__(self, endpoint: str | None, interval: float, stale_after: float) -> None:
        super().__init__("interruptions", Imds(endpoint), lambda i: notices.read_interruption(i, stale_after), interval)
        self._stale_after = stale_after
        self._slow_imds = Imds(endpoint, PATIENT_TIMEOUT)
        self._patient = threading.Lock()
        self.before_poll: Callable[[], None] = lambda: None

    def poll(self) -> float:
        self.before_poll()
        return super().poll()

    def failed(self, error: ImdsError, at: float) -> None:
        super().failed(error, at)
        if clock.now() - at >= self.imds.timeout and self._patient.acquire(blocking=False):
            try:
                threading.Thread(target=self._ask_patiently, daemon=True).start()
            except RuntimeError:
                self._patient.release()

    def _ask_patiently(self) -> None:
        try:
            for read in (self.read, notices.read_termination_time):
                with suppress(ImdsError):
                    at, notice = clock.now(), read(self._slow_imds)
                    if notice and not notice.is_stale(self._stale_after) and self.blind_at is not None:
                        self.saw(notice, at)
                    return
        finally:
            self._patient.release()


class Poller:
    def __init__(self, config: Config) -> None:
        def source(name: str, read: Callable[[Imds], T | None], interval: float, once: bool = False) -> Source[T]:
            return Source(name, Imds(config.imds_endpoint, timeout=4), read, interval, once)

        def pace(event: str, polls: float) -> float:
            # With no hook to run, an event is wanted only for the log, the status and the metrics.
            return config.poll_interval * (polls if event in config.listed else 100)

        self.spot = Interruptions(config.imds_endpoint, config.poll_interval, config.undo_after)
        self.identity = source("identity", notices.read_identity, 2, once=True)
        # Nothing waits for these two, which only say who the host is.
        self.description = source("description", notices.read_description, BLIND_INTERVAL, once=True)
        self.group = source("group", notices.read_group, BLIND_INTERVAL, once=True)
        self.lifecycle = source("scale_in", notices.read_lifecycle_state, 5 * config.poll_interval)
        self.rebalance = source("rebalance", notices.read_rebalance, pace("rebalance", 4))
        self.maintenance = source("maintenance", notices.read_maintenance, pace("maintenance", 25))
        self.polled = (self.spot, self.lifecycle, self.rebalance, self.maintenance)
        self.all = (*self.polled, self.identity)
        self.going_down = False
        self._started_at, self._booted_at, self._wakes = clock.now(), boot.booted_at(), boot.Wakes()
        self._refreshed_at = self._started_at
        self.spot.before_poll = self._check_for_wake

    def start(self, wake: Callable[[], None]) -> None:
        """Returns when each source has had a first try, or after half a second."""
        self.refresh()
        threading.Thread(target=self._describe, daemon=True).start()
        for source in self.all:
            source.wake = wake
            threading.Thread(target=source.poll_for_ever, daemon=True).start()
        while self._is_refreshing() and clock.now() < self._refreshed_at + 0.5:
            time.sleep(0.002)
        for source in self.polled:
            source.prepare = self._hurry_identity

    def _describe(self) -> None:
        self.description.poll_for_ever()
        self.group.poll_for_ever()

    def refresh(self) -> None:
        """Have every source read again now."""
        self._refreshed_at = clock.now()
        for source in self.all:
            source.hurry.set()

    def snapshot(self) -> Snapshot:
        self._check_for_wake()
        woke_at, refreshing = self._wakes.woke_at, self._is_refreshing()
        return Snapshot(
            interruption=self.spot.take(woke_at),
            lifecycle=self.lifecycle.take(woke_at),
            maintenance=self.maintenance.take(woke_at),
            rebalance=self.rebalance.take(woke_at),
            identity=self.identity.reading.value,
            now=clock.now(),
            wall=self.wall(),
            boot=clock.boot(),
            slept=clock.slept(),
            booted_at=self._booted_at,
            woke_at=woke_at,
            started_at=self._started_at,
            going_down=self.going_down,
            refreshing=refreshing,
        )

    def _check_for_wake(self) -> None:
        if self._wakes.check():
            self.refresh()

    def _is_refreshing(self) -> bool:
        untried = any(source.tried_at < self._refreshed_at and not source.done for source in self.all)
        return untried and clock.now() < self._refreshed_at + REFRESH_SECONDS

    def _hurry_identity(self) -> None:
        """After a blind start a notice can be seen before the instance id, which hooks need. Ask, but briefly."""
        self.description.hurry.set()
        if not self.identity.done:
            with suppress(ImdsError):
                self.identity.saw(notices.read_identity(Imds(self.spot.imds.endpoint, 0.25)), clock.now())

    def stuck(self) -> bool:
        return time.monotonic() > self.spot.beat + self.spot.interval + 15

    def wall(self) -> float:
        """Now, on AWS's clock. The host's own may be wrong by hours."""
        latest = max((source.date for source in self.all), key=lambda date: date.at)
        then = http_time(latest.header)
        return time.time() if then is None else then + clock.now() - latest.at
