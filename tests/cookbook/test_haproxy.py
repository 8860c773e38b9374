import csv
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import urlopen

import pytest

from tests.cookbook.support import ONE_WORKER, bring_back, recipe, running
from tests.support.host import free_port, until

pytestmark = ONE_WORKER


class SlowApp(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.may_answer.wait(30)
        self.send_response(200)
        self.end_headers()


@pytest.fixture
def app():
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowApp) as server:
        server.may_answer = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


class Balancer:
    def __init__(self, host, app):
        self.port, self.admin, self.operator = free_port(), free_port(), free_port()
        self.socket = f"TCP:127.0.0.1:{self.admin}"
        config = host.folder / f"haproxy-{self.port}.cfg"
        config.write_text(f"""
            global
                maxconn 100
                stats socket ipv4@127.0.0.1:{self.admin} level admin
                stats socket ipv4@127.0.0.1:{self.operator} level operator
            listen web
                mode http
                timeout connect 30s
                timeout client 30s
                timeout server 30s
                bind 127.0.0.1:{self.port}
                server haproxy 127.0.0.1:{app.server_port}
        \n""")
        host.enter_context(running("haproxy", "-db", "-f", config))
        until(lambda: self.ask("show info"))

    def ask(self, command):
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.admin)) as sock:
            sock.sendall(f"{command}\n".encode())
            return sock.makefile().read()
        return ""

    def __getitem__(self, column):
        return next(r for r in csv.DictReader(self.ask("show stat").splitlines()) if r["svname"] == "haproxy")[column]


@pytest.fixture
def balancers(host, app, leave_out):
    if not (shutil.which("haproxy") and shutil.which("socat")):
        leave_out("the HAProxy recipe, which needs haproxy and socat")
    return [Balancer(host, app), Balancer(host, app)]


def plan(balancers, **env):
    return recipe("haproxy", **{"SOCKETS": " ".join(balancer.socket for balancer in balancers), **env})


def test_a_drain_leaves_every_balancer_and_waits_for_a_request_in_flight(host, app, balancers):
    host.watch(*plan(balancers), {"name": "stop the app", "shell": host.mark("stopped")})
    with ThreadPoolExecutor() as pool:
        request = pool.submit(lambda: urlopen(f"http://127.0.0.1:{balancers[1].port}").status)
        until(lambda: balancers[1]["scur"] == "1")
        host.imds.raise_event("stop")
        host.logged("[let requests finish] starting")
        host.polled(20)
        assert [balancer["status"] for balancer in balancers] == ["MAINT", "MAINT"]
        assert host.marks == []
        app.may_answer.set()
    assert request.result() == 200
    assert host.report()["result"] == "ok"
    assert host.marks == ["stopped"]

    bring_back(host)
    assert [balancer["status"] for balancer in balancers] == ["no check", "no check"]


def test_a_drill_puts_back_only_what_it_took_out(host, balancers):
    balancers[0].ask("set server web/haproxy state maint")
    host.watch(*plan(balancers))
    assert host.ask("drill")["ok"]
    assert [balancer["status"] for balancer in balancers] == ["MAINT", "no check"]
    host.drain()
    assert balancers[1]["status"] == "MAINT"


def test_an_unknown_server_fails_the_drill_and_leaves_nothing_to_undo(host, balancers):
    host.watch(*plan(balancers, SERVER="web/typo"))
    report = host.ask("drill")
    assert not report["ok"]
    assert "no answer about web/typo" in report["hooks"][0]["output"]
    assert host.ask("status")["state"] == "watching"


def test_a_balancer_that_is_down_or_refuses_does_not_keep_the_host_in_the_others(host, balancers):
    down, refuses = (f"TCP:127.0.0.1:{port}" for port in (free_port(), balancers[0].operator))
    host.watch(*plan(balancers, SOCKETS=f"{down} {refuses} {balancers[1].socket}"))
    leave = host.drain()["leave HAProxy"]
    assert leave["status"] == "failed"
    assert "Connection refused" in leave["output"]
    assert "Permission denied" in leave["output"]
    assert [balancer["status"] for balancer in balancers] == ["no check", "MAINT"]
    bring_back(host)
    assert balancers[1]["status"] == "no check"
