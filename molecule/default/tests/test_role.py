"""The role, run again on a host that has the watcher."""

import json

import pytest

from tests.role.guest import CONFIG, DRAIN, SSH_CONFIG, UNDO
from tests.role.playbook import Run
from tests.role.units import IDLE, add_units

UNIT = "/etc/systemd/system/spot-watcher.service"
NEW_PLAN = [{"name": "new", "command": "step new"}]
LEFTOVERS = "find /etc /usr/local /var/lib /run -path /run/systemd -prune -o -name '*spot-watcher*'"


def fingerprint(guest):
    files = guest.sh(f"{LEFTOVERS} -exec find {{}} -printf '%p %T@ %C@\\n' ';' | grep -v progress")
    return guest.watcher_pid(), files


@pytest.mark.only_on("bullseye")
def test_a_bad_config_or_check_mode_leaves_the_running_watcher_untouched(guest, role):
    before = fingerprint(guest)
    run = role(hooks=[{"name": "save", "comand": "true"}], listen=9120)
    assert "hook 'save': unknown key 'comand'; did you mean 'command'?" in run.error(guest.name)
    run = role("--check", "--diff", hooks=NEW_PLAN, environment={"API_TOKEN": "s3cret-too"})
    assert run.changes(guest.name)
    assert "s3cret" not in run.output
    assert fingerprint(guest) == before


@pytest.mark.only_on("trixie")
def test_a_play_that_failed_before_the_restart_is_finished_by_the_next(guest, role):
    # Every file is replaced, and only the restart fails.
    pid = guest.watcher_pid()
    guest.sh("mkdir /run/systemd/system/spot-watcher.service.d")
    guest.write("/run/systemd/system/spot-watcher.service.d/refuse.conf", "[Unit]\nRefuseManualStop=yes\n")
    assert "Unable to restart" in role(hooks=NEW_PLAN).error(guest.name)
    assert guest.watcher_pid() == pid

    guest.sh("rm -r /run/systemd/system/spot-watcher.service.d")
    assert role(hooks=NEW_PLAN).changes(guest.name)
    assert guest.drain() == {"new": "ok"}


@pytest.mark.only_on("trixie")
@pytest.mark.parametrize(
    "drift",
    [
        "systemctl disable spot-watcher",
        "systemctl stop spot-watcher-shutdown",
        f"sed -i /Watchdog/d {UNIT}; systemctl daemon-reload; systemctl restart spot-watcher",
    ],
    ids=["disabled", "stopped", "edited"],
)
def test_drift_is_put_right(guest, role, drift):
    guest.sh(drift)
    assert role().changes(guest.name)
    assert guest.host.service("spot-watcher").is_enabled
    assert (guest.unit("spot-watcher-shutdown"), guest.unit("spot-watcher", "WatchdogUSec")) == ("active", "10s")


@pytest.mark.only_on("trixie")
def test_the_same_settings_change_nothing_in_mid_drain(guest, role):
    guest.drain_up_to("announce")
    pid = guest.watcher_pid()
    assert role().changes(guest.name) == 0
    assert guest.watcher_pid() == pid


@pytest.mark.only_on("trixie")
def test_an_upgrade_in_mid_drain_waits_for_the_drain_to_end(guest, role):
    # Another interpreter's name makes another program.
    python = guest.sh("realpath /usr/bin/python3")
    upgrade = guest.restart_in_mid_drain(lambda: role(python=python, hooks=NEW_PLAN))
    assert upgrade.changes(guest.name)
    assert python in guest.sh(f"ps -o args= {guest.watcher_pid()}")
    assert set(guest.outcomes().values()) == {"ok"}
    assert guest.trace() == DRAIN

    guest.simulate("clear")
    assert guest.ask("undo --force")["ok"]
    assert (guest.trace(), guest.unit("app")) == ([*DRAIN, *UNDO], "active")


def test_folders_with_odd_names_work_in_the_units(guest, role):
    folders = {
        "bin_dir": "/opt/my bin 100%n $nope é",
        "config_dir": '/etc/it\'s "50%h" ${nope} \\n',
        "state_dir": "/srv/a b%",
    }
    assert role(**folders).changes(guest.name)
    guest.sh(f"mkdir /old; mv {CONFIG} /old; rm /usr/local/bin/spot-watcher")
    guest.testhost("stop")
    guest.testhost("boot")
    assert guest.trace()[:6] == [*DRAIN, "db stopped"]
    assert guest.host.file("/srv/a b%/reports").is_directory


@pytest.mark.only_on("bullseye")
def test_absent_keeps_the_watcher_on_a_leaving_host_and_undoes_a_spared_one(guest, role):
    guest.drain("stop", seconds=600)  # The notice must outlast the play, however busy the machine is.
    assert "the host is leaving" in role(state="absent").error(guest.name)
    assert (guest.ask("status")["state"], guest.unit("app")) == ("drained", "inactive")

    guest.sh("systemctl stop spot-watcher")
    guest.simulate("clear")
    assert role(state="absent").changes(guest.name)
    assert not guest.host.file("/var/lib/spot-watcher").exists
    assert (guest.trace(), guest.unit("app")) == ([*DRAIN, *UNDO], "active")


@pytest.mark.only_on("bullseye")
def test_an_image_built_without_systemd_watches_from_its_first_boot_and_absent_leaves_nothing(disk, role):
    disk.testhost("boot", "--no-init")
    assert "spot_watcher_service: enabled" in role().error(disk.name)
    assert role(state="absent").changes(disk.name)
    ours = f"{LEFTOVERS} ! -name spot-watcher.service.wants -print"  # which pulls in the stand-in for IMDS
    assert disk.sh(ours) == ""

    assert role(service="enabled").changes(disk.name)
    assert role(service="enabled").changes(disk.name) == 0
    assert not disk.host.file("/var/lib/spot-watcher").exists
    disk.testhost("stop")
    disk.boot()
    assert disk.sh("spot-watcher check").endswith("Ready.")

    pid = disk.watcher_pid()
    assert role(state="absent").changes(disk.name)
    assert (disk.sh(ours), disk.trace()) == ("", [])
    assert not disk.host.file(f"/proc/{pid}").exists
    assert [disk.unit(unit, "LoadState") for unit in ("spot-watcher", "spot-watcher-shutdown")] == ["not-found"] * 2


@pytest.mark.only_on("bullseye")
def test_hooks_from_another_role_reach_the_running_watcher_and_the_order_at_shutdown(guest, tmp_path):
    add_units(guest, {"shipper.service": f"[Service]\n{IDLE}\nExecStopPost=step shipped"})
    hooks = [{"name": "flush", "events": "shutdown", "shell": "sleep 1; systemctl is-active shipper && step flush"}]
    task = {"spotdrain.ec2.spot_hooks": {"name": "logs", "priority": 90, "hooks": hooks, "drained_units": "shipper"}}
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [task]}]))
    connection = ("--inventory", f"{guest.name},", f"--ssh-common-args=-F {SSH_CONFIG}")
    assert Run(*connection, tmp_path / "play.yml").changes(guest.name) == 1
    assert guest.sh("spot-watcher check").endswith("Ready.")
    guest.testhost("stop")
    guest.boot()
    assert [line for line in guest.trace() if "ends" in line][:4] == [
        "announce ends",
        "save ends",
        "flush ends",
        "shipped ends",
    ]


@pytest.mark.only_on("trixie")
def test_sudo_finds_the_program_where_its_path_lacks_usr_local(guest, role):
    guest.write("/etc/sudoers", "Defaults    secure_path = /sbin:/bin:/usr/sbin:/usr/bin\n")
    assert role().changes(guest.name)
    assert guest.sh("env PATH=/sbin:/bin:/usr/sbin:/usr/bin spot-watcher check").endswith("Ready.")
    assert role(state="absent").changes(guest.name)
    assert guest.sh("find /usr/bin -name spot-watcher") == ""
