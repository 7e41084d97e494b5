"""The examples in the public names' docstrings run, and every public name has one."""

import doctest
import inspect
import shutil

import numpy as np
import pytest

import flicker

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
