"""Several labellers on one dataset. People come in the order 4, 3, 2, 1."""

import json
import os
import random
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pytest
from selenium.webdriver import Keys

from flicker.annotation.labels import Labels, Status, as_pose, decided_times, key_of
from flicker.datasets import load_dataset
from flicker.skeleton import UPPER_BODY
from tests.support.browser import Page, reviewing, serving
from tests.support.commands import call
from tests.support.datasets import label_of, write_workspace
from tests.support.models import STANDING

FOLDER, SIZE = Path("set"), (200, 160)


def merge():
    return call("dataset", "merge", FOLDER, "--json").json


def moved(joint, by, pose=STANDING):
    pose = pose.copy()
    pose[joint] += by
    return pose


class Labeller:
    """Makes the page's requests without a browser."""

    def __init__(self, server, name):
        self.server, self.name, self.person = server, name, None

    def ask(self, route, **fields):
        body = json.dumps({"labeller": self.name} | fields).encode()
        request = Request(self.server.url + route, body, {"Content-Type": "application/json"})
        with build_opener(ProxyHandler({})).open(request) as response:
            answer = json.load(response)
        self.person = answer.get("person", self.person)
        return answer

    def next(self, skipped=(), listed=()):
        self.ask("next", skipped=skipped, listed=listed, show="waiting")
        return self.person and self.person["id"]

    def save(self, status="accepted"):
        """Returns the reason for a refusal, or None."""
        person = self.person
        label = person.get("shown", {"joints": person["start"], "reason": ""})
        label |= {"status": status, "corrects": person["corrects"]}
        try:
            answer = self.ask("save", person=person["id"], label=label, revision=person["revision"])
        except HTTPError as error:
            with error:
                return error.read().decode()
        person["revision"] = answer["revision"]
        return None

    def take_a_break(self):
        for path in FOLDER.glob(f".work/*/{key_of(self.name)}*"):
            os.utime(path, (time.time() - 660,) * 2)


@pytest.fixture
def pair():
    """Two labellers, each with a server of their own."""
    write_workspace(FOLDER)
    with serving(FOLDER) as first, serving(FOLDER) as second:
        yield Labeller(first, "ann"), Labeller(second, "bob")


def work_through(labeller):
    done = []
    while labeller.next():
        assert labeller.save() is None
        done.append(labeller.person["id"])
    return done


def test_the_last_person_goes_to_one_labeller(pair):
    ann, bob = pair
    assert (ann.next(), work_through(bob), ann.save()) == (4, [3, 2, 1], None)
    progress = ann.ask("open", person=4)["progress"]
    assert progress == {"people": 4, "done": 4, "yours": 1, "damaged": 0}


def test_someone_on_a_break_keeps_their_person_until_nobody_else_is_left(pair):
    ann, bob = pair
    ann.next()
    ann.take_a_break()
    assert [bob.next(), bob.save(), bob.next(), bob.save(), bob.next(), bob.save()][::2] == [
        3,
        2,
        1,
    ]
    assert (bob.next(), ann.save()) == (4, "bob is working on them")
    assert (bob.save(), bob.next()) == (None, None)
    assert "changed elsewhere" in ann.save()
    assert list(Labels(FOLDER).by_person()[4]) == [key_of("bob")]


def test_a_draft_keeps_a_person_until_its_labeller_leaves(pair):
    ann, bob = pair
    assert (ann.next(), ann.save("edited"), ann.next([4]), ann.save()) == (4, None, 3, None)
    assert (ann.next([4]), work_through(bob)) == (2, [1])
    ann.ask("leave", person=2)
    assert (bob.next(), bob.save("edited"), bob.next([4])) == (4, None, 2)
    assert (ann.next(), bob.save(), work_through(bob)) == (None, None, [4])


def test_the_number_of_labellers_is_remembered(pair):
    with serving(FOLDER, labellers=2):
        pass
    with serving(FOLDER) as server:
        everyone = [*pair, Labeller(server, "cy")]
        assert [each.next() for each in everyone] == [4, 4, 3]
        ann, bob, cy = everyone
        assert (ann.save(), ann.next(), cy.save(), cy.next()) == (None, 3, None, 2)
        bob.ask("open", person=4)
        assert (bob.person["others"], bob.save()) == ([], None)


@pytest.mark.parametrize("labellers", [1, 2])
def test_a_person_whom_both_add_is_published_once(labellers):
    write_workspace(FOLDER)
    with serving(FOLDER, labellers=labellers) as server:
        pair = Labeller(server, "ann"), Labeller(server, "bob")
        for shift, labeller in enumerate(pair):
            labeller.ask("add", person=4, neck=[35 + 5 * shift, 60], hips=[35, 120 + 5 * shift])
        refusals = [labeller.save() for labeller in pair]
    assert refusals == [None, "ann is working on them" if labellers == 1 else None]
    assert (merge()["reviewed"], len(load_dataset(FOLDER).people)) == (1, 5)


def test_the_list_passes_over_another_labellers_person(pair, chromium):
    _, bob = pair
    with reviewing(chromium, FOLDER, "ann", person=1) as page:
        bob.ask("open", person=2)
        page.press("la")
        assert page.person == 3
        page.click("#row-2")
        page.press(["j", Keys.LEFT, "a"])
        assert "bob is working on" in page.text("error")
    assert 2 not in Labels(FOLDER).by_person()


@pytest.mark.parametrize("settled", [False, True])
def test_a_labeller_can_correct_a_person_whom_they_labelled(chromium, settled):
    write_workspace(FOLDER)
    for name, by in (("ann", 0), ("bob", 30 if settled else 2)):
        Labels(FOLDER).save(label_of(4, name, moved(2, by)))
    if settled:
        with reviewing(chromium, FOLDER, "cy", settle=True) as page:
            page.press("tta")
    merge()
    before = load_dataset(FOLDER).joints[3]
    with reviewing(chromium, FOLDER, "ann", person=4, labellers=2) as page:
        np.testing.assert_array_equal(as_pose(page.joints(), UPPER_BODY), before)
        page.drag(page.on_screen("nose"), page.pixel_on_screen((130, 30), SIZE))
        shown = as_pose(page.joints(), UPPER_BODY)
        page.press("a")
        assert merge()["disputed"] == []
        np.testing.assert_allclose(load_dataset(FOLDER).joints[3], shown, atol=0.01)
        page.press("uu")
    assert merge()["disputed"] == []
    np.testing.assert_array_equal(load_dataset(FOLDER).joints[3], before)


def test_settling_sides_and_a_wrist(chromium):
    write_workspace(FOLDER)
    swapped = moved(2, (70, -100))[UPPER_BODY.turned]
    Labels(FOLDER).add([label_of(4, "a", swapped), label_of(4, "b", STANDING)])
    with reviewing(chromium, FOLDER, "cy", settle=True) as page:
        start = as_pose(page.joints(), UPPER_BODY)
        np.testing.assert_array_equal(start, swapped[UPPER_BODY.turned])
        assert page.text("others").splitlines() == [
            "a: accepted, with left and right swapped (arms, hips)",
            "b: accepted, with the sides as shown",
        ]
        page.press("ta")
        page.press("b")
        assert page.text("disputed") == "disputed: sides, left wrist"
        assert page.text("others").startswith("a: accepted, with the sides as shown")
        page.click("#others button:last-child")
        page.reload()
        assert page.is_in_view(".labeller-0 text:last-child")
        page.press("a")
    assert merge()["disputed"] == []
    np.testing.assert_array_equal(load_dataset(FOLDER).joints[3], STANDING)


class SlowLock:
    """Delays some of a server's answers."""

    def __init__(self, lock, seed):
        self._lock, self._random = lock, random.Random(seed)

    def __enter__(self):
        time.sleep(self._random.choice([0, 0, 0, 0.05]))
        self._lock.acquire()

    def __exit__(self, *_):
        self._lock.release()


@contextmanager
def two_windows(driver):
    first = driver.current_window_handle
    driver.switch_to.new_window("window")
    second = driver.current_window_handle
    try:
        yield first, second
    finally:
        driver.switch_to.window(second)
        driver.close()
        driver.switch_to.window(first)


def look(page, seen):
    """Wait, and note what the screen shows of a person who is this labeller's to label."""
    page.wait()
    if page.person and not page.text("others") and "is working on" not in page.text("hint"):
        seen[page.person] = page.text("status").partition(" ")[0], page.joints()
        return page.person
    return None


def act_at_random(page, dice, seen):
    """Start one random action and some edits after it, without waiting for their effects."""
    person = look(page, seen)
    edits = "".join(dice.choices(["j", "j", "s", Keys.LEFT, Keys.DOWN], k=dice.randrange(5)))
    action = dice.choice("aaaa1nburdc" if person else "nnnbc")
    if action == "d":
        x, y = page.on_screen(dice.choice(UPPER_BODY.names))
        page.point((x, y), "down", (x + 9, y - 7), "up")
    elif action == "c":
        dice.choice(page.find("#rows button")).click()
    elif action in "a1":
        seen[person] = "accepted" if action == "a" else "rejected", seen[person][1]
    page.send(("" if action in "dc" else action) + edits + "k")


def finish(page, seen):
    """Accept whomever the queue still offers."""
    look(page, seen)
    page.press(["l"] * page.find("#list")[0].is_displayed() + ["n"])
    while person := look(page, seen):
        seen[person] = "accepted", seen[person][1]
        page.press("a")


@pytest.mark.parametrize("seed", [0])
def test_the_merge_is_what_two_labellers_last_saw(chromium, seed):
    write_workspace(FOLDER, 8)
    dice, seen, pages = random.Random(seed), {}, {}
    with ExitStack() as stack:
        windows = stack.enter_context(two_windows(chromium))
        for window, name in zip(windows, ("ann", "bob"), strict=True):
            server = stack.enter_context(serving(FOLDER, name))
            server.lock = SlowLock(server.lock, seed)
            chromium.switch_to.window(window)
            chromium.get(server.url)
            pages[window] = Page(chromium, server)
            pages[window].press("l")
        for _ in range(30):
            chromium.switch_to.window(window := dice.choice(windows))
            act_at_random(pages[window], dice, seen)
        for window in 2 * windows:  # the second round takes whom the other labeller was viewing
            chromium.switch_to.window(window)
            finish(pages[window], seen)
        assert pages[window].text("finished").startswith("Nobody is left")
    assert [len(decided_times(each)) for each in Labels(FOLDER).by_person().values()] == [1] * 8
    report, published = merge(), {p.review_id: p for p in load_dataset(FOLDER).people}
    assert (report["model_labelled"], report["disputed"]) == (0, [])
    assert {n for n in seen if seen[n][0] == Status.ACCEPTED} == published.keys()
    for number, person in published.items():
        np.testing.assert_allclose(person.joints, as_pose(seen[number][1], UPPER_BODY), atol=0.011)
