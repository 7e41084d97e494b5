"""The requests of the labelling page."""

from __future__ import annotations

from typing import Any

from flicker.annotation.review import views
from flicker.annotation.review.adding import Poser
from flicker.annotation.review.images import NearbyFrames, frame_file, thumbnail
from flicker.annotation.review.session import ReviewSession
from flicker.annotation.serving.server import PageServer
from flicker.errors import UsageError


class ReviewServer(PageServer):
    """Serves one session."""

    malformed = "no such person, or not a label"

    def __init__(self, session: ReviewSession, port: int = 0, labeller: str | None = None) -> None:
        super().__init__(__package__, port)
        self.session, self.labeller = session, labeller
        self.nearby, self.poser = NearbyFrames(), Poser()

    def get(self, route: str) -> bytes | dict[str, Any]:
        if route == "setup":
            return views.setup(self.session) | {
                "labeller": self.labeller,
                "command": "flicker dataset review",
            }
        return self._picture(*route.split("/"))

    def _picture(self, kind: str, number: str, offset: str = "0") -> bytes:
        workspace = self.session.dataset.workspace
        person = workspace.people[int(number)]
        if kind == "nearby":
            return self.nearby.get(workspace, person, int(offset))
        if kind == "thumbnail":
            return thumbnail(workspace, person)
        if kind == "image":
            return frame_file(workspace, person).read_bytes()
        raise KeyError(kind)

    def post(self, route: str, asked: dict[str, Any]) -> dict[str, Any]:
        session = self.session
        if route == "add":  # posing may take seconds, so other labellers must not wait for it
            workspace, frame = session.dataset.workspace, session.dataset.instance(asked["person"])
            asked["missed"] = self.poser.pose(workspace, frame, asked["neck"], asked["hips"])
        with self.lock, session.transaction():
            return _act(session, route, asked) | {"progress": session.progress(asked["labeller"])}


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
