"""Reads and writes AWS's dates. A time is in seconds since the epoch."""

from __future__ import annotations

import re
import time
from datetime import datetime, timedelta, timezone
from email.utils import parsedate_tz

LATEST_TIME = 2**37


def http_time(text: str) -> float | None:
    """Seconds since the epoch for a date such as `8 May 2020 16:00:00 GMT`, in any locale."""
    try:
        parts = parsedate_tz(text)
        seconds = datetime(*parts[:6], tzinfo=timezone.utc).timestamp() - (parts[9] or 0) if parts else -1
    except (ValueError, OverflowError, IndexError):
        return None
    return seconds if 0 <= seconds < LATEST_TIME else None


def parse_time(value: object) -> float | None:
    """Read an RFC 3339 time. One with no zone is in UTC."""
    pattern = r"(\d{4})-(\d\d)-(\d\d)[T ](\d\d):(\d\d):(\d\d)(\.\d+)?(?:Z|([+-]\d\d):?(\d\d))?"
    found = re.fullmatch(pattern, value.strip().upper()) if isinstance(value, str) else None
    if not found:
        return None
    year, month, day, hour, minute, second = map(int, found.groups()[:6])
    fraction, hours, minutes = found[7] or "0", found[8] or "+0", found[9] or "0"
    try:
        zone = timezone(timedelta(hours=int(hours), minutes=int(hours[0] + minutes)))
        seconds = datetime(year, month, day, hour, minute, second, tzinfo=zone).timestamp() + float(fraction)
    except ValueError:
        return None
    return seconds if 0 <= seconds < LATEST_TIME else None  # The years 1 and 9999 are placeholders.


def format_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
