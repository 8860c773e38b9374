import csv
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import urlopen

import pytest

from tests.cookbook.support import ONE_WORKER, action, bring_back, codes, recipe, running
from tests.support.host import free_port, until

pytestmark = ONE_WORKER


class SlowApp(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.may_answer.wait(30)
        self.send_response(200)
        self.end_headers()


@pytest.fixture
def app(leave_out):
    if not (shutil.which("haproxy") and shutil.which("socat")):
        leave_out("HAProxy, whose tests need haproxy and socat")
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowApp) as server:
        server.may_answer = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


class Balancer:
    """Its server `ours` is this host by its address. `theirs` is not, and gets no requests."""

    def __init__(self, host, app, ours="released-haproxy", check=""):
        self.port, self.admin, self.operator = free_port(), free_port(), free_port()
        self.socket, self.path = f"127.0.0.1:{self.admin}", host.folder / f"{self.port}.sock"
        self.host, self.ours = host, ours
        self.config = host.folder / f"haproxy-{self.port}.cfg"
        self.config.write_text(f"""
            global
                maxconn 100
                stats socket ipv4@127.0.0.1:{self.admin} level admin
                stats socket ipv4@127.0.0.1:{self.operator} level operator
                stats socket {self.path} level admin
            listen web
                mode http
                timeout connect 30s
                timeout client 30s
                timeout server 30s
                option httpchk GET /healthz
                bind 127.0.0.1:{self.port}
                server {ours} 127.0.0.1:{app.server_port} {check}
                server theirs 127.0.0.2:{app.server_port} weight 0
        \n""")
        self.start()

    def start(self):
        self.process = self.host.enter_context(running("haproxy", "-db", "-f", self.config))
        until(lambda: self.ask("show info"))

    def ask(self, command):
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.admin)) as sock:
            sock.sendall(f"{command}\n".encode())
            return sock.makefile().read()
        return ""

    def __getitem__(self, column):
        return self.row(self.ours)[column]

    def row(self, server):
        return next(row for row in csv.DictReader(self.ask("show stat").splitlines()) if row["svname"] == server)


@pytest.fixture
def balancers(host, app):
    return [Balancer(host, app), Balancer(host, app)]


def leave(*sockets, **options):
    return action("haproxy", sockets=[getattr(each, "socket", each) for each in sockets], **options)


def released(balancers):
    return recipe("released-haproxy", SOCKETS=" ".join(f"TCP:{balancer.socket}" for balancer in balancers))


@pytest.mark.parametrize("plan", [lambda both: [leave(both[0], str(both[1].path))], released], ids=["now", "1.0.0"])
def test_a_drain_leaves_every_balancer_and_waits_for_a_request_in_flight(host, app, balancers, plan):
    host.watch(*plan(balancers), {"name": "stop the app", "shell": host.mark("stopped")})
    with ThreadPoolExecutor() as pool:
        request = pool.submit(lambda: urlopen(f"http://127.0.0.1:{balancers[1].port}").status)
        until(lambda: balancers[1]["scur"] == "1")
        host.imds.raise_event("stop")
        until(lambda: [balancer["status"] for balancer in balancers] == ["MAINT", "MAINT"])
        host.polled(20)
        assert host.marks == []
        app.may_answer.set()
    assert request.result() == 200
    assert host.report()["result"] == "ok"
    assert host.marks == ["stopped"]
    assert balancers[0].row("theirs")["status"] != "MAINT"

    bring_back(host)
    assert [balancer["status"] for balancer in balancers] == ["no check", "no check"]


def test_a_server_is_found_by_the_instance_id_that_the_host_has_now(host, app):
    balancer = Balancer(host, app, ours=host.imds.instance_id)
    balancer.ask(f"set server web/{balancer.ours} addr 127.0.0.3")
    host.watch(leave(balancer))
    assert codes(host) == []
    assert host.drain()["haproxy"]["status"] == "ok"
    assert balancer["status"] == "MAINT"


def test_a_drill_puts_each_server_back_as_it_found_it(host, app, balancers):
    balancers.append(Balancer(host, app))
    for balancer, state in zip(balancers[:2], ["maint", "drain"], strict=True):
        balancer.ask(f"set server web/{balancer.ours} state {state}")
    host.watch(leave(*balancers))
    assert host.ask("drill")["ok"]
    assert [balancer["status"] for balancer in balancers] == ["MAINT", "DRAIN", "no check"]


def test_an_unknown_server_is_an_error_and_leaves_nothing_to_undo(host, balancers):
    host.watch(leave(*balancers, server="web/typo"))
    assert set(codes(host)) == {"not_a_member"}
    report = host.ask("drill")
    assert not report["ok"]
    assert "has no server web/typo" in report["hooks"][0]["detail"]
    assert host.ask("status")["state"] == "watching"


def test_a_balancer_that_is_down_or_refuses_does_not_keep_the_host_in_the_others(host, balancers):
    host.watch(leave(f"127.0.0.1:{free_port()}", f"127.0.0.1:{balancers[0].operator}", balancers[1]))
    assert codes(host) == ["unreachable", "api_denied"]
    hook = host.drain()["haproxy"]
    assert hook["status"] == "failed"
    assert "Connection refused" in hook["detail"]
    assert "Permission denied" in hook["detail"]
    assert [balancer["status"] for balancer in balancers] == ["no check", "MAINT"]
    bring_back(host)
    assert balancers[1]["status"] == "no check"


def test_a_balancer_that_starts_again_during_the_wait_is_left_again(host, app, balancers):
    host.watch(leave(*balancers))
    with ThreadPoolExecutor() as pool:
        pool.submit(urlopen, f"http://127.0.0.1:{balancers[1].port}")
        until(lambda: balancers[1]["scur"] == "1")
        host.imds.raise_event("stop")
        until(lambda: [balancer["status"] for balancer in balancers] == ["MAINT", "MAINT"])
        host.kill(balancers[0].process)
        balancers[0].start()
        until(lambda: balancers[0]["status"] == "MAINT")
        app.may_answer.set()
    assert host.report()["result"] == "ok"


def test_the_undo_waits_for_a_health_check_that_asks_the_watcher(host, app):
    port = free_port()
    balancer = Balancer(host, app, check=f"check port {port} inter 100ms")
    host.watch(leave(balancer), listen=f"127.0.0.1:{port}")
    until(lambda: balancer["status"] == "UP")
    assert host.ask("drill")["ok"]
    assert balancer["status"] == "UP"
