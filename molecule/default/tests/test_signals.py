"""Signals that meet a real power-off or boot. The guest's simulator forgets its notices at each boot, unless told."""

import pytest

from plugins.module_utils._spot.times import parse_time
from tests.role.guest import DRAIN, UNDO
from tests.support.host import until


def announce_from_the_next_boot(guest, event, deadline):
    url = f"http://127.0.0.1:1338/simulate/{event}?seconds=$(({parse_time(deadline):.0f} - $(date +%s)))"
    guest.write("/usr/local/bin/announce", f'until curl --silent --request POST "{url}"; do sleep 0.1; done')
    guest.sh("mkdir -p /etc/systemd/system/imds.service.d")
    drop_in = "[Service]\nExecStartPost=sh /usr/local/bin/announce\n"
    guest.write("/etc/systemd/system/imds.service.d/notice.conf", drop_in)
    guest.sh("systemctl daemon-reload")


def boot_into(guest, phase):
    guest.testhost("boot")
    until(lambda: guest.ask("status").get("phase") == phase)


@pytest.mark.only_on("trixie")
def test_a_power_off_just_after_the_deadline_runs_no_hook_again(guest):
    guest.drain("terminate", seconds=0)
    until(lambda: guest.ask("status")["drain"]["seconds_left"] < -11)  # past the shortest window too
    guest.testhost("stop")
    guest.boot()
    assert guest.trace() == [*DRAIN, "db stopped", *UNDO]


@pytest.mark.only_on("bullseye")
def test_a_scale_in_just_before_a_power_off_is_drained(guest):
    # With such slow polls, only the last read can see it.
    guest.use_hooks({"name": "save", "command": "step save"}, poll_interval=60, drained_units="app")
    guest.simulate("scale_in")
    guest.testhost("stop")
    guest.boot()
    assert (guest.trace()[:2], guest.ask("report")["event"]) == (["save begins", "save ends"], "scale_in")


def test_a_host_that_reboots_before_its_deadline_stays_drained_and_reruns_nothing(guest):
    deadline = guest.ask("trigger")["deadline"]
    guest.drain("terminate")
    announce_from_the_next_boot(guest, "terminate", deadline)
    guest.testhost("stop")
    boot_into(guest, "drained")
    until(lambda: guest.unit("app") == "inactive" and not guest.unit("app", "Job"))
    assert [line for line in guest.trace() if "app" not in line] == [*DRAIN[:2], *DRAIN[3:], "db stopped"]

    assert guest.ask("undo --force")["ok"]
    assert guest.unit("app") == "active"


@pytest.mark.only_on("trixie")
def test_a_soft_reboot_is_a_shutdown_and_a_boot(guest):
    guest.testhost("restart")
    guest.await_state("watching")
    assert (guest.trace(), guest.unit("app")) == ([*DRAIN, "db stopped", *UNDO], "active")


@pytest.mark.only_on("trixie")
def test_units_are_stopped_again_after_a_soft_reboot(guest):
    guest.drain("terminate")
    announce_from_the_next_boot(guest, "terminate", guest.ask("report")["deadline"])
    guest.testhost("restart")
    until(lambda: guest.unit("app") == "inactive" and not guest.unit("app", "Job"))
    assert (guest.ask("status")["phase"], guest.trace().count("save ends")) == ("drained", 1)


@pytest.mark.only_on("bullseye")
def test_a_stop_notice_first_seen_after_its_boot_is_stale(guest):
    guest.use_hooks({"name": "save", "command": "step save"})
    announce_from_the_next_boot(guest, "stop", guest.sh("date --utc --date '5 seconds ago' +%FT%TZ"))
    guest.testhost("stop")
    guest.boot()
    until(lambda: "ignoring a stale stop notice" in guest.sh("journalctl --boot --unit spot-watcher"))
    assert (guest.ask("status")["phase"], "save begins" in guest.trace()) == ("in_service", False)
