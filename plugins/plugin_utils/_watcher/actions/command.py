"""`command` and `shell`: the user's own programs."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Iterator
from typing import Any

from ..context import Context
from ..errors import ConfigError, Failed
from ..values import text
from .base import Action, Finding
from .job import Job
from .spawn import Setting, execute

OPERATORS = ("&&", "||", "|", ">", ">>", "<", "2>&1", "&")


def _script(raw: Any) -> str:
    script = text(raw).replace("\r\n", "\n")
    if not script.strip():
        raise ConfigError("the text is empty")
    return script


class Command(Action):
    def __init__(self, raw: Any, setting: Setting) -> None:
        self.setting = setting
        self.env: dict[str, str] = {}
        self.operators: list[str] = []
        if isinstance(raw, (list, tuple)):
            if any(isinstance(word, bool) for word in raw[1:]):
                raise ConfigError("YAML read an argument such as yes, no, on or off as a boolean; quote it")
            self.argv = [text(word) for word in raw]
        else:
            script = _script(raw).replace("\\\n", "")
            try:
                self.argv = shlex.split(script)
            except ValueError as error:
                raise ConfigError(f"cannot split it into words: {str(error).lower()}") from None
            self.operators = [word for word in script.split() if word in OPERATORS and word in self.argv]
        if not self.argv or not self.argv[0]:
            raise ConfigError("it names no program")

    def run(self, job: Job) -> None:
        execute(job, self.argv, self.setting, self.env)

    def probe(self, context: Context, window: float) -> Iterator[Finding]:
        test = 'case $1 in */*) test -f "$1" && test -x "$1";; *) command -v "$1";; esac'
        if self._ask(["-c", test, "probe", self.argv[0]]).returncode:
            yield Finding(f"{self.argv[0]} is missing or cannot be run by the hook's user; install it or fix its path")
        if self.operators:
            yield Finding(f"command has no shell, so {self.operators[0]} is a plain argument; use shell", "warning")

    def _ask(self, arguments: list[str], script: str = "") -> subprocess.CompletedProcess[bytes]:
        """Run /bin/sh as the hook's user, in its folder and with its PATH."""
        if self.setting.chdir and not os.path.isdir(self.setting.chdir):
            raise Failed(f"chdir {self.setting.chdir} is not a folder; create it")
        options = self.setting.popen_options(self.env)
        return subprocess.run(
            ["/bin/sh", *arguments], input=script.encode(), capture_output=True, check=False, **options
        )


class Shell(Command):
    def __init__(self, raw: Any, setting: Setting) -> None:
        # Every user can read a process's arguments, but not its environment.
        super().__init__(["/bin/sh", "-c", 'eval "unset SPOT_SCRIPT; $SPOT_SCRIPT"', "hook"], setting)
        self.env = {"SPOT_SCRIPT": _script(raw)}

    def probe(self, context: Context, window: float) -> Iterator[Finding]:
        syntax = self._ask(["-n"], self.env["SPOT_SCRIPT"])
        if syntax.returncode:
            yield Finding(f"/bin/sh cannot read the script: {syntax.stderr.decode(errors='replace').splitlines()[0]}")
