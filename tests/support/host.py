"""The built watcher, run in a scratch folder against its own simulator."""

import json
import os
import shlex
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from plugins.plugin_utils._bundle import build
from plugins.plugin_utils._watcher.system.procfs import Process
from tests.support.faulty_imds import FaultyImds

TOP = Path(__file__).resolve().parents[2]
OLDEST_PYTHON = TOP / ".tools/python39/bin/python"


def build_program(path, python=OLDEST_PYTHON):
    path.write_bytes(build(str(python)))
    path.chmod(0o755)
    return path


def released_program(path, python=OLDEST_PYTHON):
    """The watcher of release 1.0.0."""
    path.write_bytes(f"#!{python} -ISXutf8\n".encode() + (TOP / "tests/released/spot-watcher-1.0.0.zip").read_bytes())
    path.chmod(0o755)
    return path


def until(condition, seconds=60):
    """Wait for `condition` to give something true, and return that. The limit is there to end a hang."""
    give_up_at = time.monotonic() + seconds
    while True:
        asked_at = time.monotonic()
        if result := condition():
            return result
        assert asked_at < give_up_at, f"still not so after {seconds} s"
        time.sleep(min(max(time.monotonic() - asked_at, 0.02), 0.2))  # A costly question is asked less often.


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as sock:
        return sock.getsockname()[1]


def alive(pid):
    return Process.of(pid).alive()


class Host(ExitStack):
    def __init__(self, program, folder, **simulator):
        super().__init__()
        self.program = program
        self.folder = folder
        self.config = folder / "config.json"
        self.state_dir = folder / "state"
        self.imds = self.enter_context(FaultyImds(**simulator))
        self.process = None
        self.env = dict(os.environ)

    def configure(self, *hooks, **settings):
        usual = {"imds_endpoint": self.imds.endpoint, "state_dir": str(self.state_dir), "poll_interval": 0.05}
        self.config.write_text(json.dumps({**usual, "hooks": hooks, **settings}))
        self.config.chmod(0o600)

    def watch(self, *hooks, **settings):
        self.configure(*hooks, **settings)
        self.start()

    def start(self, prefix=(), wait=True):
        started = self.log.count(" watching ")
        with open(self.folder / "log", "ab") as log:
            command = [*prefix, self.program, "run", "--config", self.config]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=self.env, cwd=self.folder)
        self.callback(self.kill, self.process)
        if wait:
            until(lambda: self.log.count(" watching ") > started or self.process.poll() is not None)
            assert self.process.poll() is None, self.log

    def kill(self, process=None):
        process = process or self.process
        process.kill()
        process.wait()

    def command(self, *arguments):
        return [self.program, *arguments, "--config", self.config]

    def run(self, *arguments):
        return subprocess.run(self.command(*arguments), capture_output=True, text=True, env=self.env, timeout=120)

    def ask(self, *arguments):
        result = self.run(*arguments, "--json")
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    @property
    def log(self):
        path = self.folder / "log"
        return path.read_text() if path.exists() else ""

    def logged(self, text, times=1):
        until(lambda: self.log.count(text) >= times)

    def polled(self, times=10):
        """Wait until the watcher has had time to act on what IMDS says now."""
        enough = self.imds.requests + self.imds.faults + times
        until(lambda: self.imds.requests + self.imds.faults >= enough)

    def reports(self):
        return [json.loads(path.read_text()) for path in sorted(self.state_dir.glob("reports/*.json"))]

    def report(self, number=1):
        """Wait for that many reports, and return the last."""
        return until(lambda: self.reports()[number - 1 :])[-1]

    def drain(self, event="terminate", seconds=120):
        """Announce `event`, and return the hooks of its report by name."""
        number = len(self.reports()) + 1
        self.imds.raise_event(event, seconds)
        return {hook["name"]: hook for hook in self.report(number)["hooks"]}

    # Hooks leave marks in one file, which shows what ran and in what order.

    def mark(self, text):
        return f'echo "{text}" >> {shlex.quote(str(self.folder / "marks"))}'

    @property
    def marks(self):
        path = self.folder / "marks"
        return path.read_text().splitlines() if path.exists() else []

    def marked(self, text):
        until(lambda: text in self.marks)

    def hook(self, name, **keys):
        return {"name": name, "shell": self.mark(name), "undo": self.mark(f"undo {name}"), **keys}

    def gate(self, name):
        """Shell text that marks its start, waits for `open(name)`, and marks its end."""
        wait = f"until [ -e '{self.folder}/{name}.gate' ]; do sleep 0.02; done"
        return f"{self.mark(f'{name} begins')}; {wait}; {self.mark(f'{name} ends')}"

    def open(self, name):
        (self.folder / f"{name}.gate").touch()
