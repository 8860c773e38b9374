"""What Terraform applied, against the real watcher."""

import ast
import json
import re
import subprocess
import sys
import time
import zipfile
from collections import Counter
from contextlib import ExitStack
from types import SimpleNamespace

import botocore
import pytest

from plugins.module_utils._spot.times import format_time
from plugins.plugin_utils._watcher.system.aws import IAM_PREFIXES
from terraform.modules.monitoring import unreported
from tests.support.ecs_agent import ecs_agent
from tests.support.host import Host, build_program, until
from tests.terraform.functions import QueueFunction
from tests.terraform.harness import TOP
from tests.terraform.iam import assert_verdicts, elsewhere, recorded
from tests.terraform.samples import WANTED, warning

pytestmark = pytest.mark.xdist_group("terraform_account")


@pytest.fixture
def new_host(account, tmp_path):
    program = build_program(tmp_path / "spot-watcher", sys.executable)

    def new_host(instance_id):
        (tmp_path / instance_id).mkdir()
        host = hosts.enter_context(Host(program, tmp_path / instance_id, instance_id=instance_id))
        host.env["AWS_ENDPOINT_URL"] = account.endpoint
        return host

    with ExitStack() as hosts:
        yield new_host


def test_the_examples_plan_runs_with_the_examples_policy(applied, proxy, new_host):
    def example(address):
        return applied.resources[f"module.autoscaling.{address}"]

    group, groups = example("aws_autoscaling_group.web")["name"], applied.client("autoscaling", "eu-west-1")
    me = groups.describe_auto_scaling_instances()["AutoScalingInstances"][0]["InstanceId"]
    config = json.loads(example("module.watcher.aws_s3_object.release")["content"])["config"]
    leave, _stop_the_app, replace = config.pop("hooks")
    assert config["lifecycle_hook"] == example("module.instance_access.aws_autoscaling_lifecycle_hook.this[0]")["name"]
    host = new_host(me)
    host.imds.items["placement/region"], host.env["AWS_ENDPOINT_URL"] = "eu-west-1", proxy.url

    # moto has no lifecycle actions, and its instances never wait to be terminated.
    state = "InService"

    def intercept(call):
        nonlocal state
        name = call.operation
        state = {"DetachInstances": "Detached", "AttachInstances": "InService"}.get(name, state)
        member = f"<AutoScalingGroupName>{group}</AutoScalingGroupName><LifecycleState>{state}</LifecycleState>"
        result = f"<{name}Result><AutoScalingInstances><member>{member}</member></AutoScalingInstances></{name}Result>"
        if re.search("LifecycleAction|AutoScalingInstances|achInstances|Terminate", name):
            return 200, {}, f"<{name}Response>{result}</{name}Response>".encode()
        return None

    proxy.intercept = intercept
    host.configure(leave, notify={"eventbridge": "mistyped"})
    assert "no_bus" in [found["code"] for found in host.ask("check")["findings"]]
    hooks = {**leave, "target_group": {"settle": 0.1}}, {**replace, "events": ["terminate", "rebalance"]}
    host.watch(*hooks, host.hook("slow", events="scale_in", shell=host.gate("slow")), **config)
    assert host.ask("check")["ok"]
    assert host.ask("drill", "--force")["ok"]
    for event in ("terminate", "rebalance"):
        assert {hook["status"] for hook in host.drain(event).values()} == {"ok"}
        host.imds.clear()
        assert host.ask("undo", "--force")["ok"]
    state = "Terminating:Wait"
    host.imds.raise_event("scale_in")
    until(lambda: proxy.called("RecordLifecycleActionHeartbeat"))
    host.open("slow")
    until(lambda: proxy.called("CompleteLifecycleAction"))

    policy = example("module.instance_access.aws_iam_role_policy.this[0]")["policy"]
    allowed = recorded(proxy.calls, policy, {me: {"aws:autoscaling:groupName": group}})
    assert {request.action for request in allowed} == granted(policy)
    writes = [request for request in allowed if ":Describe" not in request.action]
    (report,) = (request for request in writes if request.context)
    assert_verdicts(allowed, [*map(elsewhere, writes), report.but(source=["spotdrain", "spotdrain.lookup"])])


def granted(policy):
    return {action for statement in json.loads(policy)["Statement"] for action in statement["Action"]}


def is_a_new_client(node):
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Client"


def test_instance_policy_grants_exactly_the_calls_in_the_watchers_source(applied):
    trees = [ast.parse(path.read_text()) for path in (TOP / "plugins/plugin_utils/_watcher").rglob("*.py")]
    constants = {node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)}
    calls = {
        f"{IAM_PREFIXES.get(service, service)}:{operation}"
        for service in {node.args[0].value for tree in trees for node in ast.walk(tree) if is_a_new_client(node)}
        for operation in applied.client(service).meta.service_model.operation_names
        if botocore.xform_name(operation) in constants
    }
    policy = applied.resources["module.autoscaling.module.instance_access.aws_iam_role_policy.this[0]"]["policy"]
    assert granted(policy) | granted(applied.outputs["ecs_policy"]) == calls


def test_the_ecs_hook_runs_with_its_policy(applied, proxy, new_host):
    with ecs_agent(applied.client) as agent:
        host = new_host("i-0a1b2c3d4e5f60718")
        host.env["AWS_ENDPOINT_URL"] = proxy.url
        host.watch({"name": "ecs", "ecs": {}})
        assert host.ask("check")["ok"]
        assert (host.drain()["ecs"]["status"], agent.status()) == ("ok", "DRAINING")
    allowed = recorded(proxy.calls, applied.outputs["ecs_policy"])
    ours = [request for request in allowed if "/web/" in request.resource]
    assert_verdicts(allowed, [each.but(resource=each.resource.replace("/web/", "/web2/")) for each in ours])


def command_line(account, parameters):
    """What Systems Manager makes of the document and a command's parameters."""
    document = json.loads(account.resources["module.remote.aws_ssm_document.command"]["content"])
    assert document["parameters"].keys() == parameters.keys()
    for name, rule in document["parameters"].items():
        if not re.fullmatch(rule.get("allowedPattern") or "|".join(rule["allowedValues"]), *parameters[name]):
            raise ValueError(name)
    script = "\n".join(document["mainSteps"][0]["inputs"]["runCommand"])
    return re.sub(r"{{ (\w+) }}", lambda found: parameters[found[1]][0], script)


def test_remote_drain_reaches_a_blind_host_and_spares_one_that_has_returned(account, proxy, new_host):
    earlier, me = account.launch(account.outputs["remote"]["instance_tags"], 2)
    host = new_host(me)
    host.imds.fail("503")
    host.watch(host.hook("save"))
    issued = int(time.time()) - 30
    events = [
        {**warning("stop", name), "time": format_time(at)} for name, at in {earlier: issued - 20, me: issued}.items()
    ]
    function = QueueFunction(account, "module.remote.module.lookup", proxy.url)
    function.invoke({"Records": [{"messageId": "1", "body": json.dumps(event)} for event in events]})
    (sent,) = proxy.called("SendCommand")
    command = f"AWS_SSM_INSTANCE_ID={me}\n{command_line(account, sent['Parameters'])}"
    command = command.replace("/usr/local/bin/spot-watcher", str(host.program))
    command = command.replace("/etc/spot-watcher/config.json", str(host.config))

    subprocess.run(command, shell=True, check=True)
    report = host.report()
    assert (report["event"], report["result"]) == ("stop", "ok")
    assert report["deadline"] in [format_time(issued + 120 + rounding) for rounding in (-1, 0, 1)]

    assert host.run("undo", "--force").returncode == 0
    assert "returned" in subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout
    assert host.marks == ["save", "undo save"]


@pytest.mark.parametrize("name", ["Event", "IssuedAt", "OwnTimes"])
def test_remote_drain_refuses_values_that_would_break_out_of_their_quotes(applied, name):
    parameters = {"Event": ["stop"], "IssuedAt": ["2027-01-05T08:20:00Z"], "OwnTimes": [""]}
    parameters[name][0] += "'; echo '"
    with pytest.raises(ValueError, match=name):
        command_line(applied, parameters)


def select(event, path):
    for key in path.split(".")[1:]:
        event = event.get(key)
    return event


def matches(pattern, event):
    """The part of the filter syntax that the module uses. moto does not apply JSON filters."""
    terms = [re.fullmatch(r"(\S+) (=|!=|IS) (.+)", term).groups() for term in pattern.strip("{ }").split(" && ")]
    return all(
        select(event, path) is not None
        and (select(event, path) == json.loads(value.replace("FALSE", "false"))) != (test == "!=")
        for path, test, value in terms
    )


def test_monitoring_counts_real_drains_and_names_the_host_that_died(account, proxy, new_host, monkeypatch, capsys):
    group = account.outputs["delivery"]["log_group_name"]
    good, bad, dead = hosts = [new_host(f"i-0000000000000000{number}") for number in (1, 2, 3)]
    for host, shell in zip(hosts, ["true", "false", dead.gate("slow")], strict=True):
        host.watch({"name": "work", "shell": shell}, notify={"eventbridge": "default"})
    assert good.run("drill").returncode == 0
    for host in hosts:
        host.imds.raise_event("terminate")
    # Three reports of the drill, two of each finished drain, and the start of the slow one.
    until(lambda: time.sleep(0.5) or len(account.logged(group)) == 8, 90)
    dead.kill()
    dead.open("slow")
    account.send(WANTED["interruption"], WANTED["interruption"], WANTED["rebalance"], WANTED["fulfillment"])

    events, values = account.logged(group), {}
    for metric_filter in account.logs.describe_metric_filters(logGroupName=group)["metricFilters"]:
        (metric,) = metric_filter["metricTransformations"]
        found = [event for event in events if matches(metric_filter["filterPattern"], event)]
        values[metric["metricName"]] = [
            1 if metric["metricValue"] == "1" else select(event, metric["metricValue"]) for event in found
        ]
    assert sorted(values.pop("SecondsToSpare")) == sorted(
        host.reports()[-1]["seconds_to_spare"] for host in (good, bad)
    )
    assert +Counter({name: sum(counts) for name, counts in values.items()}) == {
        "Warnings": 2, "Rebalances": 1, "Fulfillments": 1, "DrainsStarted": 3, "DrainsOk": 1, "DrainsFailed": 1,
    }  # fmt: skip

    function = account.resources["module.monitoring.module.check.aws_lambda_function.this"]
    assert function["handler"] == "unreported.handler"
    archive = account.workspace.root / function["filename"]
    zipfile.ZipFile(archive).extractall(archive.with_suffix(""))
    subprocess.run([sys.executable, "-c", "import unreported"], cwd=archive.with_suffix(""), check=True)
    for name, value in {**function["environment"][0]["variables"], "AWS_ENDPOINT_URL": proxy.url}.items():
        monkeypatch.setenv(name, value)
    now = time.time()
    monkeypatch.setattr(unreported, "time", SimpleNamespace(time=lambda: now + 120 + unreported.GRACE + 5))
    unreported.handler({}, None)
    logged = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert logged[0] == {"unreported": "i-00000000000000003", "event": "terminate"}
    assert sorted(line["outcome"] for line in logged if line.get("owner") == "yours") == [
        "drained", "failed", "unfinished",
    ]  # fmt: skip

    alarm = account.resources['module.monitoring.aws_cloudwatch_metric_alarm.this["drain-unreported"]']
    points = account.client("cloudwatch").get_metric_statistics(
        Namespace=alarm["namespace"],
        MetricName=alarm["metric_name"],
        Statistics=["Sum"],
        StartTime=now - 600,
        EndTime=now + 600,
        Period=1200,
    )
    assert [point["Sum"] for point in points["Datapoints"]] == [1]

    policy = account.resources["module.monitoring.module.check.aws_iam_role_policy.this"]["policy"]
    read, count = recorded(proxy.calls, policy)
    other_log = read.but(resource=read.resource.replace(group, f"{group}2"))
    assert_verdicts([read, count], [other_log, count.but(namespace="AWS/EC2")])
