"""Input lands where the labeller put it, however slow the server. People come as 4, 3, 2, 1."""

import threading
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from selenium.webdriver import Keys

from flicker.annotation.labels import Labels, Status, key_of
from flicker.annotation.workspace import FIRST_ADDED
from tests.support.browser import reviewing, ring
from tests.support.commands import call, wait_for
from tests.support.datasets import label_of, write_workspace
from tests.support.models import STANDING

FOLDER, SIZE = Path("set"), (200, 160)


@pytest.fixture
def page(chromium):
    """The model doesn't see person 4's left wrist, and puts it on the right one."""
    workspace = write_workspace(FOLDER)
    joints, confidence = STANDING.copy(), np.full(len(STANDING), 0.8)
    joints[2], confidence[2] = joints[5], 0
    workspace.people[4] = replace(workspace.people[4], joints=joints, confidence=confidence)
    workspace.save()
    with reviewing(chromium, FOLDER, "ann") as page:
        yield page


def label(person):
    return Labels(FOLDER).by_person().get(person, {}).get(key_of("ann"))


@contextmanager
def slow_frames(page):
    """The server has every neighbouring frame, but sends none until the block ends."""
    ready, picture = threading.Event(), next(FOLDER.glob("images/*")).read_bytes()
    page.server.nearby.get = lambda *_: ready.wait() and picture
    try:
        yield
    finally:
        ready.set()


def test_the_arrows_show_a_hidden_joint(page):
    page.press(["jjj", Keys.LEFT * 2, "a"])
    assert label(4).joints["left_wrist"] == [72, 122]


def test_keys_right_after_a_new_person_all_count(page):
    page.burst("Enter", "j", "j", "ArrowRight")
    page.wait()
    assert (label(3).joints["left_elbow"], label(3).status) == ([129, 92], Status.EDITED)
    page.burst("u", "u")
    page.wait()
    assert (page.person, label(3), label(4)) == (4, None, None)
    with slow_frames(page):
        page.burst(".", ".", ".")
    page.wait()
    assert page.text("hint") == "frame +3; any edit goes back"


def test_a_click_on_the_list_waits_for_an_added_person(page):
    page.press("albp")
    ends = [page.pixel_on_screen(point, SIZE) for point in ((35, 60), (35, 120))]
    with page.server.lock:
        page.point(ends[0], "down", ends[1], "up")
        page.find("#row-2")[0].click()
    page.wait()
    assert (page.person, label(2), label(4).status) == (2, None, Status.ACCEPTED)
    assert label(FIRST_ADDED).status is Status.EDITED


def test_a_silent_server_is_reported_and_loses_nobody(page):
    with page.server.lock:
        page.send("a")
        wait_for(lambda: "Person 4 is not saved yet" in page.text("offline"))
        page.send("aa")
        assert page.text("title") == "Person 4"
    page.wait()
    assert (page.person, label(4).status, label(3)) == (3, Status.ACCEPTED, None)
    assert page.text("offline") == ""


def test_a_stopped_server_is_reported_until_it_answers(page):
    secret, page.server.secret, before = page.server.secret, "restarted", page.joints()
    page.press(["j", Keys.LEFT])
    assert page.joints() == before
    page.burst("Enter", "j", "h")
    page.wait()
    assert page.text("error").startswith("Not saved: the acceptance of person 4")
    assert (page.text("status"), page.joints()) == ("model-labelled", before)
    page.press("k")
    assert "no longer valid" in page.text("offline")
    page.server.secret = secret
    page.press("a")
    assert (page.text("offline"), label(4).status) == ("", Status.ACCEPTED)


def test_enter_right_after_a_lost_edit_accepts_nobody(page, monkeypatch):
    store = page.server.session.dataset.store

    def fail_once(_):
        monkeypatch.delattr(store, "save")
        raise OSError("the disk is busy")

    monkeypatch.setattr(store, "save", fail_once)
    page.driver.execute_script(  # Enter arrives before the message can have been read
        "new MutationObserver((_, observer) => {"
        "  if (document.getElementById('error').hidden) return;"
        "  observer.disconnect();"
        "  document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter', bubbles: true}))"
        "}).observe(document.getElementById('error'), {childList: true})"
    )
    page.press(["j", Keys.LEFT, "k"])
    assert (page.person, label(4)) == (4, None)
    assert page.text("error").startswith("Not saved: the edit of person 4")
    page.press([Keys.LEFT, "a"])
    assert (page.text("error"), label(4).joints["left_shoulder"]) == ("", [119, 60])


def test_undo_keeps_work_from_before_an_import(page):
    page.press(["j", Keys.LEFT, "a"])
    Path("ann.csv").write_text("person,nose_x,nose_y\n4,103,40\n")
    call("dataset", "merge", FOLDER, "ann.csv")
    before = label(4).joints
    assert (before["left_shoulder"], before["nose"]) == ([119, 60], [103, 40])
    page.press(["b", "s", "u"])
    assert label(4).joints == before


def test_typing_in_the_filter_edits_nobody(page):
    page.press("jl")
    page.find("#show")[0].send_keys(Keys.DOWN)
    page.press([Keys.DOWN, Keys.DOWN, "a"])
    assert (page.person, label(4)) == (4, None)
    page.press([Keys.ESCAPE, Keys.DOWN])
    assert label(4).joints["left_shoulder"] == [120, 61]


def test_a_drag_takes_the_visible_joint_over_its_hidden_twin(page):
    page.drag(page.on_screen("right_wrist"), page.pixel_on_screen((60, 110), SIZE))
    assert label(4).joints["right_wrist"] == pytest.approx([60, 110], abs=0.5)
    assert label(4).joints["left_wrist"] is None


def test_a_late_frame_and_keys_wait_for_a_drag(page):
    with slow_frames(page):
        page.send(".")
        page.point(page.on_screen("nose"), "down", page.pixel_on_screen((90, 20), SIZE))
    wait_for(lambda: page.find("body")[0].get_attribute("data-busy") in "01")
    assert page.find("#frame")[0].get_attribute("href").endswith("image/4")
    page.burst("ArrowDown")
    page.point("up")
    page.wait()
    assert label(4).joints["nose"] == pytest.approx([90, 21], abs=0.5)


@pytest.mark.parametrize("listing", ["", "l"])
def test_enter_after_going_to_someone_overturns_no_rejection(page, listing):
    Labels(FOLDER).save(label_of(2, "bob", STANDING, Status.REJECTED, "blurred"))
    page.press([*listing, "g1" + Keys.ENTER, "a", "a"])
    assert (label(1).status, label(2)) == (Status.ACCEPTED, None)
    assert label(3 if listing else 4).status is Status.ACCEPTED


def test_a_twitch_or_a_slip_of_the_pointer_changes_nothing(page):
    x, y = map(round, page.on_screen("right_elbow"))
    page.point((x, y))
    assert page.text("hint") == "right elbow"
    page.press("j")
    page.point((x + 1, y), (x + 2, y + 1))
    assert page.text("hint") == "right wrist"
    page.drag((x + 20, y), (x + 23, y))
    assert label(4) is None
    page.drag((x + 20, y), (x + 30, y))
    assert page.on_screen("right_elbow") == pytest.approx((x + 10, y), abs=1)


def test_adding_needs_a_torso_in_the_picture(page):
    page.press("pa")
    assert (page.person, label(4), "torso first" in page.text("error")) == (4, None, True)
    page.drag(*(page.pixel_on_screen(point, SIZE) for point in ((-5, 60), (-5, 120))))
    assert (page.person, page.text("error")) == (4, "that torso is outside the picture")
    assert not list(FOLDER.glob("added/*"))


def test_brightness_can_be_reset(page):
    page.press(["+++", "0"])
    assert page.find("#frame")[0].value_of_css_property("filter") == "none"


def test_the_list_scrolls_to_the_current_person(chromium):
    write_workspace(FOLDER, 60)
    with reviewing(chromium, FOLDER, "ann") as page:
        page.press("l")
        assert page.is_in_view("#row-60.on", "#rows")
        page.press(["g2" + Keys.ENTER])
        assert page.is_in_view("#row-2.on", "#rows")
        assert page.is_in_view(ring("nose"))
