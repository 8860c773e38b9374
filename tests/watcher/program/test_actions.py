"""The built-in actions that need neither systemd (see molecule/) nor AWS."""

import base64
import json
import os
import socket
import subprocess
import sys
import threading
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.host import free_port, until


def worker(host, traps):
    process = subprocess.Popen(["sh", "-c", f"{traps}; echo $$ >> pid; while :; do sleep 0.05; done"], cwd=host.folder)
    host.callback(host.kill, process)
    until(lambda: (host.folder / "pid").exists() and str(process.pid) in (host.folder / "pid").read_text())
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


@pytest.mark.parametrize(
    ("content", "status"), [(None, "skipped"), ("4194303", "skipped"), ("", "failed"), ("word", "failed")]
)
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


def test_every_process_in_a_pid_file_is_signalled_and_what_follows_them_is_not(host):
    for name in "abcd":
        bystander = worker(host, f"trap '{host.mark(name)}; exit' TERM")
    a, b, c, d = (host.folder / "pid").read_text().split()
    (host.folder / "pid").write_text(f"{a} {b}\r\n{c}\n/var/lib/postgresql\n{d}\n")
    host.watch({"name": "s", "signal": {"pid_file": f"{host.folder}/pid", "wait": True}})
    assert host.drain()["s"]["status"] == "ok"
    assert (sorted(host.marks), bystander.poll()) == (["a", "b", "c"], None)


@pytest.mark.parametrize(
    ("traps", "keys", "why"),
    [
        (":", {"send": "USR1", "wait": True}, "has no handler for USR1"),
        ("trap '' USR1", {"send": "USR1"}, "ignores USR1"),
        ("trap : TERM", {"then": "KILL"}, "did not exit, and was killed"),
    ],
)
def test_a_signal_that_saved_nothing_is_not_ok(host, traps, keys, why):
    worker(host, traps)
    host.watch({"name": "s", "signal": {"pid_file": f"{host.folder}/pid", **keys}, "timeout": 3})
    assert [finding["code"] for finding in host.ask("check")["findings"]] == ["signal_unhandled"] * ("send" in keys)
    hook = host.drain()["s"]
    assert (hook["status"], why in hook["detail"]) == ("failed", True), hook


def test_a_retry_does_not_hide_that_the_first_signal_killed_the_process(host):
    worker(host, ":")
    host.watch({"name": "s", "signal": {"pid_file": f"{host.folder}/pid", "send": "USR1"}, "retries": 1})
    assert host.drain()["s"]["status"] == "failed"


def test_a_drill_lists_what_nothing_reversed(host, webhook):
    process = worker(host, "trap : USR1")
    host.watch(
        {"name": "quiet", "signal": {"pid_file": f"{host.folder}/pid", "send": "USR1"}},
        {"name": "tell", "http": {"url": f"{webhook.url}/s3cret", "method": "POST"}},
        {"name": "reversed", "http": webhook.url, "undo": "true"},
    )
    result = host.run("drill")
    assert result.returncode == 0
    assert f"Nothing reversed the USR1 to process {process.pid} (quiet)" in result.stdout
    assert "Nothing reversed the POST to 127.0.0.1 (tell)" in result.stdout
    assert not any(text in result.stdout for text in ("(reversed)", "in service", "s3cret"))


def test_a_drill_that_leaves_a_process_dead_fails(host):
    worker(host, "trap exit TERM")
    host.watch({"name": "s", "signal": {"pid_file": f"{host.folder}/pid"}})
    result = host.run("drill")
    assert (result.returncode, "nothing started it again" in result.stdout) == (1, True)


def test_http_fills_in_variables_as_each_place_needs(host, webhook):
    odd = host.folder / 'a "b" & c\\'
    text = "${SPOT_NOTICE_FILE}"
    host.watch(
        {
            "name": "json",
            "http": {"url": f"{webhook.url}/$SPOT_INSTANCE_ID?f={text}", "body": {"f": [text, "$SPOT_PRICE"]}},
        },
        {"name": "text", "http": {"url": webhook.url, "body": f'{{"f": "{text}"}}', "headers": {"E": "${SPOT_EVENT}"}}},
        {"name": "form", "http": {"url": webhook.url, "body": f"f={text}&drill=${{SPOT_DRILL}}"}},
        state_dir=str(odd),
    )
    host.state_dir = odd
    host.drain("stop")
    first, second, third = webhook.requests
    path = f"{odd}/notice.json"
    assert urlsplit(first.path).path == f"/{host.imds.instance_id}"
    assert parse_qs(urlsplit(first.path).query) == parse_qs(third.body.decode()) == {"f": [path]}
    assert (json.loads(first.body), json.loads(second.body)) == ({"f": [path, "$SPOT_PRICE"]}, {"f": path})
    assert second.headers["E"] == "stop"


def test_a_file_that_an_earlier_run_left_does_not_end_the_wait(host):
    (host.folder / "saved").touch()
    host.watch({"name": "file", "wait_for": {"file": f"{host.folder}/saved"}})
    host.polled(30)
    assert [finding["code"] for finding in host.ask("check")["findings"]] == ["file_exists"]
    host.imds.raise_event("stop")
    host.logged("[file] starting")
    host.polled()
    assert "[file] ok" not in host.log
    (host.folder / "saved").write_text("today's")
    assert host.report()["result"] == "ok"


def test_a_wait_gets_all_of_its_time_behind_a_hook_that_hangs_and_a_cut_is_reported(host):
    host.watch(
        {"name": "hangs", "shell": "trap '' TERM; sleep 100"},
        {"name": "whole", "wait_for": {"seconds": 4}},
        {"name": "cut", "wait_for": {"seconds": 30}, "after": []},
    )
    hooks = host.drain(seconds=0)
    assert (hooks["whole"]["status"], hooks["whole"]["duration"] >= 4) == ("ok", True)
    assert hooks["cut"]["status"] == "timed_out"
    assert "cut the wait of 30 s short by 20." in hooks["cut"]["detail"]


def test_text_with_an_interpreter_runs_with_it_and_leaves_no_file(host):
    bash = f"\n#!/usr/bin/env bash\r\n[[ -n $SPOT_EVENT ]] && {host.mark('$0')}\r\n"
    python = f"#!{sys.executable} -u\nimport os, sys\nprint(oct(os.stat(sys.path[0]).st_mode))"
    host.watch({"name": "bash", "shell": bash, "undo": bash}, {"name": "python", "shell": python})
    assert host.ask("check")["findings"] == []
    assert [hook["output"] for hook in host.ask("drill")["hooks"]] == ["", "0o40700\n"]
    assert [os.path.exists(os.path.dirname(path)) for path in host.marks] == [False, False]


def test_wait_for_a_port_sees_the_connections_that_docker_forwards_to_a_container(host, root):
    port = free_port()
    serve = "import socket as s; a = s.create_server(('127.0.0.7', 80)); b = s.create_connection(('127.0.0.7', 80))"
    inside = f'ip link set lo up; exec {sys.executable} -uc "{serve}; print(); input(); b.close(); input()"'
    container = subprocess.Popen(
        ["unshare", "--net", "sh", "-c", inside], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    options = f"-proto tcp -host-ip 0.0.0.0 -host-port {port} -container-ip 127.0.0.7 -container-port 80".split()
    proxy = subprocess.Popen(
        ["/usr/bin/docker-proxy", "-c", "read x", *options], executable="/bin/sh", stdin=subprocess.PIPE
    )
    for process in (container, proxy):
        host.callback(host.kill, process)
    container.stdout.readline()
    host.watch({"name": "port", "wait_for": {"port": port}})
    host.imds.raise_event("stop")
    host.logged("[port] starting")
    host.polled(20)
    assert "[port] ok" not in host.log
    container.stdin.write(b"\n")
    container.stdin.flush()
    assert host.report()["result"] == "ok"


def test_a_users_undo_is_not_kept_waiting_for_a_process_that_only_went_quiet(host):
    worker(host, "trap : TERM")
    host.watch({"name": "quiet", "signal": {"pid_file": f"{host.folder}/pid"}, "undo": host.mark("resumed")})
    assert (host.ask("drill")["ok"], host.marks) == (True, ["resumed"])


def test_text_with_an_interpreter_runs_as_the_hooks_user(host, root):
    host.watch({"name": "a", "shell": '#!/bin/bash\nid -un; ! touch "${0%/*}/x" 2>&-', "user": "daemon", "chdir": "/"})
    assert [(hook["status"], hook["output"]) for hook in host.drain().values()] == [("ok", "daemon\n")]
