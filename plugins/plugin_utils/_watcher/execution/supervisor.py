"""Runs one job in a forked process, its supervisor.

A supervisor enforces the job's limit and records its result by itself. So a hook outlives a crash of the watcher,
a built-in action that hangs can be killed, and boto3 and TLS never stay in the watcher's memory.
"""

from __future__ import annotations

import gc
import json
import os
import select
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from ..actions.job import Job
from ..errors import Cancelled, Failed, Overrun, Skipped
from ..system import clock
from ..system.journal import Line, decode, encode
from ..system.procfs import Process

Work = Callable[[Job], None]


class Supervisor:
    """The watcher's end: one pipe for orders, one for the records that come back."""

    def __init__(self, process: Process, orders: int, records: int, pipes: list[int]) -> None:
        self.process = process
        self.pipes = pipes  # the numbers of the two pipes inside the supervisor
        self._orders = orders
        self._records = records
        self._unread = b""
        os.set_blocking(orders, False)

    @classmethod
    def start(cls, job: Job, work: Work, save: Callable[[Line], None] = lambda record: None) -> Supervisor:
        """Fork. The supervisor passes each of its records to `save` before it sends it."""
        orders, send_orders = os.pipe()
        read_records, records = os.pipe()
        try:
            pid = os.fork()
        except OSError:
            for descriptor in (orders, send_orders, read_records, records):
                os.close(descriptor)
            raise
        if pid == 0:
            try:
                _Inside(job, orders, records, save).run(work, send_orders)
            finally:
                os._exit(1)
        os.close(orders)
        os.close(records)
        return cls(Process.of(pid), send_orders, read_records, [orders, records])

    @classmethod
    def adopt(cls, process: Process, pipes: list[int]) -> Supervisor | None:
        """Take over the pipes of a supervisor that an earlier watcher started, if it still runs."""
        opened: list[int] = []
        with suppress(OSError):
            for pipe, mode in zip(pipes, (os.O_WRONLY, os.O_RDONLY)):
                if process.alive():
                    opened.append(os.open(f"/proc/{process.pid}/fd/{pipe}", mode | os.O_NONBLOCK))
        if len(opened) == 2:
            return cls(process, opened[0], opened[1], pipes)
        for descriptor in opened:
            os.close(descriptor)
        return None

    def fileno(self) -> int:
        return self._records

    def set_limit(self, limit: float) -> None:
        self._order(limit)

    def cancel(self) -> None:
        self._order(None)

    def _order(self, limit: float | None) -> None:
        with suppress(OSError):  # It has just ended.
            os.write(self._orders, encode({"limit": limit}))

    def read(self) -> list[Line] | None:
        """The records that have arrived; None once the supervisor is gone."""
        data = os.read(self._records, 65536)
        whole, _newline, self._unread = (self._unread + data).rpartition(b"\n")
        return decode(whole) if data else None

    def close(self) -> None:
        os.close(self._orders)
        os.close(self._records)


def reap() -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


class _Inside:
    """The supervisor's own end. The job runs in the main thread, and a second one keeps time."""

    def __init__(self, job: Job, orders: int, records: int, save: Callable[[Line], None]) -> None:
        self.job = job
        self.orders = orders
        self.records = records
        self.save = save
        self.ending = threading.Lock()
        job.emit = self.emit

    def emit(self, record: Line) -> None:
        self.save(record)
        with suppress(OSError):  # The watcher is down. Its successor reads what was saved.
            os.write(self.records, encode(record))

    def run(self, work: Work, send_orders: int) -> NoReturn:
        gc.freeze()  # Collecting the watcher's garbage here would close file numbers that we have reused.
        signal.set_wakeup_fd(-1)
        os.setsid()
        # This is saved while we still share the watcher's lock, so that no successor can miss it.
        me = Process.of(os.getpid())
        self.save({"type": "start", "at": clock.now(), "keeper": me, "pipes": [self.orders, self.records]})
        # Holding the other end of our orders means that a dead watcher does not look like endless input.
        keep = {0, 1, 2, self.orders, send_orders, self.records}
        for descriptor in set(map(int, os.listdir("/proc/self/fd"))) - keep:
            with suppress(OSError):
                os.close(descriptor)
        threading.Thread(target=self.keep_time, daemon=True).start()
        try:
            work(self.job)
        except (Overrun, Cancelled):
            self.end_stopped()
        except Skipped as reason:
            self.job.began = False
            self.end("skipped", str(reason))
        except Failed as error:
            self.end("failed", str(error))
        except Exception as error:
            self.end("failed", f"{type(error).__name__}: {error}")
        self.end("ok", "")

    def keep_time(self) -> NoReturn:
        job = self.job
        while clock.now() < job.kill_at:
            if clock.now() >= job.stop_at and not job.stopping.is_set():
                job.stopping.set()
                self.signal(signal.SIGTERM)
            due = job.kill_at if job.stopping.is_set() else job.stop_at
            # Short naps, because select's own clock stands still during hibernation.
            if select.select([self.orders], [], [], min(max(due - clock.now(), 0), 0.25))[0]:
                for order in os.read(self.orders, 65536).split():
                    limit = json.loads(order)["limit"]
                    job.cancel() if limit is None else job.set_limit(limit)
        job.stopping.set()
        self.signal(signal.SIGKILL)
        time.sleep(0.04)  # for the main thread to collect an exit code, unless it is stuck
        self.end_stopped()

    def signal(self, number: int) -> None:
        if self.job.child:
            self.job.child.signal_session(number)

    def end_stopped(self) -> NoReturn:
        self.end(*(("skipped", "cancelled") if self.job.cancelled else ("timed_out", "stopped at its limit")))

    def end(self, status: str, detail: str) -> NoReturn:
        job = self.job
        with self.ending:
            outcome = {"status": status, "detail": detail[:500], "exit_code": job.exit_code, "output": job.output}
            self.emit({"type": "result", "at": clock.now(), "began": job.began, **outcome})
            os.killpg(0, signal.SIGKILL)  # ourselves, and any systemctl that a built-in action left hanging
            os._exit(0)
