"""A mock of Auto Scaling and EC2 in one, with the leaving instances and failed launches that moto lacks."""

import time
from xml.sax.saxutils import escape

from plugins.module_utils._spot.times import format_time
from tests.support.ec2 import Ec2, Refusal, _numbered

NO_SPOT = (
    "Could not launch Spot Instances. InsufficientInstanceCapacity - There is no Spot capacity available that matches "
    "your request. Launching EC2 instance failed."
)


def member(number, state="InService", kind="m7i.large", zone="us-east-1a", spot=True, ec2="running", why="", **more):
    """`ec2` is its state there, or None if EC2 does not list it. `why` is the code of that state's reason."""
    name = f"i-{number:017x}"
    fields = {"InstanceId": name, "InstanceType": kind, "AvailabilityZone": zone, "LifecycleState": state}
    instance = {"instanceId": name, "instanceState": {"name": ec2}, "stateReason": {"code": why}}
    instance |= {"instanceLifecycle": "spot"} if spot else {}
    return {**fields, "HealthStatus": "Healthy", "ec2": instance if ec2 else {}, **more}


def launch(ago, message="", status=None, description="Launching a new EC2 instance"):
    return {
        "Description": f"{description}.  Status Reason: {message}" if message else description,
        "StartTime": format_time(time.time() - ago),
        "StatusCode": status or ("Failed" if message else "Successful"),
        "StatusMessage": message,
    }


def group(desired, *members, name="web", activities=(), suspended=(), **more):
    fields = {"AutoScalingGroupName": name, "DesiredCapacity": desired, "Instances": list(members)}
    processes = [{"ProcessName": process} for process in suspended]
    return {**fields, "SuspendedProcesses": processes, "activities": list(activities), **more}


def _xml(value, item="member"):
    if isinstance(value, dict):
        return "".join(f"<{key}>{_xml(each, item)}</{key}>" for key, each in value.items())
    if isinstance(value, list):
        return "".join(_xml({item: each}, item) for each in value)
    return escape(str(value))


class Groups(Ec2):
    """Serves `groups` as well as Spot requests. The actions in `denied` are refused."""

    def __init__(self, groups=(), requests=(), page_size=100):
        super().__init__(requests, page_size)
        self.groups = {each["AutoScalingGroupName"]: each for each in groups}
        self.denied = ()

    def describe(self, query):
        action = query["Action"]
        if action in self.denied:
            raise Refusal(403, "AccessDenied", "Not authorized")
        if action == "DescribeSpotInstanceRequests":
            return super().describe(query)
        if action == "DescribeInstances":
            ids = _numbered(query, "Filter.1.Value.")
            assert 0 < len(ids) <= 200
            found = [m["ec2"] for each in self.groups.values() for m in each["Instances"] if m["InstanceId"] in ids]
            return _xml({"Response": {"reservationSet": [{"instancesSet": list(filter(None, found))}]}}, "item")
        if action == "DescribeScalingActivities":
            key, found = "Activities", self.groups[query["AutoScalingGroupName"]]["activities"]
        else:
            names = _numbered(query, "AutoScalingGroupNames.member.")
            assert 0 < len(names) <= 50
            key, found = "AutoScalingGroups", [each for name, each in self.groups.items() if name in names]
        start = int(query.get("NextToken", 0))
        end = start + self.page_size
        more = {"NextToken": end} if end < len(found) else {}
        return _xml({"Response": {f"{action}Result": {key: found[start:end], **more}}})
