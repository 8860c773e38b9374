"""What IMDS says about this host's future. Times are seconds since the epoch, on AWS's clock."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from .imds import Imds, ImdsError, Reply
from .times import format_time, http_time, parse_time

INTERRUPTIONS = ("terminate", "stop", "hibernate")
WARNING_SECONDS = 120
STALE_SECONDS = 600
IDENTITY_DOCUMENT = "/latest/dynamic/instance-identity/document"


class Notice(NamedTuple):
    action: str  # one of INTERRUPTIONS, or "rebalance"
    time: float | None  # None if unreadable. For a rebalance, when it was issued.
    date: float  # when IMDS said so

    @property
    def seconds_left(self) -> float:
        return WARNING_SECONDS if self.time is None else self.time - self.date

    def is_stale(self, after: float = STALE_SECONDS) -> bool:
        return self.seconds_left < -after


class Maintenance(NamedTuple):
    id: str
    code: str
    description: str
    not_before: float | None
    not_after: float | None
    date: float


class Identity(NamedTuple):
    id: str
    region: str | None


class Description(NamedTuple):
    instance_type: str | None = None
    availability_zone: str | None = None
    launched: str | None = None


def _json(reply: Reply) -> Any:
    try:
        return json.loads(reply.body)
    except (ValueError, RecursionError):
        return None


def _unusable(path: str) -> ImdsError:
    return ImdsError(f"{path} answered with something unusable", 200)


def parse_instance_action(reply: Reply) -> Notice:
    item = _json(reply)
    action = item.get("action") if isinstance(item, dict) else None
    if not isinstance(action, str) or not action.strip():
        raise _unusable("spot/instance-action")
    action = action.strip().lower()
    return Notice(action if action in INTERRUPTIONS else "terminate", parse_time(item.get("time")), reply.date)


def read_termination_time(imds: Imds) -> Notice | None:
    """The legacy item. AWS says that it may hold a value that is no time, or a past time that came to nothing."""
    reply = imds.get("spot/termination-time")
    when = parse_time(reply.body.strip('"')) if reply else None
    return Notice("terminate", when, reply.date) if reply and when is not None else None


def read_interruption(imds: Imds, stale_after: float = STALE_SECONDS) -> Notice | None:
    """The interruption notice, from the legacy item if instance-action answers with something unusable."""
    try:
        reply = imds.get("spot/instance-action")
        return parse_instance_action(reply) if reply else None
    except ImdsError as error:
        if error.status in (None, 401, 429):  # A second question would fare no better.
            raise
        notice = read_termination_time(imds)
        if notice is None or notice.is_stale(stale_after):
            raise  # The legacy item knows nothing of stop and hibernate, so its silence proves nothing.
        return notice


def read_rebalance(imds: Imds) -> Notice | None:
    path = "events/recommendations/rebalance"
    reply = imds.get(path)
    if reply is None:
        return None
    item = _json(reply)
    if not isinstance(item, dict) or "noticeTime" not in item:
        raise _unusable(path)
    return Notice("rebalance", parse_time(item["noticeTime"]), reply.date)


def read_maintenance(imds: Imds) -> list[Maintenance]:
    """The active scheduled events. The list can also hold completed and cancelled ones."""
    path = "events/maintenance/scheduled"
    reply = imds.get(path)
    if reply is None:
        return []
    items = _json(reply)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise _unusable(path)

    def when(value: object) -> float | None:
        return parse_time(value) or http_time(str(value))

    return [
        Maintenance(
            str(item.get("EventId", "")),
            str(item.get("Code", "")),
            str(item.get("Description", "")),
            when(item.get("NotBefore")),
            when(item.get("NotAfter")),
            reply.date,
        )
        for item in items
        if str(item.get("State", "")).lower() == "active"
    ]


def _word(imds: Imds, path: str, pattern: str) -> str | None:
    reply = imds.get(path)
    if reply and not re.fullmatch(pattern, reply.body, re.ASCII):
        raise _unusable(path)
    return reply.body if reply else None


def read_lifecycle_state(imds: Imds) -> str | None:
    """The state that Auto Scaling is moving this host to; None outside a group."""
    return _word(imds, "autoscaling/target-lifecycle-state", r"[A-Za-z:]{1,64}")


def is_leaving(lifecycle_state: str) -> bool:
    return lifecycle_state.startswith(("Terminated", "Warmed:"))


def read_identity(imds: Imds) -> Identity:
    instance_id = _word(imds, "instance-id", r"i-[\w-]{1,64}")
    if instance_id is None:
        raise ImdsError(f"{imds.endpoint} has no instance-id, so it is not EC2's metadata service", 404)
    return Identity(instance_id, _word(imds, "placement/region", r"[a-z0-9-]{1,64}"))


def read_description(imds: Imds) -> Description:
    reply = imds.get(IDENTITY_DOCUMENT)
    item = _json(reply) if reply else {}
    if not isinstance(item, dict):
        raise _unusable(IDENTITY_DOCUMENT)
    words = (re.fullmatch(r"[a-z0-9.-]{1,64}", str(item.get(key))) for key in ("instanceType", "availabilityZone"))
    kind, zone = (word and word[0] for word in words)
    launched = parse_time(item.get("pendingTime"))
    return Description(kind, zone, None if launched is None else format_time(launched))


def read_group(imds: Imds) -> str:
    """The Auto Scaling group's name. It is empty unless the instance shows its tags in metadata."""
    reply = imds.get("tags/instance/aws:autoscaling:groupName")
    return reply.body[:255] if reply else ""
