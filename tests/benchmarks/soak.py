"""Many interruptions with faults at random, and many polls, against the built program. It needs root."""

import argparse
import itertools
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from plugins.module_utils._spot.notices import INTERRUPTIONS
from plugins.plugin_utils._watcher.daemon import control_socket
from tests.benchmarks.watcher import SYSTEM_PYTHON, mib, scratch
from tests.support.faulty_imds import FAULTS
from tests.support.host import until
from tests.support.trouble import Disk, Pids, dead_mount, descriptors_limited
from tests.support.webhook import Webhook

HOSTS = 12
STAGES = {"started", "finished", "undone"}
NOTICE_SECONDS = 30
# These use only what is built into the shell, so that a shortage of process ids cannot fail them from the inside.
HOOKS = [
    {"name": "a", "shell": "echo a >> marks", "undo": "echo undo-a >> marks"},
    {"name": "b", "shell": "echo b >> marks; . ./misbehave; : > saved", "undo": "echo undo-b >> marks; exec sleep 0.2"},
    {"name": "stuck", "command": "./program", "timeout": 3},
    {"name": "c", "shell": "echo c >> marks; exec date +%s.%N > ended", "undo": "echo undo-c >> marks"},
]
MISBEHAVIOURS = {"sleep 0.4": 24, "exit 1": 4, "cat": 2, "sleep 2 &": 4, "seq 100000": 4}
MISBEHAVIOURS |= {"trap '' TERM; sleep 99": 1, "kill -STOP $PPID; sleep 99": 1}
TROUBLES = {"imds": 4, "tokens": 2, "kill": 2, "term": 2, "frozen": 2, "pids": 2, "descriptors": 1, "none": 2}


class Soak:
    """One watcher, on a disk and in a control group of its own."""

    def __init__(self, host, seed):
        self.host, self.rng = host, random.Random(seed)
        self.drift = itertools.count(step=3)  # A notice with the very time of the last one would be a repeat.
        self.disk, self.pids = Disk(host, host.state_dir).mount(), Pids(host)
        self.dead = dead_mount(host, host.folder / "dead")
        self.webhook = host.enter_context(Webhook())
        self.webhook.answer = lambda request: time.sleep(random.choices([0, 6], [40, 1])[0]) or (200, {}, b"")
        host.configure(*HOOKS, poll_interval=None, run_dir=str(host.folder / "run"), notify=self.webhook.url)
        host.start(self.pids.prefix)

    def status(self):
        with suppress(control_socket.NotRunning):
            return control_socket.ask(str(self.host.folder / "run"), {"command": "status"}).get("state")
        return None

    def trouble(self):
        """One fault, which has ended when this returns."""
        host, rng = self.host, self.rng
        kind = rng.choices(list(TROUBLES), TROUBLES.values())[0]
        time.sleep(rng.uniform(0, 0.4))
        if kind == "imds":
            host.imds.fail(rng.choice(list(FAULTS)), rng.choice(["", "", "token", "spot/", "autoscaling/"]))
            time.sleep(rng.uniform(0.2, 1.5))
            host.imds.heal()
        elif kind == "tokens":
            host.imds.tokens.clear()
        elif kind in ("kill", "term"):
            host.process.send_signal(signal.SIGKILL if kind == "kill" else signal.SIGTERM)
            host.process.wait()
            host.start(self.pids.prefix)
        elif kind == "descriptors":
            with descriptors_limited(host.process.pid, free=rng.randint(0, 3)):
                time.sleep(rng.uniform(0.2, 2))
        elif kind != "none":
            with self.disk.frozen() if kind == "frozen" else self.pids.limited(rng.randint(0, 2)):
                time.sleep(rng.uniform(0.2, 2))
        return kind

    def prepare(self):
        host, rng = self.host, self.rng
        (host.folder / "marks").write_text("")
        (host.folder / "misbehave").write_text(rng.choices(list(MISBEHAVIOURS), MISBEHAVIOURS.values())[0])
        for name in ("saved", "program"):
            (host.folder / name).unlink(missing_ok=True)
        on_dead_mount = rng.random() < 0.08
        (host.folder / "program").symlink_to(self.dead / "program" if on_dead_mount else "/bin/true")
        host.imds.skew = rng.choice([0, 0, -7200, 7200]) + next(self.drift) + rng.random()
        self.webhook.requests.clear()
        return on_dead_mount

    def interruption(self):
        host, rng = self.host, self.rng
        on_dead_mount = self.prepare()
        faults = [self.trouble()]
        false = bool(host.marks)

        if rng.random() < 0.3:
            host.imds.fail(rng.choice(list(FAULTS)))
        host.imds.raise_event(rng.choice(INTERRUPTIONS), NOTICE_SECONDS)
        deadline = time.time() + NOTICE_SECONDS - 1  # The notice's time is rounded down.
        faults += [self.trouble()]
        host.imds.heal()
        faults += [self.trouble()]
        until(lambda: self.status() == "drained" or time.time() > deadline + 15, 60)
        drained = host.marks
        late = "c" in drained and float((host.folder / "ended").read_text()) > deadline

        host.imds.clear()
        undo = subprocess.Popen(host.command("undo", "--force"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        until(lambda: "undo-c" in host.marks or undo.poll() is not None)
        faults += [self.trouble()]
        undo.wait()
        until(lambda: self.status() == "watching")
        with suppress(AssertionError):
            until(lambda: set(self.messages()) >= STAGES, 30)
        sent = self.messages()
        called_ok = {hook["name"] for hook in sent.get("finished", {}).get("hooks", ()) if hook["status"] == "ok"}
        outcome = Counter(
            interruptions=1,
            faults=sum(fault != "none" for fault in faults) + on_dead_mount,
            missed=list(dict.fromkeys(drained)) != ["a", "b", "c"],
            false=false,
            doubled=len(set(host.marks)) < len(host.marks),
            late=late,
            wrongly_called_ok=("b" in called_ok and not (host.folder / "saved").exists())
            or ("stuck" in called_ok and on_dead_mount),
            wrongly_undone=host.marks[len(drained) :] != ["undo-c", "undo-b", "undo-a"],
            messages_lost=not set(sent) >= STAGES,
        )
        if sum(outcome.values()) > 1 + outcome["faults"]:
            print(
                dict(+outcome),
                faults,
                host.marks,
                list(sent),
                *[line for line in host.log.splitlines()[-600:] if not line.rpartition(" ")[2].isdigit()][-40:],
                sep="\n",
                flush=True,
            )
        return outcome

    def messages(self):
        return {message["stage"]: message for message in (json.loads(each.body) for each in self.webhook.requests[:])}


def one_host(seed, count):
    total = Counter()
    with scratch() as host:
        soak = Soak(host, seed)
        for _ in range(count):
            total.update(soak.interruption())
        total["crashes"] = host.log.count("Traceback")
        if total["crashes"]:
            print(host.log[host.log.index("Traceback") :][:3000])
    return total


def interruptions(count, seed):
    total = Counter()
    shares = [len(range(number, count, HOSTS)) for number in range(HOSTS)]
    with ThreadPoolExecutor(HOSTS) as pool:
        for outcome in pool.map(one_host, range(seed, seed + HOSTS), shares):
            total.update(outcome)
    print(", ".join(f"{int(number)} {name.replace('_', ' ')}" for name, number in total.items()))
    return sum(total.values()) == total["interruptions"] + total["faults"]


# The built program with no pause between polls, which no config can ask for.
FLAT_OUT = """
import sys
sys.path.insert(0, sys.argv[1])
sys.modules["ssl"] = None
from spotdrain.plugin_utils._watcher.config import settings
from spotdrain.plugin_utils._watcher.daemon import process
process.Watcher(settings.load(sys.argv[-1])._replace(poll_interval=0)).run()
"""


def polls(count, seed):
    quick_faults = sorted(set(FAULTS) - {"429", "hang", "trickle"})
    random.Random(seed).shuffle(quick_faults)
    faults = itertools.cycle(quick_faults)  # In turn, so that what a fault costs only once is paid early in the run.
    with scratch() as host:
        host.configure(HOOKS[-1])
        host.start([SYSTEM_PYTHON, "-ISc", FLAT_OUT])
        pid, samples = host.process.pid, []
        for tenth in range(1, 11):
            while host.imds.requests < count * tenth / 10:
                host.imds.fail(next(faults))
                host.imds.tokens.clear()
                time.sleep(0.05)
                host.imds.heal()
                time.sleep(1)
            # Each thread may hold a socket at this moment, so take the least of many looks.
            files = min(len(os.listdir(f"/proc/{pid}/fd")) for _ in range(5000) if not time.sleep(0.0002))
            samples.append((mib(pid), files))
        print(f"{host.imds.requests} polls; MiB and open files at each tenth:", *(f"{m:.2f}/{f}" for m, f in samples))
        drained = host.drain()["c"]["status"] == "ok"
        # One early sample can catch a passing peak, which would hide any growth after it.
        early_mib, early_files = map(statistics.median, zip(*samples[1:6], strict=True))
        return drained and samples[-1][0] - early_mib < 0.25 and samples[-1][1] <= early_files + 4


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--interruptions", type=int, default=1000)
    parser.add_argument("--polls", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    passed = not options.interruptions or interruptions(options.interruptions, options.seed)
    passed = (not options.polls or polls(options.polls, options.seed)) and passed
    sys.exit(0 if passed else 1)
