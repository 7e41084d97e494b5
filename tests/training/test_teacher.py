"""The teacher, and the labels that it gives to people who have none."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import flicker
from flicker.datasets import Split, load_dataset
from flicker.estimation.model_file import load_model
from flicker.poses import MODEL_LABELLED, box_height, torso_of
from flicker.skeleton import SHOULDERS, WRISTS
from flicker.training.checkpoint import Checkpoint
from flicker.training.learned import teacher
from flicker.training.learned.labelling import agreed, label_others
from flicker.training.learned.network import ChannelNetwork
from tests.support.models import STANDING


def test_the_teacher_has_the_published_weights_and_the_small_networks_outputs():
    network, pictures = teacher.TeacherNetwork().eval(), torch.zeros(1, 4, 128, 128)
    assert network.layer4[1].branch[1][1].running_var.std() > 0
    shapes = [
        [maps.shape for maps in each(pictures)] for each in (network, ChannelNetwork(False).eval())
    ]
    assert shapes[0] == shapes[1]


def test_a_failed_download_is_one_line(monkeypatch):
    def offline(*_):
        raise OSError("no route\nto the hub")

    monkeypatch.setattr(teacher, "hf_hub_download", offline)
    with pytest.raises(flicker.FlickerError, match=r"can't get the teacher \(no route to the hub"):
        teacher.TeacherNetwork()


def test_joints_are_kept_where_all_opinions_but_one_agree(rng):
    opinions = STANDING + rng.normal(0, 0.5, (5, 11, 2))
    opinions[0, 1] += 40
    opinions[[1, 3], 2] += 40
    opinions[:, 5] += 1000
    joints = agreed(opinions, torso_of(STANDING), np.zeros((160, 200, 3)))
    assert np.flatnonzero(np.isnan(joints).any(1)).tolist() == [2, 5]
    assert np.nanmax(abs(joints - STANDING)) < 2


def test_only_the_unlabelled_person_of_a_frame_is_added(data):
    known = load_dataset(data / "flic").part(Split.TRAIN).people[0]
    picture = np.asarray(Image.open(known.picture))
    Image.fromarray(np.hstack([picture, picture])).save("twice.png")
    person = replace(known, picture=Path("twice.png"))
    model, checkpoint = load_model("default"), Checkpoint(Path("a.npz"), "")
    others = label_others([person], model, model, checkpoint, progress=False)
    assert {other.origin for other in others} == {MODEL_LABELLED}

    def matches(joints):
        misses = [np.nanmax(abs(o.joints - joints)[SHOULDERS + WRISTS]) for o in others]
        return sum(miss < 0.25 * box_height(torso_of(joints)) for miss in misses)

    assert matches(known.joints) == 0
    assert matches(known.joints + np.array([picture.shape[1], 0])) == 1
