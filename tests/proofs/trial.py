"""One workload, under load, through one interruption or one drill."""

import json
from typing import NamedTuple

from tests.cookbook.support import rendered
from tests.proofs.cluster import cluster
from tests.support.host import TOP

LOGS = TOP / "tests/output/proofs"
WAYS = ("none", "loop", "recipe", "drill")
RECOVERY = 120  # seconds after the load has ended, in which the workload may still make good what it lost


class Workload(NamedTuple):
    title: str
    recipe: str
    counts: str


WORKLOADS = {
    "haproxy": Workload("HAProxy", "haproxy", "requests"),
    "nginx": Workload("nginx with gunicorn", "nginx", "requests"),
    "consul": Workload("Consul", "consul", "requests"),
    "celery": Workload("Celery", "celery", "jobs"),
    "sidekiq": Workload("Sidekiq", "sidekiq", "jobs"),
    "slurm": Workload("Slurm", "slurm", "jobs"),
    "nomad": Workload("Nomad", "nomad", "jobs"),
    "dask": Workload("Dask", "dask", "results"),
    "ray": Workload("Ray", "ray", "results"),
    "pytorch": Workload("PyTorch", "training", "steps"),
    "trainer": Workload("Hugging Face's Trainer", "training", "steps"),
}


class Outcome(NamedTuple):
    asked: int
    lost: int
    twice: int
    hooks: str  # how they ended
    faults: list[str]  # of the recipe or its drill


def run(name, way, notice):
    LOGS.mkdir(parents=True, exist_ok=True)
    with cluster(name, way, LOGS / f"{name}-{way}.log") as guest:
        _start(guest, WORKLOADS[name], way)
        report, faults = _drill(guest, notice) if way == "drill" else _interrupt(guest, way, notice)
        guest.sh("touch /run/proof/enough; sleep 3")
        guest.await_ledger(lambda ledger: ledger.lost <= ledger.failed, RECOVERY)
        ledger = guest.ledger()
    (LOGS / f"{name}-{way}.json").write_text(json.dumps(report, indent=2))
    if way in ("recipe", "drill") and ledger.lost:
        faults.append(f"lost {sorted(ledger.lost)}")
    if way == "drill" and ledger.twice:
        faults.append(f"started {sorted(ledger.twice)} twice")
    hooks = ", ".join(hook["status"] for hook in report.get("hooks", ()))
    return Outcome(len(ledger.asked), len(ledger.lost), len(ledger.twice), hooks, faults)


def _start(guest, workload, way):
    guest.sh("systemctl start shared.target spot.target load")
    if workload.counts in ("jobs", "results"):  # The two held jobs must land on the spot node.
        assert guest.await_ledger(lambda ledger: len(ledger.started_on("spot")) == 2), "the first jobs did not start"
    guest.sh("systemctl start other.target; /opt/proof/await-other; touch /run/proof/go")
    if way == "loop":
        guest.sh("systemctl start curl-loop")
    elif way != "none":
        guest.watch(rendered()[workload.recipe])

    def both_work(ledger):
        return len(ledger.started_on("spot")) > 4 and len(ledger.started_on("other")) > 2

    assert guest.await_ledger(both_work), "the two nodes did not both get work"
    guest.sh("sleep 10")


def _interrupt(guest, way, notice):
    guest.sh(f"""
        curl -fsS -X POST 'http://127.0.0.1:1338/simulate/terminate?seconds={notice}'
        (sleep {notice / 2}; rm /run/proof/hold/half) &
        sleep {notice}
        /opt/proof/kill-spot
        rm /run/proof/hold/long
        sleep 10""")
    if way == "loop":  # A loop that missed the notice would flatter the recipe.
        assert '"terminate"' in guest.sh("journalctl --unit curl-loop --output cat"), "the loop saw no notice"
    if way != "recipe":
        return {}, []
    report = guest.ask("report")
    return report, [] if report.get("seconds_to_spare", 0) > 0 else ["the drain did not end before the deadline"]


def _drill(guest, notice):
    faults = [f"check: {finding['message']}" for finding in guest.ask("check")["findings"]]
    said = guest.sh(f"""
        (sleep {notice / 2}; rm /run/proof/hold/half; sleep {notice / 2 + 10}; rm /run/proof/hold/long) &
        spot-watcher drill --force --window {notice} --json || true
        wait""")
    report = json.loads(said)
    if not report["ok"] or report["not_reversed"]:
        faults.append("the drill failed, or left something in effect")
    before = len(guest.ledger().started_on("spot"))
    if not guest.await_ledger(lambda ledger: len(ledger.started_on("spot")) > before, RECOVERY):
        faults.append("the node took no work after the drill")
    return report, faults
