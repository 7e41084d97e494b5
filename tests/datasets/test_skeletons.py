import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import yaml
from PIL import Image

from flicker.datasets import Dataset, Person, Split, load_dataset
from flicker.datasets.coco import save_coco
from flicker.datasets.dataset import Footage, Region
from flicker.datasets.flic import save_flic
from flicker.datasets.portraits import portrait
from flicker.datasets.yolo import save_yolo
from flicker.errors import FlickerError
from flicker.poses import torso_of
from flicker.skeleton import COCO_JOINT_NAMES, UPPER_BODY, WHOLE_BODY
from tests.support.commands import call
from tests.support.datasets import TAILED, WHOLE, coco_document
from tests.support.models import STANDING
from tests.support.staged import stage

SAVERS = {"examples.mat": save_flic, "labels.json": save_coco, ".": save_yolo}
every_skeleton = pytest.mark.parametrize("skeleton", [UPPER_BODY, WHOLE_BODY, TAILED], ids=len)


def dataset_of(skeleton):
    """Two people. The second's last joint is unknown, and the one before it unreviewed."""
    picture, joints = Path("images/train/a.png"), WHOLE[: len(skeleton)]
    picture.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (200, 160)).save(picture)
    footage, last = Footage("film", 0, 200, 160), len(skeleton) - 1
    first = Person(1, picture, joints, torso_of(joints), Split.TRAIN, True, "ada", footage)
    second = replace(first, id=2, joints=joints + 1, unknown=(last,), unreviewed=(last - 1,))
    second.joints[last] = np.nan
    return Dataset(Path(), "coco", (first, second), {}, skeleton=skeleton)


@every_skeleton
@pytest.mark.parametrize("name", SAVERS)
def test_every_layout_keeps_the_skeleton(name, skeleton):
    dataset = dataset_of(skeleton)
    SAVERS[name](dataset, Path(name))
    again = load_dataset(Path(name))
    assert again.skeleton == skeleton
    np.testing.assert_allclose(again.joints, dataset.joints, atol=1e-3)
    if again.layout != "yolo":  # which has no place for these
        second, expected = again.people[1], dataset.people[1]
        assert (second.unknown, second.unreviewed) == (expected.unknown, expected.unreviewed)


def test_legs_and_ears_are_in_flics_own_columns():
    save_flic(dataset_of(WHOLE_BODY), Path("examples.mat"))
    coords = scipy.io.loadmat("examples.mat", squeeze_me=True)["examples"][0]["coords"]
    # Left and right ear, knee and ankle, counted from 1 as in the authors' lookupPart.m.
    np.testing.assert_array_equal(coords.T[np.array([15, 16, 8, 11, 9, 12]) - 1], WHOLE[-6:] + 1)


def test_yolo_gets_the_whole_body_in_cocos_order():
    save_yolo(dataset_of(WHOLE_BODY), Path())
    settings = yaml.safe_load(Path("data.yaml").read_text())
    assert tuple(settings["kpt_names"][0]) == COCO_JOINT_NAMES
    assert settings["flip_idx"] == [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15]
    nose = np.loadtxt("labels/train/a.txt")[0, 5:7]
    np.testing.assert_allclose(nose * (200, 160) - 0.5, WHOLE[10], atol=1e-3)


def write_foreign(name, names):
    document = coco_document([WHOLE], splits=False)
    document["images"][0]["file_name"] = f"{name}.png"
    document["categories"][0]["keypoints"] = names
    document["annotations"][0]["keypoints"] = [5, 6, 2] * len(names)
    Path(name).write_text(json.dumps(document))
    return Path(name)


def test_a_foreign_file_has_the_whole_body_if_it_names_any_of_its_joints():
    assert load_dataset(write_foreign("a.json", ["Left Wrist", "neck"])).skeleton == UPPER_BODY
    dataset = load_dataset(write_foreign("a.json", ["Left Wrist", "Left Knee"]))
    assert dataset.skeleton == WHOLE_BODY
    assert set(range(len(WHOLE_BODY))) - set(dataset.people[0].unknown) == {2, 13}


def test_a_folders_files_share_the_widest_skeleton():
    write_foreign("test.json", UPPER_BODY.names), write_foreign("train.json", COCO_JOINT_NAMES)
    dataset = load_dataset(Path())
    assert dataset.skeleton == WHOLE_BODY
    assert [person.unknown for person in dataset.people] == [(11, 12, 13, 14, 15, 16), ()]


def test_files_with_different_joints_are_not_joined():
    Path("annotations").mkdir()
    save_coco(dataset_of(TAILED), Path("annotations/train.json"))
    save_coco(dataset_of(WHOLE_BODY), Path("annotations/test.json"))
    with pytest.raises(FlickerError, match="different joints"):
        load_dataset(Path())


@pytest.mark.parametrize(
    "info", [{"flicker_format": 2}, {"description": "Poses in a.mp4, model-labelled by flicker"}]
)
def test_flickers_older_coco_files_name_legs_but_have_none(info):
    Path("a.json").write_text(json.dumps(coco_document([STANDING]) | {"info": info}))
    assert load_dataset(Path("a.json")).skeleton == UPPER_BODY


@every_skeleton
def test_exported_results_keep_their_skeleton(skeleton):
    results = stage("a.h5", [(0, 2)], skeleton=skeleton, pose=WHOLE[: len(skeleton)])
    assert call("export", "a.h5", "--to=coco", "-o", "a.json").status == 0
    dataset = load_dataset(Path("a.json"))
    assert dataset.skeleton == skeleton
    np.testing.assert_allclose(dataset.joints, results.people.joints, atol=1e-3)


@pytest.mark.parametrize(
    "stated", [7, {"names": ["a"]}, {"names": [], "bones": [[0, 1e999]], "mirror_pairs": []}]
)
def test_a_damaged_skeleton_is_refused(stated):
    document = coco_document([WHOLE]) | {"info": {"flicker_skeleton": stated}}
    Path("a.json").write_text(json.dumps(document))
    with pytest.raises(FlickerError, match="is not a COCO keypoint file"):
        load_dataset(Path("a.json"))


def test_a_portrait_draws_the_skeletons_bones():
    black, torso = np.zeros((160, 200, 3), np.uint8), torso_of(WHOLE)
    upper, whole = (
        np.asarray(portrait(black, torso, {0: WHOLE[: len(s)]}, 156, s))
        for s in (UPPER_BODY, WHOLE_BODY)
    )
    thighs = np.s_[115:120]
    assert (upper[thighs].any(), whole[thighs].any()) == (False, True)


def test_coco_has_every_field_that_cvats_importer_requires():
    """The fields and types are those of `_CocoExtractor` in CVAT's fork of Datumaro."""
    dataset = dataset_of(WHOLE_BODY)
    crowd = {dataset.people[0].picture: [Region.of(np.array([0.0, 0, 20, 30]))]}
    save_coco(replace(dataset, regions=crowd), Path("a.json"))
    document = json.loads(Path("a.json").read_text())
    required = {
        "categories": {"id": int, "name": str, "keypoints": list, "skeleton": list},
        "images": {"id": int, "file_name": str, "width": int, "height": int},
        "annotations": dict.fromkeys(("id", "image_id", "category_id", "iscrowd"), int)
        | dict.fromkeys(("keypoints", "segmentation", "bbox"), list),
    }
    assert len(document["annotations"]) == 3
    for kind, fields in required.items():
        for record in document[kind]:
            assert {name: type(record.get(name)) for name in fields} == fields
