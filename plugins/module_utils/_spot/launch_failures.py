"""Why an Auto Scaling group's launches failed. docs/reference/status-codes.md is generated from FAILURES."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, NamedTuple, TypedDict

from .status_codes import DIVERSIFY, UNCAP
from .times import format_time

Activity = dict[str, Any]


class Failure(NamedTuple):
    code: str
    cause: str | None
    pattern: str  # Auto Scaling gives no code for most failures, only EC2's sentence.
    advice: str


FAILURES = (
    Failure(
        "price-too-low",
        "price",
        r"SpotMaxPriceTooLow|price .* is lower than",
        f"The Spot price is above the group's maximum. {UNCAP}",
    ),
    Failure(
        "spot-quota",
        "quota",
        r"MaxSpotInstanceCountExceeded|max spot instance count|maximum Fleet Requests",
        "The account is at its Spot quota for this family in this Region. Ask for more in Service Quotas.",
    ),
    Failure(
        "quota",
        "quota",
        r"(Vcpu|Instance|Volume)LimitExceeded|your current (vCPU|instance) limit",
        "The account is at a quota on instances or volumes, which the message names. Ask for more in Service Quotas.",
    ),
    Failure(
        "subnet-full",
        "constraint",
        r"InsufficientFreeAddresses|(not enough|insufficient) free addresses",
        "A subnet has no free addresses. Give the group more subnets, or larger ones.",
    ),
    Failure(
        "no-spot-capacity",
        "capacity",
        r"no Spot capacity|capacity-not-available|Spot Instances\. (Unfulfillable|InsufficientInstance)Capacity",
        f"The pools that the group tried have no spare capacity. {DIVERSIFY}",
    ),
    Failure(
        "no-capacity",
        "capacity",
        r"(Unfulfillable|Insufficient\w*)Capacity|do not have sufficient .*capacity|insufficient capacity",
        f"EC2 has no capacity of this type in this zone. {DIVERSIFY}",
    ),
    Failure(
        "type-not-offered",
        "constraint",
        r"not supported in your requested Availability Zone",
        "A zone of the group does not offer this instance type. Add a type that it offers, or take the zone out.",
    ),
    Failure(
        "volume-key",
        "error",
        r"InvalidKMSKey|\bKMS key|Client error on launch",
        "The group probably may not use the KMS key of an encrypted volume. "
        "Allow Auto Scaling's service-linked role in the key's policy.",
    ),
    Failure(
        "launch-hook",
        "error",
        r"failed to complete user's Lifecycle Action",
        "A launch lifecycle hook timed out or was abandoned. Read the boot log of a new instance.",
    ),
    Failure(
        "not-authorized",
        "error",
        r"not authorized|UnauthorizedOperation|AuthFailure|Authentication Failure|AccessDenied",
        "AWS refused the launch. Check the service-linked roles, access to the image, and the organization's policies.",
    ),
    Failure(
        "bad-template",
        "error",
        r"does not exist|\.NotFound|\binvalid|is not valid|not supported|does not match",
        "The launch template or the group names something that is missing or wrong. Fix what the message names.",
    ),
)
UNKNOWN = Failure("unknown", None, "", "A launch failed for a reason that is not listed. Read the message.")


class FailedLaunch(TypedDict):
    code: str
    cause: str | None
    count: int
    first: str
    last: str
    message: str
    advice: str


def explain(message: str) -> Failure:
    return next((each for each in FAILURES if re.search(each.pattern, message, re.IGNORECASE)), UNKNOWN)


def is_launch(activity: Activity) -> bool:
    """A launch into a warm pool adds nothing to the capacity in service."""
    description = activity.get("Description", "").partition("Status Reason")[0].lower()
    return description.startswith(("launching", "placing spot")) and "into warm pool" not in description


def has_failed(activity: Activity) -> bool:
    return activity["StatusCode"] in ("Failed", "Cancelled")


def failed_launches(launches: Iterable[Activity]) -> list[FailedLaunch]:
    """`launches` and the result have the most recent first."""
    found: dict[str, FailedLaunch] = {}
    for launch in filter(has_failed, launches):
        message = launch.get("StatusMessage") or launch["Description"]
        (code, cause, _pattern, advice), time = explain(message), format_time(launch["StartTime"].timestamp())
        latest = FailedLaunch(code=code, cause=cause, count=0, first=time, last=time, message=message, advice=advice)
        alike = found.setdefault(code, latest)
        alike["count"], alike["first"] = alike["count"] + 1, time
    return list(found.values())
