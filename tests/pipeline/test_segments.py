from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import av
import pytest

from flicker.pipeline.segments import cut_into_segments
from flicker.video.display import Display
from flicker.video.frames import Frame
from flicker.video.selection import Selection


def segments_of(count, size=(64, 48), pixel_format="yuv420p", every=1):
    frame = Frame.of(av.VideoFrame(*size, pixel_format), 0, 0.0, Display())
    frames = (replace(frame, index=index, time=index / 25) for index in range(count))
    return list(cut_into_segments(Mock(path=Path("film")), frames, Selection(every)))


@pytest.mark.parametrize(
    ("size", "pixel_format"),
    [((1920, 1080), "yuv420p"), ((3840, 2160), "yuv420p"), ((3840, 2160), "yuv420p10le")],
)
def test_a_segment_has_32_frames_at_any_resolution_in_bounded_memory(size, pixel_format):
    first, second = segments_of(34, size, pixel_format)
    assert (len(first.frames), len(second.frames)) == (32, 2)
    assert sum(frame.nbytes for frame in first.frames) < 125e6


@pytest.mark.parametrize(("count", "every"), [(33, 1), (200, 64), (2, 2)])
def test_no_frame_of_a_film_is_a_photograph(count, every):
    assert not any(each.is_photograph for each in segments_of(count, every=every))


def test_a_photograph_keeps_all_its_pixels():
    (segment,) = segments_of(1, (3000, 2000), "rgb24")
    assert (segment.is_photograph, segment.frames[0].nbytes >= 3 * 3000 * 2000) == (True, True)
