"""`ok` is held against what only the workload can see: the items that a job saved, and whether an app runs again."""

import pytest

from tests.role.units import IDLE, add_units, stop, undo, up
from tests.support.ansible import ansible_playbook
from tests.support.host import TOP, until

HEALTH = "curl --silent --output /dev/null --write-out '%{http_code}' http://127.0.0.1:9120/healthz"
# It starts well the first time. After that, it fails a second after each start.
FRAGILE = "ExecStart=/bin/sh -c 'mkdir /run/%N-ran && exec sleep infinity; sleep 1; exit 7'"
# The guests have no logind or PAM, which would start this for a user who lingers.
USER_MANAGER = """[Service]
User=%i
Type=notify
Delegate=yes
KillMode=mixed
Environment=XDG_RUNTIME_DIR=/run/user/%i
ExecStart=/lib/systemd/systemd --user"""
AS_ML = "runuser -u ml -- env XDG_RUNTIME_DIR=/run/user/1500 systemctl --user"


def job(name, items, more=""):
    return f"[Service]\nExecStart=/usr/local/bin/job {name} {items}\n{more}"


def add_units_of_ml(guest, units):
    """Add the user ml, with a systemd of their own that runs `units`."""
    guest.sh("useradd --create-home --uid 1500 ml; mkdir -p /home/ml/.config/systemd/user")
    for name, text in units.items():
        guest.write(f"/home/ml/.config/systemd/user/{name}", text)
    guest.sh("install -d -o ml -m 700 /run/user/1500")
    add_units(guest, {"user@.service": USER_MANAGER}, start="user@1500")
    guest.sh(f"{AS_ML} start {' '.join(units)}")


def slow_systemctl(guest):
    """An `env` with which, as on a busy host, each question to systemd takes longer than a restart."""
    guest.write("/srv/systemctl", '#!/bin/sh\nsleep 0.2; exec /bin/systemctl "$@"\n')
    guest.sh("chmod +x /srv/systemctl")
    return {"PATH": "/srv:/usr/bin:/bin"}


def ready(guest, *names):
    until(lambda: all(guest.host.file(f"/var/tmp/{name}.saved").exists for name in names))


def saved(guest, name):
    return len(guest.sh(f"cat /var/tmp/{name}.saved").split())


def details(guest):
    return {hook["name"]: hook["detail"] for hook in guest.ask("report")["hooks"]}


def shorten_the_default_stop_timeout(guest):
    """From 90 s to 6, so that a job soon outlasts it. That leaves the watcher 4 s to reload a busy systemd."""
    guest.sh("printf '[Manager]\\nDefaultTimeoutStopSec=6\\n' >> /etc/systemd/system.conf; systemctl daemon-reexec")


def test_a_job_outlasts_the_default_stop_timeout_but_not_its_own_and_no_trace_is_left(guest):
    shorten_the_default_stop_timeout(guest)
    add_units(guest, {"long.service": job("long", 8), "own.service": job("own", 6, "TimeoutStopSec=3")})
    ready(guest, "long", "own")
    guest.use_hooks(stop("long"), stop("own", after=[], retries=1))
    before = guest.sh("systemctl cat long; systemctl show -p TimeoutStopUSec -p DropInPaths -p NeedDaemonReload long")
    assert [(each["hook"], each["code"]) for each in guest.ask("check")["findings"]] == [("own", "unit_timeout")]

    assert guest.drain() == {"long": "ok", "own": "failed"}
    assert (saved(guest, "long"), saved(guest, "own") < 6) == (8, True)
    assert "TimeoutStopSec of 3s (systemd's result: timeout" in details(guest)["own"]
    assert (
        guest.sh("systemctl cat long; systemctl show -p TimeoutStopUSec -p DropInPaths -p NeedDaemonReload long")
        == before
    )
    assert not guest.host.file("/run/systemd/system/long.service.d").exists


def test_jobs_by_pattern_and_a_users_job_get_their_time_at_a_power_off_too(guest):
    shorten_the_default_stop_timeout(guest)
    add_units(guest, {"worker@.service": job("%i", 8)}, start="worker@a")
    add_units_of_ml(guest, {"train.service": job("train", 2)})
    events = {"events": ["terminate", "shutdown"]}
    first = {"name": "first", "shell": f"sleep 1; systemctl is-active worker@a worker@b && {AS_ML} is-active train"}
    guest.use_hooks({**first, **events}, stop("worker@*", **events), stop("train", user="ml", after="first", **events))
    guest.sh("systemctl start worker@b")
    ready(guest, "a", "b", "train")

    assert guest.ask("drill")["ok"]
    assert [saved(guest, name) for name in ("a", "b", "train")] == [8, 8, 2]
    assert (up(guest, "worker@a", "worker@b"), guest.sh(f"{AS_ML} is-active train")) == (
        ["worker@a", "worker@b"],
        "active",
    )

    guest.testhost("stop")
    guest.testhost("boot")
    assert until(lambda: guest.ask("report"))["result"] == "ok"
    assert [saved(guest, name) for name in ("a", "b", "train")] == [16, 16, 4]


def test_a_unit_that_did_not_stop_well_is_not_ok_and_systemd_says_why(guest):
    units = {
        "exits.service": job("exits", 0, "Environment=EXIT=3"),
        "java.service": job("java", 1, "Environment=EXIT=143"),
        "aborts.service": f"[Service]\n{IDLE}\nKillSignal=SIGABRT",
        "script.service": f"[Service]\n{IDLE}\nExecStop=/bin/false",
        "loose.service": job("loose", 2, "KillMode=none\nExecStop=/bin/sh -c 'kill $MAINPID'"),
        "asked.service": job("asked", 1, "Environment=EXIT=3\nRestart=on-failure"),
        "data.mount": "[Mount]\nWhat=tmpfs\nWhere=/data\nType=tmpfs",
    }
    add_units(guest, units)
    guest.sh("systemd-run --unit holder sh -c 'cd /data; exec sleep infinity'")
    for name, code in (("gone", 3), ("done", 0)):  # systemd forgets how these end, unless a hook has their exact names.
        guest.sh(f"systemd-run --unit {name} --collect --setenv EXIT={code} job {name} 0")
    ready(guest, "exits", "java", "loose", "asked", "gone", "done")
    names = ("exits", "java", "aborts", "script", "loose", "gone*", "done*", "data.mount", "typo@*")
    guest.use_hooks(
        *(stop(name, after=[]) for name in names), {"name": "asked", "signal": {"unit": "asked", "wait": True}}
    )

    assert [name for name, status in guest.drain().items() if status != "failed"] == ["java", "loose", "done*"]
    assert (saved(guest, "java"), saved(guest, "loose")) == (1, 2)
    said = details(guest)
    assert "exit code 3" in said["exits"] and "did not exit cleanly" in said["asked"]
    assert "exit code 3" in said["gone*"]
    assert "killed by signal 6" in said["aborts"]
    assert "ExecStop" in said["script"]
    assert "busy" in said["data.mount"]
    assert said["typo@*"] == "there is no unit typo@*.service"


@pytest.mark.parametrize("restart", ["no", "always"])
def test_an_app_that_fails_a_second_after_it_starts_is_not_back_in_service(guest, restart):
    add_units(guest, {"fragile.service": f"[Service]\n{FRAGILE}\nRestart={restart}"})
    guest.use_hooks(stop("fragile"), listen=9120)
    drill = guest.run("spot-watcher drill")
    assert (drill.rc, "fragile.service did not stay up" in drill.stdout) == (1, True)
    assert guest.sh(HEALTH) == "503"

    add_units(guest, {"fragile.service": f"[Service]\n{IDLE}"}, start="db")
    until(lambda: guest.sh(HEALTH) == "200")
    assert up(guest, "fragile") == ["fragile"]


@pytest.mark.only_on("trixie")
def test_a_fleet_drill_stops_at_the_first_host_that_does_not_come_back(guest, tmp_path):
    add_units(guest, {"fragile.service": f"[Service]\n{FRAGILE}"})
    guest.use_hooks(stop("fragile"))
    inventory = tmp_path / "hosts.yml"
    inventory.write_text(
        f"guests: {{hosts: {{one: , two: }}, vars: {{ansible_become: false, ansible_host: {guest.name}}}}}"
    )
    sources = [f"--inventory={source}" for source in (TOP / "molecule/shared/inventory", inventory)]
    run = ansible_playbook("spotdrain.ec2.drill", *sources, "--limit", "one,two", cwd=tmp_path)
    assert "0 of 2 hosts passed the drill; 1 failed, 1 not reached." in run.stdout, run.stdout[-1500:]
    assert "FAILED one: could not undo fragile: fragile.service did not stay up" in run.stdout


def test_a_unit_that_a_signal_brought_down_is_back_after_a_drill(guest):
    pid_file = "ExecStartPost=/bin/sh -c 'echo $MAINPID > /run/filed.pid'"
    units = {"worker.service": job("worker", 1, "Restart=on-failure"), "filed.service": job("filed", 3, pid_file)}
    add_units(guest, units)
    ready(guest, "worker", "filed")
    ask = {"name": "ask", "signal": {"unit": "worker", "wait": True}}
    guest.use_hooks(ask, stop("worker"), {"name": "no wait", "signal": {"pid_file": "/run/filed.pid"}})
    assert guest.sh("spot-watcher drill").endswith("The host is in service.")
    assert (saved(guest, "worker"), saved(guest, "filed")) == (1, 3)
    assert up(guest, "worker", "filed") == ["worker", "filed"]


@pytest.mark.parametrize("owner", ["root", "ml"])
def test_a_restart_that_comes_before_the_hook_has_looked_hides_no_failed_exit(guest, owner):
    kinds = {
        "fails": "Environment=EXIT=3\nRestart=always",
        "slow": "Environment=EXIT=3\nRestart=on-failure\nExecStartPre=/bin/sleep 1",
        "java": "Environment=EXIT=143\nRestart=on-failure",
        "clean": "Restart=always",
    }
    units = {f"w-{name}.service": job(name, 1, f"{more}\nRestartSec=0") for name, more in kinds.items()}
    (add_units if owner == "root" else add_units_of_ml)(guest, units)
    ready(guest, *kinds)
    ask = {"name": "ask", "signal": {"unit": "w-*", "wait": True}, "user": owner}
    guest.use_hooks({**ask, "env": slow_systemctl(guest)})

    assert guest.drain() == {"ask": "failed"}
    assert sorted(details(guest)["ask"].split("; ")) == [
        f"w-{name}.service did not exit cleanly (systemd's result: exit-code, exit code 3)"
        for name in ("fails", "slow")
    ]


@pytest.mark.only_on("bullseye")
def test_with_no_journal_a_restart_for_a_failure_still_tells_of_it(guest):
    guest.sh("echo Storage=none >> /etc/systemd/journald.conf; systemctl restart systemd-journald")
    restarts = "Restart=on-failure\nRestartSec=0\nExecStartPre=/bin/sleep 1"
    add_units(guest, {"w-fails.service": job("fails", 1, f"Environment=EXIT=3\n{restarts}")})
    add_units(guest, {"w-clean.service": job("clean", 1, restarts)})
    ready(guest, "fails", "clean")
    guest.use_hooks({"name": "ask", "signal": {"unit": "w-*", "wait": True}, "env": slow_systemctl(guest)})
    assert guest.drain() == {"ask": "failed"}
    assert details(guest)["ask"] == "w-fails.service did not exit cleanly (systemd's result: restarted after a failure)"


def test_a_unit_that_exits_on_a_signal_is_not_restarted_to_take_new_work_until_the_undo(guest):
    add_units(guest, {"worker.service": job("worker", 1, "Restart=always\nRestartSec=2")})
    ready(guest, "worker")
    # nobody has no units, so the system's are meant.
    hooks = {"name": "ask", "signal": {"unit": "worker", "wait": True}, "user": "nobody"}, stop("app", user="nobody")
    guest.use_hooks(*hooks)
    assert (guest.drain(), up(guest, "worker", "app")) == ({"ask": "ok", "app": "ok"}, [])
    undo(guest)
    assert up(guest, "worker") == ["worker"]


@pytest.mark.only_on("trixie")
def test_the_parts_of_a_target_outlast_the_drain_at_a_power_off(guest):
    part = f"[Unit]\nPartOf=workers.target\n[Service]\n{IDLE}"
    add_units(guest, {"workers.target": "[Unit]\nWants=part.service", "part.service": part})
    first = {"name": "first", "events": "shutdown", "shell": "sleep 1; systemctl is-active part"}
    guest.use_hooks(first, stop("workers.target", events="shutdown"))
    until(lambda: "spot-watcher-shutdown" in guest.unit("part", "Before"))
    guest.testhost("stop")
    guest.testhost("boot")
    assert until(lambda: guest.ask("report"))["result"] == "ok"


def test_a_hook_goes_on_waiting_while_systemd_is_replaced_or_fails_to_answer(guest):
    add_units(guest, {"slow.service": job("slow", 5)})
    ready(guest, "slow")
    flaky = "#!/bin/sh\nn=$(($(cat /run/calls) + 1)); echo $n > /run/calls\n"
    flaky += '[ $((n % 3)) = 0 ] && exit 1; exec /bin/systemctl "$@"\n'
    guest.sh("mkdir /flaky; echo 0 > /run/calls")
    guest.write("/flaky/systemctl", flaky)
    guest.sh("chmod +x /flaky/systemctl")
    count = {"name": "count", "shell": "[ $(wc -l < /var/tmp/slow.saved) = 5 ]"}
    guest.use_hooks(stop("slow", env={"PATH": "/flaky:/usr/bin:/bin"}), count)
    guest.simulate("terminate")
    until(lambda: saved(guest, "slow"))
    guest.sh("systemctl daemon-reexec; sleep 0.3; systemctl daemon-reexec")
    assert guest.outcomes() == {"slow": "ok", "count": "ok"}
    undo(guest)
