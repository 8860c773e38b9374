import os
import sys

from tests.cookbook.support import COOKBOOK, ONE_WORKER, recipe, running
from tests.support.host import until

pytestmark = ONE_WORKER

JOB = """
import itertools, os, sys, time
from checkpoint import Requests

requests = Requests(".")
for step in itertools.count():
    time.sleep(0.02)
    with open("steps", "a") as file:
        file.write(".")
    if request := requests.pending():
        if os.path.exists("crash"):
            sys.exit(1)
        time.sleep(0.5)
        with open("marks", "a") as file:
            print(step, file=file)
        requests.answer(request)
"""


def watch(host):
    [hook] = recipe("training")
    host.watch({**hook, "user": str(os.geteuid()), "chdir": str(host.folder)})


def train(host):
    env = {**os.environ, "PYTHONPATH": str(COOKBOOK)}
    job = host.enter_context(running(sys.executable, "-B", "-c", JOB, cwd=host.folder, env=env))
    until((host.folder / "steps").exists)
    return job


def test_a_drill_a_rebalance_and_an_interruption_each_wait_for_a_checkpoint_of_their_own(host):
    watch(host)
    job = train(host)
    assert host.ask("drill")["ok"]
    assert len(host.marks) == 1
    for saved, event in enumerate(["rebalance", "terminate"], 2):
        assert host.drain(event)["checkpoint"]["status"] == "ok"
        assert len(set(host.marks)) == saved
    assert job.poll() is None


def test_a_job_that_dies_while_saving_fails_the_hook_at_once(host):
    watch(host)
    train(host)
    (host.folder / "crash").touch()
    checkpoint = host.drain()["checkpoint"]
    assert (checkpoint["status"], checkpoint["output"]) == ("failed", "the job ended without saving\n")


def test_with_no_job_there_is_nothing_to_wait_for(host):
    watch(host)
    checkpoint = host.drain()["checkpoint"]
    assert (checkpoint["status"], checkpoint["output"]) == ("ok", "no job is running\n")
