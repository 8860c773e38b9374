"""spot_notice_info through ansible-playbook, on the oldest Python that it supports and without boto3."""

import socket
import time

import pytest

from plugins.module_utils._spot.times import parse_time
from plugins.modules.spot_notice_info import KEYS
from plugins.plugin_utils._watcher.cli.simulator import INSTANCE_ID, Simulator
from tests.support.ec2_plays import PYTHON39, notice, run_tasks

ON_PYTHON39 = {"ANSIBLE_PYTHON_INTERPRETER": PYTHON39}


def test_a_calm_host_takes_nine_requests_in_check_mode_and_no_proxy(tmp_path):
    with Simulator() as imds:
        environment = {"AWS_EC2_METADATA_SERVICE_ENDPOINT": imds.endpoint, "http_proxy": "http://127.0.0.1:9"}
        result = run_tasks(tmp_path, {"calm": notice(None)}, "--check", env=ON_PYTHON39 | environment)["calm"]
    assert imds.requests == 9
    assert result == {
        "changed": False,
        "failed": False,
        "interrupted": False,
        "notice": None,
        "termination_time": None,
        "rebalance": None,
        "maintenance": [],
        "lifecycle_state": "InService",
        "instance": {"id": INSTANCE_ID, "region": "us-east-1", "life_cycle": "spot"},
    }


def test_every_notice_is_reported_by_the_clock_of_aws(tmp_path):
    with Simulator() as imds:
        imds.now = lambda: parse_time("2027-01-02T08:20:00Z")
        for event in ("terminate", "rebalance", "maintenance", "scale_in"):
            imds.raise_event(event, 90)
        result = run_tasks(tmp_path, {"busy": notice(imds.endpoint)}, env=ON_PYTHON39)["busy"]
    then = "2027-01-02T08:21:30Z"
    assert result["interrupted"] is True
    assert result["notice"] == {"action": "terminate", "time": then, "seconds_left": 90, "stale": False}
    assert (result["termination_time"], result["lifecycle_state"]) == (then, "Terminated")
    assert result["rebalance"] == {"time": "2027-01-02T08:20:00Z"}
    assert [(event["code"], event["not_before"]) for event in result["maintenance"]] == [("system-reboot", then)]


def test_a_wait_times_out_or_sees_the_notice_come(tmp_path):
    class Late(Simulator):
        def now(self):
            if self.requests == 12:  # in the second look
                self.items["spot/instance-action"] = '{"action": "stop"}'
            return time.time()

    with Simulator() as calm, Late() as late:
        tasks = {
            "never": notice(calm.endpoint, wait_for="rebalance", wait_timeout=1),
            "soon": notice(late.endpoint, wait_for=["interrupted"], wait_timeout=60),
        }
        results = run_tasks(tmp_path, tasks, env=ON_PYTHON39)
    assert (results["never"]["failed"], results["never"]["interrupted"]) == (True, False)
    assert results["never"]["msg"] == "Waited 1 s for rebalance, and no such notice came."
    assert results["soon"]["notice"] == {"action": "stop", "time": None, "seconds_left": 120, "stale": False}


@pytest.fixture
def unused_port():
    with socket.socket() as sock:
        sock.bind(("127.0.0.1", 0))
        yield sock.getsockname()[1]


def test_off_ec2_it_fails_and_says_why_even_when_told_to_wait(tmp_path, unused_port):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        tasks = {
            "refused": notice(f"127.0.0.1:{unused_port}"),
            "silent": notice(f"127.0.0.1:{silent.getsockname()[1]}", wait_for="interrupted", wait_timeout=3600),
            "malformed": notice("ftp://127.0.0.1"),
        }
        results = run_tasks(tmp_path, tasks, env=ON_PYTHON39)
    for name, message in {"refused": "Is this an EC2 instance?", "silent": "timed out", "malformed": "http://"}.items():
        assert results[name]["failed"]
        assert message in results[name]["msg"]
        assert [results[name][key] for key in KEYS] == [None] * len(KEYS)
