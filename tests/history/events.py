"""Events as the `events` module logs them. Times count in seconds from START."""

import json

from plugins.module_utils._spot.history import History
from plugins.module_utils._spot.times import format_time

START = 1_800_000_000
SPOT = "EC2 Spot Instance Interruption Warning"
RESERVATION = "EC2 Capacity Reservation Instance Interruption Warning"


def stamp(seconds):
    return format_time(START + seconds)


def envelope(source, detail_type, at, detail):
    head = {"version": "0", "id": "7bf73129-1428-4cd3-a780-95db273d1602", "detail-type": detail_type, "source": source}
    return {**head, "account": "123456789012", "time": stamp(at), "region": "eu-west-1", "detail": detail}


def notice(detail_type, at, detail, tagged, kind="m7i.large", zone="eu-west-1a", launched=-3600):
    if not tagged:
        return envelope("aws.ec2", detail_type, at, detail)
    facts = {"instance-type": kind, "availability-zone": zone, "launch-time": stamp(launched), "fleet": "spotdrain"}
    return envelope("spotdrain.lookup", detail_type, at, {**detail, **facts})


def warning(at=0, host="i-1", action="terminate", tagged=False, detail_type=SPOT, **facts):
    return notice(detail_type, at, {"instance-id": host, "instance-action": action}, tagged, **facts)


def rebalance(at=0, host="i-1", tagged=False, **facts):
    return notice("EC2 Instance Rebalance Recommendation", at, {"instance-id": host}, tagged, **facts)


def message(stage, at, host="i-1", event="terminate", deadline=120, **more):
    detail = {"format": 1, "event": event, "instance_id": host, "drill": False, "deadline": stamp(deadline)}
    return envelope("spotdrain", f"Drain {stage.title()}", at, {**detail, "stage": stage, "text": "...", **more})


def started(at=0, deadline=120, stage="started", **more):
    return message(stage, at, deadline=deadline, **{"seconds_left": round(deadline - at), **more})


def hook(name="save", start=0, duration=1, status="ok", **more):
    fields = {"name": name, "action": "shell", "status": status, "start": start, "duration": duration, "exit_code": 0}
    return {**fields, "went_wrong": status in ("failed", "timed_out"), "detail": "", **more}


def finished(at=40, began=0, deadline=120, hooks=None, **more):
    hooks = [hook(duration=at - began)] if hooks is None else hooks
    duration = max(((each["start"] or 0) + each["duration"] for each in hooks), default=0)
    report = {
        "result": "failed" if any(each["status"] in ("failed", "timed_out") for each in hooks) else "ok",
        "started": stamp(began),
        "seconds_to_deadline": deadline - began,
        "duration": duration,
        "seconds_to_spare": round(deadline - began - duration, 3),
        "hooks": hooks,
    }
    return message("finished", at, deadline=deadline, **{**report, **more})


def not_ready(at=-600, host="i-1", code="no_unit", text="there is no unit app.service", **more):
    detail = {"format": 1, "stage": "not_ready", "instance_id": host, "drill": False, "text": "..."}
    findings = [{"code": code, "message": text}]
    return envelope("spotdrain", "Watcher Not Ready", at, {**detail, "findings": findings, **more})


def lines(events):
    return [each if isinstance(each, str) else json.dumps(each) for each in events]


def history(events, now=86400):
    return History(lines(events), START + now)


def hostile(text, at=0):
    """An interruption of each outcome, with `text` in every field that takes any."""
    facts = dict.fromkeys(("instance_type", "availability_zone", "hostname", "group"), text) | {"labels": {text: text}}
    hooks = [hook(text, status="failed", detail=text, output=text), hook(f"{text} 2", status=text)]
    hooks.append(hook(f"{text} 3", 1, 20, sure_seconds=13, reserve_needed=27))
    return [
        warning(at, f"{text} 1", action=text, tagged=True, kind=text, zone=text),
        not_ready(at, f"{text} 1", code=text, text=text),
        started(at, at + 120, host=f"{text} 2", **facts),
        finished(at + 40, at, at + 120, hooks, host=f"{text} 3", **facts),
        *(finished(at + 40, at, at + 120, hooks[2:], host=f"{text} {n}", **facts) for n in (4, 5)),
    ]
