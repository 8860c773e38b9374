"""The collection installed away from the checkout, with no Galaxy, on the oldest and newest ansible-core."""

import json
import os
import re
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
import yaml

from tests.docs.manual import uses
from tests.support.ansible import NEWEST, OLDEST
from tests.support.ec2 import Ec2, spot_request
from tests.support.ec2_plays import PYTHON39, notice, run_play, run_tasks
from tests.support.host import TOP, free_port, until

pytestmark = pytest.mark.xdist_group("packaging")
CORES = {"oldest": OLDEST, "newest": NEWEST}


@contextmanager
def background(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_oldest_core_under_test_is_the_one_claimed(run):
    oldest = re.search(r"\[core (\d+\.\d+)\.", run(CORES["oldest"] / "ansible", "--version"))[1]
    assert yaml.safe_load((TOP / "meta/runtime.yml").read_text())["requires_ansible"] == f">={oldest}.0"


def test_the_manuals_ansible_galaxy_commands_install_the_collection(repository, run, tmp_path):
    checkout, installed = tmp_path / "checkout", tmp_path / "collections"
    run("git", "clone", repository, checkout)
    env = {**os.environ, "ANSIBLE_HOME": str(tmp_path / "home"), "ANSIBLE_COLLECTIONS_PATH": str(installed)}
    for words in uses("ansible-galaxy"):  # They are sorted, so the build comes first.
        line = " ".join(words).replace("https://example.com/spotdrain.git", f"file://{repository}")
        run("sh", "-c", f"ansible-galaxy {line}", cwd=checkout, env=env)
        if "install" in words:
            assert (installed / "ansible_collections/spotdrain/ec2/roles/spot_watcher").is_dir(), line
            shutil.rmtree(installed)


@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize("source", ["tarball", "git"])
def test_the_installed_copy_drains_a_host_and_runs_both_modules(core, source, tarball, repository, run, tmp_path):
    home = {"ANSIBLE_HOME": str(tmp_path / "home"), "ANSIBLE_COLLECTIONS_PATH": str(tmp_path / "collections")}
    ansible = {"programs": CORES[core], "env": home}
    outside = {"cwd": tmp_path, "env": {**os.environ, **home}}
    origin = tarball if source == "tarball" else f"git+file://{repository}"
    run(CORES[core] / "ansible-galaxy", "collection", "install", origin, **outside)

    port = str(free_port())
    program, config = tmp_path / "bin/spot-watcher", tmp_path / "etc/config.json"
    settings = {
        "spot_watcher_service": "none",
        "spot_watcher_python": PYTHON39,
        "spot_watcher_bin_dir": str(program.parent),
        "spot_watcher_config_dir": str(config.parent),
        "spot_watcher_state_dir": str(tmp_path / "state"),
        "spot_watcher_imds_endpoint": f"http://127.0.0.1:{port}",
        "spot_watcher_hooks": [{"name": "checkpoint", "shell": 'echo "$SPOT_EVENT" > saved', "chdir": str(tmp_path)}],
    }
    play = {"roles": ["spotdrain.ec2.spot_watcher"], "vars": settings}
    run_play(tmp_path, play, **ansible)

    with ExitStack() as stack:
        stack.enter_context(background(program, "simulate", "--port", port)).stdout.readline()
        stack.enter_context(background(program, "run", "--config", config))
        until(lambda: subprocess.run([program, "status", "--config", config], capture_output=True).returncode == 0)
        if source == "tarball":
            host = {"ansible_connection": "local", "ansible_python_interpreter": PYTHON39, "spot_hosts": "web"}
            playbooks = ("spotdrain.ec2.check", "spotdrain.ec2.drill")
            run(
                CORES[core] / "ansible-playbook", "-i", "web,", "-e", json.dumps(settings | host), *playbooks, **outside
            )
            assert (tmp_path / "saved").read_text() == "terminate\n"
            assert "checkpoint" in (tmp_path / "spotdrain-drill.html").read_text()

        earlier = set(tmp_path.glob("state/reports/*.json"))
        run(program, "simulate", "--port", port, "--raise", "stop")
        (report,) = until(lambda: set(tmp_path.glob("state/reports/*.json")) - earlier)
        assert (tmp_path / "saved").read_text() == "stop\n"
        assert json.loads(report.read_text())["result"] == "ok"

        ec2 = stack.enter_context(Ec2([spot_request(1, "marked-for-stop")]))
        play["module_defaults"] = {"group/spotdrain.ec2.aws": {"endpoint_url": ec2.endpoint}}
        tasks = {
            "status": {"spotdrain.ec2.spot_status_info": {"wait_for": "interrupted"}},
            "notice": notice(settings["spot_watcher_imds_endpoint"]),
        }
        results = run_tasks(tmp_path, tasks, play=play, **ansible)
    assert results["status"]["summary"]["leaving"] == 1
    assert results["notice"]["notice"]["action"] == "stop"
    assert " changed=0 " in results["output"]
    assert "[WARNING]" not in results["output"]
