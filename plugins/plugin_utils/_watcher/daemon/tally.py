"""What has happened since this watcher started. Unlike the state, it is not stored."""

from __future__ import annotations

from collections import Counter

from ..outputs.reports import Report


class Tally:
    def __init__(
        self, events: Counter[str], results: Counter[tuple[str, str, str]], failures: Counter[tuple[str, str]]
    ) -> None:
        self.events = events
        self.results = results  # by hook, kind of run and status
        self.failures = failures  # by hook and kind of run
        self.python_replaced = False
        self.ready = False  # systemd has the order for a shutdown.
        self.reason = ""  # for the last decision
        self.last_report: Report | None = None
