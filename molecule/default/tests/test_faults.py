"""The watcher is stopped, killed or stuck, and systemd brings it back. Every hook still runs once."""

import pytest

from tests.role.guest import DRAIN, UNDO
from tests.support.host import until


def disturb(guest, signal, step):
    """Signal the watcher while a hook is paused in `step`, and let the hook go on."""
    pid = guest.watcher_pid()
    guest.sh(f"kill -{signal} {pid}")
    if signal == "TERM":
        until(lambda: "asked to stop" in guest.sh(f"journalctl _PID={pid}"))
        assert guest.watcher_pid() == pid
        guest.release(step)
    until(lambda: guest.watcher_pid() not in (0, pid) and guest.unit("spot-watcher") == "active")
    if signal != "TERM":
        guest.release(step)


@pytest.mark.parametrize("signal", ["TERM", "KILL"])
def test_a_signal_cuts_short_neither_a_drain_nor_its_undo(guest, signal):
    guest.drain_up_to("announce")
    deadline = guest.ask("status")["drain"]["deadline"]
    disturb(guest, signal, "announce")
    assert set(guest.outcomes().values()) == {"ok"}
    assert (guest.trace(), guest.ask("report")["deadline"]) == (DRAIN, deadline)

    guest.simulate("clear")
    guest.hold("unsave")
    guest.sh("systemd-run --collect spot-watcher undo --force")
    guest.await_step("unsave")
    disturb(guest, signal, "unsave")
    guest.await_state("watching")
    assert (guest.trace(), guest.unit("app")) == ([*DRAIN, *UNDO], "active")


def test_the_watchdog_replaces_a_stuck_watcher_in_time_for_the_notice(guest):
    guest.sh(f"kill -STOP {guest.watcher_pid()}")
    guest.simulate("terminate")
    guest.await_step("save")
    assert set(guest.outcomes().values()) == {"ok"}
    assert guest.trace() == DRAIN
    assert "Watchdog timeout" in guest.sh("journalctl --unit spot-watcher")
    assert guest.unit("spot-watcher", "NRestarts") == "1"


@pytest.mark.only_on("bullseye")
def test_systemd_never_gives_up_on_the_watcher(guest):
    guest.sh("mv /etc/spot-watcher /etc/away; systemctl kill --signal=KILL spot-watcher")
    until(lambda: int(guest.unit("spot-watcher", "NRestarts")) > 6)  # The usual limit is 5.
    guest.sh("mv /etc/away /etc/spot-watcher")
    guest.await_state("watching")
    assert guest.trace() == []
