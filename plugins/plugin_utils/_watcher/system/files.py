"""Files that root acts on, so nobody else may be able to change them."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .log import WARNING, log

_failing: set[str] = set()


def require_trusted(path: str, info: os.stat_result) -> None:
    open_to_group = info.st_mode & stat.S_IWGRP and info.st_gid != os.getegid()
    if info.st_uid not in (0, os.geteuid()) or info.st_mode & stat.S_IWOTH or open_to_group:
        raise PermissionError(f"{path} is owned or writable by another user; fix that with chown and chmod go-w")


def make_folder(path: str, mode: int) -> None:
    if not os.path.isdir(path):
        os.makedirs(path, mode, exist_ok=True)
        os.chmod(path, mode)
    require_trusted(path, os.stat(path))


def nearest_existing(folder: str) -> str:
    """The folder itself, or the one in which it would be made."""
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    return folder


def read(path: str, limit: int = -1, trusted: bool = True) -> bytes:
    with open(path, "rb") as file:
        if trusted:
            require_trusted(path, os.fstat(file.fileno()))
        return file.read(limit)


@contextmanager
def reporting(path: str) -> Iterator[None]:
    """A write that fails is logged once, and stops nothing."""
    try:
        yield
    except OSError as error:
        if path not in _failing:
            log(f"cannot write {path}, going on without it: {error.strerror or error}", WARNING)
        _failing.add(path)
    else:
        _failing.discard(path)


def write(path: str, data: bytes, mode: int = 0o600, append: bool = False) -> bool:
    """Append, or replace atomically. Returns whether that worked."""
    folder, name = os.path.split(path)
    target = path if append else os.path.join(folder, f".{name}.new")
    flags = os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | (os.O_APPEND if append else os.O_TRUNC)
    with reporting(path):
        make_folder(folder, 0o755)
        with open(os.open(target, flags, mode), "wb") as file:
            os.fchmod(file.fileno(), mode)
            file.write(data)
        if not append:
            os.replace(target, path)
        return True
    if not append:
        with suppress(OSError):
            os.remove(target)
    return False
