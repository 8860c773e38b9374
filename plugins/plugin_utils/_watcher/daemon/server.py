"""One request and one answer a connection, with no call that blocks, so that a slow client delays nothing."""

from __future__ import annotations

import socket
from collections.abc import Callable
from contextlib import suppress

from ..system import clock
from ..system.log import WARNING, log

MAX_CALLERS = 64
MAX_REQUEST = 16 * 1024
PATIENCE_SECONDS = 10
REOPEN_SECONDS = 2


class Caller:
    def __init__(self, sock: socket.socket) -> None:
        self.sock = sock
        self.request = b""
        self.unsent = b""
        self.asked = False
        self.gone = False
        self.drop_at: float | None = clock.now() + PATIENCE_SECONDS  # None while we owe it an answer

    def fileno(self) -> int:
        return self.sock.fileno()

    def tell(self, data: bytes) -> None:
        """A few bytes ahead of the answer."""
        with suppress(OSError):
            self.sock.send(data)

    def answer(self, data: bytes) -> None:
        self.unsent, self.drop_at = data, clock.now() + PATIENCE_SECONDS
        self.send()

    def send(self) -> None:
        with suppress(BlockingIOError):
            try:
                self.unsent = self.unsent[self.sock.send(self.unsent) :]
            except ConnectionError:
                self.unsent = b""
            self.gone = self.gone or not self.unsent


class Server:
    def __init__(
        self, name: str, bind: Callable[[], socket.socket], ending: bytes, handle: Callable[[Caller], None]
    ) -> None:
        self.name = name
        self.bind = bind
        self.ending = ending
        self.handle = handle
        self.listener: socket.socket | None = None
        self.callers: list[Caller] = []
        self._reopen_at = 0.0

    def tidy(self) -> None:
        """Drop the callers that are done or too slow, and keep trying for an address that is taken."""
        now = clock.now()
        for index, caller in enumerate(reversed(self.callers)):
            if caller.gone or (caller.drop_at is not None and (now > caller.drop_at or index >= MAX_CALLERS)):
                caller.gone = True
                caller.sock.close()
        self.callers = [caller for caller in self.callers if not caller.gone]
        if self.listener is None and now >= self._reopen_at:
            try:
                self.listener = self.bind()
                self.listener.setblocking(False)
            except OSError as error:
                if not self._reopen_at:
                    log(f"cannot listen on {self.name}, still trying: {error.strerror or error}", WARNING)
                self._reopen_at = now + REOPEN_SECONDS

    def accept(self) -> None:
        with suppress(OSError):
            if self.listener:
                sock = self.listener.accept()[0]
                sock.setblocking(False)
                self.callers.append(Caller(sock))

    def receive(self, caller: Caller) -> None:
        try:
            data = caller.sock.recv(MAX_REQUEST)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data or len(caller.request) + len(data) > MAX_REQUEST:
            caller.gone = True
        elif not caller.asked:
            caller.request += data
            if self.ending in caller.request.replace(b"\r", b""):
                caller.asked, caller.drop_at = True, None
                self.handle(caller)
