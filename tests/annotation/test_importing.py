"""Files that come back from labellers: nothing is lost, and nothing untouched counts."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from flicker.annotation.labels import Labels
from flicker.datasets import load_dataset
from flicker.skeleton import COCO_JOINT_NAMES, HIPS, NOSE, UPPER_BODY
from tests.support.commands import call
from tests.support.datasets import label_of, write_workspace
from tests.support.models import STANDING

FOLDER = Path("set")


@pytest.fixture(autouse=True)
def workspace(in_empty_folder):
    return write_workspace(FOLDER)


def merge(*arguments):
    return call("dataset", "merge", FOLDER, *arguments, "--json").json


def sheet():
    return list(csv.DictReader((FOLDER / "joints.csv").read_text().splitlines()))


def save(name, rows, *, origin=True, **first_row):
    """Save a sheet, with some of its first row changed."""
    Path(name).parent.mkdir(exist_ok=True)
    with open(name, "w", newline="") as file:
        columns = [column for column in rows[0] if origin or column != "origin"]
        table = csv.DictWriter(file, columns, extrasaction="ignore")
        table.writeheader()
        table.writerows([rows[0] | first_row, *rows[1:]])
    return name


def coco():
    return json.loads((FOLDER / "person_keypoints.json").read_text())


def first():
    return load_dataset(FOLDER).people[0]


@pytest.fixture(params=[True, False])
def origin(request):
    """Whether the sheets keep their column `origin`."""
    return request.param


@pytest.mark.parametrize("together", [True, False])
def test_files_of_one_name_are_of_two_labellers(together):
    rows = sheet()
    files = [save(f"{d}/joints.csv", rows, left_wrist_x=x) for d, x in (("a", 130), ("b", 134))]
    if not together:
        merge(files[0])
    assert len(merge(*files[not together :])["labellers"]) == 2
    assert first().joints[2, 0] == 132
    assert len(merge(save(files[1], rows, left_wrist_x=136))["labellers"]) == 2
    assert first().joints[2, 0] == 133


@pytest.mark.parametrize("fresh", [True, False])
def test_the_latest_counts(origin, fresh):
    rows = sheet()
    for x in (170, 100, 170):
        merge(save("ann.csv", sheet() if fresh else rows, origin=origin, left_wrist_x=x))
        assert first().joints[2, 0] == x


@pytest.mark.parametrize("empty", ["NA", "0.0", "nan", "<NA>", "FALSE", "None", "#N/A", "0,0"])
def test_an_empty_cell_rejects_nobody(empty):
    rows = [row | {"reject": empty} for row in sheet()]
    report = merge(save("ann.csv", rows, left_wrist_x=130))
    assert (report["reviewed"], report["rejected"]) == (1, {})


def test_an_import_can_be_withdrawn_and_taken_again(origin):
    rows = sheet()
    merge(save("ann.csv", rows, origin=origin, left_wrist_x=130))
    assert merge(save("bob.csv", [row | {"reject": "x"} for row in rows]))["model_labelled"] == 0
    report = merge("--withdraw=bob.csv")
    assert (report["reviewed"], report["model_labelled"], report["rejected"]) == (1, 3, {})
    assert call("dataset", "merge", FOLDER, "--withdraw=bob.csv").refused("not among", "ann.csv")
    assert merge("--withdraw=ann.csv")["reviewed"] == 0
    merge("ann.csv", "--labeller=Anne")
    assert (first().joints[2, 0], first().origin) == (130, "labelled by Anne (ann.csv)")


def test_untouched_rows_and_cells_of_an_old_sheet_dont_count(origin):
    Labels(FOLDER).save(label_of(1, "ann", STANDING + 3))
    merge()
    old = sheet()
    Labels(FOLDER).save(label_of(1, "ann", STANDING + 20))
    merge()
    assert merge(save("bob.csv", old, origin=origin))["imports"][0]["labels"] == 0
    assert merge(save("cy.csv", old, origin=origin, nose_x=122, nose_y=59))["disputed"] == []
    np.testing.assert_array_equal(first().joints[:10], STANDING[:10] + 20)


def test_a_correction_is_not_averaged_with_the_mistake(origin):
    merge(save("ann.csv", sheet(), origin=origin, left_wrist_x=170, nose_x=103))
    merge(save("bob.csv", sheet(), origin=origin, left_wrist_x=131))
    for again in ([], ["ann.csv"]):
        assert merge(*again)["disputed"] == []
        assert first().joints[[2, 10], 0].tolist() == [131, 103]


def test_a_second_sheet_keeps_a_labellers_other_work():
    rows = sheet()
    merge(save("ann.csv", rows, left_wrist_x=130))
    merge(save("ann.csv", rows, nose_x=103))
    assert first().joints[[2, 10], 0].tolist() == [130, 103]


@pytest.mark.parametrize("labels", ["examples.mat", "person_keypoints.json"])
def test_joints_that_nobody_was_asked_about_stay_the_models(labels):
    Path("ann.csv").write_text("person,lwri_x,lwri_y\n1,130,120\n")
    merge("ann.csv")
    dataset = load_dataset(FOLDER / labels)
    assert dataset.people[0].unreviewed == (0, 1, *range(3, len(STANDING)))
    assert not np.isnan(dataset.joints).any()
    assert dataset.reviewed().people[0].unknown == (1, 4, 5, 8, 9, 10)


def test_a_joint_that_a_skeleton_lacks_is_not_hidden():
    document = coco()
    document["categories"][0]["keypoints"] = COCO_JOINT_NAMES[5:11]
    for label in document["annotations"]:
        label["keypoints"] = label["keypoints"][15:33]
    document["annotations"][0]["keypoints"][0] += 5
    Path("arms.json").write_text(json.dumps(document))
    assert merge("arms.json")["reviewed"] == 1
    np.testing.assert_array_equal(first().joints[1:], STANDING[1:])


def test_flickers_own_exports_are_no_review(sample_results):
    shutil.rmtree(FOLDER)
    assert call("dataset", "build", sample_results.path, "-o", FOLDER, "--keep=all").status == 0
    assert call("export", sample_results.path, "--to=coco", "-o", "poses.json").status == 0
    document = json.loads(Path("poses.json").read_text())
    for label in document["annotations"]:
        label["keypoints"][0] += 2  # as other settings would
    Path("poses.json").write_text(json.dumps(document))
    assert call("dataset", "export", FOLDER, "--to=coco", "-o", "out", "--model-labels").status == 0
    report = merge("poses.json", *Path("out/annotations").iterdir())
    assert (report["reviewed"], report["rejected"]) == (0, {})


def write_coco(document):
    Path("ann.json").write_text(json.dumps(document))
    return "ann.json"


def resized(document, across, down):
    for image in document["images"]:
        image |= {"width": round(image["width"] * across), "height": round(image["height"] * down)}
    for label in document["annotations"]:
        points = np.reshape(label["keypoints"], (-1, 3)) * (across, down, 1)
        label["keypoints"] = points.round().ravel().tolist()
    return document


@pytest.mark.parametrize("factor", [0.5, 0.32, 2])
def test_labels_of_resized_pictures_are_scaled_back(factor):
    document = coco()
    document["annotations"][0]["keypoints"][0] += 25
    report = merge(write_coco(resized(document, factor, factor)))
    assert (report["reviewed"], report["model_labelled"], report["rejected"]) == (1, 3, {})
    assert first().joints[10] == pytest.approx((125, 39), abs=0.6 / factor)


def test_labels_of_stretched_pictures_are_refused():
    reply = call("dataset", "merge", FOLDER, write_coco(resized(coco(), 1, 1.25)))
    assert reply.refused("ann.json", "200 x 200", "200 x 160")


@pytest.mark.parametrize("options", [[], ["--accept-unchanged"]])
@pytest.mark.parametrize(
    ("reached", "prefilled"),
    [([0, 1], True), (range(7), True), ([0, 4, 9], True), ([0, 1], False), (range(1, 10), False)],
)
def test_an_unfinished_coco_file_rejects_nobody(reached, prefilled, options):
    shutil.rmtree(FOLDER)
    write_workspace(FOLDER, 10)
    document = coco()
    document["annotations"] = [document["annotations"][row] for row in reached]
    for label in document["annotations"]:
        del label["origin"]
        points = np.reshape(label["keypoints"], (-1, 3))
        points[: 1 if prefilled else None, 0] += 3
        label["keypoints"] = points.ravel().tolist()
    report = merge(write_coco(document), *options)
    assert (report["reviewed"], report["rejected"]) == (len(reached), {})
    assert report["imports"][0]["unreached"] == 10 - len(reached)


def test_one_edited_cell_reviews_one_joint(origin):
    merge(save("ann.csv", sheet(), origin=origin, left_wrist_x=130))
    assert first().unreviewed == (0, 1, *range(3, len(STANDING)))
    merge(save("bob.csv", sheet(), origin=origin, nose_x=103))
    assert first().unreviewed == (0, 1, *range(3, 10))
    assert first().joints[[2, 10], 0].tolist() == [130, 103]


def from_scratch(person, by):
    """A row without an origin, whose joints are `by` from the model's."""
    cells = [f"{name}_{axis}" for name in UPPER_BODY.names for axis in "xy"]
    return {"person": person} | dict(zip(cells, (STANDING + by).ravel(), strict=True))


def as_version_2():
    for path in FOLDER.glob("imports/*.json"):
        document = json.loads(path.read_text()) | {"format_version": 2}
        for label in document["labels"]:
            del label["unreviewed"]
        path.write_text(json.dumps(document))


@pytest.mark.parametrize("stored", [False, True])
def test_a_click_that_lands_on_the_models_joint_counts(stored):
    by = np.full(STANDING.shape, 3.0)
    by[NOSE] = 0.4
    merge(save("ann.csv", [from_scratch(1, by)]))
    merge(save("bob.csv", sheet()[1:], left_wrist_x=130))
    if stored:
        as_version_2()
        merge()
    drawn, edited = load_dataset(FOLDER).people[:2]
    assert (drawn.unreviewed, len(edited.unreviewed)) == ((), len(STANDING) - 1)
    np.testing.assert_allclose(drawn.joints, STANDING + by)


def test_the_untouched_cell_of_a_much_edited_row_stays_unreviewed():
    by = np.full(STANDING.shape, 3.0)
    by[NOSE] = 0
    merge(save("ann.csv", [from_scratch(1, by)]))
    assert first().unreviewed == (NOSE,)


def test_untouched_cells_are_no_agreement():
    rows = sheet()
    files = [save(f"{name}.csv", rows, left_wrist_x=x) for name, x in (("ann", 90), ("bob", 170))]
    assert [each["agreement"] for each in merge(*files)["labellers"]] == [0, 0]


def test_a_sheet_keeps_what_its_labeller_reviewed_on_the_picture():
    document = coco()
    document["annotations"][0]["keypoints"][0] += 5
    merge(write_coco(document))
    merge(save("ann.csv", sheet(), left_wrist_x=130))
    assert (first().unreviewed, first().joints[[2, NOSE], 0].tolist()) == ((), [130, 105])


def test_resizing_moves_no_joint_outside_the_picture(workspace):
    joints = STANDING.astype(float)
    joints[HIPS, 1] = 170
    workspace.people[1] = replace(workspace.people[1], joints=joints)
    workspace.save()
    merge()
    assert merge(write_coco(resized(coco(), 0.5, 0.5)))["reviewed"] == 0
    np.testing.assert_array_equal(first().joints, joints)


def test_a_file_drawn_from_scratch_deletes_nobody_even_if_a_label_matches():
    document = coco()
    del document["annotations"][1]
    for label, by in zip(document["annotations"], (0.5, 3, 3), strict=True):
        del label["origin"]
        label["keypoints"][::3] = [x + by for x in label["keypoints"][::3]]
    for _ in range(2):  # the second time, the file's labels are the published ones
        assert merge(write_coco(document))["rejected"] == {}


def test_a_person_corrected_on_the_picture_is_reviewed_whole():
    document = coco()
    document["annotations"][0]["keypoints"][0] += 5
    assert (merge(write_coco(document))["reviewed"], first().unreviewed) == (1, ())


def test_people_added_in_cvat_join_the_dataset():
    document, stale = coco(), shutil.copy(FOLDER / "person_keypoints.json", "stale.json")
    added = {key: document["annotations"][0][key] for key in ("image_id", "category_id")}
    points = np.reshape(document["annotations"][0]["keypoints"], (17, 3)) - (65, 0, 0)
    document["annotations"].append(added | {"id": 9, "keypoints": points.ravel().tolist()})
    for name in ("ann.json", "bob.json"):
        Path(name).write_text(json.dumps(document))
    assert [each["added"] for each in merge("ann.json", "bob.json")["imports"]] == [1, 0]
    assert merge("ann.json", stale)["reviewed"] == 1
    people = load_dataset(FOLDER).people
    assert (len(people), people[-1].picture) == (5, people[0].picture)
    assert people[-1].origin == "labelled by ann (ann.json), bob (bob.json)"
    np.testing.assert_array_equal(people[-1].joints, STANDING - (65, 0))
    merge("--withdraw=ann.json", "--withdraw=bob.json")
    assert len(load_dataset(FOLDER).people) == 4
