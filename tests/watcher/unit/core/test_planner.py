import pytest

from plugins.plugin_utils._watcher.actions.job import Job
from plugins.plugin_utils._watcher.config.hooks import parse_hooks
from plugins.plugin_utils._watcher.context import Context
from plugins.plugin_utils._watcher.core.planner import Plan, window, worst_case
from plugins.plugin_utils._watcher.system import clock


def slots(*hooks, without=(), deadline=120, end=115):
    raw = []
    for number, keys in enumerate(hooks):
        name = "abcd"[number] if len(hooks) <= 4 else str(number)
        action = {} if "wait_for" in keys else {"command": "x"}
        raw.append({"name": name, **action, **keys})
    parsed = parse_hooks(raw)
    plan = Plan(parsed, {hook.name for hook in parsed} - set(without), end)
    return {slot.name: (round(slot.start, 3), round(slot.limit, 3)) for slot in worst_case(plan, deadline, end)}


@pytest.mark.parametrize(("left", "expected"), [(120, 115), (16, 11), (12, 10), (0, 10), (-500, 10)])
def test_the_window_is_never_under_ten_seconds(left, expected):
    assert window(left, 5) == expected


def test_a_hook_leaves_the_reserves_of_the_chain_behind_it():
    assert slots({}, {"reserve": 20}, {}) == {"a": (0, 80), "b": (80, 100), "c": (100, 115)}


def test_only_the_longest_chain_counts():
    found = slots({}, {"reserve": 10}, {"after": "a", "reserve": 30}, {"after": ["b", "c"]})
    assert found == {"a": (0, 70), "b": (70, 100), "c": (70, 100), "d": (100, 115)}


def test_unset_reserves_share_a_third_of_the_window_and_get_a_second_at_least():
    assert slots(*[{}] * 24)["0"] == (0, round(115 * 2 / 3, 3))
    assert slots(*[{}] * 61)["0"] == (0, 55)
    assert slots({}, {}, end=30) == {"a": (0, 20), "b": (20, 30)}


def test_unset_reserves_take_only_what_the_set_ones_leave():
    assert slots({}, {"reserve": 105}, {}) == {"a": (0, 5), "b": (5, 110), "c": (110, 115)}


def test_a_hook_reserves_no_more_than_its_timeout_lets_it_use():
    assert slots({}, {"timeout": 3}) == {"a": (0, 110), "b": (110, 115)}


def test_a_known_wait_is_reserved_outside_the_third():
    assert slots({}, {"wait_for": {"seconds": 50}}, {}) == {"a": (0, 48), "b": (48, 100), "c": (100, 115)}


def test_a_wait_is_kept_whole_if_it_fits_and_never_starves_the_work_if_it_does_not():
    assert slots({"wait_for": {"seconds": 100}}, {}, {})["a"] == (0, 102)
    found = slots({"wait_for": {"seconds": 20}}, {}, {}, end=25)
    assert all(limit - start > 3.4 for start, limit in found.values())
    assert slots({}, {"wait_for": {"seconds": 120}})["a"][1] > 12


def test_reserves_that_do_not_fit_shrink_in_proportion_and_only_in_their_chain():
    found = slots({"reserve": 10}, {"reserve": 30}, {"after": []}, {"reserve": 2}, end=10)
    assert found == {"a": (0, 2.5), "b": (2.5, 10), "c": (0, 8), "d": (8, 10)}


def test_a_reserve_of_nothing_still_gets_a_turn():
    assert slots({}, {"reserve": 0}) == {"a": (0, 114), "b": (114, 115)}


def test_a_hook_that_is_left_out_passes_on_its_after_and_reserves_nothing():
    assert slots({}, {"reserve": 50}, {}, without="b") == {"a": (0, 100), "c": (100, 115)}


def test_a_late_start_never_eats_a_reserve():
    assert slots({"start_at_seconds_left": 40}, {}) == {"a": (80, 100), "b": (100, 115)}
    assert slots({"start_at_seconds_left": 1}, {}) == {"a": (85, 100), "b": (100, 115)}


@pytest.mark.parametrize(
    ("limit", "timeout", "term", "kill"),
    [(100, None, 98, 99.95), (100, 10, 10, 12), (100, 99, 98, 99.95), (1, None, 0.5, 0.95)],
)
def test_sigkill_follows_sigterm_and_respects_the_windows_limit(monkeypatch, limit, timeout, term, kill):
    monkeypatch.setattr(clock, "now", lambda: 0)
    job = Job("a", Context(), limit, timeout)
    assert (job.stop_at, job.kill_at) == pytest.approx((term, kill))
