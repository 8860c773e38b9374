import json
import os
import uuid
from contextlib import suppress
from urllib.request import Request, urlopen

import pytest

from tests.cookbook.support import ONE_WORKER, action, bring_back, codes, output, recipe, running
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

    def new_token(self, node):
        rules = f'node_prefix "" {{ policy = "{node}" }} agent_prefix "" {{ policy = "read" }}'
        self.call("acl/policy", {"Name": node, "Rules": rules})
        return self.call("acl/token", {"Policies": [{"Name": node}]})["SecretID"]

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
    consul.folder, consul.https = config.parent, free_port()
    for what in (["ca", "create"], ["cert", "create", "-server"]):
        output("consul", "tls", *what, cwd=consul.folder)
    consul.tls = {
        "CONSUL_CACERT": f"{consul.folder}/consul-agent-ca.pem",
        "CONSUL_CLIENT_CERT": f"{consul.folder}/dc1-server-consul-0.pem",
        "CONSUL_CLIENT_KEY": f"{consul.folder}/dc1-server-consul-0-key.pem",
    }
    settings = {
        **dict(zip(("ca_file", "cert_file", "key_file"), consul.tls.values(), strict=True)),
        "verify_incoming_https": True,
        "node_name": "spot",
        "bind_addr": "127.0.0.1",
        "disable_update_check": True,
        "connect": {"enabled": False},
        "log_level": "err",
        "ports": {"http": consul.port, "https": consul.https, "server": free_port(), "serf_lan": free_port()}
        | dict.fromkeys(("dns", "grpc", "serf_wan"), -1),
        "primary_datacenter": "dc1",
        "acl": {"enabled": True, "default_policy": "deny", "tokens": {"master": consul.root, "agent": consul.root}},
        "service": {"name": "web", "token": consul.root},
    }
    config.write_text(json.dumps(settings))
    with running("consul", "agent", "-dev", "-config-file", config):
        until(consul.in_pool, 60)
        consul.token, consul.reader = consul.new_token("write"), consul.new_token("read")
        yield consul


@pytest.fixture(autouse=True)
def back_in_the_pool(consul):
    consul.call("agent/maintenance?enable=false", {})
    until(consul.in_pool)


def watch(host, consul, **options):
    host.watch(action("consul", **{"address": consul.address, "token": consul.token, **options}))


def test_a_drill_comes_back_and_a_drain_then_leaves_the_pool_until_undone(host, consul):
    watch(host, consul)
    assert codes(host) == []
    assert host.ask("drill")["ok"]
    assert consul.in_pool()

    assert host.drain("stop")["consul"]["status"] == "ok"
    assert not consul.in_pool()
    assert "spot-watcher stop" in consul.maint()

    bring_back(host)
    assert consul.in_pool()
    assert consul.token not in host.log


def test_the_address_the_token_and_the_certificates_may_come_from_consuls_own_variables(host, consul):
    env = {"CONSUL_HTTP_ADDR": f"https://localhost:{consul.https}", "CONSUL_HTTP_TOKEN": consul.token}
    host.watch(
        {"name": "untrusted", "consul": None, "env": env},
        {"name": "typo", "consul": None, "env": {**env, "CONSUL_CACERT": "/typo.pem"}},
        {"name": "right", "consul": None, "env": {**env, **consul.tls}},
    )
    untrusted, typo, right = host.drain().values()
    assert "certificate verify failed" in untrusted["detail"]
    assert "cannot read /typo.pem" in typo["detail"]
    assert right["status"] == "ok"
    assert not consul.in_pool()


@pytest.mark.parametrize("when", ["before", "after"])
def test_maintenance_that_somebody_else_began_is_kept(host, consul, when):
    watch(host, consul)
    if when == "after":
        host.drain()
        consul.maint("-disable")
    consul.maint("-enable", "-reason", "bad disk")
    if when == "before":
        host.drain()
    bring_back(host)
    assert "bad disk" in consul.maint()


@pytest.mark.parametrize(
    ("wrong", "code", "message"),
    [
        (lambda consul: {"token": ""}, "api_denied", "Permission denied"),
        (lambda consul: {"token": consul.reader}, "api_denied", "Permission denied"),
        (lambda consul: {"address": f"127.0.0.1:{free_port()}"}, "unreachable", "Connection refused"),
    ],
)
def test_a_wrong_token_or_address_is_found_and_fails_the_drill(host, consul, wrong, code, message):
    watch(host, consul, **wrong(consul))
    assert codes(host) == [code]
    report = host.ask("drill")
    assert not report["ok"]
    assert message in report["hooks"][0]["detail"]
    assert host.ask("status")["not_undone"] == []
    assert consul.in_pool()


def test_the_released_recipe_still_works(host, consul):
    host.watch(recipe("released-consul", CONSUL_HTTP_ADDR=consul.address, CONSUL_HTTP_TOKEN=consul.token)[0])
    assert host.drain()["leave Consul's pool"]["status"] == "ok"
    until(lambda: not consul.in_pool())
    bring_back(host)
    until(consul.in_pool)
