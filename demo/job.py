"""A small job with progress worth keeping: it estimates pi. On SIGUSR1 it saves a checkpoint and exits."""

import json
import math
import os
import random
import signal
import time
from pathlib import Path

SAMPLES_PER_STEP = 50_000


def main() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
    Path("job.pid").write_text(f"{os.getpid()}\n")
    step = hits = 0
    while True:
        step += 1
        hits += sum(math.hypot(random.random(), random.random()) <= 1 for _ in range(SAMPLES_PER_STEP))
        estimate = 4 * hits / (step * SAMPLES_PER_STEP)
        print(f"job: step {step}, pi is about {estimate:.4f}", flush=True)
        if signal.sigtimedwait({signal.SIGUSR1}, 0.7):
            break
    print("job: asked to save", flush=True)
    time.sleep(2)  # A real checkpoint takes a while to write.
    Path("checkpoint.json").write_text(json.dumps({"step": step, "hits": hits, "pi": round(estimate, 4)}))
    print(f"job: saved step {step}", flush=True)


if __name__ == "__main__":
    main()
