import pytest

from plugins.plugin_utils._watcher.actions.job import Job
from plugins.plugin_utils._watcher.config.hooks import parse_hooks
from plugins.plugin_utils._watcher.context import Context
from plugins.plugin_utils._watcher.core.planner import Plan, window, worst_case
from plugins.plugin_utils._watcher.system import clock


def slots(*hooks, without=(), deadline=120, end=115):
    parsed = parse_hooks([{"name": name, "command": "x", **keys} for name, keys in zip("abcd", hooks)])
    plan = Plan(parsed, {hook.name for hook in parsed} - set(without))
    return {slot.name: (round(slot.start, 3), round(slot.limit, 3)) for slot in worst_case(plan, deadline, end)}


@pytest.mark.parametrize(("left", "expected"), [(120, 115), (16, 11), (12, 10), (0, 10), (-500, 10)])
def test_the_window_is_never_under_ten_seconds(left, expected):
    assert window(left, 5) == expected


def test_a_hook_leaves_the_reserves_of_the_chain_behind_it():
    assert slots({}, {"reserve": 20}, {}) == {"a": (0, 90), "b": (90, 110), "c": (110, 115)}


def test_only_the_longest_chain_counts():
    found = slots({}, {"reserve": 10}, {"after": "a", "reserve": 30}, {"after": ["b", "c"]})
    assert found == {"a": (0, 80), "b": (80, 110), "c": (80, 110), "d": (110, 115)}


def test_reserves_that_do_not_fit_shrink_in_proportion_and_only_in_their_chain():
    found = slots({"reserve": 10}, {"reserve": 30}, {"after": []}, {"reserve": 2}, end=10)
    assert found == {"a": (0, 2.5), "b": (2.5, 10), "c": (0, 8), "d": (8, 10)}


def test_a_reserve_of_nothing_still_gets_a_turn():
    assert slots({}, {"reserve": 0}) == {"a": (0, 114), "b": (114, 115)}


def test_a_hook_that_is_left_out_passes_on_its_after_and_reserves_nothing():
    assert slots({}, {"reserve": 50}, {}, without="b") == {"a": (0, 110), "c": (110, 115)}


def test_a_late_start_never_eats_a_reserve():
    assert slots({"start_at_seconds_left": 30}, {}) == {"a": (90, 110), "b": (110, 115)}
    assert slots({"start_at_seconds_left": 1}, {}) == {"a": (105, 110), "b": (110, 115)}


@pytest.mark.parametrize(
    ("limit", "timeout", "term", "kill"),
    [(100, None, 98, 99.95), (100, 10, 10, 12), (100, 99, 98, 99.95), (1, None, 0.5, 0.95)],
)
def test_sigkill_follows_sigterm_and_respects_the_windows_limit(monkeypatch, limit, timeout, term, kill):
    monkeypatch.setattr(clock, "now", lambda: 0)
    job = Job("a", Context(), limit, timeout)
    assert (job.stop_at, job.kill_at) == pytest.approx((term, kill))
