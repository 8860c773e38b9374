"""What a run came to: the report, and where reports are kept."""

from __future__ import annotations

import json
import math
import os
import re
from contextlib import suppress
from typing import TypedDict, cast

from ....module_utils._spot.times import format_time
from ..actions.job import GRACE
from ..context import Context
from ..core.planner import Plan, worst_case
from ..core.run import HookRun, Run, RunKind
from ..system import files

FORMAT = 1
HEADROOM = 1.25  # for a reserve that is advised
KEPT = 20  # of drills, and as many of real drains, so that drills never push a real one out


class Host(TypedDict):
    format: int
    instance_id: str
    instance_type: str | None
    availability_zone: str | None
    hostname: str
    launched: str | None
    group: str | None
    labels: dict[str, str]


class Headline(Host):
    event: str
    drill: bool
    deadline: str


class Allotted(TypedDict, total=False):
    """Only in a drain's report."""

    sure_seconds: float
    reserve_needed: int  # if it finished only because the hooks before it were quick


class HookReport(Allotted):
    name: str
    action: str
    status: str
    went_wrong: bool
    start: float | None
    duration: float
    exit_code: int | None
    detail: str
    output: str


class Report(Headline):
    events: list[str]
    result: str
    started: str
    seconds_to_deadline: float
    window: float
    duration: float
    seconds_to_spare: float
    hooks: list[HookReport]


def host(context: Context) -> Host:
    return {
        "format": FORMAT,
        "instance_id": context.instance_id,
        "instance_type": context.instance_type,
        "availability_zone": context.availability_zone,
        "hostname": os.uname().nodename,
        "launched": context.launched,
        "group": context.group,
        "labels": context.labels,
    }


def headline(run: Run, context: Context) -> Headline:
    return {**host(context), "event": run.event, "drill": run.kind is RunKind.DRILL, "deadline": run.deadline_time}


def build(run: Run, context: Context) -> Report:
    return {
        **headline(run, context),
        "events": list(run.signals),
        "result": run.result,
        "started": format_time(run.wall),
        "seconds_to_deadline": round(run.deadline, 3),
        "window": round(run.end, 3),
        "duration": round(run.duration, 3),
        "seconds_to_spare": round(run.deadline - run.duration, 3),
        "hooks": _with_allotted_time(run),
    }


def _with_allotted_time(run: Run) -> list[HookReport]:
    found = {hook["name"]: hook for hook in hooks(run)}
    for slot in worst_case(Plan(run.hooks, run.hook_runs, run.end), run.deadline, run.end):
        hook = found[slot.name]
        hook["sure_seconds"] = round(slot.sure, 1)
        if hook["status"] == "ok" and round(hook["duration"], 1) > slot.sure:
            hook["reserve_needed"] = math.ceil(hook["duration"] * HEADROOM + GRACE)
    return list(found.values())


def hooks(run: Run) -> list[HookReport]:
    return list(map(_hook, run.hook_runs.values()))


def _hook(hook_run: HookRun) -> HookReport:
    start, end, outcome = hook_run.start, hook_run.end, hook_run.result
    return {
        "name": hook_run.hook.name,
        "action": hook_run.hook.kind,
        "status": hook_run.status,
        "went_wrong": hook_run.went_wrong,
        "start": None if start is None else round(start, 3),
        "duration": 0 if start is None or end is None else round(end - start, 3),
        "exit_code": outcome.get("exit_code") if outcome else None,
        "detail": hook_run.detail,
        "output": outcome.get("output", "") if outcome else "",
    }


def _stored(folder: str) -> list[str]:
    """Oldest first. They are numbered, because clocks can be set."""
    names = [name for name in os.listdir(folder) if re.fullmatch(r"\d+-.+\.json", name, re.ASCII)]
    return sorted(names, key=lambda name: int(name.partition("-")[0]))


def save(state_dir: str, report: Report) -> None:
    """A drain has one report. If hooks joined it after it was written, it is written again."""
    folder = os.path.join(state_dir, "reports")
    names = []
    with suppress(OSError):  # The write below says what is wrong.
        files.make_folder(folder, 0o700)
        names = _stored(folder)
    ending = "-drill.json" if report["drill"] else "-real.json"
    number = int(names[-1].partition("-")[0]) + 1 if names else 1
    started = re.sub("[-:]", "", report["started"])
    name = f"{number:04}-{started}-{report['event']}{ending}"
    if files.write(os.path.join(folder, name), json.dumps(report, indent=2).encode()):
        alike = [name for name in names if name.endswith(ending)]
        replaced = []
        with suppress(OSError, LookupError, TypeError):
            replaced = [name for name in alike if started in name and _is_continued_by(_read(folder, name), report)]
        for old in replaced + [name for name in alike if name not in replaced][: 1 - KEPT]:
            with suppress(OSError):
                os.remove(os.path.join(folder, old))


def _is_continued_by(old: Report | None, new: Report) -> bool:
    if not old or old["events"] != new["events"][: len(old["events"])]:
        return False
    # Two drains can start in one second. They differ in their times, unless neither had a hook.
    before, now = ([(hook["name"], hook["start"], hook["duration"]) for hook in each["hooks"]] for each in (old, new))
    return before == now[: len(before)] and (bool(before) or old != new)


def _read(folder: str, name: str) -> Report | None:
    with suppress(ValueError, FileNotFoundError):  # A power cut can leave an empty file.
        return cast("Report", dict(json.loads(files.read(os.path.join(folder, name), trusted=False))))
    return None


def latest(state_dir: str) -> Report | None:
    folder = os.path.join(state_dir, "reports")
    names = _stored(folder) if os.path.isdir(folder) else []
    return next(filter(None, (_read(folder, name) for name in reversed(names))), None)
