import json
from contextlib import suppress
from urllib.request import Request, urlopen

import pytest

from tests.cookbook.support import ONE_WORKER, bring_back, recipe, running
from tests.support.host import free_port, until

pytestmark = ONE_WORKER

# These would each probe a cloud's metadata address.
CLOUD_FINGERPRINTERS = ("env_aws", "env_gce", "env_azure", "env_digitalocean")


class Nomad:
    def __init__(self):
        self.port = free_port()
        self.address = f"http://127.0.0.1:{self.port}"
        self.root = ""

    def call(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        with urlopen(Request(f"{self.address}/v1/{path}", data, {"X-Nomad-Token": self.root})) as reply:
            return json.loads(reply.read() or "null")

    def bootstrap(self):
        with suppress(OSError):
            self.root = self.call("acl/bootstrap", {})["SecretID"]
        return self.root

    def token(self, node):
        rules = f'node {{policy = "{node}"}} agent {{policy = "read"}} namespace "*" {{capabilities = ["read-job"]}}'
        self.call(f"acl/policy/{node}", {"Name": node, "Rules": rules})
        return self.call("acl/token", {"Type": "client", "Policies": [node]})["SecretID"]

    @property
    def eligible(self):
        return self.call("nodes")[0]["SchedulingEligibility"] == "eligible"

    def set_eligible(self, word):
        self.call(f"node/{self.call('nodes')[0]['ID']}/eligibility", {"Eligibility": word})


@pytest.fixture(scope="module")
def nomad(tmp_path_factory):
    nomad, folder = Nomad(), tmp_path_factory.mktemp("nomad")
    (folder / "nomad.hcl").write_text(f"""
        bind_addr = "127.0.0.1"
        data_dir = "{folder}/data"
        disable_update_check = true
        log_level = "debug"
        ports {{ http = {nomad.port}, rpc = {free_port()}, serf = {free_port()} }}
        acl {{ enabled = true }}
        consul {{ auto_advertise = false, server_auto_join = false, client_auto_join = false }}
        client {{
          cpu_total_compute = 1000
          options {{
            "fingerprint.denylist" = "{",".join(CLOUD_FINGERPRINTERS)},consul,vault"
            "driver.allowlist" = "raw_exec"
          }}
        }}
    """)
    nomad.log = folder / "log"
    with nomad.log.open("w") as log, running("nomad", "agent", "-dev", "-config", folder / "nomad.hcl", stdout=log):
        until(nomad.bootstrap, 60)
        until(lambda: [node for node in nomad.call("nodes") if node["Status"] == "ready"], 60)
        yield nomad


@pytest.fixture(autouse=True)
def eligible_again(nomad):
    nomad.set_eligible("eligible")


def watch(host, nomad, node="write"):
    [drain] = recipe("nomad", NOMAD_ADDR=nomad.address, NOMAD_TOKEN=nomad.token(node))
    host.watch({**drain, "retries": 0})


def test_this_agent_probes_no_cloud(nomad):
    [skipped] = [line for line in nomad.log.read_text().splitlines() if "skipped_fingerprinters" in line]
    assert all(name in skipped for name in CLOUD_FINGERPRINTERS)


def test_a_drill_spares_a_batch_job_and_a_drain_then_stops_it_in_time(host, nomad):
    script = f"trap 'sleep 1; {host.mark('stopped')}; exit' INT TERM; {host.mark('began')}; sleep 100 & wait"
    task = {"Name": "work", "Driver": "raw_exec", "Config": {"command": "/bin/sh", "args": ["-c", script]}}
    group = {"Name": "work", "Tasks": [{**task, "Resources": {"CPU": 20, "MemoryMB": 20}}]}
    nomad.call("jobs", {"Job": {"ID": "work", "Type": "batch", "Datacenters": ["dc1"], "TaskGroups": [group]}})
    host.marked("began")
    watch(host, nomad)

    assert host.ask("drill")["ok"]
    assert nomad.eligible
    assert host.marks == ["began"]

    drain = host.drain("stop", seconds=29)["drain the Nomad node"]
    assert host.marks == ["began", "stopped"]
    assert drain["status"] == "ok", drain
    assert not nomad.eligible

    bring_back(host)
    assert nomad.eligible


def test_a_node_that_somebody_else_made_ineligible_stays_so(host, nomad):
    nomad.set_eligible("ineligible")
    watch(host, nomad)
    assert host.ask("drill")["ok"]
    assert not nomad.eligible


def test_a_token_that_cannot_drain_fails_the_drill_and_leaves_nothing_to_undo(host, nomad):
    watch(host, nomad, node="read")
    report = host.ask("drill")
    assert not report["ok"]
    assert "Permission denied" in report["hooks"][0]["output"]
    assert [hook["status"] for hook in report["undo"]] == ["ok"]
    assert nomad.eligible
