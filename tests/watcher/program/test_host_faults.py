"""The host is in trouble. None of it stops a drain."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import pytest

from tests.support.host import Host, build_program, until


def on_a_disk(host, prepare):
    """A prefix that runs the watcher with its own small disk at state_dir."""
    host.state_dir.mkdir()
    script = f'mount -t tmpfs -o size=16k,mode=755 tmpfs "$0"; {prepare}; exec "$@"'
    return ["unshare", "--mount", "sh", "-ec", script, host.state_dir]


FULL = 'cat /dev/zero > "$0/junk" 2>/dev/null || true'
READ_ONLY = 'mount -o remount,ro "$0"'


@pytest.mark.parametrize("trouble", [FULL, READ_ONLY])
def test_a_disk_that_takes_nothing(host, root, trouble):
    host.configure(host.hook("a"), host.hook("b"), undo_after=1)
    host.start(on_a_disk(host, trouble))
    host.imds.raise_event("terminate", 0)
    host.logged("back in service")
    host.polled()
    assert host.marks == ["a", "b", "undo b", "undo a"]
    assert "cannot write" in host.log


def test_a_crash_on_a_full_disk_doubles_nothing(host, root):
    host.configure(host.hook("a"), host.hook("b", shell=host.gate("b")), run_dir=str(host.folder / "run"))
    prefix = on_a_disk(host, FULL)
    host.start(prefix)
    host.imds.raise_event("terminate")
    host.marked("b begins")
    host.kill()
    host.start(prefix)
    host.open("b")
    host.logged("finished its drain")
    assert host.marks == ["a", "b begins", "b ends"]


@pytest.mark.parametrize("log", ["full", "closed", "stuck"])
def test_a_log_that_takes_nothing(host, log):
    host.configure({"name": "noisy", "shell": "yes $(printf %0900d 0) | head -n 2000"}, host.hook("b"))
    with open("/dev/full", "w") as full:
        process = subprocess.Popen(host.command("run"), stderr=full if log == "full" else subprocess.PIPE)
    host.callback(host.kill, process)
    if log == "closed":
        process.stderr.close()
    assert [hook["status"] for hook in host.drain().values()] == ["ok", "ok"]


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: b"\0" * 500, lambda data: b'{"type":"run"}\n[]\n7']
)
def test_damaged_state(host, damage):
    host.watch(host.hook("a"))
    host.drain("stop", 0)
    host.kill()
    for path in host.state_dir.rglob("progress.jsonl"):
        path.write_bytes(damage(path.read_bytes()))
    host.imds.clear()
    host.start()
    assert host.run("undo").returncode == 0
    before = host.marks
    host.drain()
    assert host.marks == [*before, "a"]


def test_state_baked_into_an_image_is_ignored(host):
    host.watch(host.hook("a"))
    host.drain()
    host.kill()
    host.imds.instance_id = "i-0fedcba9876543210"
    host.imds.clear()
    host.start()
    assert host.ask("status")["state"] == "watching"
    assert not (host.state_dir / "notice.json").exists()
    host.drain()
    assert host.marks == ["a", "a"]


def test_state_that_another_user_could_have_written_is_never_run(host):
    host.watch(host.hook("a"))
    host.drain("stop", 0)
    host.kill()
    for path in host.state_dir.rglob("progress.jsonl"):
        path.chmod(0o666)
    host.imds.clear()
    host.start()
    assert host.ask("undo") == {"ok": True, "undo": []}
    assert "writable by another user" in host.log


def test_a_config_that_another_user_could_change_is_refused(host):
    host.configure(host.hook("a"))
    host.config.chmod(0o666)
    for command in ("run", "trigger", "check"):
        result = host.run(command)
        assert (result.returncode, "writable by another user" in result.stderr) == (2, True)


def test_a_second_watcher_refuses_to_start(host):
    host.watch(host.hook("a"))
    second = host.run("run")
    assert (second.returncode, "another watcher is running" in second.stderr) == (1, True)
    assert host.ask("status")["pid"] == host.process.pid
    host.drain()
    assert host.marks == ["a"]


def test_a_port_that_is_taken_is_used_once_it_is_free(host):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        port = squatter.getsockname()[1]
        host.watch(host.hook("a"), listen=f"127.0.0.1:{port}")
        assert host.drain()["a"]["status"] == "ok"
    until(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
    assert b"spot_watcher_draining 1" in urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read()


def test_all_cores_busy(host):
    host.watch(host.hook("a"), host.hook("b"))
    for _ in range(2 * os.cpu_count()):
        host.callback(host.kill, subprocess.Popen([sys.executable, "-Sc", "while True: pass"]))
    assert [hook["status"] for hook in host.drain().values()] == ["ok", "ok"]


def test_another_user_cannot_trigger_drill_undo_or_read(root):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        python = shutil.which("python3", path="/usr/bin")  # which every user can run
        with Host(build_program(folder / "spot-watcher", python), folder) as host:
            host.watch(host.hook("a"))
            theirs = folder / "theirs.json"
            theirs.write_text(json.dumps({"state_dir": str(host.state_dir)}))

            def as_nobody(command, config):
                return subprocess.run(
                    [host.program, command, "--config", config],
                    user=65534,
                    group=65534,
                    extra_groups=[],
                    capture_output=True,
                    text=True,
                )

            assert "run this as root" in as_nobody("status", host.config).stderr
            for loosened in (False, True):
                if loosened:  # The watcher asks the kernel who is calling, whatever the modes say.
                    (host.state_dir / "run").chmod(0o755)
                    (host.state_dir / "run/control").chmod(0o666)
                for command in ("trigger", "drill", "undo"):
                    assert "only root and the watcher's own user" in as_nobody(command, theirs).stderr
            assert host.marks == []
            host.drain()
            assert "Permission denied" in as_nobody("report", theirs).stderr
