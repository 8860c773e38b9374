"""The main job: the role's watcher sees a notice and runs the hooks."""

import json

import pytest

from tests.role.guest import DRAIN


def test_a_notice_runs_the_hooks_in_order(guest):
    assert guest.host.service("spot-watcher").is_enabled
    assert guest.sh("spot-watcher check").endswith("Ready.")
    assert guest.trace() == []

    assert guest.drain() == {"announce": "ok", "stop the app": "ok", "save": "ok"}
    assert guest.trace() == DRAIN
    assert guest.ask("report")["seconds_to_spare"] > 0
    assert "[save] active" in guest.sh("journalctl --unit spot-watcher")


def test_a_hook_sees_the_host_as_an_administrator_does(guest):
    guest.sh("useradd --create-home worker; echo 'https_proxy=\"http://127.0.0.1:9\"' > /etc/environment")
    look = "readlink /proc/self/ns/mnt; grep -E '^(NoNewPrivs|Seccomp|CapEff):' /proc/self/status; umask"
    guest.use_hooks(
        {"name": "root", "shell": f"({look}) > /tmp/look; cat /proc/self/oom_score_adj > /etc/oom; env > /root/env"},
        {"name": "worker", "shell": "id -un > name", "user": "worker", "chdir": "/home/worker"},
    )
    assert guest.drain("stop") == {"root": "ok", "worker": "ok"}

    assert guest.sh("cat /tmp/look") == guest.sh("systemd-run --quiet --pipe sh -c %s", look)
    assert guest.sh("cat /etc/oom /home/worker/name").split() == ["0", "worker"]
    env = dict(line.split("=", 1) for line in guest.sh("cat /root/env").splitlines())
    assert (env["SPOT_EVENT"], env["SPOT_INSTANCE_ID"]) == ("stop", guest.ask("status")["instance_id"])
    assert (env["HOME"], env["API_TOKEN"], env["https_proxy"]) == ("/root", "s3cret", "http://127.0.0.1:9")
    assert json.loads(guest.host.file(env["SPOT_NOTICE_FILE"]).content)["deadline"] == env["SPOT_DEADLINE"]
    assert not {"NOTIFY_SOCKET", "WATCHDOG_USEC", "SPOT_DRILL"} & set(env)
    assert [guest.unit("spot-watcher", key) for key in ("MemoryMax", "TasksMax")] == ["infinity", "infinity"]
    assert int(guest.unit("spot-watcher", "OOMScoreAdjust")) <= -900


@pytest.mark.only_on("trixie")
def test_another_user_can_neither_read_secrets_nor_change_anything(guest):
    def as_nobody(command):
        return guest.run("runuser -u nobody -- sh -c %s", command)

    guest.use_hooks({"name": "secret", "shell": "echo s3cret-output; step secret # s3cret-text", "undo": "step undo"})
    # A config of their own gets them past the root-only one, as far as the control socket.
    theirs = json.dumps({"run_dir": "/run/spot-watcher", "imds_endpoint": "http://127.0.0.1:1338"})
    assert as_nobody(f"echo '{theirs}' > /tmp/theirs.json").succeeded
    for command in ("trigger", "drill", "trigger --config /tmp/theirs.json", "drill --config /tmp/theirs.json"):
        assert "root" in as_nobody(f"spot-watcher {command}").stderr
    assert (guest.ask("status")["state"], guest.trace()) == ("watching", [])

    guest.drain_up_to("secret")
    processes = as_nobody("cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ; systemctl show spot-watcher; journalctl")
    assert "spot-watcher" in processes.stdout
    assert "s3cret" not in processes.stdout
    guest.release("secret")
    assert guest.outcomes() == {"secret": "ok"}

    ours = "/usr/local/bin /etc/spot-watcher /etc/systemd/system /var/lib/spot-watcher /run/spot-watcher"
    assert guest.sh(f"grep -rl s3cret {ours}")
    assert as_nobody(f"grep -rl s3cret {ours}").stdout == ""
    assert as_nobody(f"find {ours} ! -type l -writable").stdout == ""
    assert json.loads(as_nobody("cat /var/lib/spot-watcher/notice.json").stdout)["event"] == "terminate"
    assert as_nobody("spot-watcher undo --force --config /tmp/theirs.json").failed
    assert guest.ask("status")["state"] == "drained"
