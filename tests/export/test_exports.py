"""What holds for every format, and the formats of single pictures."""

import errno
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pose_format.utils.openpose import load_openpose_directory
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import flicker
from flicker.datasets import load_dataset
from flicker.export import dlc
from flicker.export.formats import FORMATS
from flicker.skeleton import NOSE
from tests.support.commands import call
from tests.support.films import difference, encode, walkers
from tests.support.staged import exported, stage


def test_pycocotools_reads_and_scores_the_keypoints(sample_results):
    path = exported(sample_results, "coco")
    coco = COCO(path)
    assert len(coco.imgs) == 72
    evaluation = COCOeval(coco, coco.loadRes([dict(a) for a in coco.anns.values()]), "keypoints")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    assert evaluation.stats[0] == pytest.approx(1)


def test_coco_labels_no_joint_outside_the_frame():
    results = stage("a.h5", [(0, 3)], size=(400, 100))
    path, joints = exported(results, "coco"), results.people.joints
    inside = joints[..., 1] < 100
    assert 0 < inside[0].sum() == COCO(path).anns[1]["num_keypoints"] < len(inside[0])
    expected = np.where(inside[..., None], joints, np.nan)
    np.testing.assert_allclose(load_dataset(path).joints, expected, atol=1e-3)


def test_the_pictures_that_coco_names_can_be_written():
    pictures = walkers(9)
    film = encode("a.mp4", pictures, rate=25)
    results = stage("a.h5", [(0, 9)], frames=9, every=4, film=film, size=(160, 120))
    images = COCO(exported(results, "coco", "--pictures")).imgs
    assert sorted(os.listdir("images")) == [image["file_name"] for image in images.values()]
    with Image.open(Path("images", images[8]["file_name"])) as saved:
        assert difference(np.asarray(saved), pictures[8]) < 4


def test_films_of_one_name_keep_their_own_pictures():
    films = {"one": walkers(4, seed=1), "two": walkers(2, seed=2)}
    for name, pictures in films.items():
        film, count = encode(f"{name}/a.mp4", pictures), len(pictures)
        stage(f"shelf/{name}.poses.h5", [(0, count)], frames=count, film=film, size=(160, 120))
    for _ in range(2):
        assert call("export", "shelf", "--to=coco", "--pictures", "--overwrite").status == 0
    assert len(os.listdir("images")) == 6
    for name, pictures in films.items():
        call("export", f"shelf/{name}.poses.h5", "--to=coco", "-o", f"{name}-labels.json")
        for path in (f"{name}.coco.json", f"{name}-labels.json"):
            for index, image in COCO(path).imgs.items():
                with Image.open(Path("images", image["file_name"])) as saved:
                    assert difference(np.asarray(saved), pictures[index]) < 4
    assert COCO("one.coco.json").imgs[0]["file_name"] == "a-00000000.jpg"


def test_labels_without_pictures_never_name_another_films_pictures():
    for seed, name in enumerate(("one", "two")):
        film = encode(f"{name}/a.mp4", walkers(1, seed))
        stage(f"{name}/a.poses.h5", [(0, 1)], frames=1, film=film, size=(160, 120))
    call("export", "one/a.poses.h5", "--to=coco", "-o", "one.json")
    call("export", "two/a.poses.h5", "--to=coco", "-o", "two.json", "--pictures")
    assert os.listdir("images") == [COCO("two.json").imgs[0]["file_name"]]
    assert os.listdir("images") != [COCO("one.json").imgs[0]["file_name"]]


def test_coco_has_what_cvat_requires_of_a_track():
    labels = COCO(exported(stage("a.h5", [(0, 1), (0, 1)]), "coco")).anns.values()
    assert [label["segmentation"] for label in labels] == [[], []]
    expected = [{"track_id": track, "keyframe": True} for track in (0, 1)]
    assert [label["attributes"] for label in labels] == expected


def test_pose_format_reads_the_openpose_files():
    confidence = np.append([0.8, 0.8, 0.1], np.full(8, 0.8))
    results = stage("a.h5", [(2, 6), (4, 8)], frames=10, confidence=confidence)
    results.edit_tracks(names={1: "guest"})
    folder = exported(results, "openpose", "--min-confidence", 0.5)
    pose = load_openpose_directory(folder)
    names, points = pose.header.components[0].points, pose.body.data
    assert points.shape[:2] == (10, 2)
    for place, ours in enumerate(flicker.JOINT_NAMES):
        side, _, part = ours.rpartition("_")
        found = points[5, :, names.index(side[:1].upper() + part.title())].filled(np.nan)
        expected = np.nan if ours == "left_wrist" else results.at(5).joints[:, place]
        np.testing.assert_allclose(found, expected, atol=1e-3)
    np.testing.assert_allclose(points[5, 0, 1], results.at(5).joints[0, [0, 3]].mean(0))
    record = json.loads((folder / "a_000000000007_keypoints.json").read_text())
    assert [person["person_id"] for person in record["people"]] == [[-1], [1]]
    assert [person.get("person_name") for person in record["people"]] == [None, "guest"]


@pytest.mark.parametrize("count", [3, 40])
def test_a_person_keeps_their_position_in_openposes_list(count):
    results = stage("a.h5", [(4 * n, 4 * n + 6) for n in range(count)], frames=4 * count + 2)
    noses = load_openpose_directory(exported(results, "openpose")).body.data[:, :, 0]
    assert noses.shape[1] == (3 if count == 3 else 2)
    people = results.people
    positions = people.track % noses.shape[1]
    np.testing.assert_allclose(noses[people.frame, positions], people.joints[:, NOSE], atol=1e-3)
    assert noses[..., 0].count() == len(people.frame)


@pytest.mark.parametrize("to", FORMATS)
def test_a_film_without_people(to):
    assert exported(stage("a.h5", [], film=encode("a.mp4", walkers(1))), to).exists()


@pytest.mark.parametrize("to", FORMATS)
def test_an_export_replaces_nothing_unasked(to):
    results = stage("a.h5", [(0, 2)], frames=2, film=encode("a.mp4", walkers(2)))
    path = exported(results, to)
    file = min(path.iterdir()) if path.is_dir() else path
    file.write_text("mine")
    file.chmod(0o600)
    assert call("export", results.path, "--to", to).refused("--overwrite")
    assert file.read_text() == "mine"
    exported(results, to, "--overwrite")
    assert file.read_bytes() != b"mine"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_failure_leaves_no_half_of_a_folder(monkeypatch):
    def fill_the_disk(file, film, people, labels, end):
        if end > 30:
            raise OSError(errno.ENOSPC, "No space left on device")

    results = stage("a.h5", [(0, 30), (30, 60)], cuts=[30])
    monkeypatch.setattr(dlc, "_write_table", fill_the_disk)
    assert call("export", results.path, "--to", "dlc").refused("No space left")
    assert os.listdir() == ["a.h5"]


def test_the_next_export_removes_what_a_killed_one_left():
    results = stage("a.h5", [(0, 2)], frames=2)
    dying = (
        "import os; from flicker.cli import main; from flicker.export import dlc; "
        "dlc._write_table = lambda *_: os._exit(9); main()"
    )
    Path("out").mkdir()
    command = [sys.executable, "-c", dying, "export", "a.h5", "--to=dlc", "-o", "out/a.dlc"]
    assert subprocess.run(command).returncode == 9
    assert [name[0] for name in os.listdir("out")] == ["."]
    exported(results, "dlc", "-o", "out/a.dlc")
    assert os.listdir("out") == ["a.dlc"]


def test_replacing_a_folder_removes_only_its_own_stale_files():
    results = stage("a.h5", [(0, 30), (30, 60)], cuts=[30])
    (exported(results, "dlc") / "notes.csv").write_text("mine")
    exported(results, "dlc", "--track", 1, "--overwrite")
    assert sorted(os.listdir("a.dlc")) == ["a-shot0001.csv", "notes.csv"]


def test_every_result_that_is_not_whole_is_named():
    stage("shelf/good.poses.h5", [(0, 2)])
    stage("shelf/short.poses.h5", [(0, 2)], damaged=True, damage="the file is cut short")
    Path("shelf/broken.poses.h5").write_text("not HDF5")
    Path("shelf/busy.poses.h5.partial").write_text("rows")
    reply = call("export", "shelf", "--to", "csv", "-o", "out.v2/")
    assert reply.status == 1
    assert sorted(os.listdir("out.v2")) == ["good.poses.csv", "short.poses.csv"]
    broken, busy, short = reply.err.splitlines()
    assert "broken.poses.h5: is not" in broken
    assert "busy.poses.h5: is unfinished" in busy
    assert "short.poses.h5: lacks part of its film" in short


def test_options_that_cannot_apply_are_refused():
    path = stage("a.h5", [(0, 2)]).path
    assert call("export", path, "--to", "coco", "--units", "torsos").refused("--units", status=2)
    assert call("export", path, "--to", "csv", "--track", "host").refused("'host'", status=2)
    assert call("export", path, "--to", "coco", "--pictures").refused("--video")
    assert os.listdir() == ["a.h5"]
