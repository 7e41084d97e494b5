import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from PIL import Image
from pycocotools.coco import COCO

from flicker.annotation.labels import Labels, Status
from flicker.datasets import load_dataset
from flicker.datasets.flic import save_flic
from flicker.skeleton import UPPER_BODY
from tests.support.commands import call
from tests.support.datasets import label_of, write_workspace
from tests.support.models import STANDING

FOLDER = Path("set")


def merge(*arguments):
    return call("dataset", "merge", FOLDER, *arguments, "--json").json


def test_five_labellers_beat_each_one(rng):
    write_workspace(FOLDER, 20)
    truth = STANDING + rng.normal(0, 3, (20, len(STANDING), 2))
    work = {name: truth + rng.normal(0, 2, truth.shape) for name in "abcd"}
    work["wild"] = rng.uniform(0, 160, truth.shape)
    Labels(FOLDER).add(
        [label_of(n, name, pose) for name in work for n, pose in enumerate(work[name], 1)]
    )
    report = merge()
    errors = [np.linalg.norm(j - truth, axis=-1).mean() for j in work.values()]
    assert np.linalg.norm(load_dataset(FOLDER).joints - truth, axis=-1).mean() < 0.75 * min(errors)
    assert [each["labeller"] for each in report["labellers"] if each["outlier"]] == ["wild"]
    assert {each["labeller"] for each in report["strays"]} == {"wild"}


def test_votes_hide_reject_and_dispute():
    write_workspace(FOLDER, 5)
    blind, far = STANDING.astype(float), STANDING.astype(float)
    blind[2], far[5] = np.nan, far[5] + 50
    labels = [
        *(
            label_of(1, "a", blind),
            label_of(1, "b", blind),
            label_of(1, "c", STANDING[UPPER_BODY.mirrored]),
        ),
        *(label_of(2, "a", STANDING), label_of(2, "b", STANDING, Status.REJECTED, "blurred")),
        *(label_of(3, "a", STANDING), label_of(3, "b", far)),
        label_of(4, "a", far, Status.EDITED),
    ]
    Labels(FOLDER).add(labels)
    report, merged = merge(), load_dataset(FOLDER)
    assert (report["reviewed"], report["model_labelled"]) == (2, 2)
    assert report["rejected"] == {"disputed": 1}
    assert report["disputed"] == [
        {"person": 2, "joints": ["rejection"], "labellers": ["a", "b"]},
        {"person": 3, "joints": ["right_wrist"], "labellers": ["a", "b"]},
    ]
    assert [person.unknown for person in merged.people[:2]] == [(), (5,)]
    assert [(each["labeller"], each["sides_swapped"]) for each in report["strays"]] == [("c", True)]
    np.testing.assert_array_equal(merged.joints[0], blind)
    assert np.argwhere(np.isnan(merged.joints[..., 0])).tolist() == [[0, 2], [1, 5]]
    printed = call("dataset", "merge", FOLDER).out
    assert "c swapped the sides" in printed
    assert "person 2: disputed between a, b: rejection" in printed


def test_only_reviewed_people_are_scored_unless_asked():
    write_workspace(FOLDER)
    Labels(FOLDER).save(label_of(1, "a", STANDING))
    merge()
    assert load_dataset(FOLDER).people[0].review_id == 1
    for path in (FOLDER, FOLDER / "person_keypoints.json"):
        options = ("eval", path, "--split=all", "--json", "-q")
        assert call(*options).json["people"] == 1
        assert call(*options, "--model-labels").json["people"] == 4


def test_other_programs_read_the_files():
    write_workspace(FOLDER)
    examples = scipy.io.loadmat(FOLDER / "examples.mat")["examples"]
    fields = "poselet_hit_idx moviename coords filepath imgdims currframe torsobox istrain istest"
    assert (examples.shape, examples.dtype.names) == ((1, 4), tuple(fields.split()))
    last = examples[0, 3]
    assert [value.shape for value in last][1:] == [
        (1,),
        (2, 29),
        (1,),
        (1, 3),
        (1, 1),
        (1, 4),
        (1, 1),
        (1, 1),
    ]
    np.testing.assert_array_equal(last["coords"][:, [0, 9, 16]].T, STANDING[[0, 7, 10]] + 1)
    assert (last["filepath"][0], last["istest"].item()) == ("film-00000030.jpg", 1)
    coco = COCO(FOLDER / "person_keypoints.json")
    assert coco.loadAnns(4)[0]["keypoints"][:3] == [*STANDING[10], 2]
    both = [load_dataset(FOLDER / name) for name in ("examples.mat", "person_keypoints.json")]
    assert [[p.split for p in each.people] for each in both] == [["train"] * 3 + ["test"]] * 2


def test_flic_survives_a_round_trip(data):
    original = load_dataset(data / "flic")
    save_flic(original, Path("examples.mat"))
    ours, theirs = (scipy.io.loadmat(p)["examples"] for p in ("examples.mat", original.path))
    assert ours.dtype == theirs.dtype
    for name in theirs.dtype.names:
        assert [value.shape for value in ours[name][0]] == [
            value.shape for value in theirs[name][0]
        ]
        np.testing.assert_array_equal(*(np.concatenate(each[name][0]) for each in (ours, theirs)))
    assert [p.split for p in load_dataset(Path()).people] == [p.split for p in original.people]


TABLES = {
    "wide": "person,left_wrist_x,left_wrist_y\n2,130.5,120\n",
    "sheet": "\ufeffWrists\r\nImage;Left Wrist X;Left Wrist Y\r\n"
    "FILM-00000010.JPG;130,5;120\r\n;;\r\n",
    "long": "file name,joint,x,y\nC:\\set\\film-00000010.jpg,Left wrist,130.5,120\n",
    "turk": "WorkerId,AssignmentStatus,Input.image_url,Answer.lwri_x,Answer.lwri_y\n"
    "A1,Approved,https://a.invalid/film-00000010.jpg?v=1,130.5,120\n"
    "A2,Rejected,https://a.invalid/film-00000010.jpg?v=1,120,110\n",
}


@pytest.mark.parametrize("kind", TABLES)
def test_tables_as_people_save_them(kind):
    write_workspace(FOLDER)
    Path("ann.csv").write_text(TABLES[kind], encoding="utf-8")
    assert merge("ann.csv")["reviewed"] == 1
    person = load_dataset(FOLDER).people[1]
    assert person.joints[2].tolist() == [130.5, 120]
    np.testing.assert_array_equal(np.delete(person.joints, 2, 0), np.delete(STANDING, 2, 0))
    assert person.origin == f"labelled by {'A1' if kind == 'turk' else 'ann'} (ann.csv)"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("person,lwri_x,lwri_y\n9,100,100\n", "line 2: the dataset has no person 9"),
        ("person,image,lwri_x,lwri_y\n1,b.jpg,100,100\n", "is in film-00000000.jpg"),
        ("person,lwri_x,lwri_y\n1,0.4,0.6\n", "in pixels"),
        ("person,lwri_x,lwri_y\n1,100,\n", "only one of x and y"),
        ("person,lwri_x,lwri_y\n1,13050,120\n", "far outside"),
        ("person,lwri_x,lwri_y\n1,100,100\n1,90,90\n", "twice"),
        ("person,joint,x,y\n1,tail,100,100\n", "not a joint"),
        ("image,lwri_x,lwri_y\nb.jpg,100,100\n", "none of its labels"),
    ],
)
def test_a_bad_table_changes_nothing(text, words):
    write_workspace(FOLDER)
    Path("good.csv").write_text(TABLES["wide"])
    Path("bad.csv").write_text(text)
    assert call("dataset", "merge", FOLDER, "good.csv", "bad.csv").refused("bad.csv", words)
    assert merge()["reviewed"] == 0


def test_a_file_from_cvat_counts_only_what_changed():
    write_workspace(FOLDER)
    document = json.loads((FOLDER / "person_keypoints.json").read_text())
    for image in document["images"]:
        image |= {"id": image["id"] + 1, "file_name": f"default/{image['file_name']}"}
    for label in document["annotations"]:
        label |= {"id": label["id"] + 7, "image_id": label["image_id"] + 1}
    document["annotations"][0]["keypoints"][0] += 5
    del document["annotations"][1]
    Path("cvat.json").write_text(json.dumps(document))
    report = merge("cvat.json", "--labeller=Bo")
    assert (report["reviewed"], report["rejected"]) == (1, {"deleted": 1})
    assert load_dataset(FOLDER).people[0].joints[10, 0] == STANDING[10, 0] + 5
    assert merge("cvat.json", "--labeller=Bo", "--accept-unchanged")["reviewed"] == 3


def test_a_file_that_was_edited_in_place_is_kept():
    write_workspace(FOLDER)
    edited = (
        (FOLDER / "joints.csv").read_text().replace("model-labelled,", "model-labelled,dark", 1)
    )
    (FOLDER / "joints.csv").write_text(edited)
    assert merge(FOLDER / "joints.csv")["rejected"] == {"dark": 1}
    assert [path.read_text() for path in FOLDER.glob("joints.edited-*.csv")] == [edited]
    assert merge()["notes"] == []


def test_info_counts_and_draws():
    write_workspace(FOLDER)
    for _ in range(2):
        report = call("dataset", "info", FOLDER, "--json").json
    assert report["films"] == {"film": {"people": 4, "test": 1, "validation": 0}}
    assert [Image.open(path).size for path in report["pictures"]] == [(896, 224), (1280, 640)]
