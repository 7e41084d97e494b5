"""The review page in Chromium. People come in the order 4, 3, 2, 1."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys

from flicker.annotation.labels import Labels, Status, as_pose, key_of
from flicker.datasets import load_dataset
from flicker.skeleton import UPPER_BODY
from tests.support.browser import Page, reviewing, ring, serving
from tests.support.commands import call, wait_for
from tests.support.datasets import label_of, write_workspace
from tests.support.films import encode, scenery
from tests.support.models import STANDING

FOLDER, NAME, SIZE = Path("set"), "<b>Zoë</b>", (200, 160)


@pytest.fixture
def workspace():
    return write_workspace(FOLDER)


@pytest.fixture
def page(workspace, chromium):
    with reviewing(chromium, FOLDER, NAME) as page:
        yield page


def label(person):
    return Labels(FOLDER).by_person().get(person, {}).get(key_of(NAME))


def pose(person):
    return as_pose(label(person).joints, UPPER_BODY)


def merge():
    return call("dataset", "merge", FOLDER, "--json").json


def test_editing(page):
    assert page.text("counts") == f"0 of 4 done; 0 by {NAME}"
    page.press("s")
    np.testing.assert_array_equal(pose(4), STANDING[UPPER_BODY.turned])
    page.press(["u", "j", Keys.RIGHT * 3])
    keys = ActionChains(page.driver).key_down(Keys.SHIFT).send_keys(Keys.UP).key_up(Keys.SHIFT)
    keys.perform()
    page.press("jh")
    assert (pose(4)[0].tolist(), label(4).joints["left_elbow"]) == ([123, 50], None)
    page.drag(page.on_screen("nose"), page.pixel_on_screen((90, 20), SIZE))
    assert pose(4)[10] == pytest.approx((90, 20), abs=0.5)
    before = pose(4)
    page.press(["m", Keys.DOWN])
    page.drag(page.on_screen("right_hip"), page.pixel_on_screen(before[7] + (9, 1), SIZE))
    np.testing.assert_allclose(pose(4), before + np.array([9, 1]), atol=0.5)


def test_looking_changes_no_label(page, workspace):
    start = np.array(page.on_screen("nose"))
    page.drag((30, 300), (80, 320))
    assert page.on_screen("nose") - start == pytest.approx((50, 20), abs=1)
    page.press("k+")
    assert "left wrist" in [each.text for each in page.find("#overlay text")]
    assert page.find("#frame")[0].value_of_css_property("filter") == "brightness(1.25)"
    page.press("o.")
    assert not page.find(ring("nose"))[0].is_displayed()
    assert "the film is no longer at" in page.text("error")
    encode("film.mp4", [scenery(n // 10 if n % 10 == 0 else 9, *SIZE) for n in range(32)])
    page.press(",,")
    assert page.text("hint").startswith("frame -2")
    assert page.find("#frame")[0].get_attribute("href").startswith("blob:")
    page.press("..")
    assert page.find("#frame")[0].get_attribute("href").endswith("image/4")
    assert label(4) is None


def test_undo_redo_and_back_outlast_a_reload(page):
    page.press("a1")
    page.reload()
    page.press("b")
    assert page.person == 3
    page.press(["j", Keys.LEFT])
    assert (label(3).status, label(3).reason) == (Status.REJECTED, "occluded")
    page.press("uuu")
    assert (page.person, label(3), label(4)) == (4, None, None)
    page.reload()
    page.press("rr")
    assert (page.person, label(4).status, label(3).reason) == (3, "accepted", "occluded")


def test_a_double_press_accepts_nobody_unseen(page):
    page.burst("Enter", "Enter", "1")
    page.wait()
    np.testing.assert_array_equal(pose(4), STANDING)
    assert (page.person, label(3)) == (3, None)
    assert "Person 3 had only just appeared" in page.text("error")


def test_nothing_wrong_is_saved(page):
    Labels(FOLDER).save(label_of(4, NAME, STANDING + 5))  # by another tab
    page.press("1")
    assert (page.person, label(4).status) == (4, Status.ACCEPTED)
    assert "changed elsewhere" in page.text("error")
    page.press(["n", "jh" * len(STANDING), "a"])
    assert (page.person, label(3).status) == (3, Status.EDITED)
    assert "every joint is hidden" in page.text("error")
    page.server.secret = "restarted"
    page.press("1")
    assert (page.person, page.text("error")[:9]) == (3, "Not saved")
    page.driver.refresh()
    assert page.find("body")[0].text.startswith("this address is no longer valid")


def test_the_queue_goes_on_until_nobody_is_left(workspace, chromium):
    workspace.picture(workspace.people[4]).write_bytes(b"\xff\xd8 damaged")
    with reviewing(chromium, FOLDER, NAME, person=99) as page:
        assert (page.person, page.text("error")) == (3, "there is no person 99")
        shutil.rmtree(FOLDER / ".work")
        page.press("naan")
        assert (page.person, page.text("finished")) == (3, "")
        page.press("a")
        assert "1 can't be shown" in page.text("finished")
        assert "Nobody is left" not in page.text("finished")
        shutil.copy(*(workspace.picture(workspace.people[n]) for n in (1, 4)))
        page.reload()
        page.press("a")
        assert page.text("finished").startswith("Nobody is left")


def test_adding_and_deleting_people(page):
    page.press("p")
    page.drag(*(page.pixel_on_screen(point, SIZE) for point in ((35, 60), (35, 120))))
    added = page.person
    page.press("u")
    assert (page.person, page.text("counts")[:6]) == (4, "0 of 4")
    page.press("ra")
    assert page.person == 4
    page.press([Keys.DELETE])
    assert merge()["rejected"] == {"not a person": 1}
    dataset = load_dataset(FOLDER / "person_keypoints.json")
    person = dataset.people[-1]
    assert (person.id, person.picture.name, person.split) == (added, "film-00000030.jpg", "test")
    assert person.torso == pytest.approx([15, 60, 55, 120], abs=25)
    assert not dataset.regions


def test_the_list_finds_a_mistake_and_its_correction_counts(page):
    labels = [label_of(1, "a", STANDING + 9), label_of(2, "a", STANDING, Status.REJECTED)]
    Labels(FOLDER).add([*labels, label_of(3, "a", STANDING), label_of(3, "b", STANDING + 30)])
    page.press("l")
    wait_for(lambda: page.find("#rows img")[0].get_property("naturalWidth") == 128)
    for show, people in (("open", [4]), ("rejected", [2]), ("disputed", [3]), ("accepted", [1])):
        page.choose("show", show)
        assert [row.text for row in page.find("#rows button")] == [f"{n} {show}" for n in people]
    page.click("#row-1")
    page.drag(page.on_screen("left_wrist"), page.pixel_on_screen((160, 100), SIZE))
    page.press("a")
    assert 1 not in [each["person"] for each in merge()["disputed"]]
    expected = np.where(np.arange(len(STANDING))[:, None] == 2, (160, 100), STANDING + 9)
    np.testing.assert_allclose(load_dataset(FOLDER).joints[0], expected, atol=0.5)
    page.choose("show", "mine")
    page.choose("film", "film")
    page.press(["g", "2" + Keys.ENTER])
    assert (page.person, page.text("listed")) == (2, "1 listed")


def test_settling(workspace, chromium):
    far = STANDING.copy()
    far[2] += 30
    labels = [label_of(4, "a", STANDING), label_of(4, "b", far), label_of(2, "a", far)]
    Labels(FOLDER).add([*labels, label_of(2, "b", far, Status.REJECTED, "blurred")])
    with reviewing(chromium, FOLDER, "a", settle=True) as page:
        assert (page.text("disputed"), len(page.find(".other"))) == ("disputed: left wrist", 2)
        page.click("#others button:last-child")
        page.press("a")
        assert (page.person, "b: rejected blurred" in page.text("others")) == (2, True)
        page.press("a")
        assert page.text("counts") == "2 of 2 disputes settled"
    Labels(FOLDER).save(label_of(4, "c", STANDING))
    assert merge()["disputed"] == []
    np.testing.assert_array_equal(load_dataset(FOLDER).joints[[1, 3]], [far, far])


def test_the_name_outlasts_the_server_and_all_fits_a_small_screen(workspace, chromium):
    with serving(FOLDER) as server:
        chromium.get(server.url)
        chromium.delete_all_cookies()
        wait_for(chromium.find_element("id", "name").is_displayed)
        for _ in range(3):  # the browser lets a page ignore only the first
            ActionChains(chromium).send_keys(Keys.ESCAPE).perform()
            wait_for(chromium.find_element("id", "name").is_displayed)
        chromium.find_element("id", "name").send_keys(NAME + Keys.ENTER)
        wait_for(lambda: chromium.current_url.endswith("#4"))
    screen = {"width": 1366, "height": 650, "deviceScaleFactor": 1, "mobile": False}
    chromium.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    try:
        with serving(FOLDER) as server:
            chromium.get(server.url)
            assert Page(chromium, server).text("who") == NAME
            assert chromium.execute_script(
                "return [...document.querySelectorAll('aside, nav, nav button')].every((each) =>"
                "each.scrollHeight <= each.clientHeight && each.scrollWidth <= each.clientWidth)"
            )
    finally:
        chromium.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        chromium.delete_all_cookies()
