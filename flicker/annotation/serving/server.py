"""A server for one page. It listens on loopback, and answers only under a secret path."""

from __future__ import annotations

import json
import secrets
import sys
import threading
import webbrowser
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from flicker.errors import FlickerError, UsageError, reason

_CONTENT_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_WRONG_ADDRESS = "this address is no longer valid; open the one that the command last printed"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_MAX_REQUEST_BYTES = 1 << 20


class Conflict(FlickerError):
    """A change was refused because of another user's or another tab's work."""


class PageServer(ThreadingHTTPServer):
    """Serves the folder `page` of a package at `url`. A port of 0 takes any free one.

    Attributes:
        lock: For a subclass to hold while it reads or changes what the page edits.
    """

    request_queue_size = 64
    #: What to answer to a request that has the wrong shape.
    malformed = "that is not a request of this page"

    def __init__(self, package: str, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise FlickerError(f"port {port}: {reason(error)}; choose another") from error
        folders = (files(each).joinpath("page") for each in (__package__, package))
        self.assets = {file.name: file for folder in folders for file in folder.iterdir()}
        self.secret, self.lock = secrets.token_urlsafe(16), threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/{self.secret}/"

    def get(self, route: str) -> bytes | dict[str, Any]:
        """Answer a GET request with a JPEG or with JSON. Raises `KeyError` if there is none."""
        raise NotImplementedError

    def post(self, route: str, asked: dict[str, Any]) -> dict[str, Any]:
        """Answer a POST request."""
        raise NotImplementedError

    def serve_until_stopped(self, *, browser: bool) -> None:
        """Print the address, open it in a browser if asked, and serve until Ctrl-C."""
        print(self.url, flush=True)
        print("flicker: every edit is saved at once; stop with Ctrl-C", file=sys.stderr)
        if browser:
            threading.Thread(target=webbrowser.open, args=[self.url], daemon=True).start()
        with suppress(KeyboardInterrupt):
            self.serve_forever()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Print nothing when a browser closes a connection early."""


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    timeout = 30

    def log_message(self, *_: Any) -> None:
        """Requests aren't logged: their paths hold the secret."""

    def _route(self) -> str | None:
        """The path below the secret, or None after refusing a request from anywhere else."""
        host, (secret, slash, route) = self.headers.get("Host", ""), self.path[1:].partition("/")
        if (
            host.partition(":")[0] in ("127.0.0.1", "localhost")
            and self.headers.get("Origin") in (None, f"http://{host}")
            and slash
            and secrets.compare_digest(secret.encode(), self.server.secret.encode())
        ):
            return route.partition("?")[0]
        self._fail(HTTPStatus.FORBIDDEN, _WRONG_ADDRESS)
        return None

    def do_GET(self) -> None:
        if (route := self._route()) is None:
            return
        name = route or "index.html"
        try:
            if name in self.server.assets:
                kind = _CONTENT_TYPES[PurePath(name).suffix]
                self._send(self.server.assets[name].read_bytes(), f"{kind}; charset=utf-8")
            elif isinstance(answer := self.server.get(route), bytes):
                self._send(answer, "image/jpeg")
            else:
                self._json(answer)
        except FlickerError as error:
            self._fail(HTTPStatus.NOT_FOUND, str(error))
        except (KeyError, ValueError, TypeError):
            self._fail(HTTPStatus.NOT_FOUND, "there is no such page")

    def do_POST(self) -> None:
        if (route := self._route()) is None:
            return
        try:
            self._json(self._answer(route))
        except Conflict as error:
            self._fail(HTTPStatus.CONFLICT, str(error))
        except UsageError as error:
            self._fail(HTTPStatus.BAD_REQUEST, str(error))
        except (FlickerError, OSError) as error:
            self._fail(HTTPStatus.INTERNAL_SERVER_ERROR, reason(error))
        except (KeyError, ValueError, TypeError, AttributeError, OverflowError, RecursionError):
            self._fail(HTTPStatus.BAD_REQUEST, self.server.malformed)

    def _answer(self, route: str) -> dict[str, Any]:
        length = int(self.headers.get("Content-Length", ""))
        if self.headers.get_content_type() != "application/json":
            raise UsageError("a request must be JSON")
        if not 0 < length <= _MAX_REQUEST_BYTES:
            raise UsageError("the request is too large")
        return self.server.post(route, json.loads(self.rfile.read(length)))

    def _fail(self, status: HTTPStatus, message: str) -> None:
        """Send an error as plain text, which is readable in the page and on its own."""
        self._send(message.encode(errors="replace"), "text/plain; charset=utf-8", status)

    def _json(self, answer: dict[str, Any]) -> None:
        self._send(json.dumps(answer).encode(), "application/json")

    def _send(self, content: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        for name, value in (_HEADERS | {"Content-Type": kind}).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
