import json
import threading
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pytest

from flicker.annotation.labels import Labels, key_of
from flicker.annotation.review.desk import Desk
from flicker.annotation.review.server import ReviewServer
from flicker.annotation.workspace import Workspace
from flicker.datasets import load_dataset
from flicker.modec.arms import TURNED
from flicker.poses import JOINT_NAMES
from tests.support.browser import reviewing
from tests.support.commands import call
from tests.support.datasets import write_workspace
from tests.support.models import STANDING

ACCEPTED = {"status": "accepted", "reason": "", "joints": {"nose": [1, 2]}}


@pytest.fixture
def workspace():
    return write_workspace(Path("set"))


def label_on_disk(person, name):
    return Labels(Path("set")).by_person().get(person, {}).get(key_of(name))


def test_from_clips_to_a_tuned_model(data, chromium):
    assert call("dataset", "build", data / "clips", "-o", "set", "-q").status == 0
    people = Workspace.open(Path("set")).people
    assert call("eval", "set", "-q").refused("model-labelled", "--model-labels")

    with reviewing(chromium, "set", "Ada") as page:
        first = page.person
        assert first == min(people, key=lambda number: people[number].certainty)
        target = people[first].joints[2].round() + np.array([7, -9])
        page.drag("left_wrist", page.pixel_on_screen(target, people[first].size))
    with reviewing(chromium, "set", "Ada") as page:
        assert page.person == first
        shown = page.pixel_on_screen(target, people[first].size)
        assert page.on_screen("left_wrist") == pytest.approx(shown, abs=1)
        page.press("a" * len(people))
        assert page.text("counts").startswith(f"{len(people)} of {len(people)} done")

    assert call("dataset", "merge", "set", "--json").json["reviewed"] == len(people)
    merged = load_dataset(Path("set")).people[first - 1]
    assert merged.joints[2] == pytest.approx(target, abs=0.5)
    assert merged.origin == "labelled by Ada (review)"
    reply = call("train", "set", "-o", "tuned.npz", "--from=default", "--steps=4", "-q")
    assert reply.status == 0, reply.err
    report = call("eval", "set", "--model=tuned.npz", "--json", "-q").json
    assert report["groups"]["elbow"]["accuracy"]["20"] > 70


def test_the_keys(workspace, chromium):
    name = "<b>Zoë</b>"
    with reviewing(chromium, "set", name) as page:
        assert page.text("counts") == f"0 of 4 done; 0 by {name}"
        page.press("s")
        assert list(label_on_disk(4, name).joints.values()) == STANDING[TURNED].tolist()
        page.press("u")
        assert label_on_disk(4, name) is None
        page.press("jjha")
        assert label_on_disk(4, name).joints[JOINT_NAMES[1]] is None
        page.press("n1")
        assert (label_on_disk(3, name), label_on_disk(2, name).reason) == (None, "occluded")
        page.press("u")
        assert (page.person, label_on_disk(2, name)) == (2, None)
        page.server.kill()
        page.server.wait()
        page.press("a")
        assert (page.person, page.text("error")[:9]) == (2, "Not saved")


def test_labellers_share_the_work_across_desks(workspace):
    first, second = Desk(workspace, 1), Desk(workspace, 1)
    assert first.open("a", None, ())["person"]["id"] == 4
    assert second.open("b", None, ())["person"]["id"] == 3
    first.save("a", 4, ACCEPTED)
    assert first.open("a", None, ())["person"]["id"] == 2
    assert second.save("b", 3, ACCEPTED)["progress"] == {"people": 4, "done": 2, "yours": 1}
    assert Desk(workspace, 2).open("B", None, ())["person"]["id"] == 4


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

        with ReviewServer(Desk(workspace, 1)) as server:
            assert server.server_address[0] == "127.0.0.1"
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            yield ask
            server.shutdown()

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
        routes = ("image/1", "image/2", "image/../dataset.json", "../private.jpg", "server.py")
        assert [ask(route) for route in routes] == [200, 404, 404, 404, 404]
        assert ask("save", {"labeller": "../../a", "person": 1, "label": ACCEPTED}) == 200
        assert len(list(Path("set/labels").glob("*/1.json"))) == 1

    @pytest.mark.parametrize("joints", [{"nose": [float("nan"), 1]}, {"tail": [1, 1]}, [1]])
    def test_a_bad_label_is_refused(self, ask, joints):
        label = ACCEPTED | {"joints": joints}
        assert ask("save", {"labeller": "a", "person": 1, "label": label}) == 400
