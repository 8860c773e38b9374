"""The watcher's real engine and journal, on a made-up clock with made-up processes.

It covers what no test can do to a real process: hours in milliseconds, boots, hibernation, and a crash at any step.
"""

import math
from contextlib import ExitStack
from email.utils import formatdate
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest import mock

from plugins.module_utils._spot.imds import ImdsError, Reply
from plugins.plugin_utils._watcher.cli.simulator import Simulator
from plugins.plugin_utils._watcher.config import settings
from plugins.plugin_utils._watcher.daemon.engine import Engine
from plugins.plugin_utils._watcher.daemon.imds_poller import Sources
from plugins.plugin_utils._watcher.execution import runner
from plugins.plugin_utils._watcher.system import clock
from plugins.plugin_utils._watcher.system.procfs import Process


class Metadata(Simulator):
    """The simulator's items, with no socket."""

    timeout = 1.5

    def __init__(self, world):
        self.world, self.instance_id, self.requests, self.date, self.blind = world, "i-1", 0, "", False
        self.clear()

    def now(self):
        return self.world.wall

    def get(self, path):
        self.requests += 1
        if self.blind:
            raise ImdsError("blind")
        self.date = formatdate(self.now(), usegmt=True)
        return Reply(self.items[path], math.floor(self.now())) if path in self.items else None


class Keeper:
    """Runs for as long as the world says that the hook takes, under the real Job's limits."""

    pipes = (0, 0)

    def __init__(self, world, job, save):
        world.tick(1e-4)
        job.name = job.name.removeprefix("DRILL: ")
        self.world, self.job, self.save = world, job, save
        self.process = Process(-len(world.history) - 1, 0)
        self.unread = []
        self.done_at = world.now + world.takes.get(job.name, 1)
        self.entry = SimpleNamespace(name=job.name, context=job.context, start=world.wall, end=None, status=None)
        self.entry.beside = [keeper.job.name for keeper in world.keepers]
        self.shorten, self.cancel = job.shorten, job.cancel
        world.history.append(self.entry)
        world.keepers.append(self)
        save({"type": "start", "at": world.now, "keeper": self.process, "pipes": self.pipes})

    @property
    def ends_at(self):
        return min(self.done_at, self.job.kill_at)

    def end(self):
        status = "failed" if self.job.name in self.world.fails else "ok"
        if self.done_at > self.job.stop_at:
            status = "skipped" if self.job.cancelled else "timed_out"
        record = {"type": "result", "at": self.world.now, "began": True, "status": status, "detail": ""}
        self.save(record)
        self.unread.append(record)
        self.die(status)

    def die(self, status="lost"):
        self.entry.end, self.entry.status = self.world.wall, status
        self.world.keepers.remove(self)

    def read(self):
        return self.unread or None

    def close(self):
        pass


class World(ExitStack):
    def __init__(self, *hooks, takes=None, **options):
        super().__init__()
        self.folder = Path(self.enter_context(TemporaryDirectory()))
        hooks = [{"command": "x", "undo": "x", **({"name": h} if isinstance(h, str) else h)} for h in hooks]
        self.config = settings.parse({"hooks": hooks, "state_dir": str(self.folder), **options})
        self.now, self.wall, self.slept, self.boots = 10_000.0, 1_800_000_000.25, 0.0, 0
        self.takes, self.fails = takes or {}, set()
        self.keepers, self.history = [], []
        self.imds = Metadata(self)
        launcher = SimpleNamespace(
            start=lambda job, work, save: Keeper(self, job, save),
            adopt=lambda process, pipes: next((k for k in self.keepers if k.process == process), None),
        )
        times = {"now": lambda: self.now, "slept": lambda: self.slept, "boot": lambda: f"boot {self.boots}"}
        self.enter_context(mock.patch.multiple(clock, **times))
        self.enter_context(mock.patch.object(runner, "Keeper", launcher))
        self.start()

    def start(self):
        """Start the watcher. If one was running, it has crashed."""
        self.sources = Sources(self.config._replace(imds_endpoint="127.0.0.1:9"))
        for source in self.sources.all:
            source.imds = self.imds
        self.engine = Engine(self.config, self.sources)
        self.engine.runner.recover()
        self.run(0)

    def run(self, seconds):
        """Let time pass. IMDS is polled at each step, and steps are long while nothing is running."""
        until = self.now + seconds
        while True:
            for source in self.sources.all:
                source.poll()
            for keeper in [keeper for keeper in self.keepers if keeper.ends_at <= self.now]:
                keeper.end()
            for keeper in [keeper for keeper in self.engine.runner.keepers if keeper not in self.keepers]:
                self.engine.runner.collect(keeper)
            self.engine.step()
            if self.now >= until:
                return
            step = min(self.engine.runner.step(), 1 if self.keepers else 20, until - self.now)
            self.tick(max(min([step, *(keeper.ends_at - self.now for keeper in self.keepers)]), 1e-6))

    def tick(self, seconds):
        self.now += seconds
        self.wall += seconds

    def announce(self, event, seconds=120, then=0):
        self.imds.raise_event(event, seconds)
        self.run(then)

    def lifecycle(self, state, then=0):
        self.imds.items["autoscaling/target-lifecycle-state"] = state
        self.run(then)

    def kill_everything(self):
        for keeper in self.keepers[:]:
            keeper.die()

    def reboot(self, off_for):
        self.kill_everything()
        self.now, self.slept, self.boots, self.wall = 20.0, 0.0, self.boots + 1, self.wall + off_for
        self.start()

    def hibernate(self, seconds):
        self.tick(seconds)
        self.slept += seconds
        self.engine.step()  # before any source has looked again

    def ask(self, **request):
        return self.engine.desk.handle(request)

    @property
    def ran(self):
        return [entry.name for entry in self.history]

    @property
    def state(self):
        return self.engine.status.describe()["state"]
