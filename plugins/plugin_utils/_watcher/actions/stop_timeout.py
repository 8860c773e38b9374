"""Keeps systemd's default stop timeout, usually 90 s, from killing a service that still has time.

Only a drop-in and a daemon-reload can change it, and a reload is slow. So the stop is asked for first, and the timeout
is lifted once a third of it has passed. systemd sets its timer again at a reload. Most stops never get that far.
"""

from __future__ import annotations

import math
import re
import time
from collections.abc import Mapping, Sequence

from ..errors import ConfigError
from ..system.systemctl import Manager, Properties
from ..values import duration
from .job import Job

DROP_IN = "spot-watcher-stop.conf"
PROPERTIES = ("TimeoutStopUSec", "StateChangeTimestampMonotonic")


def seconds(found: Properties) -> float:
    try:
        return duration(found.get("TimeoutStopUSec", "")) or math.inf
    except ConfigError:  # `infinity`, or days
        return math.inf


def is_its_own(systemd: Manager, unit: str) -> bool:
    return bool(re.search(r"(?m)^\s*Timeout(Stop)?Sec\s*=\s*\S", systemd.attempt("cat", "--", unit).stdout))


class StopTimeouts:
    def __init__(self, systemd: Manager) -> None:
        self.systemd = systemd
        self._seen: set[str] = set()

    def lift_if_near(self, job: Job, stopping: Mapping[str, Properties]) -> None:
        services = {
            unit: found for unit, found in stopping.items() if unit.endswith(".service") and unit not in self._seen
        }
        if any(map(_is_near, services.values())):
            self._seen.update(services)
            if lifted := [unit for unit in services if not is_its_own(self.systemd, unit)]:
                job.say(f"lifting systemd's default stop timeout from {', '.join(lifted)}")
                for unit in lifted:
                    self.systemd.add_drop_in(unit, DROP_IN, "[Service]\nTimeoutStopSec=infinity\n")
                self.systemd.order("daemon-reload")


def _is_near(found: Properties) -> bool:
    began = int(found.get("StateChangeTimestampMonotonic", 0)) / 1e6
    return found["ActiveState"] == "deactivating" and time.monotonic() > began + seconds(found) / 3


def put_back(systemd: Manager, units: Sequence[str]) -> None:
    if [unit for unit in units if systemd.remove_drop_in(unit, DROP_IN)]:
        systemd.attempt("daemon-reload")
