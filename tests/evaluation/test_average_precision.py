import json
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval, Params

from flicker.datasets import load_dataset
from flicker.evaluation.average_precision import similarity
from flicker.skeleton import UPPER_BODY, WHOLE_BODY
from tests.support.commands import call
from tests.support.datasets import IN_COCO, WHOLE, coco_document


def cut_to(places, records):
    cut = [np.reshape(record["keypoints"], (17, 3))[places] for record in records]
    return [
        record | {"keypoints": points.ravel().tolist(), "num_keypoints": (points[:, 2] > 0).sum()}
        for record, points in zip(records, cut, strict=True)
    ]


def by_pycocotools(document, results, places):
    truth = COCO()
    truth.dataset = document | {"info": {}, "annotations": cut_to(places, document["annotations"])}
    truth.createIndex()
    theirs = COCOeval(truth, truth.loadRes(cut_to(places, results)), "keypoints")
    theirs.params.kpt_oks_sigmas = Params("keypoints").kpt_oks_sigmas[places]
    theirs.evaluate(), theirs.accumulate(), theirs.summarize()
    return theirs


@pytest.mark.parametrize("skeleton", [UPPER_BODY, WHOLE_BODY], ids=len)
def test_oks_and_ap_are_those_of_pycocotools(rng, skeleton):
    poses = WHOLE * rng.uniform(0.5, 2, (60, 1, 1)) + rng.uniform(9, 60, (60, 1, 2))
    guesses = np.repeat(poses, 2, 0) + rng.normal(size=(120, 17, 2)) * rng.gamma(2, 2, (120, 1, 1))
    guesses, places = guesses[:, : len(skeleton)], IN_COCO[: len(skeleton)]
    poses[:, 1:][rng.random((60, 16)) < 0.1] = np.nan
    document, results = coco_document(poses, splits=False), coco_document(guesses)["annotations"]
    for label in document["annotations"]:
        label |= {"id": label["id"] + 1, "image_id": label["id"] // 3, "iscrowd": 0}
        label["area"] = label["bbox"][2] * label["bbox"][3] * rng.uniform(0.3, 1)
        if rng.random() < 0.2:
            label |= {"keypoints": [0] * 51, "iscrowd": int(rng.integers(2))}
    for found in results:
        image = found.pop("id") // 6 if rng.random() < 0.8 else int(rng.choice([0, 40]))
        found |= {"image_id": image, "score": round(rng.random(), 1)}
        del found["bbox"]
    Path("test.json").write_text(json.dumps(document))
    Path("found.json").write_text(json.dumps(results))
    report = call("eval", "test.json", "--predictions=found.json", "--json").json

    theirs = by_pycocotools(document, results, places)
    ours = [report[key] / 100 for key in ("ap", "ap50", "ap75", "ar")]
    assert 0.05 < ours[0] < 0.95
    assert ours == pytest.approx(theirs.stats[[0, 1, 2, 5]], abs=1e-9)

    person = load_dataset(Path("test.json")).with_skeleton(skeleton).people[0]
    image, column = divmod(person.id - 1, 3)
    found = [row for row, each in enumerate(results) if each["image_id"] == image]
    found = sorted(found, key=lambda row: -results[row]["score"])[:20]
    oks = similarity(guesses[found], person.joints, person.region, skeleton)
    assert oks == pytest.approx(theirs.ious[image, 1][:, column])


def test_a_joint_of_three_zeros_is_at_the_origin_as_for_pycocotools():
    document = coco_document([WHOLE + 300, WHOLE], splits=False)
    for label in document["annotations"]:
        label |= {"id": label["id"] + 1, "image_id": 0, "iscrowd": 0, "area": 9000}
    document["annotations"][1] |= {"keypoints": [0] * 51, "bbox": [20, 20, 100, 100], "iscrowd": 1}
    nose_in_the_crowd = [50, 50, 1] + [0] * 48
    results = [
        {"image_id": 0, "category_id": 1, "keypoints": keypoints, "score": score}
        for keypoints, score in (
            (nose_in_the_crowd, 0.9),
            (document["annotations"][0]["keypoints"], 0.5),
        )
    ]
    Path("test.json").write_text(json.dumps(document))
    Path("found.json").write_text(json.dumps(results))
    report = call("eval", "test.json", "--predictions=found.json", "--json").json
    assert report["ap"] / 100 == pytest.approx(by_pycocotools(document, results, IN_COCO).stats[0])
    assert report["ap"] == 100
