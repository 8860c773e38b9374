"""The copy of the journal that outlasts a boot. These functions run in the disk worker, since any of them may block.

The file is padded with empty lines, which later records overwrite. So a disk that fills up still has room for a drain.
"""

from __future__ import annotations

import fcntl
import os
from collections.abc import Sequence
from contextlib import suppress

from ..system import files, journal
from ..system.journal import Copy, Line


def take_turn(folder: str) -> None:
    """Wait for the worker of a watcher that has died, whose writes are older than ours."""
    with suppress(OSError):
        fcntl.flock(os.open(folder, os.O_RDONLY | os.O_DIRECTORY), fcntl.LOCK_EX)


def _device(folder: str) -> int:
    with suppress(OSError):
        files.make_folder(folder, 0o755)
    return os.stat(files.nearest_existing(folder)).st_dev


def look(folder: str, known_device: int | None) -> tuple[int, Copy] | None:
    """What is there, if it is on another device than we knew of. A volume may be mounted after the watcher starts."""
    device = _device(folder)
    return None if device == known_device else (device, journal.read(folder))


def begin(folder: str, known_device: int | None, copy: Sequence[object], room: int) -> tuple[int, Copy] | None:
    """Like `append`, this writes nothing over a journal that we have not read, and returns that instead."""
    if found := look(folder, known_device):
        return found
    path, data = os.path.join(folder, journal.NAME), Copy._make(copy).encode()
    spare = room
    with suppress(OSError):
        disk = os.statvfs(folder)
        spare = min(room, disk.f_bfree * disk.f_frsize // 4) if disk.f_blocks else room  # Others need some too.
    # On a disk that is nearly full, the room that the old file holds is worth more than a fresh file.
    keep_old = spare < room and os.path.exists(path) and os.path.getsize(path) > len(data) + spare
    if keep_old or not files.write(path, data + b"\n" * spare):
        _overwrite(path, data, from_start=True)
    return None


def append(folder: str, known_device: int | None, records: Sequence[Line]) -> tuple[int, Copy] | None:
    if found := look(folder, known_device):
        return found
    _overwrite(os.path.join(folder, journal.NAME), b"".join(map(journal.encode, records)), from_start=False)
    return None


def flush(folder: str) -> None:
    """Make the records outlast a power cut."""
    for path in (os.path.join(folder, journal.NAME), folder):
        with suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _overwrite(path: str, data: bytes, from_start: bool) -> None:
    with files.reporting(path), open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "r+b") as file:
        files.require_trusted(path, os.fstat(file.fileno()))
        used = len(file.read().rstrip(b"\n"))
        file.seek(0 if from_start else used)
        file.write(data.ljust(used if from_start else 0, b"\n"))
