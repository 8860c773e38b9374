"""check, drill, trigger, undo, report, validate and simulate."""

import json
import re
import signal
import subprocess
import time

import pytest

from plugins.module_utils._spot.imds import Imds
from plugins.module_utils._spot.notices import read_interruption
from plugins.module_utils._spot.times import format_time
from tests.support.host import until


def start_drill(host):
    command = ["env", "--default-signal=INT", *host.command("drill", "--json")]  # A background job ignores SIGINT.
    drill = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    host.callback(host.kill, drill)
    return drill


def test_a_drill_runs_and_undoes_the_hooks_and_does_not_use_up_the_drain(host):
    host.watch(host.hook("a", shell=host.mark("a $SPOT_DRILL"), undo=host.mark("undo $SPOT_DRILL")), host.hook("b"))
    report = host.ask("drill", "--event", "STOP", "--window", "30s")
    assert (report["ok"], report["drill"], report["event"], report["window"]) == (True, True, "stop", 30)
    assert [hook["name"] for hook in report["undo"]] == ["b", "a"]
    assert all("DRILL" in line for line in host.log.splitlines() if host.imds.instance_id in line or "[" in line)
    host.drain()
    assert host.marks == ["a 1", "b", "undo b", "undo 1", "a ", "b"]


@pytest.mark.parametrize("keys", [{"shell": "echo oh no; false"}, {"undo": "echo oh no; false"}])
def test_a_drill_fails_if_a_hook_or_its_undo_does(host, keys):
    host.watch(host.hook("a", **keys))
    result = host.run("drill")
    assert (result.returncode, "a: exit code 1\n    oh no" in result.stdout) == (1, True)


def test_a_real_notice_wins_over_a_drill(host):
    host.watch(
        host.hook("a"), host.hook("b", shell=f'[ -z "$SPOT_DRILL" ] || {{ {host.gate("b")}; }}; {host.mark("real b")}')
    )
    drill = start_drill(host)
    host.marked("b begins")
    host.imds.raise_event("terminate")
    answer = json.loads(drill.communicate(timeout=30)[0])
    assert (drill.returncode, answer["overtaken"], answer["result"]) == (1, True, "abandoned")
    host.report(2)
    host.polled()
    assert host.marks == ["a", "b begins", "a", "real b"]
    assert json.loads((host.state_dir / "notice.json").read_text())["drill"] is False


@pytest.mark.parametrize("how", ["Ctrl-C", "the command is killed", "the watcher is killed"])
def test_an_interrupted_drill_is_undone(host, how):
    host.watch(host.hook("a"), host.hook("b", shell=host.gate("b")), host.hook("c"))
    drill = start_drill(host)
    host.marked("b begins")
    if how == "the watcher is killed":
        host.kill()
        host.start()
    else:
        drill.send_signal(signal.SIGINT if how == "Ctrl-C" else signal.SIGKILL)
    host.logged("back in service")
    assert host.marks == ["a", "b begins", "undo b", "undo a"]
    assert drill.wait(30) != 0


def test_a_drill_is_refused_when_it_would_prove_nothing_or_do_harm(host):
    host.configure(host.hook("a"))
    assert "not running" in host.run("drill").stderr
    host.start()
    assert "no hook runs on rebalance" in host.run("drill", "--event", "rebalance").stderr
    host.drain()
    refusal = host.run("drill").stderr
    assert ("phase is drained" in refusal, "Running the real hooks" in refusal) == (True, False)
    assert json.loads(host.run("drill", "--json").stderr)["code"] == "leaving"
    assert host.marks == ["a"]


def test_a_trigger_drains_a_blind_host_and_imds_joins_the_same_drain(host):
    host.watch(host.hook("a"))
    host.imds.fail("500")
    issued = int(time.time()) - 50
    answer = host.ask("trigger", "--event", "stop", "--issued-at", format_time(issued), "--wait")
    assert (answer["result"], answer["deadline"]) == ("ok", format_time(issued + 120))
    assert "the host is leaving" in host.run("undo").stderr
    host.imds.raise_event("stop", 70)
    host.imds.heal()
    host.run("trigger")
    host.polled()
    assert host.marks == ["a"]


def test_a_late_or_repeated_trigger_never_drains_a_host_that_has_returned(host):
    host.watch(host.hook("a"))
    assert host.ask("trigger", "--issued-at", format_time(time.time() - 3600))["ignored"]
    event = ("trigger", "--issued-at", format_time(time.time() - 5), "--wait")
    host.ask(*event)
    assert host.run("undo").returncode == 0
    assert host.ask(*event)["ignored"] == "the host has returned since"
    assert host.marks == ["a", "undo a"]


def test_trigger_and_undo_work_with_no_watcher_running(host):
    host.configure(host.hook("a"))
    assert host.ask("trigger")["result"] == "ok"
    assert host.ask("undo")["ok"]
    assert host.marks == ["a", "undo a"]


def test_undo_refuses_a_leaving_host_unless_forced(host):
    host.watch(host.hook("a"))
    assert host.ask("undo") == {"ok": True, "undo": []}
    host.drain()
    refusal = host.run("undo")
    assert (refusal.returncode, "the host is leaving" in refusal.stderr) == (1, True)
    assert "undid a" in host.run("undo", "--force").stdout
    host.polled()
    assert host.marks == ["a", "undo a"]


def test_only_the_undo_that_failed_is_tried_again(host):
    host.watch(host.hook("a"), host.hook("b", undo=f"test -e fixed && {host.mark('undo b')}"))
    assert not host.ask("drill")["ok"]
    assert host.ask("status")["not_undone"] == ["b"]
    assert "undo of b failed" in host.run("check").stdout
    (host.folder / "fixed").touch()
    assert host.ask("undo")["ok"]
    assert host.marks == ["a", "b", "undo a", "undo b"]


def test_an_undo_that_can_never_work_is_mended_in_the_config_or_forgotten_by_force(host):
    host.watch(host.hook("a", undo="false"), host.hook("b", undo="false"))
    assert not host.ask("drill")["ok"]
    host.kill()
    host.watch(host.hook("a"))
    assert [hook["status"] for hook in host.ask("undo")["undo"]] == ["failed", "ok"]
    assert not host.ask("undo", "--force")["ok"]
    assert host.ask("drill")["ok"]
    assert host.marks == ["a", "b", "undo a", "a", "undo a"]


def test_report_draws_the_last_drain(host):
    host.watch(
        {"name": "first", "wait_for": {"seconds": 0.3}}, {"name": "second", "shell": r"printf 'bad\033[2J'; false"}
    )
    assert "no report yet" in host.run("report").stderr
    host.drain()
    text = host.run("report").stdout
    assert re.search(r"first  \| *#+ *\|.*\n  second \| *!+ *\|", text)
    assert "s to spare" in text
    assert "\033" not in text
    assert host.ask("report") == host.report()


def test_check_passes_a_good_plan_and_runs_no_hook(host):
    host.watch(host.hook("a"), host.hook("b", reserve=20))
    result = host.ask("check")
    assert (result["ok"], result["findings"], host.marks) == (True, [], [])
    assert result["plans"]["stop"] == [{"name": "a", "start": 0, "limit": 95}, {"name": "b", "start": 95, "limit": 115}]
    assert "Ready." in host.run("check").stdout


@pytest.mark.parametrize(
    ("keys", "finding"),
    [
        ({"command": "no-such-program"}, "no-such-program is missing"),
        ({"command": "/etc/passwd"}, "cannot be run"),
        ({"command": "true", "user": "no-such-user"}, "no user 'no-such-user'"),
        ({"command": "true", "chdir": "/no/such"}, "/no/such is not a directory"),
        ({"command": "true", "undo": ["no-such-program"]}, "undo: no-such-program"),
        ({"shell": "if true; then"}, "cannot read the script"),
        ({"shell": "#!/bin/bash\nif [[ a ]]; then"}, "/bin/bash cannot read the script"),
        ({"shell": "#!/usr/bin/env no-such-language\n"}, "no-such-language is missing"),
        ({"command": "true", "reserve": 200}, "reserves of 200 s do not fit in 115 s"),
        ({"wait_for": {"seconds": 200}}, "it waits 200 s"),
        ({"target_group": {"arns": "arn:aws:elasticloadbalancing:r:1:targetgroup/a/1"}}, "boto3 is not installed"),
    ],
)
def test_check_says_what_is_wrong(host, keys, finding):
    host.configure({"name": "a", **keys})
    result = host.run("check")
    assert (result.returncode, finding in result.stdout) == (1, True), result.stdout


def test_check_notices_a_blind_watcher_and_a_config_that_it_has_not_read(host):
    host.watch(host.hook("a"))
    host.configure(host.hook("b"))
    host.imds.fail("403")
    text = host.run("check").stdout
    assert "run `spot-watcher reload`" in text
    assert "no notice would be seen" in text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"hooks": [{"name": "a", "comand": "x"}]}', "hook 'a': unknown key 'comand'; did you mean 'command'?"),
        (b'{"hooks": [], "hooks": []}', "'hooks' is given twice"),
        (b"hooks: []", "not valid JSON: Expecting value: line 1"),
        (b"[" * 100_000, "not valid JSON"),
        (b" " * 5_000_000, "larger than 4 MiB"),
    ],
    ids=range(5),
)
def test_validate_names_the_cause(host, content, cause):
    host.config.write_bytes(content)
    result = host.run("validate")
    assert (result.returncode, cause in result.stderr) == (2, True), result.stderr


def test_simulate_announces_after_a_delay_and_on_request(host):
    arguments = [host.program, "simulate", "--port", "0"]
    simulator = subprocess.Popen([*arguments, "--after", "0.1", "--event", "stop"], stdout=subprocess.PIPE, text=True)
    host.callback(host.kill, simulator)
    imds = Imds(simulator.stdout.readline().split()[-1], timeout=20)
    assert until(lambda: read_interruption(imds)).action == "stop"
    arguments[-1] = str(imds.port)
    subprocess.run([*arguments, "--raise", "clear"], check=True)
    assert read_interruption(imds) is None
    subprocess.run([*arguments, "--raise", "Hibernate", "--seconds", "1m"], check=True)
    assert 40 < read_interruption(imds).seconds_left <= 60


def test_every_finding_and_error_has_a_code(host):
    assert json.loads(host.run("check", "--json").stderr)["code"] == "no_config"
    host.configure({"name": "a", "command": "nothing | x"}, {"name": "b", "shell": "[[ a ]] && source x"})
    codes = [finding["code"] for finding in host.ask("check")["findings"]]
    assert codes == ["not_running", "no_program", "needs_shell", "needs_bash"]
    for arguments, code in [(["drill"], "not_running"), (["report"], "no_report"), (["drill", "--window=1"], "usage")]:
        result = host.run(*arguments, "--json")
        assert (result.stdout, json.loads(result.stderr)["code"]) == ("", code)


def test_a_drill_names_the_reserve_that_a_slow_hook_needs_and_leaves_out_what_it_is_told_to(host):
    hooks = host.hook("real only", drill="skip"), {"name": "upload", "command": "sleep 2"}
    host.watch(*hooks)
    result = host.run("drill", "--window", "10")
    assert (result.returncode, host.marks) == (0, [])
    assert "Running the real hooks" in result.stderr
    reserve = re.search(r"upload took [\d.]+ s, but is guaranteed only 1.7 s; set reserve: (\d+)", result.stdout)[1]
    host.kill()
    host.watch(hooks[0], {**hooks[1], "reserve": int(reserve)})
    assert host.ask("drill", "--window", "10")["advice"] == []
    assert host.drain()["real only"]["status"] == "ok"


def test_check_draws_a_hook_that_is_held_back_from_when_it_may_start(host):
    host.configure(host.hook("a"), host.hook("late", start_at_seconds_left=60))
    assert host.ask("check")["plans"]["stop"][1] == {"name": "late", "start": 100, "limit": 115, "held_until": 60}
    assert f"|{' ' * 20}{'.' * 14}{'#' * 6}| 100 to 115 s, guaranteed 13 s; held until 60 s" in host.run("check").stdout


def test_a_trigger_that_waits_fails_with_its_drain(host):
    host.watch({"name": "a", "command": "false"})
    assert host.run("trigger", "--wait").returncode == 1


def test_a_stored_hook_that_is_now_refused_fails_alone_and_keeps_its_secret(host):
    host.watch({"name": "dump", "command": "PGPASSWORD=s3cret pg_dump app"}, host.hook("b"))
    said = [host.run("validate"), host.run("check")]
    assert [result.returncode for result in said] == [2, 1]
    assert [hook["status"] for hook in host.drain().values()] == ["failed", "ok"]
    host.kill()
    host.start()
    assert host.ask("undo", "--force")["ok"]
    assert host.marks == ["b", "undo b"]
    assert "s3cret" not in f"{said}{host.log}{host.report()}"
