import json
from pathlib import Path

import pytest

import flicker
from tests.support.commands import call
from tests.support.films import encode, walkers

LABEL = {"category_id": 1, "bbox": [10, 20, 30, 45], "score": 0.5}
COCO = {
    "images": [{"id": 7, "file_name": "images/a-00000002.jpg"}],
    "categories": [{"id": 1, "name": "person"}, {"id": 2, "name": "dog"}],
    "annotations": [LABEL | {"image_id": 7}, LABEL | {"image_id": 7, "category_id": 2}],
}
FILES = {
    "corners.csv": "frame,x1,y1,x2,y2,score\n2,10,20,40,65,0.5\n",
    "sheet.csv": "\ufeffBoxes\r\nFilm;Frame;X;Y;W;H;Conf\r\na.mp4;2;10;20;30;45;0,5\r\n",
    "films.csv": "video,frame,x,y,w,h,conf\nb,1,0,0,9,9,1\nshelf\\a,2,10,20,30,45,.5\n",
    "det.txt": "3,-1,11,21,30,45,0.5,-1,-1,-1\n",
    "quoted.txt": '"3","-1","11","21","30","45","0.5"\n',
    "gt.txt": "3,1,11,21,30,45,0.5,1,1\n3,2,51,21,30,45,0,1,1\n3,3,91,21,30,45,1,3,1\n",
    "titled.txt": "sep=;\nBoxes of 12 May 2024, take 2\n\n3;-1;11;21;30;45;0,5\n",
    "upper.csv": "film,frame,x,y,w,h,conf\nA.MP4,2,10,20,30,45,.5\n",
    "shares.csv": "frame,x,y,w,h,conf\n2,0.065625,0.170833333,0.1875,0.375,0.5\n",
    "shares.txt": "3,-1,0.065625,0.170833333,0.1875,0.375,0.5\n",
    "dataset.json": json.dumps(COCO),
    "cvat.json": json.dumps(COCO | {"images": [{"id": 7, "file_name": "frame_000002.PNG"}]}),
    "results.json": json.dumps([LABEL | {"image_id": 2}]),
}


@pytest.fixture(autouse=True)
def film(in_empty_folder):
    encode("a.mp4", walkers(4))


def run(name, text, *more):
    Path(name).write_text(text, encoding="utf-8")
    options = ("-d", f"path={name}", "-d", "torsos=yes", "--every=2", "--workers=0", "-q")
    return call("run", "a.mp4", "--detector=boxes", *options, *more)


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_box(name):
    text = FILES[name]
    assert run(name, text, "--start=0.07").status == 0
    people = flicker.open_results("a.poses.h5").people
    assert (people.frame.tolist(), people.score.tolist()) == ([2], [0.5])
    assert people.torso.tolist() == [[10, 20, 40, 65]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("frame,x1,y1,x2\n1,2,3,4\n", "no column y2 or height"),
        ("frame,x1,y1,x2,y2\n1,20,3,4,5\n", "line 2: the box is empty"),
        ("frame,x1,y1,x2,y2\n1.5,2,3,4,5\n", "whole number"),
        ("frame,x1,y1,x2,y2,class\n1,2,3,4,5,0\n", "name it"),
        ("film,frame,x1,y1,x2,y2\nb.mp4,1,2,3,4,5\n", "no boxes for a.mp4"),
        ("film,x1,y1,x2,y2\na.mp4,2,3,4,5\n", "no boxes with frames"),
        ("frame,x1,y1,x2,y2,score\n1,2,3,4,5,0.2\n2,2,3,4,5,NaN\n", "line 3: the score is missing"),
        ("frame,a,b,c,d,e\n1,2,3,4,5,6\n", "no column x1"),
        ("0,1,2,3,4,5\n", "whole number from 1"),
    ],
)
def test_a_fault_in_the_file_is_named(text, words):
    assert run("boxes.csv", text).refused("boxes.csv", words)


def test_a_name_is_known_in_another_unicode_form():
    film = encode("e\u0301te\u0301.mp4", walkers(1))
    Path("boxes.csv").write_text("film,frame,x,y,w,h\nÉté,0,10,20,30,45\n", encoding="utf-8")
    options = {"detector": "boxes", "detector_options": {"path": "boxes.csv", "torsos": True}}
    assert flicker.run(film, workers=0, **options).lengths() == (1, 1)


def test_cvats_labels_say_which_class_is_people():
    text = "3,1,91,21,30,45,1,1,1\n3,2,11,21,30,45,1,2,1\n"
    Path("labels.txt").write_text("car\nPerson\n")
    assert run("gt.txt", text, "--start=0.07").status == 0
    assert flicker.open_results("a.poses.h5").people.torso.tolist() == [[10, 20, 40, 65]]
    Path("labels.txt").write_text("person\ncar\n")
    assert run("gt.txt", text, "--start=0.07").refused("files of the detector")


def test_one_films_boxes_are_not_laid_on_another():
    encode("b.mp4", walkers(4))
    assert run("det.txt", FILES["det.txt"], "b.mp4").refused("names no film")


def test_changed_boxes_are_not_mixed_into_a_result():
    assert run("det.txt", FILES["det.txt"]).status == 0
    assert run("det.txt", FILES["gt.txt"]).refused("files of the detector", "--overwrite")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "needs --detector-option path="),
        (["-d", "path"], "KEY=VALUE"),
        (["-d", "path=a", "-d", "size=3"], "it has: path, threshold, torsos"),
        (["-d", "path=a", "-d", "threshold=high"], "is a number"),
        (["-d", "path=a", "-d", "torsos=maybe"], "true or false"),
    ],
)
def test_a_wrong_option_is_a_wrong_call(options, words):
    assert call("run", "a.mp4", "--detector=boxes", *options).refused(words, status=2)
