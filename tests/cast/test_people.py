"""`flicker people` on a made-up film, in which figures differ by the colour of their shirts."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import flicker
from flicker.cast import builtin, describing, store
from flicker.cast.shelf import Shelf
from flicker.cast.views import best_views
from tests.support.commands import call
from tests.support.films import encode, scenery
from tests.support.results import STANDING, make_results, person

RED, BLUE, GREEN = (200, 30, 30), (40, 60, 200), (40, 160, 60)
#: Each shot lasts a second. These are its figures: the shirt, the neck's x and the torso's height.
SHOTS = [
    [(RED, 180, 100), (BLUE, 460, 100)],
    [(RED, 320, 240)],
    [(BLUE, 200, 120), (GREEN, 440, 120)],
    [(RED, 420, 110)],
]
RESULTS, DESCRIPTORS = "one.poses.h5", Path("one.poses.h5.builtin.descriptors")
_PLUGIN = """
import numpy as np
class Odd:
    different_beyond = 0.5
    def __init__(self, how: str = "same", same_within: float = 0.5):
        self.how, self.calls, self.same_within = how, 0, same_within
    def describe(self, views):
        self.calls += 1
        lengths = {"same": 1, "ragged": self.calls, "empty": 0}
        return np.zeros(lengths[self.how])
"""


def shoot(name, shots):
    pictures, tracks = [], []
    for number, figures in enumerate(shots):
        picture = scenery(0).repeat(4, 0).repeat(4, 1)
        for shirt, x, size in figures:
            picture[190 : 200 + size, x - size * 6 // 10 : x + size * 6 // 10] = shirt
            picture[200 - size * 7 // 10 : 190, x - size // 4 : x + size // 4] = 190, 140, 110
            tracks.append(person([STANDING] * 5, 5 * number, neck=(x, 200), size=size))
        pictures += [picture] * 5
    film = encode(f"{name}.mp4", pictures, rate=5, options={"preset": "ultrafast"})
    cuts = range(5, len(pictures), 5)
    return make_results(f"{name}.poses.h5", tracks, cuts=cuts, rate=5, film=film)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    shoot(folder / "one", SHOTS)
    return folder


@pytest.fixture
def results(originals):
    return flicker.open_results(shutil.copy(originals / RESULTS, RESULTS))


@pytest.fixture
def described(monkeypatch):
    """The tracks whose views are read from now on."""
    tracks, read_views = [], describing.read_views
    monkeypatch.setattr(
        describing, "read_views", lambda task: tracks.extend(task.tracks) or read_views(task)
    )
    return tracks


def tracks_of(people):
    return [[track.track for track in each.tracks] for each in people]


def test_people_have_their_time_scales_and_company(results):
    red, blue, green = people = flicker.people(results)
    assert tracks_of(people) == [[0, 2, 5], [1, 3], [4]]
    assert [(p.person, round(p.screen_time, 6), p.shots) for p in people] == [
        (0, 3, 3),
        (1, 2, 2),
        (2, 1, 1),
    ]
    shares = {scale: share for scale, share in red.scales.items() if share}
    assert shares == pytest.approx({"medium shot": 1 / 3, "long shot": 2 / 3})
    assert blue.seen_with == pytest.approx({0: 1, 2: 1})
    assert (green.tracks[0].fit, red.tracks[0].fit > 0.5) == (None, True)


def test_workers_give_the_same_answer(results):
    here = flicker.people(results, workers=0)
    DESCRIPTORS.unlink()
    assert flicker.people(results, workers=2) == here


def test_one_name_on_screen_twice_counts_once(results):
    results.edit_tracks(names={(0, 1): "twins"}, drop=[4])
    (twins,) = flicker.people(results)
    assert (twins.screen_time, twins.named_time, twins.seen_with) == (pytest.approx(4), 1, {})


def test_a_new_episode_gets_the_names_as_suggestions(results):
    assert call("people", RESULTS, "--name", "0=Red", "--name", "1,2=Cool").status == 0
    assert flicker.open_results(RESULTS).track_names == dict(
        enumerate(["Red", "Cool", "Red", "Cool", "Cool", "Red"])
    )
    new = shoot("later/two", SHOTS[3:])
    red = flicker.people(".")[0]
    assert (red.name, red.films, red.named_time) == ("Red", 2, pytest.approx(3))
    assert [track.name for track in red.tracks if track.results == str(new.path)] == [None]
    assert flicker.open_results(new.path).track_names == {}


def test_clips_in_a_folder_are_one_scene_in_the_order_of_their_numbers():
    for name, shot in {"clips/9": 0, "clips/10": 1, "other/1": 3}.items():
        shoot(name, [SHOTS[shot]])
    (shelf := Shelf(Path().glob("*/*.h5"))).describe()
    assert [film.film for film in shelf.films] == ["9.mp4", "10.mp4", "1.mp4"]
    times = shelf.evidence().times
    assert (times[2] - times[0], times[3] - times[2] > 240) == (pytest.approx(1), True)


def test_descriptors_are_private_kept_and_made_only_for_new_tracks(results, described):
    before, shelf = Path(RESULTS).read_bytes(), Shelf([results.path])
    assert shelf.people() == flicker.people(results)
    assert (len(described), DESCRIPTORS.stat().st_mode & 0o077) == (6, 0)
    assert call("tracks", RESULTS, "--split", "2@1.5").status == 0
    assert tracks_of(shelf.people())[0] == [0, 2, 6, 5]
    assert {track.track for track in described[6:]} == {2, 6}
    assert Path(RESULTS).read_bytes() == before


@pytest.mark.parametrize("change", ["cut short", "another kind", "version", "describer"])
def test_descriptors_that_no_longer_hold_are_made_again(results, described, change, monkeypatch):
    first = flicker.people(results)
    if change == "cut short":
        DESCRIPTORS.write_bytes(DESCRIPTORS.read_bytes()[:999])
    elif change == "another kind":
        DESCRIPTORS.write_text("text")
    elif change == "version":
        monkeypatch.setattr(store, "FORMAT_VERSION", 2)
    else:
        Path("settings.json").write_text(builtin.SETTINGS_FILE.read_text() + " ")
        monkeypatch.setattr(builtin, "SETTINGS_FILE", Path("settings.json"))
    assert (flicker.people(results), len(described)) == (first, 12)


def test_damage_anywhere_gives_the_stored_descriptors_or_none(rng):
    store.save_descriptors(DESCRIPTORS, "", {"key": np.ones(2000)})
    whole = DESCRIPTORS.read_bytes()
    header = whole.index(b"{", whole.index(b"vectors.npy"))
    for place in [header, *rng.integers(len(whole), size=20)]:
        DESCRIPTORS.write_bytes(whole[:place] + b"(" + whole[place + 1 :])
        loaded = store.load_descriptors(DESCRIPTORS, "")
        assert not loaded or (loaded["key"] == 1).all()


def test_another_film_with_the_same_poses_is_described_again():
    assert len(flicker.people(shoot("film", [[(RED, 320, 100)], [(RED, 320, 100)]]))) == 1
    Path("film.poses.h5").touch()
    assert len(flicker.people(shoot("film", [[(RED, 320, 100)], [(BLUE, 320, 100)]]))) == 2


def test_forget_deletes_descriptors_even_without_their_results(results):
    flicker.people(results)
    Path("gone").mkdir()
    shutil.copy(DESCRIPTORS, "gone/old.poses.h5.faces.descriptors")
    shutil.copy(DESCRIPTORS, "gone/other-name.h5.faces.descriptors")
    Path("gone/not-ours.descriptors").write_text("text")
    assert call("people", "gone", RESULTS, "--forget").err.endswith("deleted: 3\n")
    assert sorted(path.name for path in Path().rglob("*.*")) == ["not-ours.descriptors", RESULTS]


def test_a_missing_film_is_reported_and_the_others_are_grouped(results):
    shoot("two", SHOTS[:1])
    Path("moved").mkdir()
    Path("two.mp4").rename("moved/two.mp4")
    reply = call("people", ".", "--json")
    assert (reply.status, len(json.loads(reply.out)), "--video" in reply.err) == (1, 3, True)
    assert "named nobody" in call("people", ".", "--name", "0=Red").err
    assert flicker.open_results(RESULTS).track_names == {}
    with pytest.raises(flicker.FlickerError, match="no longer there"):
        flicker.people(".")
    assert len(flicker.people("two.poses.h5", video="moved")) == 2
    assert call("people", ".").status == 0


def test_descriptors_that_cannot_be_kept_only_warn(results):
    DESCRIPTORS.mkdir()
    with pytest.warns(UserWarning, match="read again"):
        assert len(flicker.people(results)) == 3


def test_the_outputs_agree_and_keep_names_as_text(results):
    name = "=1+<script>"
    results.edit_tracks(names={1: name})
    listed = call("people", RESULTS, "--json", "-o", "people.csv").json
    assert [(t["results"], t["track"]) for t in listed[1]["tracks"]] == [(RESULTS, 1), (RESULTS, 3)]
    for suffix in ("json", "html", "png"):
        assert call("people", RESULTS, "-o", f"people.{suffix}").out == f"people.{suffix}\n"
    assert json.loads(Path("people.json").read_text()) == listed
    red, blue, _ = csv.DictReader(Path("people.csv").read_text().splitlines())
    assert (blue["name"], red["seen_with"]) == (f"'{name}", f"'{name}: 1.0")
    assert (red["tracks"], red["medium_shot"]) == ("3", "0.333333")
    page = Path("people.html").read_text()
    assert (page.count("<img"), page.count("<h2>"), "<script" in page) == (6, 3, False)
    bars = np.asarray(Image.open("people.png"))[68:117:24, 340:1390:300].min(2) < 200
    assert bars.astype(int).tolist() == [[1, 1, 0, 1], [1, 0, 1, 0], [0, 0, 1, 0]]
    assert call("people", RESULTS).out.splitlines()[2].split()[:3] == ["1", name, "2.00"]
    assert call("people", RESULTS, "-o", "people.png").refused("--overwrite")


@pytest.mark.parametrize("suffix", ["csv", "json", "png", "html"])
def test_a_film_without_people_needs_no_film(suffix):
    make_results(RESULTS, [], frames=3)
    assert call("people", RESULTS, "--json", "-o", f"people.{suffix}").json == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--describer", "shoes"], "no describer 'shoes'"),
        (["-d", "size=3"], "describer 'builtin' has no option"),
        (["-d", "size"], "describer option"),
        (["--workers", "-1"], "0 or more"),
        (["--name", "Red"], "0,3=host"),
        (["--name", "3=Red"], "no person 3"),
        (["--name", "0=a", "--name", "0=b"], "two names"),
        (["--name", "0=a", "--name", "1=12"], "add a letter"),
        (["--review", "--json"], "--review"),
    ],
)
def test_wrong_usage_gets_one_line(results, arguments, words):
    assert call("people", RESULTS, *arguments).refused(words, status=2)
    assert flicker.open_results(RESULTS).track_names == {}


def test_a_plugin_decides_and_its_faults_get_one_line(results, described, monkeypatch):
    Path("site/odd-1.dist-info").mkdir(parents=True)
    Path("site/odd_describer.py").write_text(_PLUGIN)
    Path("site/odd-1.dist-info/METADATA").write_text("Name: odd\nVersion: 1\n")
    Path("site/odd-1.dist-info/entry_points.txt").write_text(
        "[flicker.describers]\nodd = odd_describer:Odd\n"
    )
    monkeypatch.syspath_prepend(Path("site").absolute())
    odd = "people", RESULTS, "--describer=odd"
    assert len(call(*odd, "--json").json) == 2  # all alike, but for those on screen together
    assert len(call(*odd, "-d", "same_within=0", "--json").json) == 3  # by their clothes
    assert len(described) == 6
    assert call(*odd, "-d", "how=raise").refused("'odd' failed")
    assert call(*odd, "-d", "how=empty").refused("finite numbers")
    assert call(*odd, "-d", "how=ragged").refused("different lengths")


def test_views_are_the_best_frames_and_spread_out():
    quality, times = np.full(100, 0.1), np.arange(100) / 25
    quality[[30, 31, 60]] = 1, 0.99, 0.8
    assert best_views(quality, times) == [30, 60, 0]
    assert best_views(quality[:3], times[:3]) == [0]


def test_a_cut_turns_the_torsos_direction_upright():
    picture = np.zeros((90, 90, 3), np.uint8) + 99
    picture[:, 50:] = 255  # the head of someone who lies with it to the right
    square = flicker.View.of(picture, flicker.Poses.blank(1)).cut((45, 45), 40, 8, np.pi / 2)
    assert (square[0, :, 0].tolist(), square[-1, :, 0].tolist()) == ([255] * 8, [99] * 8)


def test_the_two_actors_of_a_film_are_known_in_its_second_half(data):
    film = data / "clips" / "tos_bridge_720p.mp4"
    for name, start in (("first", 3), ("second", 5)):
        flicker.run(film, f"{name}.poses.h5", start=start, end=start + 1, every=6, workers=0)
    assert [person.films for person in flicker.people(".")[:2]] == [2, 2]
