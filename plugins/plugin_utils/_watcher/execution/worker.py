"""A forked process that makes, for the watcher, calls that may block. It exists only while it has work.

Calls in one lane are made in order. Each lane but the first has a thread, so that none waits for another.
"""

from __future__ import annotations

import json
import math
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

from ..system import clock
from ..system.log import WARNING, log
from . import forking

IDLE_SECONDS = 2.0
RESTART_SECONDS = 0.25
LONGEST_RESTART = 15.0


class Call(NamedTuple):
    request: bytes
    lane: int
    made_at: float
    then: Callable[[Any], None] | None


class Worker:
    def __init__(self, name: str, prepare: Callable[[], None] = lambda: None) -> None:
        self.name = name
        self.prepare = prepare  # runs first in each new process
        self.sock: socket.socket | None = None
        self.unsent = b""
        self._unread = b""
        self._calls: dict[int, Call] = {}
        self._count = 0
        self._deaths = 0  # since the last answer
        self._due = 0.0  # for a start if there are calls, or else for the end

    def call(
        self,
        function: Callable[..., object],
        *arguments: object,
        lane: int = 0,
        then: Callable[[Any], None] | None = None,
    ) -> None:
        """`function` is one that a module holds. Its arguments, and the result that goes to `then`, fit in JSON."""
        self._count += 1
        request = json.dumps([self._count, lane, function.__module__, function.__name__, arguments]).encode() + b"\n"
        self._calls[self._count] = Call(request, lane, clock.now(), then)
        if self.sock:
            self.unsent += request
            self.send()
        else:
            self.tend()

    def waiting_since(self, lane: int | None = None) -> float:
        """When the oldest call with no answer was made; infinity if there is none."""
        return next((call.made_at for call in self._calls.values() if lane in (None, call.lane)), math.inf)

    def is_ready(self) -> bool:
        """Whether a call made now would reach a process, and so outlive the watcher. This starts one if it can."""
        if not self.sock and (clock.now() >= self._due or not self._deaths):
            self._start()
        return bool(self.sock)

    def tend(self) -> float:
        """Start the process or let it go, if that is due. Returns when to look again."""
        if bool(self._calls) != bool(self.sock) and clock.now() >= self._due:
            self._start() if self._calls else self._close(0)
        return self._due if bool(self._calls) != bool(self.sock) else math.inf

    def _start(self) -> None:
        try:
            self.sock, theirs = socket.socketpair()
            with theirs:
                if os.fork() == 0:
                    try:
                        _Inside(theirs, self.name).run(self.prepare)
                    finally:
                        os._exit(1)
        except OSError:  # The host is short of something, which may pass.
            return self._close(RESTART_SECONDS)
        self.sock.setblocking(False)
        self._due = clock.now() + IDLE_SECONDS
        self.unsent = b"".join(call.request for call in self._calls.values())
        return self.send()

    def _close(self, pause: float) -> None:
        if self.sock:
            self.sock.close()
        self.sock, self.unsent, self._unread, self._due = None, b"", b"", clock.now() + pause

    def fileno(self) -> int:
        return self.sock.fileno() if self.sock else -1

    def send(self) -> None:
        with suppress(OSError):  # If it has died, `receive` finds that out.
            self.unsent = self.unsent[self.sock.send(self.unsent) :] if self.sock else b""

    def receive(self) -> None:
        data = b""
        with suppress(ConnectionError):
            data = self.sock.recv(65536) if self.sock else b""
        if not data:  # It was killed. The next one makes the calls that it did not answer.
            self._deaths += 1
            return self._close(min(RESTART_SECONDS * 2 ** min(self._deaths, 10), LONGEST_RESTART))
        *lines, self._unread = (self._unread + data).split(b"\n")
        for number, result in map(json.loads, lines):
            call, self._deaths, self._due = self._calls.pop(number), 0, clock.now() + IDLE_SECONDS
            if call.then:
                call.then(result)
        return None


class _Inside:
    """The worker's own end. It finishes the calls that it was given even if the watcher dies."""

    def __init__(self, sock: socket.socket, name: str) -> None:
        self.sock = sock
        self.name = name
        self.answering = threading.Lock()
        self.latest: dict[int, threading.Thread] = {}

    def run(self, prepare: Callable[[], None]) -> NoReturn:
        forking.detach()
        forking.close_files(but=[self.sock.fileno()])
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        prepare()
        with suppress(ConnectionError, ValueError):  # A watcher that dies may leave half a line.
            for number, lane, module, name, arguments in map(json.loads, self.sock.makefile("rb")):
                call = (self.latest.get(lane), number, getattr(sys.modules[module], name), arguments)
                if not lane or not self.in_a_thread(lane, call):
                    self.make(*call)
        for thread in self.latest.values():
            thread.join()
        os._exit(0)

    def in_a_thread(self, lane: int, call: tuple[Any, ...]) -> bool:
        thread = threading.Thread(target=self.make, args=call)
        try:
            thread.start()
        except RuntimeError:  # There is no process id for it.
            return False
        self.latest[lane] = thread
        return True

    def make(
        self, before: threading.Thread | None, number: int, function: Callable[..., object], arguments: list[object]
    ) -> None:
        if before:
            before.join()
        result = None
        try:
            result = function(*arguments)
        except Exception as error:
            log(f"[{self.name}] failed: {type(error).__name__}: {error}", WARNING)
        with self.answering, suppress(OSError):
            self.sock.sendall(json.dumps([number, result]).encode() + b"\n")
