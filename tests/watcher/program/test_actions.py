"""The built-in actions that need neither systemd (see molecule/) nor AWS."""

import base64
import json
import os
import socket
import subprocess
import threading

import pytest

from tests.support.host import free_port, until


def worker(host, traps):
    process = subprocess.Popen(["sh", "-c", f"{traps}; echo $$ > pid; while :; do sleep 0.05; done"], cwd=host.folder)
    host.callback(host.kill, process)
    until(lambda: (host.folder / "pid").exists() and (host.folder / "pid").read_text())
    return process


def test_signal_waits_for_the_exit(host):
    worker(host, f"trap 'sleep 0.3; {host.mark('saved')}; exit' USR1")
    host.watch(
        {"name": "s", "signal": {"pid_file": f"{host.folder}/pid", "send": "sigusr1", "wait": "yes"}}, host.hook("next")
    )
    assert host.drain()["s"]["status"] == "ok"
    assert host.marks == ["saved", "next"]


def test_signal_sends_a_second_one_near_the_limit(host):
    worker(host, f"trap '{host.mark('first')}' USR1; trap '{host.mark('second')}; exit' TERM")
    signal = {"pid_file": f"{host.folder}/pid", "send": "USR1", "then": 15, "then_at_seconds_left": 2}
    host.watch({"name": "s", "signal": signal, "timeout": 5})
    hook = host.drain()["s"]
    assert (hook["status"], host.marks) == ("ok", ["first", "second"])
    assert hook["duration"] >= 2.9


@pytest.mark.parametrize(("content", "status"), [(None, "ok"), ("4194303", "ok"), ("", "failed"), ("word", "failed")])
def test_signal_with_no_process(host, content, status):
    if content is not None:
        (host.folder / "pid").write_text(content)
    host.watch({"name": "s", "signal": {"pid_file": f"{host.folder}/pid"}})
    assert host.drain()["s"]["status"] == status


def test_a_users_pid_file_cannot_aim_a_signal_at_another_user(host, root):
    process = worker(host, ":")
    os.chown(host.folder / "pid", 65534, 65534)
    host.watch({"name": "s", "signal": {"pid_file": f"{host.folder}/pid"}})
    assert "not its owner's" in host.drain()["s"]["detail"]
    assert process.poll() is None


def test_http_sends_what_was_written_and_not_by_the_proxy(host, webhook):
    url = webhook.url.replace("//", "//me:p%40ss@") + "/größe x?k=s3cret"
    host.env["http_proxy"] = f"http://127.0.0.1:{free_port()}"
    host.watch({"name": "h", "http": {"url": url, "method": "put", "headers": {"X-Key": 7}, "body": {"drain": True}}})
    assert host.drain()["h"]["status"] == "ok"
    (request,) = webhook.requests
    assert (request.method, request.path) == ("PUT", "/gr%C3%B6%C3%9Fe%20x?k=s3cret")
    assert (json.loads(request.body), request.headers["X-Key"]) == ({"drain": True}, "7")
    assert base64.b64decode(request.headers["Authorization"].split()[1]) == b"me:p@ss"
    assert "s3cret" not in host.log + json.dumps(host.report())


def test_http_checks_the_status_and_keeps_its_limit(host, webhook):
    release = threading.Event()
    host.callback(release.set)
    webhook.answer = lambda request: (
        release.wait() if request.path == "/hang" else None,
        (302, {"Location": "/"}, b""),
    )[1]
    host.watch(
        {"name": "redirect", "http": webhook.url},
        {"name": "expected", "http": {"url": webhook.url, "status": "302"}},
        {"name": "refused", "http": f"http://127.0.0.1:{free_port()}/s3cret"},
        {"name": "hangs", "http": f"{webhook.url}/hang", "timeout": 0.5},
    )
    assert [hook["status"] for hook in host.drain().values()] == ["failed", "ok", "failed", "timed_out"]
    assert "s3cret" not in host.log


def test_wait_for_a_file_and_for_a_quiet_port(host):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        host.watch(
            {"name": "file", "wait_for": {"file": f"{host.folder}/done"}},
            {"name": "port", "wait_for": {"port": server.getsockname()[1]}},
            {"name": "never", "wait_for": {"file": "/no/such/file"}, "timeout": 0.2},
        )
        host.imds.raise_event("stop")
        for name, release in (("file", (host.folder / "done").touch), ("port", client.close)):
            host.logged(f"[{name}] starting")
            host.polled()
            assert f"[{name}] ok" not in host.log
            release()
        assert [hook["status"] for hook in host.report()["hooks"]] == ["ok", "ok", "timed_out"]
