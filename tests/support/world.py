"""The watcher's real engine, poller and journal, on a simulated clock with simulated processes.

It covers what no test can do to a real process: hours in milliseconds, boots, hibernation, and a crash at any step.
The engine is stepped as the real loop steps it: at the time that it asked for, or when something wakes it.
"""

import json
import math
from contextlib import ExitStack
from email.utils import formatdate
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest import mock

from plugins.module_utils._spot.imds import ImdsError, Reply
from plugins.plugin_utils._watcher.cli.simulator import Simulator
from plugins.plugin_utils._watcher.config.settings import parse
from plugins.plugin_utils._watcher.core import machine
from plugins.plugin_utils._watcher.daemon import imds_poller
from plugins.plugin_utils._watcher.daemon.engine import Engine
from plugins.plugin_utils._watcher.daemon.imds_poller import Poller
from plugins.plugin_utils._watcher.execution import background, lasting, runner, store
from plugins.plugin_utils._watcher.execution.supervisor import start_record
from plugins.plugin_utils._watcher.outputs import notify, publisher
from plugins.plugin_utils._watcher.system import boot, clock
from plugins.plugin_utils._watcher.system.procfs import Process

NOTICE = "spot/instance-action"
LIFECYCLE = "autoscaling/target-lifecycle-state"
MAINTENANCE = "events/maintenance/scheduled"
REBALANCE = "events/recommendations/rebalance"


class Metadata(Simulator):
    """The simulator's items, with no socket."""

    timeout = 1.5

    def __init__(self, world):
        self.world, self.instance_id, self.requests, self.date, self.blind = world, "i-1", 0, "", False
        self.launched = 0
        self.clear()

    def now(self):
        return self.world.wall

    def get(self, path):
        self.requests += 1
        if self.blind:
            raise ImdsError("blind")
        self.date = formatdate(self.now(), usegmt=True)
        return Reply(self.items[path], math.floor(self.now())) if path in self.items else None


class Supervisor:
    """Runs for as long as the world says that its job takes, under the real Job's limits."""

    pipes = (0, 0)

    def __init__(self, world, job, save, history):
        world.tick(1e-4)
        job.start_clock()
        job.name = job.name.removeprefix("DRILL: ")
        self.world, self.job, self.save = world, job, save
        self.process = Process(-len(world.history) - len(world.beside_the_drain) - 1, 0)
        self.unread = []
        self.done_at = world.now + world.takes.get(job.name, 1)
        self.entry = SimpleNamespace(name=job.name, context=job.context, start=world.wall, end=None, status=None)
        self.entry.beside = [other.job.name for other in world.supervisors]
        history.append(self.entry)
        world.supervisors.append(self)
        save(start_record(job, self.process, self.pipes))

    @property
    def ends_at(self):
        return min(self.done_at, self.job.kill_at)

    overdue_at = math.inf

    def is_stuck(self):
        return False

    def set_limit(self, limit):
        self.job.set_limit(limit)

    def cancel(self):
        self.job.cancel()

    def end(self):
        status = "failed" if self.job.name in self.world.fails else "ok"
        if self.done_at > self.job.stop_at:
            status = "skipped" if self.job.cancelled else "timed_out"
        record = {"type": "result", "at": self.world.now, "began": True, "status": status, "detail": ""}
        if status != "skipped" and self.entry.name in self.world.stops_units:
            self.say({"type": "fact", "fact": ["app.service"]})
        self.say(record)
        self.die(status)

    def say(self, record):
        self.save(record)
        self.unread.append(record)

    def die(self, status="lost"):
        self.entry.end, self.entry.status = self.world.wall, status
        self.world.supervisors.remove(self)

    def read(self):
        unread, self.unread = self.unread, []
        return unread or None

    def close(self):
        pass


class Worker:
    """Makes each call at once, in this process."""

    def __init__(self, world):
        self.world = world

    def call(self, function, *arguments, lane=0, then=None):
        if function is notify.deliver:
            self.world.messages.append(arguments[2])
        elif function is not lasting.flush:
            result = function(*json.loads(json.dumps(arguments)))
            if then:
                then(result)

    def waiting_since(self, lane=None):
        return math.inf

    def is_ready(self):
        return True

    def tend(self):
        return math.inf


class World(ExitStack):
    def __init__(self, *hooks, takes=None, **settings):
        super().__init__()
        self.folder = Path(self.enter_context(TemporaryDirectory()))
        hooks = [{"name": hook} if isinstance(hook, str) else hook for hook in hooks]
        hooks = [hook if "systemd" in hook else {"command": "x", "undo": "x", **hook} for hook in hooks]
        self.stops_units = {hook["name"] for hook in hooks if "systemd" in hook}
        folders = dict.fromkeys(("state_dir", "run_dir"), str(self.folder))
        usual = {"hooks": hooks, "notify": "http://127.0.0.1:9", "imds_endpoint": "127.0.0.1:9", **folders}
        self.config = parse({**usual, **settings})
        self.now, self.wall, self.slept = 10_000.0, 1_800_000_000.25, 0.0
        self.boots, self.booted_at, self.going_down = 0, 5.0, False
        self.takes, self.fails = takes or {}, set()
        self.supervisors, self.history, self.beside_the_drain, self.messages = [], [], [], []
        self.steps, self.clock_error = 0, 0
        self.imds = Metadata(self)
        self._simulate()
        self.start()

    def _simulate(self):
        def start_in_background(job, work):
            return Supervisor(self, job, lambda record: None, self.beside_the_drain)

        hooks = SimpleNamespace(
            start=lambda job, work, save: Supervisor(self, job, save, self.history),
            adopt=lambda job, process, pipes: next(
                (each for each in self.supervisors if each.process == process), None
            ),
        )
        times = {"now": lambda: self.now, "slept": lambda: self.slept, "boot": lambda: f"boot {self.boots}"}
        systemd = {"booted_at": lambda: self.booted_at + self.slept, "is_shutting_down": lambda: self.going_down}
        self.enter_context(mock.patch.multiple(clock, **times))
        host_clock = SimpleNamespace(time=lambda: self.wall + self.clock_error, monotonic=lambda: self.now - self.slept)
        self.enter_context(mock.patch.object(imds_poller, "time", host_clock))
        self.enter_context(mock.patch.multiple(boot, **systemd))
        self.enter_context(mock.patch.object(runner, "Supervisor", hooks))
        self.enter_context(mock.patch.object(background, "Supervisor", SimpleNamespace(start=start_in_background)))
        for module in (store, publisher):
            self.enter_context(mock.patch.object(module, "Worker", lambda name, prepare: Worker(self)))

    def start(self):
        """Start the watcher. If one was running, it has crashed."""
        self.poller = Poller(self.config)
        self.engine = Engine(self.config, self.poller)
        self.engine.recover()
        for source in self.poller.all:
            source.imds, source.wake = self.imds, self._wake
        self._polls = dict.fromkeys(self.poller.all, (self.now, 0))  # when each is next, and its pause
        self._due = self.now
        self.poller.refresh()
        self.run(0)

    def _wake(self):
        self._due = -math.inf

    def run(self, seconds, done=lambda: False):
        """Let time pass. Metadata cannot change meanwhile, so only the first and the latest polls are made."""
        until, unread = self.now + seconds, set(self.poller.all)
        for _ in range(1_000_000):
            for source in self.poller.all:
                unread -= {source} if self._poll(source) else set()
            self._collect()
            if self.now >= self._due:
                self.steps += 1
                self._due = self.engine.step()
            if self.now >= self._due or any(source.hurry.is_set() and not source.done for source in self.poller.all):
                continue
            if self.now >= until or done():
                return
            times = [self._polls[source][0] for source in unread if not source.done]
            self.tick(max(min(until, self._due, *times, *(each.ends_at for each in self.supervisors)) - self.now, 1e-6))
        raise AssertionError("the engine never comes to rest")

    def _poll(self, source):
        due, pause = (self.now, 0) if source.hurry.is_set() else self._polls[source]
        if source.done or due > self.now:
            return False
        now, wall = self.now, self.wall
        self.tick(-((now - due) % pause) if pause else 0)
        pause = source.poll()
        self._polls[source] = (self.now + pause, pause)
        self.now, self.wall = now, wall
        return True

    def _collect(self):
        for supervisor in [each for each in self.supervisors if each.ends_at <= self.now]:
            supervisor.end()
        for owner in (self.engine.runner, self.engine.background):
            while ended := [each for each in owner.supervisors if each not in self.supervisors]:
                owner.collect(ended[0])
                self._wake()

    def tick(self, seconds):
        self.now += seconds
        self.wall += seconds

    def until(self, done, seconds=600):
        self.run(seconds, done)
        assert done(), f"still not so after {seconds} s"

    # What AWS does.

    def announce(self, event, seconds=120, then=0):
        self.imds.raise_event(event, seconds)
        self.run(then)

    def schedule(self, opens_in, open_for=None, then=0, event_id="instance-event-1"):
        times = {"NotBefore": opens_in, **({} if open_for is None else {"NotAfter": opens_in + open_for})}
        dates = {key: formatdate(self.wall + seconds, usegmt=True)[5:] for key, seconds in times.items()}
        self.imds.items[MAINTENANCE] = json.dumps([{**dates, "EventId": event_id, "State": "active"}])
        self.run(then)

    def withdraw(self, item, then=0):
        self.imds.items.pop(item, None)
        self.run(then)

    def lifecycle(self, state, then=0):
        self.imds.items[LIFECYCLE] = state
        self.run(then)

    # What happens to the host.

    def kill_everything(self):
        for supervisor in self.supervisors[:]:
            supervisor.die()

    def shut_down(self):
        """Begin an orderly shutdown, and wait as systemd does. Returns the watcher's answer."""
        self.going_down = True
        command = self.ask(command="shutdown")
        self.until(lambda: command.answer, self.config.stop_timeout)
        return command.answer

    def reboot(self, off_for, soft=False):
        self.kill_everything()
        self.tick(off_for)
        if not soft:
            self.now, self.slept, self.boots = 6.0, 0.0, self.boots + 1
        self.booted_at, self.going_down = self.now - self.slept - min(off_for, 1), False
        self.start()

    def hibernate(self, seconds):
        self.tick(seconds)
        self.slept += seconds
        self._polls = {source: (due + seconds, pause) for source, (due, pause) in self._polls.items()}
        for supervisor in self.supervisors:
            supervisor.done_at += seconds

    # What people do, and see.

    def ask(self, **request):
        """Returns the command, whose `answer` is None until there is one."""
        command = self.engine.commands.submit(request)
        self._wake()
        self.run(0)
        return command

    def trigger(self, event, issued_at=None):
        return self.ask(command="trigger", event=event, issued_at=issued_at, wait=False).answer

    def drill(self, event="terminate"):
        return self.ask(command="drill", event=event, window=None)

    def undo(self, force=False):
        return self.ask(command="undo", force=force)

    @property
    def status(self):
        return self.ask(command="status").answer

    @property
    def state(self):
        return self.status["state"]

    @property
    def phase(self):
        return machine.phase(self.engine.state, self.poller.snapshot()).value

    @property
    def ran(self):
        return [entry.name for entry in self.history]

    @property
    def stages(self):
        return [message["stage"] for message in self.messages]

    @property
    def reports(self):
        return [json.loads(path.read_text()) for path in sorted(self.folder.glob("reports/*"))]
