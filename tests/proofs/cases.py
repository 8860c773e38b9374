"""Particular cases on the real programs. `make proofs` runs them; their name keeps them out of `make test`."""

import json
from contextlib import contextmanager

import pytest

from tests.cookbook.support import action, recipe, rendered
from tests.proofs.cluster import PATIENCE, cluster
from tests.support.host import until


def drain(guest):
    guest.ask("trigger --event scale_in --wait")
    return guest.ask("report")["hooks"]


@pytest.fixture(scope="module")
def slurm_cluster():
    with cluster("slurm", "cases") as guest:
        guest.sh("systemctl start shared.target spot.target other.target; /opt/proof/await-other")
        yield guest


@pytest.fixture
def slurm(slurm_cluster):
    yield slurm_cluster
    slurm_cluster.sh(
        "spot-watcher undo --force; scancel --user root; scontrol update NodeName=spot State=RESUME || true"
    )
    until(lambda: not slurm_cluster.sh("squeue --noheader"))


def submit(guest, options, script="sleep 300", count=1):
    before = int(guest.sh("squeue --noheader --states RUNNING | wc -l"))
    job = guest.sh(f"sbatch --parsable --output /dev/null {options} --wrap '{script}'")
    until(lambda: int(guest.sh("squeue --noheader --states RUNNING | wc -l")) == before + count)
    guest.sh("sleep 1")  # for its script to start
    return job


def restarts(guest, job):
    return int(guest.sh(f"scontrol show job {job} | grep -oP 'Restarts=\\K\\d+' | head -n 1"))


def state(guest):
    return guest.sh("sinfo --noheader --nodes spot --format %T")


def test_only_this_nodes_tasks_of_an_array_are_requeued(slurm):
    array = submit(slurm, "--array 1-4", count=4)
    nodes = dict(map(str.split, slurm.sh("squeue --noheader --array --format '%i %N'").splitlines()))
    assert set(nodes.values()) == {"spot", "other"}
    # The last task has the id of the whole array.
    slurm.watch({"hooks": [action("slurm", node=nodes[f"{array}_4"])], "scale_in_window": 20})
    assert drain(slurm)[0]["status"] == "ok"
    assert {task: restarts(slurm, task) for task in nodes} == {
        task: node == nodes[f"{array}_4"] for task, node in nodes.items()
    }


def test_an_idle_node_is_found_by_its_name_and_waits_for_nothing(slurm):
    slurm.watch({**rendered()["slurm"], "scale_in_window": "1h"})
    assert drain(slurm)[0]["status"] == "ok"
    assert state(slurm) == "drained"
    assert slurm.ask("undo --force")["ok"]
    assert state(slurm) == "idle"


def test_a_warning_reaches_the_jobs_and_one_that_it_kills_is_requeued(slurm):
    saves = submit(slurm, "--nodelist spot", 'trap "touch /run/saved; exit 0" USR1; sleep 300 & wait')
    dies = submit(slurm, "--nodelist spot")
    slurm.watch({"hooks": [action("slurm", signal="USR1")]})
    assert slurm.ask("drill --force")["ok"]
    slurm.sh("[ ! -e /run/saved ]")
    assert drain(slurm)[0]["status"] == "ok"
    slurm.sh("[ -e /run/saved ]")
    assert (restarts(slurm, saves), restarts(slurm, dies)) == (0, 1)


def test_a_job_that_cannot_be_requeued_is_not_ok(slurm):
    job = submit(slurm, "--nodelist spot --no-requeue")
    slurm.watch({"hooks": [action("slurm")], "scale_in_window": 15})
    [hook] = drain(slurm)
    assert hook["status"] == "timed_out"
    assert f"job {job}" in hook["detail"]


def test_a_node_that_somebody_else_drained_stays_so(slurm):
    slurm.sh("scontrol update NodeName=spot State=DRAIN Reason='bad disk'")
    slurm.watch(rendered()["slurm"])
    assert slurm.ask("drill --force")["ok"]
    assert state(slurm) == "drained"


def saved_step(guest):
    code = 'import torch; print(torch.load("/srv/checkpoints/latest")["step"])'
    return int(guest.sh(f"/srv/conda/bin/python -c '{code}'"))


def test_a_second_host_that_is_interrupted_gets_its_answer_while_the_job_is_paused():
    with cluster("pytorch", "cases") as guest:
        guest.sh("systemctl start shared.target spot.target other.target")
        assert guest.await_ledger(lambda ledger: len(ledger.asked) > 2, PATIENCE)
        theirs = f"/proc/{guest.sh('systemctl show --value --property MainPID other-train')}/root/var/lib/train"
        guest.watch({"hooks": [action("training"), {"name": "the other host", "checkpoint": theirs}]})
        assert [hook["status"] for hook in drain(guest)] == ["ok", "ok"]
        saved = saved_step(guest)
        assert len(guest.ledger().asked) == saved

        assert guest.ask("undo --force")["ok"]
        assert guest.await_ledger(lambda ledger: len(ledger.asked) > saved + 2, 60)


def test_a_checkpoint_that_starts_late_keeps_the_steps_after_the_notice():
    with cluster("pytorch", "cases") as guest:
        guest.sh("systemctl start shared.target spot.target other.target")
        assert guest.await_ledger(lambda ledger: len(ledger.asked) > 2, PATIENCE)
        guest.watch({"hooks": [{**action("training"), "start_at_seconds_left": 40}]})
        at_the_notice = len(guest.ledger().asked)
        guest.sh("curl -fsS -X POST http://127.0.0.1:1338/simulate/terminate; sleep 120; /opt/proof/kill-spot")
        saved = saved_step(guest)
        print(f"The notice came at step {at_the_notice}, and the checkpoint holds step {saved}.")
        assert guest.ask("report")["result"] == "ok"
        assert len(guest.ledger().asked) == saved > at_the_notice + 20


def test_a_ray_node_is_stopped_as_soon_as_it_is_idle_and_the_undo_brings_it_back():
    with cluster("ray", "cases") as guest:
        guest.sh("systemctl start shared.target spot.target load")
        assert guest.await_ledger(lambda ledger: len(ledger.starts) == 2)
        guest.watch({**rendered()["ray"], "scale_in_window": "1h"})
        guest.sh("rm /run/proof/hold/*")
        assert [hook["status"] for hook in drain(guest)] == ["ok", "ok"]
        assert guest.ledger().ended == {"half", "long"}
        assert guest.sh("systemctl is-active ray || true") == "inactive"

        assert guest.ask("undo --force")["ok"]
        guest.sh("touch /run/proof/go")
        assert guest.await_ledger(lambda ledger: len(ledger.started_on("spot")) > 2)


@contextmanager
def busy_worker(workload):
    """The Spot node has two jobs that last until they are released. Quick jobs follow once /run/proof/go exists."""
    with cluster(workload, "cases") as guest:
        guest.sh("systemctl set-environment QUICK_JOBS=1; systemctl start shared.target spot.target load")
        assert guest.await_ledger(lambda ledger: len(ledger.starts) == 2)
        yield guest


@pytest.mark.parametrize("workload", ["celery", "sidekiq"])
def test_a_job_that_arrives_as_the_worker_stops_is_not_lost(workload):
    with busy_worker(workload) as guest:
        guest.watch(rendered()[workload])
        guest.sh("touch /run/proof/go")
        assert guest.await_ledger(lambda ledger: ledger.ended)
        guest.ask("trigger --event scale_in")
        until(lambda: "sending signal" in guest.sh("journalctl --unit spot-watcher"))
        guest.sh("sleep 3; rm /run/proof/hold/*; touch /run/proof/enough")
        assert until(lambda: guest.ask("report"))["result"] == "ok"
        guest.sh("/opt/proof/kill-spot; systemctl start other.target")
        assert guest.await_ledger(lambda ledger: not ledger.lost, 60), guest.ledger().lost


@pytest.fixture
def celery():
    with busy_worker("celery") as guest:
        yield guest


def test_a_celery_worker_that_has_exited_stays_down_while_another_is_still_at_work(celery):
    celery.sh("""
        cp /etc/systemd/system/celery.service /etc/systemd/system/celery-idle.service
        systemctl daemon-reload; systemctl start celery-idle""")
    until(lambda: "ready" in celery.sh("journalctl --unit celery-idle"))
    hook = rendered()["celery"]["hooks"][-1]
    celery.watch({"hooks": [{**hook, "signal": {**hook["signal"], "unit": "celery*"}}], "scale_in_window": "1h"})
    celery.ask("trigger --event scale_in")
    until(lambda: celery.sh("systemctl is-active celery celery-idle").split() == ["active", "inactive"])
    celery.sh("rm /run/proof/hold/*")
    assert until(lambda: celery.ask("report"))["result"] == "ok"
    assert celery.ledger().ended == {"half", "long"}


def test_a_celery_worker_that_was_never_stopped_gets_its_queue_back(celery):
    celery.watch({"hooks": recipe("celery")[:1]})
    assert drain(celery)[0]["status"] == "ok"
    celery.sh("touch /run/proof/go")
    assert celery.await_ledger(lambda ledger: len(ledger.asked) > 20)
    assert len(celery.ledger().starts) == 2
    assert celery.ask("undo --force")["ok"]
    assert celery.await_ledger(lambda ledger: len(ledger.ended) > 20, 60)


def test_the_wrong_celery_queue_is_not_ok_and_the_undo_does_not_join_it(celery):
    celery.watch({"hooks": recipe("celery", QUEUES="misspelt")[:1]})
    assert drain(celery)[0]["status"] == "failed"
    assert celery.ask("undo --force")["ok"]
    queues = celery.sh("celery --broker redis://192.0.2.1 inspect active_queues --json")
    assert [queue["name"] for queue in json.loads(queues)["celery@spot"]] == ["celery"]


def test_a_celery_undo_is_not_ok_until_the_worker_can_be_reached(celery):
    celery.watch({"hooks": recipe("celery")[:1]})
    assert drain(celery)[0]["status"] == "ok"
    celery.sh("redis-cli config set requirepass unknown")
    assert not celery.ask("undo --force")["ok"]
