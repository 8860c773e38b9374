"""Check mode, second runs and removal, with no unit. The Molecule scenarios cover systemd."""

import shutil

import pytest

pytestmark = pytest.mark.xdist_group("role-reruns")

ABSENT = "spot_watcher_state: absent\n"
ONE_FOLDER = "".join(f"spot_watcher_{folder}_dir: '{{{{ home }}}}'\n" for folder in ("bin", "config", "state"))


@pytest.fixture(scope="module")
def installed(shared_site):
    """Gives hosts the files of one real install. They share a state_dir, since the config names it."""
    state = f"spot_watcher_state_dir: {shared_site.top}/state\n"
    assert shared_site.apply({"first": state}).changes("first")

    def installed(*hosts):
        for host in hosts:
            shutil.copytree(shared_site.home("first"), shared_site.home(host))
        return dict.fromkeys(hosts, state)

    return installed


def test_check_mode_reports_changes_and_makes_none(shared_site, installed):
    hosts = installed("kept", "doomed")
    run = shared_site.apply({**hosts, "bare": "", "doomed": hosts["doomed"] + ABSENT}, "--check", "--diff")
    assert [bool(run.changes(host)) for host in ("bare", "kept", "doomed")] == [True, False, True]
    assert not shared_site.home("bare").exists()
    assert shared_site.files("doomed") == shared_site.files("first")


def test_a_second_run_changes_only_what_has_drifted(shared_site, installed):
    hosts = installed("same", "exposed", "damaged")
    config = shared_site.home("exposed") / "config/config.json"
    program = shared_site.home("damaged") / "bin/spot-watcher"
    config.chmod(0o644)
    program.write_text("#!/bin/sh\n")
    run = shared_site.apply(hosts)
    assert [run.changes(host) for host in hosts] == [0, 1, 1]
    assert config.stat().st_mode & 0o777 == 0o600
    assert program.read_bytes() == (shared_site.home("first") / "bin/spot-watcher").read_bytes()


def test_absent_removes_our_files_even_from_a_broken_install_and_keeps_the_users(shared_site, installed):
    hosts = {host: text + ABSENT for host, text in installed("whole", "broken").items()}
    (shared_site.home("broken") / "config/config.json").write_text("{")
    shared = shared_site.home("shared")
    (shared / "reports").mkdir(parents=True)
    for name in (
        "config.json",
        "notice.json",
        "reports/0001-20270102T150405Z-stop-real.json",
        "reports/q1.json",
        "run",
    ):
        (shared / name).touch()

    run = shared_site.apply({**hosts, "shared": ONE_FOLDER + ABSENT, "never": ABSENT})
    assert [bool(run.changes(host)) for host in ("whole", "broken", "shared", "never")] == [True, True, True, False]
    assert shared_site.files("whole") == shared_site.files("broken") == ["bin"]
    assert shared_site.files("shared") == ["reports", "reports/q1.json", "run"]
    assert not (shared_site.top / "state").exists()
