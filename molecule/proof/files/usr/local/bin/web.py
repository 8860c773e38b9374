#!/usr/bin/python3
"""web.py PORT: answers /sleep/SECONDS with its port, after that long. SIGTERM ends it at once."""

import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/sleep/"):
            time.sleep(float(self.path.removeprefix("/sleep/")))
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(sys.argv[1].encode())


ThreadingHTTPServer.request_queue_size = 128
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
