import csv
import json
import shutil
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
import pytest
import skimage.data
from scipy.ndimage import uniform_filter1d

from flicker.annotation.building import build, identity
from flicker.annotation.building.candidates import Candidate, appearance, flaw, is_blurred
from flicker.annotation.building.picking import distinct, pick
from flicker.annotation.building.plan import Keep, Plan
from flicker.annotation.building.sources import FilmCandidates
from flicker.annotation.building.splitting import MARGIN, split_films
from flicker.annotation.labels import Labels
from flicker.annotation.workspace import FilmRecord, Instance, Workspace
from flicker.files import file_digest
from flicker.poses import torso_of
from flicker.results import open_results
from flicker.skeleton import UPPER_BODY
from tests.support import results as made_up
from tests.support.commands import call
from tests.support.datasets import label_of
from tests.support.films import decode, encode, scenery
from tests.support.models import STANDING

PERSON = Instance(
    "a", 0, 0, 0, (400, 320), torso_of(2 * STANDING), 2.0 * STANDING, np.ones(len(STANDING))
)
NOBODY = np.empty((0, 4))


def waving(by, **changes):
    joints = PERSON.joints.copy()
    joints[2, 1] -= by
    return replace(PERSON, joints=joints, **changes)


def run_build(*inputs, folder="set"):
    return call("dataset", "build", *inputs, "-o", folder, "--workers=0", "-q", "--json")


def files_of(folder):
    paths = (p for p in Path(folder).rglob("*") if p.is_file() and p.suffix != ".mat")
    return {
        p.relative_to(folder): p.read_bytes()
        for p in paths
        if "/." not in str(p) and p.name != "history.json"
    }


def test_each_flaw_is_named():
    assert flaw(PERSON, 0.9, NOBODY, Plan()) is None
    assert flaw(PERSON, 0.5, NOBODY, Plan()) == "unsure"
    assert flaw(replace(PERSON, size=(4000, 3200)), 0.9, NOBODY, Plan()) == "tiny"
    assert flaw(replace(PERSON, size=(400, 200)), 0.9, NOBODY, Plan()) == "truncated"
    assert (
        flaw(replace(PERSON, joints=PERSON.joints[UPPER_BODY.mirrored]), 0.9, NOBODY, Plan())
        == "non-frontal"
    )
    assert flaw(PERSON, 0.9, PERSON.torso[None] + 10, Plan()) == "occluded"


def test_blur_is_told_from_darkness():
    picture, torso = skimage.data.astronaut(), np.array([100, 240, 280, 510.0])
    pictures = (picture, picture // 4, uniform_filter1d(picture, 25, 1), 0 * picture)
    found = is_blurred(np.stack([appearance(each, torso) for each in pictures]))
    assert found.tolist() == [False, False, True, True]


def test_a_repeat_is_a_like_pose_on_one_track_or_with_one_appearance():
    candidates = [
        Candidate(waving(by), track) for by, track in ((0, 0), (5, 0), (90, 0), (0, 1), (0, 2))
    ]
    appearances = np.column_stack([np.linspace(1, 0.9, 5), np.eye(4)[[0, 1, 0, 0, 2]]])
    assert distinct(candidates, appearances, np.zeros(5, bool)) == [0, 2, 4]
    assert distinct(candidates, appearances, np.arange(5) == 1) == [2, 3, 4]


def test_picking_seeks_other_poses_shots_and_films():
    crowd, odd = (
        [waving(n / 10) for n in range(20)],
        [waving(99), waving(0, shot=1), waving(0, film="b")],
    )
    assert set(odd) <= set(pick(crowd + odd, [], 4))
    assert pick(crowd + odd[:1], crowd[:1], 1) == odd[:1]


def test_enough_films_are_split_whole(rng):
    times = {str(n): rng.uniform(0, 5000, rng.integers(50, 300)) for n in range(8)}
    starts = split_films(times, dict.fromkeys(times, np.arange(9.0, 5000, 9)), 0.2)
    assert set(starts.values()) == {0, None}
    tested = sum(len(times[name]) for name in times if starts[name] == 0)
    assert tested / sum(map(len, times.values())) == pytest.approx(0.2, abs=0.03)


def test_a_long_film_is_split_at_a_cut(rng):
    times, cuts = rng.uniform(0, 5000, 400), np.sort(rng.uniform(0, 5000, 300))
    start = split_films({"a": times}, {"a": cuts}, 0.2)["a"]
    assert start in cuts
    assert (times[abs(times - start) >= MARGIN] > start).mean() == pytest.approx(0.2, abs=0.02)
    assert split_films({"a": times}, {"a": np.empty(0)}, 0.2) == {"a": None}


@pytest.fixture
def clips(data):
    return [
        data / "clips" / name
        for name in ("asl_book.mkv", "his_girl_friday.mp4", "tos_bridge_720p.mp4")
    ]


def test_more_films_move_neither_the_split_nor_a_label(clips):
    first = run_build(*clips[:2]).json
    Labels(Path("set")).save(label_of(1, "a", STANDING))
    before, old = files_of("set"), Workspace.open(Path("set"))
    report = run_build(*clips, shutil.copy(clips[0], "a copy.mkv")).json
    new = Workspace.open(Path("set"))
    assert len(report["films"]) == 3
    assert all(film["people"] for film in report["films"].values())
    assert report["added"] == report["people"] - first["people"] > 0
    for number, person in old.people.items():
        assert new.people[number].image == person.image
        assert new.split(new.people[number]) == old.split(person)
    after = files_of("set")
    assert all(after[path] == before[path] for path in before if len(path.parts) > 1)
    assert run_build(*clips).json["added"] == 0


def test_a_stopped_build_ends_the_same(clips, monkeypatch):
    report = run_build(clips[2], "--limit=3", folder="whole").json
    assert (report["people"], "over the limit" in report["left_out"]) == (3, True)
    people = Workspace.open(Path("whole")).people.values()
    assert {path.name for path in Path("whole/images").iterdir()} == {p.image for p in people}

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(build, "_write_images", stop)
        assert run_build(clips[2], "--limit=3").status == 130
    assert call("dataset", "merge", "set").refused("repeat `flicker dataset build`")
    assert run_build(clips[2], "--limit=3").status == 0
    assert files_of("set") == files_of("whole")


def test_results_stand_in_for_a_film_and_a_bad_film_stops_nothing(clips):
    assert call("run", clips[0], "--every=5", "--workers=0", "-q").status == 0
    Path("bad.mp4").write_text("not a film")
    assert run_build("bad.mp4", "asl_book.poses.h5").refused("bad.mp4")
    assert all(p.frame % 10 == 0 for p in Workspace.open(Path("set")).people.values())
    assert not list(Path("set/.work").glob("*.h5"))


def test_another_folder_is_left_alone(sample):
    Path("set").mkdir()
    Path("set/examples.mat").write_text("mine")
    assert run_build(sample).refused("holds something else")
    assert [path.name for path in Path("set").iterdir()] == ["examples.mat"]


def test_filters_can_be_switched_off():
    behind = replace(PERSON, joints=PERSON.joints[UPPER_BODY.mirrored])
    assert flaw(behind, 0.5, NOBODY, Plan(allow={"unsure"})) == "non-frontal"
    assert flaw(behind, 0.5, NOBODY, Plan(Keep.ALL)) is None
    assert flaw(behind, 0.5, NOBODY, Plan(Keep.ALL, min_size=121)) == "tiny"
    assert run_build(".", "--allow=ugly").refused("--allow takes", status=2)
    assert run_build(".", "--test-share=.8", "--validation-share=.3").refused("share", status=2)


def test_hard_people_are_the_unsure_and_the_unusual():
    easy, unsure = (
        [waving(n / 10) for n in range(9)],
        waving(0, confidence=np.full(len(STANDING), 0.4)),
    )
    odd = waving(99, confidence=np.full(len(STANDING), 0.8))
    assert pick([*easy, unsure, odd], easy[:1], 2, hard=True) == [unsure, odd]


@pytest.mark.parametrize("shares", [(0.2, 0.1), (0.4, 0.2), (0, 0), (1, 0)])
def test_the_parts_get_their_shares_and_no_scene_is_in_two(rng, shares):
    films, workspace = [], Workspace(Path("set"))
    for name in "abcdefghijkl"[: rng.choice([1, 12])]:
        people = [waving(0, film=name, time=time) for time in rng.uniform(0, 9000, 300)]
        cuts = np.sort(rng.uniform(0, 9000, 300))
        films.append(FilmCandidates(name, Path(), [], people, cuts, Counter()))
        workspace.films[name] = FilmRecord("", "")
    plan = Plan(test_share=shares[0], validation_share=shares[1])
    picked = sorted(build._choose(workspace, films, plan), key=lambda p: (p.film, p.time))
    splits = [workspace.split(person) for person in picked]
    found = [splits.count(name) / len(splits) for name in ("test", "validation")]
    assert found == pytest.approx(shares, abs=0.05)
    for one, other in pairwise(picked):
        if one.film == other.film and workspace.split(one) != workspace.split(other):
            assert other.time - one.time >= 2 * MARGIN


def remux(film, path):
    with av.open(film) as source, av.open(path, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.dts is not None:
                packet.stream = stream
                target.mux(packet)
    return path


@pytest.mark.parametrize("known_by", ["its content", "the film", "its images"])
def test_a_remuxed_copy_is_the_same_film(sample, known_by):
    shutil.copy(sample, "film.mp4")
    before = run_build("film.mp4", remux(sample, "copy.mkv"), "--keep=all").json
    assert len(before["films"]) == 1
    workspace = Workspace.open(Path("set"))
    (film,) = workspace.films.values()
    if known_by != "its content":  # as in version 1
        film.content = None
        workspace.save()
    if known_by == "its images":
        Path(film.source).unlink()
    after = run_build(remux(sample, "other.ts"), "--keep=all").json
    assert (after["added"], after["films"]) == (0, before["films"])


@pytest.mark.parametrize("first_end", [1, 2.5])
def test_two_results_of_one_film_both_count_once(sample, sample_results, first_end):
    for name, stretch in (("a", f"--end={first_end}"), ("b", "--start=1")):
        assert call("run", sample, stretch, "-o", f"{name}.poses.h5", "--workers=0").status == 0
    options = "--keep=all", "--allow=near-duplicate"
    assert run_build("a.poses.h5", "b.poses.h5", *options).status == 0
    assert run_build(sample_results.path, *options, folder="whole").status == 0
    two, one = (Workspace.open(Path(name)) for name in ("set", "whole"))
    assert [p.frame for p in two.people.values()] == [p.frame for p in one.people.values()]
    assert two.detections.keys() == one.detections.keys()


def results_of(name, pictures, crf=12):
    """A film of these pictures, with made-up results of one person who stands still."""
    film = encode(f"{name}.mp4", pictures, rate=25, options={"crf": str(crf)})
    rows = made_up.person(
        np.repeat(made_up.posed()[None], len(pictures), 0), neck=(80, 40), size=40
    )
    return made_up.make_results(f"{name}.poses.h5", [rows], film=film).path


def panning(seed):
    scene = scenery(seed, 100, 30).repeat(4, 0).repeat(4, 1)
    return [scene[:, 3 * n : 3 * n + 160] for n in range(70)]


@pytest.mark.parametrize("copy", [slice(None), slice(13, 48)])
@pytest.mark.parametrize("order", ["together", "copy last", "copy first", "after version 2"])
def test_a_reencoded_or_trimmed_copy_shares_its_originals_split(order, copy):
    smaller = [picture[::2, ::2] for picture in panning(0)[copy]]
    films = [results_of("copy", smaller, 30), results_of("original", panning(0))]
    other, options = results_of("other", panning(1)), ["--keep=all", "--allow=near-duplicate"]
    if order == "together":
        report = run_build(*films, other, *options, "--test-share=0.4").json
    else:
        first, last = films if order == "copy first" else films[::-1]
        run_build(first, *options, "--test-share=0", "--validation-share=0")
        if order == "after version 2":
            shutil.rmtree("set/fingerprints")
        report = run_build(last, other, *options, "--test-share=1").json
    workspace = Workspace.open(Path("set"))
    people = [p for p in workspace.people.values() if p.film != "other"]
    assert len({p.film for p in people}) == 2
    assert len({workspace.split(p) for p in people}) == 1
    assert (len(report["copies"]), report["test"] > 0) == (1, True)


def test_a_copy_adds_no_pose_that_its_original_has():
    films = results_of("copy", panning(0)[13:], 30), results_of("original", panning(0))
    for _ in range(2):
        report = run_build(*films, "--keep=all").json
        assert (report["films"]["copy"]["people"], report["people"]) == (0, 1)


def test_another_take_before_the_same_background_is_no_copy():
    takes = np.repeat(scenery(0)[None, None], 70, 1).repeat(2, 0)
    for index in range(70):  # a hand that starts in the same place, and moves otherwise
        takes[0, index, 30:45, 40 + index : 55 + index] = 255
        takes[1, index, 30 + index : 45 + index, 40:55] = 255
    report = run_build(results_of("a", takes[0]), results_of("b", takes[1]), "--keep=all").json
    assert (report["copies"], report["people"]) == ({}, 2)


def test_a_copy_of_real_footage_is_recognised(clips):
    pictures = [frame.picture()[::2, ::2] for frame in decode(clips[0])]
    copy = encode("copy.mp4", pictures[17:], rate=30, options={"crf": "32"})
    report = run_build(clips[0], copy, "--keep=all").json
    assert report["copies"] == {"copy": ["asl-book"]}
    assert (report["test"], report["validation"]) == (0, 0)


def test_films_that_start_alike_are_two(monkeypatch):
    monkeypatch.setattr(identity.content_digest, "__defaults__", (3,))
    workspace = Workspace(Path("set"))
    for name, ending in (("a", 1), ("b", 2)):
        film = encode(f"{name}.mkv", [scenery(0)] * 3 + [scenery(ending)], codec="ffv1")
        assert identity.identify(workspace, film, file_digest(film)) == name
    assert workspace.films["a"].content == workspace.films["b"].content


def test_the_report_says_what_would_keep_more(sample_results):
    options = sample_results.path, "--keep=all", "--every=4"
    few, every = run_build(*options).json, "--allow=near-duplicate"
    assert few["to_keep_more"] == {"--allow near-duplicate": few["left_out"]["near-duplicate"]}
    many = run_build(*options, every).json
    assert many["added"] == few["left_out"]["near-duplicate"]
    assert many["people"] == (sample_results.people["frame"] % 4 == 0).sum()
    for added in (-(-many["people"] // 3), 0):
        assert run_build(*options, every, "--keep=hard", folder="hard").json["added"] == added


@pytest.mark.parametrize("name", ["hits.json", "hits.csv"])
def test_hits_give_only_their_track_and_their_times(sample_results, name):
    track = int(sample_results.people["track"][-1])
    hit = {"results": str(sample_results.path), "film": "sample", "track": track}
    hit |= {"start": 0, "end": 2.6, "time": round(53 / 24, 3), "score": 1}
    table = "\n".join(",".join(map(str, row)) for row in (hit, hit.values()))
    Path(name).write_text(json.dumps([hit]) if name.endswith("json") else table)
    assert run_build(name, "--keep=all", "--allow=near-duplicate").status == 0
    assert [p.frame for p in Workspace.open(Path("set")).people.values()] == [50, 53, 60]
    Path("bad.json").write_text("[1]")
    assert run_build("bad.json").refused("bad.json", "flicker find")


def test_find_feeds_a_build(sample_results):
    like = f"{sample_results.path}@0"
    assert call("find", sample_results.path, "--like", like, "--top=1", "-o", "a.csv").status == 0
    (hit,) = csv.DictReader(Path("a.csv").read_text().splitlines())
    assert run_build("a.csv", "--keep=all", "--allow=near-duplicate").status == 0
    times = [person.time for person in Workspace.open(Path("set")).people.values()]
    assert min(abs(time - float(hit["time"])) for time in times) < 1e-3
    assert float(hit["start"]) - 1e-3 < min(times) <= max(times) < float(hit["end"]) + 1e-3


def test_a_dropped_track_is_not_picked_but_is_no_background(sample_results):
    results = open_results(shutil.copy(sample_results.path, "a.poses.h5"))
    run_build(results.path, "--keep=all")
    workspace = Workspace.open(Path("set"))
    person, workspace.detections = workspace.people[1], {}
    workspace.save()
    assert call("tracks", results.path, "--drop", results.at(person.frame).track[0]).status == 0
    run_build(results.path, "--keep=all")
    boxes = Workspace.open(Path("set")).detections[person.image]
    np.testing.assert_allclose(boxes, [person.box], atol=0.05)
    run_build(results.path, "--keep=all", folder="new")
    assert person.image not in Workspace.open(Path("new")).by_image()
