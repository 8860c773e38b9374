"""Input as people write it works, or is refused with the cause."""

import pytest

from plugins.plugin_utils._watcher import values
from plugins.plugin_utils._watcher.config import settings
from plugins.plugin_utils._watcher.errors import ConfigError

ARN = "arn:aws-cn:elasticloadbalancing:cn-north-1:123456789012:targetgroup/web/0123456789abcdef"


def hook(**keys):
    (only,) = settings.parse({"hooks": {"name": "a", **keys}}).hooks
    return only


@pytest.mark.parametrize(
    "written", [90, 90.0, "90", " 90s ", "90 S", "1.5m", "1m30s", "1 min 30 sec", "90000ms", "90 seconds"]
)
def test_durations(written):
    assert values.duration(written) == 90


@pytest.mark.parametrize(
    "written", [-1, "soon", "1,5", "", True, [1], float("nan"), float("inf"), "3d", "1 2", 10**30, "9" * 5000]
)
def test_what_is_not_a_duration(written):
    with pytest.raises(ConfigError):
        values.duration(written)


@pytest.mark.parametrize("written", ["TERM", "sigterm", "SIGTERM", 15, "15", "-15", " Term "])
def test_signals(written):
    assert hook(signal={"unit": "app", "send": written}).action.send == 15


@pytest.mark.parametrize(("written", "meant"), [("yes", True), ("No", False), (True, True), ("off", False), (1, True)])
def test_booleans(written, meant):
    assert hook(signal={"unit": "app", "wait": written}).action.wait is meant


@pytest.mark.parametrize("written", [["stop", "scale_in"], ["STOP", "Scale-In"], "stop, scale in"])
def test_events(written):
    assert hook(command="x", events=written).events == ("stop", "scale_in")


@pytest.mark.parametrize("written", [None, "", [], {}])
def test_an_empty_plan(written):
    assert settings.parse({"hooks": written, "notify": written}).hooks == ()


def test_units_get_their_suffix():
    written = {
        "hooks": {"name": "a", "systemd": {"stop": ["app", "a.b", "web@1", "x.socket"]}},
        "drained_units": "docker",
    }
    assert settings.parse(written).units == [
        "a.b.service",
        "app.service",
        "docker.service",
        "web@1.service",
        "x.socket",
    ]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (9120, "0.0.0.0"),
        (":9120", "0.0.0.0"),
        ("*:9120", "0.0.0.0"),
        ("[::]:9120", "::"),
        ("localhost:9120", "localhost"),
    ],
)
def test_listen(written, meant):
    assert settings.parse({"listen": written}).listen == (meant, 9120)


def test_yamls_guesses_become_text_again():
    assert hook(command=["sleep", 5]).action.argv == ["sleep", "5"]
    assert hook(command=True, env={"A": True, "B": None}, retries="2").setting.env == {"A": "true", "B": ""}


def test_what_needs_boto3():
    plans = [
        {"lifecycle_hook": "h"},
        {"notify": {"eventbridge": "default"}},
        {"hooks": {"name": "a", "autoscaling": None}},
    ]
    plans.append({"hooks": {"name": "a", "target_group": {"arns": ARN}}})
    assert all(settings.parse(plan).needs_aws for plan in plans)
    assert not settings.parse({"notify": "https://example.com/x"}).needs_aws


def test_the_stop_timeout_covers_the_longest_drain():
    assert settings.parse({}).stop_timeout == 150
    assert settings.parse({"hooks": {"name": "a", "command": "x", "events": "maintenance"}}).stop_timeout == 630


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"comand": "x"}, "unknown key 'comand'; did you mean 'command'?"),
        ({"command": "x", "Timeout": 1}, "did you mean 'timeout'?"),
        ({"systemd": {"stpo": "x"}}, "systemd: unknown key 'stpo'; did you mean 'stop'?"),
        ({"command": "x", "events": "terminated"}, "did you mean 'terminate'?"),
        ({"command": "x", "events": []}, "events: the list is empty"),
        ({"command": "x", "shell": "y"}, "exactly one action, not command and shell"),
        ({}, "exactly one action"),
        ({"command": None}, "command: expected text"),
        ({"command": "echo 'x"}, "no closing quotation"),
        ({"command": ["echo", True]}, "quote it"),
        ({"shell": {"echo a": "b"}}, "quote text that holds ': '"),
        ({"shell": "a\0"}, "NUL"),
        ({"shell": "x" * 70_000}, "longer than 64 KiB"),
        ({"command": "x", "timeout": 0}, "timeout: must be at least 0.1 s"),
        ({"command": "x", "chdir": "~/app"}, "not an absolute path"),
        ({"command": "x", "env": ["A=b"]}, "env: expected a mapping"),
        ({"command": "x", "after": "b"}, "after: unknown hook 'b'"),
        ({"systemd": {"stop": "a b"}}, "not the name of one systemd unit"),
        ({"systemd": {"stop": "--now"}}, "not the name of one systemd unit"),
        ({"systemd": {"stop": "spot-watcher"}}, "cannot drain itself"),
        ({"systemd": {"stop": "a"}, "chdir": "/app"}, "not to systemd"),
        ({"signal": {"pid_file": "/p"}, "user": "app"}, "not to this signal"),
        ({"command": "PGPASSWORD=x pg_dump app"}, "no shell to set PGPASSWORD; put that variable in the hook's env"),
        ({"command": "x", "undo": ["A=b", "x"]}, "undo: it has no shell to set A"),
        ({"command": "['tar', 'cf', 'x']"}, "a list that a template turned into text"),
        ({"shell": "#!\necho"}, "names no program"),
        ({"http": "http://a/${SPOT_INSTANCE}"}, "unknown variable 'SPOT_INSTANCE'; did you mean 'SPOT_INSTANCE_ID'?"),
        ({"http": {"url": "http://a", "headers": {"A": "${SPOT_X}"}}}, "headers: unknown variable"),
        ({"http": {"url": "http://a", "body": {"a": ["${SPOT_X}"]}}}, "body: unknown variable"),
        ({"command": "x", "drill": "skipp"}, "did you mean 'skip'?"),
        ({"signal": {"unit": "a", "pid_file": "/p"}}, "exactly one of unit, pid_file"),
        ({"signal": {"unit": "a", "send": "USR3"}}, "unknown signal"),
        ({"wait_for": {"port": 70000}}, "from 1 to 65535"),
        ({"target_group": {"arns": "web"}}, "not the ARN of a target group"),
        ({"autoscaling": "replace", "events": "rebalance"}, "needs lifecycle_hook"),
    ],
)
def test_a_bad_hook_is_refused_by_name(keys, message):
    with pytest.raises(ConfigError, match=r"^hook 'a': ") as error:
        hook(**keys)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"hook": []}, "did you mean 'hooks'?"),
        ({"hooks": ["echo"]}, "hook 1: expected a mapping"),
        ({"hooks": [{"command": "x"}]}, "hook 1: name is missing"),
        ({"hooks": [{"name": "a", "command": "x"}] * 2}, "another hook has this name"),
        (
            {"hooks": [{"name": "a", "command": "x", "after": "b"}, {"name": "b", "command": "x"}]},
            "'a' waits for 'b' waits for 'a'",
        ),
        ({"hooks": [None] * 251}, "the most is 250"),
        ({"poll_interval": "2m"}, "could miss a notice"),
        ({"imds_endpoint": "https://127.0.0.1"}, "must look like http://HOST"),
        ({"listen": "web"}, "expected HOST:PORT"),
        ({"format": 2}, "upgrade"),
        ([], "expected a mapping"),
    ],
)
def test_a_bad_config_is_refused(written, message):
    with pytest.raises(ConfigError) as error:
        settings.parse(written)
    assert message in str(error.value)


@pytest.mark.parametrize(
    "written",
    [
        {"notify": "hooks.example.com/s3cret"},
        {"notify": {"url": "https://example.com:s3cret/"}},
        {"notify": {"https://example.com/s3cret": None}},
        {"notify": {"url": "https://example.com", "headers": {"A": "s3cret\nB: c"}}},
        {"notify": {"url": "https://example.com", "headers": {"Authorization: s3cret": None}}},
        {"environment": {"KEY=s3cret": None}},
        {"hooks": ["curl -u s3cret"]},
        {"hooks": {"name": "a", "command": "curl -u 's3cret"}},
    ],
)
def test_errors_hold_no_secrets(written):
    with pytest.raises(ConfigError) as error:
        settings.parse(written)
    assert "s3cret" not in str(error.value)


def test_no_means_none():
    assert hook(command="x", undo=False, user=False, timeout=False)[5:-1] == hook(command="x")[5:-1]
    assert hook(signal={"unit": "a", "wait": False}).action.wait is False
    for word in (False, "no", "False"):
        assert settings.parse({"lifecycle_hook": word}).needs_aws is False
    config = settings.parse({"listen": False, "notify": False, "deadline_margin": 0})
    assert (config.listen, config.notify, config.deadline_margin) == (None, (), 0)


@pytest.mark.parametrize("written", ["worker@*", "worker@", "worker@.service", "worker@*.service"])
def test_a_template_stands_for_all_its_instances(written):
    assert hook(systemd={"stop": written}).action.units == ("worker@*.service",)
