#!/usr/bin/python
# Copyright: The spotdrain authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: spot_notice_info
short_description: Read an EC2 instance's interruption notices, or wait for one
version_added: 1.0.0
author: The spotdrain authors (!UNKNOWN)
description:
  - Asks the instance metadata service (IMDS) whether AWS is about to take this host, and reports the
    rebalance recommendation, scheduled maintenance and the Auto Scaling target state.
  - It runs on the instance and needs no boto3, credentials or IAM permission. One look is nine requests.
    It never reads credentials or user data, and never uses a proxy.
  - Unreachable metadata is a failure, never an absent notice. On failure, what could not be read is null.
options:
  imds_endpoint:
    description:
      - Where IMDS is, as C(http://HOST) or C(http://HOST:PORT).
      - If not given, E(AWS_EC2_METADATA_SERVICE_ENDPOINT) is tried, and then AWS's standard address,
        which is the IPv6 one if E(AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE) is V(IPv6).
    type: str
  wait_for:
    description:
      - Look every second until any one of these holds.
      - An interruption ends every wait, since the host will not be there for anything later.
    type: list
    elements: str
    choices:
      interrupted: There is an interruption notice that is not stale.
      rebalance: There is a rebalance recommendation.
      maintenance: There is an active scheduled event.
      scale_in: Auto Scaling's target state is V(Terminated), or one of a warm pool.
  wait_timeout:
    description: Seconds to wait for O(wait_for) before failing.
    type: int
    default: 300
requirements:
  - Python 3.9 or later
attributes:
  check_mode:
    description: The module changes nothing, and works the same in check mode.
    support: full
seealso:
  - module: spotdrain.ec2.spot_status_info
"""

EXAMPLES = r"""
- name: Ask whether AWS is taking this host
  spotdrain.ec2.spot_notice_info:
  register: spot

- name: Leave doomed hosts out of the deploy
  ansible.builtin.meta: end_host
  when: spot.interrupted or spot.lifecycle_state == 'Terminated'

- name: Wait for the first sign of an interruption experiment
  spotdrain.ec2.spot_notice_info:
    wait_for: rebalance
    wait_timeout: 180
  register: warned
"""

RETURN = r"""
interrupted:
  description: Whether there is an interruption notice that is not stale.
  returned: always
  type: bool
  sample: true
notice:
  description: The interruption notice, or null.
  returned: always
  type: dict
  contains:
    action:
      description: What AWS will do. An action that AWS adds later reads as V(terminate).
      type: str
      choices: [terminate, stop, hibernate]
      sample: terminate
    time:
      description: Roughly when, in UTC. Null if the notice's time cannot be read.
      type: str
      sample: "2027-01-02T08:22:00Z"
    seconds_left:
      description: Seconds until then by AWS's clock, not the host's. Negative once past, and 120 if there is no time.
      type: int
      sample: 104
    stale:
      description: Whether the time is over ten minutes past, so that the host was spared or has come back.
      type: bool
      sample: false
termination_time:
  description:
    - The legacy C(spot/termination-time) in UTC. Null if it is absent or not a time.
    - It stays in the past after a termination that did not happen, so decide by RV(interrupted).
  returned: always
  type: str
  sample: "2027-01-02T08:22:00Z"
rebalance:
  description: The rebalance recommendation, or null. It warns of a raised risk and sets no deadline.
  returned: always
  type: dict
  contains:
    time:
      description: When it was issued, in UTC. Null if that cannot be read.
      type: str
      sample: "2027-01-02T08:11:00Z"
maintenance:
  description: The active scheduled events.
  returned: always
  type: list
  elements: dict
  contains:
    id:
      description: The event's id.
      type: str
      sample: instance-event-0d59937288b749b32
    code:
      description: The kind of event.
      type: str
      sample: system-reboot
    description:
      description: AWS's description.
      type: str
    not_before:
      description: The earliest start, in UTC, or null.
      type: str
      sample: "2027-01-21T09:00:00Z"
    not_after:
      description: The latest end, in UTC, or null.
      type: str
lifecycle_state:
  description: The state that Auto Scaling is moving this host to. Null outside a group.
  returned: always
  type: str
  sample: InService
instance:
  description: The instance that answered.
  returned: always
  type: dict
  contains:
    id:
      description: Its id.
      type: str
      sample: i-0123456789abcdef0
    region:
      description: Its Region.
      type: str
      sample: eu-west-1
    life_cycle:
      description: How it was bought, such as V(spot) or V(on-demand).
      type: str
      sample: spot
"""

import math
import time
from collections.abc import Callable
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._spot import notices
from ..module_utils._spot.imds import Imds, ImdsError
from ..module_utils._spot.times import format_time

POLL_SECONDS = 1
BUSY_SECONDS = 1.5  # How long a task that does not wait bears with an IMDS that says to try again.
KEYS = ("interrupted", "notice", "termination_time", "rebalance", "maintenance", "lifecycle_state", "instance")

Result = dict[str, Any]

GOALS: dict[str, Callable[[Result], object]] = {
    "interrupted": lambda result: result["interrupted"],
    "rebalance": lambda result: result["rebalance"],
    "maintenance": lambda result: result["maintenance"],
    "scale_in": lambda result: notices.is_leaving(result["lifecycle_state"] or ""),
}
ARGUMENTS = {
    "imds_endpoint": {"type": "str"},
    "wait_for": {"type": "list", "elements": "str", "choices": list(GOALS)},
    "wait_timeout": {"type": "int", "default": 300},
}


def utc(seconds: float | None) -> str | None:
    return None if seconds is None else format_time(seconds)


def look(imds: Imds, result: Result) -> None:
    """Fill in `result`, the gravest news first, so that a failure further down does not hide it."""
    if result["instance"] is None:
        identity, life_cycle = notices.read_identity(imds), imds.get("instance-life-cycle")
        result["instance"] = {**identity._asdict(), "life_cycle": life_cycle and life_cycle.body}
    result.update(dict.fromkeys(set(KEYS) - {"instance"}))
    notice = notices.read_interruption(imds)
    result["interrupted"] = notice is not None and not notice.is_stale()
    result["notice"] = notice and {
        "action": notice.action,
        "time": utc(notice.time),
        "seconds_left": math.floor(notice.seconds_left),
        "stale": notice.is_stale(),
    }
    legacy = notices.read_termination_time(imds)
    result["termination_time"] = legacy and utc(legacy.time)
    rebalance = notices.read_rebalance(imds)
    result["rebalance"] = rebalance and {"time": utc(rebalance.time)}
    result["lifecycle_state"] = notices.read_lifecycle_state(imds)
    result["maintenance"] = [
        {
            "id": event.id,
            "code": event.code,
            "description": event.description,
            "not_before": utc(event.not_before),
            "not_after": utc(event.not_after),
        }
        for event in notices.read_maintenance(imds)
    ]


def watch(imds: Imds, result: Result, goals: list[str], timeout: float) -> str | None:
    """Look once, or until a goal holds. Returns why that failed, if it did."""
    give_up_at = time.monotonic() + (timeout if goals else BUSY_SECONDS)
    while True:
        try:
            look(imds, result)
        except ImdsError as error:
            failure = f"Cannot read instance metadata: {error}."
            busy = error.status is not None and (error.status == 429 or error.status >= 500)
            if result["instance"] is None and error.status is None:
                failure += " Is this an EC2 instance? In a container, the metadata hop limit must be 2 or more."
            if result["interrupted"] or not (busy or (goals and result["instance"])):
                return failure
            pause = max(error.retry_after, POLL_SECONDS if goals else BUSY_SECONDS / 3)
        else:
            if not goals or result["interrupted"] or any(GOALS[goal](result) for goal in goals):
                return None
            failure, pause = f"Waited {timeout:g} s for {' or '.join(goals)}, and no such notice came.", POLL_SECONDS
        left = give_up_at - time.monotonic()
        if left <= 0:
            return failure
        time.sleep(min(pause, left))


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    params = module.params
    result: Result = {"changed": False, **dict.fromkeys(KEYS)}
    if params["wait_timeout"] is None or params["wait_timeout"] < 0:
        module.fail_json("wait_timeout must be 0 or more seconds.", **result)
    try:
        imds = Imds(params["imds_endpoint"])
    except ValueError as error:
        module.fail_json(f"Cannot read instance metadata: {error}.", **result)
    failure = watch(imds, result, params["wait_for"] or [], params["wait_timeout"])
    if failure:
        module.fail_json(failure, **result)
    module.exit_json(**result)


if __name__ == "__main__":
    main()
