import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from PIL import Image

from flicker.datasets import Split, load_dataset, load_negatives
from flicker.datasets.predictions import load_table
from flicker.errors import FlickerError
from flicker.skeleton import UPPER_BODY
from tests.support.datasets import IN_COCO, coco_document
from tests.support.models import STANDING


def test_flic_counts_from_zero_and_keeps_its_splits_apart(data):
    dataset = load_dataset(data / "flic")
    splits = Counter(person.split for person in dataset.people)
    assert splits == {Split.TRAIN: 3065, Split.VALIDATION: 920, Split.TEST: 1016, None: 2}
    pictures = [set(dataset.part(split).by_picture()) for split in Split]
    assert len(set.union(*pictures)) == sum(map(len, pictures))
    first = scipy.io.loadmat(dataset.path, squeeze_me=True)["examples"][0]
    np.testing.assert_allclose(dataset.people[0].joints[-1] + 1, first["coords"][:, 16])


def test_coco_and_negatives_follow_the_documented_splits(data):
    dataset = load_dataset(data / "coco")
    digits = {s: {int(p.stem) % 10 for p in dataset.part(s).by_picture()} for s in Split}
    assert (digits[Split.TEST], digits[Split.VALIDATION]) == ({0, 5}, {1})
    assert [len(load_negatives(data / "no-people", split)) for split in Split] == [354, 51, 102]


@pytest.fixture
def dataset():
    hidden = STANDING.copy()
    hidden[2] = np.nan
    Path("a.json").write_text(json.dumps(coco_document([STANDING, hidden, STANDING / 2])))
    return load_dataset(Path()).with_skeleton(UPPER_BODY)


def test_coco_joints_are_found_by_name(dataset):
    np.testing.assert_array_equal(dataset.people[0].joints, STANDING)
    assert dataset.people[0].torso.tolist() == [80, 60, 120, 120]
    assert np.isnan(dataset.people[1].joints[2]).all()
    assert [person.scored for person in dataset.people] == [True, True, False]


@pytest.mark.parametrize(
    "text",
    [
        "example,lelb_x,lelb_y\n1,1.5,2\n",
        "\ufeffExample,Left Elbow X,Left Elbow Y\r\n1,1.5,2\r\n\r\n",
        "My run;;\n\nexample;lelb_x;lelb_y\n1;1,5;2\n;;\n",
        'lelb_y\tnote\tlelb_x\texample\t\n2\t"a\nb"\t 1.5 \t1.0\t',
        "example,lelb_x,lelb_y,nose_x,nose_y\n1,1.5,2,NaN,\n",
    ],
)
def test_a_table_as_people_save_it(dataset, text):
    Path("a.csv").write_bytes(text.encode())
    expected = np.full_like(STANDING, np.nan)
    expected[1] = 1.5, 2
    np.testing.assert_equal(load_table(Path("a.csv"), dataset), {1: expected})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("example,lelb_x,lelb_y\n1,1,5,2\n", "line 2: 4 cells under 3 columns"),
        ("example,lelb_x,lelb_y\n1,far,2\n", "line 2: lelb_x is 'far'"),
        ("example,lelb_x,lelb_y\n9,1,2\n", "has no example '9'"),
        ("example,lelb_x,lelb_y\n1,1,2\n1,1,2\n", "line 3: example 1 is there twice"),
        ("example,lelb_x\n1,1\n", "no column lelb_y"),
        ("row,lelb_x,lelb_y\n1,1,2\n", "no column example"),
        ("example,lelb_x,lelb_y\n", "no predictions"),
        ("example,lelb_x,lelb_y,é\n", "save it as UTF-8"),
    ],
)
def test_a_fault_in_a_table_is_named(dataset, text, message):
    Path("a.csv").write_bytes(text.encode("latin-1"))
    with pytest.raises(FlickerError, match=message):
        load_table(Path("a.csv"), dataset)


def test_mangled_labels_are_read_or_refused_but_never_crash(rng):
    text, refused = json.dumps(coco_document([STANDING])), 0
    for _ in range(150):
        document = node = json.loads(text)
        while True:
            key = list(node)[rng.integers(len(node))] if isinstance(node, dict) else 0
            if not isinstance(node[key], dict | list) or rng.random() < 0.2:
                break
            node = node[key]
        node[key] = [None, "x", [], {}, -1, 1e999, [[1]]][rng.integers(7)]
        Path("a.json").write_text(json.dumps(document))
        try:
            assert not any(np.isinf(p.joints).any() for p in load_dataset(Path("a.json")).people)
        except FlickerError:
            refused += 1
    assert refused > 30


def write_labels(name, count=12):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    document = coco_document([STANDING] * count, splits=False)
    Path(name).write_text(json.dumps(document))
    return Path(name)


@pytest.mark.parametrize(
    ("name", "splits"),
    [
        ("own/val.json", {"validation"}),
        ("own/person_keypoints_Test.json", {"test"}),
        ("own/train/_annotations.coco.json", {"train"}),
        ("own/person_keypoints_val2017.json", set(Split)),
        ("own/interval.json", set(Split)),
    ],
)
def test_a_files_name_says_its_part(name, splits):
    dataset = load_dataset(write_labels(name).parents[-2])
    assert {person.split for person in dataset.people} == splits
    assert dataset.states_splits == ("interval" not in name)


def test_a_test_picture_that_the_training_file_lists_too_is_not_trained_on():
    write_labels("own/train.json", 5), write_labels("own/test.json", 2)
    dataset = load_dataset(Path("own"))
    assert [len(dataset.part(split).people) for split in Split] == [3, 0, 2]


def write_yolo(settings="train: ../train/images\nval: val.txt\nkpt_shape: [17, 2]", line=None):
    points = np.zeros((17, 2))
    points[IN_COCO[: len(STANDING)]] = (STANDING + 0.5) / (200, 160)
    line = line or " ".join(map(str, [0, 0.5, 0.5, 0.5, 0.9, *points.ravel()]))
    for folder in ("train/images", "train/labels"):
        Path("yolo", folder).mkdir(parents=True, exist_ok=True)
    for name in "abc":
        Image.new("RGB", (200, 160)).save(f"yolo/train/images/{name}.png")
    Path("yolo/train/labels/a.txt").write_text(f"\ufeff{line}\r\n\r\n0 .1 .1 .2 .2\r\n", "utf-8")
    Path("yolo/val.txt").write_text("./train/images/b.png\n")
    Path("yolo/data.yaml").write_text(settings)
    return Path("yolo")


def test_yolo_as_other_tools_write_it():
    dataset = load_dataset(write_yolo())
    np.testing.assert_allclose(dataset.with_skeleton(UPPER_BODY).joints, [STANDING])
    assert set(dataset.splits.values()) == {Split.TRAIN}
    assert [path.name for path in dataset.empty] == ["b.png", "c.png"]
    assert [r.box.tolist() for r in dataset.regions[dataset.people[0].picture]] == [[0, 0, 40, 32]]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"settings": "train: ["}, "is not YOLO's"),
        ({"settings": "train: gone\nkpt_shape: [17, 3]"}, "there is no"),
        ({"settings": "train: train\nkpt_shape: [12, 3]"}, "kpt_names"),
        ({"line": "0 .5 .5"}, "line 1: needs 39 numbers"),
        ({"line": "0 100 80 50 90"}, "line 1: must be normalised"),
    ],
)
def test_a_fault_in_yolo_is_named(fault, message):
    with pytest.raises(FlickerError, match=message):
        load_dataset(write_yolo(**fault))


def test_yolo_as_cvat_exports_it():
    settings = "names:\n  0: body\npath: .\nTrain: val.txt\nkpt_shape:\n- 17\n- 2\n"
    folder = write_yolo(settings)
    (folder / "val.txt").write_text("data/train/images/a.png\n")
    (person,) = load_dataset(folder).people
    assert (person.picture, person.split) == (folder / "train/images/a.png", Split.TRAIN)


@pytest.mark.parametrize(("number", "key"), [("0", "'0'"), ("'0'", "0"), ("0", "person")])
def test_yolos_keypoints_are_named_under_any_key_of_their_class(number, key):
    settings = f"train: train\nnames: {{{number}: person}}\nkpt_shape: [2, 2]\n"
    settings += f"kpt_names:\n  {key}: [nose, left_eye]"
    (person,) = load_dataset(write_yolo(settings, "0 .5 .5 .5 .5 .5 .25 .75 .25")).people
    assert person.joints[[10, 8]].tolist() == [[99.5, 39.5], [149.5, 39.5]]


def test_ordinary_yaml_aliases_are_followed():
    settings = "train: &all train\nval: *all\nkpt_shape: [17, 2]"
    assert len(load_dataset(write_yolo(settings)).people) == 1
