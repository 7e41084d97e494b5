"""The pieces of the `large` recipe, and the recipe on stick figures."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import skimage.data
import torch
from PIL import Image, ImageDraw

import flicker
from flicker.estimation.model_file import load_model
from flicker.features.pyramid import Pyramid
from flicker.features.transformer import GRID
from flicker.logits import sigmoid, to_logit
from flicker.poses import Torso
from flicker.records import flatten
from flicker.skeleton import WHOLE_BODY
from flicker.training.checkpoint import Checkpoint
from flicker.training.large import fit, pretrained, samples
from flicker.training.large.completion import fit_rescoring
from flicker.training.large.cutouts import Cutout
from flicker.training.large.exporting import deployed, imported
from flicker.training.large.refuting import refuted_labels, without_labels
from flicker.training.negatives import torso_on_limb
from flicker.training.people import framing
from tests.support.commands import call
from tests.support.datasets import WHOLE, write_puppets


@pytest.fixture(scope="module")
def shipped():
    return load_model("large")


@pytest.fixture(scope="module")
def network(shipped):
    return imported(shipped.network).eval()


@pytest.fixture(scope="module")
def puppets(tmp_path_factory):
    return write_puppets(tmp_path_factory.mktemp("puppets"), 40, WHOLE)


# Both crops hold a person. Without one the heat maps are flat, and any rounding keeps other tokens.
@pytest.mark.parametrize(
    ("name", "torso"), [("astronaut", Torso(215, 355, 270)), ("camera", Torso(125, 260, 150, 0.5))]
)
def test_the_8_bit_network_without_outside_tokens_agrees_with_the_masked_one(
    shipped, network, name, torso
):
    picture = np.array(Image.fromarray(getattr(skimage.data, name)()).convert("RGB"))
    patch = shipped.network.cut(Pyramid.of(picture), GRID.around(torso))
    with torch.no_grad():
        expected = network(torch.tensor(patch.pixels)[None])
    for output in ("sides", "shows"):
        floats = getattr(expected, output)[0].numpy()
        assert abs(getattr(patch, output) - floats).mean() < 0.08 * abs(floats).mean()
    assert patch.person == pytest.approx(expected.person.item(), abs=1)


def test_weights_survive_export_and_import_and_leave_room_for_sums_without_vnni(network):
    again = imported(stored := deployed(network)).state_dict()
    for name, weights in network.state_dict().items():
        np.testing.assert_allclose(again[name], weights, rtol=1e-5, err_msg=name)
    graph = pytest.importorskip("onnx").load_from_string(stored.network.onnx.tobytes()).graph
    steps = [np.frombuffer(a.raw_data, np.int8) for a in graph.initializer if "steps" in a.name]
    assert len(steps) == 52
    assert 2 * 255 * max(int(abs(each).max()) for each in steps) < 2**15


def test_a_crop_and_its_labels_move_together(rng, monkeypatch):
    for name in ("_BLOCKED", "_NEIGHBOURED", "_AT_DESK", "_RECOLOURED"):
        monkeypatch.setattr(samples, name, 0)
    monkeypatch.setattr(samples, "degrade", lambda colours, _: colours)
    joints, picture = 3 * WHOLE, Image.new("RGB", (600, 520))
    for joint, colour in ((2, "red"), (5, "blue")):
        ImageDraw.Draw(picture).ellipse([*(joints[joint] - 12), *(joints[joint] + 12)], colour)
    picture.save("a.png")
    person = Cutout(Path("a.png"), framing(joints), joints, ())
    sampler, mirrored = samples.Sampler([person], np.ones(1), fit.MODES), set()
    for sample in (sampler.draw(rng) for _ in range(30)):
        if sample["shows"][[2, 5]].all():
            x, y = sample["joints"][[2, 5]].round().astype(int).clip(0, (153, 223)).T
            colours = sample["crop"][y, x, :3]
            assert sorted(colours.argmax(1)) == [0, 2]
            mirrored.add(colours[0].argmax() == 2)
            wrists = samples.to_cells(sample["joints"][2]), sample["arms_parts"][0, 6]
            np.testing.assert_allclose(*wrists, atol=1e-4)
    assert mirrored == {False, True}


def test_a_made_negative_has_a_limbs_joint_for_its_head(rng):
    made = [torso_on_limb(WHOLE, framing(WHOLE), rng) for _ in range(20)]
    for torso in made:
        assert min(math.dist(torso.along(0.9), WHOLE[j]) for j in (1, 2, 4, 5, 13, 14)) < 1e-6
        assert torso.height < 0.75 * framing(WHOLE).height


def test_only_a_wrong_label_is_refuted(network):
    Image.fromarray(skimage.data.astronaut()).save("a.png")
    joints = flicker.PoseEstimator("large")(skimage.data.astronaut()).joints[0].astype(float)
    right = Cutout(Path("a.png"), framing(joints), joints, ())
    wrong = replace(right, joints=joints + 160 * (np.arange(17) == 10)[:, None])
    refuted = refuted_labels(network, [right, wrong], progress=False)
    assert np.argwhere(refuted).tolist() == [[1, 10]]
    mended = without_labels(wrong, refuted[1])
    assert (mended.unknown, np.isnan(mended.joints[:, 0]).nonzero()[0].tolist()) == ((10,), [10])


def test_the_rescoring_finds_more_people_for_as_many_false_ones(rng):
    true = rng.random(600) < 0.7
    rows = np.column_stack([rng.normal(2 * true - 1), rng.normal(5 * true - 2), true])
    rescoring = fit_rescoring(rows, threshold=0.6)
    before = rows[:, 0] >= to_logit(0.6) + 0.27
    after = np.array([rescoring(sigmoid(first), person) for first, person, _ in rows])
    assert after.std() == pytest.approx(rows[:, 0].std())
    assert (after >= to_logit(0.6))[~true].sum() == before[~true].sum()
    assert (after >= to_logit(0.6))[true].sum() > 1.2 * before[true].sum()


def test_dithering_keeps_a_change_that_is_far_smaller_than_a_step(shipped):
    network = imported(shipped.network)
    layer = network.blocks()[-1].fc1
    before, change = layer.weight.detach().clone(), 0.05 * layer.weight.detach().abs().max() / 63
    inner = before.abs() < before.abs().amax(1, keepdim=True)  # each row's scale stays
    layer.weight.data += change * inner
    for dither, kept in ((False, 0), (True, 1)):
        after = imported(deployed(network, dither=dither)).blocks()[-1].fc1.weight
        assert ((after - before)[inner].mean() / change).item() == pytest.approx(kept, abs=0.05)


def test_a_failed_download_is_one_line(monkeypatch):
    def offline(*_):
        raise OSError("no route\nto the hub")

    monkeypatch.setattr(pretrained, "hf_hub_download", offline)
    with pytest.raises(flicker.FlickerError, match=r"can't download it \(no route to the hub"):
        pretrained.pretrained()


def test_fine_tuning_improves_on_the_shipped_model(puppets, monkeypatch):
    monkeypatch.setattr(fit, "_BATCH", 4)
    assert call("train", puppets, "-o", "a.npz", "--from=large", "--steps=12", "-q").status == 0
    before, after = (
        call("eval", puppets, f"--model={model}", "--split=test", "--json", "-q").json["groups"]
        for model in ("large", "a.npz")
    )
    for joints in (("elbow", "wrist"), ("knee", "ankle")):
        assert sum(after[j]["auc"] for j in joints) > sum(before[j]["auc"] for j in joints)


def test_the_recipe_starts_from_dinov2_and_a_stopped_training_ends_the_same(puppets, monkeypatch):
    monkeypatch.setattr(fit, "_BATCH", 2)
    monkeypatch.setattr(fit, "MODES", {"arms": 3, "legs": 2})
    options, save = (puppets, "--recipe=large", "--steps=3", "-q"), Checkpoint.save
    assert call("train", *options, "-o", "a.npz").status == 0

    def save_and_stop(self, name, arrays):
        save(self, name, arrays)
        if name == "refuted":
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_stop)
    assert call("train", *options, "-o", "b.npz").status == 130
    assert call("train", *options, "-o", "b.npz").status == 0
    model = load_model("a.npz")
    np.testing.assert_equal(flatten(load_model("b.npz")), flatten(model))
    assert (model.skeleton, model.body.legs.n_modes) == (WHOLE_BODY, 2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--from=large", "--recipe=default"], "not a model of the default recipe"),
        (["--from=default", "--recipe=large"], "not a model of the large recipe"),
        (["--from=large", "--relearn"], "--relearn has no meaning"),
    ],
)
def test_a_start_of_another_recipe_is_refused(puppets, options, words):
    assert call("train", puppets, "-o", "a.npz", *options).refused(words, status=2)


def test_labels_without_legs_are_refused_before_any_download(tmp_path, monkeypatch):
    monkeypatch.delattr(pretrained, "hf_hub_download")
    upper = write_puppets(tmp_path / "upper", 40)
    assert call("train", upper, "-o", "a.npz", "--recipe=large", "-q").refused("both legs")
