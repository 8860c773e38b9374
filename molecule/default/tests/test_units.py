"""The `systemd` and `signal` actions against real units."""

from tests.role.units import IDLE, add_units, stop, undo, up
from tests.support.host import until

FIXED = f"[Unit]\nRefuseManualStop=yes\n[Service]\n{IDLE}"
DEAF = "ExecStart=/bin/sh -c 'trap \"\" TERM; exec sleep infinity'\nTimeoutStopSec=infinity"


def test_stops_that_hang_are_killed_at_the_limit_and_do_not_restart(guest):
    add_units(
        guest,
        {
            "deaf.service": f"[Service]\n{DEAF}\nRestart=always",
            "slow.service": f"[Service]\n{IDLE}\nExecStop=sleep 1h\nExecStopPost=sleep 1h\nRestart=always",
        },
    )
    guest.use_hooks(stop("deaf", "slow"), {"name": "next", "shell": "! systemctl is-active deaf slow", "reserve": 4})
    assert guest.drain(seconds=16) == {"deaf slow": "timed_out", "next": "ok"}
    assert guest.ask("report")["seconds_to_spare"] > 0
    assert up(guest, "deaf", "slow") == []
    undo(guest)
    assert up(guest, "deaf", "slow") == ["deaf", "slow"]


def test_a_socket_or_timer_cannot_start_the_unit_again_until_undo(guest):
    add_units(
        guest,
        {
            "echo.socket": "[Socket]\nListenStream=127.0.0.1:7000",
            "echo.service": f"[Service]\n{IDLE}",
            "lazy.socket": "[Socket]\nListenStream=127.0.0.1:7001",
            "lazy.service": f"[Service]\n{IDLE}",
            "lazy.timer": "[Timer]\nOnActiveSec=1h",
        },
        start="echo.socket echo.service lazy.socket lazy.timer",
    )
    units = ("echo.socket", "echo", "lazy.socket", "lazy.timer", "lazy")
    guest.use_hooks(stop("echo", "lazy"))
    assert guest.drain() == {"echo lazy": "ok"}
    assert guest.run("curl --max-time 5 http://127.0.0.1:7000").rc == 7  # refused
    assert up(guest, *units) == []
    undo(guest)
    assert up(guest, *units) == ["echo.socket", "echo", "lazy.socket", "lazy.timer"]


def test_undo_starts_what_the_stop_took_down_and_nothing_else(guest):
    client = "client@a\\x2db"  # as systemd-escape writes a-b
    add_units(
        guest,
        {
            "client@.service": f"[Unit]\nRequires=app.service\n[Service]\n{IDLE}",
            "off.service": f"[Unit]\nRequires=app.service\n[Service]\n{IDLE}",
        },
        start=f"'{client}'",
    )
    guest.use_hooks(stop("off"), stop("ghost", "app"))
    assert guest.drain() == {"off": "ok", "ghost app": "failed"}
    assert guest.ask("report")["hooks"][1]["detail"] == "there is no unit ghost.service"
    assert up(guest, "app", client, "off") == []
    undo(guest)
    assert up(guest, "app", client, "off") == ["app", client]


def test_a_unit_that_refuses_to_stop_fails_the_hook_once_the_others_are_down(guest):
    add_units(guest, {"fixed.service": FIXED, "slow.service": f"[Service]\n{IDLE}\nExecStop=/bin/sleep 1"})
    guest.use_hooks(stop("fixed", "slow"), {"name": "next", "shell": "[ $(systemctl is-active slow) = inactive ]"})
    assert guest.drain() == {"fixed slow": "failed", "next": "ok"}
    assert "refused" in guest.ask("report")["hooks"][0]["detail"]
    undo(guest)
    assert up(guest, "fixed", "slow") == ["fixed", "slow"]


def test_stopping_a_target_waits_for_its_parts(guest):
    add_units(
        guest,
        {
            "workers.target": "[Unit]\nWants=worker@1.service worker@2.service",
            "worker@.service": f"[Unit]\nPartOf=workers.target\nBefore=workers.target\n[Service]\n{DEAF}",
        },
        start="workers.target",
    )
    guest.use_hooks(stop("workers.target", timeout=4))
    assert guest.drain() == {"workers.target": "timed_out"}
    assert up(guest, "worker@1", "worker@2") == []
    undo(guest)
    assert up(guest, "worker@1", "worker@2") == ["worker@1", "worker@2"]


def test_a_unit_that_is_waiting_to_start_does_not_start_until_undo(guest):
    guest.hold("setup")
    add_units(
        guest,
        {
            "setup.service": "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=step setup",
            "late.service": f"[Unit]\nWants=setup.service\nAfter=setup.service\n[Service]\n{IDLE}",
        },
        start="--no-block late",
    )
    guest.use_hooks(stop("late"))
    assert guest.drain() == {"late": "ok"}
    guest.release("setup")
    until(lambda: guest.unit("setup") == "active")
    assert up(guest, "late") == []
    undo(guest)
    assert up(guest, "late") == ["late"]


def test_signals_reach_only_the_main_process_and_escalate_near_the_limit(guest):
    guest.write(
        "/usr/local/bin/runner",
        "trap 'echo runner got QUIT >> /var/log/trace' QUIT\n"
        "trap 'kill -0 $job && echo runner got TERM, job alive >> /var/log/trace; exit' TERM\n"
        "sleep infinity & job=$!\n"
        "touch /run/ready\n"
        "while true; do wait; done\n",
    )
    add_units(guest, {"runner.service": "[Service]\nExecStart=/bin/sh /usr/local/bin/runner\nRestart=always"})
    signal = {"unit": "runner", "send": "quit", "then": "SIGTERM", "then_at_seconds_left": 3}
    # Restart= starts another process, which the hook must not wait for. The stop after it keeps the unit down.
    guest.use_hooks({"name": "ask", "signal": signal, "timeout": 6}, stop("runner"))
    until(lambda: guest.host.file("/run/ready").exists)
    assert guest.drain() == {"ask": "ok", "runner": "ok"}
    assert guest.trace()[:2] == ["runner got QUIT", "runner got TERM, job alive"]
    assert up(guest, "runner") == []


def test_check_finds_units_that_hooks_could_not_use_and_changes_nothing(guest):
    add_units(
        guest,
        {
            "fixed.service": FIXED,
            "off.service": f"[Service]\n{IDLE}",
        },
        start="fixed",
    )
    signals = [{"name": f"signal {unit}", "signal": {"unit": unit}} for unit in ("app", "off", "ghost")]
    guest.use_hooks(stop("app"), stop("ghost"), stop("fixed"), *signals)
    check = guest.ask("check")
    assert not check["ok"]
    assert {finding["hook"]: finding["level"] for finding in check["findings"]} == {
        "ghost": "error",
        "fixed": "error",
        "signal off": "warning",
        "signal ghost": "error",
    }
    assert (up(guest, "app", "fixed"), guest.trace()) == (["app", "fixed"], [])
