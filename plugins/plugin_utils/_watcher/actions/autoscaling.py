"""`autoscaling`: ask the group for a replacement now, instead of after this host has died."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..context import Context
from ..errors import ConfigError, Failed, Skipped
from ..system.aws import Group
from ..values import choice
from .base import Action, Finding
from .job import Job
from .spawn import Setting


class Autoscaling(Action):
    needs_aws = True

    def __init__(self, raw: Any, setting: Setting) -> None:
        if raw not in (None, {}, True):
            if not isinstance(raw, str):
                raise ConfigError("it takes no options; write autoscaling: replace")
            choice("value", ["replace"])(raw)

    def probe(self, context: Context, window: float) -> Iterator[Finding]:
        if Group(context).state() is None:
            yield Finding("this host is in no Auto Scaling group; remove the hook")

    def run(self, job: Job) -> None:
        context = job.context
        if context.drill:
            raise Skipped("a replacement cannot be undone, so a drill asks for none")
        if context.event == "scale_in":
            raise Skipped("the group is removing this host already")
        group = Group(context)
        state = group.state()
        if state != "InService":
            raise Skipped(f"the host is {state or 'in no group'}")
        # Terminating through the group would cut the drain short, unless our lifecycle hook holds it up.
        if context.lifecycle_hook and group.has_termination_hook(context.lifecycle_hook):
            operation, which = "terminate_instance_in_auto_scaling_group", {"InstanceId": group.instance_id}
            group.aws.call(operation, ShouldDecrementDesiredCapacity=False, **which)
        # Detaching leaves the host to nobody, which is safe only when EC2 is about to terminate it.
        elif context.event == "terminate":
            members = {"AutoScalingGroupName": group.name, "InstanceIds": [group.instance_id]}
            group.aws.call("detach_instances", ShouldDecrementDesiredCapacity=False, **members)
        else:
            raise Failed(f"on {context.event}, a replacement needs lifecycle_hook to name the group's termination hook")
        job.say(f"asked {group.name} for a replacement")
