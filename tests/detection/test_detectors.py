import numpy as np
import pytest
import skimage.data

import flicker
from flicker.datasets import Split, load_dataset, load_negatives
from flicker.detection import grid, load_detector
from flicker.detection.builtin import merge_votes, thumbnail_size
from flicker.evaluation.detection import match
from flicker.pictures import read_picture
from flicker.poses import Torso
from tests.support.commands import call
from tests.support.films import walkers


@pytest.fixture(scope="module")
def detector():
    return load_detector()


@pytest.mark.parametrize("turns", range(4))
def test_a_torso_comes_back_from_the_cells_of_a_turned_thumbnail(rng, turns):
    torso, size = Torso(*rng.uniform(10, 90, 3), rng.uniform(-3, 3)), np.array([160, 96])
    ends = np.array([torso.along(0.5), torso.along(-0.5)])
    seen, shape = ends, size
    for _ in range(turns):  # as np.rot90 moves pixels
        seen, shape = np.column_stack([seen[:, 1], shape[0] - 1 - seen[:, 0]]), shape[::-1]
    turned, maps = Torso.between(*seen), np.full((6, *shape[::-1] // 8), -9, np.float32)
    row, column = rng.integers(12, size=2)
    centres = grid.cell_centres(row[None], column[None])
    maps[:, row, column] = 0, *grid.encode(np.array(turned.box), turned.angle, centres)[0]
    (vote,) = grid.decode(maps, 0.3, turns, *(3 * size).tolist())
    np.testing.assert_allclose(vote, [*(3 * ends + 1).ravel(), 0.5], atol=1e-3)


def test_votes_merge_into_one_torso_a_person():
    votes = [[x, 20, x, 80, score] for x, score in ((50, 0.9), (52, 0.9), (150, 0.7), (250, 0.4))]
    merged = merge_votes(np.array(votes), 0.5)
    np.testing.assert_allclose(merged, [[51, 20, 51, 80, 0.9], [150, 20, 150, 80, 0.7]])


@pytest.mark.parametrize("size", [(1, 1), (1920, 800), (1080, 1920), (8000, 2)])
def test_any_shape_of_picture_is_taken(detector, size):
    assert not (np.array(thumbnail_size(*size)) % 32).any()
    assert len(detector.detect(np.zeros((*size[::-1], 3), np.uint8))) == 0


CONDITIONS = {
    "plain": lambda picture: (picture, 0),
    "dark": lambda picture: (picture // 3, 0),
    "grey": lambda picture: (picture.mean(2, keepdims=True).astype(np.uint8).repeat(3, 2), 0),
    "letterboxed": lambda picture: (np.pad(picture, ((120, 120), (0, 0), (0, 0))), 120),
}


@pytest.mark.parametrize("condition", CONDITIONS)
def test_finds_people_in_films(data, detector, condition):
    found = []
    for person in load_dataset(data / "flic").part(Split.VALIDATION).people[::15]:
        picture, down = CONDITIONS[condition](read_picture(person.picture))
        true = person.joints + np.array([0, down])
        found.append(match(true[None], detector.detect(picture).boxes)[0] >= 0)
    assert np.mean(found) >= 0.88


def test_finds_a_close_up_and_nobody_in_a_cup(detector):
    (torso,) = detector.detect(skimage.data.astronaut()[:300]).boxes
    assert torso[0] < 210 < torso[2]
    assert torso[3] > 300
    assert len(detector.detect(skimage.data.coffee())) == 0


def test_rarely_finds_people_where_there_are_none(data, detector):
    pictures = load_negatives(data / "no-people", Split.TEST)
    assert np.mean([len(detector.detect(read_picture(path))) for path in pictures]) <= 0.05


@pytest.mark.usefixtures("plugins")
class TestPlugins:
    def test_one_is_found_by_its_entry_point(self):
        poses = flicker.PoseEstimator(detector="squares")(walkers(1)[0])
        assert poses.torso.tolist() == [[110, 20, 130, 50], [20, 70, 40, 100]]

    def test_a_broken_one_is_listed_with_the_others(self):
        about = {entry["name"]: entry["about"] for entry in call("detectors", "--json").json}
        assert about["missing"].startswith("broken")
        assert about["builtin"].startswith("Finds torsos")

    @pytest.mark.parametrize(
        ("name", "message"),
        [
            ("nobody", "installed: .*builtin"),
            ("missing", "failed to load"),
            ("raising", "failed: out of luck"),
            ("wrong", "must return flicker.Detections"),
            ("absent.onnx", "no such file"),
        ],
    )
    def test_a_fault_is_named(self, name, message):
        with pytest.raises(flicker.FlickerError, match=message):
            flicker.PoseEstimator(detector=name)(walkers(1)[0])


@pytest.mark.parametrize(
    ("boxes", "scores"),
    [([[0, 0, 1]], [1]), ([[5, 0, 1, 9]], [1]), ([[0, 0, np.nan, 9]], [1]), ([[0, 0, 1, 1]], [2])],
)
def test_detections_are_checked(boxes, scores):
    with pytest.raises(ValueError, match=r"torso|scores"):
        flicker.Detections(boxes, scores)
