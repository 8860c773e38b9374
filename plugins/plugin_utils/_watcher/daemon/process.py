"""The watcher's process: its lock, its signals, systemd's watchdog and the one loop that waits for everything."""

from __future__ import annotations

import fcntl
import os
import select
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from ..config.settings import Config
from ..errors import Failed
from ..execution import forking
from ..system import clock, files
from ..system.log import WARNING, log
from . import control_socket
from .commands import Answer
from .engine import Engine
from .health import Health
from .imds_poller import Poller
from .listener import Listener
from .server import Server
from .service import Service
from .successor import Successor

IDLE_SECONDS = 4.0  # systemd's watchdog allows 10
LATE_MOUNT_SECONDS = 600  # For so long after the start, each new mount may be the one that holds state_dir.


class AlreadyRunning(Failed):
    """Another watcher holds the lock."""


class Watcher:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.poller = Poller(config)
        self.engine = Engine(config, self.poller)
        bind = partial(control_socket.listen, config.run_dir)
        self.control: Server | None = Server(config.run_dir, bind, b"\n", self.engine.commands.receive)
        self.listener: Listener | None = None
        self.service: Service | None = None  # only for `run`
        self.successor = Successor(self.engine.background)
        self.engine.commands.orders = {"reload": self.successor.want, "self_check": self.engine.self_check.now}
        self.stopping = False
        self._bell, self._ring = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._mounts = os.open("/proc/self/mounts", os.O_RDONLY)
        self._mounts_matter_until = clock.now() + LATE_MOUNT_SECONDS

    @property
    def servers(self) -> list[Server]:
        return [server for server in (self.control, self.listener and self.listener.server) if server]

    def run(self) -> None:
        """Watch until SIGTERM, and then until no drain would be cut short."""
        config, background = self.config, self.engine.background
        self._start()
        self.service = Service(config, background)
        if config.listen:
            health = Health(self.engine.state, self.poller, self.engine.tally)
            self.listener = Listener(*config.listen, background, health.serve_http)
        for server in self.servers:
            server.tidy()
        log(f"watching {self.poller.spot.imds.endpoint} every {config.poll_interval:g} s; hooks: {len(config.hooks)}")
        self._loop(lambda: self.stopping)

    def carry_out(self, message: Mapping[str, Any]) -> Answer:
        """Carry out one request when no watcher is running."""
        self._start()
        command = self.engine.commands.submit({**message, "wait": True})
        self._loop(lambda: command.answer is not None)
        return command.answer or {}

    def _start(self) -> None:
        self._lock()
        signal.set_wakeup_fd(self._ring, warn_on_full_buffer=False)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD):
            signal.signal(number, self._signalled)
        self.engine.recover()
        self.poller.start(self._wake)

    def _signalled(self, number: int, frame: object) -> None:
        self.stopping = self.stopping or number in (signal.SIGTERM, signal.SIGINT)

    def _wake(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._ring, b"!")

    def _lock(self) -> None:
        try:
            if self.config.run_dir.startswith(self.config.state_dir):
                with suppress(OSError):  # Writing the state reports this.
                    files.make_folder(self.config.state_dir, 0o755)
            files.make_folder(self.config.run_dir, 0o700)
            lock = os.open(os.path.join(self.config.run_dir, "lock"), os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        except OSError as error:
            log(
                f"going on with no lock and no control socket: {self.config.run_dir}: {error.strerror or error}",
                WARNING,
            )
            self.control = None
            return
        for _attempt in range(20):  # A supervisor that a dead watcher has just forked shares the lock for a moment.
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            time.sleep(0.05)
        raise AlreadyRunning(f"another watcher is running with {self.config.run_dir}", "already_running")

    def _loop(self, done: Callable[[], bool]) -> None:
        said, woken, due = False, True, 0.0
        while True:
            if woken or clock.now() >= due:
                due = self.engine.step()
            if done() and not self.engine.busy:
                return
            if self.stopping and not said:
                log("asked to stop, and finishing the work in hand first")
                said = True
            if self.service:
                self._keep_house(self.service)
            woken = self._wait(min(max(due - clock.now(), 0), IDLE_SECONDS))
            forking.reap()

    def _keep_house(self, service: Service) -> None:
        engine, successor = self.engine, self.successor
        if not self.poller.stuck():
            service.feed_watchdog()
        service.tend()
        if self.listener:
            self.listener.tend()
        engine.tally.ready, engine.tally.python_replaced = service.ready, successor.python_replaced
        idle = not engine.busy and not self.stopping
        in_warm_pool = (self.poller.lifecycle.reading.value or "").startswith("Warmed")
        out_of_service = engine.state.current or engine.state.returning or self.stopping or in_warm_pool
        engine.self_check.tend(in_service=service.booted and not out_of_service)
        if idle and (engine.tally.python_replaced or successor.plan_changed):
            if not successor.works:
                successor.try_out()
            elif not (self.control and self.control.callers):
                what = "plan" if successor.plan_changed else "Python"
                log(f"the watcher's {what} has been replaced, so it starts again")
                successor.take_over()

    def _wait(self, seconds: float) -> bool:
        """Returns whether anything happened."""
        readers: dict[Any, Callable[[], object]] = {self._bell: partial(os.read, self._bell, 4096)}
        for owner in (self.engine.runner, self.engine.background):
            readers.update({each: partial(owner.collect, each) for each in owner.supervisors})
        readers.update({worker: worker.receive for worker in self.engine.workers if worker.sock})
        writers: list[Any] = [worker for worker in self.engine.workers if worker.unsent]
        for server in self.servers:
            server.tidy()
            readers.update({caller: partial(server.receive, caller) for caller in server.callers})
            writers += [caller for caller in server.callers if caller.unsent]
            if server.listener:
                readers[server.listener] = server.accept
        mounts = [self._mounts] if clock.now() < self._mounts_matter_until else []
        readable, writable, mounted = select.select(list(readers), writers, mounts, seconds)
        for each in readable:
            readers[each]()
        for each in writable:
            each.send()
        if mounted:
            self.engine.store.look()
        return bool(readable or writable or mounted)
