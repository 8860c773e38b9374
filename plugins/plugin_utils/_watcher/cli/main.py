"""The command line. Each command imports what it needs as it starts, so that none pays for the others."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from ....module_utils._spot.notices import parse_time
from .. import values
from ..actions.job import Record
from ..config import settings
from ..daemon import control_socket
from ..errors import ConfigError, Failed
from ..events import event_name

CONFIG = "/etc/spot-watcher/config.json"
FAILED, MISUSED, STOPPED, INTERRUPTED = 1, 2, 3, 130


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


def parser() -> argparse.ArgumentParser:
    # Left to find the terminal's width, argparse would load three compression libraries by way of shutil.
    layout = partial(argparse.HelpFormatter, width=100)
    about = "Drain this host before EC2 takes it back."
    top = argparse.ArgumentParser(prog="spot-watcher", description=about, formatter_class=layout)
    top.add_argument("--config", metavar="FILE", default=CONFIG, help=argparse.SUPPRESS)
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True)
    duration, event = _typed(values.duration), _typed(event_name)

    def command(name: str, does: str, prints: bool = True) -> Callable[..., object]:
        sub = commands.add_parser(name, help=does, description=does, formatter_class=layout)
        sub.add_argument("--config", metavar="FILE", default=argparse.SUPPRESS, help=f"default: {CONFIG}")
        if prints:
            sub.add_argument("--json", action="store_true", help="print JSON")
        return sub.add_argument

    command("run", "watch, in the foreground", prints=False)
    command("status", "show what the watcher sees and does")
    command("check", "show the plan's worst case and probe what it needs")
    add = command("drill", "run the real hooks on a made-up notice, then undo them")
    add("--event", type=event, default="terminate", help="default: terminate")
    add("--window", type=_typed(values.duration_from(10)), metavar="SECONDS", help="default: the event's own")
    add = command("trigger", "hand the watcher an event that was learnt some other way")
    add("--event", type=event, default="terminate", help="default: terminate")
    add("--issued-at", type=_typed(_time), metavar="TIME", help="the deadline counts from this; default: now")
    add("--wait", action="store_true", help="return when the drain has ended")
    command("undo", "put the host back in service now")(
        "--force", action="store_true", help="even if it is leaving, and forget what cannot be undone"
    )
    command("report", "show the last drain as a timeline")
    command("validate", "read the config and say what is wrong with it", prints=False)
    command("shutdown", "for systemd: hold a shutdown until the drain has ended", prints=False)
    add = command("simulate", "serve a stand-in for IMDS on loopback")
    add("--port", type=_typed(values.integer(0, 65535)), default=1338, help="default: 1338; 0 picks a free one")
    add("--instance-id", metavar="ID")
    add("--event", type=event, help="what to announce after --after; default: terminate")
    add("--after", type=duration, metavar="SECONDS", help="announce the event after this long")
    add("--seconds", type=duration, default=120, help="from the announcement to its deadline; default: 120")
    add("--raise", dest="now", metavar="EVENT", help="have a running simulator announce EVENT now, or `clear` all")
    return top


def main() -> int:
    options = parser().parse_args()
    try:
        return _dispatch(options)
    except ConfigError as error:
        return _fail(error, MISUSED)
    except (Failed, OSError) as error:
        return _fail(error, FAILED)
    except KeyboardInterrupt:
        return _fail(
            "interrupted" + ("; the watcher undoes the drill" if options.command == "drill" else ""), INTERRUPTED
        )


def _fail(message: object, code: int) -> int:
    print(f"spot-watcher: {message}", file=sys.stderr)
    return code


def _dispatch(options: argparse.Namespace) -> int:
    command = options.command
    if command == "simulate":
        from .simulate import simulate

        return simulate(options)
    config = settings.load(options.config, to_run=command in ("run", "check"))
    if command == "run":
        from ..daemon.process import Watcher

        Watcher(config).run()
        return 0
    if command == "validate":
        return 0
    if command == "shutdown":
        from ..system.systemctl import going_down

        if going_down():
            with suppress(Failed):
                _ask(options, config, {"command": "shutdown"})
                return 0
            _ask(options, config, {"command": "shutdown"})  # The watcher died, and systemd restarts nothing now.
        return 0
    return _answer(options, config)


def _answer(options: argparse.Namespace, config: settings.Config) -> int:
    from . import render

    command = options.command
    if command == "check":
        from .check import Check

        answer = Check(config).run()
    elif command == "report":
        from ..outputs.reports import latest

        answer = latest(config.state_dir) or {}
        if not answer:
            raise Failed("there is no report yet; `spot-watcher drill` makes one")
    else:
        if command == "drill" and not options.json:
            print("Running the real hooks. Ctrl-C stops and undoes them.\n", file=sys.stderr)
        answer = _ask(options, config, vars(options))
    draw: Callable[[Record], Iterator[str]] = getattr(render, command)
    print(json.dumps(answer, indent=2) if options.json else render.text(draw(answer)))
    if answer.get("state") == "stopped":
        return STOPPED
    return 0 if answer.get("ok", True) else FAILED


def _ask(options: argparse.Namespace, config: settings.Config, request: Record) -> Record:
    try:
        answer = control_socket.ask(config.run_dir, request, timeout=5 if options.command == "status" else None)
    except control_socket.NotRunning:
        if options.command == "status":
            nothing = dict.fromkeys(("blind_since", "drain", "pid", "config_checksum", "path"))
            return {"state": "stopped", "instance_id": "", "blind": {}, "notices": [], "not_undone": [], **nothing}
        if options.command == "drill":
            raise Failed("the watcher is not running, so a real notice would drain nothing; start it first") from None
        from ..daemon.process import AlreadyRunning, Watcher

        try:
            answer = Watcher(settings.load(options.config, to_run=True)).stand_in(request)
        except AlreadyRunning:  # It was just starting.
            with suppress(control_socket.NotRunning):
                answer = {"error": "the watcher is running, but has no control socket; see its log"}
                answer = control_socket.ask(config.run_dir, request)
    if "error" in answer:
        raise Failed(answer["error"])
    return answer
