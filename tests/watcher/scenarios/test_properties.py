"""For any plan, and any order of events and crashes."""

import math
import random

import pytest

from plugins.plugin_utils._watcher.config.hooks import parse_hooks
from plugins.plugin_utils._watcher.core.planner import Plan, window, worst_case
from tests.support.world import World

LEAVING = ["terminate", "stop", "hibernate", "scale_in", "maintenance"]


def any_plan(rng):
    names = [f"h{number}" for number in range(rng.randint(1, 8))]
    hooks = []
    for index, name in enumerate(names):
        options = {
            "events": rng.sample([*LEAVING, "rebalance"], rng.randint(1, 5)),
            "timeout": rng.choice([0.5, 5, 60]),
            "reserve": rng.choice([0, 2, 30, 200]),
            "start_at_seconds_left": rng.choice([0, 20, 500]),
            "undo": None,
        }
        after = rng.sample(names[:index], rng.randint(0, min(index, 3)))
        hooks.append({"name": name, "after": after, **{k: v for k, v in options.items() if rng.random() < 0.4}})
    rng.shuffle(hooks)
    return hooks, {name: rng.choice([0.01, 0.3, 4, 40, 10_000]) for name in names}


def ancestors(hooks, name):
    return {each for before in hooks[name].after for each in (before, *ancestors(hooks, before))}


def disturb(world, rng):
    """Crash the watcher, or go blind for a while, or do nothing."""
    trouble = rng.choice(["crash", "crash", "blind", None])
    if trouble == "crash":
        world.start()
    elif trouble == "blind":
        world.imds.blind = True
        world.run(rng.uniform(0, 3))
        world.imds.blind = False
    world.run(rng.choice([0, 0.2, 1, 2]))


@pytest.mark.parametrize("seed", range(300))
def test_the_promise_holds(seed):
    rng = random.Random(seed)
    plan, takes = any_plan(rng)
    with World(*plan, takes=takes, scale_in_window=rng.choice([30, 120, 300])) as world:
        hooks = {hook.name: hook for hook in world.config.hooks}
        world.fails = {name for name in hooks if rng.random() < 0.2}
        if rng.random() < 0.3:
            world.poller.refresh()
            world.announce("rebalance", then=rng.choice([0, 1, 200]))
        events = rng.sample(LEAVING, rng.randint(1, 3))
        joined, ends = {}, []
        for event in events:
            seconds = rng.choice([0, 30, 120])
            world.tick(0.01)
            announced = world.wall
            world.poller.refresh()  # so that the events are heard in this order
            world.announce(event, seconds)
            if event != "maintenance" or event in world.config.listed:
                seconds = world.config.scale_in_window if event == "scale_in" else seconds
                ends.append(world.wall + max(seconds - 5, 10))
                for hook in hooks.values():
                    if event in hook.events:
                        joined.setdefault(hook.name, announced)
            if rng.random() < 0.5:
                world.run(rng.uniform(0, 0.5))
                world.start()
        for _ in range(rng.randint(0, 8)):
            disturb(world, rng)
        world.run(310)

        drain = [entry for entry in world.history if entry.context.event != "rebalance"]
        # Every hook got its turn, and none got two.
        assert sorted(entry.name for entry in drain) == sorted(joined)
        assert all(entry.end > entry.start for entry in drain)
        for entry in drain:
            # None outlived the window. One that joined a drain with no time left got its own event's.
            assert entry.end <= (min(ends) + 1.5 if len(events) == 1 else max(ends) + 1.5)
            # Order held, among the hooks that were part of the drain by then.
            for before in drain:
                if before.name in ancestors(hooks, entry.name) and joined[before.name] <= joined[entry.name]:
                    assert before.end <= entry.start

        done = list(world.history)
        world.imds.clear()
        world.reboot(off_for=10_000) if rng.random() < 0.5 else world.run(410)
        for _ in range(rng.randint(0, 5)):
            disturb(world, rng)
        world.run(3700)

        # The undo mirrors what ran.
        latest_first = dict.fromkeys(entry.name for entry in reversed(done) if hooks[entry.name].undo)
        assert world.ran[len(done) :] == [f"undo {name}" for name in latest_first]
        assert not any(entry.name in entry.beside for entry in world.history)
        assert (world.state, world.engine.state.runs) == ("watching", [])


@pytest.mark.parametrize("seed", range(300))
def test_a_hook_that_fits_its_guaranteed_time_is_never_killed(seed):
    """Whatever the plan and the window, whichever other hooks hang, and even if the watcher crashes."""
    rng = random.Random(seed)
    plan, _takes = any_plan(rng)
    plan = [{**hook, "events": "terminate"} for hook in plan]
    deadline, hanging = rng.choice([0, 14, 120, rng.randint(0, 120)]), {hook["name"]: math.inf for hook in plan}
    end = window(deadline, 5)
    slots = worst_case(Plan(parse_hooks([{"command": "x", **hook} for hook in plan]), hanging, end), deadline, end)
    fitting = {slot.name: slot.sure * rng.choice([0.1, 0.999]) - 0.002 for slot in slots if rng.random() < 0.6}
    with World(*plan, takes=hanging | fitting) as world:
        world.poller.refresh()
        world.announce("terminate", deadline)
        for _ in range(3):
            world.run(rng.uniform(0, end / 2))
            world.start()
        world.run(130)
        assert world.reports[0]["window"] == pytest.approx(end, abs=0.01)
        assert {entry.name for entry in world.history if entry.status == "ok"} == set(fitting)


@pytest.mark.parametrize("seed", range(100))
def test_a_finished_hook_never_runs_again_even_if_every_process_is_killed(seed):
    rng = random.Random(seed)
    plan, takes = any_plan(rng)
    with World(*plan, takes=takes) as world:
        world.announce("terminate")
        end = world.wall + 115
        for _ in range(2):
            world.run(rng.uniform(0, 50))
            world.kill_everything()
            world.reboot(off_for=1) if rng.random() < 0.5 else world.start()
        world.run(120)
        finished = [entry.name for entry in world.history if entry.status != "lost"]
        assert sorted(finished) == sorted(hook.name for hook in world.config.hooks if "terminate" in hook.events)
        assert all(entry.end <= end + 1 for entry in world.history)
