import numpy as np
import pytest
from PIL import Image

import flicker
from flicker.skeleton import UPPER_BODY
from flicker.video.sample import sample_pictures
from tests.support.results import STANDING, make_results, person, posed

SALUTE = posed(left_elbow=(0.9, -0.1), left_wrist=(0.4, -0.5))
RAISED = posed(elbows=(0.5, -0.55), wrists=(0.55, -1.05))


@pytest.fixture
def shelf():
    """A salute; the same small and far off, its mirror image, a rough one, and an unsure one."""
    make_results("shelf/a@b.poses.h5", [person([STANDING] * 25 + [SALUTE] * 25 + [STANDING] * 25)])
    return make_results(
        "shelf/more/c.poses.h5",
        [
            person([SALUTE] * 25, neck=(50, 60), size=30),
            person([SALUTE[UPPER_BODY.mirrored] * (-1, 1)] * 25, size=150),
            person([posed(left_elbow=(0.9, 0), left_wrist=(0.55, -0.45))] * 25),
            person([SALUTE] * 25, confidence=0.29),
        ],
    )


def scores(**options):
    return {m.track: m.score for m in flicker.find("shelf/more", **options)}


def test_likeness_ignores_place_and_size_and_mirrors_unless_told_not_to(shelf):
    found = scores(like="shelf/a@b.poses.h5@0:01.5")
    assert list(found)[2:] == [2]
    assert [found[0], found[1]] == pytest.approx([1, 1], abs=1e-4)
    unmirrored = scores(like="shelf/a@b.poses.h5@1.5#0", mirror=False)
    assert unmirrored[0] == found[0] > unmirrored[2] > unmirrored.get(1, 0)


def test_a_hit_is_the_stretch_that_is_alike_and_not_the_whole_track(shelf):
    (hit,) = flicker.find("shelf/a@b.poses.h5", like=shelf.at(0))
    assert (hit.start, hit.end) == pytest.approx((1, 2), abs=0.1)


def test_a_fleeting_pose_finds_itself_first(shelf):
    fleeting = make_results("shelf/d.poses.h5", [person([STANDING] * 9 + [RAISED, STANDING])])
    (hit,) = flicker.find("shelf", like=f"{fleeting.path}@0.36", top=1)
    assert (hit.film, hit.frame, hit.score) == ("d.mp4", 9, pytest.approx(1))


def test_the_largest_person_is_meant_unless_a_track_is_named(shelf):
    shelf.edit_tracks(names={2: "a#b@c"})
    for moment, track in (("0.5", 1), ("0.5#0", 0), ("0.5#a#b@c", 2)):
        (hit,) = flicker.find(shelf, like=f"{shelf.path}@{moment}", mirror=False, top=1)
        assert hit.track == track


def test_unsure_joints_of_the_example_are_left_out(shelf):
    pose = flicker.open_results("shelf/a@b.poses.h5").at(30)
    pose.joints[0, 5], pose.confidence[0, 5] = (0, 0), 0.1
    assert scores(like=pose)[0] == pytest.approx(1, abs=1e-4)


def test_a_picture_finds_its_own_shot_and_one_without_a_person_says_so(sample_results):
    pictures = list(sample_pictures())
    pictures[60].save("man.png")
    (hit,) = flicker.find(sample_results, like="man.png", top=1)
    assert 2 <= hit.time < 3
    with pytest.raises(flicker.FlickerError, match="found no person"):
        flicker.find(sample_results, like=np.array(Image.new("RGB", (320, 240), "grey")))


def test_the_best_of_many_films_come_first_and_edits_hold():
    for number, wrist in enumerate((0.3, 0.9, 0.6)):
        pose = posed(elbows=(0.7, -0.1), wrists=(0.7, -wrist))
        make_results(f"shelf/{number}.poses.h5", [person([pose] * 9), person([STANDING] * 9)])
    make_results("shelf/empty.poses.h5", [], frames=9)

    def films(**options):
        return [hit.film for hit in flicker.find("shelf", gesture="Arms raised", **options)]

    assert films() == ["1.mp4", "2.mp4", "0.mp4"]
    assert films(top=np.int64(2)) == ["1.mp4", "2.mp4"]
    flicker.open_results("shelf/1.poses.h5").edit_tracks(drop=0)
    flicker.open_results("shelf/0.poses.h5").edit_tracks(names={0: "host"})
    assert (films(), films(track="host"), films(track=1)) == (["2.mp4", "0.mp4"], ["0.mp4"], [])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "either --gesture or --like"),
        ({"gesture": "arms-spread", "like": "a.png"}, "either --gesture or --like"),
        ({"gesture": "shrug"}, "arms-raised, arms-spread"),
        ({"gesture": ["arms-spread"]}, "no gesture"),
        ({"gesture": "arms-spread", "top": 0}, "--top"),
        ({"gesture": "arms-spread", "top": "5"}, "--top"),
        ({"gesture": "arms-spread", "track": [0, "host"]}, "has the track 'host'"),
        ({"gesture": "arms-spread", "results": None}, "not NoneType"),
        ({"gesture": "arms-spread", "results": "nowhere"}, "no such file"),
        ({"like": 5}, "not int"),
        ({"like": "none.png"}, "none.png: no such file"),
        ({"like": "none.poses.h5@1"}, "none.poses.h5: no such file"),
        ({"like": "a.poses.h5"}, "add the time"),
        ({"like": "a.poses.h5@soon"}, "not a time"),
        ({"like": "a.poses.h5@9"}, "nobody is in the picture at 0:09.0"),
        ({"like": "a.poses.h5@0#1"}, "track 1 is not in the picture"),
        ({"like": "a.poses.h5@0#2"}, "no track '2'"),
        ({"like": "a.poses.h5@2"}, "too little of the person is sure"),
    ],
)
def test_wrong_questions_are_refused(options, words):
    make_results("a.poses.h5", [person([RAISED] * 9), person([RAISED] * 9, 50, confidence=0.1)])
    with pytest.raises(flicker.FlickerError, match=words):
        flicker.find(**{"results": "a.poses.h5"} | options)
