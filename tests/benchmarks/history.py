"""How spot_history_info and the history playbook grow: tools/isolated python -m tests.benchmarks.history [EVENTS]

Each figure is a whole ansible-playbook run against a mock of CloudWatch Logs on loopback, and a median of ROUNDS.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.history.events import lines
from tests.history.week import week
from tests.support.ansible import NEWEST
from tests.support.ec2_logs import Logs

ROUNDS = 3
# A child's peak counts what its parent held at the fork, so a small process has to start it.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def run(logs, folder, *arguments):
    """Seconds, and the MiB of the largest process."""
    command = [sys.executable, "-c", MEASURE, NEWEST / "ansible-playbook", *arguments]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env={**os.environ, "AWS_URL": logs.endpoint}, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return time.perf_counter() - start, float(done.stdout)


def module_play(folder, size, **arguments):
    task = {
        "spotdrain.ec2.spot_history_info": arguments,
        "register": "it",
        "failed_when": f"it.summary.events != {size}",
    }
    path = Path(folder, f"{len(arguments)}.json")
    path.write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}]))
    return path


def main():
    print("| Log events | Run | Time | Largest process |\n|---|---|---|---|")
    for size in [int(size) for size in sys.argv[1:]] or [1000, 10_000, 100_000]:
        with Logs(lines(week(size, time.time()))) as logs, TemporaryDirectory() as folder:
            runs = {
                "The module": module_play(folder, size),
                "The playbook, with its page": "spotdrain.ec2.history",
                "The module, returning every record": module_play(folder, size, limit=size),
            }
            for name, playbook in runs.items():
                seconds, mebibytes = map(
                    statistics.median, zip(*(run(logs, folder, playbook) for _ in range(ROUNDS)), strict=True)
                )
                print(f"| {size:,} | {name} | {seconds:.1f} s | {mebibytes:.0f} MiB |", flush=True)


if __name__ == "__main__":
    main()
