"""Running the collection's modules through a real ansible-playbook."""

import base64
import json
import os
import re
import subprocess
import sys
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
PYTHON39 = str(TOP / ".tools/python39/bin/python")


def status(endpoint, **arguments):
    return {"spotdrain.ec2.spot_status_info": {"endpoint_url": endpoint, **arguments}}


def notice(endpoint, **arguments):
    return {"spotdrain.ec2.spot_notice_info": {"imds_endpoint": endpoint, **arguments}}


def run_play(folder, play, *options, hosts="localhost,", env=None, programs=Path(sys.executable).parent):
    """Run one play on this machine and return what it printed. `env` values of None are unset."""
    playbook = folder / "play.json"
    playbook.write_text(json.dumps([{"hosts": "all", "connection": "local", "gather_facts": False, **play}]))
    environment = {
        **os.environ,
        "ANSIBLE_PIPELINING": "1",
        "ANSIBLE_PYTHON_INTERPRETER": str(programs / "python"),
        "ANSIBLE_REMOTE_TMP": str(folder / "remote"),
        **(env or {}),
    }
    done = subprocess.run(
        [programs / "ansible-playbook", "-i", hosts, playbook, *options],
        env={name: str(value) for name, value in environment.items() if value is not None},
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def run_tasks(folder, tasks, *options, play=None, **settings):
    """Run named tasks, going on after failures. Returns each one's result by name, and the log as `output`."""
    steps = [{**task, "register": name, "ignore_errors": True} for name, task in tasks.items()]
    everything = ", ".join(f"'{name}': {name}" for name in tasks)
    steps.append({"ansible.builtin.debug": {"msg": "RESULTS:{{ { " + everything + " } | to_json | b64encode }}"}})
    output = run_play(folder, {"tasks": steps, **(play or {})}, *options, **settings)
    results = json.loads(base64.b64decode(re.search(r"RESULTS:([\w+/=]+)", output)[1]))
    for result in results.values():
        result.pop("ansible_parsed", None)  # ansible-core 2.22's own key
    return {**results, "output": output}
