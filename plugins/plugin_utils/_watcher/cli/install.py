"""`install`: the host's half of Terraform's `bootstrap`. The program that was just downloaded installs itself.

The script that calls this stays on a host for life, so a later release must accept the same call: the release on
standard input, and as arguments the script's own command line, which ends with the paths of the program and the config.
"""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ....module_utils._spot import layout
from ....module_utils._spot.packages import has_boto3
from ..config import settings
from ..config.settings import Config
from ..daemon import control_socket
from ..daemon.control_socket import Json
from ..errors import Failed
from ..system import files
from ..system.systemctl import Manager
from .boto3_package import install_boto3
from .unit_files import update_units, watcher_units

SERVICE, TIMER = layout.WATCHER_UNITS[0], layout.UPDATE_UNITS[0]
TAKEN = Path(layout.RUN_DIR, "release")  # The script does nothing while the bucket has this same release.
FAILURE = Path(layout.UPDATE_FAILURE)
UNSTARTABLE = Path(layout.RUN_DIR, "release-that-did-not-start")
STAY_UP_SECONDS = 3
DID_NOT_START = "the new watcher did not stay up; see `journalctl -u spot-watcher`"
# What tells the script where AWS is tells the watcher too.
ENDPOINT_VARIABLES = ("AWS_ENDPOINT_URL", "AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE")


class File(NamedTuple):
    data: bytes
    mode: int


def _found(path: str) -> File | None:
    return File(Path(path).read_bytes(), os.stat(path).st_mode & 0o777) if os.path.exists(path) else None


def _unit_files(texts: Mapping[str, str]) -> dict[str, File]:
    return {f"{layout.UNIT_DIR}/{name}": File(text.encode(), 0o644) for name, text in texts.items()}


def _put(wanted: Mapping[str, File | None]) -> None:
    for path, file in wanted.items():
        if file is None:
            Path(path).unlink(missing_ok=True)
        elif not files.write(path, *file):
            raise Failed(f"cannot write {path}")


def _status() -> Json:
    """Of the watcher that runs now. It is empty if none does, or if that one gives no answer."""
    with suppress(control_socket.NotRunning):
        answer = control_socket.ask(layout.RUN_DIR, {"command": "status"}, timeout=5)
        return {} if "error" in answer else answer
    return {}


def _is_draining(status: Json) -> bool:
    """A host whose undo keeps failing may need the update to fix it."""
    return status.get("state") in ("draining", "drained", "undoing") and not status["not_undone"]


class Install:
    def __init__(self, release: bytes, fetch: Sequence[str]) -> None:
        self.release_data, self.release, self.fetch = release, json.loads(release), fetch
        self.program, self.config_path = fetch[-2:]
        self.endpoints = {name: os.environ[name] for name in ENDPOINT_VARIABLES if os.environ.get(name)}
        given = {key: value for key, value in self.release["config"].items() if value is not None}
        environment = {**self.endpoints, **given.get("environment", {})}
        self.settings = {"run_dir": layout.RUN_DIR, **given, "environment": environment}
        self.systemd = Manager()

    def first(self) -> None:
        """Watching starts before anything that takes time or can wait."""
        config = self._validate()
        self._switch(self._changes())
        print(f"spot-watcher is watching; hooks: {len(config.hooks)}", flush=True)
        if layout.lacks_sudo_link(self.program):
            os.symlink(self.program, layout.SUDO_LINK)
        self._follow_updates()
        self._provide_boto3(config)
        self._done()

    def update(self) -> None:
        """Nothing changes until all that can be checked has been."""
        if not self.release["follow_updates"]:
            return self._follow_updates()
        config = self._validate()
        if (refused := _found(str(UNSTARTABLE))) and refused.data == self.release_data:
            raise Failed(DID_NOT_START)
        self._provide_boto3(config)
        if changes := self._changes():
            if _is_draining(_status()):
                return print("there is an update, which waits until the host is back in service")
            before = {path: _found(path) for path in changes}
            try:
                self._switch(changes)
                self._require_it_to_stay_up()
            except Failed:
                self._switch(before)
                raise
            print(f"installed an update; hooks: {len(config.hooks)}")
        return self._done()

    def _validate(self) -> Config:
        """Terraform has checked the plan, but not with this host's Python, or with the hooks in its conf.d."""
        parts = settings.read_parts(os.path.dirname(self.config_path), trusted=True)
        return settings.parse(self.settings, parts=parts)

    def _changes(self) -> dict[str, File | None]:
        wanted = {
            self.program: File(Path(sys.argv[0]).read_bytes(), 0o755),
            self.config_path: File(f"{json.dumps(self.settings, indent=2)}\n".encode(), 0o600),
            **_unit_files(watcher_units(self.program, self.config_path)),
        }
        return {path: file for path, file in wanted.items() if _found(path) != file}

    def _switch(self, changes: Mapping[str, File | None]) -> None:
        """If a drain begins just now, the restart waits for its end."""
        _put(changes)
        self.systemd.order("enable", SERVICE)  # which reloads the units too
        if self.systemd.attempt("restart" if changes else "start", SERVICE).returncode:
            self._refuse()

    def _require_it_to_stay_up(self) -> None:
        began_as = self.systemd.show([SERVICE], "MainPID", "ActiveState")
        time.sleep(STAY_UP_SECONDS)
        if self.systemd.show([SERVICE], "MainPID", "ActiveState") != began_as or not _status():
            self._refuse()

    def _refuse(self) -> None:
        files.write(str(UNSTARTABLE), self.release_data)
        raise Failed(DID_NOT_START)

    def _follow_updates(self) -> None:
        if self.release["follow_updates"]:
            _put(_unit_files(update_units(self.fetch, self.endpoints)))
            self.systemd.order("enable", "--now", TIMER)
        elif os.path.exists(f"{layout.UNIT_DIR}/{TIMER}"):
            self.systemd.order("disable", "--now", TIMER)

    def _provide_boto3(self, config: Config) -> None:
        if config.needs_aws and not has_boto3():
            install_boto3(self.release["boto3_command"])

    def _done(self) -> None:
        FAILURE.unlink(missing_ok=True)
        files.write(str(TAKEN), self.release_data)


def install(fetch: Sequence[str]) -> None:
    work = Install(sys.stdin.buffer.read(), fetch)
    (work.update if os.environ.get("SPOT_WATCHER_UPDATE") else work.first)()


def update_failed(config: Config, reason: str) -> None:
    """`check` reports this until an update works. The watcher sends it once."""
    TAKEN.unlink(missing_ok=True)
    if _found(str(FAILURE)) != File(reason.encode(), 0o600):
        files.write(str(FAILURE), reason.encode())
        with suppress(control_socket.NotRunning):
            control_socket.ask(config.run_dir, {"command": "self_check"}, timeout=5)
