"""Absurd files are refused in one line, in little time and memory."""

import json
import time
import tracemalloc
from pathlib import Path

import pytest

from flicker.datasets import load_dataset
from flicker.datasets.predictions import load_predictions
from flicker.datasets.tables import read_table
from flicker.detection import load_detector
from flicker.errors import FlickerError
from tests.support.datasets import write_workspace


def doubling(first, following):
    """YAML in which each of 22 anchors holds the one before it twice."""
    lines = [f"a{n + 1}: &a{n + 1} {following.replace('@', f'*a{n}')}" for n in range(22)]
    return "\n".join([f"a0: &a0 {first}", *lines, "kpt_shape: [17, 3]", "names: [*a22]"])


def assert_refused(read, path, message):
    began = time.process_time()
    tracemalloc.start()
    try:
        with pytest.raises(FlickerError, match=message) as refusal:
            read(Path(path))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(str(refusal.value)) < 200
    assert peak < 20e6
    assert time.process_time() - began < 5


YAML = {
    "brackets": (lambda: "names: " + "[" * 50_000, "20 levels"),
    "dashes": (lambda: "- " * 50_000, "20 levels"),
    "aliases": (lambda: doubling("[x]", "[@, @]"), "aliases"),
    "merges": (lambda: doubling("{x: 1}", "{<<: [@, @]}"), "aliases"),
    "a circle": (lambda: "names: &a [*a]", "is not YOLO's"),
    "long": (lambda: "a: 1\n" * 100_000, "200 kB"),
}


@pytest.mark.parametrize("kind", YAML)
def test_data_yaml(kind):
    text, message = YAML[kind]
    Path("data.yaml").write_text(text())
    assert_refused(load_dataset, "data.yaml", message)


HEADER = "frame,x1,y1,x2,y2"
TABLES = {
    "wide": (lambda: HEADER + "".join(f",c{n}" for n in range(60_000)), "16,384 columns"),
    "one line": (lambda: f"{HEADER}\n" + "," * 10_000_000, "line 2: is over the limit"),
    "a long cell": (lambda: f"{HEADER}\n1,{'x' * 99_999},1,2,2", "not a plain number"),
}
READERS = {
    "table": lambda path: [row.number("x1") for row in read_table(path, ["frame"])],
    "plugin": lambda path: load_detector("boxes", {"path": path}),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("kind", TABLES)
def test_tables(kind, reader):
    text, message = TABLES[kind]
    Path("a.csv").write_text(text())
    assert_refused(READERS[reader], "a.csv", message)


@pytest.mark.parametrize("read", [load_dataset, READERS["plugin"]])
def test_nested_json(read):
    Path("a.json").write_text("[" * 500_000)
    assert_refused(read, "a.json", "not valid JSON")


def test_the_widest_table_is_read_quickly():
    extra = range(16_379)
    Path("a.csv").write_text(f"{HEADER}{''.join(f',c{n}' for n in extra)}\n0,7{',1' * 16_382}\n")
    began = time.process_time()
    assert READERS["table"](Path("a.csv")) == [7]
    assert time.process_time() - began < 1


@pytest.mark.parametrize("number", ["1e999", "NaN"])
def test_boxes_and_scores_that_are_not_finite(number):
    write_workspace(Path("set"), 1)
    path = Path("set/person_keypoints.json")
    dataset, document = load_dataset(path), json.loads(path.read_text())
    document["annotations"][0]["bbox"][2] = "@"
    results = [document["annotations"][0] | {"score": "@"}]
    for name, contents in (("labels.json", document), ("results.json", results)):
        Path(name).write_text(json.dumps(contents).replace('"@"', number))
    assert_refused(load_dataset, "labels.json", "not finite")
    assert_refused(lambda path: load_predictions(path, dataset), "results.json", "not finite")
