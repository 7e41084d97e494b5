import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import sleap_io
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import flicker
from flicker.datasets import load_dataset
from flicker.poses import MIN_CONFIDENCE
from tests.support.commands import call
from tests.support.films import encode, scenery, walkers


def exported(results, to):
    reply = call("export", results.path, "--to", to)
    assert (reply.status, reply.err) == (0, "")
    return reply.out.strip()


def test_pandas_reads_the_tidy_table(sample_results):
    table, people = pd.read_csv(exported(sample_results, "csv")), sample_results.people
    assert tuple(table.joint[:11]) == flicker.JOINT_NAMES
    np.testing.assert_allclose(table[["x", "y"]], people.joints.reshape(-1, 2), atol=1e-3)
    np.testing.assert_allclose(table.confidence, people.confidence.ravel(), atol=1e-4)
    np.testing.assert_array_equal(table[["frame", "track"]][::11].T, [people.frame, people.track])
    np.testing.assert_allclose(table.time, table.frame / 24, atol=1e-4)


def test_pycocotools_reads_and_scores_the_keypoints(sample_results):
    path = exported(sample_results, "coco")
    coco = COCO(path)
    assert len(coco.imgs) == 72
    evaluation = COCOeval(coco, coco.loadRes([dict(a) for a in coco.anns.values()]), "keypoints")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    assert evaluation.stats[0] == pytest.approx(1)
    joints = load_dataset(Path(path)).joints
    expected = sample_results.people.joints
    inside = ((expected >= 0) & (expected < (640, 480))).all(2, keepdims=True)
    np.testing.assert_allclose(joints, np.where(inside, expected, np.nan), atol=1e-3)


def test_sleap_io_reads_the_tracks(sample_results):
    labels, people = sleap_io.load_slp(exported(sample_results, "sleap")), sample_results.people
    instances = [(frame.frame_idx, one) for frame in labels for one in frame.instances]
    assert tuple(labels.skeleton.node_names) == flicker.JOINT_NAMES
    assert [index for index, _ in instances] == people.frame.tolist()
    assert [one.track.name for _, one in instances] == [f"track_{n}" for n in people.track]
    expected = np.where(people.confidence[..., None] >= MIN_CONFIDENCE, people.joints, np.nan)
    np.testing.assert_allclose([one.numpy() for _, one in instances], expected, atol=1e-3)


def test_pandas_reads_a_deeplabcut_table_for_each_shot(sample_results):
    first, last = sorted(Path(exported(sample_results, "dlc")).iterdir())
    assert (first.name, last.name) == ("sample-shot0000.csv", "sample-shot0002.csv")
    table = pd.read_csv(last, header=[0, 1, 2, 3], index_col=0)
    assert table.columns.names == ["scorer", "individuals", "bodyparts", "coords"]
    assert table.index.tolist() == list(range(48, 72))
    nose = [table.loc[60, ("flicker", "track_1", "nose", axis)] for axis in "xy"]
    np.testing.assert_allclose(nose, sample_results.at(60).joints[0, -1], atol=1e-3)


@pytest.mark.parametrize("to", ["csv", "coco", "sleap", "dlc"])
def test_a_film_without_people(to):
    results = flicker.run(encode("a.mp4", [scenery(0)] * 2), workers=0)
    assert not len(results.people.frame)
    assert Path(exported(results, to)).exists()


@pytest.mark.usefixtures("plugins")
def test_a_films_name_is_never_a_formula():
    results = flicker.run(encode("=1+1.mp4", walkers(2)), detector="squares", workers=0)
    assert set(pd.read_csv(exported(results, "csv")).film) == {"'=1+1.mp4"}


def test_an_export_replaces_nothing_unasked(sample_results):
    Path("sample.poses.csv").write_text("mine")
    assert call("export", sample_results.path, "--to", "csv").refused("--overwrite")
    assert Path("sample.poses.csv").read_text() == "mine"


def test_results_of_a_newer_format_are_refused(sample_results):
    with h5py.File(shutil.copy(sample_results.path, "new.h5"), "r+") as file:
        file.attrs["format_version"] = 2
    assert call("info", "new.h5").refused("newer flicker")


def test_a_frame_that_was_not_processed_is_an_error(sample_results):
    with pytest.raises(KeyError, match="frame 72"):
        sample_results.at(72)
