"""Runs one job in a forked process, its supervisor.

A supervisor enforces the job's limit and records its result by itself. So a hook outlives a crash of the watcher,
a built-in action that hangs can be killed, and boto3 and TLS never stay in the watcher's memory. If a supervisor gets
stuck itself, as on a dead mount, the watcher ends it.
"""

from __future__ import annotations

import fcntl
import json
import os
import select
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from ..actions.job import Job
from ..errors import Cancelled, Failed, Overrun, Skipped
from ..system import clock
from ..system.journal import Line, decode, encode
from ..system.procfs import Process
from . import forking

Work = Callable[[Job], None]

BACKSTOP_SECONDS = 0.5  # past its job's limit, after which the watcher ends a supervisor
LONGEST_TICK = 3600.0
EXIT_SECONDS = 0.04  # after SIGKILL, to collect an exit code
STUCK = "it was stuck past its limit, as on a dead mount or a user lookup that hangs"


def start_record(job: Job, supervisor: Process, pipes: list[int]) -> Line:
    """The supervisor saves this and the watcher keeps it, so a restarted watcher reports the very same times."""
    return {"type": "start", "at": job.started_at, "keeper": supervisor, "pipes": pipes}


class Supervisor:
    """The watcher's end: one pipe for orders, one for the records that come back."""

    def __init__(self, job: Job, process: Process, orders: int, records: int, pipes: list[int]) -> None:
        self.job = job  # a copy that gets the same orders, and so knows the same limit
        self.process = process
        self.pipes = pipes  # the numbers of the two pipes inside the supervisor
        self._orders = orders
        self._records = records
        self._unread = b""
        self._ordered_at = clock.now()
        os.set_blocking(orders, False)

    @classmethod
    def start(cls, job: Job, work: Work, save: Callable[[Line], None] = lambda record: None) -> Supervisor:
        """Fork. The supervisor passes each of its records to `save` before it sends it."""
        ends: list[int] = []
        job.start_clock()  # It may have waited while many others were forked.
        try:
            ends += os.pipe()
            ends += os.pipe()
            pid = os.fork()
        except OSError:
            for descriptor in ends:
                os.close(descriptor)
            raise
        orders, send_orders, read_records, records = ends
        if pid == 0:
            try:
                _Inside(job, orders, records, save).run(work, send_orders)
            finally:
                os._exit(1)
        os.close(orders)
        os.close(records)
        return cls(job, Process.of(pid), send_orders, read_records, [orders, records])

    @classmethod
    def adopt(cls, job: Job, process: Process, pipes: list[int]) -> Supervisor | None:
        """Take over the pipes of a supervisor that an earlier watcher started, if it still runs."""
        opened: list[int] = []
        with suppress(OSError):
            for pipe, mode in zip(pipes, (os.O_WRONLY, os.O_RDONLY)):
                if process.alive():
                    opened.append(os.open(f"/proc/{process.pid}/fd/{pipe}", mode | os.O_NONBLOCK))
        if len(opened) == 2:
            return cls(job, process, opened[0], opened[1], pipes)
        for descriptor in opened:
            os.close(descriptor)
        return None

    def fileno(self) -> int:
        return self._records

    @property
    def overdue_at(self) -> float:
        return max(self.job.kill_at, self._ordered_at) + BACKSTOP_SECONDS

    def is_stuck(self) -> bool:
        """It may be the watcher that was held up, with the result waiting to be read."""
        return clock.now() >= self.overdue_at and not select.select([self], [], [], 0)[0]

    def set_limit(self, limit: float) -> None:
        self.job.set_limit(limit)
        self._order(limit)

    def cancel(self) -> None:
        if not self.job.stopping:
            self.job.cancel()
            self._order(None)

    def _order(self, limit: float | None) -> None:
        self._ordered_at = clock.now()
        with suppress(OSError):  # It has just ended.
            os.write(self._orders, encode({"limit": limit}))

    def kill(self) -> Line:
        """Returns its result. Nobody waits for it to die, because a process that waits for a disk may never do so."""
        _kill_children(self.process)
        with suppress(OSError):
            self.process.signal_session(signal.SIGKILL)
        status = "skipped" if self.job.cancelled else "timed_out"
        return {"type": "result", "at": clock.now(), "began": True, "status": status, "detail": STUCK}

    def read(self) -> list[Line] | None:
        """The records that have arrived; None once the supervisor is gone."""
        data = os.read(self._records, 65536)
        whole, _newline, self._unread = (self._unread + data).rpartition(b"\n")
        return decode(whole) if data else None

    def close(self) -> None:
        os.close(self._orders)
        os.close(self._records)


def _kill_children(supervisor: Process) -> None:
    """A program that is stuck as it starts is known to nobody else, and would run whenever its mount came back."""
    with suppress(OSError):
        for child in supervisor.children():
            Process.of(child).signal_session(signal.SIGKILL)


class _Inside:
    """The supervisor's own end. Signals keep its time, because a thread would cost a process id and memory."""

    def __init__(self, job: Job, orders: int, records: int, save: Callable[[Line], None]) -> None:
        self.job = job
        self.orders = orders
        self.records = records
        self.save = save
        self.signalled: set[tuple[Process | None, int]] = set()
        self.ending = False
        job.emit = self.emit

    def emit(self, record: Line) -> None:
        self.save(record)
        data = encode(record)
        with suppress(OSError):  # The watcher is down. Its successor reads what was saved.
            while data:
                data = data[os.write(self.records, data) :]

    def run(self, work: Work, send_orders: int) -> NoReturn:
        forking.detach()
        # This is saved while we still share the watcher's lock, so that no successor can miss it.
        me = Process.of(os.getpid())
        self.save(start_record(self.job, me, [self.orders, self.records]))
        # Holding the other end of our orders means that a dead watcher does not look like endless input.
        forking.close_files(but=(self.orders, send_orders, self.records))
        signal.signal(signal.SIGALRM, self.keep_time)
        signal.signal(signal.SIGIO, self.keep_time)
        fcntl.fcntl(self.orders, fcntl.F_SETOWN, me.pid)
        fcntl.fcntl(self.orders, fcntl.F_SETFL, os.O_NONBLOCK | os.O_ASYNC)
        self.keep_time()
        try:
            work(self.job)
        except (Overrun, Cancelled) as stopped:
            self.end_stopped(str(stopped))
        except Skipped as reason:
            self.job.began = False
            self.end("skipped", str(reason))
        except Failed as error:
            self.end("failed", str(error))
        except Exception as error:
            self.end("failed", f"{type(error).__name__}: {error}")
        self.end("ok", "")

    def keep_time(self, *_signal: object) -> None:
        """Runs when an order comes and when the timer does, in the middle of whatever the job is doing."""
        job = self.job
        if self.ending:
            return
        self.take_orders()
        if clock.now() >= job.kill_at and not self.signal(signal.SIGKILL):
            if not job.child:
                _kill_children(Process.of(os.getpid()))
            self.end_stopped()
        elif job.stop_at <= clock.now() < job.kill_at:
            self.signal(signal.SIGTERM)
        sent = {number for _child, number in self.signalled}
        due = job.kill_at if signal.SIGTERM in sent else job.stop_at
        pause = EXIT_SECONDS if signal.SIGKILL in sent else due - clock.now()
        signal.setitimer(signal.ITIMER_REAL, min(max(pause, 0.001), LONGEST_TICK))

    def take_orders(self) -> None:
        job = self.job
        with suppress(BlockingIOError):
            for order in os.read(self.orders, 65536).split():
                limit = json.loads(order)["limit"]
                job.cancel() if limit is None else job.set_limit(limit)

    def signal(self, number: int) -> bool:
        """Each signal goes to the job's program once. Returns whether this was that time."""
        child = self.job.child
        if (child, number) in self.signalled:
            return False
        self.signalled.add((child, number))
        if child:
            with suppress(OSError):
                child.signal_session(number)
        return True

    def end_stopped(self, detail: str = "") -> NoReturn:
        self.end(*(("skipped", "cancelled") if self.job.cancelled else ("timed_out", detail or "stopped at its limit")))

    def end(self, status: str, detail: str) -> NoReturn:
        job, self.ending = self.job, True
        outcome = {"status": status, "detail": detail[:500], "exit_code": job.exit_code, "output": job.output}
        extra = {"not_reversed": job.not_reversed} if job.not_reversed else {}
        self.emit({"type": "result", "at": clock.now(), "began": job.began, **outcome, **extra})
        os.killpg(0, signal.SIGKILL)  # ourselves, and any systemctl that a built-in action left hanging
        os._exit(0)
