"""Progress on disk: records in JSON lines, so a crash or a full disk tears one line at most.

There are two copies. The one in run_dir is in memory on a usual host, so it works when the disk does not, and the
watcher and its supervisors write it themselves. The lasting one, in state_dir, is touched only by the disk worker.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from . import files
from .log import WARNING, log

FORMAT = 1
NAME = "progress.jsonl"

Line = Mapping[str, object]


class Copy(NamedTuple):
    lineage: str | None = None  # Two copies of one journal share it.
    generation: int = 0  # how often it has started again; 0 if that is not known
    records: Sequence[Line] = ()

    def encode(self) -> bytes:
        head = {"type": "begin", "format": FORMAT, "generation": self.generation, "lineage": self.lineage}
        return b"".join(map(encode, [head, *self.records]))

    @property
    def progress(self) -> tuple[int, int]:
        """An adopted supervisor's records may have been written twice."""
        return self.generation, len(set(map(encode, self.records)))


def encode(record: Line) -> bytes:
    # The first newline ends whatever torn line came before.
    return f"\n{json.dumps(record, separators=(',', ':'))}\n".encode()


def decode(data: bytes) -> list[Line]:
    records = []
    for line in filter(None, data.rstrip().split(b"\n")):
        with suppress(ValueError, RecursionError):
            records.append(json.loads(line))
    return [record for record in records if isinstance(record, dict)]


def read(folder: str) -> Copy:
    path = os.path.join(folder, NAME)
    try:
        files.require_trusted(folder, os.stat(folder))
        records = decode(files.read(path))
    except FileNotFoundError:
        return Copy()
    except OSError as error:
        log(f"ignoring {path}: {error.strerror or error}", WARNING)
        return Copy()
    for index in reversed(range(len(records))):
        head = records[index]
        if head.get("type") == "begin":
            if head.get("format") == FORMAT and isinstance(generation := head.get("generation"), int):
                return Copy(str(head.get("lineage") or ""), generation, records[index + 1 :])
            log(f"ignoring {path}: this release reads format {FORMAT} only", WARNING)
            return Copy()
    return Copy(None, 0, records)


def append(folder: str, records: Sequence[Line]) -> None:
    files.write(os.path.join(folder, NAME), b"".join(map(encode, records)), append=True)


def begin(folder: str, copy: Copy) -> None:
    """Start again with `copy` alone. Nobody else may be appending."""
    path = os.path.join(folder, NAME)
    if not files.write(path, copy.encode()):
        files.write(path, copy.encode(), append=True)
