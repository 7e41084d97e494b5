import tracemalloc

import numpy as np
import pytest
from scipy.ndimage import shift

from flicker.results.layout import TRANSITIONS
from flicker.skeleton import UPPER_BODY
from flicker.tracking.film import track_film
from flicker.tracking.rows import FRAME_ROW, Stretch, person_row
from flicker.tracking.shots.outlines import residual
from flicker.video.changes import measure
from flicker.video.reader import Film
from tests.support.films import scenery

BATTLE_CUTS = {52, 122, 221, 309, 715, 788, 872, 1127, 1203}
BATTLE_CUTS |= {1234, 1246, 1284, 1345, 1378, 1571, 1618, 1650, 1689}
#: Cuts that the clip's list lacks, model-labelled: each joins two different views.
BATTLE_CUTS |= {158, 901, 987, 1157, 1430, 1472, 1525}


def shots_of(thumbnails, rate=24):
    """The first frame of each shot but the first, with its kind of transition."""
    thumbnails = [np.ascontiguousarray(thumbnail, np.uint8) for thumbnail in thumbnails]
    rows = np.zeros(len(thumbnails), FRAME_ROW)
    rows["index"], rows["selected"], rows["width"], rows["height"] = range(len(rows)), True, 64, 36
    rows["time"], (rows["change"], rows["outline"]) = rows["index"] / rate, measure(thumbnails)
    blocks = track_film(
        [Stretch(rows, np.empty(0, person_row(UPPER_BODY)))], UPPER_BODY, smooth=False
    )
    frames = np.concatenate([stretch.frames for stretch, _ in blocks])
    firsts = np.flatnonzero(np.diff(frames["shot"], prepend=0)).tolist()
    return {first: TRANSITIONS[frames["transition"][first]] for first in firsts}


def pan(seed, count, speed=1):
    wide = scenery(seed, 2 * (64 + int(count * speed)), 72)[::2, ::2]
    return np.stack([wide[:, int(i * speed) :][:, :64] for i in range(count)])


def ramp(count, start, length):
    return np.clip((np.arange(count) - start) / length, 0, 1)[:, None, None, None]


def test_cuts_are_found_between_moving_shots(rng):
    lengths, seeds = rng.integers(8, 60, 4), rng.permutation(99)
    film = np.concatenate(
        [pan(seed, n, rng.integers(4)) for n, seed in zip(lengths, seeds[:4], strict=True)]
    )
    assert shots_of(film) == dict.fromkeys(np.cumsum(lengths)[:-1].tolist(), "cut")


@pytest.mark.parametrize("length", [1, 2, 6])
def test_a_flash_begins_no_shot(length):
    film = pan(0, 60, 0 if length > 2 else 1)
    film[45 : 45 + length] = 250
    assert shots_of(film) == {}


def test_a_high_speed_film_has_its_cuts_and_no_flash_in_little_memory():
    film = np.concatenate([pan(1, 800, 0), pan(2, 400, 0)])
    film[300:400] = 250
    assert shots_of(film[750:850]) == {50: "cut"}  # which compiles the kernels
    tracemalloc.start()
    try:
        assert shots_of(film, rate=2000) == {800: "cut"}
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_fast_pans_and_changes_of_light_begin_no_shot():
    dimmed = pan(0, 60, 0) * (1 - 0.7 * ramp(60, 20, 10))
    assert shots_of(pan(0, 60, speed=12)) == shots_of(pan(0, 90)) == shots_of(dimmed) == {}


def test_a_dissolve_begins_a_shot_near_its_middle(rng):
    start, length = rng.integers(20, 70), rng.integers(8, 40)
    share = ramp(130, start, length)
    ((first, kind),) = shots_of(pan(1, 130, 0) * (1 - share) + pan(2, 130, 0) * share).items()
    assert kind == "dissolve"
    assert abs(first - start - length / 2) <= length / 4


@pytest.mark.parametrize("black", [1, 150])
def test_only_a_fade_between_two_pictures_begins_a_shot(black):
    one, other = (pan(seed, 60, 0.2) * ramp(60, 2, 12) * ramp(60, 1, 12)[::-1] for seed in (1, 2))
    ((first, kind),) = shots_of([*one, *[0 * one[0]] * black, *other]).items()
    assert kind == "fade"
    assert 60 + black <= first < 60 + black + 8


def repeated(pictures, rate):
    """A film at 60 frames a second, and which picture each of its frames shows."""
    shown = np.arange(len(pictures) * 60 // rate) * rate // 60
    return pictures[shown], shown


def figure(places, seed=0):
    """A textured figure at each of these places before a still, dark scene."""
    film = pan(seed, len(places), 0) / 20
    body, columns = pan(9, 1)[0, 8:] * 1.4, np.arange(64)
    for picture, place in zip(film, places, strict=True):
        cover = np.clip(6 - abs(columns - place), 0, 1)[:, None]
        picture[8:] += cover * (shift(body, (0, place - 32, 0), order=1) - picture[8:])
    return film.clip(0, 255)


@pytest.mark.parametrize("rate", [6, 12, 24])
def test_repeated_frames_change_no_cut(rate, rng):
    one, fast, other = (pan(seed, 25, 6) for seed in rng.permutation(99)[:3])
    film = np.concatenate([one[[0] * 25], fast[np.arange(-7, 18).clip(0, 10)], other[[0] * 25]])
    pictures, shown = repeated(film, rate)
    noisy = (pictures + rng.integers(-1, 2, pictures.shape)).clip(0, 255)
    assert [shown[first] for first in shots_of(noisy, 60)] == list(shots_of(film, rate)) == [25, 50]


def test_a_short_still_shot_is_no_repeated_frame():
    film = np.concatenate([pan(seed, count, 0) for seed, count in enumerate([30, 5, 30])])
    assert shots_of(film) == {30: "cut", 35: "cut"}


@pytest.mark.parametrize("rate", [15, 30])
def test_a_sudden_fast_pan_begins_no_shot(rate, rng):
    wide = scenery(rng.integers(99), 400, 72)[::2, ::2]
    lefts = np.cumsum([0] * 20 + [9, 12, 9] + [0] * 20)
    assert shots_of([wide[:, left : left + 64] for left in lefts], rate) == {}


def test_someone_who_sways_makes_no_dissolve():
    assert shots_of(figure(32 + 3 * np.sin(np.arange(120) / 12))) == {}


@pytest.mark.parametrize("axis", [0, 1])
def test_a_wipe_begins_a_shot_near_its_middle(axis, rng):
    start, length = rng.integers(20, 70), rng.integers(10, 36)
    order = np.indices((36, 64, 1))[axis] / (36, 64)[axis]
    film = np.where(order < ramp(130, start, length), pan(2, 130, 0), pan(1, 130, 0))
    ((first, kind),) = shots_of(film).items()
    assert kind == "wipe"
    assert abs(first - start - length / 2) <= length / 4


def test_a_jump_cut_begins_a_shot_but_a_subtitle_does_not():
    places = 30 + np.sin(np.arange(60) / 5) / 2
    assert shots_of(figure(places + 5 * (np.arange(60) >= 30))) == {30: "cut"}
    subtitled = figure(places)
    subtitled[30:, 30:34, 10:54:2] = 255
    assert shots_of(subtitled) == {}


def test_the_residual_ignores_shifts_and_lighting_but_not_another_scene(rng):
    one, other = (
        scenery(seed, 6 * 30, 6 * 16)[::6, ::6, 0].astype(np.float32)
        for seed in rng.permutation(99)[:2]
    )
    down, across = rng.integers(3), rng.integers(7)
    moved = 0.7 * one[down : down + 12, across : across + 21] + 20
    assert residual(one[:12, :21].copy(), moved) < 0.03
    assert residual(one[:12, :21].copy(), other[:12, :21].copy()) > 0.12


def test_an_action_scene_has_the_same_cuts_when_repeated_to_60_frames_a_second(data):
    with Film(data / "clips" / "tos_battle_cuts.webm") as film:
        thumbnails = np.array([frame.thumbnail() for frame in film.frames()])
    pictures, shown = repeated(thumbnails, 24)
    assert set(shots_of(thumbnails)) == set(shown[list(shots_of(pictures, 60))]) == BATTLE_CUTS
