import numpy as np
import pytest
import torch

from flicker.features.network import Session
from flicker.training.detector import network as detector
from flicker.training.learned.network import UNet, deployed, export
from flicker.training.networks import quantising


@pytest.fixture(autouse=True)
def few_examples(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(quantising, "_EXAMPLES", 2)


def noise(rng, *shape):
    return rng.integers(256, size=shape, dtype=np.uint8)


def assert_alike(found, expected):
    assert found.shape == expected.shape
    assert abs(found - expected).mean() < 0.02 * expected.std()


@pytest.mark.parametrize("verifies", [True, False])
def test_the_pose_network_answers_as_it_did_before_its_rewriting(verifies, monkeypatch):
    network, pixels = UNet(verifies), noise(np.random.default_rng(0), 128, 128, 4)
    if verifies:
        torch.nn.init.normal_(network.verifier.out.weight)
    file, _ = export(network, 128)
    running = deployed(file, verifies, lambda _: pixels)
    if verifies:
        outputs = running.encoder(pixels)
        outputs |= running.decoder(*(outputs[name] for name in running.encoder.outputs[1:]))
    else:
        outputs = running.network(pixels)
    monkeypatch.setattr(quantising, "streamline", lambda file: file)
    expected = Session(quantising.quantise(file, lambda _: pixels))(pixels)
    for name, each in zip(["maps", "fine", *["verdict"] * verifies], expected, strict=True):
        assert_alike(outputs[name], each)


def test_dark_examples_leave_a_byte_its_meaning():
    rng, (file, _) = np.random.default_rng(0), detector.export(detector.TorsoNetwork())
    dark = noise(rng, 64, 64, 4) // 3
    (found,) = Session(quantising.quantise(file, lambda _: dark[..., :3]))(dark)
    (expected,) = Session(file)(dark)
    means = expected.mean((1, 2), keepdims=True)
    assert abs(found - expected).mean() < 0.15 * (expected - means).std()


def test_the_detector_answers_as_before_at_any_size(monkeypatch):
    rng, (file, _) = np.random.default_rng(0), detector.export(detector.TorsoNetwork())
    example = noise(rng, 64, 64, 3)
    quick = Session(quantising.quantise(file, lambda _: example))
    monkeypatch.setattr(quantising, "streamline", lambda file: file)
    plain = Session(quantising.quantise(file, lambda _: example))
    for pixels in (noise(rng, 96, 160, 4), noise(rng, 128, 64, 4)):
        (found,), (expected,) = quick(pixels), plain(pixels)
        means = expected.mean((1, 2), keepdims=True)
        assert_alike(found - means, expected - means)
