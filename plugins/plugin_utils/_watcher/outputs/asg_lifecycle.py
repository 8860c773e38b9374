"""Our Auto Scaling lifecycle hook: heartbeat while the host drains, and complete it last."""

from __future__ import annotations

from collections.abc import Callable

from ..actions.job import Job
from ..errors import Failed
from ..execution.supervisor import Keeper, Work
from ..system import clock
from ..system.aws import DENIED, AwsError, Group
from .publisher import LINGER_SECONDS, Announcer

HEARTBEAT_SECONDS = 20  # The shortest timeout that a hook can have is 30.
# The group opens the hook only after its load balancers' deregistration delay, which can be an hour.
PATIENCE_SECONDS = 2 * 3600


class LifecycleHook:
    def __init__(self, announcer: Announcer) -> None:
        self.announcer = announcer
        self.state, self.errands = announcer.state, announcer.errands
        self._task: tuple[int, float, Work] | None = None
        self._keeper: Keeper | None = None
        self._started_at = 0.0

    @property
    def completing(self) -> bool:
        recent = clock.now() < self._started_at + LINGER_SECONDS
        return recent and self._keeper in self.errands.keepers and self._task is not None

    def step(self) -> None:
        run, task = self.state.drain, None
        if run and self.announcer.config.lifecycle_hook and "scale_in" in run.events and not run.completed:
            reported = not run.unfinished and not self.announcer.sending
            task = (run.id, run.leave_by, complete if reported else heartbeat)
        if task == self._task:
            return
        if self._keeper in self.errands.keepers and self._keeper:
            self._keeper.cancel()
        self._task, self._started_at = task, clock.now()
        if run and task:
            record = {"type": "completed", "run": run.id}
            context = self.announcer.context(run)
            self._keeper = self.errands.start(
                "lifecycle hook", context, PATIENCE_SECONDS, task[2], lambda: self.state.record(record)
            )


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
            refusals += error.code == "ValidationError"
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
            if error.code in DENIED:
                raise
            if str(error) != complaint:
                job.say(f"{error}; trying again")
            complaint = str(error)
        job.sleep(pause(tries))
        tries += 1
