"""The `simulate` command."""

from __future__ import annotations

import json
import threading
from argparse import Namespace
from http.client import HTTPConnection, HTTPException

from ..errors import Failed
from ..values import choice
from .simulator import EVENTS, INSTANCE_ID, Simulator


def simulate(options: Namespace) -> int:
    if options.now:
        _raise(options.port, choice("event", (*EVENTS, "clear"))(options.now), options.seconds)
        return 0
    event = choice("event", EVENTS)(options.event or "terminate")
    try:
        simulator = Simulator(options.port, options.instance_id or INSTANCE_ID)
    except OSError as error:
        raise Failed(f"cannot listen on port {options.port}: {error.strerror}") from None

    def say(message: str, **facts: str) -> None:
        print(json.dumps(facts) if options.json else message, flush=True)

    with simulator:
        say(f"Simulating IMDS at {simulator.endpoint}", endpoint=simulator.endpoint)
        if options.after is not None or options.event:
            threading.Event().wait(options.after or 0)
            simulator.raise_event(event, options.seconds)
            say(f"Announced {event}", event=event)
        threading.Event().wait()
    return 0


def _raise(port: int, event: str, seconds: float) -> None:
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("POST", f"/simulate/{event}?seconds={seconds}")
        status = connection.getresponse().status
    except (OSError, HTTPException) as error:
        raise Failed(f"no simulator answers on port {port}: {error}") from None
    if status != 200:
        raise Failed(f"what listens on port {port} answered HTTP {status}, so it is not the simulator")
