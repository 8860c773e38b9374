import os
import re
import stat
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
import yaml

from tests.fleet.support import Fleet
from tests.support.ansible import NEWEST, OLDEST
from tests.support.ec2 import Ec2, spot_request
from tests.support.host import TOP

both_cores = pytest.mark.parametrize("core", [NEWEST, OLDEST], ids=["newest", "oldest"])


@pytest.fixture
def fleet(program, tmp_path):
    with Fleet(program, tmp_path) as fleet:
        yield fleet


def watching(fleet, name, **variables):
    host = fleet.add(name, **variables)
    host.watch(host.hook("leave"))
    return host


def failed_in_recap(run):
    return set(re.findall(r"^(\S+) +: ok=.* failed=[1-9]", run.stdout, re.MULTILINE))


@both_cores
def test_a_drill_goes_one_host_at_a_time_and_stops_at_the_first_failure(fleet, core):
    first, broken = fleet.add("first"), fleet.add("broken")
    first.watch({"name": "leave", "shell": first.mark("first"), "undo": f"sleep 0.5; {first.mark('first is back')}"})
    broken.watch({"name": "leave", "shell": f"{first.mark('broken')}; exit 3"})
    last = watching(fleet, "last")

    run = fleet.play("drill", "--limit", "spot", core=core)

    assert run.returncode == 2, run.stdout
    assert first.marks == ["first", "first is back", "broken"]
    assert last.marks == []
    assert run.stdout.count("1 of 3 hosts passed the drill; 1 failed, 1 not reached.") == 1
    assert "FAILED broken: leave: exit code 3" in run.stdout
    assert "NOT REACHED last" in run.stdout
    assert failed_in_recap(run) == {"broken"}
    assert fleet.page("drill").states == [("broken", "failed"), ("first", "passed"), ("last", "not_reached")]


@both_cores
def test_every_kind_of_failure_is_shown_and_what_hosts_say_stays_private_text(fleet, core):
    canary = fleet.folder / "evaluated"
    template = f"{{{{ lookup('pipe', 'touch {canary}') }}}} {{% if %}} {{{{ 7 * 191 }}}}"
    output = f"hunter2 </pre><script>alert(1)</script> {template} é"
    name = '"><img src=x> {{ 7 * 191 }}'
    fleet.add_unreachable("gone")
    fleet.add("bare", spot_watcher_bin_dir=str(fleet.folder))
    fleet.add("stopped").configure()
    leaving = watching(fleet, "leaving")
    leaving.drain()
    fleet.add("loud").watch({"name": name, "shell": 'echo "$SAY"; exit 1', "env": {"SAY": output}})
    watching(fleet, "good")
    page = fleet.folder / "spotdrain-drill.html"
    page.write_text("an older page")
    page.chmod(0o644)

    run = fleet.play("drill", "-e", "spot_hosts=spot spot_drill_keep_going=yes", "--diff", "-vvv", core=core)

    assert run.returncode == 2, run.stdout
    assert failed_in_recap(run) == {"gone", "bare", "stopped", "loud"}
    assert f"UNREACHABLE gone: ssh: {'connect to host 127.0.0.1' if core == NEWEST else ''}" in run.stdout
    assert "NO WATCHER bare: spot-watcher or its Python is missing" in run.stdout
    assert "NO WATCHER stopped: the watcher is not running" in run.stdout
    assert "REMOVED leaving: the watcher's phase is drained" in run.stdout
    assert "<img src=x> {{ 7 * 191 }}: exit code 1" in run.stdout
    assert leaving.marks == ["leave"]
    assert "hunter2" not in run.stdout
    assert not canary.exists()
    assert stat.S_IMODE(page.stat().st_mode) == 0o600
    shown = fleet.page("drill")
    assert shown.states == [
        ("loud", "failed"),
        ("bare", "no_watcher"),
        ("stopped", "no_watcher"),
        ("gone", "unreachable"),
        ("leaving", "removed"),
        ("good", "passed"),
    ]
    assert output in shown.text("loud")
    assert shown.row("loud")["bars"][0]["title"].startswith(name)
    assert [tag for tag, _attributes in shown.tags if tag in ("script", "img")] == ["script"]


def test_a_drill_takes_a_batch_size_an_event_a_window_and_a_path(fleet):
    slow, quick, other = fleet.add("slow"), fleet.add("quick"), watching(fleet, "other")
    # Each waits for the other, so they pass only side by side.
    meet = f"{slow.mark('here')}; until [ $(wc -l < '{slow.folder}/marks') = 2 ]; do sleep 0.02; done"
    slow.watch({"name": "meet", "shell": f"{meet}; sleep 1", "events": "rebalance"})
    quick.watch({"name": "meet", "shell": meet, "events": "rebalance"})
    options = "spot_drill_serial=2 spot_drill_event=rebalance spot_drill_window=1m spot_page=today.html"

    run = fleet.play("drill", "-e", f"spot_hosts=slow,quick {options}")

    assert run.returncode == 0, run.stdout
    assert "2 of 2 hosts passed the drill." in run.stdout
    assert f"Page: {fleet.folder}/today.html" in run.stdout
    assert (slow.report()["event"], slow.report()["window"]) == ("rebalance", pytest.approx(60, abs=1))
    assert other.marks == []


def test_a_real_notice_during_a_drill_stops_the_run(fleet):
    unlucky = fleet.add("unlucky")
    unlucky.watch({"name": "leave", "shell": unlucky.gate("leave")})
    watching(fleet, "next")

    with ThreadPoolExecutor() as pool:
        running = pool.submit(fleet.play, "drill", "-e", "spot_hosts=spot")
        try:
            unlucky.marked("leave begins")
            assert fleet.page("drill").states == [("next", "not_reached"), ("unlucky", "not_reached")]
            unlucky.imds.raise_event("terminate")
            unlucky.polled()
        finally:
            unlucky.open("leave")

    assert running.result().returncode == 2
    assert "OVERTAKEN unlucky: a real event came" in running.result().stdout
    assert fleet.page("drill").states == [("unlucky", "overtaken"), ("next", "not_reached")]


@pytest.mark.parametrize(
    ("arguments", "message", "core"),
    [
        ([], "name them on the command line", NEWEST),
        (["--limit", "", "-e", "spot_hosts="], "name them on the command line", OLDEST),
        (["-e", "spot_hosts=tpyo", "--limit", "web"], "none matches", NEWEST),
        (["--limit", "web", "--check"], "no check mode", NEWEST),
        (["--limit", "web", "-e", "spot_drill_serial=0"], "from 1 up", OLDEST),
        (["--limit", "web", "-e", "spot_page=no/folder/page.html"], "does not exist", NEWEST),
    ],
    ids=["no hosts", "empty hosts", "no match", "check mode", "serial 0", "bad path"],
)
def test_a_drill_that_is_asked_for_wrongly_touches_no_host(fleet, arguments, message, core):
    web = watching(fleet, "web")
    run = fleet.play("drill", *arguments, core=core)
    assert run.returncode == 2
    assert re.search(f"fatal: .*{message}", run.stdout), run.stdout
    assert web.marks == []


@both_cores
def test_a_check_covers_every_host_and_runs_no_hook(fleet, core):
    fleet.add_unreachable("gone")
    fleet.add("unconfigured")
    fleet.add("broken").watch({"name": "save", "command": "/no/such/program"})
    fleet.add("idle").watch()
    good = fleet.add("good")
    good.watch(good.hook("leave", timeout=28))

    run = fleet.play("check", core=core)

    assert run.returncode == 2, run.stdout
    assert good.marks == []
    assert "2 of 5 hosts passed the check; 1 failed, 1 no watcher, 1 unreachable." in run.stdout
    assert "FAILED broken: save: /no/such/program is missing" in run.stdout
    assert "WARNING idle: there are no hooks" in run.stdout
    page = fleet.page("check")
    assert [name for name, _state in page.states] == ["broken", "unconfigured", "gone", "good", "idle"]
    assert "28.0 s" in page.text("good")


def test_a_check_of_a_ready_fleet_exits_0_even_in_check_mode(fleet):
    watching(fleet, "web")
    run = fleet.play("check", "--check")
    assert run.returncode == 0, run.stdout
    assert fleet.page("check").states == [("web", "passed")]


@both_cores
def test_hosts_are_asked_through_become_unless_the_watcher_has_no_service(fleet, core):
    sudo = fleet.folder / "sudo"
    sudo.write_text("#!/bin/sh\necho 'sudo: not for you' >&2; exit 1\n")
    sudo.chmod(0o755)
    watching(fleet, "service", spot_watcher_service="started")
    watching(fleet, "plain")

    run = fleet.play("check", "--become-user", "somebody", "-e", f"ansible_become_exe={sudo}", core=core)

    assert re.search("ERROR service: .*sudo: not for you", run.stdout), run.stdout
    assert fleet.page("check").states == [("service", "error"), ("plain", "passed")]


def test_a_check_of_no_hosts_fails(fleet):
    run = fleet.play("check")
    assert run.returncode == 2
    assert "No host matches" in run.stdout


def test_the_playbooks_default_to_the_roles_defaults():
    role = yaml.safe_load((TOP / "roles/spot_watcher/defaults/main.yml").read_text())
    used = dict(re.findall(r"(spot_watcher_\w+) \| default\('(.*?)'\)", (TOP / "playbooks/tasks/ask.yml").read_text()))
    assert used == {name: role[name] for name in map("spot_watcher_{}".format, ("bin_dir", "config_dir", "service"))}


@both_cores
def test_hosts_that_were_removed_are_passed_over_and_one_that_may_be_broken_fails_the_run(fleet, core):
    ended = spot_request(1, "instance-terminated-by-user", "closed")
    fleet.add_unreachable("ended", instance_id=ended["instance"], placement={"region": "eu-west-1"})
    watching(fleet, "leaving").drain("scale_in")
    fleet.add_unreachable("unknown")
    last = watching(fleet, "last")
    with Ec2([ended]) as ec2, mock.patch.dict(os.environ, AWS_URL=ec2.endpoint):
        run = fleet.play("drill", "--limit", "ended,leaving,last", core=core)
        assert run.returncode == 0, run.stdout
        assert "1 of 3 hosts passed the drill; 2 removed." in run.stdout
        assert "REMOVED ended: EC2 says that its Spot request is terminated" in run.stdout
        assert run.stdout.index("a drill may get the host replaced") < run.stdout.rindex("Run spot-watcher drill")
        assert "Every host has been removed" in fleet.play("drill", "--limit", "ended", core=core).stdout

    run = fleet.play("drill", "--limit", "unknown,last", core=core)
    assert (run.returncode, failed_in_recap(run), last.marks) == (2, {"unknown"}, ["leave", "undo leave"] * 2)
