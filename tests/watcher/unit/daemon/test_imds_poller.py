"""The IMDS client, the notice parsers and the simulator."""

import os
import socket
from http.client import HTTPConnection
from unittest import mock

import pytest

from plugins.module_utils._spot import notices
from plugins.module_utils._spot.imds import Imds, ImdsError, Reply, resolve_endpoint
from plugins.plugin_utils._watcher.config import settings
from plugins.plugin_utils._watcher.daemon.imds_poller import Poller
from tests.support.faulty_imds import FAULTS, FaultyImds, raw

NOON = 1798891200.0  # 2027-01-02T12:00:00Z


@pytest.fixture
def server():
    with FaultyImds() as server:
        server.seen = []
        yield server


@pytest.fixture
def imds(server):
    return Imds(server.endpoint, timeout=20)


@pytest.mark.parametrize(
    ("given", "environ", "expected"),
    [
        (None, {}, ("169.254.169.254", 80)),
        (None, {"AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE": "IPv6"}, ("fd00:ec2::254", 80)),
        (None, {"AWS_EC2_METADATA_SERVICE_ENDPOINT": "http://[::1]:81/"}, ("::1", 81)),
        (" 127.0.0.1:82 ", {"AWS_EC2_METADATA_SERVICE_ENDPOINT": "http://[::1]:81/"}, ("127.0.0.1", 82)),
    ],
)
def test_the_endpoint_is_worked_out_without_connecting(given, environ, expected):
    with mock.patch.dict(os.environ, environ, clear=True):
        assert resolve_endpoint(given) == expected


def test_ipv6(leave_out):
    class OnIpv6(FaultyImds):
        address_family = socket.AF_INET6

        def server_bind(self):
            self.server_address = ("::1", 0)
            super().server_bind()

    try:
        server = OnIpv6()
    except OSError:
        leave_out("this machine has no IPv6 loopback")
    with server:
        assert notices.read_identity(Imds(f"[::1]:{server.server_address[1]}")) == (server.instance_id, "us-east-1")


def test_a_token_is_reused_and_a_rejected_one_is_renewed_at_once(server, imds):
    imds.get("instance-id")
    imds.get("instance-id")
    server.tokens.clear()
    assert imds.get("instance-id").body == server.instance_id
    assert [method for method, _path in server.seen] == ["PUT", "GET", "GET", "GET", "PUT", "GET"]


def test_a_token_is_renewed_before_it_expires(server, imds):
    imds.get("instance-id")
    imds._renew_at -= 21_500
    imds.get("instance-id")
    assert [method for method, _path in server.seen] == ["PUT", "GET", "PUT", "GET"]


@pytest.mark.parametrize("status", [403, 404, 405])
def test_imdsv1_is_used_where_tokens_are_not_supported(server, imds, status, monkeypatch):
    server.tokens[""] = float("inf")
    server.fail(lambda handler: handler.answer(status), "token")
    assert imds.get("instance-id").body == server.instance_id
    monkeypatch.setenv("AWS_EC2_METADATA_V1_DISABLED", "true")
    with pytest.raises(ImdsError):
        Imds(server.endpoint).get("instance-id")


@pytest.mark.parametrize("fault", sorted(set(FAULTS) - {"403", "405"}))
def test_no_other_trouble_with_the_token_leads_to_imdsv1(server, fault):
    server.tokens[""] = float("inf")
    server.fail(fault, "token")
    with pytest.raises(ImdsError):
        Imds(server.endpoint, timeout=0.3).get("instance-id")
    assert "GET" not in [method for method, _path in server.seen]


def test_errors_never_quote_what_may_be_a_token(server, imds):
    server.fail(raw(b"s3cret-token\r\n"))
    with pytest.raises(ImdsError, match="the reply is not HTTP"):
        imds.get("instance-id")


def test_throttling_slows_the_polls_up_to_a_limit_and_errors_do_not_raise_their_rate(server):
    spot = Poller(settings.parse({"imds_endpoint": server.endpoint})).spot
    spot.imds.timeout = 20
    spot.poll()
    assert spot.poll() == 0.4
    server.fail("429")
    assert [spot.poll() for _ in range(5)] == [0.8, 1.6, 3.2, 4, 4]
    server.fail("500")
    assert spot.poll() == 0.8  # two requests, with the legacy item
    server.heal()
    assert spot.poll() == 0.4


@pytest.mark.parametrize("fault", ["401", "500", "HTML"])
def test_no_fault_takes_the_rate_past_four_a_second_or_leaves_a_source_blind_for_long(server, fault):
    server.fail(fault, "meta-data")
    rate = 0
    for source in Poller(settings.parse({"imds_endpoint": server.endpoint})).polled:
        source.imds.timeout = 20
        source.poll()
        before = source.imds.requests
        pause = source.poll()
        rate += (source.imds.requests - before) / pause
        assert pause <= 15
    assert rate <= 4


@pytest.mark.parametrize(("events", "rate"), [("terminate", 3.05), ("rebalance, maintenance", 3.3)])
def test_the_default_rate_is_under_four_requests_a_second(events, rate):
    sources = Poller(settings.parse({"hooks": {"name": "a", "command": "x", "events": events}}))
    assert sum(1 / source.interval for source in sources.polled) == pytest.approx(rate)


@pytest.mark.parametrize(
    ("body", "action", "seconds_left"),
    [
        ('{"action": "stop", "time": "2027-01-02T12:01:40Z"}', "stop", 100),
        ('{"action": "Hibernate", "time": "2027-01-02t11:30:00.5-00:30"}', "hibernate", 0.5),
        ('{"action": "vaporise", "time": "2027-01-02T11:59:00Z"}', "terminate", -60),
        ('{"action": "stop", "time": "2027-13-45T12:00:00Z"}', "stop", 120),
        ('{"action": "stop", "time": "0001-01-01T00:00:00+01:00"}', "stop", 120),
        ('{"action": "stop", "time": "9999-12-31T23:59:59-23:59"}', "stop", 120),
        ('{"action": "stop", "time": 5}', "stop", 120),
        ('{"action": "stop"}', "stop", 120),
    ],
)
def test_notices(body, action, seconds_left):
    notice = notices.parse_instance_action(Reply(body, NOON))
    assert (notice.action, notice.seconds_left) == (action, seconds_left)


@pytest.mark.parametrize(
    "body", ["", "none", "[]", "{}", '{"action": ""}', '{"action": 1}', '"stop"', "[" * 60_000], ids=range(8)
)
def test_what_is_not_a_notice(body):
    with pytest.raises(ImdsError):
        notices.parse_instance_action(Reply(body, NOON))


def test_with_no_date_header_the_local_clock_is_used(server, imds, monkeypatch):
    server.fail(raw(b'HTTP/1.0 200 OK\r\n\r\n{"action": "stop", "time": "2027-01-02T12:01:00Z"}'), "spot/")
    monkeypatch.setattr("time.time", lambda: NOON)
    assert notices.read_interruption(imds).seconds_left == 60


def test_maintenance_dates_may_be_short_and_finished_events_may_be_listed(server, imds):
    server.items["events/maintenance/scheduled"] = """[
        {"NotBefore": "2 Jan 2027 12:00:00 GMT", "State": "active", "EventId": "e-1"},
        {"NotBefore": "01 Jan 2027 12:00:00 GMT", "State": "completed", "EventId": "e-2"}]"""
    assert [(e.id, e.not_before, e.not_after) for e in notices.read_maintenance(imds)] == [("e-1", NOON, None)]


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", "/latest/meta-data/instance-id", {}, 401),
        ("GET", "/latest/api/token", {}, 405),
        ("PUT", "/latest/api/token", {}, 400),
        ("PUT", "/latest/api/token", {"X-aws-ec2-metadata-token-ttl-seconds": "21601"}, 400),
        ("PUT", "/latest/api/token", {"X-aws-ec2-metadata-token-ttl-seconds": "1", "X-Forwarded-For": "x"}, 403),
        ("POST", "/simulate/explode", {}, 400),
    ],
)
def test_the_simulator_refuses_as_imds_does(server, method, path, headers, status):
    connection = HTTPConnection(*server.server_address)
    connection.request(method, path, headers=headers)
    with connection.getresponse() as reply:
        assert (reply.status, reply.will_close, "Date" in reply.headers) == (status, True, True)
    assert server.server_address[0] == "127.0.0.1"
