"""The page on which people are named. A track such as `1-0` is track 0 of the second episode."""

import os
import time
from pathlib import Path
from unittest import mock
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys

from flicker import open_results
from flicker.annotation.naming.server import NamingServer
from flicker.annotation.naming.session import NamingSession
from flicker.cast.builtin import ClothesDescriber
from flicker.cast.shelf import Shelf
from tests.support.browser import Page, running
from tests.support.commands import call, wait_for
from tests.support.films import encode
from tests.support.results import STANDING, make_results, person

PATHS = [Path(f"results/{number}.poses.h5") for number in (1, 2)]
NAME = "<b>Zoë</b> & co"
LEFT, RIGHT, ALONE = {"0-0", "0-2", "1-0"}, {"0-1", "1-1"}, {"1-2"}


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    pictures = np.full((40, 120, 160, 3), 90, np.uint8)
    return encode(tmp_path_factory.mktemp("film") / "episode.mp4", pictures, rate=25)


@pytest.fixture
def server(film, monkeypatch):
    """People are known by their place. The one who is `ALONE` is nearly like the `LEFT` one."""

    def describe(describer, views):
        return views[0].pose.joints[0, 10] * describer.same_in_scene / 100

    monkeypatch.setattr(ClothesDescriber, "describe", describe)
    for path, places in zip(PATHS, [(100, 500, 105), (100, 500, 225)], strict=True):
        starts = zip(places, (0, 0, 20), strict=True)
        tracks = [person([STANDING] * 20, first, neck=(x, 200)) for x, first in starts]
        make_results(path, tracks, cuts=[20], film=film)
    with running(NamingServer(NamingSession(PATHS, Shelf(PATHS, workers=0).people))) as server:
        yield server


class NamingPage(Page):
    def cards(self):
        """Each card's name, with `?` if it is a suggestion, and its tracks."""
        cards = self.driver.execute_script(
            "return [...document.querySelectorAll('.card')].map((card) => ["
            "  card.querySelector('input').value + (card.matches('.suggested') ? '?' : ''),"
            "  [...card.querySelectorAll('.tile')].map((tile) => tile.dataset.track)])"
        )
        return [(name, set(tracks)) for name, tracks in cards]

    def select(self, *tracks):
        for track in tracks:
            self.find(f'[data-track="{track}"]')[0].click()

    def in_card(self, track, selector):
        return self.find(f'.card:has([data-track="{track}"]) {selector}')[0]

    def name(self, track, text):
        self.in_card(track, "input").send_keys(Keys.CONTROL, "a", Keys.NULL, text, Keys.ENTER)
        self.wait()

    def look(self):
        """Take the time that a user needs to see what has changed."""
        self.wait()
        time.sleep(0.45)


@pytest.fixture
def page(chromium, server):
    chromium.get(server.url)
    return NamingPage(chromium, server)


def stored(what="track_names"):
    found = [getattr(open_results(path), what) for path in PATHS]
    if what == "dropped_tracks":
        return {f"{film}-{track}" for film, tracks in enumerate(found) for track in tracks}
    return {f"{film}-{t}": value for film, own in enumerate(found) for t, value in own.items()}


def test_a_name_reaches_every_track_of_the_group_and_stays_text(page):
    assert page.cards() == [("", LEFT), ("", RIGHT), ("", ALONE)]
    widths = "return [...document.querySelectorAll('.tile img')].map((i) => i.naturalWidth)"
    wait_for(lambda: page.driver.execute_script(widths) == [3 * 144] * 6)
    page.name("0-0", NAME)
    assert stored() == dict.fromkeys(LEFT, NAME)
    assert (NAME in page.text("cast"), page.find("b")) == (True, [])
    page.select("1-2")
    page.press("1")
    assert page.cards() == [(NAME, LEFT | ALONE), ("", RIGHT)]
    page.name("0-1", "12")
    assert "Not saved: name 2 tracks 12" in page.text("error")
    page.name("0-0", Keys.BACKSPACE)
    assert stored() == {}


def test_an_earlier_episodes_name_is_a_suggestion_until_it_is_confirmed(page):
    open_results(PATHS[0]).edit_tracks(names={1: "Bo"})
    page.reload()
    assert page.cards()[1:] == [("Bo?", {"1-1"}), ("", ALONE), ("Bo", {"0-1"})]
    assert stored() == {"0-1": "Bo"}
    page.in_card("1-1", "form button").click()
    page.wait()
    assert stored() == dict.fromkeys(RIGHT, "Bo")


def test_corrections_steer_the_grouping_and_each_is_undone_and_redone(page):
    seen = [page.cards()]
    page.in_card("1-2", ".chip").click()
    page.wait()
    seen.append(page.cards())
    for track, key in (("0-2", "o"), ("0-1", "x")):
        page.select(track)
        page.press(key)
        seen.append(page.cards())
    groups = [{"0-0", "1-0", "1-2"}, {"0-2"}, {"1-1"}]
    assert (seen[1][0], seen[3]) == (("", LEFT | ALONE), [("", group) for group in groups])
    people = call("people", "results", "--json", "--workers=0").json
    listed = [
        {f"{PATHS.index(Path(t['results']))}-{t['track']}" for t in p["tracks"]} for p in people
    ]
    assert listed == groups
    for key, expected in zip("zzzyyy", [*seen[2::-1], *seen[1:]], strict=True):
        page.press(key)
        assert sorted(page.cards(), key=lambda card: min(card[1])) == sorted(
            expected, key=lambda card: min(card[1])
        )
    page.click("#bin summary")
    wait_for(lambda: page.find("#bin .tile"))
    page.click("#bin .tile")
    assert stored("dropped_tracks") == set()


def test_a_merge_of_two_who_share_the_screen_is_shown_first_as_doubtful(page):
    page.select("0-2", "1-1")
    page.press("m")
    page.reload()
    assert page.cards()[0] == ("", LEFT | RIGHT)
    assert [each.text for each in page.find(".doubt")][:4] == ["on screen twice"] * 4


def test_a_track_is_split_at_the_frame_that_is_clicked(page):
    page.select("0-2")
    page.press("s")
    page.click("#stills button:nth-child(6)")  # frame 29, after frame 27
    page.click("#stills button:nth-child(2)")
    assert open_results(PATHS[0]).edits.splits == {3: (2, 28)}
    assert page.cards()[0] == ("", LEFT | {"0-3"})
    page.press("z")
    assert (page.cards()[0], open_results(PATHS[0]).edits.splits) == (("", LEFT), {})


def test_input_waits_for_a_slow_server_and_lands_where_it_was_put(page):
    with page.server.lock:
        page.select("0-2")
        page.send("x")
        page.in_card("0-0", "input").send_keys("Ann", Keys.ENTER)
        page.select("1-2")
        page.send("nBo" + Keys.ENTER)
        page.in_card("0-1", "input").send_keys("M")
        assert "drop 1 track; name 2 tracks Ann; name 1 track Bo" in wait_for(
            lambda: page.text("offline")
        )
    page.wait()
    page.press(["ox" + Keys.ENTER])  # as keys of the page, these would move out and drop
    assert stored() == {"0-0": "Ann", "1-0": "Ann", "1-2": "Bo", "0-1": "Mox", "1-1": "Mox"}
    assert (stored("dropped_tracks"), page.text("offline")) == ({"0-2"}, "")


def test_a_track_that_joins_a_group_while_its_name_is_typed_is_not_named(page):
    page.select("0-2")
    page.press("x")
    with page.server.lock:
        page.send("z")
        page.in_card("0-0", "input").send_keys("An")
    page.look()
    page.press(["n" + Keys.ENTER])
    assert page.cards()[:2] == [("Ann", {"0-0", "1-0"}), ("Ann?", {"0-2"})]


def test_a_change_made_elsewhere_is_shown_and_never_overwritten(page):
    page.name("0-1", "Bo")
    open_results(PATHS[0]).edit_tracks(names={0: "Ann"})
    page.name("0-0", "Cy")
    assert "Not saved: name 3 tracks Cy" in page.text("error")
    assert ("Ann", {"0-0"}) in page.cards()
    page.press("z")
    assert "changed elsewhere" in page.text("error")
    assert stored() == {"0-0": "Ann", "0-1": "Bo", "1-1": "Bo"}


def test_a_failed_save_changes_no_film_and_says_what_was_lost(page):
    failures = iter([None, None, OSError(28, "No space left on device")])

    def fsync(_):
        if error := next(failures, None):
            raise error

    with mock.patch.object(os, "fsync", fsync):
        with page.server.lock:
            page.in_card("0-0", "input").send_keys("Ann", Keys.ENTER)
            page.select("1-2")
            page.send("x")
        page.wait()
    assert all(text in page.text("error") for text in ("Ann; drop 1 track", "No space"))
    assert (stored(), stored("dropped_tracks"), page.find(".tile:disabled")) == ({}, set(), [])
    page.name("0-0", "Ann")
    assert stored() == dict.fromkeys(LEFT, "Ann")


def test_a_stopped_server_is_reported_with_what_was_lost(page):
    secret, page.server.secret = page.server.secret, "restarted"
    page.select("1-2")
    page.press("x")
    assert "no longer valid" in page.text("offline")
    assert "Not saved: drop 1 track" in page.text("error")
    page.server.secret = secret
    page.select("1-2")
    page.press("x")
    assert (stored("dropped_tracks"), page.text("offline")) == (ALONE, "")


def test_results_that_were_run_again_take_no_edits_from_the_old_page(page, film):
    make_results(PATHS[0], [person([STANDING] * 9)], film=film)
    page.name("0-0", "Ann")
    assert ("start `flicker people` again" in page.text("error"), stored()) == (True, {})


def test_what_is_on_the_screen_is_what_is_saved_after_random_work(page):
    rng, tracks = np.random.default_rng(0), sorted(LEFT | RIGHT | ALONE)
    page.name("0-0", "Ann")
    page.name("0-1", "Bo")
    for key in rng.choice(list("12oxmzzy"), 25):
        with page.server.lock:
            page.driver.execute_script(
                "for (const id of arguments[0])"
                "  document.querySelector(`#cards [data-track='${id}']`)?.click()",
                rng.choice(tracks, rng.integers(1, 3), replace=False).tolist(),
            )
            page.burst(key, "Escape")
    page.wait()
    for more in page.find(".more:not([hidden])"):
        more.click()
    shown = {track: name for name, group in page.cards() for track in group}
    assert stored() == {t: name for t, name in shown.items() if name and "?" not in name}
    assert stored("dropped_tracks") == set(tracks) - shown.keys()
    page.burst(*"z" * 27)
    page.wait()
    assert not any(open_results(path).edits for path in PATHS)


def test_shift_selects_a_range(page):
    first, *_, last = page.find(".tile")[:4]
    ActionChains(page.driver, duration=0).click(first).key_down(Keys.SHIFT).click(last).key_up(
        Keys.SHIFT
    ).perform()
    assert page.text("selected") == "4 tracks selected"


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("track/-1-0/0/19", None, 404),
        ("track/0-9/0/19", None, 404),
        ("frames/0-0/30/39", None, 404),
        ("drop", '{"revision": "old", "tracks": ["0-0"]}', 409),
        ("drop", '{"revision": "NOW", "tracks": ["0-9"]}', 400),
        ("name", '{"revision": "NOW", "tracks": ["0-0"], "name": 7}', 400),
        ("split", '{"revision": "NOW", "tracks": ["0-0"], "seconds": NaN}', 400),
        ("move-out", '{"revision": "NOW", "people": [{"tracks": ["5-0"], "rest": []}]}', 400),
        ("merge", "[]", 400),
    ],
)
def test_a_wrong_request_changes_nothing(server, route, body, status):
    body = body and body.replace("NOW", server.session.revision()).encode()
    with pytest.raises(HTTPError) as refusal:
        urlopen(Request(server.url + route, body, {"Content-Type": "application/json"}))
    refusal.value.close()
    assert (refusal.value.code, list(Path("results").glob("*.json"))) == (status, [])


def test_the_command_prints_the_address_and_serves_until_it_is_stopped(server):
    with mock.patch.object(NamingServer, "serve_forever", side_effect=KeyboardInterrupt):
        reply = call("people", "results", "--review", "--no-browser", "--workers=0")
    assert (reply.status, reply.out.startswith("http://127.0.0.1:")) == (0, True)
    taken = call("people", "results", "--review", "--no-browser", "--port", server.server_port)
    assert taken.refused("choose another")
