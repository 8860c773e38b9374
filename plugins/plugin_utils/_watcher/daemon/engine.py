"""The parts in their order: source, notice, plan, run, report."""

from __future__ import annotations

from ..config.settings import Config
from ..context import Context
from ..core.run import DRILL, UNDO, Run
from ..core.state import State
from ..execution.background import Errands
from ..execution.runner import Runner
from ..execution.shutdown_order import StopsAtShutdown
from ..outputs.asg_lifecycle import LifecycleHook
from ..outputs.publisher import Announcer, notice_file
from ..system.journal import Journal
from .commands import Desk
from .director import Director
from .imds_poller import Sources
from .news import News
from .returns import Returns
from .status import Status

IDLE_SECONDS = 4.0  # systemd's watchdog allows 10
BUSY_SECONDS = 0.25


class Engine:
    def __init__(self, config: Config, sources: Sources) -> None:
        self.config = config
        self.sources = sources
        self.state = State(Journal(config.state_dir, config.run_dir))
        self.director = Director(config, self.state, sources)
        self.news = News(self.director)
        self.returns = Returns(self.director)
        self.runner = Runner(self.state, self.context)
        self.errands = Errands()
        self.announcer = Announcer(config, self.state, self.errands, self.context)
        self.lifecycle = LifecycleHook(self.announcer)
        self.stops = StopsAtShutdown(self.state, self.errands)
        self.status = Status(self.director, self.runner, self.announcer)
        self.desk = Desk(self.returns, self.status, self.busy)

    def step(self) -> float:
        """Do all that is due. Returns how long nothing more can be, unless a source or a keeper speaks."""
        self.director.look_around()
        self.news.step()
        self.desk.end_unattended_drill()
        self.returns.step()
        self.announcer.post_notices()
        wait = self.runner.step()
        self.announcer.step()
        self.lifecycle.step()
        if self.returns.going_down:
            self.stops.step()
        self.returns.tidy()
        self.desk.step()
        return min(wait, BUSY_SECONDS if self.state.runs else IDLE_SECONDS)

    def busy(self) -> bool:
        """Whether exiting now would cut something short."""
        state = self.state
        working = any(run.unfinished and (run.cancelled or not run.resumed) for run in state.runs)
        undo_next = (state.returning or state.drill) and not state.runs[-1].resumed and not self.returns.going_down
        return working or bool(undo_next) or self.announcer.sending or self.lifecycle.completing

    def context(self, run: Run) -> Context:
        subject = run
        if run.kind == UNDO:
            subject = next((r for r in reversed(self.state.runs) if r.kind != UNDO and r.id < run.id), run)
        identity = self.sources.identity.look
        return Context(
            event=subject.event,
            deadline=subject.deadline_time,
            drill=subject.kind == DRILL,
            instance_id=self.director.instance_id,
            region=identity.value.region if identity else None,
            imds_endpoint=self.config.imds_endpoint,
            lifecycle_hook=self.config.lifecycle_hook,
            notice_file=notice_file(self.config, subject.kind),
        )
