"""Starts a user's program as an administrator's shell would, and sees it to its end."""

from __future__ import annotations

import os
import pwd
import select
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from ..errors import Failed, is_shortage
from ..system.procfs import Process, set_oom_score
from .job import Job

# systemd meant these for the watcher. A hook that found them might answer in its name.
NOT_INHERITED = ("NOTIFY_SOCKET", "WATCHDOG_", "JOURNAL_STREAM", "INVOCATION_ID", "RUNTIME_DIRECTORY", "SPOT_DRILL")
MAX_UNENDED_LINE = 8192


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """A user lookup that the supervisor's timer interrupts says that there is no such user.

    Use it in a `with` statement. As a decorator on Python 3.15, it loads `inspect`, which takes 0.7 MiB.
    """
    before = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGALRM, signal.SIGIO))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class Setting(NamedTuple):
    user: str | None
    env: Mapping[str, str]
    chdir: str | None

    def account(self) -> pwd.struct_passwd | None:
        try:
            with _uninterrupted():
                if self.user and not self.user.isdecimal():
                    return pwd.getpwnam(self.user)
                return pwd.getpwuid(int(self.user or os.geteuid()))
        except (KeyError, OverflowError):
            if self.user:
                raise Failed(f"there is no user {self.user!r}", "no_user") from None
            return None

    def popen_options(self, extra: Mapping[str, str]) -> dict[str, Any]:
        env = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
        options: dict[str, Any] = {"cwd": self.chdir}
        if account := self.account():
            own = {"HOME": account.pw_dir, "USER": account.pw_name, "LOGNAME": account.pw_name}
            env = {**env, **own} if self.user else {**own, **env}
            if account.pw_uid != os.geteuid():
                if os.geteuid() != 0:
                    raise Failed(f"only a watcher that runs as root can run a hook as {self.user!r}", "not_root")
                with _uninterrupted():
                    groups = os.getgrouplist(account.pw_name, account.pw_gid)
                options.update(user=account.pw_uid, group=account.pw_gid, extra_groups=groups)
        return {**options, "env": {**env, **self.env, **extra}}


def execute(job: Job, argv: Sequence[str], setting: Setting, env: Mapping[str, str]) -> None:
    job.sleep(0)
    options = setting.popen_options(env)
    output, theirs = os.pipe()
    if "user" in options:
        os.fchown(theirs, options["user"], options["group"])  # or `>/dev/stderr` would be refused
    protection = set_oom_score(0)  # The watcher is among the last to be killed. Its hooks are not.
    try:
        child = subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs, start_new_session=True, **options
        )
    except OSError as error:
        os.close(output)
        if is_shortage(error):
            raise
        raise Failed(f"cannot start: {error.strerror}: {error.filename or argv[0]}") from None
    finally:
        os.close(theirs)
        set_oom_score(protection)
    job.began = True
    job.child = leader = Process.of(child.pid)
    job.emit({"type": "child", "child": leader})
    _relay(job, child, output)
    job.exit_code = code = child.wait()
    while job.stopping and leader.session():  # The rest of its group gets the grace too, then SIGKILL.
        time.sleep(0.02)
    job.child = None
    job.sleep(0)
    if code:
        raise Failed(f"exit code {code}" if code > 0 else f"killed by signal {-code} ({signal.strsignal(-code)})")


def _relay(job: Job, child: subprocess.Popen[bytes], output: int) -> None:
    """Pass on its output until it exits. A daemon that it leaves behind may hold the pipe for ever."""
    unended = b""
    exited = closed = False
    while not exited and not closed:
        exited = child.poll() is not None
        if select.select([output], [], [], 0 if exited else 0.1)[0]:
            data = os.read(output, 1 << 20 if exited else 65536)
            closed = not data
            lines, newline, unended = (unended + data).rpartition(b"\n")
            if newline:
                job.say(lines.decode(errors="replace"))
            unended = unended[-MAX_UNENDED_LINE:]
    if unended:
        job.say(unended.decode(errors="replace"))
    if not closed and not (select.select([output], [], [], 0)[0] and not os.read(output, 1)):
        with suppress(OSError):  # With no reader, the daemon's next line would kill it with SIGPIPE.
            quiet = subprocess.DEVNULL
            subprocess.Popen(["/bin/cat"], stdin=output, stdout=quiet, stderr=quiet, start_new_session=True)
    os.close(output)
