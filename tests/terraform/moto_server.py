"""moto's server, with its gaps filled."""

import copy
import json
import os

os.environ["MOTO_IAM_LOAD_MANAGED_POLICIES"] = "true"

from moto.events.models import Rule
from moto.iam.access_control import PermissionResult
from moto.s3.models import FakeBucket
from moto.server import main
from moto.sqs.models import Queue
from moto.stepfunctions.responses import StepFunctionResponse

if __name__ == "__main__":
    # The provider makes these two calls for a state machine.
    StepFunctionResponse.validate_state_machine_definition = lambda self: json.dumps({"result": "OK"})
    StepFunctionResponse.list_state_machine_versions = lambda self: json.dumps({"stateMachineVersions": []})

    send = Rule.send_to_targets

    def send_to_targets(rule, *args, **options):
        # A scheduled rule has no pattern, which moto takes to match every event.
        if not rule.scheduled_expression:
            # moto cannot deliver to a topic or a runbook, and would give up on the other targets too.
            rule = copy.copy(rule)
            rule.targets = [target for target in rule.targets if target["Arn"].split(":")[2] not in ("sns", "ssm")]
            send(rule, *args, **options)

    Rule.send_to_targets = send_to_targets

    # moto would run a queue's function in Docker. The tests read the queue and run the function themselves.
    Queue.lambda_event_source_mappings = property(lambda queue: {}, lambda queue, value: None)

    # moto applies a bucket policy's Deny and ignores its condition. The IAM simulator judges that policy.
    FakeBucket.get_permission = lambda bucket, *request: PermissionResult.NEUTRAL

    # AWS gives a redrive policy back with no spaces in it, and the provider takes moto's for a change.
    attributes = Queue.attributes.fget
    Queue.attributes = property(
        lambda queue: {
            key: value.replace(" ", "") if key == "RedrivePolicy" and value else value
            for key, value in attributes(queue).items()
        }
    )
    main()
