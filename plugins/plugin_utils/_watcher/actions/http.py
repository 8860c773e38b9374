"""`http`: send a request and check its status."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from ..errors import ConfigError, Failed
from ..system import clock
from ..system.http_client import Endpoint
from ..values import MAX_SECONDS, Fields, each, integer, line, text
from .base import Action
from .job import Job
from .spawn import Setting


def _body(fields: Fields) -> tuple[bytes | None, str | None]:
    if isinstance(fields.raw.get("body"), (Mapping, list)):
        return json.dumps(fields.raw["body"], default=str).encode(), "application/json"
    return fields.need("body", text).encode() if "body" in fields else None, None


class Http(Action):
    def __init__(self, raw: Any, setting: Setting) -> None:
        fields = Fields({"url": raw} if isinstance(raw, str) else raw, ["url", "method", "headers", "body", "status"])
        self.endpoint = Endpoint.parse(fields)
        self.body, self.content_type = _body(fields)
        self.method = fields.get("method", line, "GET" if self.body is None else "POST").upper()
        if not re.fullmatch("[A-Z]+", self.method):
            raise ConfigError("method: expected a word such as GET or POST")
        self.statuses = fields.get("status", each(integer(100, 599), least=1), range(200, 300))

    def run(self, job: Job) -> None:
        # The window's limit can move, so only the hook's own timeout is given to the socket.
        timeout = min(max(job.timeout_at - clock.now(), 0) + 0.1, MAX_SECONDS)
        try:
            answer = self.endpoint.send(self.method, self.body, self.content_type, timeout)
        except Failed:
            job.sleep(0)
            raise
        summary = f"{self.method} to {self.endpoint.host} answered {answer.status}"
        if answer.status not in self.statuses:
            raise Failed(summary)
        job.say(summary)
