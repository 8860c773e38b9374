"""Where notifications go: webhooks and event buses."""

from __future__ import annotations

from typing import Any, NamedTuple

from .. import values
from ..errors import ConfigError
from ..system.http_client import Endpoint
from ..values import Fields

MAX_TARGETS = 10


class Target(NamedTuple):
    endpoint: Endpoint | None
    format: str
    bus: str | None

    @property
    def name(self) -> str:
        return f"notify {self.endpoint.host if self.endpoint else self.bus}"


def _target(raw: Any) -> Target:
    fields = Fields({"url": raw} if isinstance(raw, str) else raw, ["url", "format", "headers", "eventbridge"])
    if fields.one_of("url", "eventbridge") == "url":
        endpoint = Endpoint.parse(fields)
        usual = "slack" if endpoint.host == "hooks.slack.com" else "json"
        return Target(endpoint, fields.get("format", values.choice("format", ["json", "slack"]), usual), None)
    if "format" in fields or "headers" in fields:
        raise ConfigError("format and headers go with url, not with eventbridge")
    return Target(None, "json", fields.need("eventbridge", values.line))


def parse_targets(value: Any) -> tuple[Target, ...]:
    if len(values.items(value)) > MAX_TARGETS:
        raise ConfigError(f"the most is {MAX_TARGETS} targets")
    targets = []
    for number, raw in enumerate(values.items(value), 1):
        with values.within(f"item {number}"):
            targets.append(_target(raw))
    return tuple(targets)
