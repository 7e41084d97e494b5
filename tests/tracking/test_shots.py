import numpy as np
import pytest

from flicker.results.layout import TRANSITIONS
from flicker.skeleton import UPPER_BODY
from flicker.tracking.film import track_film
from flicker.tracking.rows import FRAME_ROW, Stretch, person_row
from flicker.video.changes import changes, outline
from flicker.video.reader import Film
from tests.support.films import scenery

BATTLE_CUTS = {52, 122, 221, 309, 715, 788, 872, 1127, 1203}
BATTLE_CUTS |= {1234, 1246, 1284, 1345, 1378, 1571, 1618, 1650, 1689}
#: Cuts that the clip's list lacks, model-labelled: each joins two plainly different scenes.
BATTLE_CUTS |= {158, 901, 987, 1157, 1525}


def shots_of(thumbnails, rate=24):
    """The first frame of each shot but the first, with its kind of transition."""
    thumbnails = [np.ascontiguousarray(thumbnail, np.uint8) for thumbnail in thumbnails]
    rows = np.zeros(len(thumbnails), FRAME_ROW)
    rows["index"], rows["selected"], rows["width"], rows["height"] = range(len(rows)), True, 64, 36
    rows["time"], rows["outline"] = rows["index"] / rate, [outline(t) for t in thumbnails]
    rows["changes"] = [changes(t, thumbnails[:i][::-1]) for i, t in enumerate(thumbnails)]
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


def test_cuts_of_an_action_scene(data):
    with Film(data / "clips" / "tos_battle_cuts.webm") as film:
        found = set(shots_of(frame.thumbnail() for frame in film.frames()))
    assert found >= BATTLE_CUTS
    assert len(found - BATTLE_CUTS) <= 2
