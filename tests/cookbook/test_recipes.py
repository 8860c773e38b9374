import re

import pytest

from plugins.plugin_utils._watcher.actions.busy import STOP_SECONDS
from plugins.plugin_utils._watcher.cli.check import Check
from plugins.plugin_utils._watcher.config.settings import parse
from plugins.plugin_utils._watcher.errors import ConfigError
from tests.cookbook.support import COOKBOOK, NAMES, ONE_WORKER, RELEASED, output, rendered

pytestmark = ONE_WORKER

ALL = NAMES + sorted(f"released-{path.stem}" for path in RELEASED.glob("*.yml"))


@pytest.mark.parametrize("name", ALL)
def test_the_watcher_accepts_the_recipe_and_its_scripts_can_be_read(name):
    config = parse(rendered()[name])
    assert config.hooks
    for hook in config.hooks:
        for script in filter(None, (hook.raw.get("shell"), hook.raw.get("undo"))):
            if script.startswith("#!"):
                compile(script, name, "exec")
            else:
                output("sh", "-n", "-c", script)


@pytest.mark.parametrize("name", ALL)
def test_the_recipe_fits_in_a_spot_window(name):
    check = Check(parse(rendered()[name]))
    check._plan("terminate")
    assert check.findings == []


@pytest.mark.parametrize("name", NAMES)
def test_the_recipe_is_short_keeps_no_marker_file_and_holds_no_name_of_the_host_that_built_it(name):
    text = (COOKBOOK / f"{name}.yml").read_text()
    assert len(text.splitlines()) <= 15 or name == "kubernetes"
    assert not re.search("SPOT_NOTICE_FILE|inventory_hostname|show -P", text)


@pytest.mark.parametrize(
    ("hook", "message"),
    [
        ({"haproxy": {"sockets": "lb.example.com"}}, "sockets: expected HOST:PORT"),
        ({"haproxy": {"server": "web/a; shutdown sessions"}}, "server: expected BACKEND/SERVER"),
        ({"consul": {"adress": "localhost:8500"}}, "did you mean 'address'"),
        ({"nomad": {"address": "https://me:secret@nomad:4646"}}, "with no login or path"),
        ({"nomad": {"token": "secret\nX-Other: 1"}}, "token: expected one line"),
        ({"slurm": {"node": "gpu[1-4]"}}, "the NodeName of one node"),
        ({"slurm": {"signal": "USER1"}}, "did you mean 'usr1'"),
        ({"docker": {"filters": "web"}}, "expected KEY=VALUE"),
        ({"ecs": {"cluster": "web"}}, "unknown key 'cluster'"),
        ({"checkpoint": {"folder": "train"}}, "not an absolute path"),
        ({"systemd": {"stop": "a", "busy_while": "/opt/Runner.Worker"}}, "with no directory"),
        ({"signal": {"unit": "a", "then": "TERM", "then_when_title": "[0 of"}}, "not a regular expression"),
        ({"signal": {"unit": "a", "then_in_drills": False}}, "needs a signal in then"),
    ],
)
def test_a_wrong_option_is_refused_with_its_cause_and_no_secret(hook, message):
    with pytest.raises(ConfigError, match=message) as error:
        parse({"hooks": [{"name": "a", **hook}]})
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("name", ["kubernetes", "docker", "ecs"])
def test_containerd_outlasts_the_drain_at_shutdown(name):
    assert "containerd.service" in parse(rendered()[name]).units


def test_a_github_job_of_95_seconds_is_not_stopped():
    check = Check(parse(rendered()["github-runner"]))
    check._plan("terminate")
    [sure] = check.sure["terminate"].values()
    assert sure - STOP_SECONDS > 95


def test_the_oldest_ansible_renders_the_same_plans():
    def plans(configs):
        # It leaves a number that came through a template as text, and the watcher takes either.
        return {
            name: [(hook.raw.get("shell"), hook.raw.get("undo"), hook.setting, hook.reserve) for hook in config.hooks]
            for name, config in zip(configs, map(parse, configs.values()), strict=True)
        }

    assert plans(rendered(".tools/oldest-core")) == plans(rendered())


def test_the_cookbook_links_to_every_recipe():
    linked = re.findall(r"\(cookbook/([\w-]+)\.yml\)", COOKBOOK.with_suffix(".md").read_text())
    assert sorted(set(linked)) == NAMES
