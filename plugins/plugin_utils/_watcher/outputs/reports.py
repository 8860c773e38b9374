"""What a run came to: the report, and where reports are kept."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress

from ....module_utils._spot.notices import format_time
from ..actions.job import Record
from ..core.run import DRILL, Run, Turn
from ..system import files

FORMAT = 1
KEPT = 20  # of drills, and as many of real drains, so that drills never push a real one out


def headline(run: Run, instance_id: str) -> Record:
    return {
        "format": FORMAT,
        "event": run.event,
        "instance_id": instance_id,
        "drill": run.kind == DRILL,
        "deadline": run.deadline_time,
    }


def build(run: Run, instance_id: str) -> Record:
    return {
        **headline(run, instance_id),
        "events": list(run.events),
        "result": result(run),
        "started": format_time(run.wall),
        "seconds_to_deadline": round(run.deadline, 3),
        "window": round(run.end, 3),
        "duration": round(run.duration, 3),
        "seconds_to_spare": round(run.deadline - run.duration, 3),
        "hooks": hooks(run),
    }


def result(run: Run) -> str:
    if run.cancelled:
        return "abandoned"
    return "failed" if any(map(_went_wrong, run.turns.values())) else "ok"


def _went_wrong(turn: Turn) -> bool:
    return turn.status in ("failed", "timed_out") or bool(turn.result.get("missed"))


def hooks(run: Run) -> list[Record]:
    return [
        {
            "name": turn.hook.name,
            "action": turn.hook.kind,
            "status": turn.status,
            "start": None if turn.start is None else round(turn.start, 3),
            "duration": 0 if turn.start is None or turn.end is None else round(turn.end - turn.start, 3),
            "exit_code": turn.result.get("exit_code"),
            "detail": turn.result.get("detail", ""),
            "output": turn.result.get("output", ""),
        }
        for turn in run.turns.values()
    ]


def _stored(folder: str) -> list[str]:
    """Oldest first. They are numbered, because clocks can be set."""
    names = [name for name in os.listdir(folder) if re.fullmatch(r"\d+-.+\.json", name, re.ASCII)]
    return sorted(names, key=lambda name: int(name.partition("-")[0]))


def save(state_dir: str, report: Record) -> None:
    folder = os.path.join(state_dir, "reports")
    names = []
    with suppress(OSError):  # The write below says what is wrong.
        files.make_folder(folder, 0o700)
        names = _stored(folder)
    ending = "-drill.json" if report["drill"] else "-real.json"
    number = int(names[-1].partition("-")[0]) + 1 if names else 1
    name = f"{number:04}-{re.sub('[-:]', '', report['started'])}-{report['event']}{ending}"
    if files.write(os.path.join(folder, name), json.dumps(report, indent=2).encode()):
        for old in [name for name in names if name.endswith(ending)][: 1 - KEPT]:
            with suppress(OSError):
                os.remove(os.path.join(folder, old))


def latest(state_dir: str) -> Record | None:
    folder = os.path.join(state_dir, "reports")
    for name in reversed(_stored(folder) if os.path.isdir(folder) else []):
        with suppress(ValueError):  # A power cut can leave an empty file.
            return dict(json.loads(files.read(os.path.join(folder, name), trusted=False)))
    return None
