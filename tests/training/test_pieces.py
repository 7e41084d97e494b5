from dataclasses import replace

import numpy as np
import torch
from scipy.ndimage import map_coordinates
from sklearn.svm import SVC

from flicker.armlets.model import distances, normalised
from flicker.datasets import Split, load_dataset
from flicker.features.crop import Grid
from flicker.features.learned import fine_maps
from flicker.features.network import Session
from flicker.modec.marginals import marginals
from flicker.poses import angle_of, box_height, torso_of
from flicker.skeleton import HIPS, SHOULDERS
from flicker.training.armlets.partition import greedy_components, partition
from flicker.training.armlets.svm import Filter, Stored, fit_svm
from flicker.training.augment import View
from flicker.training.learned.modec import TorchModec
from flicker.training.learned.network import UNet, export, imported, unpacked
from flicker.training.modec.cascade import filtering_loss
from flicker.training.people import framing, training_parts
from tests.support.films import scenery
from tests.support.models import STANDING, floats, random_modec


def test_the_torch_modec_agrees_with_inference(rng, monkeypatch):
    monkeypatch.setattr("flicker.modec.marginals._MIN_SHARE", 0)
    model = random_modec(rng, modes=4, parts=5, span=4, size=1)
    model = replace(
        model, compatibility=model.compatibility + model.compatibility.T, springs=model.springs / 9
    )
    sides, modes = floats(rng.normal(size=(2, 8, 8, 4))), np.array([[0, 1, 3], [1, 2, 3]])
    modec, maps = (
        TorchModec.of(model, model.mode_scorer, np.zeros((5, 5), "f4")),
        torch.tensor(sides).permute(0, 3, 1, 2)[None],
    )
    with torch.no_grad():
        beliefs = modec(maps, torch.tensor(modes)[None], modec.mode_scores(maps)[1])
    for same in (model, modec.to_model()[0]):
        expected = np.reshape(marginals(same, sides, modes)[1], (2, 5, -1))
        np.testing.assert_allclose(beliefs.parts[0], expected, atol=1e-4)


def test_the_network_survives_export_and_import():
    torch.manual_seed(0)
    network, pixels = UNet().eval(), torch.randint(256, (1, 4, 128, 128)).float()
    file, weights = export(network, 128)
    again = imported({name: torch.tensor(array).float() for name, array in weights.items()})
    with torch.no_grad():
        expected, again = network(pixels)[0][0], again(pixels)[0][0]
    sides = Session(file)(pixels[0].permute(1, 2, 0).byte().numpy())[0]
    np.testing.assert_allclose(sides, expected, atol=1e-2)
    np.testing.assert_allclose(again, sides, atol=1e-4)


def test_the_filtering_loss_has_the_gradient_that_it_reports(rng):
    scores, labels, alpha = rng.normal(size=(9, 6)), rng.integers(6, size=9), rng.random()
    step, (loss, gradient) = (
        rng.normal(0, 1e-6, scores.shape),
        filtering_loss(scores, labels, alpha),
    )
    moved = filtering_loss(scores + step, labels, alpha)[0]
    np.testing.assert_allclose(moved - loss, (gradient * step).sum(1), atol=1e-10)


def test_the_svm_comes_near_the_exact_one(rng):
    steps, signs = rng.integers(-60, 60, (400, 3, 3, 2)), np.repeat([1, -1], 200)
    steps[:200, 1] += 20
    windows = np.column_stack([range(400), np.ones((400, 2))])
    blank, stored = Filter(np.zeros((3, 3, 2)), 0), Stored(steps.astype(np.int8), 0.01)
    ours = fit_svm(stored, windows[:200], windows[200:], blank, (0.05, 0.05), rng)
    features = 0.01 * steps.reshape(400, -1)
    exact = SVC(C=0.05, kernel="linear").fit(features, signs)

    def objective(weights, bias):
        hinges = np.maximum(1 - signs * (features @ weights + bias), 0)
        return weights @ weights / 2 + 0.05 * hinges.sum()

    best = objective(exact.coef_[0], exact.intercept_[0])
    assert objective(ours.weights.ravel(), ours.bias) < 1.15 * best


def test_the_greedy_partition_covers_all_arms_with_centres_apart(rng):
    arms = normalised(rng.normal(size=(300, 4, 2)))
    components = greedy_components(arms, 1.5, len(arms))
    assert sorted(np.concatenate(components)) == list(range(len(arms)))
    near = distances(arms, arms[[rows[0] for rows in components]]) < 1.5
    for number, rows in enumerate(components):
        assert (near[rows].argmax(1) == number).all()
    sizes = [len(rows) for rows in components]
    assert sizes == sorted(sizes, reverse=True)


def test_the_partition_finds_distinct_configurations(rng):
    kinds = np.repeat(STANDING[None, :4], 3, 0)
    kinds[:, 2] = (126, 122), (100, 92), (140, 62)
    arms = normalised(kinds.repeat(50, 0) + rng.normal(0, 0.5, (150, 4, 2)))
    members = partition(arms, 3, rng).members(arms).reshape(3, 50)
    assert sorted(np.median(members, axis=1)) == [0, 1, 2]


def test_a_view_moves_pixels_and_points_alike(rng):
    picture, mirror = scenery(0), bool(rng.integers(2))
    view = View.placing(np.array([80, 60]), np.array([20, 20]), 1.1, 0.9, rng.normal(), mirror)
    targets = np.indices((40, 40))[::-1].reshape(2, -1).T
    sources = View(view.inverse).points(targets)
    np.testing.assert_allclose(view.points(sources), targets, atol=1e-3)
    expected = map_coordinates(picture[..., 0].astype(float), sources.T[::-1], order=1)
    found = view.picture(picture, 40, 40, extend=True)[..., 0].ravel()
    np.testing.assert_allclose(found, expected, atol=1)


def test_no_test_person_reaches_a_recipe(data):
    (train,), (validation,) = training_parts([load_dataset(data / "flic")])
    assert {person.split for person in train.people} == {Split.TRAIN}
    assert {person.split for person in validation.people} == {Split.VALIDATION}


def test_fine_maps_are_unpacked_as_in_training(rng):
    packed = floats(rng.normal(0, 3, (8, 8, 24)))
    logits = unpacked(torch.tensor(packed)[None])[0]
    expected = torch.exp((logits - logits.amax((2, 3), keepdim=True)) / 2).permute(0, 2, 3, 1)
    np.testing.assert_allclose(fine_maps(packed), expected, atol=1e-5)


def test_a_framing_holds_every_joint_and_leaves_an_ordinary_torso_alone(rng):
    standing = STANDING.astype(float)
    assert framing(standing).height == box_height(torso_of(standing))
    view = View.placing(np.zeros(2), np.zeros(2), angle=rng.uniform(0.5, 5.5))
    leaning = standing + rng.normal(0, 4, standing.shape)
    leaning[HIPS] -= 0.6 * (leaning[HIPS] - leaning[SHOULDERS])
    torso = framing(leaning := view.joints(leaning))
    cells = Grid(32, 11.0, 18.0).around(torso).to_cells(leaning)
    assert ((cells > 1) & (cells < 30)).all()
    np.testing.assert_allclose(torso.angle, angle_of(leaning))
