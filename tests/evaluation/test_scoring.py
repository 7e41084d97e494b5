import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from flicker.datasets import load_dataset
from flicker.evaluation.detection import match
from flicker.evaluation.metrics import Comparison, calibration_error
from flicker.poses import torso_of
from flicker.skeleton import ELBOWS, WRISTS
from tests.support.commands import call
from tests.support.datasets import coco_document, write_puppets
from tests.support.models import STANDING

DIAGONAL = np.linalg.norm(STANDING[0] - STANDING[7])


def at_20(report, group):
    return report["groups"][group]["accuracy"]["20"]


def test_the_authors_predictions_give_the_authors_table(data):
    theirs = data / "reference" / "modec_authors_flic_test.csv"
    report = call("eval", data / "flic", "--predictions", theirs, "--json").json
    table = {
        "shoulder": (74.95, 90.26, 64.39),
        "elbow": (52.02, 75.39, 46.94),
        "wrist": (37.45, 57.23, 35.15),
    }
    for name, expected in table.items():
        group = report["groups"][name]
        found = group["accuracy"]["10"], group["accuracy"]["20"], group["auc"]
        assert found == pytest.approx(expected, abs=0.006)
    assert report["pcp"] == pytest.approx({"upper_arm": 84.35, "lower_arm": 52.12}, abs=0.006)


def test_a_missing_answer_is_wrong_and_a_missing_label_is_not_counted():
    labels = np.repeat(STANDING[None], 3, 0)
    predicted = labels + np.array([0.15 * DIAGONAL, 0])
    predicted[1], labels[2, WRISTS] = np.nan, np.nan
    compared = Comparison.of(predicted, labels)
    assert compared.accuracy(WRISTS, 14) == 0
    assert compared.accuracy(WRISTS, 16) == 50
    assert compared.accuracy(ELBOWS, 16) == compared.pcp("upper_arm") == pytest.approx(200 / 3)


def test_exchanged_arms_are_forgiven_only_by_the_authors_protocol():
    exchanged = STANDING[None, [3, 4, 5, 0, 1, 2, 6, 7, 8, 9, 10]]
    assert Comparison.of(exchanged, STANDING[None]).accuracy(WRISTS, 1) == 100
    assert Comparison.of(exchanged, STANDING[None], swap=False).accuracy(WRISTS, 20) == 0


def test_calibration_error(rng):
    confidence = rng.random(20_000)
    errors = np.where(rng.random(20_000) < confidence, 5.0, 50.0)
    assert calibration_error(confidence, errors) < 0.02
    assert calibration_error(np.ones(20_000), errors) == pytest.approx(0.5, abs=0.02)


def test_a_detection_finds_one_person_at_most():
    people = STANDING + np.array([[0, 0], [9, 0], [300, 0]])[:, None]
    assert match(people, torso_of(people[1:]) + np.array([[0], [40]])).tolist() == [-1, 0, -1]


def test_a_person_who_is_labelled_twice_is_found_twice():
    people = STANDING + np.array([[0, 0], [9, 0], [1, 1]])[:, None]
    assert match(people, torso_of(people[:1])).tolist() == [0, -1, 0]


def test_coco_results_are_matched_by_torso():
    document = coco_document([STANDING] * 6)
    Path("labels.json").write_text(json.dumps(document))
    Path("found.json").write_text(json.dumps(document["annotations"][:1]))
    report = call("eval", "labels.json", "--predictions", "found.json", "--json").json
    assert (report["people"], report["answered"], at_20(report, "wrist")) == (2, 1, 50)


def test_the_baselines_come_in_the_papers_order(data):
    def elbows(*options):
        reply = call("eval", data / "flic", "--split=validation", "--json", "-q", *options)
        return at_20(reply.json, "elbow")

    assert 50 < elbows("--baseline=mean-pose") < elbows("--baseline=mean-cluster") < 85


@pytest.mark.usefixtures("plugins")
def test_a_missed_person_counts_as_wrong():
    puppets = write_puppets(Path("puppets"), 6)
    report = call("eval", puppets, "--detect", "--detector=squares", "--json", "-q").json
    assert (report["answered"], at_20(report, "elbow")) == (0, 0)


@pytest.mark.parametrize("options", [(), ("--armlets", "posterior")])
def test_the_table_and_the_plot(options):
    reply = call("eval", write_puppets(Path("puppets"), 6), "--plot", "a.png", "-q", *options)
    assert reply.status == 0
    assert "2 people" in reply.out
    assert "PCP: upper arms" in reply.out
    with Image.open("a.png") as plot:
        assert plot.size == (960, 720)


@pytest.mark.parametrize("name", ["val.json", "train.json", "labels.json"])
def test_a_users_own_file_is_scored_whole(name):
    document = coco_document([STANDING] * 12 + [STANDING / 2], splits=False)
    Path(name).write_text(json.dumps(document))
    Path("found.json").write_text(json.dumps(document["annotations"]))
    report = call("eval", name, "--predictions", "found.json", "--json").json
    assert (report["people"], report["left_out"]) == (12, {"too small or without a torso": 1})


def test_own_weights_are_not_scored_on_what_they_may_have_learnt():
    Path("labels.json").write_text(json.dumps(coco_document([STANDING] * 12, splits=False)))
    assert call("eval", "labels.json", "--model=mine.npz").refused("--split test", "--split all")


def test_each_persons_errors_and_the_worst():
    puppets = write_puppets(Path("puppets"), 6)
    x, y = load_dataset(puppets).people[5].joints[2] + (0.3 * DIAGONAL, 0)
    Path("found.csv").write_text(f"example,lwri_x,lwri_y\n5,{x},{y}\n")
    options = "eval", puppets, "--predictions=found.csv", "--errors=e.csv", "--worst=w.png"
    assert "not scored: 4 in other parts" in call(*options).out
    rows = csv.DictReader(Path("e.csv").read_text().splitlines())
    found = [(row["example"], row["left_wrist"], row["mean_error"], row["nose"]) for row in rows]
    assert found == [("0", "inf", "100.00", ""), ("5", "30.00", "30.00", "")]
    with Image.open("w.png") as sheet:
        assert sheet.size == (512, 256)
    assert call(*options).refused("e.csv", "--overwrite")
