"""Progress on disk: records in JSON lines, only ever appended, so a crash or a full disk tears one line at most.

There are two copies. The one in state_dir outlives a boot; the one in run_dir is in memory on a usual host, and
goes on working when the disk does not.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from . import files
from .log import WARNING, log

FORMAT = 1
NAME = "progress.jsonl"

Line = Mapping[str, object]


def encode(record: Line) -> bytes:
    # The first newline ends whatever torn line came before.
    return f"\n{json.dumps(record, separators=(',', ':'))}\n".encode()


def decode(data: bytes) -> list[Line]:
    records = []
    for line in filter(None, data.split(b"\n")):
        with suppress(ValueError, RecursionError):
            records.append(json.loads(line))
    return [record for record in records if isinstance(record, dict)]


class Journal:
    def __init__(self, *folders: str) -> None:
        self.paths = [os.path.join(folder, NAME) for folder in dict.fromkeys(folders)]
        self.generation = 0

    def load(self) -> list[Line]:
        """The records of the copy that got furthest."""
        copies = [_read(path) for path in self.paths]
        self.generation, records = max(copies, key=lambda copy: (copy[0], len(copy[1])))
        return records

    def append(self, *records: Line) -> None:
        data = b"".join(map(encode, records))
        for path in self.paths:
            files.write(path, data, append=True)

    def begin(self, records: Sequence[Line]) -> None:
        """Start again with `records` alone. Nobody else may be appending."""
        self.generation += 1
        data = b"".join(map(encode, [{"type": "begin", "format": FORMAT, "generation": self.generation}, *records]))
        for path in self.paths:
            if not files.write(path, data):
                files.write(path, data, append=True)

    def flush(self) -> None:
        """Make the records outlast a power cut."""
        for path in self.paths:
            with suppress(OSError), open(path, "rb") as file:
                os.fsync(file.fileno())


def _read(path: str) -> tuple[int, list[Line]]:
    try:
        files.require_trusted(os.path.dirname(path), os.stat(os.path.dirname(path)))
        records = decode(files.read(path))
    except FileNotFoundError:
        return 0, []
    except OSError as error:
        log(f"ignoring {path}: {error.strerror or error}", WARNING)
        return 0, []
    for index in reversed(range(len(records))):
        head = records[index]
        if head.get("type") == "begin":
            if head.get("format") == FORMAT and isinstance(generation := head.get("generation"), int):
                return generation, records[index + 1 :]
            log(f"ignoring {path}: this release reads format {FORMAT} only", WARNING)
            return 0, []
    return 0, records
