"""The review page's server, without a browser."""

import json
from http.client import HTTPConnection
from pathlib import Path

import pytest

from flicker.annotation.labels import Labels, key_of
from flicker.annotation.review.session import ReviewSession
from tests.support.browser import serving
from tests.support.commands import reply_of, spawn
from tests.support.datasets import write_workspace

ACCEPTED = {"status": "accepted", "reason": "", "joints": {"nose": [1, 2]}}


@pytest.fixture
def workspace():
    return write_workspace(Path("set"))


def label_on_disk(person, name):
    return Labels(Path("set")).by_person().get(person, {}).get(key_of(name))


def test_a_dataset_without_room_for_leases_can_be_looked_at(workspace):
    workspace.work.write_text("not a folder")
    session = ReviewSession(workspace)
    with session.transaction():
        assert session.open_first("a", session.upcoming("a")) == 4


def test_the_command_serves_on_loopback(workspace):
    process = spawn("dataset", "review", "set", "--no-browser", "--settle")
    try:
        _, _, host, secret, _ = process.stdout.readline().split("/")
        assert host.startswith("127.0.0.1:")
        (connection := HTTPConnection(host)).request("GET", f"/{secret}/setup")
        assert json.load(connection.getresponse())["settle"]
    finally:
        process.terminate()
        reply_of(process)


class TestServer:
    @pytest.fixture
    def ask(self, workspace):
        def ask(route, body=None, secret=None, **headers):
            connection = HTTPConnection(*server.server_address)
            headers = {"Content-Type": headers.pop("kind", "application/json")} | headers
            path = f"/{secret or server.secret}/{route}"
            connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            with connection.getresponse() as response:
                return response.status

        with serving("set") as server:
            yield ask

    def test_another_page_cannot_drive_it(self, ask):
        save = {"labeller": "a", "person": 1, "label": ACCEPTED}
        assert ask("save", save, secret="guess") == 403
        assert ask("save", save, Origin="http://other.invalid") == 403
        assert ask("save", save, Host="other.invalid") == 403
        assert ask("save", save, kind="text/plain") == 400
        assert label_on_disk(1, "a") is None
        assert ask("save", save) == 200

    def test_nothing_outside_the_dataset_is_served_or_written(self, ask, workspace):
        Path("private.jpg").write_text("private")
        (link := workspace.picture(workspace.people[2])).unlink()
        link.symlink_to(Path("private.jpg").absolute())
        routes = (
            "image/1",
            "image/2",
            "thumbnail/2",
            "image/../dataset.json",
            "../private.jpg",
            "server.py",
        )
        assert [ask(route) for route in routes] == [200, 404, 404, 404, 404, 404]
        assert ask("save", {"labeller": "../../a", "person": 1, "label": ACCEPTED}) == 200
        assert len(list(Path("set/labels").glob("*/1.json"))) == 1

    @pytest.mark.parametrize(
        "joints", [{"nose": [float("nan"), 1]}, {"tail": [1, 1]}, [1], {"nose": None}]
    )
    def test_a_bad_label_is_refused(self, ask, joints):
        label = ACCEPTED | {"joints": joints}
        assert ask("save", {"labeller": "a", "person": 1, "label": label}) == 400
