"""`target_group`: take this host out of load balancers, then let traffic settle."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from ....module_utils._spot.imds import Imds, ImdsError
from ..context import Context
from ..errors import ConfigError, Failed, Overrun
from ..system.aws import DENIED, AwsError, Client
from ..values import Fields, duration, each, line
from .base import Action, Finding
from .job import Job
from .spawn import Setting

NOBODY = "i-00000000000000000"


def _arn(value: Any) -> str:
    arn = line(value)
    if not re.fullmatch(r"arn:[\w-]+:elasticloadbalancing:[\w-]+:\d+:targetgroup/[\w-]+/\w+", arn):
        raise ConfigError(f"{arn!r} is not the ARN of a target group")
    return arn


def _name(arn: str) -> str:
    return arn.split("/")[1]


def _addresses(imds: Imds) -> set[Any]:
    import ipaddress

    def words(path: str) -> list[str]:
        reply = imds.get(path)
        return reply.body.split() if reply else []

    try:
        found = words("local-ipv4")
        for mac in words("network/interfaces/macs/"):
            found += [
                word for kind in ("local-ipv4s", "ipv6s") for word in words(f"network/interfaces/macs/{mac}{kind}")
            ]
        return set(map(ipaddress.ip_address, found))
    except (ImdsError, ValueError) as error:
        raise Failed(f"cannot learn this host's addresses: {error}") from None


def _ours(aws: Client, arn: str) -> list[dict[str, Any]]:
    """This host's entries. They are read first because deregistering a wrong id or port succeeds silently."""
    import ipaddress

    entries = aws.call("describe_target_health", TargetGroupArn=arn)["TargetHealthDescriptions"]
    if all(entry["Target"]["Id"].startswith(("i-", "arn:")) for entry in entries):
        return [entry for entry in entries if entry["Target"]["Id"] == aws.identity.id]
    addresses = _addresses(aws.imds)
    return [entry for entry in entries if ipaddress.ip_address(entry["Target"]["Id"]) in addresses]


def _for_each(things: Iterable[Any], do: Callable[[Any], None]) -> None:
    """One group's failure must not keep the host in, or out of, the others."""
    failures = []
    for thing in things:
        try:
            do(thing)
        except Failed as error:
            failures.append(str(error))
    if failures:
        raise Failed("; ".join(dict.fromkeys(failures)))


class TargetGroup(Action):
    needs_aws = True

    def __init__(self, raw: Any, setting: Setting) -> None:
        fields = Fields(raw, ["arns", "settle"])
        self.arns = fields.need("arns", each(_arn, least=1))
        self.seconds = fields.get("settle", duration, 15.0)

    def probe(self, context: Context, window: float) -> Iterator[Finding]:
        aws = Client("elbv2", context)
        for arn in self.arns:
            try:
                yield from (Finding(f"{_name(arn)}: {problem}") for problem in self._problems(aws, arn, window))
            except Failed as error:
                yield Finding(f"{_name(arn)}: {error}")

    def _problems(self, aws: Client, arn: str, window: float) -> Iterator[str]:
        if not _ours(aws, arn):
            yield "this host is not in the target group; check the ARN"
        attributes = aws.call("describe_target_group_attributes", TargetGroupArn=arn)["Attributes"]
        delay = int({item["Key"]: item["Value"] for item in attributes}.get("deregistration_delay.timeout_seconds", 0))
        if delay > window:
            fit = int(window * 0.75)
            yield f"the deregistration delay of {delay} s does not fit in {window:g} s; lower it to {fit} s or less"
        try:  # There is no dry run, but AWS checks the permission before it finds that no such target exists.
            aws.call("deregister_targets", TargetGroupArn=arn, Targets=[{"Id": NOBODY}])
        except AwsError as error:
            if error.code in DENIED:
                raise

    def run(self, job: Job) -> None:
        aws = Client("elbv2", job.context)
        left = []

        def leave(arn: str) -> None:
            entries = _ours(aws, arn)
            targets = [entry["Target"] for entry in entries if "draining" not in entry["TargetHealth"]["State"]]
            if targets:
                job.sleep(0)
                job.save_for_undo({"TargetGroupArn": arn, "Targets": targets})
                aws.call("deregister_targets", TargetGroupArn=arn, Targets=targets)
            elif job.context.drill and not entries:  # In a real drain, Auto Scaling may have been quicker.
                raise Failed(f"this host is not in {_name(arn)}")
            job.say(f"left {_name(arn)}" if targets else f"already out of {_name(arn)}")
            left.extend(entries)

        try:
            _for_each(self.arns, leave)
        finally:
            if left:  # Requests keep coming for a while, so later hooks must not stop the app yet.
                with suppress(Overrun):
                    job.sleep(self.seconds)

    def undo(self, job: Job, undo_data: list[Any]) -> None:
        aws = Client("elbv2", job.context)

        def join(fact: dict[str, Any]) -> None:
            try:
                aws.call("register_targets", **fact)
                job.say(f"joined {_name(fact['TargetGroupArn'])}")
            except AwsError as error:
                if error.code != "TargetGroupNotFound":
                    raise
                job.say(f"{_name(fact['TargetGroupArn'])} no longer exists")

        _for_each(undo_data, join)
