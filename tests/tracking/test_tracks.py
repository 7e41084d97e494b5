import itertools

import numpy as np
import pytest

import flicker
from flicker.features.appearance import APPEARANCE_SHAPE
from flicker.poses import torso_of
from flicker.skeleton import FACE, UPPER_BODY
from flicker.tracking.film import track_film
from flicker.tracking.rows import FRAME_ROW, Stretch, person_row
from flicker.tracking.tracker import Tracker, observations
from tests.support.films import encode, scenery, walkers
from tests.support.models import STANDING


def seen(time, necks, heights, appearances):
    return observations(
        np.full(len(heights), time), np.reshape(necks, (-1, 2)), heights, appearances
    )


def film_of(joints, evidence=5.0, rate=24, skeleton=UPPER_BODY):
    """Rows with one person in each frame."""
    frames, people = np.zeros(len(joints), FRAME_ROW), np.zeros(len(joints), person_row(skeleton))
    frames["index"] = people["frame"] = range(len(joints))
    frames["time"], frames["selected"] = frames["index"] / rate, True
    frames["width"], frames["height"] = 400, 300
    people["joints"], people["torso"], people["evidence"] = joints, torso_of(joints), evidence
    people["confidence"], people["modes"], people["armlets"] = 0.9, (1, 2), (3, 4)
    return Stretch(frames, people)


def tracked(*stretches, skeleton=UPPER_BODY):
    blocks = list(track_film(stretches, skeleton, smooth=True))
    people = np.concatenate([stretch.people for stretch, _ in blocks])
    return people, np.concatenate([joints for _, joints in blocks])


def standing(count):
    return np.repeat(STANDING[None], count, 0)


def test_two_people_keep_their_tracks_through_a_crossing_and_misses(rng):
    tracker, owners = Tracker(), {}
    colours = rng.integers(256, size=(2, *APPEARANCE_SHAPE))
    for index in range(100):
        necks = np.array([[100 + 4 * index, 200], [500 - 4 * index, 205]]) + rng.normal(0, 3, 2)
        hidden = abs(necks[0, 0] - necks[1, 0]) < 40
        shown = [p for p in rng.permutation(2) if rng.random() > 0.15 and not (p and hidden)]
        people = seen(index / 24, necks[shown], rng.normal(100, 5, len(shown)), colours[shown])
        for person, track in zip(shown, tracker.follow(people, index / 24), strict=True):
            assert owners.setdefault(track, person) == person
    assert len(owners) == 2


def test_a_long_absence_or_a_leap_starts_a_new_track_and_a_flash_does_not():
    tracker = Tracker()

    def see(time, *xs, light=0):
        colours = np.full((len(xs), *APPEARANCE_SHAPE), light)
        return tracker.follow(seen(time, [[x, 100] for x in xs], [100] * len(xs), colours), time)

    first = see(0, 100)
    assert see(0.04, 101, light=255) == first
    assert see(0.08, 600) != first
    assert see(0.5, 105) == first
    assert see(1.9) == []
    assert see(2, 105) != first


@pytest.mark.usefixtures("plugins")
def test_someone_in_one_frame_only_is_dropped_and_a_missed_frame_bridged():
    pictures = walkers(20)
    pictures[np.arange(20) != 9, 60:] = scenery(0)[60:]
    pictures[14] = scenery(0)
    people = flicker.run(encode("a.mp4", pictures), detector="squares", workers=0).people
    assert people.frame.tolist() == [index for index in range(20) if index != 14]
    assert not people.track.any()


def test_a_track_that_is_sure_somewhere_keeps_its_unsure_frames():
    evidence = np.full(300, -1.0)
    assert len(tracked(film_of(standing(300), evidence))[0]) == 0
    evidence[40] = 2
    assert len(tracked(film_of(standing(300), evidence))[0]) == 0
    evidence[40:50] = 2
    assert len(tracked(film_of(standing(300), evidence))[0]) == 300


def beside_someone_sure(evidence):
    """How many frames of a second person with this evidence are kept."""
    count = len(evidence)
    film, other = film_of(standing(count)), film_of(standing(count) + 200, evidence).people
    people = np.stack([film.people, other], 1).ravel()
    return len(tracked(Stretch(film.frames, people))[0]) - count


def test_noise_neither_makes_nor_unmakes_a_track_beside_someone_sure(rng):
    noise = rng.normal(0, 0.7, 185)
    assert (beside_someone_sure(noise - 0.8), beside_someone_sure(noise + 0.2)) == (0, 185)


def test_someone_half_hidden_is_kept_if_they_are_clear_for_a_moment():
    evidence = np.full(90, -1.5)
    evidence[40:48] = 2.5
    assert beside_someone_sure(evidence) == 90


def test_frames_far_apart_stand_alone():
    assert len(tracked(film_of(standing(1), 0.1))[0]) == 1
    assert len(tracked(film_of(standing(3), 0.1, rate=0.1))[0]) == 3
    assert len(tracked(film_of(standing(3), -0.1, rate=0.1))[0]) == 0


def test_tracks_do_not_depend_on_how_the_rows_come(rng):
    joints = (
        standing(400)
        + rng.normal(0, 1, (400, *STANDING.shape))
        + 200 * rng.integers(2, size=(400, 1, 1))
    )
    film = film_of(joints, rng.normal(0, 1, 400), rate=rng.choice([2, 24, 60]))
    bounds = [0, *np.unique(rng.integers(1, 400, 60)), 400]
    parts = [film.part(slice(*pair)) for pair in itertools.pairwise(bounds)]
    for found, expected in zip(tracked(*parts), tracked(film), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_misread_sides_are_put_right_in_every_column(rng):
    film, wrong = film_of(standing(200)), np.zeros(200, bool)
    for start in (0, 60, 140):
        wrong[start + rng.integers(8) :][: rng.integers(1, 20)] = True
    people = film.people
    people["confidence"][:, 2] = 0.5
    for name, order in {
        "joints": UPPER_BODY.turned,
        "confidence": UPPER_BODY.turned,
        "modes": [1, 0],
        "armlets": [1, 0],
    }.items():
        people[name][wrong] = people[name][wrong][:, order]
    found, joints = tracked(film)
    np.testing.assert_allclose([joints, found["joints"]], [standing(200)] * 2, atol=0.01)
    assert (found["confidence"][:, 2] == 0.5).all()
    assert (np.hstack([found["modes"], found["armlets"]]) == (1, 2, 3, 4)).all()


def test_one_frame_with_both_sides_on_one_is_no_turn():
    joints = standing(100)
    joints[70:] = joints[70:, UPPER_BODY.turned]
    joints[70, :6] = joints[70, [0, 1, 2] * 2]
    joints[70, 6] = joints[70, 7]
    found = tracked(film_of(joints))[0]["joints"]
    np.testing.assert_allclose(found[71:], standing(29), atol=0.01)


def test_a_person_may_turn_round():
    joints = standing(150)
    joints[..., 0] = (
        100 + (joints[..., 0] - 100) * np.clip((75 - np.arange(150)) / 8, -1, 1)[:, None]
    )
    np.testing.assert_allclose(tracked(film_of(joints))[0]["joints"], joints, atol=0.01)


def test_a_change_of_frame_size_moves_no_joint():
    joints = standing(40)
    joints[20:] = (joints[20:] + 0.5) / 2 - 0.5
    film = film_of(joints)
    film.frames["width"][20:], film.frames["height"][20:] = 200, 150
    people, smooth = tracked(film)
    assert not people["track"].any()
    np.testing.assert_allclose(smooth, joints, atol=0.01)


@pytest.mark.parametrize("rate", [4, 6, 12])
def test_steps_as_wide_as_the_shoulders_swap_no_sides(rate):
    joints = standing(24)
    width = joints[0, 0, 0] - joints[0, 3, 0]
    joints[..., 0] += width * np.resize([0, -1, -1, 0, 1, 1], 24)[:, None]
    np.testing.assert_allclose(tracked(film_of(joints, rate=rate))[0]["joints"], joints, atol=0.01)


@pytest.mark.parametrize(
    ("around", "misread"), [(0.9, 0.9), (0.9, 0.225), (0.2, 0.8)], ids=["shows", "front", "back"]
)
def test_a_corrected_face_is_as_sure_as_in_the_frames_around_it(around, misread):
    joints = standing(60)
    joints[30:34] = joints[30:34, UPPER_BODY.turned]
    film = film_of(joints)
    film.people["confidence"][:, FACE] = around
    film.people["confidence"][30:34, FACE] = misread
    np.testing.assert_allclose(tracked(film)[0]["confidence"][:, FACE], around, atol=0.01)
