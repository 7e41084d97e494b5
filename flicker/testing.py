"""The tests that every detector and describer must pass, for plugins' authors to run with pytest.

class TestMine(flicker.testing.DetectorContract):
    name = "mine"
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import skimage.data
from PIL import Image

import flicker
from flicker.cast.plugins import choose_describer
from flicker.detection import Detections, Place, detector_names
from flicker.poses import Array
from flicker.skeleton import NOSE

#: The photograph of the tests is `skimage.data.astronaut()`. These are her box and her nose.
PERSON_BOX, PERSON_NOSE = (20, 15, 365, 511), (224, 127)
PERSON_FILE = "astronaut.png"


class DetectorContract:
    """Subclass it as `Test...`, set `name`, and override the `options` fixture if need be."""

    #: The detector's entry point.
    name: str

    @pytest.fixture(scope="class")
    @classmethod
    def options(cls) -> Mapping[str, Any]:
        """The detector's options."""
        return {}

    @pytest.fixture(scope="class")
    @classmethod
    def estimator(cls, options: Mapping[str, Any]) -> flicker.PoseEstimator:
        return flicker.PoseEstimator(detector=cls.name, detector_options=options)

    def test_it_is_installed(self) -> None:
        assert self.name in detector_names()

    def test_it_finds_the_person(self, estimator: flicker.PoseEstimator) -> None:
        picture = skimage.data.astronaut()
        poses = estimator.find_in(picture, Place(Path(PERSON_FILE)))
        assert len(poses) == 1
        assert np.linalg.norm(poses.joints[0, NOSE] - PERSON_NOSE) < 30

    @pytest.mark.parametrize("shape", [(1, 1), (240, 320), (320, 181), (8, 2000)])
    def test_it_finds_nobody_in_a_black_picture(
        self, estimator: flicker.PoseEstimator, shape: tuple[int, int]
    ) -> None:
        assert len(_detect(estimator, np.zeros((*shape, 3), np.uint8), "black.png")) == 0

    def test_an_answer_does_not_depend_on_earlier_calls(
        self, estimator: flicker.PoseEstimator
    ) -> None:
        first = _detect(estimator, skimage.data.astronaut(), PERSON_FILE)
        _detect(estimator, skimage.data.coffee(), "coffee.png")
        again = _detect(estimator, skimage.data.astronaut(), PERSON_FILE)
        np.testing.assert_array_equal(again.boxes, first.boxes)
        np.testing.assert_array_equal(again.scores, first.scores)

    def test_a_worker_process_gives_the_same_answer(
        self, estimator: flicker.PoseEstimator, options: Mapping[str, Any], tmp_path: Path
    ) -> None:
        picture, path = skimage.data.astronaut(), tmp_path / PERSON_FILE
        Image.fromarray(picture).save(path)
        ran = flicker.run(path, tmp_path, detector=self.name, detector_options=options, workers=1)
        here = estimator.find_in(picture, Place(Path(PERSON_FILE)))
        np.testing.assert_allclose(ran.at(0).torso, here.torso, atol=2)


class DescriberContract:
    """Subclass it as `Test...`, set `name`, and override the `options` fixture if need be."""

    #: The describer's entry point.
    name: str

    @pytest.fixture(scope="class")
    @classmethod
    def options(cls) -> Mapping[str, Any]:
        """The describer's options."""
        return {}

    @pytest.fixture(scope="class")
    @classmethod
    def describer(cls, options: Mapping[str, Any]) -> flicker.Describer:
        return choose_describer(cls.name, options).load()

    @pytest.fixture(scope="class")
    @classmethod
    def views(cls) -> dict[str, flicker.View]:
        """One woman in two pictures, and a man."""
        woman, estimator = skimage.data.astronaut(), flicker.PoseEstimator()
        pictures = {
            "woman": woman,
            "again": np.asarray(Image.fromarray(woman).crop((10, 0, 490, 500)).resize((432, 450))),
            "man": np.dstack([skimage.data.camera()] * 3),
        }
        return {
            name: flicker.View.of(picture, estimator(picture).select(slice(1)))
            for name, picture in pictures.items()
        }

    def test_it_knows_a_person_again_and_tells_her_from_another(
        self, describer: flicker.Describer, views: dict[str, flicker.View]
    ) -> None:
        woman, again, man = (describer.describe([view]) for view in views.values())
        assert woman is not None
        assert again is not None
        assert np.linalg.norm(woman - again) < describer.same_within <= describer.different_beyond
        assert man is None or np.linalg.norm(woman - man) > describer.same_within

    def test_an_answer_does_not_depend_on_earlier_calls(
        self, describer: flicker.Describer, views: dict[str, flicker.View]
    ) -> None:
        first = describer.describe([views["woman"], views["again"]])
        describer.describe([views["man"]])
        np.testing.assert_array_equal(describer.describe([views["woman"], views["again"]]), first)

    @pytest.mark.parametrize("shape", [(1, 1), (512, 512), (8, 2000)])
    def test_a_pose_on_nothing_gives_none_or_a_finite_vector(
        self, describer: flicker.Describer, views: dict[str, flicker.View], shape: tuple[int, int]
    ) -> None:
        view = flicker.View.of(np.zeros((*shape, 3), np.uint8), views["woman"].pose)
        vector = describer.describe([view])
        assert vector is None or (vector.ndim == 1 and np.isfinite(vector).all())


def _detect(estimator: flicker.PoseEstimator, picture: Array, name: str) -> Detections:
    return estimator.detect(picture, Place(Path(name)))
