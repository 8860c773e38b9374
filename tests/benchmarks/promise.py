"""The Hypothesis state machine of tests/watcher/scenarios/promise.py, for many steps."""

import argparse
import os
from collections import Counter
from functools import partial
from multiprocessing import Pool

from tests.watcher.scenarios import promise

BATCH = 200  # examples for each seed, so that Hypothesis's own records stay small


def run(steps, first_seed):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the watcher's log
    while promise.TOTALS["steps"] < steps:
        promise.check(BATCH, steps=100, number=first_seed, shrink=False)
        print(f"seed {first_seed}: {promise.TOTALS['steps']:,} steps so far", flush=True)
        first_seed += 1
    return promise.TOTALS


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    options, workers = parser.parse_args(), os.cpu_count()
    with Pool(workers) as pool:
        seeds = [(options.seed * workers + worker) * 10_000 for worker in range(workers)]
        totals = sum(pool.imap_unordered(partial(run, options.steps / workers), seeds), Counter())
    print(", ".join(f"{number:,.0f} {name.replace('_', ' ')}" for name, number in totals.items()), "with no fault")
