import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO

from flicker.annotation.labels import Labels, Status
from flicker.annotation.workspace import Workspace
from flicker.datasets import load_dataset
from flicker.poses import torso_of
from flicker.skeleton import UPPER_BODY
from tests.support.commands import call
from tests.support.datasets import label_of, write_workspace
from tests.support.models import STANDING

BYSTANDER = [2, 30, 50, 150]
POSE = np.where(np.arange(len(STANDING))[:, None] == 2, np.nan, STANDING + 0.25)


@pytest.fixture
def export():
    """Three reviewed people, one of each part. The first one's image has four others in it."""
    workspace = write_workspace(Path("set"), 3)
    workspace.films["film"].validation_from, first = 1, workspace.people[1]
    for number, shift in ((4, 40), (5, 60), (6, 70)):
        joints = first.joints + np.array([shift, 0])
        workspace.people[number] = replace(first, joints=joints, torso=torso_of(joints))
    boxes = [BYSTANDER, *(workspace.people[number].box for number in (1, 4, 5, 6))]
    workspace.detections[first.image] = np.array(boxes)
    workspace.save()
    labels = [label_of(number, "a", POSE) for number in (1, 2, 3)]
    labels.append(label_of(5, "a", POSE, Status.REJECTED, "blurred"))
    Labels(Path("set")).add([*labels, label_of(6, "a", POSE, Status.REJECTED, "not a person")])
    return lambda to, *more: call("dataset", "export", "set", "--to", to, "-o", "out", *more)


@pytest.mark.parametrize("layout", ["coco", "yolo"])
def test_an_export_reads_back_with_its_splits(export, layout):
    report = export(layout, "--json").json
    assert (report["people"], report["regions"], report["unreviewed"]) == (3, 3, 1)
    dataset = load_dataset(Path(shutil.move("out", "moved")))
    people = sorted(dataset.people, key=lambda person: person.picture.name)
    assert [person.split for person in people] == ["train", "validation", "test"]
    assert all(person.picture.is_file() for person in people)
    np.testing.assert_allclose(dataset.joints, [POSE] * 3, atol=1e-3)
    assert len(dataset.boxes[people[0].picture]) == 4
    assert any(np.allclose(r.box, BYSTANDER, atol=1e-3) for r in dataset.regions[people[0].picture])
    report = call("eval", "moved", "--baseline=mean-pose", "--json").json
    assert (report["split"], report["people"], report["ap"]) == ("test", 1, 100)


def test_pycocotools_reads_each_part(export):
    export("coco")
    coco = COCO("out/annotations/person_keypoints_train.json")
    person, *others = coco.loadAnns(coco.getAnnIds())
    assert (person["num_keypoints"], person["keypoints"][:3]) == (10, [*POSE[10], 2])
    assert person["bbox"][1] < STANDING[8, 1] - 0.2 * 60  # the crown is well above the eyes
    assert [(each["iscrowd"], each["num_keypoints"]) for each in others] == [(1, 0)] * 3
    assert Path("out/images/train", coco.loadImgs(person["image_id"])[0]["file_name"]).is_file()
    report = call("dataset", "merge", "set", *Path("out/annotations").iterdir(), "--json").json
    assert [each["labels"] for each in report["imports"]] == [0, 0, 0]


def test_ultralytics_accepts_the_yolo_export(export, monkeypatch, tmp_path):
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    utils = pytest.importorskip("ultralytics.data.utils")
    monkeypatch.setattr(utils, "check_font", lambda *_: None)  # which would download one
    export("yolo")
    settings = utils.check_det_dataset(tmp_path / "out/data.yaml", autodownload=False)
    assert (settings["flip_idx"], settings["kpt_names"][0]) == (
        UPPER_BODY.mirrored,
        list(UPPER_BODY.names),
    )
    for part, count in (("train", 4), ("val", 1), ("test", 1)):
        (image,) = map(str, Path(settings[part]).iterdir())
        arguments = image, *utils.img2label_paths([image]), "", True, 1, len(STANDING), 3, False
        _, boxes, _, _, points, *_, corrupt, message = utils.verify_image_label(arguments)
        assert (corrupt, message, len(boxes)) == (0, "", count)
        np.testing.assert_allclose(points[0, 10], [*(POSE[10] + 0.5) / (200, 160), 2], atol=1e-5)


def test_an_export_replaces_only_an_export_and_only_if_asked(export):
    Path("out").mkdir()
    Path("out/mine.txt").touch()
    assert export("coco", "--overwrite").refused("holds something else")
    Path("out/mine.txt").unlink()
    assert export("coco").status == 0
    assert export("yolo").refused("--overwrite")
    Path("out/mine.txt").touch()
    assert export("yolo", "--overwrite").status == 0
    names = {path.name for path in Path("out").glob("[!.]*")}
    assert names == {"data.yaml", "images", "labels", "mine.txt"}
    assert sorted(path.name for path in Path().iterdir()) == ["out", "set"]


def test_a_read_only_dataset_can_be_exported(export, monkeypatch):
    folder = Path("set").absolute()
    before = {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}
    # Permissions don't bind root, who may be running the tests.
    monkeypatch.setattr(
        os, "access", lambda path, mode: mode != os.W_OK or Path(path).absolute() not in before
    )
    assert export("coco", "--json").json["people"] == 3
    assert {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))} == before


def test_hips_below_the_frame_survive_coco(export):
    Labels(Path("set")).save(label_of(3, "a", STANDING + np.array([0, 50])))
    export("coco")
    assert COCO("out/annotations/person_keypoints_test.json").anns[3]["num_keypoints"] == 7
    np.testing.assert_array_equal(load_dataset(Path("out")).part("test").joints[0, 6], [113, 170])


def test_a_dataset_of_version_1_gets_its_bystanders():
    shutil.copytree(Path(__file__).parents[1] / "released/version1/dataset", "set")
    assert call("dataset", "export", "set", "--to=yolo", "-o", "out", "--json").json["people"] == 2
    workspace = Workspace.open(Path("set"))
    assert workspace.detections.keys() == workspace.by_image().keys()
