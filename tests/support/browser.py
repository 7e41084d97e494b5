"""The review page as a labeller uses it."""

import os
import threading
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.support.select import Select

from flicker.annotation.review.server import ReviewServer
from flicker.annotation.review.session import ReviewSession
from flicker.annotation.workspace import Workspace

_FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync "
    "disable-component-update disable-dev-shm-usage no-proxy-server window-size=1200,900"
)


def ring(joint):
    """The selector of a joint's ring."""
    return f'[data-joint="{joint}"]'


def start_chromium(binary, driver):
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    for flag in _FLAGS.split() + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    browser = webdriver.Chrome(options, webdriver.ChromeService(driver))
    browser.set_script_timeout(300)
    return browser


def serving(folder, name=None, **options):
    """A review server in this process."""
    return running(ReviewServer(ReviewSession(Workspace.open(Path(folder)), **options), 0, name))


@contextmanager
def running(server):
    """Serve in a thread of this process."""
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def reviewing(driver, folder, name, person="", **options):
    """The page, open for one labeller."""
    with serving(folder, name, **options) as server:
        driver.get(f"{server.url}#{person}")
        yield Page(driver, server)


class Page:
    """Methods that give input wait for its effects, except `send` and the pointer's steps."""

    def __init__(self, driver, server):
        self.driver, self.server = driver, server
        self.wait()

    def wait(self):
        """Until the page has saved everything and takes input."""
        self.driver.execute_async_script(
            "const poll = () =>"
            "  document.body.dataset.busy === '0' ? arguments[0]() : setTimeout(poll, 10);"
            "poll()"
        )

    def reload(self):
        self.driver.refresh()
        self.wait()

    def find(self, selector):
        return self.driver.find_elements("css selector", selector)

    def text(self, name):
        return self.driver.find_element("id", name).text

    def click(self, selector):
        self.find(selector)[0].click()
        self.wait()

    def choose(self, name, option):
        Select(self.driver.find_element("id", name)).select_by_visible_text(option)
        self.wait()

    @property
    def person(self):
        number = self.driver.current_url.partition("#")[2]
        return int(number) if number else None

    def send(self, keys):
        webdriver.ActionChains(self.driver).send_keys(keys).perform()

    def burst(self, *keys):
        """Press keys with no time between them, which a real keyboard can't promise."""
        self.driver.execute_script(
            "for (const key of arguments[0]) document.activeElement.dispatchEvent("
            "new KeyboardEvent('keydown', { key, bubbles: true }))",
            keys,
        )

    def press(self, keys):
        """Each key in turn, or each string of a list at once."""
        for key in keys:
            self.send(key)
            self.wait()

    def _box(self, selector):
        return self.driver.execute_script(
            "const r = document.querySelector(arguments[0]).getBoundingClientRect();"
            "return [r.x, r.y, r.width, r.height]",
            selector,
        )

    def is_in_view(self, selector, container="#stage"):
        (x, y, width, height), (left, top, across, down) = map(self._box, (selector, container))
        return left <= x + width / 2 <= left + across and top <= y + height / 2 <= top + down

    def joints(self):
        """The visible rings' positions in the picture, by name."""
        return self.driver.execute_script(
            "return Object.fromEntries([...document.querySelectorAll('[data-joint]:not(.hidden)')]"
            ".map((c) => [c.dataset.joint, ['cx', 'cy'].map((a) => Number(c.getAttribute(a)))]))"
        )

    def on_screen(self, joint):
        x, y, width, height = self._box(ring(joint))
        return x + width / 2, y + height / 2

    def pixel_on_screen(self, pixel, size):
        """Where the middle of one of the picture's pixels is shown."""
        x, y, width, height = self._box("#frame")
        return x + (pixel[0] + 0.5) * width / size[0], y + (pixel[1] + 0.5) * height / size[1]

    def point(self, *steps):
        """Move the pointer to each (x, y) on the screen, and take each step `down` or `up`."""
        actions = webdriver.ActionChains(self.driver, duration=0)
        mouse = actions.w3c_actions.pointer_action
        for step in steps:
            if isinstance(step, str):
                getattr(mouse, f"pointer_{step}")()
            else:
                mouse.move_to_location(*map(round, step))
        actions.perform()

    def drag(self, start, to):
        self.point(start, "down", to, "up")
        self.wait()
