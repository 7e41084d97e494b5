"""The review page's server. It listens on loopback, and answers only under a secret path."""

from __future__ import annotations

import json
import secrets
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any

from flicker.annotation.review.desk import Desk
from flicker.errors import FlickerError, UsageError, reason
from flicker.poses import BONES, JOINT_NAMES

_ASSETS = {"": "text/html", "page.js": "text/javascript", "page.css": "text/css"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_LARGEST_REQUEST = 1 << 20


class ReviewServer(ThreadingHTTPServer):
    """Serves one desk at `url`. A port of 0 takes any free one."""

    def __init__(self, desk: Desk, port: int = 0, labeller: str | None = None) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise FlickerError(f"port {port}: {reason(error)}; choose another") from error
        self.desk, self.labeller, self.secret = desk, labeller, secrets.token_urlsafe(16)
        self.url = f"http://127.0.0.1:{self.server_port}/{self.secret}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser that hangs up is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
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
        self._fail(HTTPStatus.FORBIDDEN, "open the address that `flicker dataset review` printed")
        return None

    def do_GET(self) -> None:
        if (route := self._route()) is None:
            return
        try:
            if route in _ASSETS:
                content = files(__package__).joinpath(route or "page.html").read_bytes()
                self._send(content, f"{_ASSETS[route]}; charset=utf-8")
            elif route == "setup":
                self._json(
                    {"labeller": self.server.labeller, "joints": JOINT_NAMES, "bones": BONES}
                )
            else:
                picture = self.server.desk.picture(int(route.removeprefix("image/")))
                self._send(picture.read_bytes(), "image/jpeg")
        except (KeyError, ValueError):
            self._fail(HTTPStatus.NOT_FOUND, "there is no such page")

    def do_POST(self) -> None:
        if (route := self._route()) is None:
            return
        try:
            self._json(self._answer(route))
        except UsageError as error:
            self._fail(HTTPStatus.BAD_REQUEST, str(error))
        except (FlickerError, OSError) as error:
            self._fail(HTTPStatus.INTERNAL_SERVER_ERROR, reason(error))
        except (KeyError, ValueError, TypeError, AttributeError, OverflowError, RecursionError):
            self._fail(HTTPStatus.BAD_REQUEST, "no such person, or not a label")

    def _answer(self, route: str) -> dict[str, Any]:
        length = int(self.headers.get("Content-Length", ""))
        if self.headers.get_content_type() != "application/json":
            raise UsageError("a request must be JSON")
        if not 0 < length <= _LARGEST_REQUEST:
            raise UsageError("the request is too large")
        asked, desk = json.loads(self.rfile.read(length)), self.server.desk
        if route == "open":
            return desk.open(asked["labeller"], asked.get("person"), set(asked.get("skipped", ())))
        if route == "save":
            return desk.save(asked["labeller"], asked["person"], asked["label"])
        raise UsageError("there is no such page")

    def _fail(self, status: HTTPStatus, message: str) -> None:
        self._json({"error": message}, status)

    def _json(self, answer: dict[str, Any], status: HTTPStatus = HTTPStatus.OK) -> None:
        self._send(json.dumps(answer).encode(), "application/json", status)

    def _send(self, content: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        for name, value in (_HEADERS | {"Content-Type": kind}).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
