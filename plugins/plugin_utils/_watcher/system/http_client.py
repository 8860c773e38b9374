"""HTTP requests to users' own endpoints. URLs and headers are secrets: messages show the host alone."""

from __future__ import annotations

import os
import re
import socket
import threading
import time
from binascii import b2a_base64
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import quote, unquote_to_bytes, urlsplit

from ....module_utils._spot.times import http_time
from ..errors import ConfigError, Failed, is_shortage
from ..values import Fields, line, text_map

_headers = text_map(r"[\w!#$%&'*+.^`|~-]+", line)
_loading = threading.Lock()


class Unanswered(Failed):
    """The request was sent, and may have been carried out."""


class Answer(NamedTuple):
    status: int
    retry_after: float


class Endpoint(NamedTuple):
    url: str
    host: str
    headers: dict[str, str]

    @classmethod
    def parse(cls, fields: Fields) -> Endpoint:
        """From the keys `url` and `headers`."""
        written = fields.need("url", line)
        headers = fields.get("headers", _headers, dict[str, str]())
        try:
            url = urlsplit(written)
            valid = url.scheme in ("http", "https") and url.port != 0 and not re.search(r"\s", url.netloc)
        except ValueError:
            valid = False
        if not valid or not url.hostname:
            raise ConfigError("url: expected http://HOST/... or https://HOST/...")
        login, _at, address = url.netloc.rpartition("@")
        if login:
            headers = {"Authorization": f"Basic {b2a_base64(unquote_to_bytes(login)).decode().strip()}", **headers}
        rest = quote(f"{url.path}?{url.query}".removesuffix("?"), safe="%/?:@!$&'()*+,;=[]")
        return cls(f"{url.scheme}://{address}{rest}", url.hostname, headers)

    def send(self, method: str, body: bytes | None, content_type: str | None, timeout: float) -> Answer:
        """Send one request, by the host's proxy unless it is for this host. A redirect is an answer like any other."""
        with _loading:  # Threads share one copy of OpenSSL and of its certificates.
            import http.client
            import urllib.request

            secure = "https:" in self.url + os.environ.get("http_proxy", "")
            handlers = [urllib.request.HTTPSHandler(context=_tls_context())] if secure else []
        local = re.fullmatch(r"localhost|127\.[\d.]+|0\.0\.0\.0|::1", self.host)
        opener = urllib.request.OpenerDirector()
        for handler in (urllib.request.ProxyHandler({} if local else None), urllib.request.HTTPHandler(), *handlers):
            opener.add_handler(handler)
        defaults = {"User-Agent": "spot-watcher", **({"Content-Type": content_type} if content_type else {})}
        headers: dict[str, Any] = {name: value.encode() for name, value in {**defaults, **self.headers}.items()}
        try:
            with opener.open(urllib.request.Request(self.url, body, headers, method=method), timeout=timeout) as reply:
                wait = reply.headers.get("Retry-After", "").strip()
                seconds = float(wait) if wait.isdecimal() else (http_time(wait) or 0) - time.time()
                return Answer(reply.status, max(seconds, 0))
        except socket.timeout:  # urllib wraps the errors that come before the request has been sent.
            raise Unanswered(f"no answer from {self.host} in {timeout:.0f} s") from None
        except OSError as error:
            reason = getattr(error, "reason", error)
            if isinstance(reason, OSError) and is_shortage(reason):
                raise reason from None
            raise Failed(f"no answer from {self.host}: {reason}") from None
        except (http.client.HTTPException, ValueError) as error:
            raise Failed(f"no answer from {self.host}: {type(error).__name__}") from None


@cache
def _tls_context() -> Any:
    import ssl

    return ssl.create_default_context()
