"""Running the collection's modules through a real ansible-playbook."""

import base64
import json
import re

from tests.support.ansible import NEWEST, ansible_playbook
from tests.support.host import OLDEST_PYTHON

PYTHON39 = str(OLDEST_PYTHON)


def status(endpoint, **arguments):
    return {"spotdrain.ec2.spot_status_info": {"endpoint_url": endpoint, **arguments}}


def notice(endpoint, **arguments):
    return {"spotdrain.ec2.spot_notice_info": {"imds_endpoint": endpoint, **arguments}}


def run_play(folder, play, *options, hosts="localhost,", env=None, programs=NEWEST):
    """Run one play on this machine and return what it printed. `env` values of None are unset."""
    playbook = folder / "play.json"
    playbook.write_text(json.dumps([{"hosts": "all", "connection": "local", "gather_facts": False, **play}]))
    environment = {
        "ANSIBLE_PIPELINING": "1",
        "ANSIBLE_PYTHON_INTERPRETER": str(programs / "python"),
        "ANSIBLE_REMOTE_TMP": str(folder / "remote"),
        **(env or {}),
    }
    done = ansible_playbook("-i", hosts, playbook, *options, core=programs, env=environment, cwd=folder)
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
