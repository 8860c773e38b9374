"""A client for the EC2 instance metadata service (IMDS)."""

from __future__ import annotations

import os
import re
import socket
import time
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPConnection, HTTPException, HTTPMessage
from typing import Any, NamedTuple
from urllib.parse import urlsplit

ENDPOINTS = {"ipv4": "http://169.254.169.254", "ipv6": "http://[fd00:ec2::254]"}
MAX_REPLY = 64 * 1024
LATEST_TIME = 2**37
TOKEN_SECONDS = 21600
TOKENLESS_SECONDS = 60
# The answers to the token call that botocore, too, reads as "IMDSv2 is not supported here".
NO_TOKENS = (403, 404, 405)


class ImdsError(Exception):
    """IMDS gave no usable answer. `status` is None unless a whole reply arrived."""

    def __init__(self, message: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


class Reply(NamedTuple):
    body: str
    date: float  # AWS's clock when it answered; ours if it did not say


def http_time(text: str) -> float | None:
    """Seconds since the epoch for a date such as `8 May 2020 16:00:00 GMT`, in any locale."""
    try:
        parts = parsedate_tz(text)
        seconds = float(mktime_tz(parts)) if parts else -1
    except (ValueError, OverflowError, IndexError):
        return None
    return seconds if 0 <= seconds < LATEST_TIME else None


def resolve_endpoint(endpoint: str | None = None) -> tuple[str, int]:
    """The host and port to ask: as given, else as AWS's variables say, else the standard one."""
    endpoint = (endpoint or os.environ.get("AWS_EC2_METADATA_SERVICE_ENDPOINT", "")).strip()
    if not endpoint:
        mode = os.environ.get("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "").strip().lower() or "ipv4"
        if mode not in ENDPOINTS:
            raise ValueError(f"AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE must be IPv4 or IPv6, not {mode!r}")
        endpoint = ENDPOINTS[mode]
    try:
        url = urlsplit(endpoint if "://" in endpoint else f"http://{endpoint}")
        bare = url.path.strip("/") in ("", "latest", "latest/meta-data")
        if url.scheme == "http" and bare and url.hostname and re.fullmatch(r"[\w.:%-]+", url.hostname, re.ASCII):
            return url.hostname, url.port or 80
    except ValueError:
        pass
    raise ValueError("the IMDS endpoint must look like http://HOST or http://HOST:PORT")


class _BoundedSocket(socket.socket):
    """Bounds a whole reply. A plain timeout bounds each read only, so a trickle would never end."""

    give_up_at = 0.0
    received = 0

    def recv_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> int:
        left = self.give_up_at - time.monotonic()
        if left <= 0:
            raise TimeoutError("timed out")
        self.settimeout(left)
        count = super().recv_into(buffer, nbytes, flags)
        self.received += count
        if self.received > MAX_REPLY:
            raise HTTPException(f"the reply is larger than {MAX_REPLY} bytes")
        return count


class Imds:
    """Reads items under /latest/meta-data/. It uses no proxy and follows no redirect."""

    def __init__(self, endpoint: str | None = None, timeout: float = 1.5) -> None:
        self.host, self.port = resolve_endpoint(endpoint)
        self.timeout = timeout
        self.requests = 0
        self.date = ""  # the Date header of the last good reply
        self._headers: dict[str, str] = {}
        self._renew_at = 0.0

    @property
    def endpoint(self) -> str:
        return f"http://[{self.host}]:{self.port}" if ":" in self.host else f"http://{self.host}:{self.port}"

    def get(self, path: str) -> Reply | None:
        """The item at `path`, or None if IMDS says that there is none."""
        target = f"/latest/meta-data/{path}"
        if time.monotonic() >= self._renew_at:
            self._renew_token()
        status, headers, body = self._request("GET", target, self._headers)
        if status == 401:  # Tokens can die early, for one across a hibernation.
            self._renew_token()
            status, headers, body = self._request("GET", target, self._headers)
        if status not in (200, 404):
            raise _refusal(path, status, headers)
        self.date = headers.get("Date", "")
        return Reply(body.strip(), http_time(self.date) or time.time()) if status == 200 else None

    def _renew_token(self) -> None:
        self._renew_at = 0.0
        ttl = {"X-aws-ec2-metadata-token-ttl-seconds": str(TOKEN_SECONDS)}
        status, headers, body = self._request("PUT", "/latest/api/token", ttl)
        if status == 200 and re.fullmatch(r"[!-~]{1,1024}", body.strip()):
            self._headers, lifetime = {"X-aws-ec2-metadata-token": body.strip()}, TOKEN_SECONDS - 600
        elif status == 200:
            raise ImdsError("the token call answered with something that is not a token")
        elif status in NO_TOKENS and os.environ.get("AWS_EC2_METADATA_V1_DISABLED", "").lower() != "true":
            self._headers, lifetime = {}, TOKENLESS_SECONDS
        else:
            raise _refusal("the token call", status, headers)
        self._renew_at = time.monotonic() + lifetime

    def _request(self, method: str, target: str, headers: dict[str, str]) -> tuple[int, HTTPMessage, str]:
        self.requests += 1
        connection = HTTPConnection(self.host, self.port)
        try:
            # Real IMDS closes each connection, so there is none to keep.
            with _BoundedSocket(socket.AF_INET6 if ":" in self.host else socket.AF_INET) as sock:
                sock.give_up_at = time.monotonic() + self.timeout
                sock.settimeout(self.timeout)
                sock.connect((self.host, self.port))
                connection.sock = sock
                connection.request(method, target, headers=headers)
                with connection.getresponse() as reply:
                    body = reply.read(MAX_REPLY)
                    if reply.length:
                        raise HTTPException("the reply stopped short")
                    return reply.status, reply.headers, body.decode("utf-8-sig", "replace")
        except (OSError, HTTPException, ValueError) as error:
            # Subclasses of HTTPException quote what arrived, which may be a token.
            safe = isinstance(error, OSError) or error.__class__ is HTTPException
            raise ImdsError(f"no answer from {self.endpoint}: {error if safe else 'the reply is not HTTP'}") from None


def _refusal(what: str, status: int, headers: HTTPMessage) -> ImdsError:
    hint = {403: " (is IMDS turned off for this instance?)", 429: " (throttled)"}.get(status, "")
    wait = headers.get("Retry-After", "").strip()
    return ImdsError(f"{what} answered HTTP {status}{hint}", status, float(wait) if wait.isdecimal() else 0)
