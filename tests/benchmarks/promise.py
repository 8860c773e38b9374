"""The Hypothesis state machine of tests/watcher/scenarios/promise.py, for many steps. A fault does not end the run."""

import argparse
import os
import sys
import tempfile
import traceback
from collections import Counter
from multiprocessing import Pool

from tests.watcher.scenarios import promise

BATCH = 100  # examples for each seed, so that Hypothesis's own records stay small


def run(seed):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the watcher's log
    tempfile.tempdir = "/dev/shm"  # so that no step waits for a disk
    promise.TOTALS.clear()
    try:
        promise.check(BATCH, steps=100, number=seed, shrink=False)
    except Exception:
        print(f"seed {seed} found a fault:\n{traceback.format_exc()}", flush=True)
        promise.TOTALS["faults"] += 1
    return promise.TOTALS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1, help="the first one")
    options, totals = parser.parse_args(), Counter(steps=0, faults=0)
    seeds = range(options.seed, options.seed + options.steps // BATCH + 1)
    with Pool() as pool:
        for seed, counts in zip(seeds, pool.imap(run, seeds), strict=True):
            totals.update(counts)
            print(f"seed {seed}: {totals['steps']:,} steps so far", flush=True)
            if totals["steps"] >= options.steps:
                break
    print(", ".join(f"{number:,.0f} {name.replace('_', ' ')}" for name, number in totals.items()))
    return 1 if totals["faults"] else 0


if __name__ == "__main__":
    sys.exit(main())
