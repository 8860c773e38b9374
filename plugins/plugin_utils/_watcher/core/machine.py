"""The watcher's state machine. Every transition is a row of TRANSITIONS, at the end of this file.

`decide` takes the first row that applies, and returns the records that carry it out. It reads no clock and writes
nothing. signals.py says whether a signal is over and whether it is new.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from ..config.hooks import Hook
from ..config.settings import Config
from . import changes, deadlines, memory, sources
from .deadlines import WORTH_JOINING, Times
from .planner import MIN_WINDOW
from .records import Record
from .run import IMDS, RunKind
from .signals import Relation, Signals, Standing, Verdict
from .snapshot import Drill, Reply, Requests, Snapshot, Trigger, Undo
from .sources import Signal
from .state import Memory, State

# The pauses between attempts at an undo that fails. After the last, only a boot or a person tries again.
RETRY_SECONDS = (5, 15, 30, 60, 120, 300, *[600] * 12)
SHUTTING_DOWN = "the host is shutting down", "leaving"


class Phase(Enum):
    IN_SERVICE = "in_service"
    WARNED = "warned"  # A rebalance's hooks are running or have run. The host still serves.
    DRAINING = "draining"
    DRAINED = "drained"
    VERIFYING = "verifying"  # The host has booted or woken, and may or may not still be leaving.
    UNDOING = "undoing"
    UNDO_FAILED = "undo_failed"


def phase(state: State, snapshot: Snapshot) -> Phase:
    """It follows from the runs, so it is not stored."""
    if run := state.current:
        if run.needs_anchor(snapshot):
            return Phase.VERIFYING
        if run.kind is RunKind.REBALANCE:
            return Phase.WARNED
        return Phase.DRAINING if run.unfinished else Phase.DRAINED
    if state.returning:
        return Phase.UNDOING
    return Phase.UNDO_FAILED if state.pending_undos() else Phase.IN_SERVICE


class Decision(NamedTuple):
    reason: str  # for the log and `status`; empty for bookkeeping
    records: Sequence[Record] = ()
    reply: Reply | None = None
    served: str = ""  # the event of a real signal that was acted on
    forget_runs: bool = False
    transition: Transition | None = None


class Heard(NamedTuple):
    """A signal that is being announced now."""

    signal: Signal
    verdict: Verdict
    relation: Relation
    request: Trigger | None

    def reply(self, run: int = 0, refusal: str = "") -> Reply | None:
        return Reply(self.request, run, refusal) if self.request else None


class Situation:
    """What one decision is made from."""

    def __init__(self, state: State, snapshot: Snapshot, requests: Requests, config: Config) -> None:
        self.state, self.snapshot, self.requests, self.config = state, snapshot, requests, config
        self.phase = phase(state, snapshot)
        self.signals = Signals(state, snapshot, config)
        self.heard = [
            Heard(signal, self.signals.standing(signal), self.signals.relation(signal), request)
            for signal, request in self._announced()
            if signal.event in config.wanted
        ]
        # Nothing is put back, and no person is answered, on metadata that is about to be read again.
        self.may_return = not snapshot.going_down and not snapshot.refreshing
        self.asked = () if snapshot.refreshing else requests.new

    def _announced(self) -> Iterator[tuple[Signal, Trigger | None]]:
        snapshot, config = self.snapshot, self.config
        yield from ((signal, None) for signal in self.signals.listed)
        for request in self.requests.new:
            # A shutdown waits for metadata to be read once more, which may give the reason for it.
            if isinstance(request, Trigger) and not (request.event == "shutdown" and snapshot.refreshing):
                yield sources.triggered(request, snapshot, config), request
        if issued := self.state.memory.waiting_rebalance:
            yield sources.triggered(Trigger("rebalance", issued), snapshot, config), None

    def active(self, relation: Relation, rebalance: bool = False) -> Iterator[Heard]:
        for heard in self.heard:
            fits = heard.relation is relation and (heard.signal.event == "rebalance") == rebalance
            if fits and heard.verdict.standing is Standing.ACTIVE:
                yield heard

    def handled(self, signal: Signal) -> Memory:
        return memory.mark_handled(signal, self.state.memory, self.snapshot, self.signals.listed)

    def start(self, kind: RunKind, signal: Signal, hooks: Sequence[Hook] | None = None) -> list[Record]:
        times = deadlines.own_times(signal, self.snapshot.now, self.snapshot.now, self.config.deadline_margin)
        hooks = self.config.hooks if hooks is None else hooks
        return changes.start(self.state, self.snapshot, kind, hooks, signal, times)

    def why_out(self) -> str:
        """Why the host is not simply in service."""
        if self.state.drill:
            return "a drill is running"
        if run := self.state.current:
            return next(map(self.signals.describe, self.signals.keeping_out(run)), "it is about to be put back")
        return "an undo is running" if self.phase is Phase.UNDOING else "an undo has failed"


def decide(state: State, snapshot: Snapshot, requests: Requests, config: Config) -> Decision | None:
    """The next thing to do. The caller applies it and asks again, until there is nothing."""
    now = Situation(state, snapshot, requests, config)
    for transition in TRANSITIONS:
        if transition.rule and now.phase in transition.before and (decision := transition.rule(now)):
            return decision._replace(transition=transition)
    return None


def next_decision_at(state: State, snapshot: Snapshot, config: Config) -> float:
    """When time alone could next change what `decide` says."""
    signals = Signals(state, snapshot, config)
    times = [signal.issued_at for signal in sources.scheduled(snapshot, config)]
    if state.current:
        times += [verdict.until for verdict in signals.keeping_out(state.current)]
    elif state.runs:
        times += [_retry_at(state), signals.ours_from(state.runs[-1])]
    return min((time for time in times if time > snapshot.now), default=math.inf)


# The rules, in the order of the table.


def _identify(now: Situation) -> Decision | None:
    identity, known = now.snapshot.identity, now.state.memory
    if not identity or (identity.id, now.snapshot.boot) == (known.instance_id, known.boot):
        return None
    other = known.instance_id not in ("", identity.id)
    reason = f"ignoring the saved state of another instance, {known.instance_id}" if other else ""
    return Decision(reason, [{"type": "identity", "instance_id": identity.id, "boot": now.snapshot.boot}])


def _start_drain(now: Situation) -> Decision | None:
    for heard in now.active(Relation.NEW):
        signal = heard.signal
        # A rebalance's hooks go on beside the drain, unless a boot has cut them short.
        kinds = [kind for kind in RunKind if kind is not RunKind.REBALANCE or now.phase is Phase.VERIFYING]
        stopped = changes.cancel(now.state, f"a real {signal.event} came", *kinds)
        records = [*stopped, *now.start(RunKind.DRAIN, signal), now.handled(signal).record()]
        reason = f"{'draining again' if now.state.drain else 'draining'}: {heard.verdict.reason}"
        return Decision(reason, records, heard.reply(now.state.next_id), signal.event)
    return None


def _join_drain(now: Situation) -> Decision | None:
    drain, snapshot = now.state.drain, now.snapshot
    if not drain:
        return None
    for signal, verdict, _relation, request in now.active(Relation.JOINS):
        if drain.needs_anchor(snapshot):
            return _go_on(now, verdict)
        origin = drain.origin(snapshot)
        if times := deadlines.after_joining(drain, signal, origin, snapshot.now, now.config.deadline_margin):
            records = [changes.join(drain.id, origin, snapshot, signal, times)]
            known = drain.signals.get(signal.event)
            is_news = not (signal.is_interruption and known and known.source == signal.source)
            records += [now.handled(signal).record()] if is_news else []
            reason = f"the {signal.event} joins the drain, whose deadline is {times.deadline_time}"
            return Decision(reason, records, request and Reply(request, drain.id), signal.event if is_news else "")
    return None


def _resume(now: Situation) -> Decision | None:
    verdicts = now.signals.verdicts(now.state.current) if now.state.current and not now.snapshot.refreshing else []
    return next((_go_on(now, verdict) for verdict in verdicts if verdict.standing is Standing.ACTIVE), None)


def _go_on(now: Situation, verdict: Verdict) -> Decision:
    """After a boot or a wake. If that used up a window that was only our estimate, the hooks left get another."""
    drain, snapshot, signal = now.state.drain, now.snapshot, verdict.signal
    records = changes.anchor(now.state, snapshot)
    if drain and drain.unfinished and not drain.interruption and signal.event in drain.signals:
        origin = drain.origin(snapshot)
        times = deadlines.own_times(signal, origin, snapshot.now, now.config.deadline_margin)
        if drain.end - drain.elapsed(snapshot) < MIN_WINDOW:
            records.append(changes.join(drain.id, origin, snapshot, signal, times))
    return Decision(f"the host has booted or woken, and {verdict.reason}", records)


def _dismiss(now: Situation) -> Decision | None:
    """Answer for the signals that need no hook, and keep the memory of what metadata shows up to date."""
    known = now.state.memory
    for request in now.asked:
        if isinstance(request, Trigger) and request.event not in now.config.wanted:
            return Decision("", reply=Reply(request, refusal=f"no hook lists {request.event}"))
    for heard in now.heard:
        signal, over = heard.signal, heard.verdict.standing is Standing.OVER
        if not over and heard.relation is not Relation.REPEAT:
            continue
        run = None if over else now.state.open_run(RunKind.REBALANCE if signal.event == "rebalance" else RunKind.DRAIN)
        why = heard.verdict.reason if over else "the host has returned since"
        if heard.request and run:
            return Decision(f"the triggered {signal.event} is known already", reply=heard.reply(run.id))
        if heard.request:
            return Decision(f"ignoring a triggered {signal.event}: {why}", reply=heard.reply(refusal=why))
        if not signal.listed or (over and not memory.is_handled(signal, known, now.snapshot)):
            return Decision(f"ignoring a stale {signal.event} notice: {why}", [now.handled(signal).record()])
        known = known._replace(spot_served=known.spot_served or signal.is_interruption)
    known = memory.note_quiet_sources(known, now.snapshot)
    return Decision("", [known.record()]) if known != now.state.memory else None


def _warn(now: Situation) -> Decision | None:
    """A rebalance often comes with the notice, so its hooks may run beside a drain that has time left."""
    drain, snapshot = now.state.drain, now.snapshot
    if now.state.drill or snapshot.going_down or (drain and drain.end - drain.elapsed(snapshot) < WORTH_JOINING):
        return None
    for heard in now.active(Relation.NEW, rebalance=True):
        records = [*now.start(RunKind.REBALANCE, heard.signal), now.handled(heard.signal).record()]
        return Decision(f"warned: {heard.verdict.reason}", records, heard.reply(now.state.next_id), "rebalance")
    return None


def _warn_again(now: Situation) -> Decision | None:
    run = now.state.open_run(RunKind.REBALANCE)
    for heard in now.active(Relation.JOINS, rebalance=True):
        if run and not run.needs_anchor(now.snapshot):
            times = Times(run.deadline, run.end, run.deadline_time)
            event = changes.join(run.id, run.origin(now.snapshot), now.snapshot, heard.signal, times)
            records = [event, now.handled(heard.signal).record()]
            return Decision("another rebalance starts the hour again", records, heard.reply(run.id), "rebalance")
    return None


def _queue_rebalance(now: Situation) -> Decision | None:
    """Metadata goes on listing a rebalance that must wait, but a trigger comes once."""
    for heard in now.heard:
        if heard.request and heard.signal.event == "rebalance":
            issued = max(heard.request.issued_at or now.snapshot.wall, now.state.memory.waiting_rebalance)
            records = [now.state.memory._replace(waiting_rebalance=issued).record()]
            return Decision("a triggered rebalance waits until the host is back in service", records, heard.reply())
    return None


def _drill(now: Situation) -> Decision | None:
    config, snapshot = now.config, now.snapshot
    for request in now.asked:
        if not isinstance(request, Drill):
            continue
        if refusal := _why_no_drill(now, request):
            return Decision("", reply=Reply(request, 0, *refusal))
        window = request.window
        seconds = config.seconds_for(request.event) if window is None else window + config.deadline_margin
        records = now.start(RunKind.DRILL, sources.made_up(request.event, "drill", seconds, snapshot))
        return Decision(f"starting a DRILL of {request.event}", records, Reply(request, now.state.next_id))
    return None


def _why_no_drill(now: Situation, request: Drill) -> tuple[str, str] | None:
    listed = now.config.listed
    if now.snapshot.going_down:
        return SHUTTING_DOWN
    if now.phase is not Phase.IN_SERVICE:
        code = "leaving" if now.phase in (Phase.DRAINING, Phase.DRAINED) and now.state.drain else "not_in_service"
        return f"the watcher's phase is {now.phase.value}: {now.why_out()}; see `spot-watcher status`", code
    if listed and request.event not in listed:
        return f"no hook runs on {request.event}; choose one of {', '.join(sorted(listed))} with --event", "no_hooks"
    return None


def _end_drill(now: Situation) -> Decision | None:
    drill = now.state.drill
    if not drill or now.snapshot.going_down:
        return None
    if not drill.unfinished:
        return _close(now, "the drill is over")
    if any(now.active(Relation.NEW, rebalance=True)):
        return _close(now, "a real rebalance came")
    return None if now.requests.drill_attended else _close(now, "the drill was interrupted")


def _undo_by_hand(now: Situation) -> Decision | None:
    state = now.state
    for request in now.asked:
        if not isinstance(request, Undo):
            continue
        if state.drain and not request.force and (why := now.signals.objection(state.drain)):
            refusal = f"the host is leaving: {why}; --force puts it back even so"
            return Decision("", reply=Reply(request, 0, refusal, "leaving"))
        if now.snapshot.going_down:
            return Decision("", reply=Reply(request, 0, *SHUTTING_DOWN))
        if state.current:
            return _close(now, "`spot-watcher undo` was run", by_hand=True)._replace(
                reply=Reply(request, state.next_id)
            )
        if now.phase is Phase.IN_SERVICE:
            return Decision("", reply=Reply(request))
        last = state.runs[-1]
        under_way = last.kind is RunKind.UNDO and last.unfinished and not last.cancelled
        return Decision("", reply=Reply(request, last.id if under_way else state.next_id))
    return None


def _return(now: Situation) -> Decision | None:
    run = now.state.current
    if not run or not now.may_return or now.signals.keeping_out(run):
        return None
    if run.kind is RunKind.DRILL:
        return _close(now, "the host booted or woke during a drill") if now.phase is Phase.VERIFYING else None
    reasons = dict.fromkeys(verdict.reason for verdict in now.signals.verdicts(run))
    return _close(now, ", and ".join(reasons))


def _stop_undo(now: Situation) -> Decision | None:
    booted = now.state.runs[-1].needs_anchor(now.snapshot)
    why = "the host is shutting down" if now.snapshot.going_down else "the host booted or woke" if booted else ""
    records = changes.cancel(now.state, why, RunKind.UNDO) if why else []
    return Decision(f"stopping the undo, which will start again: {why}", records) if records else None


def _start_undo(now: Situation) -> Decision | None:
    state, snapshot = now.state, now.snapshot
    last, asked = state.runs[-1], now.requests.undo_from >= state.next_id
    if not now.may_return or any(run.unfinished for run in state.runs):
        return None
    if not asked and snapshot.now < now.signals.ours_from(last):
        return None
    retry = now.phase is Phase.UNDO_FAILED
    if retry and not (asked or last.needs_anchor(snapshot) or snapshot.now >= _retry_at(state)):
        return None
    # The first try undoes the plan that ran. Later ones take today's, in which a bad undo may have been fixed.
    fixed = {(hook.name, hook.kind): hook for hook in now.config.hooks} if state.undo_attempts() else {}
    hooks = [fixed.get((hook.name, hook.kind), hook) for hook, _data in reversed(state.pending_undos().values())]
    hooks.sort(key=lambda hook: hook.undone_last)
    records = now.start(RunKind.UNDO, sources.made_up(last.event, "undo", 0, snapshot), hooks)
    return Decision("trying the undo again" if retry else "", records)


def _forget(now: Situation) -> Decision | None:
    runs = now.state.runs
    if not runs or not runs[-1].notified:  # The message about the undo goes out first.
        return None
    if now.phase is Phase.IN_SERVICE:
        return Decision("", forget_runs=True)
    if now.requests.give_up and now.requests.undo_from < now.state.next_id:
        names = ", ".join(now.state.pending_undos())
        return Decision(f"`spot-watcher undo --force` gives up on undoing {names}", forget_runs=True)
    return None


def _retry_at(state: State) -> float:
    last, attempts = state.runs[-1], state.undo_attempts()
    pause = RETRY_SECONDS[attempts - 1] if 0 < attempts <= len(RETRY_SECONDS) else math.inf
    return last.anchor.origin + last.duration + pause


def _close(now: Situation, why: str, by_hand: bool = False) -> Decision:
    """Abandon what is left to do. What was done is then undone."""
    known, snapshot, run = now.state.memory, now.snapshot, now.state.current
    for verdict in now.signals.verdicts(run) if run else ():
        signal = verdict.signal
        if signal.source != IMDS:
            continue
        if signal.listed and signal.key:
            known = memory.mark_handled(signal, known, snapshot, now.signals.listed)
        # We did not see this one end, so it drains the host again if it shows. A person's word stands.
        elif not signal.listed and not (by_hand and not sources.reading_for(signal.event, snapshot)[0]):
            known = memory.forget(signal, known)
    if now.state.drain:
        known = known._replace(returned_at=snapshot.wall)
    return Decision(f"returning to service: {why}", [known.record(), {"type": "close", "why": why}])


class Transition(NamedTuple):
    on: str
    before: Sequence[Phase]
    after: Sequence[Phase]  # where it can lead, if it changes the phase at all
    rule: Callable[[Situation], Decision | None] | None  # None where the phase follows from the runner or the clock
    drawn: bool = True  # in the manual's diagram


IN_SERVICE, WARNED, DRAINING, DRAINED, VERIFYING, UNDOING, UNDO_FAILED = ANY = tuple(Phase)
OUT = (WARNED, DRAINING, DRAINED, VERIFYING)

# A drain with no hook to run is DRAINED at once, so each row that leads to DRAINING can lead there too.
TRANSITIONS = (
    Transition("the state is another instance's", ANY, [IN_SERVICE], _identify, drawn=False),
    Transition("a new signal", ANY, [DRAINING], _start_drain),
    Transition("a signal joins", [DRAINING, DRAINED, VERIFYING], [DRAINING], _join_drain),
    Transition("a signal is active", [VERIFYING], [DRAINING, WARNED], _resume),
    Transition("a repeated or stale signal", ANY, [], _dismiss),
    Transition("a rebalance", [IN_SERVICE, UNDO_FAILED], [WARNED], _warn),
    Transition("a rebalance beside a drain", [DRAINING, DRAINED], [], _warn),
    Transition("another rebalance", OUT, [], _warn_again),
    Transition("a rebalance that must wait", ANY, [], _queue_rebalance),
    Transition("the drill ends", [DRAINING, DRAINED], [UNDOING], _end_drill),
    Transition("a drill", [IN_SERVICE], [DRAINING], _drill),
    Transition("a drill that is refused", ANY, [], _drill),
    Transition("undo", OUT, [UNDOING], _undo_by_hand),
    Transition("undo with no run open", ANY, [], _undo_by_hand),
    Transition("all signals are over", OUT, [UNDOING], _return),
    Transition("a shutdown, boot or wake in mid-undo", [UNDOING], [], _stop_undo),
    Transition("the last hook has stopped", [UNDOING], [IN_SERVICE], _start_undo, drawn=False),
    Transition("a retry, a boot or undo", [UNDO_FAILED], [UNDOING], _start_undo),
    Transition("undo --force", [UNDO_FAILED], [IN_SERVICE], _forget),
    Transition("all is undone and reported", [IN_SERVICE], [], _forget),
    Transition("the last hook ends", [DRAINING], [DRAINED], None),
    Transition("a boot or wake", [WARNED, DRAINING, DRAINED], [VERIFYING], None),
    Transition("every undo works", [UNDOING], [IN_SERVICE], None),
    Transition("an undo fails", [UNDOING], [UNDO_FAILED], None),
)
