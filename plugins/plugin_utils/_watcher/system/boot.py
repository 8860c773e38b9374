"""When this host last booted and woke."""

from __future__ import annotations

import os
from contextlib import suppress

from ..errors import Failed
from . import clock
from .systemctl import RUNTIME, Manager

TARGET = "sysinit.target"
STARTED = "ActiveEnterTimestampMonotonic"


def booted_at() -> float:
    """On the boot clock. A soft reboot and a container both keep the kernel's, so systemd is asked when it began."""
    began = 0.0
    if os.path.isdir(RUNTIME):
        with suppress(Failed, LookupError, ValueError):
            began = int(Manager(timeout=2).show([TARGET], STARTED)[TARGET][STARTED]) / 1e6
    # systemd's clock stands still in hibernation. If there was any, this is no later than the wake.
    return began + clock.slept()


def is_shutting_down() -> bool:
    with suppress(Failed):
        return os.path.isdir(RUNTIME) and Manager(timeout=2).going_down()
    return False


class Wakes:
    def __init__(self) -> None:
        self.woke_at = 0.0
        self._checked_at, self._slept = clock.now(), clock.slept()

    def check(self) -> bool:
        """Whether the host has hibernated since the last check. `woke_at` is then the earliest that it can be."""
        slept = clock.slept()
        woke = slept > self._slept + 1
        if woke:
            self.woke_at, self._slept = self._checked_at + slept - self._slept, slept
        self._checked_at = clock.now()
        return woke
