"""A Lambda function that counts the drains which started and never reported their end."""

from __future__ import annotations

import json
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

import boto3

GRACE = 180  # Seconds after a deadline in which the last report may still arrive.
RECENT = 900  # Seconds for which an overdue drain counts, so that a missed run loses nothing.
SKEW = 2  # Times in events are rounded to the second.


class Report(NamedTuple):
    instance_id: str
    event: str
    stage: str
    logged: float
    deadline: float
    seconds_left: float

    @property
    def drain(self) -> tuple[str, bool]:
        """A host's rebalance run may overlap its real drain. All other events share one drain."""
        return self.instance_id, self.event == "rebalance"

    @property
    def sent(self) -> float:
        """A host retries each report alone, so its start can be logged after its end."""
        return min(self.logged, self.deadline - self.seconds_left) - SKEW


def parse(entries: Iterable[dict[str, Any]]) -> Iterator[Report]:
    for entry in entries:
        try:
            event = json.loads(entry["message"])
            detail = event["detail"]
            if event["source"] == "spotdrain" and not detail["drill"]:
                yield Report(
                    instance_id=str(detail["instance_id"]),
                    event=detail["event"],
                    stage=detail["stage"],
                    logged=entry["timestamp"] / 1000,
                    deadline=datetime.fromisoformat(detail["deadline"]).timestamp(),
                    seconds_left=float(detail.get("seconds_left", 0)),
                )
        except (KeyError, TypeError, ValueError) as error:  # One odd report must not hide the others.
            print(json.dumps({"ignored": entry["eventId"], "reason": repr(error)}))


def unreported(reports: list[Report], now: float) -> list[Report]:
    ended: dict[tuple[str, bool], float] = defaultdict(float)
    for report in reports:
        # Hibernation freezes a host at once, so no end is expected before it wakes.
        if report.stage == "finished" or report.event == "hibernate":
            ended[report.drain] = max(ended[report.drain], report.logged)
    overdue = {
        report.drain: report  # EventBridge may deliver a report twice.
        for report in reports
        if report.stage == "started"
        and ended[report.drain] < report.sent
        and 0 <= now - max(report.deadline, report.logged) - GRACE < RECENT
    }
    return list(overdue.values())


def handler(event: object, context: object) -> None:
    now = time.time()
    since = now - float(os.environ["LONGEST_DRAIN_SECONDS"]) - GRACE - RECENT
    search = boto3.client("logs").get_paginator("filter_log_events")
    pages = search.paginate(
        logGroupName=os.environ["LOG_GROUP"], startTime=int(since * 1000), filterPattern='{ $.source = "spotdrain" }'
    )
    missing = unreported(list(parse(pages.search("events"))), now)
    for report in missing:
        print(json.dumps({"unreported": report.instance_id, "event": report.event}))
    boto3.client("cloudwatch").put_metric_data(
        Namespace=os.environ["NAMESPACE"],
        MetricData=[{"MetricName": "DrainsUnreported", "Value": len(missing), "Unit": "Count"}],
    )
