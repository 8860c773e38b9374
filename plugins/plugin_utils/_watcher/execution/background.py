"""Work beside the drain, which never delays it and is not part of its report."""

from __future__ import annotations

from collections.abc import Callable

from ..actions.job import Job
from ..context import Context
from ..system.log import WARNING, log
from .supervisor import Supervisor, Work

OnResult = Callable[[str], None]  # is given the status


class Background:
    def __init__(self) -> None:
        self.supervisors: dict[Supervisor, tuple[str, OnResult | None]] = {}

    def start(
        self, name: str, context: Context, seconds: float, work: Work, on_result: OnResult | None = None
    ) -> Supervisor | None:
        try:
            supervisor = Supervisor.start(Job(name, context, timeout=seconds), work)
        except OSError as error:
            log(f"[{name}] cannot start: {error.strerror}", WARNING)
            return None
        self.supervisors[supervisor] = (name, on_result)
        return supervisor

    def collect(self, supervisor: Supervisor) -> None:
        name, on_result = self.supervisors[supervisor]
        records = supervisor.read()
        for result in records or ():
            if result["status"] in ("failed", "timed_out"):
                log(f"[{name}] failed: {result['detail']}", WARNING)
            if on_result:
                on_result(str(result["status"]))
        if records is None:
            del self.supervisors[supervisor]
            supervisor.close()
