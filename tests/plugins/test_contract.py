import numpy as np
import pytest

import flicker
from flicker.datasets import Split, load_dataset
from flicker.detection import Place
from flicker.evaluation.detection import match
from flicker.pictures import read_picture
from flicker.testing import PERSON_BOX, PERSON_FILE, DescriberContract, DetectorContract
from tests.support.commands import call


class TestBuiltin(DetectorContract):
    name = "builtin"


class TestBuiltinDescriber(DescriberContract):
    name = "builtin"


class TestBoxes(DetectorContract):
    name = "boxes"

    @pytest.fixture(scope="class")
    @classmethod
    def options(cls, tmp_path_factory):
        path = tmp_path_factory.mktemp("boxes") / "boxes.csv"
        path.write_text(f"image,x1,y1,x2,y2\n{PERSON_FILE},{','.join(map(str, PERSON_BOX))}\n")
        return {"path": path}


class TestDetr(DetectorContract):
    name = "detr"

    @pytest.fixture(scope="class")
    @classmethod
    def options(cls):
        return {"size": "480"}


def test_detr_finds_both_actors(data):
    film = data / "clips" / "tos_bridge_720p.mp4"
    reply = call("run", film, "--detector=detr", "-d", "size=640", "--every=100", "--workers=0")
    assert reply.status == 0, reply.err
    found = flicker.open_results("tos_bridge_720p.poses.h5")
    assert [len(found.at(index)) for index in (0, 100, 200, 300)] == [0, 2, 2, 2]


def test_whole_person_boxes_become_torsos(data):
    options = {"path": data / "flic" / "people.csv", "threshold": 0.9}
    estimator, found = flicker.PoseEstimator(detector="boxes", detector_options=options), []
    for person in load_dataset(data / "flic").part(Split.VALIDATION).people[::15]:
        torsos = estimator.detect(read_picture(person.picture), Place(person.picture)).boxes
        found.append(match(person.joints[None], torsos)[0] >= 0)
    assert np.mean(found) >= 0.95
