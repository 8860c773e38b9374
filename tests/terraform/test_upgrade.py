"""What release 1.0.0 made, taken up to today's modules."""

import json
import shutil

from tests.terraform.harness import TOP, Workspace, moto
from tests.terraform.mock_aws import MockAws
from tests.terraform.samples import warning

RELEASED = TOP / "tests/released/terraform"


def test_an_upgrade_destroys_only_the_runbook_and_what_served_it(tmp_path):
    with moto(tmp_path / "moto.log") as endpoint:
        workspace = Workspace(tmp_path, endpoint=endpoint)
        shutil.copy(RELEASED / "main.tf", workspace.root)
        shutil.copy(RELEASED / "state.json", workspace.root / "terraform.tfstate")
        workspace.run("init")
        workspace.run("plan", "-refresh=false", "-out=upgrade")  # This moto has never seen the resources.
        changes = workspace.json("show", "upgrade")["resource_changes"]
    destroyed = {change["address"] for change in changes if "delete" in change["change"]["actions"]}
    assert destroyed == {
        "module.monitoring.module.check.aws_iam_role_policy.this",  # It comes back under another name.
        "module.remote_drain.aws_ssm_document.runbook",
        "module.remote_drain.aws_iam_role.runbook",
        "module.remote_drain.aws_iam_role_policy.runbook",
        'module.remote_drain.module.events.aws_cloudwatch_event_target.this["interruption/automation-drain"]',
        'module.remote_drain.module.events.aws_iam_role.target["automation-drain"]',
        'module.remote_drain.module.events.aws_iam_role_policy.target["automation-drain"]',
    }


def test_an_applied_upgrade_keeps_what_was_queued_and_logged_and_delivers_the_next_warning(tmp_path):
    with moto(tmp_path / "moto.log") as endpoint:
        aws, workspace = MockAws(endpoint), Workspace(tmp_path, endpoint=endpoint, own_providers=True)
        shutil.copy(RELEASED / "main.tf", workspace.root)
        modules, today = tmp_path / "terraform", tmp_path / "today"

        def apply():
            workspace.run("init")
            workspace.run("apply", "-auto-approve", "-parallelism=40")

        def queue(name):
            return aws.sqs.get_queue_url(QueueName=name)["QueueUrl"]

        modules.rename(today)
        shutil.unpack_archive(RELEASED / "modules-1.0.0.zip", tmp_path)
        apply()
        earlier, later = warning("stop"), warning("terminate")
        aws.sqs.send_message(QueueUrl=queue("spotdrain-remote-dead-letters"), MessageBody=json.dumps(earlier))
        aws.send(earlier)

        shutil.rmtree(modules)
        today.rename(modules)
        apply()
        aws.send(later)

        def actions(events):
            return sorted(event["detail"]["instance-action"] for event in events)

        assert actions(aws.received(queue("spotdrain"))) == ["stop", "terminate"]
        assert actions(aws.logged("/aws/events/spotdrain")) == ["stop", "terminate"]
        assert actions(aws.received(queue("spotdrain-remote-dead-letters"))) == ["stop"]
        assert actions(aws.received(queue("spotdrain-remote-lookup"))) == ["terminate"]
        workspace.run("plan", "-detailed-exitcode")  # It fails if there is anything left to change.
