"""The review page's server. It listens on loopback, and answers only under a secret path."""

from __future__ import annotations

import json
import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from flicker.annotation.review.images import REACH, NearbyFrames, frame_file, thumbnail
from flicker.annotation.review.session import ReviewSession, StaleLabel
from flicker.errors import FlickerError, UsageError, reason
from flicker.poses import BONES
from flicker.skeleton import JOINT_NAMES

_KINDS = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_ASSETS = {file.name: file for file in files(__package__).joinpath("page").iterdir()}
_WRONG_ADDRESS = "this address is no longer valid; open the one that the command last printed"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_LARGEST_REQUEST = 1 << 20


class ReviewServer(ThreadingHTTPServer):
    """Serves one session at `url`. A port of 0 takes any free one."""

    request_queue_size = 64

    def __init__(self, session: ReviewSession, port: int = 0, labeller: str | None = None) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise FlickerError(f"port {port}: {reason(error)}; choose another") from error
        self.session, self.labeller, self.secret = session, labeller, secrets.token_urlsafe(16)
        self.lock, self.nearby = threading.Lock(), NearbyFrames()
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
        self._fail(HTTPStatus.FORBIDDEN, _WRONG_ADDRESS)
        return None

    def do_GET(self) -> None:
        if (route := self._route()) is None:
            return
        session, name = self.server.session, route or "index.html"
        try:
            if name in _ASSETS:
                kind = _KINDS[PurePath(name).suffix]
                self._send(_ASSETS[name].read_bytes(), f"{kind}; charset=utf-8")
            elif route == "setup":
                setup = {"labeller": self.server.labeller, "joints": JOINT_NAMES, "bones": BONES}
                films = sorted(session.workspace.films)
                self._json(setup | {"films": films, "settle": session.settle, "reach": REACH})
            else:
                self._send(self._picture(*route.split("/")), "image/jpeg")
        except FlickerError as error:
            self._fail(HTTPStatus.NOT_FOUND, str(error))
        except (KeyError, ValueError, TypeError):
            self._fail(HTTPStatus.NOT_FOUND, "there is no such page")

    def _picture(self, kind: str, number: str, offset: str = "0") -> bytes:
        workspace = self.server.session.workspace
        person = workspace.people[int(number)]
        if kind == "nearby":
            return self.server.nearby.get(workspace, person, int(offset))
        if kind == "thumbnail":
            return thumbnail(workspace, person)
        if kind == "image":
            return frame_file(workspace, person).read_bytes()
        raise KeyError(kind)

    def do_POST(self) -> None:
        if (route := self._route()) is None:
            return
        try:
            self._json(self._answer(route))
        except StaleLabel as error:
            self._fail(HTTPStatus.CONFLICT, str(error))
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
        asked = json.loads(self.rfile.read(length))
        with self.server.lock:
            self.server.session.refresh()
            answer = _act(self.server.session, route, asked)
            return answer | {"progress": self.server.session.progress(asked["labeller"])}

    def _fail(self, status: HTTPStatus, message: str) -> None:
        """Say why in plain words, which a browser shows as they are."""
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


def _act(session: ReviewSession, route: str, asked: dict[str, Any]) -> dict[str, Any]:
    labeller, person = asked["labeller"], asked.get("person")
    match route:
        case "next":
            found = session.next(labeller, asked["skipped"], person)
            return {"person": found and session.describe(labeller, found)}
        case "open":
            return {"person": session.describe(labeller, asked["person"])}
        case "add":
            added = session.add(asked["person"], asked["neck"], asked["hips"])
            return {"person": session.describe(labeller, added)}
        case "save":
            revision = session.save(
                labeller, asked["person"], asked["label"], asked.get("revision")
            )
            return {"revision": revision}
        case "list":
            return {"ids": session.listing(labeller, asked["show"], asked["film"])}
        case "rows":
            return {"rows": session.rows(labeller, asked["people"])}
    raise UsageError("there is no such page")
