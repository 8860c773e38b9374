"""Webhooks, /healthz and /metrics."""

import json
import os
import signal
import socket
import ssl
import subprocess
import threading
import time
from http.client import HTTPConnection
from pathlib import Path

from tests.support.host import TOP, free_port, until
from tests.support.trouble import children


def messages(webhook, count):
    until(lambda: len(webhook.requests) >= count)
    return [json.loads(request.body) for request in webhook.requests]


def get(port, path, method="GET"):
    connection = HTTPConnection("127.0.0.1", port, timeout=20)
    connection.request(method, path)
    with connection.getresponse() as reply:
        return reply.status, reply.read().decode()


def test_a_webhook_hears_of_the_start_worse_news_the_end_and_the_undo(host, webhook):
    hook = host.hook("a", shell=f"echo private output; {host.gate('a')}")
    host.watch(hook, notify={"url": webhook.url, "headers": {"Authorization": "Bearer s3cret"}}, scale_in_window=600)
    host.imds.raise_event("scale_in")
    messages(webhook, 1)
    host.imds.raise_event("stop", 100)
    messages(webhook, 2)
    host.imds.raise_event("stop", 110)  # no worse
    host.imds.raise_event("rebalance")
    host.polled(30)
    host.open("a")
    messages(webhook, 3)
    host.run("undo", "--force")
    sent = messages(webhook, 4)
    assert [message["stage"] for message in sent] == ["started", "updated", "finished", "undone"]
    assert [message["event"] for message in sent] == ["scale_in", "stop", "stop", "stop"]
    assert (sent[2]["result"], sent[2]["hooks"][0]["status"]) == ("ok", "ok")
    assert "private output" not in json.dumps(sent)
    assert webhook.requests[0].headers["Authorization"] == "Bearer s3cret"
    assert "ssl" not in Path(f"/proc/{host.process.pid}/maps").read_text()


def test_slack_gets_one_line_of_plain_text_that_says_drill(host, webhook):
    host.watch({"name": "<!channel> & co", "command": "false"}, notify={"url": webhook.url, "format": "Slack"})
    host.run("drill")
    sent = messages(webhook, 3)
    assert all(list(message) == ["text"] and message["text"].startswith("DRILL: ") for message in sent)
    assert any("&lt;!channel&gt; &amp; co" in message["text"] for message in sent)


def test_a_webhook_is_retried_as_it_asks_and_its_url_stays_secret(host, webhook):
    answers = [(429, {"Retry-After": "2"}, b""), (503, {}, b"")]
    webhook.answer = lambda request: answers.pop(0) if answers else (200, {}, b"")
    host.watch(host.hook("a", shell=host.gate("a")), notify=f"{webhook.url}/s3cret")
    host.imds.raise_event("terminate")
    assert [message["stage"] for message in messages(webhook, 3)] == ["started"] * 3
    assert "HTTP 429; trying again in 2." in host.log or "HTTP 429; trying again in 3.0" in host.log
    assert "s3cret" not in host.log
    host.open("a")


def test_a_webhook_that_refuses_for_good_is_not_retried(host, webhook):
    webhook.answer = lambda request: (404, {}, b"")
    host.watch(notify=webhook.url)
    host.drain()
    host.logged("failed: HTTP 404", times=2)
    assert len(webhook.requests) == 2


def test_webhooks_that_hang_share_one_sender_that_gives_way_and_hold_nothing_up(host, webhook):
    release = threading.Event()
    host.callback(release.set)
    webhook.answer = lambda request: (request.path == "/quick" or release.wait()) and (200, {}, b"")
    host.watch(host.hook("a"), notify=[f"{webhook.url}/{name}" for name in [*range(9), "quick"]])
    assert host.drain()["a"]["status"] == "ok"
    until(lambda: len(webhook.requests) >= 11 and len(children(host.process.pid)) == 1)
    assert Path(f"/proc/{children(host.process.pid)[0]}/oom_score_adj").read_text() == "1000\n"
    messages(webhook, 20)  # The next is sent without an answer to the last.
    release.set()
    until(lambda: not children(host.process.pid))
    for path in {request.path for request in webhook.requests}:
        stages = [json.loads(request.body)["stage"] for request in webhook.requests if request.path == path]
        assert stages == ["started", "finished"]


def test_messages_keep_their_order_through_failures_slowness_and_the_senders_death(host, webhook):
    answers = [lambda: 503, lambda: time.sleep(6) or 200, lambda: 504]
    webhook.answer = lambda request: (answers.pop(0)() if answers else 200, {}, b"")
    host.watch(host.hook("a"), notify=webhook.url)
    assert host.ask("drill")["ok"]
    assert [message["stage"] for message in messages(webhook, 4)] == ["started", "started", "finished", "undone"]

    until(lambda: not children(host.process.pid))
    answers += [lambda: [os.kill(pid, signal.SIGKILL) for pid in children(host.process.pid)] and 503]
    host.imds.raise_event("terminate")
    assert [message["stage"] for message in messages(webhook, 7)[4:]] == ["started", "started", "finished"]


def test_webhooks_go_by_the_proxy(host, webhook):
    host.watch(notify="http://hooks.invalid/x", environment={"http_proxy": webhook.url})
    host.drain()
    messages(webhook, 2)
    assert webhook.requests[0].path == "http://hooks.invalid/x"


def test_https_checks_the_certificate(host, webhook):
    pem = host.folder / "server.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    make += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", host.folder / "key", "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, host.folder / "key")
    plain = webhook.get_request
    webhook.get_request = lambda: (context.wrap_socket((pair := plain())[0], server_side=True), pair[1])
    url = webhook.url.replace("http:", "https:")
    host.watch({"name": "trusted", "http": url, "env": {"SSL_CERT_FILE": str(pem)}}, {"name": "unknown", "http": url})
    hooks = host.drain()
    assert hooks["trusted"]["status"] == "ok"
    assert "CERTIFICATE_VERIFY_FAILED" in hooks["unknown"]["detail"]


def test_healthz_fails_from_the_start_of_a_drain_until_its_undo(host):
    port = free_port()
    hooks = host.hook("a", undo=host.gate("undo")), host.hook("save", events="rebalance")
    host.watch(*hooks, listen=f"127.0.0.1:{port}", undo_after=1)
    host.drain("rebalance")
    assert [get(port, "/healthz", method)[0] for method in ("GET", "HEAD", "OPTIONS")] == [200] * 3
    assert get(port, "/other")[0] == 404
    host.drain("stop", 0)
    assert get(port, "/healthz?from=alb")[0] == 503
    host.marked("undo begins")
    assert get(port, "/healthz")[0] == 503
    host.open("undo")
    host.logged("back in service")
    assert get(port, "/healthz")[0] == 200


def test_promtool_accepts_the_metrics(host, leave_out):
    promtool = TOP / ".tools/promtool/usr/bin/promtool"
    if not promtool.exists():
        leave_out("promtool comes from Debian's packages")
    port = free_port()
    host.watch({"name": 'say "é" \\ }', "command": "false"}, listen=f"127.0.0.1:{port}")
    idle = get(port, "/metrics")[1]
    host.drain()
    host.imds.fail("500")
    host.logged("blind to interruptions")
    drained = get(port, "/metrics")[1]
    for text in (idle, drained):
        subprocess.run([promtool, "check", "metrics"], input=text, text=True, check=True)
    values = dict(line.rsplit(" ", 1) for line in drained.splitlines() if line[0] != "#")
    assert values[r'spot_watcher_hook_results_total{hook="say \"é\" \\ }",run="drain",status="failed"}'] == "1"
    assert values['spot_watcher_notices_total{event="terminate"}'] == "1"
    assert values['spot_watcher_blind{source="interruptions"}'] == "1"
    assert float(values['spot_watcher_blind_seconds_total{source="interruptions"}']) > 0
    assert 60 < float(values["spot_watcher_deadline_left_seconds"]) <= 120


def test_slow_and_strange_clients_hold_nothing_up(host):
    port = free_port()
    host.watch(host.hook("a"), listen=f"127.0.0.1:{port}")
    for data in [b"GET /healthz HT"] * 200 + [b"\r\n\r\n", b"\xff" * 100_000, b"\x16\x03\x01\n\n"]:
        host.enter_context(socket.create_connection(("127.0.0.1", port))).send(data)
    assert get(port, "/healthz")[0] == 200
    assert host.drain()["a"]["status"] == "ok"
    assert len(list(Path(f"/proc/{host.process.pid}/fd").iterdir())) < 100


def test_healthz_fails_until_an_undo_has_worked(host):
    port = free_port()
    host.watch(host.hook("a", undo="test -e mended"), listen=f"127.0.0.1:{port}")
    assert not host.ask("drill")["ok"]
    assert get(port, "/healthz")[0] == 503
    (host.folder / "mended").touch()
    assert host.ask("undo")["ok"]
    assert get(port, "/healthz")[0] == 200


def test_a_hook_that_got_no_time_is_wrong_in_the_message_the_report_and_the_metrics(host, webhook):
    port = free_port()
    host.watch(
        host.hook("a", shell=host.gate("a")), host.hook("starved"), notify=webhook.url, listen=f"localhost:{port}"
    )
    host.imds.raise_event("terminate", 0)
    host.marked("a begins")
    host.process.send_signal(signal.SIGSTOP)
    host.open("a")
    time.sleep(10)
    host.process.send_signal(signal.SIGCONT)
    finished = messages(webhook, 2)[1]
    assert (finished["result"], finished["text"].endswith("1 of 2 hooks failed: starved")) == ("failed", True)
    assert [(hook["status"], hook["went_wrong"]) for hook in finished["hooks"]] == [("ok", False), ("skipped", True)]
    assert 'hook_failures_total{hook="starved",run="drain"} 1' in get(port, "/metrics")[1]
