"""The watcher is stopped, killed or replaced while it works."""

import os
import signal

import pytest

from tests.support.host import alive, until


def begin(host, *more, **settings):
    middle = host.hook("b", shell=f"echo $PPID $$ > pids; {host.gate('b')}")
    host.watch(host.hook("a"), middle, host.hook("c"), *more, **settings)
    host.imds.raise_event("terminate", 100)
    host.marked("b begins")
    return [int(pid) for pid in (host.folder / "pids").read_text().split()]


def test_sigterm_waits_for_the_drain(host):
    begin(host)
    host.process.terminate()
    host.logged("finishing the work in hand")
    host.open("b")
    assert host.process.wait(30) == 0
    assert (host.marks, host.report()["result"]) == (["a", "b begins", "b ends", "c"], "ok")


@pytest.mark.parametrize("ends", ["while the watcher is down", "after it is back"])
def test_a_hook_outlives_a_crash_and_runs_once(host, ends):
    keeper, _shell = begin(host)
    deadline = host.ask("status")["drain"]["deadline"]
    host.kill()
    if ends == "while the watcher is down":
        host.open("b")
        until(lambda: not alive(keeper))
    host.imds.fail("500", "spot/")  # so the deadline can only come from the journal
    host.start()
    host.open("b")
    assert (host.report()["result"], host.report()["deadline"]) == ("ok", deadline)
    assert host.marks == ["a", "b begins", "b ends", "c"]


def test_an_adopted_hook_still_hears_of_a_shorter_deadline(host):
    begin(host)
    host.kill()
    host.start()
    assert [hook["status"] for hook in host.drain("terminate", 0).values()] == ["ok", "timed_out", "ok"]


def test_a_hook_keeps_its_limit_with_no_watcher(host):
    host.watch({"name": "a", "shell": f"echo $$ > pid; {host.gate('a')}", "timeout": 2})
    host.imds.raise_event("stop")
    host.marked("a begins")
    host.kill()
    until(lambda: not alive(int((host.folder / "pid").read_text())))
    host.start()
    assert host.report()["hooks"][0]["status"] == "timed_out"


@pytest.mark.parametrize("watcher_too", [False, True])
def test_a_hook_whose_keeper_died_starts_again_but_never_beside_itself(host, watcher_too):
    keeper, shell = begin(host)
    if watcher_too:
        host.kill()
    os.kill(keeper, signal.SIGKILL)
    if watcher_too:
        host.start()
    until(lambda: host.marks.count("b begins") == 2)
    assert not alive(shell)
    host.open("b")
    host.report()
    assert host.marks == ["a", "b begins", "b begins", "b ends", "c"]


def test_a_drain_and_its_undo_keep_the_plan_that_they_began_with(host):
    begin(host)
    host.kill()
    host.watch(host.hook("new"))
    host.open("b")
    host.report()
    assert host.run("undo", "--force").returncode == 0
    assert host.marks == ["a", "b begins", "b ends", "c", "undo c", "undo b", "undo a"]


def test_the_program_may_be_replaced_under_the_running_watcher(host, tmp_path, webhook):
    original, host.program = host.program, tmp_path / "copy"
    host.program.write_bytes(original.read_bytes())
    host.program.chmod(0o755)
    host.watch(host.hook("a"), {"name": "http", "http": webhook.url}, notify=webhook.url)
    host.program.unlink()
    assert [hook["status"] for hook in host.drain().values()] == ["ok", "ok"]
    until(lambda: len(webhook.requests) == 3)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_undo_is_finished_whatever_happens_to_the_watcher(host, number):
    host.watch(host.hook("a"), host.hook("b", undo=host.gate("undo b")), host.hook("c"), undo_after=1)
    host.drain("stop", 0)
    host.marked("undo b begins")
    host.process.send_signal(number)
    host.open("undo b")
    host.process.wait(30)
    host.start()
    host.logged("back in service")
    host.polled()
    assert host.marks[3:] == ["undo c", "undo b begins", "undo b ends", "undo a"]


def test_a_notice_in_mid_undo_stops_the_undo(host):
    host.watch(host.hook("a"), host.hook("b", undo=host.gate("undo b")), undo_after=1)
    host.drain("stop", 0)
    host.marked("undo b begins")
    host.drain("terminate")
    assert host.marks == ["a", "b", "undo b begins", "a", "b"]


def test_a_drain_keeps_its_one_report_when_hooks_join_after_a_restart(host):
    hooks = [host.hook(name, after=[]) for name in "abcde"]
    host.watch(*hooks, host.hook("late", events="scale_in"))
    first = host.drain()
    host.kill()
    host.start()
    assert host.run("trigger", "--event", "scale_in", "--wait").returncode == 0
    (report,) = host.reports()
    assert report["hooks"][-1]["name"] == "late"
    assert [hook["start"] for hook in report["hooks"][:-1]] == [hook["start"] for hook in first.values()]
