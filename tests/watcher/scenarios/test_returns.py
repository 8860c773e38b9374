"""When a host counts as back, and when it must not."""

import pytest

from tests.support.world import World

DRAINED = ["a", "b"]
UNDONE = [*DRAINED, "undo b", "undo a"]
MAINTENANCE = {"name": "m", "events": "maintenance"}


@pytest.mark.parametrize("still_served", [False, True])
def test_a_stopped_host_is_undone_when_it_boots(still_served):
    with World("a", "b") as world:
        world.announce("stop", then=120)
        if not still_served:
            world.imds.clear()
        world.reboot(off_for=200)
        world.run(2000)
        assert (world.ran, world.state) == (UNDONE, "watching")
        world.announce("stop", then=10)
        assert world.ran == UNDONE + DRAINED


def test_a_boot_before_the_deadline_resumes_the_drain():
    with World("a", "b", "c", takes={"b": 1000}) as world:
        world.announce("terminate", then=10)
        deadline = world.wall + 110
        world.reboot(off_for=30)
        world.run(100)
        assert world.ran == ["a", "b", "b", "c"]
        assert deadline - 22 < world.history[-1].end <= deadline - 4
        assert world.state == "drained"


def test_a_host_that_boots_blind_waits_for_imds_but_not_for_ever():
    with World("a", "b") as world:
        world.announce("stop", then=120)
        world.imds.blind = True
        world.reboot(off_for=1000)
        world.run(590)
        assert world.ran == DRAINED
        world.run(40)
        assert world.ran == UNDONE


def test_hibernation_in_the_middle_of_a_hook_abandons_the_rest():
    with World("a", "b", "c", takes={"b": 5}) as world:
        world.announce("hibernate", seconds=0, then=2)
        world.hibernate(3600)
        world.run(30)
        assert world.ran == UNDONE
        assert world.reports[-1]["result"] == "abandoned"
        world.announce("hibernate", seconds=0, then=2)  # IMDS never said "no notice" in between
        assert world.ran[4:6] == DRAINED


def test_a_notice_first_seen_after_waking_from_it_starts_nothing():
    with World("a") as world:
        world.imds.raise_event("hibernate", 0)
        world.hibernate(300)
        world.run(30)
        assert world.ran == []


def test_a_spared_host_is_undone_after_undo_after_and_not_before():
    with World("a", "b") as world:
        world.announce("terminate", then=715)
        assert world.ran == DRAINED
        world.run(5000)
        assert world.ran == UNDONE


def test_a_second_interruption_before_the_undo_gets_its_own_drain():
    with World("a", "b") as world:
        world.announce("terminate", then=400)
        world.announce("terminate", then=700)
        assert world.ran == DRAINED * 2
        world.run(60)
        assert world.ran == DRAINED + UNDONE


def test_a_time_that_keeps_moving_is_one_interruption():
    with World("a", "b") as world:
        for _ in range(100):
            world.announce("terminate", then=10)
        assert world.ran == DRAINED
        assert len((world.folder / "progress.jsonl").read_text().rstrip()) < 10_000


def test_a_host_that_auto_scaling_is_terminating_is_never_put_back():
    with World("a", "b") as world:
        world.announce("scale_in", then=5000)
        world.imds.items.pop("autoscaling/target-lifecycle-state")
        world.run(1000)
        world.imds.blind = True
        world.start()
        world.run(5000)
        assert world.ran == DRAINED


def test_a_hook_that_joins_after_the_window_has_closed_gets_its_turn():
    with World("a", {"name": "spot", "events": "terminate"}) as world:
        world.announce("scale_in", then=118)
        world.announce("terminate", then=10)
        assert [(entry.name, entry.status) for entry in world.history] == [("a", "ok"), ("spot", "ok")]


def test_a_warm_pool_drains_on_the_way_out_of_service_and_undoes_on_the_way_back():
    with World("a", "b") as world:
        world.lifecycle("Warmed:Stopped", then=60)
        world.ask(command="shutdown")
        world.reboot(off_for=5000)
        world.run(2000)
        assert world.ran == DRAINED
        world.lifecycle("InService", then=10)
        assert world.ran == UNDONE


def test_a_new_instance_on_its_way_into_a_warm_pool_has_nothing_to_drain():
    with World("a") as world:  # The image was made from a host that was in service.
        world.imds.instance_id = "i-2"
        world.imds.items.update({"instance-id": "i-2", "autoscaling/target-lifecycle-state": "Warmed:Stopped"})
        world.reboot(off_for=5000)
        world.run(100)
        assert world.ran == []


def test_maintenance_drains_at_its_lead_and_is_undone_by_the_reboot_though_still_listed():
    with World(MAINTENANCE) as world:
        world.announce("maintenance", seconds=2000, then=1390)
        assert world.ran == []
        world.run(3000)  # The window is open, and the reboot has yet to come.
        assert world.ran == ["m"]
        world.reboot(off_for=60)
        world.run(1000)
        assert world.ran == ["m", "undo m"]


def test_maintenance_that_never_comes_is_undone_when_its_window_closes():
    with World(MAINTENANCE) as world:
        world.announce("maintenance", seconds=300, then=7400)
        assert world.ran == ["m"]
        world.run(200)
        assert world.ran == ["m", "undo m"]


def test_maintenance_that_vanishes_for_a_moment_drains_again():
    with World(MAINTENANCE) as world:
        world.announce("maintenance", seconds=500, then=12)
        listed = world.imds.items.pop("events/maintenance/scheduled")
        world.run(12)
        world.imds.items["events/maintenance/scheduled"] = listed
        world.run(12)
        assert world.ran == ["m", "undo m", "m"]


def test_a_rebalance_that_nothing_follows_is_undone_after_an_hour():
    with World({"name": "r", "events": "rebalance"}) as world:
        world.announce("rebalance", then=3590)
        assert world.ran == ["r"]
        world.run(5000)
        assert world.ran == ["r", "undo r"]


def test_a_rebalance_hook_that_is_running_leaves_room_for_its_second_turn():
    both = {"name": "save", "events": ["rebalance", "terminate"], "reserve": 20}
    with World(both, "after", takes={"save": 1000}, scale_in_window="1h") as world:
        world.announce("rebalance", then=5)
        world.announce("terminate", then=120)
        first, second, after = world.history
        assert (first.context.event, second.context.event, after.status) == ("rebalance", "terminate", "ok")
        assert second.start >= first.end
        assert second.end - second.start == pytest.approx(20, abs=0.2)


def test_a_shutdown_drains_only_if_a_hook_lists_it_and_is_undone_at_boot():
    with World("a") as world:
        assert world.shut_down()["ignored"]
    with World("a", {"name": "s", "events": "shutdown"}) as world:
        assert world.shut_down()["result"] == "ok"
        world.reboot(off_for=30)
        world.run(5)
        assert world.ran == ["s", "undo s"]


def test_a_drill_cut_short_by_a_shutdown_is_undone_at_boot_and_not_before():
    with World("a", "b", takes={"b": 50}) as world:
        world.drill("stop")
        world.run(5)
        world.ask(command="shutdown")
        world.run(100)
        assert (world.ran, world.engine.busy) == (DRAINED, False)
        world.reboot(off_for=30)
        world.run(5)
        assert world.ran == UNDONE


def test_an_undo_that_fails_is_tried_for_hours_and_again_at_boot():
    with World("a") as world:
        world.fails.add("undo a")
        world.announce("stop", then=20_000)
        assert (world.ran.count("undo a"), world.state) == (19, "watching")
        world.fails.clear()
        world.reboot(off_for=10)
        world.run(10)
        assert (world.history[-1].status, world.engine.state.runs) == ("ok", [])


def test_the_notice_behind_a_trigger_starts_nothing_when_imds_comes_back_late():
    with World("a", "b") as world:
        world.imds.blind = True
        world.announce("terminate")
        world.trigger("terminate", world.wall - 3)
        world.run(800)
        world.imds.blind = False
        world.run(100)
        assert world.ran == UNDONE


@pytest.mark.parametrize("away", ["reboot", "hibernate"])
def test_a_trigger_that_was_delayed_past_a_return_is_ignored(away):
    with World("a") as world:
        issued_at = world.wall
        getattr(world, away)(300)
        world.run(5)
        assert world.trigger("stop", issued_at)["ignored"]


def test_the_hosts_clock_may_be_stepped_in_mid_drain():
    with World("a", "b", takes={"a": 1000}) as world:
        world.announce("terminate", then=20)
        world.imds.blind = True
        world.clock_error = 5 * 3600
        world.start()
        world.run(200)
        assert [round(entry.end - world.history[0].start) for entry in world.history] == [100, 101]


def test_old_reports_are_pruned_and_drills_never_push_out_a_real_one():
    with World("a") as world:
        world.announce("stop", then=800)
        for _ in range(25):
            world.drill("stop")
            world.run(5)
        assert [report["drill"] for report in world.reports] == [False] + [True] * 20


def test_an_outage_of_hours_writes_a_few_lines_and_the_waiting_notice_drains(capfd):
    with World("a") as world:
        world.imds.blind = True
        world.run(3 * 3600)
        world.announce("stop", then=30)
        assert (world.ran, capfd.readouterr().err.count("blind to interruptions")) == ([], 3)
        world.imds.blind = False
        world.run(0.4)
        assert world.ran == ["a"]


def test_heartbeats_last_as_long_as_the_drain():
    takes = {"a": 3.5 * 3600, "lifecycle hook": 10**6}
    with World("a", takes=takes, scale_in_window="4h", lifecycle_hook="drain") as world:
        world.announce("scale_in", then=3 * 3600)
        assert [(entry.name, entry.end) for entry in world.beside_the_drain] == [("lifecycle hook", None)]


def test_with_no_tuning_an_upload_finishes_behind_an_app_that_hangs():
    with World("stop the app", "upload logs", takes={"stop the app": 1000, "upload logs": 8}) as world:
        world.announce("terminate", then=120)
        assert [entry.status for entry in world.history] == ["timed_out", "ok"]
