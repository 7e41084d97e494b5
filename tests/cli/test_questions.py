import csv
import json
import re
import shlex
import shutil
from pathlib import Path
from unittest import mock

import av
import numpy as np
import pytest
from PIL import Image

import flicker
from tests.support.commands import call
from tests.support.films import decode, encode, walkers
from tests.support.results import STANDING, make_results, person, posed

RAISED = posed(elbows=(0.5, -0.55), wrists=(0.55, -1.05))
FIND = ("find", "results", "--gesture", "arms-raised")
NAME = "=1+<img src=x>&amp;"


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """A red shot of two seconds and a blue one, at 5 frames a second."""
    pictures = np.zeros((20, 480, 640, 3), np.uint8)
    pictures[:10, ..., 0] = pictures[10:, ..., 2] = 200
    return encode(tmp_path_factory.mktemp("film") / "talk.mp4", pictures, rate=5)


@pytest.fixture
def talk(film):
    """Four tracks. Arms go up a little in the red shot, and high in the blue one."""
    Path("films").mkdir()
    shutil.copy(film, "films")
    half = posed(elbows=(0.8, 0.2), wrists=(0.8, -0.45))
    tracks = [person([STANDING] * 5 + [half] * 5), person([STANDING] * 10, neck=(100, 200))]
    tracks += [person([STANDING] * 10, 10, neck=(100, 200)), person([RAISED] * 10, 10)]
    return make_results("results/talk.poses.h5", tracks, cuts=[10], rate=5, film="films/talk.mp4")


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def channel(picture):
    return "rgb"[np.median(np.reshape(picture, (-1, 3)), axis=0).argmax()]


def test_hits_as_json_csv_and_a_table(talk):
    call("tracks", talk.path, "--name", f"3={NAME}")
    hits = call(*FIND, "--json").json
    assert [list(hit.values())[:3] for hit in hits] == [
        [str(talk.path), "talk.mp4", t] for t in (3, 0)
    ]
    assert [(hit["start"], hit["end"]) for hit in hits] == [(2, pytest.approx(4)), (1, 2)]
    assert call(*FIND, "-o", "hits.json").out == "hits.json\n"
    assert json.loads(Path("hits.json").read_text()) == hits
    call(*FIND, "-o", "hits.csv")
    best, _ = rows_of("hits.csv")
    assert list(best)[:7] == ["results", "film", "track", "start", "end", "time", "score"]
    assert (best["name"], float(best["time"])) == (f"'{NAME}", pytest.approx(hits[0]["time"]))
    assert NAME in call(*FIND, "--top", 1).out.splitlines()[-1]
    assert call(*FIND, "-o", "hits.csv").refused("--overwrite")


def test_a_sheet_and_a_reel_show_the_hits_in_order(talk):
    assert call(*FIND, "-o", "hits.png").status == call(*FIND, "-o", "hits.mp4").status == 0
    assert [channel(half) for half in np.hsplit(np.array(Image.open("hits.png")), 2)] == ["b", "r"]
    reel = decode("hits.mp4")
    assert "".join(channel(frame.picture()) for frame in reel) == "b" * 10 + "r" * 7
    np.testing.assert_allclose(np.diff([frame.time for frame in reel]), 0.2, atol=1e-3)
    assert (reel[0].picture()[:50, :200] > 200).all(-1).any(), "a white caption"


def test_a_page_opens_from_its_file_and_names_stay_text(talk, chromium):
    talk.edit_tracks(names={3: NAME})
    assert call(*FIND, "-o", "hits.html").status == 0
    chromium.get(Path("hits.html").absolute().as_uri())
    widths = chromium.execute_script("return [...document.images].map(i => i.naturalWidth)")
    assert widths == [216, 216]
    assert f"track 3 ({NAME})" in chromium.find_element("tag name", "figcaption").text


def test_pages_keep_ordinary_names_and_tell_films_of_one_name_apart(film):
    name, persian = "第一話\u3000朝.mp4", "علی\u200cمحمد"
    for folder in ("x", "y\x1b"):
        Path(folder).mkdir()
        copy = shutil.copy(film, Path(folder, name))
        results = make_results(
            f"results/{folder}.poses.h5", [person([RAISED] * 5)], rate=5, film=copy
        )
        results.edit_tracks(names={0: persian})
    for command in (FIND, ("tracks", "results")):
        assert call(*command, "-o", "page.html", "--overwrite").status == 0
        page = Path("page.html").read_text("utf-8")
        assert all(text in page for text in (f"  x/{name}", f"  y\\x1b/{name}", persian))


@pytest.mark.usefixtures("plugins")
def test_shots_keep_their_times_whatever_frames_are_processed():
    pictures = np.concatenate([walkers(count, seed) for seed, count in enumerate((27, 18, 19))])
    options = {"detector": "squares", "model": "paper", "refine": False, "workers": 0}
    results = flicker.run(encode("a.mp4", pictures, rate=25), every=25, **options)
    shots = call("shots", results.path, "--json").json
    np.testing.assert_allclose(
        [(shot["start"], shot["end"]) for shot in shots], [(0, 1.08), (1.08, 1.8), (1.8, 2.56)]
    )
    assert [shot["people"] for shot in shots] == [2, 0, 2]
    assert call("shots", results.path, "-o", "shots.png").status == 0
    assert not np.array(Image.open("shots.png"))[12:174, 312:600].any(), "no frame was processed"
    assert sorted({round(track.end, 2) for track in results.tracks()}) == [1.08, 2.56]


def test_no_hits_is_an_empty_answer(talk):
    none = ("find", "results", "--gesture=arms-spread", "--track=1")
    assert (call(*none)[:2], call(*none, "--json").json) == ((0, ""), [])
    for suffix in ("csv", "png", "html", "mp4"):
        assert call(*none, "-o", f"none.{suffix}").status == 0
    assert rows_of("none.csv") == []
    with av.open("none.mp4") as reel:
        assert reel.duration


def test_only_pictures_need_the_film(talk):
    Path("films").rename("moved")
    assert len(call(*FIND, "--json").json) == 2
    assert call(*FIND, "-o", "hits.png").refused("talk.mp4", "--video")
    assert call(*FIND, "-o", "hits.png", "--video", "moved").status == 0
    assert call(*FIND, "-o", "moved/talk.mp4", "--video=moved", "--overwrite").refused("an input")
    Path("moved/talk.mp4").write_text("another")
    assert call(*FIND, "-o", "hits.mp4", "--video", "moved").refused("is not the film")
    assert sorted(path.name for path in Path().iterdir()) == ["hits.png", "moved", "results"]


def test_a_damaged_result_is_named_and_the_others_answer(talk):
    Path("results/bad.poses.h5").write_text("no")
    for command in (FIND, ("shots", "results"), ("tracks", "results")):
        reply = call(*command, "--json")
        assert reply.refused("bad.poses.h5")
        assert len(json.loads(reply.out)) >= 2


def test_an_unfinished_result_is_not_left_out_in_silence(talk):
    Path("results/next.poses.h5.partial").touch()
    assert call(*FIND).refused("next.poses.h5", "unfinished")


def test_tracks_are_named_dropped_and_restored(talk):
    def listed(*options):
        return [
            (t["name"], t["tracks"]) for t in call("tracks", "results", "--json", *options).json
        ]

    assert listed("--name=0,3=host", "--drop=1,2") == listed() == [("host", [0, 3])]
    assert listed("--restore=2", "--no-join") == [("host", [0]), (None, [2]), ("host", [3])]
    (info,) = call("info", "results", "--json").json
    assert (info["tracks"], info["names"], info["dropped_tracks"]) == (3, ["host"], [1])
    assert call("tracks", "results", "-o", "tracks.png").status == 0
    tiles = np.hsplit(np.array(Image.open("tracks.png"))[:, 12:], 3)
    assert [channel(tile) for tile in tiles] == ["r", "b", "b"]


def test_a_track_is_shown_at_its_start_middle_and_end(film):
    make_results(
        "a.poses.h5", [person([STANDING] * 12), person([STANDING] * 12, 8)], rate=5, film=film
    )
    assert call("tracks", ".", "-o", "tracks.png").status == 0
    stills = np.array_split(np.array(Image.open("tracks.png"))[12:140], 6, axis=1)
    assert "".join(map(channel, stills)) == "rrb" + "rbb"


def test_shots_make_a_sheet_and_a_page(talk):
    assert call("shots", "results", "-o", "shots.png").status == 0
    assert [channel(half) for half in np.hsplit(np.array(Image.open("shots.png")), 2)] == ["r", "b"]
    assert call("shots", "results", "-o", "shots.html").status == 0
    assert re.findall("<b>(.*?)</b>", Path("shots.html").read_text()) == [
        f"shot {number}, long shot" for number in (0, 1)
    ]


def test_wrong_calls_get_one_line(talk):
    assert call("find", "results", "--gesture=shrug").refused("arms-raised", "--like", status=2)
    assert call(*FIND, "-o", "hits.xlsx").refused(".csv", ".html", status=2)
    assert call("tracks", "results", "--name=host").refused("0,3=host", status=2)
    assert call("tracks", "results", "--drop=9").refused("0 to 3", status=2)
    shutil.copy(talk.path, "results/copy.poses.h5")
    assert call("tracks", "results", "--drop=1").refused("one results file", status=2)


def test_the_commands_of_the_manual_run(talk):
    page = (Path(__file__).parents[2] / "docs" / "questions.md").read_text("utf-8")
    commands = re.findall(r"^    flicker (.*)$", page, re.MULTILINE)
    assert len(commands) >= 8
    for command in commands:
        if command.endswith("--review"):  # in place of the user's work in the browser
            talk.edit_tracks(names={0: "host", 1: "guest"})
            continue
        reply = call(*shlex.split(command))
        assert reply.status == 0, (command, reply)
    assert [row["name"] for row in rows_of("tracks.csv")] == ["host", "guest"]
    assert [row["scale"] for row in rows_of("shots.csv")] == ["long shot"] * 2
    assert [row["name"] for row in rows_of("speakers.csv")] == ["host", "guest"]
    names = {}
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, names)
    assert [bar.get_width() for bar in names["plot"].patches] == pytest.approx([2 / 60] * 2)
    assert Path("screen-time.png").exists()


def test_a_split_tracks_name_is_in_tables_searches_overlays_and_exports(talk):
    call("tracks", talk.path, "--split=3@3", "--name=4=Zed")
    (hit,) = call(*FIND, "--track=Zed", "--json").json
    assert (hit["track"], hit["name"], hit["start"]) == (4, "Zed", 3)
    assert {row["name"] for row in call("movements", "results", "--track=4", "--json").json} == {
        "Zed"
    }
    for to, output in (("csv", "a.csv"), ("wide", "b.csv"), ("coco", "a.json"), ("eaf", "a.eaf")):
        assert call("export", talk.path, "--to", to, "-o", output).status == 0
        assert "Zed" in Path(output).read_text("utf-8"), to
    assert [row["frame"] for row in rows_of("b.csv") if row["name"] == "Zed"] == [
        str(frame) for frame in range(15, 20)
    ]
    with mock.patch("flicker.rendering.drawing.draw_label") as draw_label:
        assert call("render", talk.path, "-o", "overlay.mp4").status == 0
    assert [each.args[1] for each in draw_label.call_args_list].count("Zed") == 5
