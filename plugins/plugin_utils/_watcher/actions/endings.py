"""How a unit's process ended. systemd forgets when it restarts or unloads the unit, but its journal does not."""

from __future__ import annotations

import json

from ..system import clock
from ..system.systemctl import Manager, Properties
from . import units
from .job import Job
from .receivers import RUN, Receiver

WATCH_SECONDS = 0.01
JOURNAL_SECONDS = 1.5  # for systemd's words to reach the journal
SUCCEEDED = "7ad2d189f7e94e70a38c781354912448"  # the MESSAGE_ID for a unit that ended well
CODES = {"exited": units.EXITED, "killed": units.KILLED, "dumped": units.DUMPED}


def once_systemd_knows(job: Job, ended: Receiver) -> Properties:
    """What systemd says of the unit, once it has noticed that the process has ended."""
    systemd, unit = units.manager(ended.user), str(ended.unit)
    while True:
        found = systemd.show([unit], *units.ENDING, *RUN, "Restart")[unit]
        if found.get("MainPID") != str(ended.process.pid):
            return found
        job.sleep(WATCH_SECONDS)


class Endings:
    """Of units that have ended by now. They share one wait, so a journal that is silent costs little time."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._give_up_at = clock.now() + JOURNAL_SECONDS

    def of_process(self, ended: Receiver, found: Properties) -> Properties:
        """`found` is what systemd said afterwards, which may be about a later process."""
        if found.get("InvocationID") == ended.invocation:
            return found
        if logged := self.logged(ended.user, ended.invocation):
            return logged
        for_a_failure = found["Restart"] in ("on-failure", "on-abnormal", "on-abort")
        restarted = int(found["NRestarts"]) > ended.restarts
        return {"Result": "restarted after a failure" if for_a_failure and restarted else "success"}

    def logged(self, user: str | None, invocation: str) -> Properties:
        """As systemd would have shown it. It is empty if the journal does not say."""
        found: Properties = {}

        def has_result() -> bool:
            found.update(_read_journal(user, invocation))
            return "Result" in found

        if not self.job.wait_until(has_result, seconds=self._give_up_at - clock.now()):
            return {}
        return {**found, "ActiveState": "inactive" if found["Result"] == "success" else "failed"}


def _read_journal(user: str | None, invocation: str) -> Properties:
    match = [f"USER_INVOCATION_ID={invocation}"] if user else ["_PID=1", f"INVOCATION_ID={invocation}"]
    lines = Manager().execute("journalctl", "--boot", "--output=json", *match).stdout.splitlines()
    found: Properties = {}
    for entry in map(json.loads, lines):
        if entry.get("COMMAND") == "ExecStart" and entry.get("EXIT_CODE") in CODES:
            found.update(ExecMainCode=CODES[entry["EXIT_CODE"]], ExecMainStatus=entry["EXIT_STATUS"])
        elif "UNIT_RESULT" in entry:
            found["Result"] = entry["UNIT_RESULT"]
        elif entry.get("MESSAGE_ID") == SUCCEEDED or "N_RESTARTS" in entry:  # A failure is logged before a restart.
            found.setdefault("Result", "success")
    return found
