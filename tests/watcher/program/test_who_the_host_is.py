"""Notices, reports, messages and hooks say which host they are about."""

import json
import socket

import pytest

from plugins.module_utils._spot.notices import IDENTITY_DOCUMENT
from plugins.module_utils._spot.times import format_time
from tests.support.host import until

GROUP_TAG = "tags/instance/aws:autoscaling:groupName"
SHOW = {"name": "show", "shell": 'echo "$SPOT_INSTANCE_TYPE|$SPOT_AVAILABILITY_ZONE|$SPOT_REGION"'}


def bodies(webhook, count):
    until(lambda: len(webhook.requests) >= count)
    return [json.loads(request.body) for request in webhook.requests]


def test_every_form_names_the_host(host, webhook):
    host.imds.items[GROUP_TAG] = 'web "blue"'
    host.watch(SHOW, notify=webhook.url, labels={"service": "shop", "build": 41})
    host.polled(20)
    assert host.drain()["show"]["output"] == "m7i.large|us-east-1a|us-east-1\n"
    expected = {
        "instance_type": "m7i.large",
        "availability_zone": "us-east-1a",
        "hostname": socket.gethostname(),
        "launched": format_time(host.imds.launched),
        "group": 'web "blue"',
        "labels": {"service": "shop", "build": "41"},
    }
    notice, sent = json.loads((host.state_dir / "notice.json").read_text()), bodies(webhook, 2)
    for form in (notice, host.report(), *sent):
        assert {key: form[key] for key in expected} == expected
    assert sent[0]["text"].startswith(f"{host.imds.instance_id} ({socket.gethostname()}, m7i.large, us-east-1a) ")


@pytest.mark.parametrize("fault", ["hang", "500", "HTML", "other JSON"])
def test_a_drain_does_not_wait_to_learn_it(host, fault):
    host.imds.fail(fault, IDENTITY_DOCUMENT)
    host.watch(SHOW)
    assert host.drain()["show"]["output"] == "||us-east-1\n"
    assert (host.report()["instance_type"], host.ask("status")["blind"]) == (None, {})


def test_a_body_is_filled_in_and_stays_json(host, webhook):
    body = {"content": "${SPOT_TEXT}", "embeds": [{"title": "${SPOT_EVENT} in ${SPOT_AVAILABILITY_ZONE}"}]}
    hook = {"name": "save", "shell": r"""printf '%s\n' 'it said "no" \ $SPOT_EVENT'; false"""}
    host.watch(hook, notify={"url": webhook.url, "body": body, "output": True})
    host.drain("stop")
    started, finished = bodies(webhook, 2)
    assert started["embeds"] == [{"title": "stop in us-east-1a"}]
    assert finished["content"].endswith('1 of 1 hooks failed: save\nsave:\nit said "no" \\ $SPOT_EVENT')


def test_output_goes_only_where_it_was_asked_for_and_only_of_failed_hooks(host, webhook):
    hooks = {"name": "good", "shell": "echo fine"}, {"name": "bad", "shell": "seq 2000; echo broke; false"}
    host.watch(*hooks, notify=[f"{webhook.url}/plain", {"url": f"{webhook.url}/full", "output": True}])
    host.drain()
    sent = zip(bodies(webhook, 4), webhook.requests, strict=True)
    reports = {request.path: message["hooks"] for message, request in sent if message["stage"] == "finished"}
    assert [hook.get("output") for hook in reports["/plain"]] == [None, None]
    good, bad = (hook.get("output") for hook in reports["/full"])
    assert (good, len(bad), bad[-11:]) == (None, 2000, "2000\nbroke\n")


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"notify": {"url": "http://x", "body": '{"a": ${SPOT_TEXT}}'}}, "put each variable in quotes"),
        ({"notify": {"url": "http://x", "body": {"a": "${SPOT_TXET}"}}}, "SPOT_TXET"),
        ({"notify": {"url": "http://x", "body": {}, "format": "slack"}}, "not both"),
        ({"notify": {"eventbridge": "default", "body": {"a": "b"}}}, "go with url"),
        ({"labels": {f"k{number}": "v" for number in range(21)}}, "the most is 20"),
        ({"labels": ["web"]}, "labels"),
    ],
)
def test_mistakes_are_named(host, settings, error):
    host.configure(**settings)
    result = host.run("validate")
    assert (bool(result.returncode), error in result.stderr) == (True, True), result.stderr


def test_a_watcher_that_could_not_drain_says_so_once(host, webhook):
    host.watch({"name": "save", "command": "/no/such/program"}, notify=webhook.url, self_check_after=1)
    (message,) = bodies(webhook, 1)
    assert (message["stage"], message["instance_type"]) == ("not_ready", "m7i.large")
    assert [(found["code"], "/no/such/program" in found["message"]) for found in message["findings"]] == [
        ("no_program", True)
    ]
    host.polled(150)
    host.drain()
    assert [message["stage"] for message in bodies(webhook, 3)] == ["not_ready", "started", "finished"]


def test_a_fault_that_has_passed_by_the_second_check_is_not_reported(host, webhook):
    host.imds.seen = []
    host.imds.items["instance-life-cycle"] = "on-demand"  # which is only a warning

    def checks():
        return host.imds.seen.count(("GET", "/latest/meta-data/instance-life-cycle"))

    program = host.folder / "late"
    host.watch({"name": "save", "command": str(program)}, notify=webhook.url, self_check_after=6)
    until(lambda: checks() == 1)
    host.imds.fail(lambda handler: (checks() == 2 and program.symlink_to("/bin/true")) or "then answer", "life-cycle")
    until(lambda: checks() == 2)
    host.polled(150)
    assert host.drain()["save"]["status"] == "ok"
    assert [message["stage"] for message in bodies(webhook, 2)] == ["started", "finished"]
