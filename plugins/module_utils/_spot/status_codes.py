"""What the status of a Spot request means. docs/reference/status-codes.md is generated from CODES."""

from __future__ import annotations

from typing import Any, NamedTuple

from .times import format_time

PHASES = {
    "pending": "EC2 is working on the request",
    "holding": "The request is open, but something keeps it from being met",
    "running": "The instance is starting or running",
    "leaving": "The instance is about to be stopped, hibernated or terminated",
    "stopped": "The instance is stopped or hibernated",
    "terminated": "The instance is terminated",
    "cancelled": "The request was withdrawn or ran out before it was met",
    "failed": "EC2 gave up on the request",
    "unknown": "The code fits no known family",
}
FINAL_STATES = ("closed", "cancelled", "failed")


class Meaning(NamedTuple):
    phase: str
    interrupted: bool  # AWS took the instance, or is taking it
    cause: str | None
    advice: str


DIVERSIFY = "Allow more instance types and Availability Zones."
UNCAP = "Raise the maximum price, or leave it out to pay up to the On-Demand price."
_DRAIN = "Send it no new work; a drain has two minutes at most."

CODES = {
    "pending-evaluation": Meaning(
        "pending", False, None, "EC2 has yet to check the request. This normally takes seconds."
    ),
    "pending-fulfillment": Meaning(
        "pending", False, None, "EC2 accepted the request and is finding a host for it. This normally takes seconds."
    ),
    "capacity-not-available": Meaning("holding", False, "capacity", f"This pool has no spare capacity. {DIVERSIFY}"),
    "capacity-oversubscribed": Meaning(
        "holding", False, "capacity", f"More requests want this pool than it can serve. {DIVERSIFY}"
    ),
    "price-too-low": Meaning("holding", False, "price", f"The Spot price is above the request's maximum. {UNCAP}"),
    "not-scheduled-yet": Meaning(
        "holding",
        False,
        "schedule",
        "The request's start time is still ahead. Wait for it, or request again without one.",
    ),
    "launch-group-constraint": Meaning(
        "holding",
        False,
        "constraint",
        "The launch group cannot start all at once. Make it smaller, or request without one.",
    ),
    "az-group-constraint": Meaning(
        "holding",
        False,
        "constraint",
        "No single Availability Zone has room for the whole group. Make it smaller, or request without one.",
    ),
    "placement-group-constraint": Meaning(
        "holding",
        False,
        "constraint",
        "The placement group has no room for the instance. Try another group or instance type.",
    ),
    "constraint-not-fulfillable": Meaning(
        "holding",
        False,
        "constraint",
        "A constraint cannot be met as written. The message names it; correct it and request again.",
    ),
    "fulfilled": Meaning("running", False, None, "The request has its instance. Nothing needs doing."),
    "request-canceled-and-instance-running": Meaning(
        "running",
        False,
        "user",
        "Cancelling a request leaves its instance running and billed. Terminate it if it is not needed.",
    ),
    "marked-for-termination": Meaning("leaving", True, None, f"EC2 is about to terminate the instance. {_DRAIN}"),
    "marked-for-stop": Meaning(
        "leaving", True, None, f"The instance is about to stop (a user's own stop shows this code too). {_DRAIN}"
    ),
    "marked-for-stop-by-experiment": Meaning(
        "leaving", True, "experiment", f"A Fault Injection Service experiment is about to stop the instance. {_DRAIN}"
    ),
    "marked-for-hibernation": Meaning(
        "leaving", True, None, "EC2 is hibernating the instance, with no two minutes of warning. Send it no new work."
    ),
    "instance-stopped-no-capacity": Meaning(
        "stopped",
        True,
        "capacity",
        "EC2 stopped the instance to take the capacity back. Only EC2 can start it again; work elsewhere meanwhile.",
    ),
    "instance-stopped-capacity-oversubscribed": Meaning(
        "stopped",
        True,
        "capacity",
        "EC2 stopped the instance as its pool was in demand. Only EC2 can start it again; work elsewhere meanwhile.",
    ),
    "instance-stopped-by-price": Meaning(
        "stopped",
        True,
        "price",
        "The Spot price rose above the maximum. Only EC2 can start the instance again, once the price falls.",
    ),
    "instance-stopped-by-experiment": Meaning(
        "stopped",
        True,
        "experiment",
        "A Fault Injection Service experiment stopped the instance. Check that its drain finished in time.",
    ),
    "instance-stopped-by-user": Meaning(
        "stopped",
        False,
        "user",
        "A user stopped the instance or shut it down. The request opens again only when the instance is started.",
    ),
    "instance-terminated-no-capacity": Meaning(
        "terminated",
        True,
        "capacity",
        f"EC2 took the capacity back; the instance may run two minutes past this code. {DIVERSIFY}",
    ),
    "instance-terminated-capacity-oversubscribed": Meaning(
        "terminated", True, "capacity", f"EC2 terminated the instance as its pool was in demand. {DIVERSIFY}"
    ),
    "instance-terminated-by-price": Meaning(
        "terminated", True, "price", f"The Spot price rose above the request's maximum. {UNCAP}"
    ),
    "instance-terminated-by-schedule": Meaning(
        "terminated",
        True,
        "schedule",
        "The instance reached the end of its fixed duration. Request another if work remains.",
    ),
    "instance-terminated-launch-group-constraint": Meaning(
        "terminated",
        True,
        "constraint",
        "A launch group ends when any of its instances does. Request without one if they can work alone.",
    ),
    "instance-terminated-by-experiment": Meaning(
        "terminated",
        True,
        "experiment",
        "A Fault Injection Service experiment terminated the instance. Check that its drain finished in time.",
    ),
    "instance-terminated-by-service": Meaning(
        "terminated",
        False,
        None,
        "EC2 removed the stopped instance, as it does when a request is cancelled or expires. Request another.",
    ),
    **dict.fromkeys(
        ("instance-terminated-by-user", "spot-instance-terminated-by-user"),
        Meaning(
            "terminated",
            False,
            "user",
            "A user or a scaling service terminated the instance. A persistent request replaces it unless cancelled.",
        ),
    ),
    "canceled-before-fulfillment": Meaning(
        "cancelled",
        False,
        "user",
        "The request was cancelled before it had an instance. Request again if one is still needed.",
    ),
    "schedule-expired": Meaning(
        "cancelled",
        False,
        "schedule",
        "The request ran out before it could be met. Request again with a later end time, or none.",
    ),
    "bad-parameters": Meaning(
        "failed", False, "error", "EC2 rejected a parameter. The message names it; correct it and request again."
    ),
    "limit-exceeded": Meaning(
        "failed",
        False,
        "error",
        "The account is at a quota on EBS volumes or storage. Delete unused volumes, or ask for a higher quota.",
    ),
    "system-error": Meaning(
        "failed", False, "error", "EC2 had a fault of its own. Request again, and tell AWS Support if it recurs."
    ),
}

# The API types the code as free text, and AWS adds codes. These place a new one.
FAMILIES = {
    "pending-": "pending",
    "capacity-": "holding",
    "price-": "holding",
    "constraint-": "holding",
    "marked-for-": "leaving",
    "instance-stopped-": "stopped",
    "instance-hibernated-": "stopped",
    "instance-terminated-": "terminated",
    "spot-instance-terminated-": "terminated",
}
CAUSES = ("experiment", "user", "price", "capacity", "constraint", "schedule", "error")
_LOSING = ("leaving", "stopped", "terminated")


def _place(code: str) -> Meaning:
    phase = next((phase for prefix, phase in FAMILIES.items() if code.startswith(prefix)), "unknown")
    cause = next((cause for cause in CAUSES if cause in code.split("-")), None)
    if phase == "unknown" and code.endswith("-constraint"):
        phase = "holding"
    return Meaning(phase, phase in _LOSING and cause != "user", cause, f"{PHASES[phase]}. The message may say more.")


def explain(code: str, state: str) -> Meaning:
    meaning = CODES.get(code) or _place(code)
    if code == "limit-exceeded" and state == "open":
        return meaning._replace(phase="holding")
    if meaning.phase in ("pending", "holding") and state in FINAL_STATES:
        reason = f" {meaning.advice}" if meaning.cause else ""
        return meaning._replace(
            phase="cancelled" if state == "cancelled" else "failed",
            advice=f"The request is {state}, so EC2 has stopped trying.{reason}",
        )
    return meaning


class Request(NamedTuple):
    """A Spot request as spot_status_info returns it."""

    id: str
    instance_id: str | None
    instance_type: str | None
    availability_zone: str | None
    type: str
    state: str
    code: str
    message: str
    updated: str | None
    tags: dict[str, str]
    phase: str
    interrupted: bool
    cause: str | None
    advice: str
    reopens: bool

    @property
    def ended(self) -> bool:
        """It has no running instance and will never have one."""
        if self.phase in ("running", "leaving") or self.reopens:
            return False
        return self.state in FINAL_STATES or self.phase in ("terminated", "cancelled", "failed")


def parse_request(item: dict[str, Any]) -> Request:
    """Explain one item of a DescribeSpotInstanceRequests reply."""
    status, launch = item.get("Status", {}), item.get("LaunchSpecification", {})
    code, state, kind = status.get("Code", ""), item.get("State", ""), item.get("Type", "one-time")
    meaning = explain(code, state)
    awaits_user = meaning.phase != "terminated" and meaning.cause == "user"
    return Request(
        id=item["SpotInstanceRequestId"],
        instance_id=item.get("InstanceId") or None,
        instance_type=launch.get("InstanceType"),
        availability_zone=item.get("LaunchedAvailabilityZone") or launch.get("Placement", {}).get("AvailabilityZone"),
        type=kind,
        state=state,
        code=code,
        message=status.get("Message", ""),
        updated=format_time(status["UpdateTime"].timestamp()) if "UpdateTime" in status else None,
        tags={tag["Key"]: tag.get("Value", "") for tag in item.get("Tags", ())},
        reopens=kind == "persistent" and state not in FINAL_STATES and meaning.phase in _LOSING and not awaits_user,
        **meaning._asdict(),
    )
