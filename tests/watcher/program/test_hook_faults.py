"""Hooks that behave badly."""

import os
import signal
import tempfile
from pathlib import Path

from tests.support.host import alive, until
from tests.support.trouble import children


def peak_kib(pid):
    return next(
        int(line.split()[1]) for line in Path(f"/proc/{pid}/status").read_text().splitlines() if "VmHWM" in line
    )


def test_an_overrun_gets_sigterm_and_time_to_clean_up(host):
    host.watch({"name": "a", "shell": f"trap '{host.mark('tidy')}; exit 0' TERM; sleep 100 & wait", "timeout": 1})
    hook = host.drain()["a"]
    assert (hook["status"], hook["exit_code"], host.marks) == ("timed_out", 0, ["tidy"])


def test_an_overrun_takes_its_forks_with_it(host):
    stubborn = "sh -c 'trap \"\" TERM; echo $$ >> pids; while :; do sleep 0.1; done'"
    host.watch({"name": "a", "shell": f"{stubborn} & timeout 100 {stubborn} & wait", "timeout": 1})
    assert host.drain()["a"]["status"] == "timed_out"
    pids = [int(pid) for pid in (host.folder / "pids").read_text().split()]
    assert len(pids) == 2
    until(lambda: not any(map(alive, pids)), 5)
    until(lambda: not children(host.process.pid))  # and no zombie remains


def test_a_daemon_left_behind_holds_nothing_up_and_can_go_on_printing(host):
    daemon = f"({host.gate('daemon')}; echo still here; {host.mark('printed')}) &"
    host.watch({"name": "a", "shell": daemon}, host.hook("b"))
    assert [hook["status"] for hook in host.drain().values()] == ["ok", "ok"]
    host.open("daemon")
    host.marked("printed")


def test_a_hook_that_reads_input_or_signals_its_own_group_harms_nothing(host):
    host.watch({"name": "reads", "command": "cat"}, {"name": "kills", "shell": "kill -9 0"}, host.hook("next"))
    hooks = host.drain()
    assert [hook["status"] for hook in hooks.values()] == ["ok", "failed", "ok"]
    assert "signal 9" in hooks["kills"]["detail"]


def test_a_hook_that_kills_its_keeper_is_given_up_on(host):
    host.watch({"name": "a", "shell": "kill -9 $PPID; sleep 100"}, host.hook("next"))
    assert [hook["status"] for hook in host.drain().values()] == ["failed", "ok"]


def test_endless_output_is_bounded_in_memory_in_the_log_and_in_the_report(host):
    flood = (
        f"yes | head -c 100000000; head -c 100000000 /dev/zero; echo; echo $PPID > pid; {host.gate('flood')}; echo end"
    )
    host.watch({"name": "flood", "shell": flood}, {"name": "yes", "command": "yes", "timeout": 0.3})
    host.imds.raise_event("terminate")
    host.marked("flood begins")
    assert peak_kib(int((host.folder / "pid").read_text())) < peak_kib(host.process.pid) + 8 * 1024
    host.open("flood")
    hooks = host.report()["hooks"]
    assert [(hook["status"], len(hook["output"])) for hook in hooks] == [("ok", 4096), ("timed_out", 4096)]
    assert hooks[0]["output"].endswith("end\n")
    assert host.log.count("\n") < 1100


def test_output_in_any_encoding_is_logged_as_harmless_text(host):
    host.watch({"name": "a", "shell": r"printf 'caf\351 \033[31mred\033[0m\r\000 \342\234\223\nno newline'"})
    assert host.drain()["a"]["output"].endswith("✓\nno newline\n")
    assert "[a] caf\ufffd red   ✓\n" in host.log


def test_a_script_is_not_in_any_processs_arguments(host):
    host.watch({"name": "a", "shell": f"echo $$ > pid; : s3cret; {host.gate('a')}; env"})
    host.imds.raise_event("terminate")
    host.marked("a begins")
    assert "s3cret" not in Path(f"/proc/{(host.folder / 'pid').read_text().strip()}/cmdline").read_text()
    host.open("a")
    assert "s3cret" not in host.report()["hooks"][0]["output"] + host.log


def test_a_hook_has_ordinary_signals_and_no_files_of_the_watcher(host):
    host.watch(
        {"name": "a", "shell": "ls /proc/$$/fd | xargs"},
        {"name": "b", "command": "grep -E Sig(Blk|Ign) /proc/self/status"},
    )
    hooks = host.drain()
    assert hooks["a"]["output"].split()[:3] == ["0", "1", "2"]
    assert len(hooks["a"]["output"].split()) <= 5  # and the pipe to xargs
    blocked, ignored = (int(line.split()[1], 16) for line in hooks["b"]["output"].splitlines())
    assert not (blocked | ignored) & sum(1 << number - 1 for number in (signal.SIGPIPE, signal.SIGTERM, signal.SIGCHLD))


def test_a_hook_runs_as_its_user(host, root):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        host.watch(
            {
                "name": "a",
                "shell": "echo $(id -un) $(id -Gn) $USER $HOME >/dev/stderr",
                "user": "daemon",
                "chdir": folder,
            }
        )
        assert host.drain()["a"]["output"] == "daemon daemon daemon /usr/sbin\n"
