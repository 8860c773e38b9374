"""The TCP sockets of a local port, as /proc shows them."""

from __future__ import annotations

import os
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress

from .procfs import own_arguments, pids

# ESTABLISHED, SYN_RECV, and FIN_WAIT1, in which the end of a reply is still on its way.
BUSY = ("01", "03", "04")
LISTENING = ("0A",)


class Port:
    """Docker forwards a published port by NAT, so its connections are in the container's own table."""

    def __init__(self, number: int) -> None:
        self.tables = ["/proc/net"]
        self.own = f":{number:04X}"
        self.forwarded = tuple(_forwarded(number))
        if self.forwarded:
            self.tables += _networks()

    def has_socket(self, states: tuple[str, ...]) -> bool:
        for folder in self.tables:
            addresses = (self.own,) if folder == self.tables[0] else self.forwarded
            for name in ("tcp", "tcp6"):
                with (
                    suppress(FileNotFoundError, ProcessLookupError),
                    open(f"{folder}/{name}", encoding="ascii") as rows,
                ):
                    if any(row[1].endswith(addresses) and row[3] in states for row in map(str.split, rows)):
                        return True
        return False


def _forwarded(number: int) -> Iterator[str]:
    """Where the port leads, as the tables write it. Docker runs a docker-proxy for each one that it publishes."""
    for program, *words in map(own_arguments, pids()):
        options = dict(zip(words, words[1:]))
        if os.path.basename(program) == "docker-proxy" and options.get("-host-port") == str(number):
            address = options["-container-ip"]
            packed = socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)
            digits = "".join(f"{word:08X}" for (word,) in struct.iter_unpack("=I", packed))
            yield f"{digits}:{int(options['-container-port']):04X}"


def _networks() -> list[str]:
    """One folder of tables for each network namespace, from its oldest process."""
    found: dict[str, str] = {}
    for pid in pids():
        with suppress(OSError):
            found.setdefault(os.readlink(f"/proc/{pid}/ns/net"), f"/proc/{pid}/net")
    return list(found.values())
