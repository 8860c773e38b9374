"""The socket between the command line and the running watcher: one line of JSON each way."""

from __future__ import annotations

import json
import os
import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

Json = dict[str, Any]

NOT_ALLOWED = {"error": "only root and the watcher's own user may talk to it", "code": "not_allowed"}
STARTED = b"started\n"  # comes before the answer to a drill that has `tell_start`


class NotRunning(Exception):
    """No watcher is listening."""


@contextmanager
def _address(run_dir: str) -> Iterator[str]:
    # A socket's path must fit in 108 bytes, and run_dir's may not.
    folder = os.open(run_dir, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/control"
    finally:
        os.close(folder)


def listen(run_dir: str) -> socket.socket:
    """Only for the holder of the watcher's lock."""
    sock = socket.socket(socket.AF_UNIX)
    with _address(run_dir) as address:
        with suppress(FileNotFoundError):
            os.remove(address)
        sock.bind(address)
        os.chmod(address, 0o600)
    sock.listen()
    return sock


def is_allowed(sock: socket.socket) -> bool:
    _pid, uid, _gid = struct.unpack("iII", sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return uid in (0, os.geteuid())


def ask(run_dir: str, request: Json, timeout: float | None = None, on_start: Callable[[], None] = lambda: None) -> Json:
    with socket.socket(socket.AF_UNIX) as sock:
        sock.settimeout(timeout)
        try:
            with _address(run_dir) as address:
                sock.connect(address)
        except (FileNotFoundError, ConnectionRefusedError):
            raise NotRunning from None
        except PermissionError:
            return dict(NOT_ALLOWED)
        try:
            sock.sendall(f"{json.dumps(request)}\n".encode())
            lines = sock.makefile("rb")
            while (line := lines.readline()) == STARTED:
                on_start()
            return dict(json.loads(line))
        except socket.timeout:
            return {"error": "the watcher does not answer", "code": "no_answer"}
        except (OSError, ValueError):
            why = "the watcher ended before it answered; it picks up its work when it starts again"
            return {"error": why, "code": "no_answer"}
