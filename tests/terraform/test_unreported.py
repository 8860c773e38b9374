"""How the monitoring module's function pairs the start of a drain with its end."""

import json

import pytest

from plugins.module_utils._spot.notices import format_time
from terraform.modules.monitoring.unreported import GRACE, RECENT, parse, unreported

START = 1_800_000_000
DUE = 120 + GRACE


def entry(stage, at, host="i-1", event="terminate", deadline=120, drill=False, **more):
    detail = {
        "stage": stage,
        "instance_id": host,
        "event": event,
        "deadline": format_time(START + deadline),
        "drill": drill,
    }
    if stage != "finished":
        detail["seconds_left"] = deadline - at
    message = json.dumps({"source": "spotdrain", "detail": {**detail, **more}})
    return {"eventId": "1", "timestamp": (START + at) * 1000, "message": message}


STARTED = entry("started", 0)
JUNK = [{**STARTED, "message": text} for text in ("not JSON", "[]", '{"source": "spotdrain", "detail": {}}')]

CASES = {
    "finished": ([STARTED, entry("finished", 40)], DUE, []),
    "never finished": ([STARTED], DUE, ["i-1"]),
    "still in its grace": ([STARTED], DUE - 1, []),
    "still counted after two missed runs": ([STARTED], DUE + RECENT - 1, ["i-1"]),
    "old news": ([STARTED], DUE + RECENT, []),
    "long scale-in under way": ([entry("started", 0, event="scale_in", deadline=1800)], 1000, []),
    "start delivered twice": ([STARTED, STARTED], DUE, ["i-1"]),
    "start delivered after the end": ([entry("finished", 3), entry("started", 20, seconds_left=120)], DUE, []),
    "another host's end hides nothing": ([STARTED, entry("finished", 40, host="i-2")], DUE, ["i-1"]),
    "an earlier drain's end hides nothing": ([entry("finished", -600), STARTED], DUE, ["i-1"]),
    "a rebalance's end hides nothing": ([STARTED, entry("finished", 1, event="rebalance")], DUE, ["i-1"]),
    "a drill's end hides nothing": ([STARTED, entry("finished", 1, drill=True)], DUE, ["i-1"]),
    "news got worse": ([entry("started", 0, event="scale_in"), entry("finished", 50, deadline=90)], DUE, []),
    "notice that came late": ([entry("started", 300)], 300 + GRACE - 1, []),
    "drill": ([entry("started", 0, drill=True)], DUE, []),
    "hibernation": ([entry("started", 0, event="hibernate")], DUE, []),
    "junk hides nothing": ([*JUNK, STARTED], DUE, ["i-1"]),
}


@pytest.mark.parametrize("name", CASES)
def test_only_an_overdue_drain_with_no_end_is_unreported(name):
    entries, now, hosts = CASES[name]
    assert [report.instance_id for report in unreported(list(parse(entries)), START + now)] == hosts
