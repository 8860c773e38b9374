"""A drain that release 1.0.0 began is carried on by this one."""

import pytest

from plugins.module_utils._spot.times import parse_time
from tests.support.host import released_program, until

EVENTS = ["terminate", "scale_in", "maintenance"]


def upgrade(host, program):
    host.kill()
    host.program = program
    host.start()


@pytest.mark.parametrize("event", EVENTS)
def test_an_upgrade_in_the_middle_of_a_hook(host, program, webhook, event):
    host.program = released_program(host.folder / "old")
    hooks = host.hook("a"), host.hook("b", shell=host.gate("b")), host.hook("c")
    host.watch(*({**hook, "events": EVENTS} for hook in hooks), notify=webhook.url)
    host.imds.raise_event(event, 100)
    host.marked("b begins")
    until(lambda: webhook.requests)
    deadline = host.ask("status")["drain"]["deadline"]
    upgrade(host, program)
    assert host.ask("status")["phase"] == "draining"
    host.open("b")
    assert host.report()["result"] == "ok"
    assert parse_time(host.report()["deadline"]) == pytest.approx(parse_time(deadline), abs=1)
    host.polled(100)
    assert "the host is leaving" in host.run("undo").stderr
    assert host.ask("undo", "--force")["ok"]
    host.polled(100)
    assert host.marks == ["a", "b begins", "b ends", "c", "undo c", "undo b", "undo a"]
    assert until(lambda: len(webhook.requests) >= 3) and len(webhook.requests) == 3
    assert "damaged" not in host.log


def test_a_notice_that_the_last_release_put_behind_it_stays_there(host, program):
    host.program = released_program(host.folder / "old")
    host.watch(host.hook("a"))
    host.drain()
    assert host.ask("undo", "--force")["ok"]
    upgrade(host, program)
    host.polled(30)
    assert (host.marks, host.ask("status")["phase"]) == (["a", "undo a"], "in_service")
