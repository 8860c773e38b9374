"""What every action is. To add one, subclass Action in a file of its own and name it in registry.py."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from ..context import Context
from .job import Job
from .spawn import Setting


class Finding(NamedTuple):
    message: str
    level: str = "error"


class Action:
    units: tuple[str, ...] = ()  # at shutdown, these must keep running until the drain has ended
    needs_aws = False
    reversed_by_boot = False  # whether it has a `restore`
    seconds = 0.0  # how long it takes at the least

    def __init__(self, raw: Any, setting: Setting) -> None:
        """Validate the user's value or raise ConfigError. This also runs on the controller, so it looks at no host."""

    def probe(self, context: Context, window: float) -> Iterable[Finding]:
        """Say what would go wrong on this host, and change nothing."""
        return ()

    def run(self, job: Job) -> None:
        """Do it, or raise Failed or Skipped. Wait with `job.sleep`. It may be run again, after a failure or a crash."""
        raise NotImplementedError

    def undo(self, job: Job, undo_data: list[Any]) -> None:
        """Reverse what `run` passed to `job.save_for_undo`."""

    def restore(self, job: Job, undo_data: list[Any]) -> None:
        """Do again whatever a boot has reversed, on a host that is still leaving."""
