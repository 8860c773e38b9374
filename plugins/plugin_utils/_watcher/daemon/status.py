"""The watcher's state, as `status`, /healthz and /metrics show it."""

from __future__ import annotations

import os
import socket
from collections.abc import Iterable, Mapping

from ....module_utils._spot.notices import format_time, is_leaving
from ..actions.job import Record
from ..core.run import DRILL
from ..events import EVENTS
from ..execution.runner import Runner
from ..outputs import reports
from ..outputs.publisher import Announcer
from ..system import clock
from .director import Director
from .server import Caller


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, backlog=128, dualstack_ipv6=host == "::")


class Status:
    def __init__(self, director: Director, runner: Runner, announcer: Announcer) -> None:
        self.director, self.runner, self.announcer = director, runner, announcer
        self.state, self.sources = director.state, director.sources

    def describe(self) -> Record:
        state, spot = self.state, self.sources.spot
        run = state.current
        blind_at = spot.blind_at
        return {
            "state": self._word(),
            "instance_id": self.director.instance_id,
            "blind_since": None if blind_at is None else format_time(self.sources.wall() - clock.now() + blind_at),
            "blind": {source.name: source.error for source in self.sources.all if source.error},
            "notices": self._notices(),
            "drain": run
            and {
                **reports.headline(run, self.director.instance_id),
                "seconds_left": None if run.resumed else round(run.deadline - run.elapsed, 1),
                "hooks": [{"name": name, "status": turn.status} for name, turn in run.turns.items()],
            },
            "not_undone": list(state.debts()) if state.undo_attempts() else [],
            "pid": os.getpid(),
            "config_checksum": self.director.config.checksum,
            "path": os.environ.get("PATH", os.defpath),
        }

    def _word(self) -> str:
        state = self.state
        if run := state.outage:
            return "draining" if run.unfinished else "drained"
        if state.returning:
            return "undoing"
        return "blind" if self.sources.spot.error or not self.sources.spot.look else "watching"

    def _notices(self) -> list[Record]:
        sources, wall = self.sources, self.sources.wall()
        looks = (sources.spot.look, sources.rebalance.look)
        found = [(look.value.action, look.value.time) for look in looks if look and look.value]
        if sources.maintenance.look:
            found += [("maintenance", event.not_before) for event in sources.maintenance.look.value]
        if is_leaving(self.state.memory.lifecycle):
            found.append(("scale_in", None))
        return [
            {
                "event": event,
                "time": None if time is None else format_time(time),
                "seconds_left": None if time is None or event == "rebalance" else round(time - wall),
            }
            for event, time in found
        ]

    def serve_http(self, caller: Caller) -> None:
        method, target, *_rest = [*caller.request.decode("latin-1").split(None, 2), "", ""]
        path = target.partition("?")[0].rstrip("/")
        if path == "/healthz":  # Any method, since HAProxy asks with OPTIONS. Being blind is no reason to fail.
            status, body = (
                ("503 Service Unavailable", "draining\n") if self.state.out_of_service else ("200 OK", "ok\n")
            )
        elif path == "/metrics":
            status, body = "200 OK", self.metrics()
        else:
            status, body = "404 Not Found", "try /healthz or /metrics\n"
        data = body.encode()
        kind = "text/plain; version=0.0.4; charset=utf-8"
        head = f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {len(data)}\r\nConnection: close\r\n\r\n"
        caller.answer(head.encode() + (b"" if method == "HEAD" else data))

    def metrics(self) -> str:
        sources, last = self.sources.all, self.announcer.last_report
        run = self.state.outage
        left = [max(run.deadline - run.elapsed, 0)] if run and not run.resumed else []
        results = [(dict(zip(("hook", "run", "status"), key)), count) for key, count in self.runner.results.items()]
        return "".join(
            [
                _metric(
                    "blind",
                    "Whether the last look at a source failed.",
                    [({"source": s.name}, bool(s.error)) for s in sources],
                ),
                _metric(
                    "blind_seconds_total", "Time spent blind.", [({"source": s.name}, s.blind_seconds) for s in sources]
                ),
                _metric("imds_requests_total", "Requests sent to IMDS.", [({}, sum(s.imds.requests for s in sources))]),
                _metric(
                    "notices_total", "Real events seen.", [({"event": e}, self.director.counts[e]) for e in EVENTS]
                ),
                _metric("draining", "Whether /healthz fails.", [({}, self.state.out_of_service)]),
                _metric("drill", "Whether the drain is a drill.", [({}, bool(run and run.kind == DRILL))]),
                _metric(
                    "deadline_left_seconds", "Time until the drain's deadline.", [({}, seconds) for seconds in left]
                ),
                _metric("hook_results_total", "Hooks that have ended.", results),
                _metric(
                    "spare_seconds",
                    "What the last drain had to spare.",
                    [({}, last["seconds_to_spare"])] if last else [],
                ),
            ]
        )


def _metric(name: str, meaning: str, samples: Iterable[tuple[Mapping[str, str], float]]) -> str:
    name = f"spot_watcher_{name}"
    lines = [f"# HELP {name} {meaning}", f"# TYPE {name} {'counter' if name.endswith('_total') else 'gauge'}"]
    for labels, value in samples:
        escaped = {key: text.replace("\\", "\\\\").replace('"', '\\"') for key, text in labels.items()}
        pairs = ",".join(f'{key}="{text}"' for key, text in escaped.items())
        lines.append(f"{name}{{{pairs}}} {round(value, 3)}" if pairs else f"{name} {round(value, 3)}")
    return "\n".join(lines) + "\n"
