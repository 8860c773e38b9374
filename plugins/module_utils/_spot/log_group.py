"""Which log group and period a task means, as people write them, and reading it from CloudWatch Logs."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from typing import NamedTuple

from .aws import THROTTLE_SECONDS, Api, Listing
from .times import parse_time

UNITS = {
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86400),
}
PART = r"(\d{1,6}(?:\.\d{1,6})?) ?([a-z]+),? ?"


class LogGroup(NamedTuple):
    name: str
    arn: str | None = None
    region: str | None = None


def parse_log_group(given: str) -> LogGroup:
    written = given.strip()
    found = re.fullmatch(r"(arn:[\w-]+:logs:([\w-]+):\d+:log-group:([^:]+))(?::\*)?", written, re.ASCII)
    if found:
        return LogGroup(found[3], found[1], found[2])
    if not re.fullmatch(r"[\w./#-]{1,512}", written, re.ASCII):
        raise ValueError(f"log_group takes a name such as /aws/events/spotdrain, or an ARN, not {given[:80]!r}.")
    return LogGroup(written)


def _length(written: str) -> float | None:
    if re.search(r"\d ?M\b", written):  # It may mean months.
        return None
    words = written.lower().removesuffix(" ago").removeprefix("last ").removeprefix("-")
    parts = re.findall(PART, words) if re.fullmatch(f"(?:{PART})+", words) else []
    if not parts or any(unit not in UNITS for _number, unit in parts):
        return None
    return sum(float(number) * UNITS[unit] for number, unit in parts)


def _moment(written: str) -> float | None:
    written = written.upper().replace("/", "-")
    found = re.fullmatch(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:[\d.]+)?)? ?(?:UTC|(Z|[+-][\d:]+))?", written)
    return parse_time(f"{found[1]}T{found[2] or '00:00'}{found[3] or ':00'}{found[4] or ''}") if found else None


def parse_since(given: str, now: float) -> float:
    """The start of the period, from its length or from a time."""
    written = " ".join(given.split())
    length = _length(written)
    start = _moment(written) if length is None else max(now - length, 0)
    if start is None:
        raise ValueError(
            "since takes a length with its unit, such as 30min, 12h, 7d or 2w, or a time such as 2027-01-02 or "
            f"2027-01-02T08:00Z, not {given[:80]!r}."
        )
    if start >= now:
        raise ValueError(f"since must lie in the past, and {written!r} does not. A time with no zone is in UTC.")
    return start


def read_lines(api: Api, group: LogGroup, start: float) -> Iterator[str]:
    what = f"the log group {group.name}"
    listing = Listing("filter_log_events", "events", what, resource=what, token="nextToken")
    # Only an ARN reaches a linked account's log group, and botocore before 1.29.18 takes only a name.
    named = {"logGroupIdentifier": group.arn} if group.arn else {"logGroupName": group.name}
    for event in api.items(listing, startTime=max(int(start * 1000), 0), **named):
        api.give_up_at = time.monotonic() + THROTTLE_SECONDS  # A long read that gets on is not given up.
        yield event.get("message", "")
