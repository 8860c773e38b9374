"""Waiting until every selected Spot request reaches a goal."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple

from .selection import Selection
from .status_codes import Request

POLL_SECONDS = 2
# EC2 is eventually consistent: a new request can be absent, or appear and be absent again, for a moment.
ABSENT_SECONDS = 10
MAX_NAMED = 5


class Goal(NamedTuple):
    reached: Callable[[Request], bool]
    hopeless: Callable[[Request], bool]


GOALS = {
    "fulfilled": Goal(
        lambda request: request.phase == "running",
        lambda request: request.ended or (request.phase == "leaving" and not request.reopens),
    ),
    "interrupted": Goal(lambda request: request.interrupted, lambda request: request.ended),
    "ended": Goal(lambda request: request.ended, lambda request: False),
}


class WaitError(Exception):
    """The goal was not reached. The message is ready for the user."""


def _name(ids: list[str]) -> str:
    return ", ".join(ids[:MAX_NAMED]) + (f" and {len(ids) - MAX_NAMED} more" if len(ids) > MAX_NAMED else "")


def _explain(requests: list[Request]) -> list[str]:
    """One remark for each code, however many requests have it."""
    groups: dict[tuple[str, str], list[Request]] = {}
    for request in requests:
        groups.setdefault((request.code, request.state), []).append(request)
    return [
        f"{_name([request.id for request in group])}: {code} ({group[0].type}, {state}). {group[0].advice}"
        + (f' EC2 says: "{group[0].message}"' if group[0].message else "")
        for (code, state), group in groups.items()
    ]


def wait(selection: Selection, look: Callable[[], None], goal: str, timeout: float) -> None:
    """Call `look` until the selection reaches `goal`, or raise WaitError."""
    reached, hopeless = GOALS[goal]
    started = time.monotonic()
    absent_since: dict[str, float] = {}
    interruptions: dict[str, Request] = {}
    while True:
        looked = time.monotonic()
        look()
        now = time.monotonic()
        if goal == "interrupted":  # A persistent request moves on, and its status forgets the interruption.
            selection.requests.update(interruptions)
            interruptions = {name: request for name, request in selection.requests.items() if request.interrupted}
        behind = [request for request in selection.requests.values() if not reached(request)]
        absent_since = {name: absent_since.get(name, now) for name in selection.missing}
        gone = {name for name, since in absent_since.items() if now - since >= ABSENT_SECONDS}

        obstacles = _explain([request for request in behind if hopeless(request)])
        lost = [name for name in selection.vanished if name in gone]
        if lost and goal != "ended":
            obstacles.append(f"{_name(lost)}: no longer listed by EC2.")
        if obstacles:
            raise WaitError(" ".join([f"Cannot become {goal}.", *obstacles]))

        timed_out = now - started >= timeout
        obstacles = _explain(behind)
        unmatched = not selection.requests and not selection.missing and (selection.ids or not selection.by_id)
        if goal == "ended":  # EC2 forgets a request some hours after its end.
            unsure = len(gone) < len(absent_since) or (unmatched and now - started < ABSENT_SECONDS)
            if not obstacles and (timed_out or not unsure):
                return
        elif selection.missing:
            obstacles.append(f"{_name(selection.missing)}: no Spot request found. Check the id and the Region.")
        elif unmatched:
            obstacles.append("No Spot request matches. Check the filters and the Region.")
        elif not obstacles:
            return
        if timed_out:
            raise WaitError(" ".join([f"Not {goal} after {timeout:g} s.", *obstacles]))
        # A large fleet's look can outlast the interval. It still leaves the API a short rest.
        time.sleep(min(max(looked + POLL_SECONDS - now, 0.5), started + timeout - now))
