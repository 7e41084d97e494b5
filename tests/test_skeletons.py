"""Skeletons other than the upper body, from the estimator through to every export and a dataset."""

import json
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pympi
import pytest
import sleap_io
import xarray
from PIL import Image
from pose_format.utils.openpose import load_openpose_directory
from pycocotools.coco import COCO

import flicker
from flicker.datasets import load_dataset
from flicker.export.formats import FORMATS
from flicker.features.appearance import APPEARANCE_SHAPE
from flicker.pipeline.closing import write_tracks
from flicker.pipeline.segments import Rows
from flicker.poses import torso_of
from flicker.results.writer import writing_results
from flicker.skeleton import COCO_JOINT_NAMES, UPPER_BODY, WHOLE_BODY, Skeleton
from flicker.tracking.rows import FRAME_ROW, person_row
from tests.support.commands import call
from tests.support.films import encode
from tests.support.models import STANDING
from tests.support.staged import exported, stage

#: 14 joints: knees, which other tools know, and a tail, which has no twin.
TAILED = Skeleton(
    (*UPPER_BODY.names, "left_knee", "tail", "right_knee"),
    (*UPPER_BODY.bones, (6, 11), (7, 13), (6, 12)),
    (*UPPER_BODY.mirror_pairs, (11, 13)),
)
LEFT_KNEE, TAIL, RIGHT_KNEE = 11, 12, 13
POSE = np.vstack([STANDING, [[118, 160], [160, 140], [84, 165]]])
WHOLE = np.vstack([STANDING, [[112, 35], [88, 35], [114, 155], [86, 155], [115, 190], [85, 190]]])


@pytest.fixture
def tailed():
    film = encode("a.mp4", np.zeros((3, 200, 400, 3), np.uint8), rate=25)
    return stage("shelf/a.poses.h5", [(0, 3)], frames=3, film=film, skeleton=TAILED, pose=POSE)


def test_results_keep_their_skeleton(tailed):
    assert tailed.skeleton == tailed.at(0).skeleton == TAILED
    np.testing.assert_array_equal(tailed.at(0).joints, [POSE])
    assert tailed.to_pandas().tail_x[0] == POSE[TAIL, 0]
    assert len(tailed.tracks()) == len(tailed.shots()) == 1


@pytest.mark.parametrize(
    "damage", [{"joint_names": UPPER_BODY.names}, {"bones": [[0, 99]]}, {"mirror_pairs": 3}]
)
def test_a_damaged_skeleton_gets_one_line(tailed, damage):
    with h5py.File(tailed.path, "r+") as file:
        file.attrs.update(damage)
    assert call("info", tailed.path).refused(tailed.path)


def test_the_closing_pass_corrects_sides_and_smooths_every_joint(rng):
    frames, people = np.zeros(50, FRAME_ROW), np.zeros(50, person_row(TAILED))
    frames["index"] = people["frame"] = range(50)
    frames["time"], frames["selected"] = frames["index"] / 25, True
    frames["width"], frames["height"] = 400, 200
    people["joints"] = POSE + rng.normal(0, 0.3, people["joints"].shape)
    people["torso"], people["evidence"], people["confidence"] = torso_of(POSE), 5, 0.9
    given = people["joints"].copy()
    people["joints"][20:23] = given[20:23, TAILED.turned]
    stored = Rows.from_bytes(Rows(frames, people).to_bytes(), TAILED)
    with writing_results(Path("a.h5"), TAILED, overwrite=False) as writer:
        write_tracks([stored], writer, smoothing=True)
    with h5py.File("a.h5") as file:
        np.testing.assert_array_equal(file["people/joints_raw"], given)
        errors = [np.abs(joints - POSE).mean((0, 2)) for joints in (file["people/joints"], given)]
    assert (errors[0] < errors[1]).all()


def test_a_run_and_a_stream_take_the_models_skeleton(monkeypatch):
    real = flicker.PoseEstimator.find

    def find(self, clip):
        found, count = real(self, clip), len(clip.times)
        poses = flicker.Poses.blank(count, TAILED)
        poses.joints[:], poses.confidence[:], poses.torso[:] = POSE, 0.9, torso_of(POSE)
        colours = np.zeros((count, *APPEARANCE_SHAPE), np.uint8)
        return found._replace(
            poses=poses, positions=np.arange(count), evidence=np.full(count, 5), appearance=colours
        )

    monkeypatch.setattr(flicker.PoseEstimator, "find", find)
    monkeypatch.setattr(flicker.PoseEstimator, "skeleton", property(lambda _: TAILED, lambda *_: 0))
    monkeypatch.setattr("flicker.pipeline.draft.read_skeleton", lambda _: TAILED)
    pictures = np.zeros((4, 200, 400, 3), np.uint8)
    results = flicker.run(encode("a.mp4", pictures), workers=0)
    for poses in (results.at(3), dict(flicker.stream(pictures))[3]):
        assert poses.skeleton == TAILED
        np.testing.assert_allclose(poses.joints, [POSE], atol=0.01)


def test_every_bone_is_drawn_and_each_side_has_its_colour(tailed):
    picture = flicker.draw(np.full((400, 400, 3), 99, np.uint8), tailed.at(0))
    assert call("render", tailed.path, "-o", "a.png", "--end=0.01").status == 0
    for drawn, background in ((picture, 99), (np.asarray(Image.open("a.png")), 0)):
        for bone in TAILED.bones:
            x, y = POSE[list(bone)].mean(0).round().astype(int)
            assert (drawn[y - 1 : y + 2, x - 1 : x + 2] != background).any(), bone
    left, tail, right = (picture[y, x].tolist() for x, y in POSE[LEFT_KNEE:].astype(int))
    assert (left, right) == ([255] * 3, [0] * 3)
    assert tail not in (left, right, [99] * 3)
    assert call("tracks", tailed.path, "-o", "tracks.png").status == 0


def test_a_joint_outside_the_frame_is_never_drawn(tailed):
    poses, black = tailed.at(0), np.zeros((200, 400, 3), np.uint8)
    poses.confidence[:, LEFT_KNEE:] = 0
    assert not flicker.draw(black, poses, min_confidence=0)[130:].any()


def tidy(path):
    table = pd.read_csv(path).query("frame == 0")
    return dict(zip(table.joint, table[["x", "y"]].values, strict=True))


def wide(path):
    row = (pd.read_parquet if path.suffix == ".parquet" else pd.read_csv)(path).iloc[0]
    return {name[:-2]: (row[name], row[f"{name[:-1]}y"]) for name in row.index if name[-2:] == "_x"}


def coco(path):
    labels = COCO(path)
    names, points = labels.cats[1]["keypoints"], np.reshape(labels.anns[1]["keypoints"], (-1, 3))
    assert tuple(names[:17]) == COCO_JOINT_NAMES
    return {name: point[:2] for name, point in zip(names, points, strict=True) if point[2]}


def sleap(path):
    labels = sleap_io.load_slp(path)
    assert len(labels.skeleton.edges) >= len(TAILED.bones)
    return dict(zip(labels.skeleton.node_names, labels[0][0].numpy(), strict=True))


def dlc(path):
    row = pd.read_csv(min(path.iterdir()), header=[0, 1, 2, 3], index_col=0).iloc[0]
    row = row.droplevel([0, 1])
    return {name: (row[name, "x"], row[name, "y"]) for name, _ in row.index}


def movement(path):
    position = xarray.load_dataset(path).position[0, ..., 0]
    return dict(zip(position.keypoints.values, position.values.T, strict=True))


READERS = {reader.__name__: reader for reader in (wide, coco, sleap, dlc, movement)}
READERS |= {"csv": tidy, "parquet": wide}


@pytest.mark.parametrize(("skeleton", "pose"), [(TAILED, POSE), (WHOLE_BODY, WHOLE)])
@pytest.mark.parametrize("to", sorted(FORMATS.keys() - {"eaf", "openpose"}))
def test_an_export_has_every_joint_under_its_name(to, skeleton, pose):
    results = stage("a.h5", [(0, 3)], frames=3, skeleton=skeleton, pose=pose)
    found = READERS[to](exported(results, to))
    assert found.keys() == set(skeleton.names)
    np.testing.assert_allclose([found[name] for name in skeleton.names], pose, atol=1e-3)


@pytest.mark.parametrize(("skeleton", "pose"), [(TAILED, POSE), (WHOLE_BODY, WHOLE)])
def test_openpose_has_the_joints_that_it_knows(skeleton, pose):
    results = stage("a.h5", [(0, 1)], frames=1, skeleton=skeleton, pose=pose)
    read = load_openpose_directory(exported(results, "openpose"))
    points = dict(zip(read.header.components[0].points, read.body.data[0, 0], strict=False))
    for name, place in zip(skeleton.names, pose, strict=True):
        side, _, part = name.rpartition("_")
        if name != "tail":
            assert points.pop(side[:1].upper() + part.title()).tolist() == place.tolist()
    assert {name for name, point in points.items() if point.count()} == {"Neck", "MidHip"}


def test_elan_gets_gestures_on_any_skeleton():
    raised = POSE.copy()
    raised[[1, 2, 4, 5], 1] = 120 - raised[[1, 2, 4, 5], 1]
    results = stage("a.h5", [(0, 25)], skeleton=TAILED, pose=raised)
    tiers = pympi.Eaf(str(exported(results, "eaf", "--gesture=all"))).tiers
    assert {"track_0: arms-raised", "track_0: left hand"} <= tiers.keys()


def test_an_export_is_a_dataset_with_the_same_joints(tailed):
    dataset = load_dataset(exported(tailed, "coco", "--pictures"))
    assert "tail" in dataset.skeleton.names
    np.testing.assert_allclose(dataset.with_skeleton(TAILED).joints, tailed.people.joints)


@pytest.mark.parametrize(("to", "name"), [("wide", "all.csv"), ("parquet", "all.parquet")])
def test_one_table_has_the_joints_of_every_film(tailed, to, name):
    stage("shelf/0.poses.h5", [(0, 1)], frames=2, film="upper.mp4")
    stage("shelf/b.poses.h5", [(0, 1)], frames=1, film="whole.mp4", skeleton=WHOLE_BODY, pose=WHOLE)
    assert call("export", "shelf", "--to", to, "-o", name, "--speeds", "--empty-frames").status == 0
    table = (pd.read_csv if to == "wide" else pd.read_parquet)(name).query("frame == 0")
    expected = [[39, np.nan, np.nan, np.nan], [39, 160, 140, np.nan], [39, 155, np.nan, 190]]
    np.testing.assert_array_equal(
        table[["nose_y", "left_knee_y", "tail_y", "left_ankle_y"]], expected
    )
    infos = json.loads(call("info", "shelf", "--json").out)
    assert [len(info["mean_confidence"]) for info in infos] == [11, 14, 17]


def test_legs_count_in_a_search_where_both_poses_have_them(tailed):
    kick = WHOLE.copy()
    kick[[13, 15]] = (150, 120), (185, 115)
    poses = {"kick": kick, "stand": WHOLE, "mirror": kick[WHOLE_BODY.mirrored] * (-1, 1) + (200, 0)}
    for name, pose in poses.items():
        stage(f"shelf/{name}.poses.h5", [(0, 3)], film=name, skeleton=WHOLE_BODY, pose=pose)

    def scores(like):
        return {moment.film: moment.score for moment in flicker.find("shelf", like=like)}

    found = scores("shelf/kick.poses.h5@0")
    assert found.pop("stand") < 0.9
    assert found == pytest.approx({"kick": 1, "mirror": 1, "a.mp4": 1}, abs=1e-3)
    upper = replace(
        tailed.at(0), joints=POSE[None, :11], confidence=np.ones((1, 11)), skeleton=UPPER_BODY
    )
    assert list(scores(upper).values()) == pytest.approx([1] * 4, abs=1e-3)
