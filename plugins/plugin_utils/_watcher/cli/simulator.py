"""A mock of IMDS, on loopback only."""

from __future__ import annotations

import json
import secrets
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from ....module_utils._spot.imds import TOKEN_SECONDS
from ....module_utils._spot.notices import IDENTITY_DOCUMENT, INTERRUPTIONS, WARNING_SECONDS
from ....module_utils._spot.times import format_time

EVENTS = (*INTERRUPTIONS, "rebalance", "scale_in", "maintenance")
INSTANCE_ID = "i-0123456789abcdef0"


class Handler(BaseHTTPRequestHandler):
    server: Simulator
    protocol_version = "HTTP/1.1"
    timeout = 10
    wbufsize = -1  # A reply leaves in one piece.

    def do_PUT(self) -> None:
        self.server.requests += 1
        ttl = self.headers.get("X-aws-ec2-metadata-token-ttl-seconds", "")
        if self.path != "/latest/api/token" or "X-Forwarded-For" in self.headers:
            self.answer(403)
        elif not ttl.isdecimal() or not 1 <= int(ttl) <= TOKEN_SECONDS:
            self.answer(400)
        else:
            token = secrets.token_urlsafe(40)
            self.server.tokens[token] = time.monotonic() + int(ttl)
            self.answer(200, token)

    def do_GET(self) -> None:
        self.server.requests += 1
        body = self.server.items.get(self.path.removeprefix("/latest/meta-data/"))
        if self.path == "/latest/api/token":
            self.answer(405)
        elif self.server.tokens.get(self.headers.get("X-aws-ec2-metadata-token", ""), 0) <= time.monotonic():
            self.answer(401)
        else:
            self.answer(404 if body is None else 200, body)

    def do_POST(self) -> None:
        url = urlsplit(self.path)
        event = url.path.removeprefix("/simulate/")
        try:
            if event == "clear":
                self.server.clear()
            else:
                self.server.raise_event(event, float(parse_qs(url.query).get("seconds", [WARNING_SECONDS])[0]))
        except (ValueError, OverflowError) as error:
            self.answer(400, f"{error}\n")
        else:
            self.answer(200, f"{event}\n")

    def answer(self, status: int, body: str | None = None) -> None:
        if body is None:
            body = f"<html><body><h1>{status} - {self.responses[status][0]}</h1></body></html>"
        data = body.encode()
        self.send_response_only(status)
        self.send_header("Server", "EC2ws")
        self.send_header("Date", formatdate(self.server.now(), usegmt=True))
        self.send_header("Content-Type", "text/plain" if status == 200 else "text/html")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        """Several polls a second would bury anything worth reading."""


class Simulator(ThreadingTCPServer):
    """Serves `items` (path under meta-data -> body) for as long as its `with` block lasts."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128
    handler = Handler

    def __init__(self, port: int = 0, instance_id: str = INSTANCE_ID) -> None:
        super().__init__(("127.0.0.1", port), self.handler)
        self.endpoint = f"http://127.0.0.1:{self.server_address[1]}"
        self.instance_id = instance_id
        self.launched = time.time()
        self.requests = 0
        self.tokens: dict[str, float] = {}
        self.clear()

    def __enter__(self) -> Simulator:
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that hangs up is not an error."""

    def now(self) -> float:
        return time.time()

    def clear(self) -> None:
        """Withdraw every notice."""
        document = {"instanceId": self.instance_id, "instanceType": "m7i.large", "availabilityZone": "us-east-1a"}
        self.items = {
            IDENTITY_DOCUMENT: json.dumps({**document, "pendingTime": format_time(self.launched)}),
            "instance-id": self.instance_id,
            "instance-life-cycle": "spot",
            "instance-type": "m7i.large",
            "local-ipv4": "192.0.2.10",
            "placement/availability-zone": "us-east-1a",
            "placement/region": "us-east-1",
            "services/partition": "aws",
            "autoscaling/target-lifecycle-state": "InService",
            "events/maintenance/scheduled": "[]",
        }

    def raise_event(self, event: str, seconds: float = WARNING_SECONDS) -> None:
        """Announce `event` for `seconds` from now."""
        now = self.now()
        if event in INTERRUPTIONS:
            if event == "terminate":
                self.items["spot/termination-time"] = format_time(now + seconds)
            self.items["spot/instance-action"] = json.dumps({"action": event, "time": format_time(now + seconds)})
        elif event == "rebalance":
            self.items["events/recommendations/rebalance"] = json.dumps({"noticeTime": format_time(now)})
        elif event == "scale_in":
            self.items["autoscaling/target-lifecycle-state"] = "Terminated"
        elif event == "maintenance":
            scheduled = {
                "NotBefore": formatdate(now + seconds, usegmt=True)[5:],
                "NotAfter": formatdate(now + seconds + 7200, usegmt=True)[5:],
                "Code": "system-reboot",
                "Description": "simulated reboot",
                "EventId": f"instance-event-{secrets.token_hex(8)}",
                "State": "active",
            }
            self.items["events/maintenance/scheduled"] = json.dumps([scheduled])
        else:
            raise ValueError(f"the event must be one of {', '.join(EVENTS)}")
