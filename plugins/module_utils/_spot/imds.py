"""A client for the EC2 instance metadata service (IMDS)."""

from __future__ import annotations

import io
import os
import re
import socket
import struct
import time
from http.client import HTTPException, HTTPResponse, IncompleteRead
from types import SimpleNamespace
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from .times import http_time

ENDPOINTS = {"ipv4": "http://169.254.169.254", "ipv6": "http://[fd00:ec2::254]"}
MAX_REPLY = 64 * 1024
TOKEN_SECONDS = 21600
TOKEN_REQUEST = f"X-aws-ec2-metadata-token-ttl-seconds: {TOKEN_SECONDS}\r\nContent-Length: 0\r\n"
TOKENLESS_SECONDS = 60  # between tries for a token, while reading without one works


class ImdsError(Exception):
    """IMDS gave no usable answer. `status` is None unless a whole reply arrived."""

    def __init__(self, message: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after

    def copy(self) -> ImdsError:
        """One with no traceback. An error that one of its own frames holds is a cycle, which keeps the reply alive."""
        return ImdsError(str(self), self.status, self.retry_after)


class Unreachable(ImdsError):
    """Not even a connection could be made."""


class Reply(NamedTuple):
    body: str
    date: float  # AWS's clock when it answered; ours if it did not say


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


class _Response(NamedTuple):
    status: int
    body: str
    date: str
    retry_after: str

    def refusal(self, what: str) -> ImdsError:
        hint = {403: " (is IMDS turned off for this instance?)", 429: " (throttled)"}.get(self.status, "")
        wait = float(self.retry_after) if self.retry_after.isdecimal() else 0
        return ImdsError(f"{what} answered HTTP {self.status}{hint}", self.status, wait)


def _parse(data: bytes, closed: bool) -> _Response | None:
    """None if more of it is still to come."""
    if not closed and not re.search(rb"\n\r?\n", data):
        return None
    received: Any = SimpleNamespace(makefile=lambda mode: io.BytesIO(data))
    reply = HTTPResponse(received)
    reply.begin()
    ends_with_the_connection = reply.length is None and not reply.chunked
    try:
        body = reply.read(MAX_REPLY)
        whole = closed if ends_with_the_connection else not reply.length
    except IncompleteRead:
        body, whole = b"", False
    if closed and not whole:
        raise HTTPException("the reply stopped short")
    date, retry_after = (reply.headers.get(name, "").strip() for name in ("Date", "Retry-After"))
    return _Response(reply.status, body.decode("utf-8-sig", "replace").strip(), date, retry_after) if whole else None


def _limit(sock: socket.SocketType, option: int, seconds: float) -> None:
    """The kernel's own time limit. Python's takes a further system call for each operation."""
    sock.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", int(seconds), max(int(seconds % 1 * 1e6), 1)))


class Imds:
    """Reads items under /latest/meta-data/. It uses no proxy and follows no redirect."""

    def __init__(self, endpoint: str | None = None, timeout: float = 1.5) -> None:
        self.host, self.port = resolve_endpoint(endpoint)
        self.address = f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
        self.endpoint = f"http://{self.address}"
        self._family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        self.timeout = timeout
        self.requests = 0
        self.date = ""  # the Date header of the last good reply
        self._token_header = ""
        self._renew_at = 0.0
        self._last: tuple[object, _Response] | None = None

    def get(self, path: str) -> Reply | None:
        """The item at `path`, which may be absolute, or None if IMDS says that there is none."""
        target = path if path.startswith("/") else f"/latest/meta-data/{path}"
        no_token = self._renew_token() if time.monotonic() >= self._renew_at else None
        response = self._request("GET", target, self._token_header)
        # Tokens can die early, for one across a hibernation.
        if response.status == 401 and (self._token_header or not no_token):
            self._token_header = ""
            no_token = self._renew_token()
            response = self._request("GET", target, self._token_header)
        if response.status not in (200, 404):
            if no_token:
                self._renew_at = 0.0
                raise no_token.copy()
            raise response.refusal(path)
        self.date = response.date
        return Reply(response.body, http_time(self.date) or time.time()) if response.status == 200 else None

    def _renew_token(self) -> ImdsError | None:
        """If no token comes, returns why. The last token, or none at all, may work meanwhile."""
        self._renew_at = 0.0
        try:
            response = self._request("PUT", "/latest/api/token", TOKEN_REQUEST)
            if response.status != 200:
                raise response.refusal("the token call")
            if not re.fullmatch(r"[!-~]{1,1024}", response.body):
                raise ImdsError("the token call answered with something that is not a token")
        except ImdsError as error:
            forbidden = not self._token_header and os.environ.get("AWS_EC2_METADATA_V1_DISABLED", "").lower() == "true"
            if forbidden or isinstance(error, Unreachable) or error.status == 429:
                raise
            self._renew_at = time.monotonic() + TOKENLESS_SECONDS
            return error.copy()
        self._token_header = f"X-aws-ec2-metadata-token: {response.body}\r\n"
        self._renew_at = time.monotonic() + TOKEN_SECONDS - 600
        return None

    def _request(self, method: str, target: str, headers: str) -> _Response:
        self.requests += 1
        give_up_at, connected = time.monotonic() + self.timeout, False
        try:
            sock = socket.SocketType(self._family)  # Real IMDS closes each connection, so there is none to keep.
            try:
                _limit(sock, socket.SO_SNDTIMEO, self.timeout)
                sock.connect((self.host, self.port))
                connected = True
                sock.sendall(f"{method} {target} HTTP/1.1\r\nHost: {self.address}\r\n{headers}\r\n".encode())
                return self._receive(sock, give_up_at)
            finally:
                sock.close()
        except (OSError, HTTPException, ValueError) as error:
            # Subclasses of HTTPException quote what arrived, which may be a token.
            safe = isinstance(error, OSError) or error.__class__ is HTTPException
            why = "timed out" if isinstance(error, BlockingIOError) else str(error) if safe else "the reply is not HTTP"
            raise (ImdsError if connected else Unreachable)(f"no answer from {self.endpoint}: {why}") from None

    def _receive(self, sock: socket.SocketType, give_up_at: float) -> _Response:
        data = b""
        while (left := give_up_at - time.monotonic()) > 0:  # A limit on each read alone would not end a trickle.
            _limit(sock, socket.SO_RCVTIMEO, left)
            more = sock.recv(4096)
            data += more
            if len(data) > MAX_REPLY:
                raise HTTPException(f"the reply is larger than {MAX_REPLY} bytes")
            # Nearly every reply repeats the last but for its date, and parsing would be most of a poll's cost.
            before, _name, rest = data.partition(b"\r\nDate: ")
            date, _end, after = rest.partition(b"\r\n")
            if self._last and self._last[0] == (before, after):
                status, body, _date, retry_after = self._last[1]
                return _Response(status, body, date.decode("latin-1"), retry_after)
            if response := _parse(data, closed=not more):
                self._last = ((before, after), response) if more and response.date == date.decode("latin-1") else None
                return response
        raise TimeoutError("timed out")
