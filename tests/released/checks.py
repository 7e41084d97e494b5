"""Checks that serve the files of every release."""

from pathlib import Path

import numpy as np

from flicker.datasets import load_dataset


def assert_is_the_dataset(path, expected):
    people = load_dataset(Path(path)).people
    assert [(p.picture.name, p.origin) for p in people] == [
        (p["image"], p["origin"]) for p in expected
    ]
    for person, stored in zip(people, expected, strict=True):
        assert person.picture.is_file()
        np.testing.assert_allclose(person.joints, stored["joints"], atol=0.011)
