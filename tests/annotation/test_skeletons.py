"""Datasets of other skeletons than the upper body, from the build to the export."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from selenium.webdriver import Keys

import flicker
from flicker.annotation.building import posing
from flicker.annotation.labels import Labels, as_pose
from flicker.annotation.merging.consensus import consensus
from flicker.annotation.merging.sides import side_groups
from flicker.annotation.review import adding
from flicker.annotation.workspace import Workspace
from flicker.datasets import load_dataset
from flicker.skeleton import UPPER_BODY, WHOLE_BODY
from flicker.video.seeking import frames_at
from tests.support.browser import reviewing, ring
from tests.support.commands import call
from tests.support.datasets import TAILED, WHOLE, label_of
from tests.support.films import encode, scenery
from tests.support.results import make_results, person
from tests.support.workspaces import StandIn, write_wide_workspace

FOLDER, SIZE = Path("set"), (200, 160)
EVERYONE = "--keep=all", "--allow=near-duplicate"


@pytest.fixture(params=[WHOLE_BODY, TAILED], ids=["whole", "tailed"])
def skeleton(request):
    return request.param


@pytest.fixture
def stand_in(monkeypatch):
    """Makes `paper` a model of the whole body."""
    estimator = StandIn(WHOLE_BODY)
    monkeypatch.setattr(posing, "PoseEstimator", lambda model: estimator)
    skeletons = {"paper": WHOLE_BODY, "default": UPPER_BODY}
    monkeypatch.setattr(posing, "read_skeleton", skeletons.__getitem__)
    return estimator


def build(*arguments):
    return call("dataset", "build", *arguments, *EVERYONE, "-o", FOLDER, "--workers=0", "--json")


def merge(*files):
    return call("dataset", "merge", FOLDER, *files, "--json").json


def results_of(name, skeleton):
    """Results with one person in frames 0 and 10 of a film of its own."""
    film = encode(f"{name}.mp4", [scenery(len(skeleton), 640, 480)] * 11, rate=25)
    pose = (WHOLE[: len(skeleton)] - (100, 60)) / 60
    return make_results(
        f"{name}.poses.h5", [person([pose] * 11)], film=film, skeleton=skeleton
    ).path


def test_a_dataset_takes_the_skeleton_of_its_results(skeleton):
    assert build(results_of("a", skeleton)).json["people"] == 2
    assert Workspace.open(FOLDER).skeleton == skeleton
    dataset = load_dataset(FOLDER / "person_keypoints.json")
    expected = (WHOLE[: len(skeleton)] - (100, 60)) / 0.6 + (320, 200)
    np.testing.assert_allclose(dataset.joints[0], expected, atol=0.01)
    assert (dataset.skeleton, dataset.regions) == (skeleton, {})
    assert call("dataset", "info", FOLDER).status == 0


def test_a_named_model_poses_only_the_frames_that_are_looked_at(sample_results, stand_in):
    people = build(sample_results.path, "--model=paper").json["people"]
    looked_at = sample_results.people["frame"] % 10 == 0
    np.testing.assert_allclose(
        stand_in.torsos, sample_results.people["torso"][looked_at], atol=0.01
    )
    workspace = Workspace.open(FOLDER)
    assert (workspace.skeleton, workspace.model, people) == (WHOLE_BODY, "paper", looked_at.sum())
    assert not load_dataset(FOLDER).regions
    assert build(sample_results.path).json["added"] == 0
    assert len(stand_in.torsos) == people
    assert build(sample_results.path, "--model=default").refused("left_ear", status=2)


def test_a_real_model_poses_results_again(sample_results):
    assert build(sample_results.path, "--model=paper").status == 0
    workspace = Workspace.open(FOLDER)
    first, stored = workspace.people[1], sample_results.at(workspace.people[1].frame)
    (frame,) = frames_at(Path(sample_results.attrs["source"]), [first.frame])
    poses = flicker.PoseEstimator("paper")(frame.picture(), [first.torso], stored.angle)
    np.testing.assert_allclose(first.joints, poses.joints[0], atol=0.01)


def test_a_mixed_shelf_gets_the_larger_skeleton(stand_in, monkeypatch):
    shelf = results_of("a", UPPER_BODY), results_of("b", WHOLE_BODY)
    monkeypatch.setattr(posing.Posing, "digest", "made up")
    assert (build(*shelf).json["people"], len(stand_in.torsos)) == (4, 2)
    joints = load_dataset(FOLDER).joints
    np.testing.assert_allclose(joints[0], joints[-1], atol=0.02)


def test_results_that_no_model_can_complete_are_reported():
    reply = build(results_of("a", UPPER_BODY), results_of("b", WHOLE_BODY))
    assert reply.refused("a.poses.h5", "left_ear", "--model")
    assert {person.film for person in Workspace.open(FOLDER).people.values()} == {"b"}


def test_a_dataset_keeps_its_skeleton():
    build(results_of("a", UPPER_BODY))
    assert build(results_of("b", WHOLE_BODY)).json["people"] == 4
    assert (load_dataset(FOLDER).joints.shape[1], load_dataset(FOLDER).regions) == (
        len(UPPER_BODY),
        {},
    )


def test_legs_swap_sides_with_the_hips_and_ears_with_the_eyes():
    groups = side_groups(WHOLE_BODY)
    assert (groups["hips"], groups["eyes"]) == ([6, 7, 13, 14, 15, 16], [8, 9, 11, 12])
    assert side_groups(TAILED)["left_föot"] == [13, 14]


def test_the_consensus_aligns_the_sides_of_any_skeleton(skeleton):
    pose = WHOLE[: len(skeleton)]
    instance = replace(write_wide_workspace(FOLDER, skeleton).people[1], joints=pose)
    poses = {"a": pose, "b": pose, "c": pose[skeleton.mirrored], "d": pose[skeleton.mirrored]}
    merged = consensus(instance, [label_of(1, n, p, skeleton=skeleton) for n, p in poses.items()])
    np.testing.assert_array_equal(merged.joints, pose)
    assert merged.disputed == ("sides",)


def test_files_go_out_and_come_back(skeleton):
    workspace, name = write_wide_workspace(FOLDER, skeleton), skeleton.names[len(UPPER_BODY)]
    rows = list(csv.DictReader((FOLDER / "joints.csv").read_text("utf-8").splitlines()))
    with open("ann.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([rows[0], (rows[0] | {f"{name}_x": 150}).values()])
    document = json.loads((FOLDER / "person_keypoints.json").read_text())
    column = 3 * document["categories"][0]["keypoints"].index(name)
    document["annotations"][1]["keypoints"][column] = 150
    Path("bob.json").write_text(json.dumps(document))
    assert merge("ann.csv", "bob.json")["reviewed"] == 2
    expected = workspace.people[1].pose.copy()
    expected[len(UPPER_BODY), 0] = 150
    np.testing.assert_array_equal(load_dataset(FOLDER).joints[:2], [expected] * 2)
    for layout in ("coco", "yolo"):
        assert call("dataset", "export", FOLDER, "--to", layout, "-o", layout).status == 0
        exported = load_dataset(Path(layout))
        assert exported.skeleton.names == skeleton.names
        np.testing.assert_allclose(exported.joints[1], expected, atol=0.01)


def test_the_page(chromium, skeleton, monkeypatch):
    workspace, last = write_wide_workspace(FOLDER, skeleton), skeleton.names[-1]
    workspace.model = "the dataset's"
    workspace.save()
    monkeypatch.setattr(adding, "PoseEstimator", {workspace.model: StandIn(skeleton)}.__getitem__)
    with reviewing(chromium, FOLDER, "ann") as page:
        assert len(page.find("[data-joint]")) == len(skeleton) - 2
        page.press(["s", "j" * len(skeleton)])
        assert page.is_in_view(ring(last))
        page.press([Keys.UP, "a", "p"])
        page.drag(*(page.pixel_on_screen(point, SIZE) for point in ((40, 50), (40, 110))))
        added = as_pose(page.joints(), skeleton)
    expected = workspace.people[4].pose[skeleton.turned]
    expected[-1] = workspace.people[4].joints[-2, 0], SIZE[1] - 2
    (label,) = Labels(FOLDER).by_person()[4].values()
    np.testing.assert_array_equal(as_pose(label.joints, skeleton), expected)
    np.testing.assert_allclose(added, WHOLE[: len(skeleton)] - (60, 10), atol=1)
