"""How the fleet playbooks and their page grow with the fleet: tools/isolated python -m tests.benchmarks.fleet [HOSTS]

All names in the inventory lead to one local watcher, so no figure includes a network.
"""

import random
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from plugins.filter.fleet import fleet_page
from tests.fleet.support import Fleet, drilled, hook
from tests.support.host import build_program


def made_up_results(size):
    """Drills of four hooks, of which one in fifty fails."""
    rng = random.Random(1)
    results = {}
    for number in range(size):
        stop, save = rng.lognormvariate(2.7, 0.5), rng.uniform(10, 40)
        fault = {"status": "failed", "detail": "exit code 1", "output": "access denied\n" * 100}
        results[f"web-{number}"] = drilled(
            hook("leave the load balancer", 0, 20),
            hook("stop the app", 20, stop),
            hook("checkpoint", 0, save, output="saved a shard\n" * 100),
            hook("upload logs", max(20 + stop, save), rng.uniform(2, 9), **(fault if number % 50 == 7 else {})),
        )
    return results


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def pages():
    print(f"{'page of hosts':>14} {'seconds':>8} {'kB':>8} {'ms a host':>10}")
    for size in (10, 100, 1000, 10_000):
        results = made_up_results(size)
        seconds, html = min(timed(partial(fleet_page, results, "drill")) for _ in range(3))
        print(f"{size:14,} {seconds:8.2f} {len(html.encode()) / 1000:8,.0f} {1000 * seconds / size:10.2f}")


def playbooks(sizes):
    """Against the least that Ansible can do: the same command, ad hoc, with as many hosts at once and no report."""
    print(f"\n{'playbook':>8} {'hosts':>6} {'seconds':>8} {'ad hoc':>8} {'ratio':>6} {'s a host':>9}")
    with TemporaryDirectory() as scratch, Fleet(build_program(Path(scratch, "spot-watcher")), Path(scratch)) as fleet:
        host = fleet.add("web")
        host.watch({"name": "leave", "command": "true"}, poll_interval=0.4)
        variables = fleet.inventory["web"]
        for command, forks in (("check", 5), ("drill", 1)):
            for size in sizes:
                fleet.inventory = {f"web-{number}": variables for number in range(size)}
                seconds, run = timed(partial(fleet.play, command, "--limit", "spot", "--forks", str(forks)))
                assert run.returncode == 0, run.stdout
                line = f"'{fleet.program}' {command} --json --config '{host.config}'"
                bare = ["ansible", "spot", "-i", f"{scratch}/inventory.json", "-f", str(forks), "-a", line]
                floor, _run = timed(partial(subprocess.run, bare, input="", capture_output=True, check=True))
                print(
                    f"{command:>8} {size:6,} {seconds:8.1f} {floor:8.1f} {seconds / floor:6.2f} {seconds / size:9.2f}"
                )


def main():
    pages()
    playbooks([int(size) for size in sys.argv[1:]] or [5, 100])


if __name__ == "__main__":
    main()
