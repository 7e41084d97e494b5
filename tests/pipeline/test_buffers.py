import os
from unittest.mock import Mock

import numpy as np
import pytest

from flicker.pipeline.buffers import FrameBuffers, SharedSegment
from flicker.pipeline.segments import cut_into_segments
from flicker.video.reader import Film
from flicker.video.selection import Selection


@pytest.fixture
def segments(sample):
    with Film(sample) as film:
        return list(cut_into_segments(film, film.frames(), Selection(every=3)))


@pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="needs anonymous files")
def test_segments_come_out_as_they_went_in(segments):
    buffers = FrameBuffers(2)
    for segment in segments:  # the first has no context, so its buffer must grow later
        shared = buffers.share(segment)
        assert isinstance(shared, SharedSegment)
        assert len(shared.pickled) < 20_000
        for ours, theirs in zip(segment.frames, shared.open().frames, strict=True):
            np.testing.assert_equal(theirs.planes, ours.planes)
    buffers.close()


def test_without_anonymous_files_a_segment_is_sent_as_it_is(segments, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    assert FrameBuffers(2).share(segments[0]) is segments[0]


@pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="needs anonymous files")
@pytest.mark.parametrize("outcome", [1000, OSError("no memory")])
def test_a_segment_that_does_not_fit_is_sent_as_it_is(segments, monkeypatch, outcome):
    monkeypatch.setattr(os, "pwritev", Mock(side_effect=[outcome]))
    buffers = FrameBuffers(2)
    assert buffers.share(segments[0]) is segments[0]
    buffers.close()
