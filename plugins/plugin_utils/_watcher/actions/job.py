"""What an action is given while it runs: its facts, its clock and somewhere to speak."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from typing import Any

from ..context import Context
from ..errors import Cancelled, Overrun
from ..system import clock
from ..system.log import log
from ..system.procfs import Process

GRACE = 2.0
OUTPUT_TAIL = 4096
MAX_LOGGED_LINES = 500  # Past its rate limit the journal would drop the watcher's own lines too.

Record = dict[str, Any]


class Job:
    def __init__(self, name: str, context: Context, limit: float = math.inf, timeout: float | None = None) -> None:
        self.name = name
        self.context = context
        self.emit: Callable[[Record], None] = lambda record: None
        self.stop_at = clock.now() + (timeout or math.inf)
        self.kill_at = self.stop_at + GRACE
        self.shorten(limit)
        self.stopping = threading.Event()
        self.cancelled = False
        self.began = False  # whether there may be something for the hook's `undo` to undo
        self.child: Process | None = None
        self.exit_code: int | None = None
        self.output = ""
        self._lines = 0

    def shorten(self, limit: float) -> None:
        """Be gone by `limit`. A slot too short for the whole grace is split between work and grace."""
        slot = max(limit - clock.now(), 0)
        self.stop_at = min(self.stop_at, limit - min(GRACE, slot / 2))
        self.kill_at = min(self.kill_at, limit - min(0.05, slot / 10), self.stop_at + GRACE)

    def cancel(self) -> None:
        if not self.stopping.is_set():
            self.cancelled = True
            self.stop_at = clock.now()
            self.shorten(self.kill_at)

    @property
    def seconds_left(self) -> float:
        """Until it is told to stop. This can shrink at any moment."""
        return max(self.stop_at - clock.now(), 0)

    def sleep(self, seconds: float) -> None:
        """Wait, or raise as soon as the job must stop."""
        if self.stopping.wait(seconds):
            raise Cancelled if self.cancelled else Overrun

    def wait_until(self, done: Callable[[], object]) -> None:
        while not done():
            self.sleep(0.1)

    def save_for_undo(self, fact: Any) -> None:
        """Note, before doing it, something that `undo` must reverse. `fact` must fit in JSON."""
        self.emit({"type": "fact", "fact": fact})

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
