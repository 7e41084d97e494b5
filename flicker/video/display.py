"""How a player turns stored pixels into the picture that it shows."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import NamedTuple

import av
import numpy as np

#: The formats that can ask for a crop: MP4's clean aperture, and Matroska's PixelCrop.
_CROPPING_FORMATS = ("mov", "matroska")
_CROP = re.compile(r"^ +Frame cropping: (\d+)/(\d+)/(\d+)/(\d+)$", re.IGNORECASE | re.MULTILINE)
#: Pixel aspects are rounded to multiples of 1/7920, which represents the common ones exactly.
_ASPECT_STEPS = 7920


class Margins(NamedTuple):
    """The stored pixels that are not shown, on each side."""

    left: int = 0
    right: int = 0
    top: int = 0
    bottom: int = 0


class Display(NamedTuple):
    """How stored pixels are shown: cropped, stretched, transposed, then flipped."""

    pixel_aspect: float = 1.0
    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False
    crop: Margins = Margins()

    def stretched(self, width: int) -> int:
        """A stored width in square pixels."""
        return max(round(width * self.pixel_aspect), 1)

    def window(self, width: int, height: int) -> tuple[int, int, int, int]:
        """The left, top, width and height of what is shown of a stored size, once stretched."""
        left, right, top, bottom = self.crop
        if left + right >= width or top + bottom >= height:
            left = right = top = bottom = 0
        shown = self.stretched(width - left - right)
        start = min(round(left * self.pixel_aspect), self.stretched(width) - shown)
        return start, top, shown, height - top - bottom

    def size(self, width: int, height: int) -> tuple[int, int]:
        """The shown width and height of a stored size."""
        _, _, width, height = self.window(width, height)
        return (height, width) if self.transpose else (width, height)

    def to_stored(self, width: int, height: int) -> tuple[float, ...]:
        """The flattened 2 x 3 affine map from shown to uncropped stored pixel-edge coordinates."""
        across, down = self.size(width, height)
        x = (-1.0, 0.0, across) if self.flip_x else (1.0, 0.0, 0.0)
        y = (0.0, -1.0, down) if self.flip_y else (0.0, 1.0, 0.0)
        x, y = (y, x) if self.transpose else (x, y)
        return *(each * width / self.stretched(width) for each in x), *y


class Displays:
    """Gives the `Display` of each frame of a stream, whose pixel aspect may change in mid-film."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._codec, self._crop = stream.codec_context, _requested_crop(stream)
        self._aspect, self._first_coded_aspect = (
            _plausible(stream.sample_aspect_ratio),
            self._codec.sample_aspect_ratio,
        )
        self._container_decides = self._aspect != _plausible(self._first_coded_aspect)
        self._aspect_changes = False
        self._display: Display | None = None

    def begin(self, first: av.VideoFrame) -> None:
        """Take the orientation from the film's first frame. Often no other frame states it."""
        self._display = Display(self._aspect, *_orientation(first), self._crop)

    @property
    def has_begun(self) -> bool:
        """Whether the film's first frame has been seen."""
        return self._display is not None

    def of(self, frame: av.VideoFrame) -> Display:
        """The display of the frame that has just been decoded."""
        if self._display is None:
            self.begin(frame)
        assert self._display is not None
        if frame.key_frame and not self._container_decides:
            # The decoder is some frames ahead, so it tells that there is a change but not where.
            self._aspect_changes |= self._codec.sample_aspect_ratio != self._first_coded_aspect
            if self._aspect_changes:
                self._display = self._display._replace(pixel_aspect=_pixel_aspect(frame))
        return self._display


def _orientation(frame: av.VideoFrame) -> tuple[bool, bool, bool]:
    """The transposition and flips of a frame's display matrix, to the nearest quarter turn."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, False, False
    # A stored (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)


def _plausible(aspect: Fraction | float | None) -> float:
    return float(aspect) if aspect and 0.2 <= aspect <= 5 else 1.0


def _pixel_aspect(frame: av.VideoFrame) -> float:
    """A frame's own pixel aspect. PyAV doesn't show it, but a filter can scale by it."""
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=Fraction(1)),
        graph.add("crop", "16:2"),
        graph.add(
            "scale", f"w=round(clip(sar,0.1,6)*{_ASPECT_STEPS}):h=2:eval=frame:flags=neighbor"
        ),
        graph.add("buffersink"),
    ).configure()
    graph.vpush(frame)
    return _plausible(graph.vpull().width / _ASPECT_STEPS)


def _requested_crop(stream: av.VideoStream) -> Margins:
    """The crop that the container asks for. PyAV exposes it only in FFmpeg's format dump."""
    if not stream.container.format.name.startswith(_CROPPING_FORMATS):
        return Margins()
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)
    try:
        dump = stream.container.dumps_format()  # type: ignore[attr-defined]
    finally:
        av.logging.set_level(level)
    ours = re.search(rf"^  Stream #0:{stream.index}\b.*(?:\n    .*)*", dump, re.MULTILINE)
    found = _CROP.search(ours[0] if ours else "")
    return Margins(*map(int, found.groups())) if found else Margins()
