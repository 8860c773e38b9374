import pytest

from plugins.module_utils._spot.imds import Imds
from plugins.modules.spot_notice_info import KEYS, watch
from tests.support.faulty_imds import FAULTS, FaultyImds


@pytest.fixture
def imds():
    with FaultyImds() as server:
        yield server


@pytest.fixture
def run(imds, clock):
    def run(*goals):
        result = dict.fromkeys(KEYS)
        return watch(Imds(imds.endpoint), result, list(goals), 30), result

    return run


def test_a_stale_notice_is_shown_but_is_no_interruption(imds, run):
    imds.raise_event("stop", -3600)
    failure, result = run()
    assert (failure, result["interrupted"], result["notice"]["stale"]) == (None, False, True)
    assert result["notice"]["seconds_left"] == pytest.approx(-3600, abs=30)


@pytest.mark.parametrize(("body", "expected"), [("2015-01-05T18:02:00Z", "2015-01-05T18:02:00Z"), ("soon", None)])
def test_the_legacy_time_alone_is_no_interruption(imds, run, body, expected):
    imds.items["spot/termination-time"] = body
    failure, result = run()
    assert (failure, result["interrupted"], result["termination_time"]) == (None, False, expected)


def test_the_longest_look_is_ten_requests_and_none_for_secrets(imds, run):
    imds.raise_event("terminate")
    imds.items["spot/instance-action"] = "garbage"
    imds.seen = []
    assert run()[1]["interrupted"]
    assert imds.requests == 10
    assert not [path for _, path in imds.seen if "iam" in path or "credentials" in path or "user-data" in path]


@pytest.mark.parametrize("fault", FAULTS)
def test_an_unreadable_notice_is_a_failure_and_not_calm(imds, run, fault):
    imds.fail(fault, "spot/instance-action")
    failure, result = run()
    assert failure.startswith("Cannot read instance metadata")
    assert result["interrupted"] is None


def test_a_fault_in_a_lesser_item_does_not_hide_the_notice(imds, run):
    imds.raise_event("terminate")
    imds.items["events/maintenance/scheduled"] = "{"
    failure, result = run()
    assert "events/maintenance/scheduled" in failure
    assert (result["interrupted"], result["maintenance"]) == (True, None)


def test_a_moment_of_throttling_is_ridden_out(imds, run, clock):
    imds.fail("429")
    clock.events[1] = imds.heal
    assert run()[0] is None


@pytest.mark.parametrize(("fault", "seconds"), [("403", 0), ("503", 1.5)])
def test_a_lasting_refusal_fails_soon(imds, run, clock, fault, seconds):
    imds.fail(fault)
    assert f"HTTP {fault}" in run()[0]
    assert clock.now == seconds


@pytest.mark.parametrize(
    ("goal", "event"),
    [
        ("interrupted", "hibernate"),
        ("rebalance", "rebalance"),
        ("maintenance", "maintenance"),
        ("scale_in", "scale_in"),
        ("maintenance", "terminate"),
    ],
)
def test_a_wait_ends_at_its_goal_or_an_interruption(imds, run, clock, goal, event):
    clock.events[4.5] = lambda: imds.raise_event(event)
    assert run(goal)[0] is None
    assert clock.now == 5


def test_other_news_and_stale_notices_do_not_end_a_wait(imds, run, clock):
    imds.raise_event("rebalance")
    imds.raise_event("terminate", -3600)
    assert "Waited 30 s for interrupted" in run("interrupted")[0]
    assert clock.now == 30


def test_a_wait_outlasts_an_outage(imds, run, clock):
    clock.events = {2: lambda: imds.fail("403"), 8: imds.heal}
    clock.events[9] = lambda: imds.raise_event("stop")
    assert run("interrupted")[0] is None


def test_a_wait_that_ends_blind_does_not_claim_calm(imds, run, clock):
    clock.events[2] = lambda: imds.fail("500")
    failure, result = run("interrupted")
    assert "HTTP 500" in failure
    assert result["interrupted"] is None
