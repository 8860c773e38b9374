"""Time a stock host from the start of its user data to watching, beside the role run on the host itself.

Run with `tools/isolated python -m tests.benchmarks.bootstrap`. Each figure is a median of ROUNDS fresh Debian 13
guests. The role's host has Ansible and the collection already, which flatters it.
"""

import json
import shutil
import statistics
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from plugins.plugin_utils._bundle import build
from tests.role.guest import why_no_guests
from tests.support.host import TOP
from tests.terraform.harness import moto
from tests.terraform.launched import Fleet, Launched, on_loopback

ROUNDS = 5
PACKAGES = ("ansible", "jinja2*", "markupsafe", "yaml", "cryptography", "packaging", "resolvelib", "_cffi_backend*")
WITH_ANSIBLE = "PYTHONPATH=/opt/ansible ANSIBLE_COLLECTIONS_PATH=/opt ANSIBLE_PIPELINING=1 python3"
ROLE = f"{WITH_ANSIBLE} -m ansible.cli.playbook -i localhost, -c local /opt/play.yml < /dev/null"


def lay_out_ansible(folder, hooks):
    packages = folder / "opt/ansible"
    packages.mkdir(parents=True)
    found = [path for name in PACKAGES for path in Path(sysconfig.get_path("purelib")).glob(name)]
    subprocess.run(["cp", "--archive", *found, packages], check=True)
    for part in ("meta", "plugins", "roles"):
        shutil.copytree(TOP / part, folder / "opt/ansible_collections/spotdrain/ec2" / part)
    settings = {"spot_watcher_hooks": hooks, "spot_watcher_imds_endpoint": "http://127.0.0.1:1338"}
    play = {"hosts": "all", "gather_facts": False, "roles": ["spotdrain.ec2.spot_watcher"], "vars": settings}
    (folder / "opt/play.yml").write_text(json.dumps([play]))


def seconds_to_watching(fleet, script, files):
    with Launched("bench", "trixie", files) as guest:
        guest.testhost("boot")
        guest.connect(fleet.endpoint)
        guest.give_credentials()
        guest.write("/root/script", script)
        began = float(guest.sh("date +%s.%N; sh /root/script 2>&1").splitlines()[0])
        line = guest.sh("journalctl --unit spot-watcher --output short-unix | grep -m1 ' watching '")
        return float(line.split()[0]) - began


def main():
    if why := why_no_guests():
        print(f"Left out: the benchmark of user data on systemd guests, because {why}.")
        return
    with tempfile.TemporaryDirectory() as name, moto(Path(name, "moto.log")) as endpoint:
        fleet = Fleet(Path(name), endpoint)
        print("| Hooks | User data | The role, run on the host | Times faster |\n|---|---|---|---|")
        for size in (3, 250):
            hooks = [{"name": f"hook {number}", "shell": f"echo {number}"} for number in range(size)]
            fleet.publish(build("/usr/bin/python3"), config={"hooks": hooks})
            lay_out_ansible(files := Path(name, str(size)), hooks)
            scripts = on_loopback(fleet.user_data), ROLE
            rounds = [[seconds_to_watching(fleet, script, files) for script in scripts] for _ in range(ROUNDS)]
            ours, role = map(statistics.median, zip(*rounds, strict=True))
            print(f"| {size} | {ours:.2f} s | {role:.2f} s | {role / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
