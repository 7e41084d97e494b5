"""Most of these skip without dlib and its model files. `.ci/faces` fetches both."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageFilter

import flicker
import flicker_faces
from flicker.testing import DescriberContract
from tests.support.commands import call


@pytest.fixture(scope="module")
def models():
    for package in ("dlib", "face_recognition_models"):
        if not (found := find_spec(package)):
            pytest.skip(f"needs {package}; .ci/faces runs these tests with it")
    return Path(found.origin).with_name("models")


class TestFaces(DescriberContract):
    name = "faces"

    @pytest.fixture(scope="class")
    @classmethod
    def options(cls, models):
        return {"models": models}

    def test_a_blurred_or_small_face_is_not_described(self, describer, views):
        woman = views["woman"]
        blurred = Image.fromarray(woman.picture).filter(ImageFilter.GaussianBlur(12))
        assert describer.describe([flicker.View.of(np.asarray(blurred), woman.pose)]) is None
        small = np.asarray(Image.fromarray(woman.picture).reduce(5))
        pose = flicker.PoseEstimator()(small, woman.pose.torso / 5)
        assert describer.describe([flicker.View.of(small, pose)]) is None


def test_a_face_is_known_in_other_clothes_in_another_film(models):
    woman = skimage.data.astronaut()
    changed = woman.copy()
    changed[165:] = changed[165:, :, ::-1]
    for folder, picture in (("one", woman), ("two", changed)):
        Path(folder).mkdir()
        Image.fromarray(picture).save(f"{folder}/still.png")
        flicker.run(f"{folder}/still.png", folder, workers=0)
    assert len(flicker.people(["one", "two"])) == 2
    faces = "people", "one", "two", "--describer=faces", "-d", f"models={models}", "--json"
    assert [len(person["tracks"]) for person in call(*faces, "--workers=2").json] == [2]
    assert Path("one/still.poses.h5.faces.descriptors").exists()


def test_missing_files_and_a_missing_dlib_get_one_line(sample_results, monkeypatch):
    faces = "people", sample_results.path, "--describer=faces"
    assert call(*faces).refused("needs --describer-option models=", status=2)
    Path(f"{flicker_faces.MODEL_FILES[0]}.bz2").write_text("packed")
    assert call(*faces, "-d", "models=.").refused(flicker_faces.MODEL_FILES[0], "unpack")
    for name in flicker_faces.MODEL_FILES:
        Path(name).write_text("no model")
    monkeypatch.setattr(flicker_faces, "find_spec", lambda _: None)
    assert call(*faces, "-d", "models=.").refused("conda-forge dlib")
