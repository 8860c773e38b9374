"""Answers /healthz and /metrics."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from ..core.run import RunKind
from ..core.state import State
from ..events import EVENTS
from ..system import clock
from .imds_poller import Poller
from .server import Caller
from .tally import Tally


class Health:
    def __init__(self, state: State, poller: Poller, tally: Tally) -> None:
        self.state, self.poller, self.tally = state, poller, tally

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
        return "".join([*self._of_metadata(), *self._of_the_drain(), *self._of_past_runs()])

    def _of_metadata(self) -> Iterator[str]:
        sources = self.poller.all
        blind = [({"source": source.name}, bool(source.error)) for source in sources]
        seconds = [({"source": source.name}, source.blind_seconds) for source in sources]
        requests = sum(source.imds.requests for source in sources)
        notices = [({"event": event}, self.tally.events[event]) for event in EVENTS]
        yield _metric("blind", "Whether the last poll of a source failed.", blind)
        yield _metric("blind_seconds_total", "Time spent blind.", seconds)
        yield _metric("imds_requests_total", "Requests sent to IMDS.", [({}, requests)])
        yield _metric("notices_total", "Real events seen.", notices)

    def _of_the_drain(self) -> Iterator[str]:
        run = self.state.outage
        left = []
        if run and run.anchor.boot == clock.boot():
            left.append(max(run.anchor.origin + run.deadline - clock.now(), 0))
        yield _metric("draining", "Whether /healthz fails.", [({}, self.state.out_of_service)])
        yield _metric("drill", "Whether the drain is a drill.", [({}, bool(run and run.kind is RunKind.DRILL))])
        yield _metric("deadline_left_seconds", "Time until the drain's deadline.", [({}, seconds) for seconds in left])

    def _of_past_runs(self) -> Iterator[str]:
        tally, last = self.tally, self.tally.last_report
        results = [(dict(zip(("hook", "run", "status"), key)), count) for key, count in tally.results.items()]
        failures = [(dict(zip(("hook", "run"), key)), count) for key, count in tally.failures.items()]
        spare = [last["seconds_to_spare"]] if last else []
        yield _metric("hook_results_total", "Hooks that have ended.", results)
        yield _metric("hook_failures_total", "Hooks that went wrong.", failures)
        yield _metric("spare_seconds", "What the last drain had to spare.", [({}, seconds) for seconds in spare])


def _metric(name: str, meaning: str, samples: Iterable[tuple[Mapping[str, str], float]]) -> str:
    name = f"spot_watcher_{name}"
    lines = [f"# HELP {name} {meaning}", f"# TYPE {name} {'counter' if name.endswith('_total') else 'gauge'}"]
    for labels, value in samples:
        escaped = {key: text.replace("\\", "\\\\").replace('"', '\\"') for key, text in labels.items()}
        pairs = ",".join(f'{key}="{text}"' for key, text in escaped.items())
        lines.append(f"{name}{{{pairs}}} {round(value, 3)}" if pairs else f"{name} {round(value, 3)}")
    return "\n".join(lines) + "\n"
