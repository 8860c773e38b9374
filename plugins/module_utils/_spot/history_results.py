"""What spot_history_info returns: a record for each interruption, and counts over all of them."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median
from typing import Any

from .history import OUTCOMES, History, Interruption
from .history_advice import advice, hook_runs
from .times import format_time

HOUR, DAY = 3600, 86400
STEPS = (60, 300, 900, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 7 * DAY, 28 * DAY)
MAX_STEPS = 60
UNKNOWN = "unknown"

Record = dict[str, Any]


def _time(seconds: float | None) -> str | None:
    return None if seconds is None else format_time(seconds)


def _float(number: float | None) -> float | None:
    return None if number is None else float(round(number, 3))


def _record(each: Interruption) -> Record:
    facts, report = each.facts, each.report
    return {
        "instance_id": each.instance_id,
        "time": format_time(each.time),
        "action": each.action,
        "outcome": each.outcome,
        "known": each.known,
        "instance_type": facts.instance_type,
        "availability_zone": facts.availability_zone,
        "hostname": facts.hostname,
        "group": facts.group,
        "labels": dict(facts.labels or ()),
        "lifetime": _float(each.lifetime),
        "rebalanced": _time(each.rebalanced),
        "started": _time(each.drain.start if each.drain else None),
        "seconds_to_spare": _float(each.seconds_to_spare),
        "hooks": [hook._asdict() for hook in report.hooks] if report else [],
        "findings": [{"code": code, "message": message} for code, message in each.findings],
    }


def _badness(each: Interruption) -> tuple[int, float, float]:
    spare = each.seconds_to_spare
    return each.rank, -math.inf if spare is None else spare, -each.time


def _spread(values: Iterable[float | None]) -> Record:
    known = [value for value in values if value is not None]
    least, middle, most = (min(known), median(known), max(known)) if known else (None, None, None)
    return {"count": len(known), "least": _float(least), "median": _float(middle), "most": _float(most)}


def _counts(names: Iterable[str | None]) -> dict[str, int]:
    return dict(Counter(name or UNKNOWN for name in names).most_common())


def _outcomes(found: Iterable[Interruption]) -> dict[str, int]:
    return {**dict.fromkeys(OUTCOMES, 0), **Counter(each.outcome for each in found)}


def _pools(found: Sequence[Interruption]) -> list[Record]:
    counts = Counter((each.facts.instance_type or UNKNOWN, each.facts.availability_zone or UNKNOWN) for each in found)
    return [{"instance_type": kind, "availability_zone": zone, "count": n} for (kind, zone), n in counts.most_common()]


def _over_time(found: Sequence[Interruption], since: float, until: float) -> Record:
    span = until - since
    step = next((step for step in STEPS if span <= step * MAX_STEPS), math.ceil(span / MAX_STEPS / DAY) * DAY)
    first, last = int(since // step), int(until // step)
    by_step = defaultdict(list)
    for each in found:
        by_step[min(int(each.time // step), last)].append(each)  # AWS's clock may be ahead of ours.
    counts = [{"start": format_time(n * step), **_outcomes(by_step[n])} for n in range(first, last + 1)]
    return {"step_seconds": step, "steps": counts}


def _hooks(found: Sequence[Interruption]) -> list[Record]:
    totals: list[Record] = []
    for name, runs in hook_runs(found).items():
        longest = max(runs, key=lambda run: run.hook.duration)
        totals.append(
            {
                "name": name,
                "runs": len(runs),
                "failures": sum(run.hook.went_wrong for run in runs),
                "median": _spread(run.hook.duration for run in runs if run.hook.start is not None)["median"],
                "longest": _float(longest.hook.duration),
                "longest_on": longest.interruption.instance_id,
                "reserve_needed": max(filter(None, (run.hook.reserve_needed for run in runs)), default=None),
            }
        )
    return sorted(totals, key=lambda total: (-total["failures"], -total["longest"]))


def _rebalances(found: Sequence[Interruption], idle: Iterable[float], since: float) -> Record:
    ahead = [max(each.time - each.rebalanced, 0) for each in found if each.rebalanced is not None]
    return {
        "followed": len(ahead),
        "not_followed": sum(time >= since for time in idle),
        "seconds_ahead": _spread(ahead),
    }


def results(history: History, since: float, limit: int | None = None) -> Record:
    """`history` may begin before `since`, so that an interruption at the edge has all of its events."""
    found = [each for each in history.interruptions if each.time >= since]
    shown = sorted(found, key=_badness)[:limit]
    summary = {
        "since": format_time(since),
        "until": format_time(history.now),
        "events": history.events,
        "malformed": history.malformed,
        "total": len(found),
        "left_out": len(found) - len(shown),
        "not_known": sum(not each.known for each in found),
        "outcomes": _outcomes(found),
        "instance_types": _counts(each.facts.instance_type for each in found),
        "availability_zones": _counts(each.facts.availability_zone for each in found),
        "pools": _pools(found),
        "over_time": _over_time(found, since, history.now),
        "lifetime": _spread(each.lifetime for each in found),
        "seconds_to_spare": _spread(each.seconds_to_spare for each in found),
        "hooks": _hooks(found),
        "rebalances": _rebalances(found, history.idle_rebalances, since),
        "advice": advice(history, found, since),
    }
    return {"interruptions": [_record(each) for each in shown], "summary": summary}
