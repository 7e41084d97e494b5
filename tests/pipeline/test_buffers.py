import os
from unittest.mock import Mock

import numpy as np
import pytest

from flicker.pipeline.buffers import Parcel, Shelf
from flicker.pipeline.segments import cut_into_runs
from flicker.video.reader import Film
from flicker.video.selection import Selection


@pytest.fixture
def runs(sample):
    with Film(sample) as film:
        return list(cut_into_runs(film, Selection(every=3), None))


@pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="needs anonymous files")
def test_runs_come_out_as_they_went_in(runs):
    shelf = Shelf(2)
    for run in runs:  # the first has no context, so its slot must grow later
        parcel = shelf.pack(run).result()
        assert isinstance(parcel, Parcel)
        assert len(parcel.pickled) < 20_000
        for ours, theirs in zip(run.frames, parcel.open().frames, strict=True):
            np.testing.assert_equal(theirs.planes, ours.planes)
    shelf.close()


def test_without_anonymous_files_a_run_is_sent_as_it_is(runs, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    assert Shelf(2).pack(runs[0]).result() is runs[0]


@pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="needs anonymous files")
@pytest.mark.parametrize("outcome", [1000, OSError("no memory")])
def test_a_run_that_does_not_fit_is_sent_as_it_is(runs, monkeypatch, outcome):
    monkeypatch.setattr(os, "pwritev", Mock(side_effect=[outcome]))
    shelf = Shelf(2)
    assert shelf.pack(runs[0]).result() is runs[0]
    shelf.close()
