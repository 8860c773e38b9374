"""The watcher with default settings, beside a curl loop that polls every 5 s."""

import argparse
import os
import random
import re
import shutil
import socket
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from plugins.plugin_utils._watcher.daemon import control_socket
from tests.support.faulty_imds import FAULTS
from tests.support.host import OLDEST_PYTHON, Host, build_program, until
from tests.support.trouble import children
from tests.support.webhook import Webhook

SYSTEM_PYTHON = shutil.which("python3", path=os.defpath)
STAMP = {"name": "stamp", "shell": "date +%s.%N >> marks"}
CURL_LOOP = """
token=$(curl -s -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 21600' "$0/latest/api/token")
while sleep 5; do
  curl -sf -H "X-aws-ec2-metadata-token: $token" "$0/latest/meta-data/spot/instance-action" && date +%s.%N >> marks
done > /dev/null
"""


@contextmanager
def scratch(python=SYSTEM_PYTHON):
    with TemporaryDirectory() as name, Host(build_program(Path(name, "spot-watcher"), python), Path(name)) as host:
        yield host


@contextmanager
def watcher(*hooks, python=SYSTEM_PYTHON, **settings):
    with scratch(python) as host:
        host.watch(*hooks, poll_interval=None, **settings)
        yield host


@contextmanager
def curl_loop():
    with scratch() as host:
        command = ["bash", "-c", CURL_LOOP, host.imds.endpoint]
        host.process = subprocess.Popen(command, cwd=host.folder, start_new_session=True)
        host.callback(os.killpg, host.process.pid, 9)
        yield host


def put_back(host):
    until(lambda: control_socket.ask(str(host.state_dir / "run"), {"command": "status"})["state"] == "drained")
    host.imds.clear()
    control_socket.ask(str(host.state_dir / "run"), {"command": "undo", "force": True})


def reactions(host, trials, period, stamps=None, reset=put_back, event="terminate", item="instance-action"):
    """Seconds from a notice to the next stamp. The phases cover the polling period evenly, in random order."""
    stamps = stamps or (lambda: host.marks)
    found = []
    for phase in random.sample(range(trials), trials):
        time.sleep(1)
        # Count from a poll, so that the phases are independent of how long the last trial took.
        host.imds.seen = []
        until(lambda: any(item in path for _method, path in host.imds.seen))
        time.sleep(period * (phase + random.random()) / trials)
        count, announced = len(stamps()), time.time()
        host.imds.raise_event(event)
        found.append(float(until(lambda count=count: stamps()[count:])[0]) - announced)
        reset(host)
    return found


def curl_reactions(trials):
    with curl_loop() as host:
        return reactions(host, trials, 5, reset=lambda host: host.imds.clear())


def spread(seconds):
    return f"{statistics.median(seconds):.2f} / {max(seconds):.2f} s"


def reaction():
    with ThreadPoolExecutor(10) as pool, watcher(STAMP) as host:
        loops = [pool.submit(curl_reactions, 6) for _ in range(10)]
        ours = reactions(host, 60, 0.4)
        theirs = [seconds for loop in loops for seconds in loop.result()]
    ratio = statistics.median(theirs) / statistics.median(ours)
    print(
        f"notice to first hook, median / worst of 60: {spread(ours)}; curl loop {spread(theirs)}; {ratio:.1f}x sooner"
    )


def rebalance():
    def reset(host):
        host.imds.clear()
        host.imds.tokens.clear()  # so that each trial comes just after a new token
        host.run("undo", "--force")

    with watcher({**STAMP, "events": ["rebalance", "maintenance"]}) as host:
        found = reactions(host, 24, 1.6, reset=reset, event="rebalance", item="rebalance")
        before = host.imds.requests
        time.sleep(20)
        rate = (host.imds.requests - before) / 20
        print(f"rebalance to first hook, of 24: {spread(found)}; {rate:.1f} requests a second in all")


def busy():
    with watcher(STAMP) as host:
        for _ in range(2 * os.cpu_count()):
            host.callback(host.kill, subprocess.Popen([sys.executable, "-Sc", "while True: pass"]))
        print(f"the same with two spinning processes a core, of 30: {spread(reactions(host, 30, 0.4))}")


def aws():
    calls = []
    reply = b"<R><DescribeTargetHealthResult><TargetHealthDescriptions/></DescribeTargetHealthResult></R>"
    hook = {"name": "lb", "target_group": {"arns": "arn:aws:elasticloadbalancing:r:1:targetgroup/a/1"}}
    with Webhook() as elb, watcher(hook, python=sys.executable, environment={"AWS_ENDPOINT_URL": elb.url}) as host:
        elb.answer = lambda request: calls.append(time.time()) or (200, {}, reply)
        print(f"notice to the first AWS call of target_group, of 20: {spread(reactions(host, 20, 0.4, lambda: calls))}")


def between():
    start = time.monotonic()
    for _ in range(200):
        subprocess.run(["true"], check=True)
    bare = (time.monotonic() - start) / 200
    for count in (5, 200):
        gaps = []
        with watcher(*({"name": f"hook {n}", "command": "true"} for n in range(count))) as host:
            for _ in range(5):
                starts = [hook["start"] for hook in host.drain().values()]
                gaps.append((starts[-1] - starts[0]) / (count - 1))
                put_back(host)
                time.sleep(1)
        print(f"our cost between two of {count} hooks: {(statistics.median(gaps) - bare) * 1000:.1f} ms")


def cpu_ms(pid):
    """Its own threads to the nanosecond, and the children that it has waited for."""
    own = sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e6
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return own + (int(fields[13]) + int(fields[14])) * 1000 / os.sysconf("SC_CLK_TCK")


def mib(pid, key="VmRSS"):
    return int(re.search(rf"{key}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def library_floor(python):
    """A process that has done nothing but import the parts of the standard library that the watcher uses."""
    code = "import sys; sys.modules['ssl'] = None; import http.client, json, subprocess, typing; input('.')"
    with subprocess.Popen(
        [python, "-ISc", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        process.stdout.read(1)
        return mib(process.pid)


def idle(seconds=120):
    with (
        watcher(STAMP, python=OLDEST_PYTHON) as old,
        watcher(STAMP) as usual,
        watcher(STAMP, python=sys.executable) as new,
        curl_loop() as loop,
    ):
        hosts = {OLDEST_PYTHON: old, SYSTEM_PYTHON: usual, sys.executable: new, None: loop}
        time.sleep(10)
        before = {h: (cpu_ms(h.process.pid), h.imds.requests, mib(h.process.pid)) for h in hosts.values()}
        time.sleep(seconds)
        for python, host in hosts.items():
            pid, (cpu, requests, memory) = host.process.pid, before[host]
            name = subprocess.check_output([python, "-V"], text=True).strip() if python else "curl loop"
            print(
                f"idle, {name}: {(cpu_ms(pid) - cpu) * 60 / seconds:.0f} ms of CPU a minute,",
                f"{(host.imds.requests - requests) / seconds:.1f} requests a second,",
                f"{memory:.1f} then {mib(pid):.1f} MiB resident ({mib(pid, 'RssAnon'):.1f} its own)",
                f"; library alone {library_floor(python):.1f}" if python else "",
            )


def pss(pid):
    """In MiB, of the watcher and the processes that it has forked, without the hooks' own programs."""
    total = 0
    for each in [pid, *children(pid)]:
        with suppress(OSError, TypeError):
            total += int(re.search(r"Pss:\s+(\d+)", Path(f"/proc/{each}/smaps_rollup").read_text())[1])
    return total / 1024


def peak(host, seconds):
    host.imds.raise_event("terminate")
    until_then, samples = time.monotonic() + seconds, []
    while time.monotonic() < until_then:
        samples.append(pss(host.process.pid))
        time.sleep(0.1)
    return max(samples)


def peaks():
    with socket.create_server(("127.0.0.1", 0), backlog=100) as deaf:
        for scheme, count in (("http", 1), ("http", 10), ("https", 10)):
            with watcher(STAMP, notify=[f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}"] * count) as host:
                print(f"peak PSS of a drain with {count} hanging {scheme} webhooks: {peak(host, 5):.0f} MiB")
                for pid in children(host.process.pid):
                    os.kill(pid, 9)
    with watcher(*({"name": f"hook {n}", "command": "sleep 8", "after": []} for n in range(250))) as host:
        time.sleep(3)
        before, most = pss(host.process.pid), peak(host, 8)
        last_start = max(hook["start"] for hook in host.report()["hooks"])
        each = f"{(most - before) / 250:.2f} MiB for each; the last starts after {last_start:.1f} s"
        print(f"peak PSS with 250 hooks at once: {most:.0f} MiB, {each}; {host.report()['result']}")


def recover(fault):
    with watcher(STAMP) as host:
        found = []
        for _ in range(3):
            host.imds.fail(fault)
            time.sleep(random.uniform(8, 12))
            host.imds.raise_event("stop")
            host.imds.heal()
            count, healed = len(found), time.time()
            found.append(float(until(lambda count=count: host.marks[count:])[0]) - healed)
            put_back(host)
        return max(found)


def recovery():
    with ThreadPoolExecutor(len(FAULTS)) as pool:
        worst = dict(zip(FAULTS, pool.map(recover, FAULTS), strict=True))
    throttled = worst.pop("429")
    slowest = max(worst, key=worst.get)
    print(
        f"end of a fault to first hook, worst: {worst[slowest]:.2f} s ({slowest}); after throttling {throttled:.2f} s"
    )


def commands():
    for count in (3, 250):
        with watcher(*({"name": f"hook {n}", "shell": "true", "undo": "true"} for n in range(count))) as host:
            times = {}
            for command in ("status", "validate", "check", "drill", "report", "trigger", "undo"):
                runs = []
                for _ in range(1 if command in ("trigger", "undo") else 5):
                    start = time.monotonic()
                    subprocess.run(host.command(command), check=True, capture_output=True)
                    runs.append(time.monotonic() - start)
                times[command] = statistics.median(runs)
            print(
                f"with {count} hooks:", ", ".join(f"{name} {seconds * 1000:.0f} ms" for name, seconds in times.items())
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (reaction, rebalance, busy, aws, between, idle, peaks, recovery, commands)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts)
    for name in parser.parse_args().parts or parts:
        parts[name]()
