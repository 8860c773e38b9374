"""What the `systemd` and `signal` actions share: whose units they are, how one ended, and starting them again."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..errors import Failed
from ..system import clock
from ..system.systemctl import Manager, Properties
from .base import Finding
from .job import Job
from .spawn import Setting

STAY_UP_SECONDS = 5
# A unit may fall over once or twice while what it needs is starting.
MAX_RESTARTS = 3
RESTARTING_SECONDS = 30
ENDING = ("ActiveState", "SubState", "Result", "ExecMainCode", "ExecMainStatus")
EXITED, KILLED, DUMPED = "1", "2", "3"  # ExecMainCode


def owner(setting: Setting) -> str | None:
    """Whose units a hook means; None for the system's."""
    return None if setting.user in ("root", "0") else setting.user


def manager(user: str | None) -> Manager:
    setting = Setting(user, {}, None)
    account = setting.account() if user else None
    if not account:
        return Manager()
    folder = f"/run/user/{account.pw_uid}"
    if not os.path.isdir(f"{folder}/systemd"):
        advice = f"run `loginctl enable-linger {user}`"
        raise Failed(f"{user} has no systemd of their own running; {advice}", "no_user_manager")
    options = setting.popen_options({"XDG_RUNTIME_DIR": folder, "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/bus"})
    return Manager(options)


class Found(NamedTuple):
    user: str | None
    systemd: Manager
    units: list[str]
    unknown: list[str]


def find(user: str | None, names: Sequence[str]) -> Found:
    """Among the user's units. If the user has none of them, and the system has all, it is those that were meant."""

    def among(owner: str | None) -> Found:
        systemd = manager(owner)
        return Found(owner, systemd, *systemd.resolve(names))

    try:
        found = among(user)
    except Failed:
        if not user or (system := among(None)).unknown:
            raise
        return system
    if user and len(found.unknown) == len(names) and not (system := among(None)).unknown:
        return system
    return found


def no_such(names: Sequence[str], user: str | None) -> str:
    return f"{f'{user} has' if user else 'there is'} no unit {', '.join(names)}"


def probe_names(names: Sequence[str], user: str | None) -> Iterator[Finding]:
    for name in names:
        yield Finding("no_unit", f"{no_such([name], user)}; install it or fix its name")


def how_it_ended(found: Properties) -> str:
    """systemd's own reason, from the properties in ENDING."""
    code, status = found.get("ExecMainCode"), int(found.get("ExecMainStatus", 0))
    how = f", exit code {status}" if code == EXITED else ""
    if code in (KILLED, DUMPED):
        how = f", killed by signal {status} ({signal.strsignal(status)})"
    return f"systemd's result: {found.get('Result') or found['ActiveState']}{how}"


def ended_as_asked(found: Properties, number: int) -> bool:
    """Java and shells tidy up on a signal, and exit with 128 plus its number. systemd calls that a failure."""
    return found.get("Result") == "exit-code" and found.get("ExecMainStatus") == str(128 + number)


def save(job: Job, user: str | None, units: list[str]) -> None:
    """Note units that the undo must start. The system's are stored as a plain list."""
    job.save_for_undo({"user": user, "units": units} if user else units)


def saved(job: Job) -> dict[str | None, list[str]]:
    """Those units, by their owner."""
    found: dict[str | None, list[str]] = {}
    for item in job.undo_data:
        user, names = (None, item) if isinstance(item, list) else (item["user"], item["units"])
        found[user] = list(dict.fromkeys([*found.get(user, ()), *names]))
    return found


def start(job: Job, systemd: Manager, units: Sequence[str]) -> None:
    present, gone = systemd.resolve(units)
    if present:
        job.say(f"starting {', '.join(present)}")
        systemd.attempt("reset-failed", "--", *present)  # or a limit on starts could refuse the next try
        systemd.order("start", "--no-block", "--", *present)
        job.wait_until(lambda: not _starting(systemd, present), f"{', '.join(present)} to start")
    if gone and job.context.drill:
        raise Failed(f"{', '.join(gone)} ceased to exist when it stopped, so it cannot be started again")
    if gone:
        job.say(f"{', '.join(gone)} no longer exists")


def _starting(systemd: Manager, units: Sequence[str]) -> bool:
    found = systemd.show(units, "Job", "Type", "RemainAfterExit", "SubState", "NRestarts").values()
    return any(each.get("Job") and not _is_batch(each) and each.get("NRestarts", "0") == "0" for each in found)


def _is_batch(found: Properties) -> bool:
    return found.get("Type") == "oneshot" and found.get("RemainAfterExit") == "no"


def see_them_stay_up(job: Job, systemd: Manager, units: Sequence[str]) -> None:
    """A service counts as started as soon as its process exists, so only time shows whether it works."""
    units, began = systemd.resolve(units)[0], clock.now()
    times = ("ActiveEnterTimestampMonotonic", "InactiveExitTimestampMonotonic")
    more = ("Job", "Type", "RemainAfterExit", "TriggeredBy", "NRestarts", "ConditionResult")
    restarts: dict[str, int] = {}
    endings: dict[str, str] = {}

    def works(unit: str, found: Properties) -> bool:
        state, restarted = found["ActiveState"], int(found.get("NRestarts", 0))
        restarted -= restarts.setdefault(unit, restarted)
        waiting_to_restart = "auto-restart" in found["SubState"]
        if waiting_to_restart:
            endings[unit] = f" ({how_it_ended(found)})"
        if state in ("inactive", "failed") and not found.get("Job") and not waiting_to_restart:
            if state == "inactive" and (_is_batch(found) or found.get("TriggeredBy")):
                return True  # It has done its work, or waits to be called.
            why = "a condition kept it from starting" if found.get("ConditionResult") == "no" else how_it_ended(found)
            raise Failed(f"{unit} did not stay up ({why})")
        if restarted >= MAX_RESTARTS or (waiting_to_restart and clock.now() > began + RESTARTING_SECONDS):
            raise Failed(f"{unit} did not stay up, and systemd keeps restarting it{endings.get(unit, '')}")
        up = state in ("active", "reloading") or (state == "activating" and _is_batch(found) and not waiting_to_restart)
        since = max(int(found.get(key, 0)) for key in times) / 1e6
        return up and (time.monotonic() >= since + STAY_UP_SECONDS or not unit.endswith(".service"))

    def all_work() -> bool:
        return [works(*each) for each in systemd.show(units, *ENDING, *times, *more).items()].count(False) == 0

    job.wait_until(all_work, f"{', '.join(units)} to stay up")
