"""A Hypothesis state machine that does to the real engine whatever can happen to a host, and checks the promise.

It keeps its own account of what AWS has announced, and judges the watcher by the hooks that ran, the messages and
the reports. It shares no rule with the core. Its times are on AWS's clock.
"""

import math
import sys
from collections import Counter
from dataclasses import dataclass
from types import SimpleNamespace
from unittest import mock

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from plugins.plugin_utils._watcher.core import machine
from plugins.plugin_utils._watcher.core.run import RunKind
from plugins.plugin_utils._watcher.daemon import engine
from plugins.plugin_utils._watcher.outputs import reports
from tests.support.world import LIFECYCLE, MAINTENANCE, NOTICE, REBALANCE, World

INTERRUPTIONS = ["terminate", "stop", "hibernate"]
PLAN = [
    {"name": "always", "events": [*INTERRUPTIONS, "scale_in", "maintenance", "shutdown"], "reserve": 5},
    {"name": "save", "events": [*INTERRUPTIONS, "rebalance"], "reserve": 20},
    {"name": "leave", "events": ["scale_in", "maintenance"], "reserve": 5},
    {"name": "last", "events": ["shutdown"], "reserve": 5},
]
RESERVES = sum(hook["reserve"] for hook in PLAN)
NOTICED_IN = 21  # seconds: the slowest poll, and a wait for the end of a window
SECONDS = st.sampled_from([0, 0.3, 1, 3, 12, 12, 30, 30, 60, 100, 114, 121, 121, 300, 590, 730, 3000, 9000])
# Idle steps are most of a run's cost. With fewer of them, the engine must also ask for each step that it needs.
WAITS = [*[(2, 3600)] * 7, (engine.SHORT_WAIT, engine.LONGEST_WAIT)]

TOTALS, TRANSITIONS_TAKEN = Counter(), Counter()


@dataclass(eq=False)
class Announcement:
    event: str
    at: float
    deadline: float = math.inf
    closes: float = math.inf
    listed: bool = True  # in metadata
    triggered_at: float = math.inf
    drains: int = 0  # that it has started or joined, and that are not undone
    dismissed: bool = False  # by a person's `undo`


class Promise(RuleBasedStateMachine):
    @initialize(
        takes=st.tuples(*[st.sampled_from([0.01, 1, 8, 40, 100_000])] * len(PLAN)), waits=st.sampled_from(WAITS)
    )
    def install(self, takes, waits):
        self.world = world = World(*PLAN, takes={hook["name"]: each for hook, each in zip(PLAN, takes, strict=True)})
        self.announced, self.runs = [], []
        self.came_back_at = self.sighted_at = self.blind_at = world.wall
        self.checked = 0  # entries of the history
        world.enter_context(mock.patch.multiple(engine, SHORT_WAIT=waits[0], LONGEST_WAIT=waits[1]))
        world.enter_context(mock.patch.object(reports, "KEPT", 10_000))
        world.enter_context(mock.patch.object(machine, "decide", self.watched(machine.decide)))

    # What AWS does. Each rule ends with a wait, so that any two things can be seconds or hours apart.

    @rule(event=st.sampled_from(INTERRUPTIONS), route=st.sampled_from(["metadata", "trigger", "both"]), wait=SECONDS)
    def interrupt(self, event, route, wait):
        world, left = self.world, 0 if event == "hibernate" else 120
        if any(each.event in INTERRUPTIONS and world.wall < each.at + 125 for each in self.announced):
            if route != "metadata" or event == "hibernate":
                return  # Only metadata can say that one warning replaces another.
            self.world.withdraw(NOTICE, then=1)
        for earlier in self.announced:
            earlier.listed = earlier.listed and (earlier.event not in INTERRUPTIONS or route == "trigger")
        new = Announcement(event, world.wall, math.floor(world.wall + left), listed=route != "trigger")
        self.announced.append(new)
        if new.listed:
            world.imds.raise_event(event, left)
        if route != "metadata":
            new.triggered_at = world.wall
            world.trigger(event, math.floor(new.at))
        self.wait(wait)

    @rule(wait=SECONDS)
    def deliver_the_last_warning_by_trigger(self, wait):
        if last := self.latest(*INTERRUPTIONS):
            last.triggered_at = min(last.triggered_at, self.world.wall)
            self.world.trigger(last.event, math.floor(last.at))
            self.wait(wait)

    @rule(state=st.sampled_from(["Terminated", "Warmed:Running"]), wait=SECONDS)
    def scale_in(self, state, wait):
        if self.world.imds.items[LIFECYCLE] == "InService" and self.has_seen_for(NOTICED_IN, since=self.last_end()):
            self.announced.append(Announcement("scale_in", self.world.wall))
            self.world.lifecycle(state)
        self.wait(wait)

    @rule(opens_in=st.sampled_from([-60, 30, 500, 900]), open_for=st.sampled_from([None, 200, 7200]), wait=SECONDS)
    def schedule(self, opens_in, open_for, wait):
        self.unlist("maintenance")
        opens = math.floor(self.world.wall + opens_in)
        due = max(opens - 600, self.world.wall)
        self.announced.append(Announcement("maintenance", due, opens, opens + (open_for or math.inf)))
        self.world.schedule(opens_in, open_for, event_id=f"event-{len(self.announced)}")
        self.wait(wait)

    @rule(by_trigger=st.booleans(), wait=SECONDS)
    def rebalance(self, by_trigger, wait):
        self.world.trigger("rebalance") if by_trigger else self.world.announce("rebalance")
        self.wait(wait)

    @rule(item=st.sampled_from([NOTICE, MAINTENANCE, REBALANCE, LIFECYCLE]), wait=SECONDS)
    def withdraw(self, item, wait):
        self.unlist(*{NOTICE: INTERRUPTIONS, MAINTENANCE: ["maintenance"], LIFECYCLE: ["scale_in"]}.get(item, ()))
        self.world.lifecycle("InService") if item == LIFECYCLE else self.world.withdraw(item)
        self.wait(wait)

    # What happens to the host.

    @rule(orderly=st.booleans(), soft=st.booleans(), off_for=st.sampled_from([3, 20, 200, 5000]), wait=SECONDS)
    def reboot(self, orderly, soft, off_for, wait):
        if orderly:
            self.announced.append(Announcement("shutdown", self.world.wall, triggered_at=self.world.wall))
            self.world.shut_down()
            self.check_hooks()
            self.check_active_signals()
            self.unlist("shutdown")
        self.world.kill_everything()
        self.came_back_at = self.world.wall + off_for
        self.world.reboot(off_for, soft)
        self.wait(wait)

    @rule(seconds=st.sampled_from([20, 200, 5000]), wait=SECONDS)
    def sleep(self, seconds, wait):
        self.world.hibernate(seconds)
        self.came_back_at = self.world.wall
        self.wait(max(wait, 0.5))

    @rule(wait=SECONDS)
    def go_blind_or_see_again(self, wait):
        world = self.world
        world.imds.blind = not world.imds.blind
        if world.imds.blind:
            self.blind_at = world.wall if self.has_seen_for(NOTICED_IN) else self.blind_at
        else:
            self.sighted_at = world.wall
        self.wait(wait)

    @rule(wait=SECONDS)
    def crash(self, wait):
        self.world.start()
        self.wait(wait)

    # What people do.

    @rule(event=st.sampled_from(["terminate", "scale_in", "rebalance"]), hang_up=st.booleans(), wait=SECONDS)
    def run_a_drill(self, event, hang_up, wait):
        drill = self.world.drill(event)
        if hang_up:
            drill.caller = SimpleNamespace(gone=True)
            self.world.status  # noqa: B018 - The closed socket wakes the loop.
        self.wait(wait)

    @rule(force=st.booleans(), wait=SECONDS)
    def undo(self, force, wait):
        self.world.undo(force)
        self.wait(wait)

    @rule(fails=st.booleans())
    def break_or_fix_an_undo(self, fails):
        self.world.fails = {"undo save"} if fails else set()

    # The account.

    def wait(self, seconds):
        """In two parts, because a long wait could hide that a signal had no drain for a while."""
        TOTALS["steps"] += 1
        for part in (min(seconds, NOTICED_IN + 1), seconds - NOTICED_IN - 1):
            if part >= 0:
                self.world.run(part)
                self.check_hooks()
                self.check_active_signals()

    def latest(self, *events):
        return next((each for each in reversed(self.announced) if each.event in events), None)

    def unlist(self, *events):
        for each in self.announced:
            if each.event in events and each.listed:
                each.listed, each.closes = False, min(each.closes, self.world.wall)

    def last_end(self):
        return getattr(self.latest("scale_in"), "closes", 0)

    def has_seen_for(self, seconds, since=0):
        seeing_since = max(self.sighted_at, self.came_back_at, since)
        return not self.world.imds.blind and self.world.wall > seeing_since + seconds

    def is_active(self, each):
        """Beyond doubt: AWS has announced it, it has not happened, and no person has overruled it."""
        now = self.world.wall
        if each.dismissed or now < each.at or now > each.closes - 2:
            return False
        if each.event in INTERRUPTIONS:
            return now < each.deadline - 2 and each is self.latest(*INTERRUPTIONS)
        return each.listed and self.came_back_at < each.deadline - 2

    def watched(self, decide):
        def decide_and_check(state, snapshot, requests, config):
            self.check_transition(machine.phase(state, snapshot))
            decision = decide(state, snapshot, requests, config)
            if decision:
                self.last_transition = machine.phase(state, snapshot), decision.transition
                self.check_records(decision, state)
            self.runs += [run for run in state.runs if run not in self.runs[-50:] and self.is_new(run)]
            return decision

        self.last_transition = None
        return decide_and_check

    def is_new(self, run):
        """A restart makes new objects of the same runs."""
        for index, known in enumerate(self.runs):
            if (known.id, known.wall, known.kind) == (run.id, run.wall, run.kind):
                self.runs[index] = run
                return False
        return True

    # The checks.

    def check_transition(self, after):
        if self.last_transition:
            (before, transition), self.last_transition = self.last_transition, None
            allowed = {before, *transition.after}
            allowed |= {machine.DRAINED} if machine.DRAINING in transition.after else set()
            assert after in allowed, f"{transition.on} led from {before} to {after}"
            TRANSITIONS_TAKEN[transition.on] += 1

    def check_records(self, decision, state):
        kinds = {record["run"]: record["kind"] for record in decision.records if record["type"] == "run"}
        for record in decision.records:
            if record["type"] == "close":
                by_hand = "spot-watcher undo" in record["why"]
                self.check_return(by_hand)
            elif record["type"] == "event" and record["source"] in ("imds", "trigger"):
                candidates = [each for each in self.announced if each.event == record["event"]]
                if kinds.get(record["run"]) == "drain":
                    self.check_new_drain(record["event"], candidates, state.drain)
                if each := next((each for each in reversed(candidates) if each.at <= self.world.wall + 2), None):
                    each.drains += 1

    def check_new_drain(self, event, candidates, earlier):
        """A finished hook runs again only for a signal that has had no drain, and only if its work is old."""
        world = self.world
        assert any(not each.drains for each in candidates[-2:]), f"a second drain for the same {event}"
        ends = [entry.end or world.wall for entry in world.history if entry.context.event != "rebalance"]
        if earlier and earlier.wall > self.came_back_at:
            assert event != "shutdown", "a shutdown ran finished hooks again"
            after_deadline = earlier.interruption and event in INTERRUPTIONS
            assert after_deadline or world.wall > max(ends) + 118, "work that was just saved is saved again"

    def check_return(self, by_hand):
        world = self.world
        for each in self.announced:
            if each.drains and self.is_active(each) and not by_hand:
                given_up = world.wall > max(self.blind_at - NOTICED_IN, self.came_back_at) + 599
                withdrawn = not each.listed and self.came_back_at > each.at
                assert withdrawn or (given_up and not self.has_seen_for(NOTICED_IN)), f"put back during {each}"
                each.drains = 0
            elif by_hand and each.at <= world.wall + 2:
                each.dismissed = True
                each.drains = each.drains and int(each.listed and self.has_seen_for(NOTICED_IN, since=each.at))
            elif each.listed and world.imds.blind:
                each.drains = 0  # The host returns while this is unknown, so it may drain again when this shows.
            elif each.event in INTERRUPTIONS and world.wall < each.at + 122:
                each.drains = 0  # The host was away before its time, and the warning may yet be delivered.

    def check_hooks(self):
        world = self.world
        for entry in world.history[self.checked :]:
            if entry.end is None:
                break
            self.checked += 1
            assert entry.name not in entry.beside, f"{entry.name} ran beside itself"
            last = self.latest(*INTERRUPTIONS)
            if entry.status == "timed_out" and last and last.drains and last.event != "hibernate":
                heard = last.triggered_at < entry.end - 3 or (last.listed and self.sighted_at < last.at < entry.end - 3)
                undisturbed = self.came_back_at < min(last.at, entry.start) and not world.imds.blind
                if heard and undisturbed and not last.dismissed and entry.context.event != "rebalance":
                    assert entry.end > last.deadline - RESERVES - 10, f"{entry.name} was killed with time to spare"
                    assert entry.end < last.deadline or entry.start > last.deadline - 16, f"{entry.name} ended late"
        for run in world.engine.state.runs:
            if run.kind is RunKind.DRAIN:
                missed = [name for name, each in run.hook_runs.items() if each.result and each.result.get("missed")]
                assert not missed, f"{missed} had no time"

    def check_active_signals(self):
        world, state = self.world, self.world.engine.state
        for each in self.announced[-8:]:
            seen = each.listed and each.event != "shutdown" and self.has_seen_for(NOTICED_IN, since=each.at)
            told = self.came_back_at < each.triggered_at < world.wall - 6 * (each.event != "shutdown") + 0.01
            if not (self.is_active(each) and (seen or told)):
                continue
            drains = state.open_runs(RunKind.DRAIN)
            assert drains, f"no drain for {each}"
            for hook in PLAN:
                has_it = [drain for drain in drains if hook["name"] in drain.hook_runs]
                assert has_it or each.event not in hook["events"], f"{hook['name']} has no turn for {each}"
            drain = drains[-1]
            deadline = drain.signals[drain.interruption].deadline if drain.interruption else 0
            saved_at = math.inf if drain.unfinished else drain.wall + max(drain.duration, deadline)
            assert each.event == "shutdown" or saved_at > each.at - 125, f"work from long before {each} stands"

    @invariant()
    def a_finished_hook_runs_once_a_drain(self):
        started = sum(entry.status != "lost" for entry in self.world.history)
        turns = sum(each.start is not None for run in self.runs for each in run.hook_runs.values())
        assert started <= turns

    def teardown(self):
        if hasattr(self, "world"):
            with self.world as world:
                TOTALS.update(engine_steps=world.steps, hours=(world.wall - 1_800_000_000) / 3600)
                if not isinstance(sys.exception(), AssertionError):  # A second failure would hide the first.
                    self.check_a_quiet_host_returns()
                    self.check_messages_and_reports()

    def check_a_quiet_host_returns(self):
        world = self.world
        self.unlist(*INTERRUPTIONS, "scale_in", "maintenance")
        self.sighted_at = world.wall if world.imds.blind else self.sighted_at
        world.imds.blind, world.fails = False, set()
        world.imds.clear()
        world.run(2 * 3600)
        if world.phase == "undo_failed":  # Its two hours of tries ran out before it was fixed.
            world.undo()
            world.run(10)
        assert (world.phase, world.state, world.engine.state.runs) == ("in_service", "watching", [])
        assert not list(world.folder.glob("*.json"))
        latest = {entry.name.removeprefix("undo "): entry for entry in world.history}
        assert all(entry.name.startswith("undo ") for entry in latest.values())

    def check_messages_and_reports(self):
        """Each drain has one start, one report and one end, and one more end each time that hooks joined after it."""
        world = self.world
        runs = [run for run in self.runs if run.kind is not RunKind.UNDO]
        stages = Counter(world.stages)
        assert stages["started"] == len(world.reports) == len(runs)
        assert len(runs) <= stages["finished"] <= len(runs) + stages["updated"]
        hooks = sorted([hook["name"] for hook in report["hooks"]] for report in world.reports)
        assert hooks == sorted(list(run.hook_runs) for run in runs)
        TOTALS["drains"] += len(runs)


def check(examples, steps=40, number=0, shrink=False):
    phases = [Phase.generate, Phase.shrink] if shrink else [Phase.generate]
    quiet = {
        "deadline": None,
        "database": None,
        "report_multiple_bugs": False,
        "suppress_health_check": list(HealthCheck),
    }
    options = settings(max_examples=examples, stateful_step_count=steps, phases=phases, **quiet)
    run_state_machine_as_test(seed(number)(Promise), settings=options)
