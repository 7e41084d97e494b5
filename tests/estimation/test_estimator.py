from pathlib import Path

import numpy as np
import pytest
import skimage.data

import flicker
from flicker.datasets import Split, load_dataset
from flicker.estimation.model_file import load_model, model_path, save_model
from flicker.evaluation.metrics import Comparison
from flicker.evaluation.predictors import by_model
from flicker.features.pyramid import Pyramid
from flicker.files import SHIPPED_MODELS
from flicker.pictures import read_picture
from flicker.poses import MIN_CONFIDENCE, box_height, torso_of
from flicker.records import flatten
from flicker.skeleton import ELBOWS, NOSE, SHOULDERS, UPPER_BODY, WRISTS

TORSO = [[125, 220, 305, 490]]


@pytest.fixture(scope="module", params=["default", "large", "paper"])
def estimator(request):
    return flicker.PoseEstimator(request.param)


@pytest.fixture(scope="module")
def people(data):
    held_out = load_dataset(data / "flic").part(Split.VALIDATION)
    return type(held_out)(held_out.path, "flic", held_out.people[::4], {})


def test_given_torsos_come_back_in_order(estimator):
    torsos = [*TORSO, [0, 0, 20, 30], [-9000, -9000, 9000, 9000], [900, 900, 920, 930]]
    poses = estimator(skimage.data.astronaut(), torsos=torsos)
    assert poses.torso.tolist() == torsos
    assert np.isfinite(poses.joints).all()
    assert ((poses.confidence >= 0) & (poses.confidence <= 1)).all()
    assert (poses.armlets >= 0).all()
    assert not poses.confidence[3].any()
    assert np.linalg.norm(poses.joints[0, NOSE] - [224, 125]) < 35


def test_nobody_is_an_empty_answer(estimator):
    assert estimator(skimage.data.coffee()).joints.shape == (0, len(estimator.skeleton), 2)
    assert len(estimator(skimage.data.astronaut(), torsos=[])) == 0


@pytest.mark.parametrize("image", [np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), "film.mp4"])
def test_other_images_are_refused(estimator, image):
    with pytest.raises(ValueError, match="RGB uint8"):
        estimator(image)


def test_a_mirrored_picture_gives_the_mirrored_pose(estimator, people):
    misses = []
    for person in people.people[::8]:
        picture, (x1, y1, x2, y2) = read_picture(person.picture), person.torso
        last = picture.shape[1] - 1
        seen = estimator(picture, [person.torso]).joints[0]
        mirrored = estimator(picture[:, ::-1], [[last - x2, y1, last - x1, y2]]).joints[0]
        misses.append(
            abs(mirrored[estimator.skeleton.mirrored] * [-1, 1] + [last, 0] - seen) / (y2 - y1)
        )
    assert np.median(misses, axis=0)[: len(UPPER_BODY)].max() < 0.05


@pytest.mark.parametrize(("bars", "least"), [(False, 0.93), (True, 0.91)])
def test_wrists_that_are_cut_off_get_a_low_confidence(people, bars, least):
    estimator, confidences = flicker.PoseEstimator(), []
    for person in people.people:
        ys, height = person.joints[:, 1], box_height(torso_of(person.joints))
        bottom, picture = int(ys[WRISTS].max() - 0.1 * height), read_picture(person.picture).copy()
        if bottom > ys[SHOULDERS].max() + 0.1 * height:
            picture[bottom:] = 0
            poses = estimator(picture if bars else picture[:bottom], [person.torso])
            confidences += poses.confidence[0, WRISTS][ys[WRISTS] >= bottom].tolist()
    assert np.mean(np.array(confidences) < MIN_CONFIDENCE) > least


@pytest.mark.parametrize(("model", "least", "gain"), [("paper", 72, 2), ("default", 94, 0)])
def test_accuracy_on_held_out_films(people, model, least, gain):
    def compared(refine):
        estimator = flicker.PoseEstimator(model, refine)
        found = by_model(people, estimator, detect=False, progress=False)
        return Comparison.of(found.joints, people.joints)

    plain, refined, arms = compared(False), compared(True), ELBOWS + WRISTS
    assert plain.accuracy(arms, 20) > least
    assert refined.auc(arms) > plain.auc(arms) + gain


def test_the_armlets_of_default_move_sure_joints_towards_their_labels(people):
    """The second look alone makes `default` pass the test above, so this leaves it out."""
    model, misses = load_model("default"), []
    for person in people.people:
        crop = model.grid.around(torso_of(person.joints))
        patch = model.cut(Pyramid.of(read_picture(person.picture)), crop)
        estimate, labels = model.decode(patch, model.cascade), crop.to_cells(person.joints)
        nudged = estimate._replace(joints=estimate.joints + np.sign(estimate.joints - labels) / 2)
        refined = model.refiner.refine(nudged, model.arm_maps(patch), model.grid)
        misses.append([np.linalg.norm(each.joints - labels, axis=1) for each in (nudged, refined)])
    before, after = np.transpose(misses, (1, 0, 2))
    moved = abs(after - before) > 0.01
    assert moved.sum() > len(misses)
    assert (after < before)[moved].mean() > 0.85


def test_the_shipped_weights_are_small():
    assert sum(path.stat().st_size for path in SHIPPED_MODELS.iterdir()) <= 45e6


def test_a_model_survives_saving(estimator):
    save_model(estimator.model, Path("copy.npz"))
    np.testing.assert_equal(flatten(load_model("copy.npz")), flatten(estimator.model))


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("format_version", 4, "newer flicker"),
        ("format", "other", "not a flicker pose model"),
        ("kind", "other", "its kind, 'other', is unknown"),
        ("skeleton/names", np.array(["tail"]), "damaged"),
        ("modec/springs", np.ones((2, 2)), "damaged"),
        ("modec/shapes/span", 99, "damaged"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(name, value, message):
    with np.load(model_path("paper")) as arrays:
        np.savez("bad.npz", **{**arrays, name: value})
    with pytest.raises(flicker.FlickerError, match=message):
        load_model("bad.npz")


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("network/encoder/onnx", lambda onnx: onnx[:999]),
        ("network/decoder/outputs", lambda names: np.char.upper(names)),
        ("readout/confidence", lambda weights: weights[:5]),
        ("refined_readout/visibility", lambda weights: weights[:, :-1]),
        ("grid/cells", lambda _: np.inf),
    ],
)
def test_a_model_that_fails_only_when_it_runs_is_refused_at_once(name, change):
    with np.load(model_path("default")) as arrays:
        np.savez("bad.npz", **{**arrays, name: change(arrays[name])})
    with pytest.raises(flicker.FlickerError, match=r"bad\.npz: the model is damaged"):
        flicker.PoseEstimator("bad.npz")
