"""`autoscaling`: ask the group for a replacement now, instead of after this host has died."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..context import Context
from ..errors import ConfigError, Failed, Skipped
from ..system.aws import Group
from ..values import choice
from .base import Action, Allowance, Finding
from .job import Job
from .spawn import Setting


class Autoscaling(Action):
    needs_aws = True
    undone_last = True  # The group would replace a host whose app is not up yet.
    undo_seconds = 360.0

    def __init__(self, raw: Any, setting: Setting) -> None:
        if raw not in (None, {}, True):
            if not isinstance(raw, str):
                raise ConfigError("it takes no options; write autoscaling: replace")
            choice("value", ["replace"])(raw)

    def probe(self, context: Context, allowance: Allowance) -> Iterator[Finding]:
        if Group(context).state() is None:
            yield Finding("no_group", "this host is in no Auto Scaling group; remove the hook")

    def run(self, job: Job) -> None:
        context = job.context
        if context.drill:
            raise Skipped("a drill asks for no replacement")
        if context.event == "scale_in":
            raise Skipped("the group is removing this host already")
        if context.event in ("stop", "hibernate"):
            raise Skipped("EC2 is only stopping this host, and the group replaces a stopped host by itself")
        group = Group(context)
        state = group.state()
        if state is None and not job.undo_data:
            raise Failed("this host is in no Auto Scaling group")
        if state != "InService":
            raise Skipped(f"the host is {state or 'detached already'}")
        # A host that EC2 ends in its first hour is free, and one that we end is not.
        if context.event == "terminate":
            members = {"AutoScalingGroupName": group.name, "InstanceIds": [group.instance_id]}
            job.save_for_undo(members)
            group.aws.call("detach_instances", ShouldDecrementDesiredCapacity=False, **members)
        # Terminating through the group would cut the drain short, unless our lifecycle hook holds it up.
        elif context.lifecycle_hook and group.has_termination_hook(context.lifecycle_hook):
            operation, which = "terminate_instance_in_auto_scaling_group", {"InstanceId": group.instance_id}
            group.aws.call(operation, ShouldDecrementDesiredCapacity=False, **which)
        else:
            raise Failed(f"on {context.event}, a replacement needs lifecycle_hook to name the group's termination hook")
        job.say(f"asked {group.name} for a replacement")

    def undo(self, job: Job) -> None:
        """A detached host that was spared would belong to nobody, and be billed for ever."""
        group, members = Group(job.context), job.undo_data[-1]
        while (state := group.state()) == "Detaching":
            job.sleep(2, "the group to finish detaching this host")
        if state in (None, "Detached"):
            group.aws.call("attach_instances", **members)
            job.say(f"attached to {members['AutoScalingGroupName']} again, which raises its desired capacity by one")
