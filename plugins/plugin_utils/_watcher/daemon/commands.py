"""Carries out what the command line asks of the running watcher."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import NamedTuple, Optional

from ..actions.job import Record
from ..core.run import DRAIN, DRILL, UNDO, WARNING, Run
from ..events import Event, event_name
from ..outputs import reports
from ..system.log import log
from . import control_socket
from .returns import Returns
from .server import Caller
from .status import Status

# Gives the answer once there is one.
Promise = Callable[[], Optional[Record]]


class Waiting(NamedTuple):
    caller: Caller
    promise: Promise
    drill: Run | None


class Desk:
    def __init__(self, returns: Returns, status: Status, busy: Callable[[], bool]) -> None:
        self.returns = returns
        self.director, self.state = returns.director, returns.state
        self.status = status
        self.busy = busy
        self._waiting: list[Waiting] = []

    def receive(self, caller: Caller) -> None:
        drill = self.state.open_run(DRILL)
        try:
            allowed = control_socket.is_allowed(caller.sock)
            promise = self.handle(json.loads(caller.request)) if allowed else _refuse(control_socket.NOT_ALLOWED)
        except (LookupError, TypeError, ValueError) as error:
            promise = _refuse(f"bad request: {error}")
        self._waiting.append(Waiting(caller, promise, None if drill else self.state.open_run(DRILL)))

    def step(self) -> None:
        for waiting in self._waiting[:]:
            answer = None if waiting.caller.gone else waiting.promise()
            if answer is not None:
                waiting.caller.answer(f"{json.dumps(answer)}\n".encode())
            if answer is not None or waiting.caller.gone:
                self._waiting.remove(waiting)

    def end_unattended_drill(self) -> None:
        drill = self.state.drill
        attended = any(waiting.drill is drill and not waiting.caller.gone for waiting in self._waiting)
        if drill and not attended and not drill.resumed:
            self.director.close("the drill was interrupted")

    def handle(self, request: Record) -> Promise:
        command = request["command"]
        if command == "status":
            return self.status.describe
        if command == "drill":
            return self._drill(event_name(request["event"]), request["window"])
        if command == "undo":
            return self._undo(request["force"])
        if command == "shutdown":
            self.returns.going_down = True
            return self._trigger("shutdown", None, wait=True)
        if command == "trigger":
            return self._trigger(event_name(request["event"]), request["issued_at"], request["wait"])
        raise ValueError(f"unknown command {command!r}")

    def _trigger(self, event: str, issued_at: float | None, wait: bool) -> Promise:
        ignored = self.director.trigger(event, issued_at)
        if ignored and event != "shutdown":
            log(f"ignoring a triggered {event}: {ignored}")
        run = None if ignored else self.state.open_run(WARNING if event == "rebalance" else DRAIN)

        def promise() -> Record | None:
            if wait and self.busy():
                return None
            result = reports.result(run) if run and not run.unfinished else None
            return {"event": event, "ignored": ignored or None, "deadline": run and run.deadline_time, "result": result}

        return promise

    def _drill(self, event: str, window: float | None) -> Promise:
        if self.state.runs:
            return _refuse("the host is in a drain or a drill, or has one to undo; see `spot-watcher status`")
        config = self.director.config
        if config.hooks and event not in config.listed:
            return _refuse(f"no hook runs on {event}; choose one of {', '.join(sorted(config.listed))} with --event")
        seconds = config.seconds_for(event) if window is None else window + config.deadline_margin
        run = self.director.start(DRILL, Event(event, "drill", seconds, self.director.sources.wall()))
        runs = self.state.runs  # The state lets go of this list when all is undone.

        def promise() -> Record | None:
            undo = next((later for later in runs if later.kind == UNDO and not later.unfinished), None)
            overtaken = any(later.kind == DRAIN for later in runs) or self.returns.going_down
            if run.unfinished or not (undo or overtaken):
                return None
            ok = undo is not None and not overtaken and reports.result(run) == reports.result(undo) == "ok"
            outcome = {"undo": reports.hooks(undo) if undo else [], "overtaken": overtaken, "ok": ok}
            return {**reports.build(run, self.director.instance_id), **outcome}

        return promise

    def _undo(self, force: bool) -> Promise:
        state = self.state
        if state.drain and not force and (why := self.returns.leaving(state.drain)):
            return _refuse(f"the host is leaving: {why}; --force puts it back even so")
        if self.returns.going_down:
            return _refuse("the host is shutting down")
        if not state.runs:
            return lambda: {"ok": True, "undo": []}
        if state.current:
            self.director.close("`spot-watcher undo` was run")
        self.returns.forced = force
        self.returns.asked = not state.runs[-1].unfinished or state.runs[-1].kind != UNDO
        runs, first = state.runs, len(state.runs) - (not self.returns.asked)

        def promise() -> Record | None:
            if state.open_run(DRAIN, WARNING):
                return {"error": "a real event came, so the host stays out of service"}
            undo = next((run for run in runs[first:] if run.kind == UNDO and not run.unfinished), None)
            if undo is None:
                return None if state.runs is runs else {"ok": True, "undo": []}
            return {"ok": reports.result(undo) == "ok", "undo": reports.hooks(undo)}

        return promise


def _refuse(why: str) -> Promise:
    return lambda: {"error": why}
