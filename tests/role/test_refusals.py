"""Bad settings fail the play, with the cause, before anything is installed."""

import os
from pathlib import Path

import pytest

pytestmark = pytest.mark.xdist_group("role-refusals")

PYTHON_WITHOUT_BOTO3 = Path(__file__).parents[2] / ".tools/python39/bin/python3"
CASES = {
    "misspelt": (
        "spot_watcher_hooks: [{name: save, shell: echo s3cret, timout: 5}]",
        "hook 'save': unknown key 'timout'; did you mean 'timeout'?",
    ),
    "cycle": (
        "spot_watcher_hooks: [{name: a, command: s3cret, after: b}, {name: b, command: s3cret}]",
        "the hooks form a cycle",
    ),
    "unknown-name": (
        "spot_watcher_hooks: [{name: save, command: x}, {name: b, command: x, after: safe}]",
        "hook 'b': after: unknown hook 'safe'; did you mean 'save'?",
    ),
    "text-for-hooks": ("spot_watcher_hooks: echo s3cret", "hook 1: expected a mapping"),
    "bad-url": ("spot_watcher_notify: [{url: 'ftp://127.0.0.1/s3cret'}]", "notify"),
    "text-for-map": ("spot_watcher_environment: TOKEN=s3cret", "environment: expected a mapping"),
    "date-on-old-core": (
        "spot_watcher_environment: \"{'A': datetime.date(2024, 5, 1)}\"",
        "as a date; put it in quotes",
    ),
    "duration": ("spot_watcher_undo_after: soon", "undo_after: 'soon' is not a duration"),
    "mode": ("spot_watcher_service: running\nspot_watcher_hooks: [{name: a, shell: s3cret}]", "started, enabled, none"),
    "relative": ("spot_watcher_bin_dir: bin", "spot_watcher_bin_dir: 'bin' is not an absolute path"),
    "no-python": ("spot_watcher_python: /bin/true", "found no Python 3.9 or later at /bin/true"),
    "no-boto3": (f"spot_watcher_python: {PYTHON_WITHOUT_BOTO3}\nspot_watcher_lifecycle_hook: drain", "has no boto3"),
}


@pytest.fixture(scope="module")
def run(shared_site):
    return shared_site.apply({name: text for name, (text, _cause) in CASES.items()}, "--diff", "-vvvv")


@pytest.mark.parametrize("case", CASES)
def test_the_play_names_the_cause_and_installs_nothing(run, shared_site, case):
    assert CASES[case][1] in run.error(case)
    assert not shared_site.home(case).exists()


def test_no_refusal_shows_a_secret(run):
    assert "s3cret" not in run.output


def test_check_mode_refuses_too_and_role_parameters_stay_secret(site):
    role = {"role": "spotdrain.ec2.spot_watcher", "spot_watcher_hooks": [{"name": "save", "shel": "echo s3cret"}]}
    run = site.apply({"host": ""}, "--check", "-vvvv", role=role)
    assert "hook 'save': unknown key 'shel'; did you mean 'shell'?" in run.error("host")
    assert "s3cret" not in run.output


def test_root_installs_nothing_where_another_user_could_replace_it(site, leave_out):
    if os.geteuid() != 0:
        leave_out("the check on who may write to the watcher's folders needs root")
    site.home("theirs").mkdir(parents=True)
    os.chown(site.home("theirs"), 12345, 12345)
    (site.home("open") / "config").mkdir(parents=True)
    (site.home("open") / "config").chmod(0o1777)
    run = site.apply({"theirs": "", "open": ""})
    assert f"spot_watcher_bin_dir: a user other than root can change {site.home('theirs')}," in run.error("theirs")
    assert "spot_watcher_config_dir: a user other than root" in run.error("open")
    assert (site.files("theirs"), site.files("open")) == ([], ["config"])
