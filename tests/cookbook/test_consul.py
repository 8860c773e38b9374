import json
import os
import uuid
from contextlib import suppress
from urllib.request import Request, urlopen

import pytest

from tests.cookbook.support import ONE_WORKER, bring_back, output, recipe, running
from tests.support.host import free_port, until

pytestmark = ONE_WORKER


class Consul:
    def __init__(self):
        self.port, self.root = free_port(), str(uuid.uuid4())
        self.address = f"127.0.0.1:{self.port}"

    def call(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = Request(f"http://{self.address}/v1/{path}", data, {"X-Consul-Token": self.root})
        request.method = "GET" if body is None else "PUT"
        with urlopen(request) as reply:
            return json.loads(reply.read() or "null")

    def in_pool(self):
        with suppress(OSError):
            return bool(self.call("health/service/web?passing"))
        return False

    def maint(self, *arguments):
        env = {**os.environ, "CONSUL_HTTP_ADDR": self.address, "CONSUL_HTTP_TOKEN": self.root}
        return output("consul", "maint", *arguments, env=env)


@pytest.fixture(scope="module")
def consul(tmp_path_factory):
    consul = Consul()
    config = tmp_path_factory.mktemp("consul") / "consul.json"
    settings = {
        "node_name": "spot",
        "bind_addr": "127.0.0.1",
        "disable_update_check": True,
        "connect": {"enabled": False},
        "log_level": "err",
        "ports": {"http": consul.port, "server": free_port(), "serf_lan": free_port()}
        | dict.fromkeys(("dns", "grpc", "serf_wan"), -1),
        "primary_datacenter": "dc1",
        "acl": {"enabled": True, "default_policy": "deny", "tokens": {"master": consul.root, "agent": consul.root}},
        "service": {"name": "web", "token": consul.root},
    }
    config.write_text(json.dumps(settings))
    with running("consul", "agent", "-dev", "-config-file", config):
        until(consul.in_pool, 60)
        rules = 'node_prefix "" { policy = "write" } agent_prefix "" { policy = "read" }'
        consul.call("acl/policy", {"Name": "drain", "Rules": rules})
        consul.token = consul.call("acl/token", {"Policies": [{"Name": "drain"}]})["SecretID"]
        yield consul


@pytest.fixture(autouse=True)
def back_in_the_pool(consul):
    consul.call("agent/maintenance?enable=false", {})
    until(consul.in_pool)


def watch(host, consul, **env):
    leave, settle = recipe("consul", **{"CONSUL_HTTP_ADDR": consul.address, "CONSUL_HTTP_TOKEN": consul.token, **env})
    host.watch({**leave, "retries": 0}, {**settle, "wait_for": {"seconds": 0}})


def test_a_drill_comes_back_and_a_drain_then_leaves_the_pool_until_undone(host, consul):
    watch(host, consul)
    assert host.ask("drill")["ok"]
    assert consul.maint() == ""

    assert host.drain("stop")["leave Consul's pool"]["status"] == "ok"
    until(lambda: not consul.in_pool())
    assert "spot-watcher stop" in consul.maint()

    bring_back(host)
    until(consul.in_pool)
    assert consul.token not in host.log


def test_maintenance_that_somebody_else_began_is_kept(host, consul):
    consul.maint("-enable", "-reason", "bad disk")
    watch(host, consul)
    assert host.ask("drill")["ok"]
    assert "bad disk" in consul.maint()


@pytest.mark.parametrize(
    ("env", "message"),
    [({"CONSUL_HTTP_TOKEN": ""}, "Permission denied"), ({"CONSUL_HTTP_ADDR": "127.0.0.1:9"}, "connection refused")],
)
def test_a_wrong_token_or_address_fails_the_drill_and_leaves_nothing_to_undo(host, consul, env, message):
    watch(host, consul, **env)
    report = host.ask("drill")
    assert not report["ok"]
    assert message in report["hooks"][0]["output"]
    assert [hook["status"] for hook in report["undo"]] == ["ok"]
    assert consul.in_pool()
