"""The command line. Each command imports what it needs as it starts, so that none pays for the others."""

from __future__ import annotations

import argparse
import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from ....module_utils._spot.times import parse_time
from .. import values
from ..config import settings
from ..config.settings import Config
from ..daemon import control_socket
from ..daemon.control_socket import Json
from ..errors import FAILED, INTERRUPTED, MISUSED, STOPPED, ConfigError, Failed, NoConfig, code_of
from ..events import event_name
from ..system.systemctl import Manager

SHUTDOWN_ATTEMPTS = 10


def _typed(read: Callable[[str], Any]) -> Callable[[str], Any]:
    def convert(word: str) -> Any:
        try:
            return read(word)
        except ConfigError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def _time(word: str) -> float:
    seconds = parse_time(word)
    if seconds is None:
        raise ConfigError("expected a time such as 2027-01-02T15:04:05Z")
    return seconds


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if "--json" in sys.argv:
            sys.exit(_fail(True, message, "usage", MISUSED))
        super().error(message)


def parser() -> argparse.ArgumentParser:
    # Left to find the terminal's width, argparse would load three compression libraries by way of shutil.
    layout = partial(argparse.HelpFormatter, width=100)
    about = "Drain this host before EC2 takes it back."
    top = Parser(prog="spot-watcher", description=about, formatter_class=layout)
    top.add_argument("--config", metavar="FILE", default=settings.PATH, help=argparse.SUPPRESS)
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True)
    duration, event = _typed(values.duration), _typed(event_name)

    def command(name: str, does: str, prints: bool = True) -> Callable[..., object]:
        sub = commands.add_parser(name, help=does, description=does, formatter_class=layout)
        sub.add_argument("--config", metavar="FILE", default=argparse.SUPPRESS, help=f"default: {settings.PATH}")
        if prints:
            sub.add_argument("--json", action="store_true", help="print the result as JSON")
        return sub.add_argument

    command("run", "run the watcher in the foreground", prints=False)
    command("status", "show what the watcher sees and is doing now")
    command("check", "test whether a drain would work, without running any hook")
    add = command("drill", "run the real hooks on a simulated notice, then undo them")
    add("--event", type=event, default="terminate", help="the event to rehearse; default: terminate")
    add("--window", type=_typed(values.duration_from(10)), metavar="SECONDS", help="limit the hooks to this time")
    add("--force", action="store_true", help="drill even if Auto Scaling may replace the host because of it")
    add("--dry-run", action="store_true", help="only say whether Auto Scaling may replace it; run no hook")
    add = command("trigger", "start a real drain for an event that metadata does not show")
    add("--event", type=event, default="terminate", help="the event to drain for; default: terminate")
    add("--issued-at", type=_typed(_time), metavar="TIME", help="count the deadline from this time; default: now")
    add("--wait", action="store_true", help="wait until the drain has ended")
    command("undo", "put the host back in service now")(
        "--force", action="store_true", help="undo even if the host is leaving, and give up on any undo that fails"
    )
    command("report", "show the last drain or drill as a timeline")
    add = command("validate", "report any mistake in the config and conf.d")
    add("--config-dir", metavar="DIR", help="the directory that holds conf.d; default: the config's own")
    add("--replace", metavar="NAME", help="read this file of conf.d from standard input instead")
    command("reload", "make the watcher load a changed plan, once any running hooks have ended")
    command("install", "for Terraform's bootstrap: install this program", prints=False)("fetch", nargs="+")
    command("update-failed", "for Terraform's bootstrap: report a failed update", prints=False)("reason")
    command("shutdown", "for systemd: delay a shutdown until the drain has ended", prints=False)
    add = command("simulate", "simulate the EC2 metadata service on loopback")
    add("--port", type=_typed(values.integer(0, 65535)), default=1338, help="default: 1338; 0 picks a free one")
    add("--instance-id", metavar="ID", help="the instance id to report")
    add("--event", type=event, help="the event to announce; default: terminate")
    add("--after", type=duration, metavar="SECONDS", help="announce the event after this long")
    add("--seconds", type=duration, default=120, help="the time from the notice to its deadline; default: 120")
    add("--raise", dest="now", metavar="EVENT", help="make a running simulator announce EVENT; `clear` withdraws all")
    return top


def main() -> int:
    options = parser().parse_args()
    fail = partial(_fail, getattr(options, "json", False))
    try:
        return HANDLERS[options.command](options)
    except ConfigError as error:
        return fail(error, "no_config" if isinstance(error, NoConfig) else "bad_config", MISUSED)
    except (Failed, OSError) as error:
        return fail(error, code_of(error), FAILED)
    except KeyboardInterrupt:
        undone = "; the watcher undoes the drill" if options.command == "drill" else ""
        return fail(f"interrupted{undone}", "interrupted", INTERRUPTED)


def _fail(as_json: bool, message: object, code: str, status: int) -> int:
    print(json.dumps({"error": str(message), "code": code}) if as_json else f"spot-watcher: {message}", file=sys.stderr)
    return status


def _load(options: argparse.Namespace, to_run: bool = False) -> Config:
    return settings.load(options.config, to_run)


def _run(options: argparse.Namespace) -> int:
    """The launcher knows only the usual spelling of this command."""
    os.execv(sys.executable, [sys.executable, "-ISXutf8", sys.argv[0], "run", "--config", options.config])


def _status(options: argparse.Namespace) -> int:
    try:
        answer = _checked(control_socket.ask(_load(options).run_dir, {"command": "status"}, timeout=5))
    except control_socket.NotRunning:
        nothing = dict.fromkeys(("phase", "blind_since", "drain", "pid", "python_replaced", "config_checksum", "path"))
        nothing.update(ready=False, busy=False)
        empty: Json = {"reason": "", "signals": [], "instance_id": "", "blind": {}, "notices": [], "not_undone": []}
        _show(options, {"state": "stopped", **empty, **nothing})
        return STOPPED
    return _show(options, answer)


def _check(options: argparse.Namespace) -> int:
    from .check import Check

    return _show(options, Check(_load(options, to_run=True)).run())


def _drill(options: argparse.Namespace) -> int:
    from .drill_risks import risks

    def say(text: str) -> None:
        if not options.json:
            print(text, file=sys.stderr)

    config = _load(options, to_run=True)
    try:
        _checked(control_socket.ask(config.run_dir, {"command": "status"}, timeout=5))
        found = [] if options.force else risks(config)
        for finding in found:
            if finding.level == "error":
                raise Failed(finding.message, finding.code)
            say(f"warning: {finding.message}")
        warnings = {"warnings": [{"code": finding.code, "message": finding.message} for finding in found]}
        if options.dry_run:
            print(json.dumps(warnings) if options.json else "No hook ran.")
            return 0
        started = partial(say, "Running the real hooks. Ctrl-C stops and undoes them.\n")
        answer = control_socket.ask(config.run_dir, {**vars(options), "tell_start": True}, on_start=started)
    except control_socket.NotRunning:
        why = "the watcher is not running, so a real notice would drain nothing; start it first"
        raise Failed(why, "not_running") from None
    return _show(options, {**_checked(answer), **warnings})


def _trigger(options: argparse.Namespace) -> int:
    answer = _ask_or_do(options, vars(options))
    _show(options, answer)
    return FAILED if options.wait and answer["result"] not in ("ok", None) else 0


def _undo(options: argparse.Namespace) -> int:
    return _show(options, _ask_or_do(options, vars(options)))


def _report(options: argparse.Namespace) -> int:
    from ..outputs.reports import latest

    report = latest(_load(options).state_dir)
    if not report:
        raise Failed("there is no report yet; `spot-watcher drill` makes one", "no_report")
    return _show(options, dict(report))


def _validate(options: argparse.Namespace) -> int:
    from .plan_changes import validate

    answer = validate(options.config, options.config_dir, options.replace)
    return _show(options, answer) if options.json else 0


def _reload(options: argparse.Namespace) -> int:
    from .plan_changes import reload

    return _show(options, reload(_load(options, to_run=True)))


def _install(options: argparse.Namespace) -> int:
    from .install import install

    install(options.fetch)
    return 0


def _update_failed(options: argparse.Namespace) -> int:
    from .install import update_failed

    update_failed(_load(options), options.reason)
    return 0


def _shutdown(options: argparse.Namespace) -> int:
    """systemd restarts nothing now. If the watcher dies, we take over as soon as its socket and its lock are gone."""
    if Manager().going_down():
        for _attempt in range(SHUTDOWN_ATTEMPTS):
            with suppress(Failed):
                _ask_or_do(options, {"command": "shutdown"})
                return 0
            time.sleep(0.2)
        _ask_or_do(options, {"command": "shutdown"})
    return 0


def _simulate(options: argparse.Namespace) -> int:
    from .simulate import simulate

    return simulate(options)


HANDLERS = {
    "run": _run,
    "status": _status,
    "check": _check,
    "drill": _drill,
    "trigger": _trigger,
    "undo": _undo,
    "report": _report,
    "validate": _validate,
    "reload": _reload,
    "install": _install,
    "update-failed": _update_failed,
    "shutdown": _shutdown,
    "simulate": _simulate,
}


def _show(options: argparse.Namespace, answer: Json) -> int:
    from . import render

    print(json.dumps(answer, indent=2) if options.json else render.text(getattr(render, options.command)(answer)))
    return 0 if answer.get("ok", True) else FAILED


def _checked(answer: Json) -> Json:
    if "error" in answer:
        raise Failed(answer["error"], answer.get("code", "failed"))
    return answer


def _ask_or_do(options: argparse.Namespace, request: Json) -> Json:
    """With no watcher running, this process does the work."""
    run_dir = _load(options).run_dir
    with suppress(control_socket.NotRunning):
        return _checked(control_socket.ask(run_dir, request))
    from ..daemon.process import AlreadyRunning, Watcher

    with suppress(AlreadyRunning):  # It was just starting.
        return _checked(dict(Watcher(_load(options, to_run=True)).carry_out(request)))
    try:
        return _checked(control_socket.ask(run_dir, request))
    except control_socket.NotRunning:
        raise Failed("the watcher is running, but has no control socket; see its log", "no_answer") from None
