"""What YAML and Jinja do to a value is put right or refused, on the oldest ansible-core as on the newest."""

import json
import subprocess

import pytest

from plugins.plugin_utils._watcher.config.settings import parse
from tests.role.conftest import Site
from tests.support.ansible import NEWEST, OLDEST

pytestmark = pytest.mark.xdist_group("role-as-typed")

PLAN = """
seconds: 30
shared_env: &shared {ACCOUNT: 012345670123}
app_hooks:
  - name: hook-one
    command: [chmod, 0640, 12:30, 1.50, 0x1F, yes, 30, "{{ seconds }}", "{{ nothing | default(omit) }}", some-file]
    timeout: 1:30
    undo: no
    env:
      <<: *shared
      VERSION: 3.10
      PORT: "{{ seconds + 1 }}"
  - name: hook-two
    http: {url: "http://127.0.0.1:9", headers: {X-Api: 2.0}, body: {command: [010]}}
    env: "{{ shared_env }}"
spot_watcher_hooks: "{{ app_hooks }}"
spot_watcher_environment: {UMASK: 027}
spot_watcher_lifecycle_hook: no
spot_watcher_enabled: true
"""
REFUSED = {
    "singular": (
        "spot_watcher_hook: [{name: a, shell: s3cret}]",
        "spot_watcher_hook; did you mean spot_watcher_hooks?",
    ),
    "short": ("spot_watcher_env: {A: s3cret}", "did you mean spot_watcher_environment?"),
    "prefix": ("spotwatcher_hooks: []", "did you mean spot_watcher_hooks?"),
    "assignment": ("spot_watcher_hooks: {name: a, command: PGPASSWORD=s3cret pg_dump}", "the hook's env"),
    "list-as-text": ("spot_watcher_hooks: {name: a, command: \"{{ ['s3cret', 'b'] }} c\"}", "turned into text"),
    "ambiguous": ("spot_watcher_hooks: {name: a, command: [s3cret, 010, 8]}", "quote it"),
}


@pytest.fixture(scope="module", params=[NEWEST, OLDEST], ids=["newest", "oldest"])
def applied(request, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    encrypt = ["ansible-vault", "encrypt", "--vault-password-file", site.password, "--output", "-"]
    vaulted = subprocess.run(encrypt, input=PLAN, capture_output=True, text=True, check=True).stdout
    helper = "spot_watcher_hook: {name: a, command: x}\nspot_watcher_hooks: ['{{ spot_watcher_hook }}']"
    hosts = {"plain": PLAN, "vaulted": vaulted, "helper": helper, **{name: case[0] for name, case in REFUSED.items()}}
    return site, site.apply(hosts, core=request.param)


@pytest.mark.parametrize("host", ["plain", "vaulted"])
def test_arguments_variables_and_headers_arrive_as_typed(applied, host):
    site, run = applied
    assert run.changes(host)
    config = parse(json.loads((site.home(host) / "config/config.json").read_text()))
    a, b = config.hooks
    assert a.action.argv == ["chmod", "0640", "12:30", "1.50", "0x1F", "yes", "30", "30", "some-file"]
    assert a.setting.env == {"ACCOUNT": "012345670123", "VERSION": "3.10", "PORT": "31"}
    assert (a.timeout, a.undo, config.lifecycle_hook, config.environment) == (90, None, None, {"UMASK": "027"})
    assert (b.raw["http"]["headers"], b.raw["http"]["body"]) == ({"X-Api": "2.0"}, {"command": [8]})
    assert b.setting.env == {"ACCOUNT": "012345670123"}


@pytest.mark.parametrize("case", REFUSED)
def test_the_rest_is_refused_with_its_cause_and_without_its_secret(applied, case):
    site, run = applied
    assert REFUSED[case][1] in run.error(case)
    assert ("s3cret" in run.output, site.home(case).exists()) == (False, False)


def test_a_variable_of_the_users_own_may_have_any_name(applied):
    assert applied[1].changes("helper")


def test_variables_may_also_come_from_an_inventory_that_is_not_yaml(site):
    ini = site.top / "more.ini"
    ini.write_text("[spot]\nweb\n[spot:vars]\nspot_watcher_undo_after=300\nspot_watcher_environment={'N': 1}\n")
    assert site.apply({"web": "spot_watcher_hooks: {name: a, command: [chmod, 0640]}"}, "--inventory", ini).changes(
        "web"
    )
    config = parse(json.loads((site.home("web") / "config/config.json").read_text()))
    assert (config.hooks[0].action.argv, config.environment) == (["chmod", "0640"], {"N": "1"})
