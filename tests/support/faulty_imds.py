"""The simulator, with every way that IMDS is known to go wrong."""

import socket
import struct
import time

from plugins.plugin_utils._watcher.cli.simulator import Handler, Simulator

NOTICE = b'{"action": "terminate", "time": "2030-01-01T00:00:00Z"}'
HEAD = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n"


def status(code, body=None):
    return lambda handler: handler.answer(code, body)


def raw(data):
    return lambda handler: handler.wfile.write(data)


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.rfile.close()
    handler.wfile.close()
    handler.connection.close()


def hang(handler):
    handler.connection.settimeout(30)
    handler.connection.recv(1)  # until the client gives up


def trickle(handler):
    handler.wfile.write(HEAD % 600)
    for _ in range(600):
        handler.wfile.write(b" ")
        handler.wfile.flush()
        time.sleep(0.05)


def endless(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
    for _ in range(10_000):
        handler.wfile.write(b" " * 65536)


FAULTS = {
    **{str(code): status(code) for code in (400, 401, 403, 405, 429, 500, 502, 503, 504)},
    "redirect": raw(b"HTTP/1.1 302 Found\r\nLocation: /elsewhere\r\nContent-Length: 0\r\n\r\n"),
    "reset": reset,
    "hang": hang,
    "trickle": trickle,
    "empty": raw(b""),
    "stops short": raw(HEAD % (len(NOTICE) + 10) + NOTICE),
    "huge": endless,
    "huge length": raw(HEAD % 10**15 + NOTICE),
    "not HTTP": raw(b"SSH-2.0-OpenSSH\r\n"),
    "HTML": status(200, "<html><body>Sign in to continue</body></html>"),
    "other JSON": status(200, '{"instance": "terminate"}'),
    "binary": raw(HEAD % 4 + b"\xff\xfe\x00\x80"),
}


class FaultyHandler(Handler):
    def parse_request(self):
        if not super().parse_request():
            return False
        imds = self.server
        if imds.seen is not None:
            imds.seen.append((self.command, self.path))
        fault = imds.fault
        if fault and imds.fault_path in self.path:
            imds.faults += 1
            answers = fault(self) == "then answer"
            self.wfile.flush()
            if not answers:
                self.close_connection = True
                return False
        return True


class FaultyImds(Simulator):
    handler = FaultyHandler
    fault = None
    fault_path = ""
    faults = 0
    skew = 0
    seen = None  # a list collects (method, path)

    def now(self):
        return time.time() + self.skew

    def fail(self, fault, path=""):
        self.fault_path, self.fault = path, FAULTS.get(fault, fault)

    def heal(self):
        self.fault = None


class OnIpv6(FaultyImds):
    address_family = socket.AF_INET6

    def __init__(self):
        super().__init__()
        self.endpoint = f"http://[::1]:{self.server_address[1]}"

    def server_bind(self):
        self.server_address = ("::1", 0)
        super().server_bind()
