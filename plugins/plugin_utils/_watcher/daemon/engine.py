"""One step of the watcher: read the world once, decide, run hooks, tell people."""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress

from ....module_utils._spot.notices import Description
from ..config.settings import Config
from ..context import Context
from ..core import machine, sources
from ..core.memory import KEYS_KEPT
from ..core.run import Run, RunKind
from ..core.snapshot import Snapshot
from ..execution.background import Background
from ..execution.restorer import Restorer
from ..execution.runner import Runner
from ..execution.shutdown_order import StopsAtShutdown
from ..execution.store import Store
from ..outputs.asg_lifecycle import LifecycleHook
from ..outputs.messages import Message
from ..outputs.publisher import Publisher, notice_file
from ..system import boot, clock
from ..system.log import log
from .commands import Commands
from .imds_poller import Poller
from .self_check import SelfCheck
from .status import Status
from .tally import Tally

LONGEST_WAIT = 60.0
SHORT_WAIT = 0.25  # for what nothing wakes us for
DISK_PATIENCE = 0.5
DISK_LINGER = 5.0  # how long an exit or a shutdown waits for the disk
MAX_DECISIONS = 100  # in one step, so that no stream of requests can keep hooks from starting


class Engine:
    def __init__(self, config: Config, poller: Poller) -> None:
        self.config = config
        self.poller = poller
        self.store = Store(config)
        self.state = self.store.state
        self.background = Background()
        self.runner = Runner(self.store, self.context)
        self.restorer = Restorer(self.state, self.background, self.context)
        self.stops = StopsAtShutdown(self.state, self.background)
        self.publisher = Publisher(config, self.store, self.context)
        self.workers = (self.store.disk, self.publisher.sender)
        self.lifecycle = LifecycleHook(config, self.store, self.background, self.context)
        self.tally = Tally(Counter(), self.runner.results, self.runner.failures)
        self.status = Status(config, self.state, poller, self.tally, self.host)
        self.commands = Commands(self.state, poller, self.status, self.context)
        self.self_check = SelfCheck(config.self_check_after, self.background, self._not_ready)
        self.busy = True  # Exiting now would cut something short.
        self._unwanted: deque[str] = deque(maxlen=KEYS_KEPT)

    def recover(self) -> None:
        self.runner.recover()
        self.poller.going_down = bool(self.state.runs) and boot.is_shutting_down()

    def step(self) -> float:
        """Do all that is due. Returns when more will be, unless the poller, a supervisor or a caller speaks first."""
        self._take_up_found()
        snapshot = self.poller.snapshot()
        settled = self._decide(snapshot)
        commits = self.store.commits
        self.publisher.write_notice_files(snapshot)
        self.restorer.step(snapshot)
        # A hook expects the notice file, and whoever asked expects the report. Neither waits long for a disk.
        disk_due = self.store.disk.waiting_since(lane=0) + DISK_PATIENCE
        writing = clock.now() < disk_due < math.inf
        may_start = not self.restorer.busy and not (writing and self.publisher.unwritten)
        dues = [self.runner.advance(snapshot, may_start), self.background.end_overdue()]
        self.publisher.publish(snapshot)
        dues.append(self.lifecycle.reconcile(self.publisher.sending))
        if snapshot.going_down:
            self.stops.step()
        self._log_unwanted(snapshot)
        self.tally.last_report = self.publisher.last_report
        if not settled or self.store.commits != commits:  # There is progress that the machine has yet to see.
            self.busy = True
            return snapshot.now
        dues.append(self.store.tend())
        self.busy = self._is_busy(snapshot)
        self.commands.answer(snapshot, self.busy, writing)
        dues += [worker.tend() for worker in self.workers] + [disk_due] * writing
        closely = (
            snapshot.refreshing
            or (snapshot.going_down and self.busy)
            or self._lingering
            or self.restorer.retrying
            or self.publisher.held_up
        )
        dues.append(snapshot.now + (SHORT_WAIT if closely or self.store.found else LONGEST_WAIT))
        return min(*dues, machine.next_decision_at(self.state, snapshot, self.config))

    def _take_up_found(self) -> None:
        """state_dir has answered late, or a volume was mounted there. Replaying must wait until no hook is running."""
        if self.store.found_another and not self._working:
            self.store.take_up_found()
            self.restorer = Restorer(self.state, self.background, self.context)
        if self.store.found and not self.store.found_another:
            self.runner.settle()
            self.publisher.written.clear()

    def _decide(self, snapshot: Snapshot) -> bool:
        """Returns whether there is nothing more to decide."""
        for _ in range(MAX_DECISIONS):
            decision = machine.decide(self.state, snapshot, self.commands.pending(), self.config)
            if decision is None:
                return True
            if decision.reason:
                self.tally.reason = decision.reason
                log(decision.reason)
            if decision.records:
                self.store.commit(decision.records)
            if decision.forget_runs:
                self.store.forget_runs()
            if decision.reply:
                self.commands.accept(decision.reply)
            if decision.served:
                self.tally.events[decision.served] += 1
        return False

    def _log_unwanted(self, snapshot: Snapshot) -> None:
        for signal in sources.listed(snapshot, self.state.memory, self.config):
            if signal.event not in self.config.wanted and signal.key not in self._unwanted:
                self._unwanted.append(signal.key)
                self.tally.events[signal.event] += 1
                log(f"{signal.event} is announced, and no hook lists it")

    @property
    def _lingering(self) -> bool:
        saving = clock.now() < self.store.disk.waiting_since() + DISK_LINGER < math.inf
        return saving or bool(self.store.unsent) or self.publisher.sending or self.lifecycle.completing

    @property
    def _working(self) -> bool:
        state = self.state
        return bool(self.runner.supervisors or state.drill or state.returning or self.restorer.busy)

    def _is_busy(self, snapshot: Snapshot) -> bool:
        state = self.state
        working = any(run.unfinished and (run.cancelled or not run.needs_anchor(snapshot)) for run in state.runs)
        undo_is_next = (state.returning or state.drill) and not state.runs[-1].needs_anchor(snapshot)
        return working or bool(undo_is_next and not snapshot.going_down) or self.restorer.busy or self._lingering

    def instance_id(self) -> str:
        if self.state.memory.boot == clock.boot():
            return self.state.memory.instance_id
        with suppress(OSError), open("/sys/class/dmi/id/board_asset_tag", errors="replace") as file:
            tag = file.read().strip()  # Nitro puts the id here, which helps a host that has never seen IMDS.
            return tag if tag.startswith("i-") else ""
        return ""

    def _not_ready(self, findings: Sequence[Message]) -> bool:
        return self.publisher.not_ready(findings, self.host())

    def host(self) -> Context:
        identity, description = self.poller.identity.reading.value, self.poller.description.reading.value
        return Context(
            instance_id=self.instance_id(),
            region=identity.region if identity else None,
            imds_endpoint=self.config.imds_endpoint,
            lifecycle_hook=self.config.lifecycle_hook,
            group=self.poller.group.reading.value or self.self_check.group,
            labels=self.config.labels,
            **(description or Description())._asdict(),
        )

    def context(self, run: Run) -> Context:
        subject = run
        if run.kind is RunKind.UNDO:
            earlier = (each for each in reversed(self.state.runs) if each.kind is not RunKind.UNDO and each.id < run.id)
            subject = next(earlier, run)
        return self.host()._replace(
            event=subject.event,
            deadline=subject.deadline_time,
            drill=subject.kind is RunKind.DRILL,
            notice_file=notice_file(self.config, subject.kind),
            began_at=run.anchor.origin,
        )
