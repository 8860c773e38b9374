"""Sends one message to one webhook or event bus."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping

from ..actions.job import Job
from ..config.targets import Target
from ..errors import Failed
from ..system.aws import DENIED, AwsError, Client
from ..system.http_client import Endpoint

MAX_PAUSE = 15.0

Message = Mapping[str, object]


class Later(Failed):
    """A failure that may pass."""

    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.seconds = seconds


def deliver(target: Target, job: Job, message: Message) -> None:
    """Try until it is taken, is refused for good, or the job's time is up."""
    os.nice(5)  # The hooks come first.
    pause = 1.0
    while True:
        try:
            return _post(target.endpoint, target.format, message) if target.endpoint else _put(target, job, message)
        except Later as error:
            # Interruptions come in waves, so hosts must not all try again in step.
            wait = error.seconds + pause * (0.5 + os.urandom(1)[0] / 512)
            if wait >= job.seconds_left:
                raise
            job.say(f"{error}; trying again in {wait:.1f} s")
            job.sleep(wait)
            pause = min(pause * 2, MAX_PAUSE)


def _post(endpoint: Endpoint, style: str, message: Message) -> None:
    if style == "slack":
        message = {"text": str(message["text"]).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")}
    try:
        answer = endpoint.send("POST", json.dumps(message).encode(), "application/json", 5)
    except Failed as error:
        raise Later(str(error)) from None
    if answer.status in (408, 429) or answer.status >= 500:
        raise Later(f"HTTP {answer.status}", answer.retry_after)
    if answer.status >= 300:
        raise Failed(f"HTTP {answer.status}; check the URL and headers")


def _put(target: Target, job: Job, message: Message) -> None:
    entry = {"Source": "spotdrain", "DetailType": f"Drain {str(message['stage']).title()}", "EventBusName": target.bus}
    try:
        reply = Client("events", job.context).call("put_events", Entries=[{**entry, "Detail": json.dumps(message)}])
        if reply.get("FailedEntryCount"):  # The call itself succeeds even so.
            code = reply["Entries"][0].get("ErrorCode", "")
            raise AwsError(f"EventBridge refused the event: {code}", code)
    except AwsError as error:
        if error.code in (*DENIED, "ResourceNotFoundException"):
            raise
        raise Later(str(error)) from None
