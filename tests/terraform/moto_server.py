"""moto's server, with three gaps filled."""

import json
import os

os.environ["MOTO_IAM_LOAD_MANAGED_POLICIES"] = "true"

from moto.events.models import Rule
from moto.server import main
from moto.stepfunctions.responses import StepFunctionResponse

if __name__ == "__main__":
    # The provider makes these two calls for a state machine.
    StepFunctionResponse.validate_state_machine_definition = lambda self: json.dumps({"result": "OK"})
    StepFunctionResponse.list_state_machine_versions = lambda self: json.dumps({"stateMachineVersions": []})

    # A scheduled rule has no pattern, which moto takes to match every event.
    send = Rule.send_to_targets
    Rule.send_to_targets = lambda rule, *args, **options: rule.scheduled_expression or send(rule, *args, **options)
    main()
