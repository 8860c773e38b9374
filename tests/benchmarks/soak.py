"""Many interruptions with faults at random, and many polls, against the built program."""

import argparse
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from plugins.module_utils._spot.notices import INTERRUPTIONS
from plugins.plugin_utils._watcher.daemon import control_socket
from tests.benchmarks.watcher import SYSTEM_PYTHON, mib, scratch, watcher
from tests.support.faulty_imds import FAULTS
from tests.support.host import until

HOSTS = 10
NOTICE_SECONDS = 20
HOOKS = [
    {"name": "a", "shell": "echo a >> marks", "undo": "echo undo-a >> marks"},
    {"name": "b", "shell": "echo b >> marks; . ./misbehave", "undo": "echo undo-b >> marks; sleep 0.2"},
    {"name": "c", "shell": "echo c >> marks; date +%s.%N > ended", "undo": "echo undo-c >> marks"},
]
MISBEHAVIOURS = {"sleep 0.4": 12, "exit 1": 2, "cat": 1, "sleep 2 &": 2, "seq 100000": 2, "trap '' TERM; sleep 99": 1}


def status(host):
    try:
        return control_socket.ask(str(host.state_dir / "run"), {"command": "status"}).get("state")
    except control_socket.NotRunning:
        return None


def trouble(host, rng):
    """One fault, which has ended when this returns."""
    kind = rng.choice(["imds", "imds", "tokens", "kill", "term", "none"])
    time.sleep(rng.uniform(0, 0.4))
    if kind == "imds":
        host.imds.fail(rng.choice(list(FAULTS)), rng.choice(["", "", "token", "spot/", "autoscaling/"]))
        time.sleep(rng.uniform(0.2, 1.5))
        host.imds.heal()
    elif kind == "tokens":
        host.imds.tokens.clear()
    elif kind != "none":
        host.process.send_signal(signal.SIGKILL if kind == "kill" else signal.SIGTERM)
        host.process.wait()
        host.start()
    return kind


def interruption(host, rng):
    (host.folder / "marks").write_text("")
    (host.folder / "misbehave").write_text(rng.choices(list(MISBEHAVIOURS), MISBEHAVIOURS.values())[0])
    host.imds.skew = rng.choice([0, 0, -7200, 7200]) + time.monotonic() % 1
    faults = [trouble(host, rng)]
    false = bool(host.marks)

    if rng.random() < 0.3:
        host.imds.fail(rng.choice(list(FAULTS)))
    host.imds.raise_event(rng.choice(INTERRUPTIONS), NOTICE_SECONDS)
    deadline = time.time() + NOTICE_SECONDS - 1  # The notice's time is rounded down.
    faults += [trouble(host, rng)]
    host.imds.heal()
    faults += [trouble(host, rng)]
    until(lambda: status(host) == "drained" or time.time() > deadline + 15, 60)
    drained = host.marks
    late = "c" in drained and float((host.folder / "ended").read_text()) > deadline

    host.imds.clear()
    undo = subprocess.Popen(host.command("undo", "--force"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    until(lambda: "undo-c" in host.marks or undo.poll() is not None)
    faults += [trouble(host, rng)]
    undo.wait()
    until(lambda: status(host) == "watching")
    outcome = Counter(
        interruptions=1,
        faults=sum(fault != "none" for fault in faults),
        missed=list(dict.fromkeys(drained)) != ["a", "b", "c"],
        false=false,
        doubled=len(set(host.marks)) < len(host.marks),
        late=late,
        wrongly_undone=host.marks[len(drained) :] != ["undo-c", "undo-b", "undo-a"],
    )
    if sum(outcome.values()) > 1 + outcome["faults"]:
        print(dict(outcome), faults, host.marks, *host.log.splitlines()[-30:], sep="\n")
    return outcome


def one_host(seed, count):
    rng, total = random.Random(seed), Counter()
    with watcher(*HOOKS) as host:
        for _ in range(count):
            total.update(interruption(host, rng))
    return total


def interruptions(count, seed):
    total = Counter()
    with ThreadPoolExecutor(HOSTS) as pool:
        for outcome in pool.map(one_host, range(seed, seed + HOSTS), [count // HOSTS] * HOSTS):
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
    rng = random.Random(seed)
    with scratch() as host:
        host.configure(*HOOKS)
        host.start([SYSTEM_PYTHON, "-ISc", FLAT_OUT])
        pid, samples = host.process.pid, []
        quick_faults = sorted(set(FAULTS) - {"429", "hang", "trickle"})
        for tenth in range(1, 11):
            while host.imds.requests < count * tenth / 10:
                host.imds.fail(rng.choice(quick_faults))
                host.imds.tokens.clear()
                time.sleep(0.05)
                host.imds.heal()
                time.sleep(1)
            # Each thread may hold a socket at this moment, so take the least of many looks.
            files = min(len(os.listdir(f"/proc/{pid}/fd")) for _ in range(5000) if not time.sleep(0.0002))
            samples.append((mib(pid), files))
        print(f"{host.imds.requests} polls; MiB and open files at each tenth:", *(f"{m:.2f}/{f}" for m, f in samples))
        drained = host.drain()["c"]["status"] == "ok"
        return drained and samples[-1][0] - samples[1][0] < 0.25 and samples[-1][1] <= samples[1][1] + 4


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--interruptions", type=int, default=1000)
    parser.add_argument("--polls", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    passed = not options.interruptions or interruptions(options.interruptions, options.seed)
    passed = (not options.polls or polls(options.polls, options.seed)) and passed
    sys.exit(0 if passed else 1)
