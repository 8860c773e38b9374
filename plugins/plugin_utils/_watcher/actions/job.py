"""What an action is given while it runs: its context, its clock and somewhere to speak."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable

from ..context import Context
from ..errors import Cancelled, Overrun
from ..system import clock
from ..system.journal import Line
from ..system.log import log
from ..system.procfs import Process

GRACE = 2.0
OUTPUT_TAIL = 4096
MAX_LOGGED_LINES = 500  # Past its rate limit the journal would drop the watcher's own lines too.


class Job:
    def __init__(self, name: str, context: Context, limit: float = math.inf, timeout: float | None = None) -> None:
        self.name = name
        self.context = context
        self.emit: Callable[[Line], None] = lambda record: None
        self.timeout_at = clock.now() + (timeout or math.inf)
        self.limit = limit  # the first one
        self.stop_at, self.kill_at = self._times_for(limit)
        self.stopping = threading.Event()
        self.cancelled = False
        self.began = False  # whether there may be something for the hook's `undo` to undo
        self.child: Process | None = None
        self.exit_code: int | None = None
        self.output = ""
        self._lines = 0

    def _times_for(self, limit: float) -> tuple[float, float]:
        """When to stop and when to kill. A slot too short for the whole grace is split between work and grace."""
        slot = max(limit - clock.now(), 0)
        stop_at = min(self.timeout_at, limit - min(GRACE, slot / 2))
        return stop_at, min(limit - min(0.05, slot / 10), stop_at + GRACE)

    def set_limit(self, limit: float) -> None:
        """Be gone by `limit`, which may be earlier or later than before. Once it is stopping, it gets no more time."""
        stop_at, kill_at = self._times_for(limit)
        if self.stopping.is_set() or self.cancelled:
            self.kill_at = min(self.kill_at, kill_at)
        else:
            self.stop_at, self.kill_at = stop_at, kill_at

    def cancel(self) -> None:
        if not self.stopping.is_set():
            self.cancelled = True
            self.stop_at = clock.now()
            self.kill_at = min(self.kill_at, self.stop_at + GRACE)

    @property
    def seconds_left(self) -> float:
        """Until it is told to stop. This can change at any moment."""
        return max(self.stop_at - clock.now(), 0)

    def sleep(self, seconds: float) -> None:
        """Wait, or raise as soon as the job must stop."""
        if self.stopping.wait(seconds):
            raise Cancelled if self.cancelled else Overrun

    def wait_until(self, done: Callable[[], object]) -> None:
        while not done():
            self.sleep(0.1)

    def save_for_undo(self, data: object) -> None:
        """Note, before doing it, something that `undo` must reverse. `data` must fit in JSON."""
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
