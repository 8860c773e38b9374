"""What an action is given while it runs: its context, its clock and somewhere to speak."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

from ..context import Context
from ..errors import Cancelled, Overrun, is_shortage
from ..system import clock
from ..system.journal import Line
from ..system.log import log
from ..system.procfs import Process

GRACE = 2.0
NAP = 0.05  # A limit can move at any moment, so no sleep is longer than this.
OUTPUT_TAIL = 4096
MAX_LOGGED_LINES = 500  # Past its rate limit the journal would drop the watcher's own lines too.


def working_time(slot: float) -> float:
    """The part of a slot before SIGTERM. One that is too short for the whole grace is split in half."""
    return slot - min(GRACE, slot / 2)


class Job:
    def __init__(self, name: str, context: Context, limit: float = math.inf, timeout: float | None = None) -> None:
        self.name = name
        self.context = context
        self.emit: Callable[[Line], None] = lambda record: None
        self.timeout = timeout or math.inf
        self.limit = limit  # the first one
        self.start_clock()
        self.cancelled = False
        self.began = False  # whether there may be something for the hook's `undo` to undo
        self.own_undo = False  # The user's `undo` runs after the action's.
        self.retrying = False  # An earlier try has failed.
        self.undo_data: list[Any] = []  # from this try, and from all earlier ones since the host was last in service
        self.not_reversed = ""  # what it leaves in effect, unless the hook has an `undo` of its own
        self.child: Process | None = None
        self.exit_code: int | None = None
        self.output = ""
        self._lines = 0

    def start_clock(self) -> None:
        self.started_at = clock.now()
        self.timeout_at = self.started_at + self.timeout
        self.stop_at, self.kill_at = self._times_for(self.limit)

    def _times_for(self, limit: float) -> tuple[float, float]:
        """When to stop and when to kill."""
        now = min(clock.now(), limit)
        stop_at = min(self.timeout_at, now + working_time(limit - now))
        return stop_at, min(limit - min(0.05, (limit - now) / 10), stop_at + GRACE)

    @property
    def stopping(self) -> bool:
        return clock.now() >= self.stop_at

    def set_limit(self, limit: float) -> None:
        """Be gone by `limit`, which may be earlier or later than before. Once it is stopping, it gets no more time."""
        stop_at, kill_at = self._times_for(limit)
        if self.stopping:
            self.kill_at = min(self.kill_at, kill_at)
        else:
            self.stop_at, self.kill_at = stop_at, kill_at

    def cancel(self) -> None:
        if not self.stopping:
            self.cancelled = True
            self.stop_at = clock.now()
            self.kill_at = min(self.kill_at, self.stop_at + GRACE)

    @property
    def seconds_left(self) -> float:
        """Until it is told to stop. This can change at any moment."""
        return max(self.stop_at - clock.now(), 0)

    def last_seconds(self, wanted: float) -> float:
        """The time to keep for a last resort. Waiting for the work gets at least half of the hook's."""
        return max(min(wanted, self.seconds_left / 2), 0.2)

    def sleep(self, seconds: float, waiting_for: str = "") -> None:
        """Pause, or raise as soon as the job must stop."""
        until = clock.now() + seconds
        while not self.stopping and (left := until - clock.now()) > 0:
            time.sleep(min(left, NAP))
        if self.cancelled:
            raise Cancelled
        if self.stopping:
            raise Overrun(f"still waiting for {waiting_for} at its limit" if waiting_for else "")

    def wait_until(self, done: Callable[[], object], waiting_for: str = "", seconds: float = math.inf) -> bool:
        """Returns False if `seconds` pass first."""
        give_up_at = clock.now() + seconds
        while not done():
            if clock.now() >= give_up_at:
                return False
            self.sleep(0.1, waiting_for)
        return True

    def wait(self, seconds: float) -> None:
        """A wait that is the work itself. It has nothing to tidy up afterwards, so it may use the grace."""
        until = clock.now() + seconds
        while (left := until - clock.now()) > 0:
            if self.cancelled:
                raise Cancelled
            if clock.now() >= min(self.timeout_at + NAP, self.kill_at - 2 * NAP):
                raise Overrun(f"its limit cut the wait of {seconds:g} s short by {left:.1f} s")
            time.sleep(min(left, NAP))

    def patiently(self, work: Callable[[], None]) -> None:
        """Do `work` again for as long as the host is short of what it needs."""
        while True:
            try:
                return work()
            except (OSError, MemoryError) as error:
                if not is_shortage(error):
                    raise
                self.sleep(0.1, f"a process id, a descriptor or memory ({error or 'no memory'})")

    def save_for_undo(self, data: object) -> None:
        """Note, before doing it, something that `undo` must reverse. `data` must fit in JSON."""
        self.undo_data.append(data)
        self.emit({"type": "fact", "fact": data})

    def say(self, text: str) -> None:
        """Add whole lines to the log, under the job's name, and to the report."""
        self.output = f"{self.output}{text[-OUTPUT_TAIL:]}\n"[-OUTPUT_TAIL:]
        if self._lines > MAX_LOGGED_LINES:
            return
        for line in text.split("\n"):
            self._lines += 1
            if self._lines > MAX_LOGGED_LINES:
                log(f"[{self.name}] (more output is left out here; the report has its tail)")
                break
            log(f"[{self.name}] {line}")
