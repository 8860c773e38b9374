"""Sends one message to one webhook or event bus."""

from __future__ import annotations

import json
import os
from typing import Any, NamedTuple

from . import values
from .aws import DENIED, AwsError, Client
from .job import Failed, Job, Record
from .values import ConfigError, Fields
from .web import Endpoint

MAX_TARGETS = 10
MAX_PAUSE = 15.0


class Later(Failed):
    """A failure that may pass."""

    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.seconds = seconds


class Target(NamedTuple):
    endpoint: Endpoint | None
    format: str
    bus: str | None

    @property
    def name(self) -> str:
        return f"notify {self.endpoint.host if self.endpoint else self.bus}"

    def deliver(self, job: Job, message: Record) -> None:
        """Try until it is taken, is refused for good, or the job's time is up."""
        os.nice(5)  # The hooks come first.
        pause = 1.0
        while True:
            try:
                return self._post(self.endpoint, message) if self.endpoint else self._put(job, message)
            except Later as error:
                # Interruptions come in waves, so hosts must not all try again in step.
                wait = error.seconds + pause * (0.5 + os.urandom(1)[0] / 512)
                if wait >= job.seconds_left:
                    raise
                job.say(f"{error}; trying again in {wait:.1f} s")
                job.sleep(wait)
                pause = min(pause * 2, MAX_PAUSE)

    def _post(self, endpoint: Endpoint, message: Record) -> None:
        if self.format == "slack":
            message = {"text": message["text"].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")}
        try:
            answer = endpoint.send("POST", json.dumps(message).encode(), "application/json", 5)
        except Failed as error:
            raise Later(str(error)) from None
        if answer.status in (408, 429) or answer.status >= 500:
            raise Later(f"HTTP {answer.status}", answer.retry_after)
        if answer.status >= 300:
            raise Failed(f"HTTP {answer.status}; check the URL and headers")

    def _put(self, job: Job, message: Record) -> None:
        entry = {"Source": "spotdrain", "DetailType": f"Drain {message['stage'].title()}", "EventBusName": self.bus}
        try:
            reply = Client("events", job.context).call("put_events", Entries=[{**entry, "Detail": json.dumps(message)}])
            if reply.get("FailedEntryCount"):  # The call itself succeeds even so.
                code = reply["Entries"][0].get("ErrorCode", "")
                raise AwsError(f"EventBridge refused the event: {code}", code)
        except AwsError as error:
            if error.code in (*DENIED, "ResourceNotFoundException"):
                raise
            raise Later(str(error)) from None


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
