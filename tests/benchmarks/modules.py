"""Time the status modules through ansible-playbook, spot_status_info beside amazon.aws on the same stand-in.

Run with `tools/isolated python -m tests.benchmarks.modules`. Each figure is one task's time, a median of ROUNDS.
"""

import itertools
import os
import re
import socket
import statistics
import sys
import tempfile
from pathlib import Path

from plugins.plugin_utils._watcher.cli.simulator import Simulator
from tests.support.ec2 import Ec2, spot_request
from tests.support.ec2_plays import notice, run_play, status
from tests.support.host import TOP

ROUNDS = 5
SIZES = (10, 1000, 5000)
PEERS = TOP / ".tools/peers"
STAMP = {"ansible.builtin.debug": {"msg": "STAMP {{ now().timestamp() }}"}}


def time_tasks(*tasks):
    """The median seconds of each task. They take turns, so that a busy moment costs them all alike."""
    steps = [STAMP, *[step for task in tasks for step in ({**task, "register": "result"}, STAMP)] * ROUNDS]
    paths = {"ANSIBLE_COLLECTIONS_PATH": f"{os.environ['ANSIBLE_COLLECTIONS_PATH']}:{PEERS}"}
    with tempfile.TemporaryDirectory() as folder:
        output = run_play(Path(folder), {"tasks": steps}, env=paths)
    stamps = [float(stamp) for stamp in re.findall(r"STAMP ([\d.]+)", output)]
    spans = [after - before for before, after in itertools.pairwise(stamps)]
    return [statistics.median(spans[index :: len(tasks)]) for index in range(len(tasks))]


def compare(size, by_id):
    requests = [spot_request(number, tags={"Name": f"node-{number}", "Fleet": "render"}) for number in range(size)]
    with Ec2(requests) as ec2:
        arguments = {"spot_instance_request_ids": ",".join(request["id"] for request in requests)} if by_id else {}
        peer = {"amazon.aws.ec2_spot_instance_info": {"endpoint_url": ec2.endpoint, **arguments}}
        ours, theirs = time_tasks(
            {**status(ec2.endpoint, **arguments), "failed_when": f"result.requests | length != {size}"},
            {**peer, "failed_when": f"result.spot_request | length != {size}"},
        )
    print(f"| {size:,} | {'id' if by_id else 'Region'} | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f} |")


def main():
    if not PEERS.is_dir():
        sys.exit("Run `make bench`, which installs amazon.aws.")
    print("| Requests | Selected by | spot_status_info | ec2_spot_instance_info | Ratio |\n|---|---|---|---|---|")
    for by_id in (False, True):
        for size in SIZES:
            compare(size, by_id)

    with Simulator() as imds, socket.create_server(("127.0.0.1", 0)) as silent:
        imds.raise_event("terminate")
        unanswered = {**notice(f"127.0.0.1:{silent.getsockname()[1]}"), "failed_when": "result.instance is not none"}
        ping, look, off_ec2 = time_tasks({"ansible.builtin.ping": {}}, notice(imds.endpoint), unanswered)
    print("\n| Task | Time | Ratio to ping |\n|---|---|---|")
    for name, seconds in {
        "ansible.builtin.ping": ping,
        f"spot_notice_info, {imds.requests // ROUNDS} requests": look,
        "spot_notice_info, metadata never answers": off_ec2,
    }.items():
        print(f"| {name} | {seconds:.2f} s | {seconds / ping:.2f} |")


if __name__ == "__main__":
    main()
