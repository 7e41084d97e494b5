import csv
import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.io
from PIL import Image

from flicker.datasets import Split, load_dataset
from flicker.detection import Detections
from flicker.estimation.pose import Pose
from flicker.poses import MODEL_LABELLED
from flicker.skeleton import FACE, UPPER_BODY, WHOLE_BODY
from flicker.training.corpus import boxes, recipes, sources
from flicker.training.corpus.__main__ import main
from flicker.training.corpus.films import films_of
from flicker.training.corpus.pictures import Label, Picture
from flicker.training.corpus.teacher import Teacher
from tests.support.datasets import IN_COCO, WHOLE
from tests.support.models import STANDING

#: `WHOLE`'s row for each joint in the order of LSP's README.
LSP_ORDER = [16, 14, 7, 6, 13, 15, 5, 4, 3, 0, 1, 2]
HEAD = (8, 9, 10, 11, 12)


def write_picture(path, size=(200, 160)):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size).save(path)


def write_lsp(count=3):
    """Everyone's right ankle is unlabelled."""
    keypoints = np.ones((14, 3))
    keypoints[:12, :2], keypoints[0, 2] = WHOLE[LSP_ORDER] + 1, 0
    for number in range(count):
        write_picture(f"data/lsp/images/im{number:05}.jpg")
    scipy.io.savemat("data/lsp/joints.mat", {"joints": np.dstack([keypoints] * count)})


def converted(name, *options):
    main(["data", "labels", name, *options])
    return load_dataset(Path(f"labels/{name}.json"))


def whole_without(*joints):
    pose = WHOLE.copy()
    pose[list(joints)] = np.nan
    return pose


def test_lsp_says_nothing_of_its_unlabelled_joints():
    write_lsp()
    dataset = converted("lsp")
    assert dataset.skeleton == WHOLE_BODY
    assert [p.split for p in dataset.people] == [Split.TEST, Split.VALIDATION, Split.TRAIN]
    np.testing.assert_array_equal(dataset.joints, [whole_without(*HEAD, 16)] * 3)
    assert {(p.unknown, p.origin) for p in dataset.people} == {((*HEAD, 16), "")}


def test_mpii_hides_its_unlabelled_joints_but_not_the_head():
    write_picture("data/mpii/images/1.jpg"), write_picture("data/mpii/images/unlisted.jpg")
    row = {"": 0, "NAME": "1.jpg", "head top_X": 1, "head top_Y": 1}
    for joint in LSP_ORDER:
        side, kind = WHOLE_BODY.names[joint].split("_")
        x, y = (-1, -1) if joint == 15 else WHOLE[joint] + 1
        row |= {f"{side[0]} {kind}_X": x, f"{side[0]} {kind}_Y": y}
    with open("data/mpii/mpii_dataset.csv", "w", newline="") as file:
        csv.writer(file).writerows([row, row.values()])
    (person,) = converted("mpii").people
    np.testing.assert_array_equal(person.joints, whole_without(*HEAD, 15))
    assert person.unknown == HEAD


def test_squeezed_coco_is_reshaped_and_takes_each_free_id_once():
    keypoints = np.zeros((17, 3))
    keypoints[IN_COCO] = np.column_stack([WHOLE / (640, 427), np.full(17, 2)])
    Path("data/coco2014/labels/train2017").mkdir(parents=True)
    line = " ".join(f"{value:.6f}" for value in (0, 0.5, 0.5, 0.5, 0.5, *keypoints.ravel()))
    Path("data/coco2014/labels/train2017/000000000001.txt").write_text(line)
    for folder, number in [("", 1), ("val_", 1), ("", 2), ("val_", 3), ("val_", 4)]:
        write_picture(
            f"data/coco2014/data/{folder}resized2014/C_{folder}{number:012}.jpg", (256, 256)
        )
    write_picture("data/coco/images/000000000003.jpg")
    write_picture("data/no-people/coco-000000000004.jpg")
    dataset = converted("coco2014")
    (person,), (empty,) = dataset.people, dataset.empty
    assert (len(dataset.pictures), empty.name, person.unknown) == (2, "C_000000000002.jpg", ())
    with Image.open(person.picture) as picture:
        assert picture.size == (384, 256)
    np.testing.assert_allclose(person.joints, WHOLE * (384 / 640, 256 / 427) - 0.5, atol=0.01)
    upper = converted("coco2014", "--model-labels", "--overwrite")
    np.testing.assert_array_equal(upper.joints, dataset.with_skeleton(UPPER_BODY).joints)


def test_the_command_names_what_stops_it(capsys):
    with pytest.raises(SystemExit, match="lsp: no such folder"):
        converted("lsp")
    write_lsp(), converted("lsp")
    with pytest.raises(SystemExit, match="--overwrite"):
        converted("lsp")
    with pytest.raises(SystemExit):
        converted("jhmdb")
    assert "needs --model-labels" in capsys.readouterr().err


def test_jhmdbs_clips_of_one_video_share_a_part():
    Path("wave").mkdir()
    for video in range(6):
        for clip in "01":
            Path(f"wave/v{video}_wave_u_nm_np1_fr_med_{clip}.avi").touch()
    parts = list(sources.jhmdb_clips(Path()).values())
    assert parts[::2] == parts[1::2] == ["test", "validation", "train", "train", "train", "test"]


@pytest.fixture
def teacher(monkeypatch):
    """A teacher that sees `WHOLE` in any crop near it, with the confidences in its `sure`."""
    sure = np.ones(len(WHOLE))

    def parse_framed(picture, torso):
        pose = Pose(WHOLE.copy(), sure.copy(), None, None, None)
        return pose, 5.0 if math.dist(torso[:2], pose.torso[:2]) < pose.torso.height else -5.0

    parser = SimpleNamespace(parse_framed=parse_framed, candidates=lambda *_: [[]])
    model = SimpleNamespace(parser=lambda: parser)
    monkeypatch.setattr("flicker.training.corpus.teacher.replace", lambda *_, **__: model)
    monkeypatch.setattr(recipes, "shipped_large", lambda: None)
    scripted = Teacher(None)
    scripted.sure = sure
    return scripted


def corrected(teacher, joints):
    teacher.correct(np.zeros((200, 200, 3), np.uint8), label := Label(joints))
    return label


@pytest.mark.usefixtures("teacher")
def test_the_teacher_fills_in_only_training_labels():
    write_lsp()
    test, validation, train = (dataset := converted("lsp", "--model-labels")).people
    assert dataset.skeleton == UPPER_BODY
    assert test.unknown == validation.unknown == tuple(FACE)
    np.testing.assert_array_equal(train.joints, STANDING)


def test_the_teacher_replaces_a_joint_only_if_it_is_sure(teacher):
    wrong = STANDING.copy()
    wrong[[2, 5]] += 40
    teacher.sure[5] = 0.7
    joints = corrected(teacher, wrong.copy()).joints
    np.testing.assert_array_equal(joints[[2, 5]], [STANDING[2], wrong[5]])


def test_the_teacher_mends_sides_and_leaves_someone_elses_label_alone(teacher):
    np.testing.assert_array_equal(corrected(teacher, STANDING[UPPER_BODY.turned]).joints, STANDING)
    np.testing.assert_array_equal(corrected(teacher, STANDING + 25).joints, STANDING + 25)


def test_a_doubtful_joint_is_unknown_and_a_joint_that_does_not_show_is_hidden(teacher):
    teacher.sure[[2, 5, 6]] = 0.4, 0.01, 0.01
    box = np.array([[*WHOLE.min(0) - 10, *WHOLE.max(0) + 10]])
    (label,) = teacher.label(np.zeros((400, 400, 3), np.uint8), box)
    assert np.flatnonzero(np.isnan(label.joints[:, 0])).tolist() == [2, 5]
    assert label.unknown[[2, 5]].tolist() == [True, False]


@pytest.mark.usefixtures("teacher")
def test_the_teacher_labels_only_the_box_that_its_pose_fills():
    write_picture("data/capston2/train/images/a_jpg.rf.1.jpg")
    write_picture("data/capston2/train/images/a_jpg.rf.2.jpg")
    write_picture("data/coco/images/3.jpg")
    Path("data/capston2/train/labels").mkdir()
    small, around, elsewhere = "0 .2 .15 .1 .1", "0 .2 .25 .2 .45", "0 .8 .8 .3 .3"
    Path("data/capston2/train/labels/a_jpg.rf.1.txt").write_text(f"{small}\n{around}\n{elsewhere}")
    dataset = converted("capston2", "--model-labels")
    (person,) = dataset.people
    assert (person.origin, len(dataset.regions[person.picture])) == (MODEL_LABELLED, 2)
    np.testing.assert_array_equal(person.joints, STANDING)


def test_the_films_keep_to_their_parts():
    names = [*(f"talk-shows/{n:02}.mp4" for n in range(12)), "sports/a.mp4", "agent327/b.mp4"]
    for name in map(Path, [*names, "samples/c.mkv"]):
        name.parent.mkdir(exist_ok=True), name.touch()
    parts = {split: " ".join(film.stem for film in films_of(Path(), split)) for split in Split}
    assert parts == {
        "test": "a 00 05 10",
        "validation": "b 01 11",
        "train": "c 02 03 04 06 07 08 09",
    }


def test_detected_boxes_come_from_the_plugin_without_duplicates(monkeypatch):
    found = Detections([[0, 0, 50, 99], [0, 0, 50, 100], [90, 0, 140, 100]], [0.6, 0.9, 0.7])
    detectors = {"detr": SimpleNamespace(detect=lambda image: found)}
    monkeypatch.setattr(boxes, "load_detector", lambda name, options: detectors[name])
    write_picture("a.png")
    (picture,) = boxes.with_detected_boxes([Picture(Path("a.png"), Split.TRAIN, [], False)])
    assert [label.box.tolist() for label in picture.people] == found.boxes[1:].tolist()
    assert picture.exhaustive
