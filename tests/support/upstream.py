"""A real HTTP server that keeps every request it receives, and answers as a test tells it to."""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes
    peer_certificate: dict | None

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return parse_qsl(self.target.partition("?")[2], keep_blank_values=True)

    @property
    def json(self):
        return json.loads(self.body, parse_float=Decimal)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        certificate = self.connection.getpeercert() if hasattr(self.connection, "getpeercert") else None
        self.received = Request(self.command, self.path, self.headers, body, certificate)
        self.server.upstream.handle(self)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_GET

    def reply(self, body=None, status=200, headers=()):
        if not isinstance(body, bytes):
            body = json.dumps({"done": True} if body is None else body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def hang_up(self):
        self.close_connection = True

    def log_message(self, *args):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *args):
        """The gateway hangs up on purpose in many tests."""


class Upstream:
    def __init__(self, tls=None):
        self.requests = []
        self._script = deque()
        self._gates = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.upstream = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.reset()
        self._server.shutdown()
        self._server.server_close()

    @property
    def only_request(self):
        assert len(self.requests) == 1, self.requests
        return self.requests[0]

    def will(self, behave):
        """`behave` gets the handler of the next request that is not yet spoken for."""
        self._script.append(behave)

    def will_reply(self, *args, **options):
        self.will(lambda handler: handler.reply(*args, **options))

    def will_wait(self, *args, **options):
        """The reply is held back until the returned event is set."""
        gate = threading.Event()
        self._gates.append(gate)
        self.will(lambda handler: (gate.wait(120), handler.reply(*args, **options)))
        return gate

    def handle(self, handler):
        self.requests.append(handler.received)
        behave = _Handler.reply
        with suppress(IndexError):
            behave = self._script.popleft()
        behave(handler)

    def reset(self):
        self.requests.clear()
        self._script.clear()
        while self._gates:
            self._gates.pop().set()
