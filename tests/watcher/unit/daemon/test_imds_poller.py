"""The IMDS client, the notice parsers and the simulator."""

import gc
import os
import time
import weakref
from http.client import HTTPConnection
from unittest import mock

import pytest

from plugins.module_utils._spot import notices
from plugins.module_utils._spot.imds import Imds, ImdsError, Reply, resolve_endpoint
from plugins.plugin_utils._watcher.config import settings
from plugins.plugin_utils._watcher.daemon.imds_poller import Poller, Source
from tests.support.faulty_imds import FAULTS, FaultyImds, OnIpv6, raw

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
    try:
        server = OnIpv6()
    except OSError:
        leave_out("this machine has no IPv6 loopback")
    with server:
        assert notices.read_identity(Imds(server.endpoint)) == (server.instance_id, "us-east-1")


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


@pytest.mark.parametrize("fault", sorted(set(FAULTS) - {"429"}))
def test_imdsv1_is_used_while_no_token_can_be_had_and_one_is_still_asked_for(server, fault, monkeypatch):
    server.tokens[""] = float("inf")
    server.fail(fault, "token")
    imds = Imds(server.endpoint, timeout=1)
    assert imds.get("instance-id").body == server.instance_id

    monkeypatch.setenv("AWS_EC2_METADATA_V1_DISABLED", "true")
    with pytest.raises(ImdsError):
        Imds(server.endpoint, timeout=0.3).get("instance-id")
    assert [method for method, _path in server.seen] == ["PUT", "GET", "PUT"]

    server.heal()
    imds._renew_at -= 60
    imds.get("instance-id")
    assert len(server.tokens) == 2


def test_where_a_token_is_required_the_error_is_the_token_calls_and_it_is_tried_at_each_poll(server, imds):
    server.fail("400", "token")
    for _ in range(2):
        with pytest.raises(ImdsError, match="the token call answered HTTP 400"):
            imds.get("instance-id")
    assert [method for method, _path in server.seen] == ["PUT", "GET"] * 2


@pytest.mark.parametrize(
    "reply",
    [
        b"HTTP/1.1 200 OK\r\nDate: Sat, 02 Jan 2027 12:00:00 GMT\r\nContent-Length: 3\r\n\r\ni-1",
        b"HTTP/1.1 200 OK\r\ndate: Sat, 02 Jan 2027 12:00:00 GMT\r\n"
        b"Transfer-Encoding: chunked\r\n\r\n3\r\ni-1\r\n0\r\n\r\n",
        b"HTTP/1.0 200 OK\nDate: Sat, 02 Jan 2027 12:00:00 GMT\n\ni-1",
    ],
    ids=["length", "chunked", "until closed"],
)
def test_a_reply_may_come_in_pieces_and_one_that_nearly_repeats_the_last_is_read_as_it_is(server, imds, reply):
    def send(data, step):
        def in_pieces(handler):
            for start in range(0, len(data), step):
                handler.connection.sendall(data[start : start + step])
                time.sleep(0.001)

        server.fail(in_pieces, "meta-data")
        return imds.get("instance-id")

    assert send(reply, 1000) == send(reply, 1) == ("i-1", NOON)
    assert send(reply.replace(b":00 GMT", b":07 GMT"), 1000) == ("i-1", NOON + 7)
    assert send(reply.replace(b"i-1", b"i-2"), 1000) == ("i-2", NOON)


def test_errors_never_quote_what_may_be_a_token(server, imds):
    server.fail(raw(b"s3cret-token\r\n"))
    with pytest.raises(ImdsError, match="the reply is not HTTP"):
        imds.get("instance-id")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_poll_leaves_nothing_for_the_garbage_collector(server, fault):
    """An error in a reference cycle would keep its frames, and with them the client and the reply."""
    gc.disable()
    try:
        for path in ("", "token", "spot/"):
            server.fail(fault, path)
            source = Source("interruptions", Imds(server.endpoint, timeout=0.2), notices.read_interruption, 1)
            source.poll()
            assert source.error
            client = weakref.ref(source.imds)
            del source
            assert client() is None, path
    finally:
        gc.enable()


def test_throttling_slows_the_polls_up_to_a_limit_and_errors_do_not_raise_their_rate(server):
    spot = Poller(settings.parse({"imds_endpoint": server.endpoint})).spot
    spot.imds.timeout = 20
    spot.poll()
    assert spot.poll() == 0.4
    server.fail("429")
    assert [spot.poll() for _ in range(5)] == [0.8, 1.6, 3.2, 4, 4]
    server.fail("500")
    spot.poll()
    assert spot.poll() == 0.8  # two requests, with the legacy item
    server.heal()
    assert spot.poll() == 0.4
    server.tokens.clear()
    assert spot.poll() == 0.4  # One new token delays nothing.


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


@pytest.mark.parametrize(("events", "rate"), [("terminate", 3.05), ("rebalance, maintenance", 3.725)])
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


def test_a_token_that_died_while_no_new_one_could_be_had_is_dropped(server, imds):
    imds.get("instance-id")
    server.tokens, imds._renew_at = {"": float("inf")}, 0
    server.fail("400", "token")
    assert imds.get("instance-id").body == server.instance_id
