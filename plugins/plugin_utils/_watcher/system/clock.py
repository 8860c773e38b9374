"""Time that cannot be set, and that goes on counting while the host hibernates."""

from __future__ import annotations

import time
from functools import cache


def now() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def slept() -> float:
    """How long the host has hibernated since it booted."""
    # Read in this order, a pause between the two readings can only make the answer too small.
    return now() - time.monotonic()


@cache
def boot() -> str:
    with open("/proc/sys/kernel/random/boot_id", encoding="ascii") as file:
        return file.read().strip()
