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

from flicker.annotation.review import views
from flicker.annotation.review.adding import Poser
from flicker.annotation.review.images import NearbyFrames, frame_file, thumbnail
from flicker.annotation.review.session import Conflict, ReviewSession
from flicker.errors import FlickerError, UsageError, reason

_CONTENT_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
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
_MAX_REQUEST_BYTES = 1 << 20


class ReviewServer(ThreadingHTTPServer):
    """Serves one session at `url`. A port of 0 takes any free one."""

    request_queue_size = 64

    def __init__(self, session: ReviewSession, port: int = 0, labeller: str | None = None) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise FlickerError(f"port {port}: {reason(error)}; choose another") from error
        self.session, self.labeller, self.secret = session, labeller, secrets.token_urlsafe(16)
        self.lock, self.nearby, self.poser = threading.Lock(), NearbyFrames(), Poser()
        self.url = f"http://127.0.0.1:{self.server_port}/{self.secret}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Print nothing when a browser closes a connection early."""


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
                kind = _CONTENT_TYPES[PurePath(name).suffix]
                self._send(_ASSETS[name].read_bytes(), f"{kind}; charset=utf-8")
            elif route == "setup":
                self._json(views.setup(session) | {"labeller": self.server.labeller})
            else:
                self._send(self._picture(*route.split("/")), "image/jpeg")
        except FlickerError as error:
            self._fail(HTTPStatus.NOT_FOUND, str(error))
        except (KeyError, ValueError, TypeError):
            self._fail(HTTPStatus.NOT_FOUND, "there is no such page")

    def _picture(self, kind: str, number: str, offset: str = "0") -> bytes:
        workspace = self.server.session.dataset.workspace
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
        except Conflict as error:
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
        if not 0 < length <= _MAX_REQUEST_BYTES:
            raise UsageError("the request is too large")
        asked = json.loads(self.rfile.read(length))
        session = self.server.session
        if route == "add":  # posing may take seconds, so other labellers must not wait for it
            workspace, frame = session.dataset.workspace, session.dataset.instance(asked["person"])
            asked["missed"] = self.server.poser.pose(workspace, frame, asked["neck"], asked["hips"])
        with self.server.lock, session.transaction():
            return _act(session, route, asked) | {"progress": session.progress(asked["labeller"])}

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


def _act(session: ReviewSession, route: str, asked: dict[str, Any]) -> dict[str, Any]:
    labeller, person = asked["labeller"], asked.get("person")
    match route:
        case "next":
            people = session.upcoming(labeller, asked["skipped"], asked["listed"], asked["show"])
            if (person := session.open_first(labeller, people)) is None:
                return {"person": None}
            return {
                "person": views.person(session, labeller, person),
                "preload": next(people, None),
            }
        case "open" | "add":
            person = session.add(labeller, asked["missed"]) if route == "add" else asked["person"]
            holder = session.open(labeller, person)
            return {"person": views.person(session, labeller, person) | {"holder": holder}}
        case "save":
            label, revision = asked["label"], asked.get("revision")
            return {"revision": session.save(labeller, asked["person"], label, revision)}
        case "leave":
            session.leave(labeller, person)
            return {}
        case "list":
            return {"ids": views.listing(session, labeller, asked["show"], asked["film"])}
        case "rows":
            return {"rows": [views.row(session, labeller, each) for each in asked["people"]]}
    raise UsageError("there is no such page")
