"""Finds the processes that a `signal` hook means."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ....module_utils._spot.layout import WATCHER_UNITS
from ..errors import Failed
from ..system.procfs import Process
from ..system.systemctl import Manager, Properties
from ..values import MAX_TEXT
from . import units

RUN = ("MainPID", "InvocationID", "NRestarts")


class Receiver(NamedTuple):
    process: Process
    unit: str | None  # of which it is the main process
    user: str | None = None  # whose unit that is
    invocation: str = ""  # systemd's id for this run of the unit
    restarts: int = 0

    def __str__(self) -> str:
        return self.unit or f"process {self.process.pid}"


def _main_of(unit: str, user: str | None, process: Process, found: Properties) -> Receiver:
    return Receiver(process, unit, user, found.get("InvocationID", ""), int(found.get("NRestarts", 0)))


def of_units(wanted_user: str | None, names: Sequence[str]) -> Iterator[Receiver]:
    user, systemd, present, absent = units.find(wanted_user, names)
    if absent:
        raise Failed(f"{units.no_such(absent, user)}; install it or fix its name", "no_unit")
    for unit, found in systemd.show(present, "ActiveState", *RUN).items():
        pid = int(found.get("MainPID", 0))
        if not pid and found["ActiveState"] == "active":
            raise Failed(f"{unit} is active, but has no main process to signal; use pid_file", "no_main_process")
        yield _main_of(unit, user, Process.of(pid), found)


def in_pid_file(path: str) -> Iterator[Receiver]:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            owners = {os.lstat(path).st_uid, os.fstat(file.fileno()).st_uid} - {0}
            words = file.read(MAX_TEXT).replace(",", " ").split()
    except FileNotFoundError:
        return
    # PostgreSQL's goes on with a folder, and then with numbers that are no process ids.
    pids = list(dict.fromkeys(map(int, itertools.takewhile(str.isdecimal, words))))
    if min(pids, default=0) <= 1:
        raise Failed(f"{path} holds no process id", "bad_pid_file")
    for pid in pids:
        with suppress(FileNotFoundError):
            # Whoever can write the file must not be able to aim root's signal at somebody else.
            if owners - {os.stat(f"/proc/{pid}").st_uid}:
                raise Failed(f"{path} names a process that is not its owner's", "bad_pid_file")
            yield _with_unit(Process.of(pid))


def _with_unit(process: Process) -> Receiver:
    if (unit := process.system_service()) and unit not in WATCHER_UNITS:
        with suppress(Failed, LookupError):
            found = Manager(timeout=2).show([unit], *RUN)[unit]
            if found["MainPID"] == str(process.pid):
                return _main_of(unit, None, process, found)
    return Receiver(process, None)
