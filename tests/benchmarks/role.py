"""Time the role on unchanged hosts, beside a plain role that copies a script, a config and a unit and starts it.

Run with `tools/isolated python -m tests.benchmarks.role`. The hosts are systemd guests on this machine, reached over
ssh with pipelining. Each figure is a whole ansible-playbook run, a median of ROUNDS.
"""

import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import yaml

from tests.role.guest import Guest, why_no_guests
from tests.role.playbook import Run
from tests.support.host import TOP

ROUNDS = 3
SIZES = (1, 20)
HOOKS = [{"name": f"hook {number}", "shell": f"echo {number}"} for number in range(5)]
PLAIN_FILES = {
    "/usr/local/bin/plain": ("0755", "#!/bin/sh\nexec sleep infinity\n"),
    "/etc/plain.json": ("0600", "{}\n"),
    "/etc/systemd/system/plain.service": (
        "0644",
        "[Service]\nExecStart=/usr/local/bin/plain\n[Install]\nWantedBy=multi-user.target\n",
    ),
}
PLAIN_TASKS = [
    *({"copy": {"dest": path, "mode": mode, "content": text}} for path, (mode, text) in PLAIN_FILES.items()),
    {"systemd_service": {"name": "plain", "state": "started", "enabled": True}},
]


def write_playbooks(folder):
    (folder / "roles/plain/tasks").mkdir(parents=True)
    (folder / "roles/plain/tasks/main.yml").write_text(yaml.safe_dump(PLAIN_TASKS))
    for name, role in {"ours": "spotdrain.ec2.spot_watcher", "plain": "plain"}.items():
        play = {"hosts": "guests", "gather_facts": False, "roles": [role], "vars": {"spot_watcher_hooks": HOOKS}}
        (folder / f"{name}.yml").write_text(yaml.safe_dump([play]))


def apply(folder, playbook, guests):
    """How long the play took, and how many changes it made."""
    inventory = folder / "hosts.yml"
    inventory.write_text(yaml.safe_dump({"guests": {"hosts": {guest.name: None for guest in guests}}}))
    inventories = ("-i", TOP / "molecule/shared/inventory", "-i", inventory)
    start = time.monotonic()
    run = Run(*inventories, folder / f"{playbook}.yml", env={"MOLECULE_PROJECT_DIRECTORY": str(TOP)})
    return time.monotonic() - start, sum(run.changes(guest.name) for guest in guests)


def compare(folder, guests):
    rounds = [[apply(folder, playbook, guests) for playbook in ("ours", "plain")] for _ in range(ROUNDS)]
    if any(changes for pair in rounds for _seconds, changes in pair):
        sys.exit("A run changed a host, so these are not the times of unchanged hosts.")
    ours, plain = (statistics.median(seconds for seconds, _changes in runs) for runs in zip(*rounds, strict=True))
    print(f"| {len(guests)} | {ours:.2f} s | {plain:.2f} s | {ours / plain:.2f} |", flush=True)


def main():
    if why := why_no_guests():
        print(f"Left out: the role's benchmark on systemd guests, because {why}.")
        return
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        write_playbooks(folder)
        first = Guest("bench")
        stack.callback(first.testhost, "destroy")
        first.testhost("create", "trixie")
        first.testhost("boot")
        for playbook in ("ours", "plain"):
            apply(folder, playbook, [first])

        print("| Unchanged hosts | spot_watcher | Plain role | Ratio |\n|---|---|---|---|")
        guests = [first]
        for size in SIZES:
            for number in range(len(guests), size):
                guests.append(Guest(f"bench.{number}"))
                guests[-1].testhost("clone")
                guests[-1].testhost("boot")
                guests[-1].sh("true")  # opens the ssh connection that both roles then share
            compare(folder, guests)


if __name__ == "__main__":
    main()
