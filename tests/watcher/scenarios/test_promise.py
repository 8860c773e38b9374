"""The state machine in promise.py, briefly. `make soak` runs it for a million steps."""

import math

import pytest

from plugins.plugin_utils._watcher.core import deadlines, machine, signals, sources
from tests.watcher.scenarios import promise


def test_the_promise_holds_through_every_transition():
    promise.TRANSITIONS_TAKEN.clear()
    promise.check(examples=150)
    assert set(promise.TRANSITIONS_TAKEN) == {row.on for row in machine.TRANSITIONS if row.rule}


def a_shutdown_starts_a_new_drain(real):
    return lambda self, signal: signals.Relation.NEW if is_first_shutdown(self, signal) else real(self, signal)


def is_first_shutdown(self, signal):
    return signal.event == "shutdown" and all(earlier.event != "shutdown" for _run, earlier in self.recorded)


def a_deadline_never_moves_later(real):
    def after_joining(run, *rest):
        times = real(run, *rest)
        return times._replace(end=min(times.end, run.end)) if times and run.unfinished else times

    return after_joining


def an_event_with_no_end_lasts_ten_minutes(real):
    def scheduled(*arguments):
        for each in real(*arguments):
            yield each._replace(expires_at=each.deadline + 600) if each.expires_at == math.inf else each

    return scheduled


def no_answer_means_over(real):
    def keeping_out(self, run):
        return [verdict for verdict in real(self, run) if verdict.standing is not signals.Standing.UNKNOWN]

    return keeping_out


def a_late_trigger_is_a_new_interruption(real):
    return lambda self, signal, *rest: real(self, signal, *rest) and not (signal.source == "trigger" and signal.key)


FAULTS = [
    (signals.Signals, "relation", a_shutdown_starts_a_new_drain, "a shutdown ran finished hooks again"),
    (deadlines, "after_joining", a_deadline_never_moves_later, "killed with time to spare|had no time"),
    (sources, "scheduled", an_event_with_no_end_lasts_ten_minutes, "put back during|no drain for"),
    (signals.Signals, "keeping_out", no_answer_means_over, "put back during"),
    (signals.Signals, "_is_same_departure", a_late_trigger_is_a_new_interruption, "a second drain for the same"),
    (signals, "FRESH_SECONDS", lambda real: math.inf, "work from long before"),
]


@pytest.mark.parametrize(("owner", "name", "fault", "complaint"), FAULTS, ids=[fault[1] for fault in FAULTS])
def test_it_catches_a_fault_that_is_put_in(monkeypatch, owner, name, fault, complaint):
    monkeypatch.setattr(owner, name, fault(getattr(owner, name)))
    with pytest.raises(AssertionError, match=complaint):
        promise.check(examples=1000)
