import json

import numpy as np
import pandas
import pytest
from PIL import Image

from flicker.rendering.chart import MOST_PEOPLE
from flicker.skeleton import WHOLE_BODY
from tests.support.commands import call
from tests.support.results import STANDING, make_results, person, reaching

LOW, HIGH = (0.47, 1.05), (0.6, -0.4)


@pytest.fixture
def shelf():
    """A host who lifts the left hand from 4 to 6 s, a still guest, and a film with legs."""
    host = person(reaching([(0, LOW), (4, LOW), (5, HIGH), (6, LOW), (8, LOW)]))
    talk = make_results("shelf/talk.poses.h5", [host, person([STANDING] * 200)])
    talk.edit_tracks(names={0: "=host"})
    whole = np.vstack([STANDING, np.zeros((6, 2))])
    make_results("shelf/whole.poses.h5", [person([whole] * 100)], skeleton=WHOLE_BODY)
    return talk


def test_stretches_as_json_csv_and_a_table(shelf):
    rows = call("movements", "shelf", "--json").json
    assert list(rows[0])[:8] == "results film track name hand phase start end".split()
    assert [row["film"] for row in rows] == ["talk.mp4"] * 6 + ["whole.mp4"] * 2
    assert rows[:6] == [vars(stretch) for stretch in shelf.movements()]
    assert call("movements", "shelf", "--track", "=host", "-o", "a.csv").status == 0
    table = pandas.read_csv("a.csv")
    assert (set(table.name), list(table.phase)) == ({"'=host"}, ["rest", "move", "rest", "rest"])
    assert len(call("movements", "shelf").out.splitlines()) == 1 + len(rows)
    assert call("movements", "shelf", "--track=nobody").refused("nobody", status=2)


def test_a_table_by_person(shelf):
    host, guest, _ = call("movements", "shelf", "--by-person", "--json").json
    assert (host["moving"], guest["moving"]) == pytest.approx((0.25, 0), abs=0.03)
    assert (host["per_minute"], guest["handedness"]) == (pytest.approx(7.5), None)
    assert "per minute" in call("movements", "shelf", "--by-person").out


def test_the_picture_shows_a_movement_at_its_time(shelf):
    assert call("movements", shelf.path, "--track=0", "-o", "a.png").status == 0
    picture = np.array(Image.open("a.png"))
    columns = np.flatnonzero((picture[60:] == (0xFF, 0xC2, 0x7A)).all(2).any(0))
    assert (columns[[0, -1]] - 70) / 1040 * 8 == pytest.approx((4, 6), abs=0.2)
    assert call("movements", shelf.path, "-o", "a.png").refused("--overwrite")


def test_a_picture_of_nobody_and_of_a_crowd():
    make_results("none.poses.h5", [], frames=9)
    make_results("crowd.poses.h5", [person([STANDING] * 2)] * (MOST_PEOPLE + 1))
    assert call("movements", "none.poses.h5", "-o", "none.png").status == 0
    assert "--track" in call("movements", "crowd.poses.h5", "-o", "crowd.jpg").err


def test_a_sparsely_sampled_film_is_named_and_the_others_answer(shelf):
    make_results("shelf/sparse.poses.h5", [person([STANDING] * 100)], every=25)
    reply = call("movements", "shelf", "--json")
    assert reply.refused("sparse.poses.h5", "--every")
    assert len(json.loads(reply.out)) == 8
