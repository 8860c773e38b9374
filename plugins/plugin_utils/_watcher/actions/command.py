"""`command` and `shell`: the user's own programs."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..context import Context
from ..errors import ConfigError, Failed, HookCannotWork
from ..values import text
from .base import Action, Allowance, Finding
from .job import Job
from .spawn import Setting, execute
from .variables import for_job

OPERATORS = ("&&", "||", "|", ">", ">>", "<", "2>&1", "&")
SHELLS = ("sh", "bash", "dash", "ksh", "zsh")
SCRIPT_FOLDER = "/dev/shm"  # It is in memory, so it works when the disks do not.


def _script(raw: Any) -> str:
    script = text(raw).replace("\r\n", "\n").removeprefix("\ufeff")
    if not script.strip():
        raise ConfigError("the text is empty")
    if re.match(r"""\s*\[u?['"]""", script):
        raise HookCannotWork(
            "this is a list that a template turned into text; write it as a YAML list, or as one {{ }}"
        )
    return script


class Command(Action):
    takes_user = True

    def __init__(self, raw: Any, setting: Setting) -> None:
        self.setting = setting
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
        if assigned := re.match(r"(\w+)=", self.argv[0]):
            raise HookCannotWork(f"it has no shell to set {assigned[1]}; put that variable in the hook's env")

    def run(self, job: Job) -> None:
        self._execute(job, self.argv)

    def _execute(self, job: Job, argv: list[str], **env: str) -> None:
        spot = {name: value for name, value in for_job(job).items() if value or name != "SPOT_DRILL"}
        execute(job, argv, self.setting, {**env, **spot})

    def probe(self, context: Context, allowance: Allowance) -> Iterator[Finding]:
        yield from self._missing(self.argv[0])
        if self.operators:
            advice = f"command has no shell, so {self.operators[0]} is a plain argument; use shell"
            yield Finding("needs_shell", advice, "warning")

    def _missing(self, program: str) -> Iterator[Finding]:
        test = 'case $1 in */*) test -f "$1" && test -x "$1";; *) command -v "$1";; esac'
        if self._ask(["/bin/sh", "-c", test, "probe", program]).returncode:
            advice = f"{program} is missing or cannot be run by the hook's user; install it or fix its path"
            yield Finding("no_program", advice)

    def _ask(self, argv: list[str], script: str = "") -> subprocess.CompletedProcess[bytes]:
        """Run it as the hook's user, in its folder and with its PATH."""
        if self.setting.chdir and not os.path.isdir(self.setting.chdir):
            raise Failed(f"chdir {self.setting.chdir} is not a directory; create it", "no_folder")
        options = self.setting.popen_options({})
        return subprocess.run(argv, input=script.encode(), capture_output=True, check=False, **options)


class Shell(Command):
    """Every user can read a process's arguments, so the text goes by the environment or in a private file."""

    def __init__(self, raw: Any, setting: Setting) -> None:
        script = _script(raw)
        self.has_interpreter = script.lstrip().startswith("#!")
        self.script = script.lstrip() if self.has_interpreter else script
        super().__init__(self.script[2:].partition("\n")[0].split() if self.has_interpreter else ["/bin/sh"], setting)

    def run(self, job: Job) -> None:
        if not self.has_interpreter:
            argv = [*self.argv, "-c", 'eval "unset SPOT_SCRIPT; $SPOT_SCRIPT"', "hook"]
            return self._execute(job, argv, SPOT_SCRIPT=self.script)
        # In a folder of its own, because Python and others import from the script's folder.
        folder = os.path.join(SCRIPT_FOLDER, f"spot-watcher-{os.urandom(12).hex()}")
        path, owner = os.path.join(folder, "hook"), self.setting.popen_options({}).get("user", -1)
        os.mkdir(folder, 0o700)
        try:
            with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o400), "w", encoding="utf-8") as file:
                os.fchown(file.fileno(), owner, -1)
                file.write(self.script)
            os.chmod(folder, 0o511 if owner != -1 else 0o700)
            return self._execute(job, [*self.argv, path])
        finally:
            with suppress(OSError):
                os.remove(path)
                os.rmdir(folder)

    def probe(self, context: Context, allowance: Allowance) -> Iterator[Finding]:
        words = self.argv[1:] if os.path.basename(self.argv[0]) == "env" else self.argv
        program = next((word for word in words if not word.startswith("-") and "=" not in word), self.argv[0])
        if missing := list(self._missing(program)) if self.has_interpreter else []:
            yield from missing
        elif os.path.basename(program) in SHELLS and (syntax := self._ask([program, "-n"], self.script)).returncode:
            complaint = syntax.stderr.decode(errors="replace").partition("\n")[0]
            yield Finding("bad_syntax", f"{program} cannot read the script: {complaint}")
        elif program == "/bin/sh":
            word = re.search(r"(?:^|[\s;(])(\[\[|source) ", self.script)
            if word and self._ask([program, "-c", 'command -v "$0"', word[1]]).returncode:
                yield Finding("needs_bash", f"/bin/sh has no {word[1]}; start the text with #!/bin/bash", "warning")
