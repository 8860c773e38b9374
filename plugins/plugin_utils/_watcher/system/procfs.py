"""Other processes, as /proc shows them."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import NamedTuple


class Process(NamedTuple):
    """A process id with its start time, because ids are reused."""

    pid: int
    born: int

    @classmethod
    def of(cls, pid: int) -> Process:
        fields = _stat(pid)
        return cls(pid, int(fields[19]) if fields else -1)

    def alive(self) -> bool:
        fields = _stat(self.pid)
        return bool(fields) and fields[0] != b"Z" and int(fields[19]) == self.born

    def session(self) -> list[int]:
        """The live processes of the session that this one started, even if it is gone itself."""
        if Process.of(self.pid).born not in (self.born, -1):
            return []
        stats = ((int(name), _stat(int(name))) for name in os.listdir("/proc") if name.isdigit())
        return [pid for pid, fields in stats if fields and int(fields[3]) == self.pid and fields[0] != b"Z"]

    def signal_session(self, number: int) -> None:
        """Signal its process group, and the groups that programs such as `timeout` split off from it."""
        groups = set()
        for pid in self.session():
            with suppress(OSError):
                groups.add(os.getpgid(pid))
        for group in groups:
            with suppress(OSError):
                os.killpg(group, number)


def own_arguments(pid: int) -> list[str]:
    """Its command line; an empty word if it is gone, or another user's."""
    with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:
        if os.stat(f"/proc/{pid}").st_uid == os.geteuid():
            return os.fsdecode(file.read()).split("\0")
    return [""]


def _stat(pid: int) -> list[bytes]:
    """The fields of /proc/PID/stat from the state on; none if there is no such process."""
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            return file.read(4096).rpartition(b")")[2].split()
    except OSError:
        return []
