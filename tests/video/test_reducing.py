"""Large frames are held at the size of full HD, and still show the same picture."""

import pickle
from dataclasses import replace

import av
import numpy as np
import pytest
from PIL import Image

from flicker.video.display import Display, Margins
from flicker.video.frames import MOST_BYTES, Frame
from tests.support.films import difference, scenery

UHD, QHD, HD = (3840, 2160), (2560, 1440), (1920, 1080)


def frame_of(size, pixel_format, display):
    small = av.VideoFrame.from_ndarray(scenery(0) ^ np.uint8([0, 0, 255]))
    return Frame.of(small.reformat(*size, pixel_format), 1, 0.0, display)


@pytest.mark.parametrize(
    ("size", "pixel_format", "display"),
    [
        (UHD, "yuv420p", Display(transpose=True, flip_x=True)),
        (UHD, "yuv420p10le", Display()),
        (QHD, "yuv420p", Display(crop=Margins(100, 0, 40, 8))),
        (QHD, "yuvj422p", Display(pixel_aspect=4 / 3, flip_y=True)),
        (HD, "yuv422p10le", Display()),
        (HD, "rgb24", Display()),
        ((2001, 1501), "rgba", Display()),
    ],
)
def test_a_reduced_frame_is_small_and_looks_the_same(size, pixel_format, display):
    frame = frame_of(size, pixel_format, display)
    reduced = pickle.loads(pickle.dumps(frame.reduced()))
    assert reduced.nbytes <= MOST_BYTES < frame.nbytes
    assert reduced.size == frame.size == Image.fromarray(reduced.picture()).size
    np.testing.assert_array_equal(reduced.thin().thumbnail(), frame.thumbnail())
    ours, theirs = reduced.pyramid(), frame.pyramid()
    np.testing.assert_allclose(ours.shown, theirs.shown)
    for step in (1, 9):
        window = np.array([[step, 0, 900], [0, step, 300]], float)
        assert difference(ours.warp(window, 64, 64), theirs.warp(window, 64, 64)) < 1.5


@pytest.mark.parametrize(
    ("pixel_format", "tags"),
    [
        ("yuv420p10le", {"colour_range": 2, "colour_matrix": 1}),
        ("yuv420p10le", {"colour_matrix": 9, "transfer": 16}),
        ("yuv420p12le", {"colour_matrix": 9, "transfer": 18}),
        ("uyvy422", {"interlaced": True}),
        ("gbrp", {"colour_matrix": 0}),
    ],
    ids=["full range", "PQ", "HLG", "interlaced", "planar RGB"],
)
def test_a_reduced_frame_keeps_its_colours(pixel_format, tags):
    frame = replace(frame_of(HD, pixel_format, Display()), **tags)
    allowed = 3 if "transfer" in tags else 2  # tone mapping enlarges the rounding to 8 bits
    assert difference(frame.reduced().picture()[::8, ::8], frame.picture()[::8, ::8]) < allowed


def test_a_thumbnail_from_shared_memory_needs_no_kernels_for_read_only_arrays():
    frame, buffers = frame_of(HD, "rgb24", Display()).reduced(), []
    pickled = pickle.dumps(frame, 5, buffer_callback=buffers.append)
    shared = pickle.loads(pickled, buffers=map(bytes, buffers))
    assert shared.thumbnail().flags.writeable


def test_full_hd_is_left_as_it_is():
    frame = frame_of(HD, "yuv420p", Display())
    assert frame.reduced() is frame
