import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from flicker.datasets import load_dataset
from flicker.evaluation.detection import match
from flicker.evaluation.metrics import Comparison, calibration_error, limbs
from flicker.evaluation.predictors import Answers
from flicker.evaluation.report import score
from flicker.poses import torso_of
from flicker.skeleton import ELBOWS, UPPER_BODY, WRISTS
from tests.support.commands import call
from tests.support.datasets import TAILED, WHOLE, coco_document, write_puppets, write_workspace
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
    assert compared.accuracy(ELBOWS, 16) == pytest.approx(200 / 3)
    assert compared.pcp(limbs(UPPER_BODY)["upper_arm"]) == pytest.approx(200 / 3)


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


def write_whole_bodies(count=2):
    document = coco_document([WHOLE] * count, splits=False)
    Path("val.json").write_text(json.dumps(document))
    for number in range(count):
        Image.new("RGB", (200, 160)).save(f"{number}.png")
    return load_dataset(Path("val.json"))


def test_predicted_legs_and_ears_are_scored():
    write_whole_bodies()
    astray = WHOLE.copy()
    astray[-1] += 50
    Path("found.json").write_text(json.dumps(coco_document([WHOLE, astray])["annotations"]))
    options = "eval", "val.json", "--predictions=found.json"
    report = call(*options, "--json", "--errors=e.csv", "--worst=w.png", "--plot=p.png").json
    assert [at_20(report, group) for group in ("ear", "knee", "ankle")] == [100, 100, 75]
    assert (report["pcp"]["upper_leg"], report["pcp"]["lower_leg"]) == (100, 75)
    worst = next(csv.DictReader(Path("e.csv").read_text().splitlines()))
    assert (worst["example"], worst["left_ankle"]) == ("1", "0.00")
    assert float(worst["right_ankle"]) == pytest.approx(5000 * 2**0.5 / DIAGONAL, abs=0.01)
    assert "upper legs 100.00, lower legs 75.00" in call(*options).out


def test_predictions_of_the_upper_body_are_not_blamed_for_legs():
    write_whole_bodies()
    Path("found.json").write_text(json.dumps(coco_document([STANDING] * 2)["annotations"]))
    report = call("eval", "val.json", "--predictions=found.json", "--json").json
    assert tuple(report["joints"]) == UPPER_BODY.names
    assert (report["oks"], report["ap"], len(report["pcp"])) == (1, 100, 2)


@pytest.mark.parametrize("name", ["lkne", "Left Knee"])
def test_a_table_may_predict_a_knee(name):
    write_whole_bodies()
    Path("found.csv").write_text(f"example,{name}_x,{name}_y\n0,114,138\n1,0,0\n")
    report = call("eval", "val.json", "--predictions=found.csv", "--json").json
    assert report["joints"]["left_knee"]["accuracy"]["20"] == 50


def test_joints_that_the_dataset_never_labels_are_not_reported():
    dataset = write_whole_bodies().with_skeleton(TAILED)
    report = score(dataset, Answers(np.nan_to_num(dataset.joints)))
    assert list(report["joints"]) == [*UPPER_BODY.names, "left_knee"]
    assert (report["oks"], list(report["pcp"])) == (1, ["upper_arm", "lower_arm"])


def test_the_shares_of_drawn_wrists():
    dataset = write_whole_bodies(7).with_skeleton(UPPER_BODY)
    joints, confidence = dataset.joints, np.zeros(dataset.joints.shape[:2])
    joints[:, WRISTS[1]] += 99  # every right wrist is wrong, and none is drawn
    confidence[:, WRISTS[0]] = 0.9, 0.3, 0.29, 0.9, 0.9, 0.9, 0.9
    people = list(dataset.people)  # right, right, right but not drawn, and then:
    joints[3:5, WRISTS[0]] += 0.21 * DIAGONAL * np.array([1, 0])  # wrong twice
    people[5].joints[WRISTS[0]] = people[6].joints[WRISTS[0]] = np.nan  # hidden, so wrong
    people[6] = replace(people[6], unknown=(WRISTS[0],))  # not counted
    report = score(replace(dataset, people=tuple(people)), Answers(joints, confidence))
    assert report["drawn_wrists"] == pytest.approx({"precision": 40, "recall": 200 / 3})


def test_a_model_is_not_scored_against_its_own_unreviewed_joints():
    write_workspace(Path("set"))
    Path("ann.csv").write_text("person,lwri_x,lwri_y\n4,20,20\n")
    call("dataset", "merge", "set", "ann.csv")
    columns = [f"{name}_{axis}" for name in UPPER_BODY.names for axis in "xy"]
    rows = ["example", *columns], [3, *(STANDING + 1).ravel()]
    Path("model.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    report = call("eval", "set", "--predictions=model.csv", "--json").json
    assert (report["people"], report["ap50"], report["own_sides"]["all"]) == (1, 0, None)
    assert report["oks"] == pytest.approx(0, abs=0.001)
