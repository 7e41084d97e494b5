"""The examples in the public names' docstrings run, and every public name has one."""

import doctest
import inspect
import re
import shutil
import textwrap
from pathlib import Path

import numpy as np
import pytest

import flicker
from tests.support.commands import call

PUBLIC = [name for name in flicker.__all__ if callable(getattr(flicker, name))]
TESTS = [
    test
    for name in PUBLIC
    for test in doctest.DocTestFinder().find(getattr(flicker, name), name)
    if test.examples
]


@pytest.mark.parametrize("test", TESTS, ids=lambda test: test.name)
def test_an_example_runs(test, sample):
    shutil.copy(sample, "movie.mp4")
    if "movie.poses.h5" in test.docstring or "open_results" in test.docstring:
        flicker.run("movie.mp4", workers=0)
    test.globs = {"flicker": flicker, "np": np}
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(test).failed == 0


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_an_example(name):
    assert ">>>" in inspect.getdoc(getattr(flicker, name))


def test_the_walk_through_ends_in_a_plot_of_a_wrist(sample):
    page = (Path(__file__).parents[1] / "docs" / "walkthrough.md").read_text(encoding="utf-8")
    shutil.copy(sample, "movie.mp4")
    for command in re.findall(r"(?m)^ {7}flicker (.*)", page):
        assert call(*command.split()).status == 0
    names = {}
    exec(textwrap.dedent(re.search(r"(?s)```python\n(.*?) *```", page)[1]), names)
    heights = [line.get_ydata() for line in names["plt"].gca().lines]
    assert (len(heights), Path("wrists.png").exists()) == (2, True)
    assert np.isfinite(heights).any()
