"""The work and the load. Each piece of work is noted when it is asked for, when it starts and when it is done."""

import itertools
import os
import socket
import time
from pathlib import Path

FOLDER = Path("/run/proof")


def note(what, name):
    with (FOLDER / "ledger").open("a") as file:
        file.write(f"{what} {name} {socket.gethostname()}\n")


def work(name, seconds):
    note("start", name)
    time.sleep(seconds)
    while (FOLDER / "hold" / name).exists():
        time.sleep(0.5)
    return name


def enough():
    return (FOLDER / "enough").exists()


def ticks(pause):
    """From when both nodes are up until the trial has ended."""
    while not (FOLDER / "go").exists():
        time.sleep(0.2)
    for number in itertools.takewhile(lambda _number: not enough(), itertools.count()):
        yield number
        time.sleep(pause)


def jobs():
    """`half` ends halfway through the notice, and `long` after the deadline. Then a 10 s job comes every 1.7 s.

    If the load has QUICK_JOBS set, ten jobs come each second and take no time, so one arrives at any moment of a drain.
    """
    pause, seconds = (0.1, 0) if "QUICK_JOBS" in os.environ else (1.7, 10)
    for name in itertools.chain(["half", "long"], map("job{}".format, ticks(pause))):
        note("ask", name)
        yield name, seconds
