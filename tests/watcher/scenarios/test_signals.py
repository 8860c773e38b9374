"""No signal is doubled, dropped or starved, whatever its source and whatever comes before it."""

import pytest

from plugins.module_utils._spot.times import format_time
from tests.support.world import LIFECYCLE, MAINTENANCE, NOTICE, REBALANCE, World

ALL = ["terminate", "stop", "hibernate", "scale_in", "maintenance", "shutdown"]
ALWAYS = {"name": "a", "events": ALL}
WARNED = {"name": "r", "events": "rebalance"}
STOPS_APP = {"name": "app", "systemd": {"stop": "app"}}
HANGS = 100_000


# The same departure never reruns a finished hook.


@pytest.mark.parametrize("after_the_deadline", [-60, -1, 1, 300])
def test_a_shutdown_only_adds_the_hooks_that_have_not_run(after_the_deadline):
    with World(ALWAYS, {"name": "last", "events": "shutdown"}, takes={"last": 8}) as world:
        world.announce("terminate", then=120 + after_the_deadline)
        assert world.shut_down()["result"] == "ok"
        assert world.ran == ["a", "last"]
        assert world.stages == ["started", "finished", "updated", "finished"]
        (report,) = world.reports
        assert (report["events"], len(report["hooks"])) == (["terminate", "shutdown"], 2)


@pytest.mark.parametrize("stamped", [True, False])
@pytest.mark.parametrize(("event", "left"), [("hibernate", 0), ("stop", 120)])
def test_a_notice_heard_again_by_trigger_is_the_same_one(event, left, stamped):
    with World("a") as world:
        issued_at = world.wall
        world.announce(event, left, then=12)
        assert world.trigger(event, issued_at if stamped else None)["result"] == "ok"
        world.run(200)
        assert (world.ran, world.reports[0]["deadline"]) == (["a"], format_time(issued_at + left))


@pytest.mark.parametrize("route", ["metadata", "trigger"])
def test_hearing_of_a_hibernation_late_does_not_swallow_the_next_interruption(route):
    with World("a") as world:
        issued_at = world.wall
        world.imds.blind = True
        if route == "metadata":
            world.trigger("hibernate", issued_at)
            world.announce("hibernate", 0)
        world.run(100)
        if route == "metadata":
            world.imds.blind = False
        else:
            world.trigger("hibernate", issued_at)
        world.run(60)
        assert world.ran == ["a"]
        world.trigger("stop", world.wall)
        world.run(10)
        assert world.ran == ["a", "a"]


def test_a_trigger_then_the_notice_then_a_reboot_is_one_drain():
    with World("a", "b", takes={"b": 30}) as world:
        world.trigger("terminate", world.wall)
        world.run(0.3)
        world.announce("terminate", then=5)
        world.reboot(off_for=20)
        world.run(60)
        assert [(entry.name, entry.status) for entry in world.history] == [("a", "ok"), ("b", "lost"), ("b", "ok")]
        assert (world.stages, world.phase) == (["started", "finished"], "drained")


@pytest.mark.parametrize("event", ["scale_in", "maintenance"])
@pytest.mark.parametrize("first", ["trigger", "metadata"])
def test_any_signal_is_one_departure_by_both_routes(event, first):
    with World(ALWAYS) as world:
        routes = [lambda: world.trigger(event), lambda: world.announce(event, 500)]
        for route in routes if first == "trigger" else reversed(routes):
            route()
            world.run(300)
        assert world.ran == ["a"]


def test_a_journal_that_ends_just_after_a_run_record_runs_each_hook_once():
    with World("a", "b") as world:
        world.announce("terminate", then=0.4)
        world.kill_everything()
        journal = world.folder / "progress.jsonl"
        journal.write_text(journal.read_text().partition('{"type":"event"')[0])
        world.history.clear()
        for _ in range(2):
            world.start()
            world.run(5)
        assert (world.ran, [run.id for run in world.engine.state.runs]) == (["a", "b"], [1])


def test_an_old_notice_that_flickers_or_loses_its_time_is_not_news():
    with World("a") as world:
        world.announce("terminate", then=400)
        notice = world.imds.items[NOTICE]
        world.withdraw(NOTICE, then=5)
        for form in (notice, '{"action": "terminate"}'):
            world.imds.items[NOTICE] = form
            world.run(200)
        world.run(1000)
        assert world.ran == ["a", "undo a"]


# One answer to "is it over?" starts a drain and ends it.


@pytest.mark.parametrize("phase", [0, 0.3, 0.6, 0.9])
def test_a_maintenance_window_that_closes_while_it_is_listed_is_one_drain_and_one_undo(phase):
    with World(ALWAYS, takes={"a": 0.01, "undo a": 0.01}) as world:
        world.run(phase)
        world.schedule(opens_in=700, open_for=1000, then=3000)
        assert (world.ran, world.stages) == (["a", "undo a"], ["started", "finished", "undone"])


@pytest.mark.parametrize("ending", ["AWS ends it", "a boot"])
def test_a_scheduled_event_with_no_end_stays_active(ending):
    with World(ALWAYS) as world:
        world.schedule(opens_in=300, then=30)
        world.reboot(off_for=30)  # before its time, so this was not it
        world.run(50_000)
        assert (world.ran, world.phase) == (["a"], "drained")
        world.withdraw(MAINTENANCE) if ending == "AWS ends it" else world.reboot(off_for=60)
        world.run(1000)
        assert world.ran == ["a", "undo a"]


@pytest.mark.parametrize("event", ["maintenance", "scale_in"])
def test_a_host_that_returned_blind_drains_again_when_its_signal_shows(event):
    with World(ALWAYS) as world:
        world.schedule(opens_in=500) if event == "maintenance" else world.lifecycle("Warmed:Running")
        world.run(30)
        world.imds.blind = True
        world.reboot(off_for=30)
        world.run(590)
        assert (world.phase, world.status["signals"][0]["standing"]) == ("verifying", "unknown")
        world.run(1000)
        assert world.ran == ["a", "undo a"]
        world.imds.blind = False
        world.run(15)
        assert world.ran == ["a", "undo a", "a"]


@pytest.mark.parametrize("soft", [False, True])
def test_a_stop_notice_first_seen_after_the_boot_that_followed_it_is_stale(soft):
    with World("a") as world:
        world.imds.blind = True
        world.announce("stop", then=121)
        world.imds.blind = False
        world.reboot(off_for=60, soft=soft)
        world.run(1000)
        assert world.history == []


def test_a_warning_issued_before_a_return_and_delivered_after_it_drains():
    with World("a") as world:
        world.announce("terminate")
        world.until(lambda: "undo a" in world.ran, 800)
        issued_at = world.wall - 3
        world.run(3)
        assert world.trigger("terminate", issued_at)["ignored"] is None
        assert world.ran == ["a", "undo a", "a"]


def test_a_flicker_after_a_boot_does_not_put_back_a_host_that_is_still_leaving():
    with World("a") as world:
        world.announce("terminate", then=5)
        world.reboot(off_for=20)
        world.withdraw(NOTICE, then=60)
        assert (world.ran, world.phase) == (["a"], "drained")


# Old work is saved again.


@pytest.mark.parametrize(("minutes", "ran"), [(1.5, ["a"]), (2.5, ["a", "a"]), (70, ["a", "a"])])
def test_an_interruption_long_after_a_drain_ended_gets_a_second_one(minutes, ran):
    with World(ALWAYS, {"name": "m", "events": "maintenance"}) as world:
        world.schedule(opens_in=300, open_for=7200)
        world.until(lambda: world.reports)
        world.run(minutes * 60)
        world.announce("terminate", then=60)
        assert [name for name in world.ran if name != "m"] == ran
        assert (world.ran.count("m"), len(world.reports)) == (1, len(ran))


@pytest.mark.parametrize(("after_the_deadline", "ran"), [(100, ["a"]), (130, ["a", "a"])])
def test_after_an_interruption_the_two_minutes_count_from_its_deadline(after_the_deadline, ran):
    with World("a") as world:
        world.announce("terminate", then=120 + after_the_deadline)
        world.announce("scale_in", then=10)
        assert world.ran == ran


def test_a_second_shutdown_after_a_boot_that_was_never_verified_drains_again():
    with World(ALWAYS) as world:
        world.shut_down()
        world.imds.blind = True
        world.reboot(off_for=30)
        world.run(60)
        world.shut_down()
        assert world.ran == ["a", "a"]


# An interruption's deadline is the drain's.


def test_an_interruption_late_in_a_scale_in_gives_its_hooks_their_reserve():
    checkpoint = {"name": "checkpoint", "events": "terminate", "reserve": 30}
    with World("a", checkpoint, takes={"a": HANGS, "checkpoint": 25}) as world:
        world.lifecycle("Terminated")
        world.until(lambda: world.history)
        world.run(113.5)
        world.announce("terminate", then=130)
        assert [entry.status for entry in world.history] == ["timed_out", "ok"]


@pytest.mark.parametrize("gap", [-3, 0, 3])
def test_an_open_maintenance_window_does_not_shorten_an_interruption(gap):
    with World(ALWAYS, takes={"a": 100}) as world:
        if gap < 0:
            world.announce("terminate", then=-gap)
        world.schedule(opens_in=-60, open_for=7200)
        if gap > 0:
            world.until(lambda: world.history)
            world.run(gap)
        if gap >= 0:
            world.announce("terminate")
        world.run(120)
        assert [entry.status for entry in world.history] == ["ok"]


def test_a_notice_that_replaces_a_withdrawn_one_moves_the_deadline():
    with World("a", takes={"a": HANGS}) as world:
        world.announce("terminate", then=20)
        world.withdraw(NOTICE, then=80)
        deadline = world.wall + 120
        world.announce("terminate", then=200)
        (entry,) = world.history
        assert entry.end == pytest.approx(deadline - 5, abs=1)
        assert world.reports[0]["deadline"] == format_time(deadline)


def test_a_second_trigger_cannot_move_the_deadline_later():
    with World("a", takes={"a": HANGS}) as world:
        first = world.trigger("terminate")["deadline"]
        world.run(60)
        assert world.trigger("terminate")["deadline"] == first


def test_hooks_that_come_in_the_last_second_of_a_window_wait_for_one_of_their_own():
    with World("a", {"name": "last", "events": "shutdown"}, takes={"a": HANGS, "last": 30}) as world:
        world.announce("terminate", then=114.5)
        world.shut_down()
        assert [entry.status for entry in world.history] == ["timed_out", "ok"]


# Shutdowns and boots.


@pytest.mark.parametrize("phase", [tenth / 5 for tenth in range(10)])
def test_metadata_is_read_once_more_at_shutdown(phase):
    with World("a") as world:
        world.run(phase)
        world.lifecycle("Terminated", then=0.5)
        world.shut_down()
        assert [(entry.name, entry.status) for entry in world.history] == [("a", "ok")]


@pytest.mark.parametrize("soft", [False, True])
def test_units_are_stopped_again_after_a_boot_before_the_next_hook_starts(soft):
    with World(STOPS_APP, "upload", takes={"upload": 20, "after the boot": 3}) as world:
        world.announce("terminate", then=5)
        world.reboot(off_for=20, soft=soft)
        world.run(30)
        (restore,) = [entry for entry in world.beside_the_drain if entry.name == "after the boot"]
        assert world.ran == ["app", "upload", "upload"]
        assert restore.end <= world.history[-1].start


def test_a_soft_reboot_is_a_boot():
    with World(ALWAYS) as world:
        world.shut_down()
        world.reboot(off_for=2, soft=True)
        world.run(5)
        assert (world.ran, world.phase) == (["a", "undo a"], "in_service")


def test_a_watcher_that_starts_in_the_middle_of_a_shutdown_undoes_nothing():
    with World("a") as world:
        world.announce("stop", then=700)
        world.shut_down()
        world.start()
        world.run(100)
        assert world.ran == ["a"]


def test_hooks_that_a_slow_boot_left_with_no_time_still_get_their_turn():
    with World("a", "b", takes={"a": 5}) as world:
        world.lifecycle("Terminated", then=3)
        world.reboot(off_for=300)
        world.run(30)
        assert [entry.status for entry in world.history] == ["lost", "ok", "ok"]


# Rebalances.


def test_a_second_rebalance_starts_the_hour_again():
    with World(WARNED) as world:
        began = world.wall
        world.announce("rebalance", then=50 * 60)
        world.announce("rebalance", then=3 * 3600)
        assert world.ran == ["r", "undo r"]
        assert world.history[1].start - began == pytest.approx(110 * 60, abs=2)


@pytest.mark.parametrize("source", ["metadata", "trigger"])
def test_a_rebalance_that_comes_to_a_drained_host_waits_its_turn_even_across_a_crash(source):
    with World("a", WARNED) as world:
        world.announce("terminate", then=300)
        world.announce("rebalance") if source == "metadata" else world.trigger("rebalance")
        world.run(30)
        world.start()
        assert world.ran == ["a"]
        world.run(500)
        assert (world.ran, world.phase) == (["a", "undo a", "r"], "warned")


def test_a_rebalance_never_keeps_a_spared_host_out_of_service():
    with World("a", WARNED) as world:
        world.announce("rebalance", then=10)
        world.announce("terminate", then=730)
        assert (world.ran, world.phase) == (["r", "a", "undo a", "undo r"], "in_service")


def test_status_says_why_a_drill_is_refused_after_a_withdrawn_rebalance():
    with World("a", WARNED) as world:
        until = format_time(world.wall + 3600)
        world.announce("rebalance", then=10)
        world.withdraw(REBALANCE, then=10)
        status, (signal,) = world.status, world.status["signals"]
        assert (status["state"], status["phase"], signal["event"]) == ("watching", "warned", "rebalance")
        assert signal["until"][:18] == until[:18]
        assert signal["reason"] in world.drill().answer["error"]
        world.undo()
        world.run(5)
        drill = world.drill()
        world.run(5)
        assert drill.answer["ok"]


def test_a_forced_undo_stands_while_the_signal_is_still_listed():
    with World(ALWAYS) as world:
        world.schedule(opens_in=100)
        world.announce("terminate")
        world.lifecycle("Terminated", then=15)
        assert "the host is leaving" in world.undo().answer["error"]
        world.undo(force=True)
        world.run(30)
        world.start()
        world.run(2000)
        assert (world.ran, world.imds.items[LIFECYCLE]) == (["a", "undo a"], "Terminated")


def test_an_old_notice_that_is_still_listed_does_not_take_a_new_warnings_time():
    with World("a", takes={"a": 30}) as world:
        world.announce("terminate", then=2)
        world.announce("terminate", then=300)
        world.trigger("terminate")
        world.run(40)
        assert [(entry.name, entry.status) for entry in world.history] == [("a", "ok")] * 2
