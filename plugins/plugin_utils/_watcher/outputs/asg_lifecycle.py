"""Our Auto Scaling lifecycle hook: heartbeat while the host drains, and complete it last."""

from __future__ import annotations

import math
from collections.abc import Callable

from ..actions.job import Job
from ..config.settings import Config
from ..context import Context
from ..core.run import Run, RunKind
from ..errors import Failed
from ..execution.background import Background
from ..execution.store import Store
from ..execution.supervisor import Supervisor, Work
from ..system import clock
from ..system.aws import DENIED, AwsError, Group
from ..system.journal import Line
from .publisher import LINGER_SECONDS

HEARTBEAT_SECONDS = 20  # The shortest timeout that a hook can have is 30.
# The group opens the hook only after its load balancers' deregistration delay, which can be an hour.
PATIENCE_SECONDS = 2 * 3600
RESTART_SECONDS = 1


class LifecycleHook:
    def __init__(self, config: Config, store: Store, background: Background, context: Callable[[Run], Context]) -> None:
        self.config = config
        self.store = store
        self.background = background
        self.context = context
        self._task: tuple[int, float, Work] | None = None
        self._supervisor: Supervisor | None = None
        self._wanted_at = 0.0
        self._start_at = math.inf  # A task that has given its own result is not started again.

    @property
    def completing(self) -> bool:
        in_hand = self._supervisor in self.background.supervisors or self._start_at < math.inf
        return self._task is not None and in_hand and clock.now() < self._wanted_at + LINGER_SECONDS

    def reconcile(self, sending: bool) -> float:
        """Start whatever is wanted and not running. Returns when to look again."""
        drains = self.store.state.open_runs(RunKind.DRAIN) if self.config.lifecycle_hook else []
        run = next((run for run in reversed(drains) if "scale_in" in run.signals), None)
        task = None
        if run and not run.lifecycle_completed:
            reported = not sending and not any(drain.unfinished for drain in drains)
            task = (run.id, run.signals["scale_in"].heard_at, complete if reported else heartbeat)
        running = self._supervisor if self._supervisor in self.background.supervisors else None
        if task != self._task:
            if running:
                running.cancel()
            self._task, self._wanted_at, self._start_at, running = task, clock.now(), clock.now(), None
        if not run or not task or running:
            return math.inf
        if clock.now() >= self._start_at:
            self._start(run, task)
        return self._start_at

    def _start(self, run: Run, task: tuple[int, float, Work]) -> None:
        def ended(result: Line) -> None:
            if task == self._task:
                self._start_at = math.inf
            if result["status"] == "ok" and run.open:
                self.store.commit([{"type": "completed", "run": run.id}])

        seconds = math.inf if task[2] is heartbeat else PATIENCE_SECONDS  # Heartbeats last as long as the drain.
        self._start_at = clock.now() + RESTART_SECONDS
        self._supervisor = self.background.start("lifecycle hook", self.context(run), seconds, task[2], ended)


def heartbeat(job: Job) -> None:
    def beat(group: Group, state: str) -> bool:
        if state.endswith(":Wait"):
            _call(job, group, "record_lifecycle_action_heartbeat")
        return False

    _repeat(job, beat, lambda tries: HEARTBEAT_SECONDS)
    raise Failed("the host is leaving its group without waiting for the hook")


def complete(job: Job) -> None:
    refusals = 0

    def finish(group: Group, state: str) -> bool:
        nonlocal refusals
        # IMDS announces the scale-in before the group opens the hook.
        if not state.endswith(":Wait"):
            return False
        try:
            _call(job, group, "complete_lifecycle_action", LifecycleActionResult="CONTINUE")
        except AwsError as error:
            refusals += error.aws_code == "ValidationError"
            if refusals >= 10:  # The host is waiting, but for somebody else's hook.
                raise Failed(f"{error}; check the name in lifecycle_hook") from None
            raise
        job.say("completed")
        return True

    _repeat(job, finish, lambda tries: min(1 + tries / 2, 10))


def _call(job: Job, group: Group, operation: str, **more: str) -> None:
    names = {"AutoScalingGroupName": group.name, "LifecycleHookName": job.context.lifecycle_hook}
    group.aws.call(operation, InstanceId=group.instance_id, **names, **more)


def _repeat(job: Job, attempt: Callable[[Group, str], bool], pause: Callable[[int], float]) -> None:
    """Until `attempt` is done, or the group has moved the host past its hooks."""
    group, complaint, tries = None, "", 0
    while True:
        try:
            group = group or Group(job.context)
            state = group.state()
            past = state in (None, "Warmed:Stopped", "Warmed:Running", "Warmed:Hibernated") or str(state).endswith(
                "Proceed"
            )
            if past or attempt(group, str(state)):
                return
        except AwsError as error:
            if error.aws_code in DENIED:
                raise
            if str(error) != complaint:
                job.say(f"{error}; trying again")
            complaint = str(error)
        job.sleep(pause(tries))
        tries += 1
