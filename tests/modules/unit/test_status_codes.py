import pytest

from plugins.module_utils._spot.status_codes import CODES, parse_request

# (phase, interrupted, cause) -> codes
EXPECTED = {
    ("pending", False, None): "pending-evaluation pending-fulfillment",
    ("holding", False, "capacity"): "capacity-not-available capacity-oversubscribed",
    ("holding", False, "price"): "price-too-low",
    ("holding", False, "schedule"): "not-scheduled-yet",
    ("holding", False, "constraint"): (
        "az-group-constraint launch-group-constraint placement-group-constraint constraint-not-fulfillable"
    ),
    ("running", False, None): "fulfilled",
    ("running", False, "user"): "request-canceled-and-instance-running",
    ("leaving", True, None): "marked-for-stop marked-for-termination marked-for-hibernation",
    ("leaving", True, "experiment"): "marked-for-stop-by-experiment",
    ("stopped", True, "capacity"): "instance-stopped-no-capacity instance-stopped-capacity-oversubscribed",
    ("stopped", True, "price"): "instance-stopped-by-price",
    ("stopped", True, "experiment"): "instance-stopped-by-experiment",
    ("stopped", False, "user"): "instance-stopped-by-user",
    ("terminated", True, "capacity"): "instance-terminated-no-capacity instance-terminated-capacity-oversubscribed",
    ("terminated", True, "price"): "instance-terminated-by-price",
    ("terminated", True, "schedule"): "instance-terminated-by-schedule",
    ("terminated", True, "constraint"): "instance-terminated-launch-group-constraint",
    ("terminated", True, "experiment"): "instance-terminated-by-experiment",
    ("terminated", False, None): "instance-terminated-by-service",
    ("terminated", False, "user"): "instance-terminated-by-user spot-instance-terminated-by-user",
    ("cancelled", False, "user"): "canceled-before-fulfillment",
    ("cancelled", False, "schedule"): "schedule-expired",
    ("failed", False, "error"): "bad-parameters system-error limit-exceeded",
}


def request(code, state="open", kind="one-time"):
    return parse_request({"SpotInstanceRequestId": "sir-1", "Status": {"Code": code}, "State": state, "Type": kind})


def test_every_known_code_has_its_meaning_and_one_line_of_advice():
    assert {code: meaning[:3] for code, meaning in CODES.items()} == {
        code: meaning for meaning, codes in EXPECTED.items() for code in codes.split()
    }
    assert all(meaning.advice.endswith(".") and "\n" not in meaning.advice for meaning in CODES.values())


@pytest.mark.parametrize(
    ("code", "meaning"),
    [
        ("marked-for-termination-by-experiment", ("leaving", True, "experiment")),
        ("instance-hibernated-no-capacity", ("stopped", True, "capacity")),
        ("instance-hibernated-by-user", ("stopped", False, "user")),
        ("instance-terminated-by-meteor", ("terminated", True, None)),
        ("pending-approval", ("pending", False, None)),
        ("rack-group-constraint", ("holding", False, "constraint")),
        ("something-else", ("unknown", False, None)),
        ("", ("unknown", False, None)),
    ],
)
def test_a_new_code_is_placed_by_its_family(code, meaning):
    found = request(code)
    assert (found.phase, found.interrupted, found.cause) == meaning
    assert found.advice


@pytest.mark.parametrize(
    ("code", "state", "phase"),
    [
        ("limit-exceeded", "open", "holding"),
        ("limit-exceeded", "closed", "failed"),
        ("capacity-not-available", "closed", "failed"),
        ("price-too-low", "cancelled", "cancelled"),
        ("pending-evaluation", "cancelled", "cancelled"),
    ],
)
def test_only_an_open_request_is_pending_or_holding(code, state, phase):
    assert request(code, state).phase == phase


@pytest.mark.parametrize(
    ("code", "state", "kind", "reopens", "ended"),
    [
        ("instance-terminated-no-capacity", "open", "persistent", True, False),
        ("instance-terminated-no-capacity", "closed", "one-time", False, True),
        ("instance-terminated-by-user", "open", "persistent", True, False),
        ("instance-terminated-by-user", "cancelled", "persistent", False, True),
        ("instance-stopped-by-price", "disabled", "persistent", True, False),
        ("instance-stopped-by-user", "disabled", "persistent", False, False),
        ("instance-stopped-by-user", "cancelled", "persistent", False, True),
        ("marked-for-stop", "active", "persistent", True, False),
        ("marked-for-termination", "active", "one-time", False, False),
        ("marked-for-termination", "cancelled", "persistent", False, False),
        ("request-canceled-and-instance-running", "cancelled", "persistent", False, False),
        ("fulfilled", "active", "persistent", False, False),
        ("bad-parameters", "failed", "persistent", False, True),
        ("something-else", "closed", "one-time", False, True),
    ],
)
def test_reopening_and_ending_follow_the_life_cycle(code, state, kind, reopens, ended):
    found = request(code, state, kind)
    assert (found.reopens, found.ended) == (reopens, ended)


def test_a_request_with_no_status_yet_is_unknown():
    found = parse_request({"SpotInstanceRequestId": "sir-1"})
    assert (found.phase, found.updated, found.instance_id, found.tags) == ("unknown", None, None, {})
