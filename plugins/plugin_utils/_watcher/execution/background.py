"""Work beside the drain, which never delays it and is not part of its report."""

from __future__ import annotations

from collections.abc import Callable

from ..actions.job import Job
from ..context import Context
from ..system.log import WARNING, log
from .supervisor import Keeper, Work


class Errands:
    def __init__(self) -> None:
        self.keepers: dict[Keeper, tuple[str, Callable[[], None] | None]] = {}

    def start(
        self, name: str, context: Context, seconds: float, work: Work, on_success: Callable[[], None] | None = None
    ) -> Keeper | None:
        try:
            keeper = Keeper.start(Job(name, context, timeout=seconds), work)
        except OSError as error:
            log(f"[{name}] cannot start: {error.strerror}", WARNING)
            return None
        self.keepers[keeper] = (name, on_success)
        return keeper

    def collect(self, keeper: Keeper) -> None:
        name, on_success = self.keepers[keeper]
        records = keeper.read()
        for result in records or ():
            if result["status"] in ("failed", "timed_out"):
                log(f"[{name}] failed: {result['detail']}", WARNING)
            elif result["status"] == "ok" and on_success:
                on_success()
        if records is None:
            del self.keepers[keeper]
            keeper.close()
