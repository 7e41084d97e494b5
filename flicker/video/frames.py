"""A decoded frame, and its conversion to the picture that a player shows."""

from __future__ import annotations

import threading
from dataclasses import dataclass, replace
from functools import cache

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from flicker.features.pyramid import Pyramid
from flicker.pictures import over_grey, to_8_bits
from flicker.poses import Array
from flicker.video.display import Display
from flicker.video.planes import LUMA_SHARES, PLANAR, Planes

# FFmpeg's numbers for colour matrices.
_BT709, _BT601, _BT2020 = 1, 6, 9
_CONVERTIBLE = frozenset({0, *LUMA_SHARES})
_FULL_RANGE = 2
# And for the transfer functions of HDR.
_HDR_TRANSFERS = {16: "pq", 18: "hlg"}

_THUMBNAIL, _THUMBNAIL_LINES = (64, 36), 100

_local = threading.local()


@dataclass(frozen=True, eq=False)
class Frame:
    """A frame's raw planes. It can be pickled, so that a worker does the conversion to RGB.

    Attributes:
        index: The count of decoded frames before it.
        time: Its timestamp less the first frame's, in seconds.
        planes: For each plane, its lines of bytes.
        thinned: Whether only the lines that the thumbnail needs are left.
    """

    index: int
    time: float
    planes: tuple[Array, ...]
    pixel_format: str
    stored_size: tuple[int, int]
    display: Display
    interlaced: bool
    colour_matrix: int
    colour_range: int
    transfer: int
    thinned: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame, index: int, time: float, shown: Display) -> Frame:
        """Wrap a decoded frame without copying its pixels."""
        if frame.format.name.startswith("gray16"):  # cameras put 10 to 14 bits in it
            frame = av.VideoFrame.from_ndarray(to_8_bits(frame.to_ndarray()), "gray")
            frame.color_range = _FULL_RANGE
        return cls(
            index,
            time,
            planes=tuple(map(lines_of, frame.planes)),
            pixel_format=frame.format.name,
            stored_size=(frame.width, frame.height),
            display=shown,
            interlaced=frame.interlaced_frame,
            colour_matrix=frame.colorspace,
            colour_range=frame.color_range,
            transfer=frame.color_trc,
        )

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of `picture()`."""
        return self.display.size(*self.stored_size)

    @property
    def nbytes(self) -> int:
        """The size of the pixels."""
        return sum(plane.nbytes for plane in self.planes)

    def thin(self) -> Frame:
        """A copy with only the lines that `thumbnail` needs: about a tenth of the size."""
        if self.thinned:
            return self
        planes = tuple(plane[:: self._thinning].copy() for plane in self.planes)
        return replace(self, planes=planes, thinned=True)

    @property
    def _thinning(self) -> int:
        return max(self.stored_size[1] // (2 * _THUMBNAIL_LINES) * 2, 1)

    def thumbnail(self) -> Array:
        """The stored pixels scaled to 36 x 64 x 3, whatever their aspect, for shot detection."""
        return _convert("thumbnail", self._rebuilt(self._thinning), *_THUMBNAIL, "AREA")

    def picture(self) -> Array:
        """The frame as a player shows it: RGB, upright, with square pixels and no combing."""
        if self.thinned:
            raise ValueError("a thinned frame has no picture")
        width, height = self.stored_size
        picture = _convert(
            "picture", self._field(), self.display.stretched(width), height, "BILINEAR"
        )
        left, top, width, height = self.display.window(width, height)
        return self._shown(picture[top : top + height, left : left + width])

    def pyramid(self) -> Pyramid:
        """The picture as an image pyramid. Most formats' levels come straight from the planes."""
        if self.thinned or any(self.display.crop) or self.transfer in _HDR_TRANSFERS:
            return Pyramid(self.size[::-1], self.picture)
        planes = None
        if self.pixel_format in PLANAR and (matrix := self._matrix()) in LUMA_SHARES:
            lines = [each[::2].repeat(2, 0) if self.interlaced else each for each in self.planes]
            full = self.colour_range == _FULL_RANGE
            planes = Planes(lines, self.stored_size, self.pixel_format, matrix, full)

        def level(halvings: int) -> Array | None:
            if halvings:
                return planes.pixels(halvings) if planes else None
            pixels = _convert("stored", self._field(), *self.stored_size, "BILINEAR", "rgba")
            return np.ascontiguousarray(pixels)

        to_stored = self.display.to_stored(*self.stored_size)
        return Pyramid(self.size[::-1], self.picture, level, to_stored)

    def _field(self) -> av.VideoFrame:
        """The whole frame, or if it is interlaced every other line."""
        return self._rebuilt(step=2 if self.interlaced else 1)

    def _shown(self, picture: Array) -> Array:
        if self.transfer in _HDR_TRANSFERS:
            from flicker.video.hdr import tone_map  # spares other films the import of numba

            picture = tone_map(np.ascontiguousarray(picture), _HDR_TRANSFERS[self.transfer])
        if self.display.transpose:
            picture = picture.transpose(1, 0, 2)
        flipped = picture[:: -1 if self.display.flip_y else 1, :: -1 if self.display.flip_x else 1]
        return np.ascontiguousarray(flipped)

    def _rebuilt(self, step: int) -> av.VideoFrame:
        """Every `step`th stored line, as FFmpeg's frame."""
        width, height = self.stored_size
        frame = self._blank(width, -(-height // step))
        for plane, source in zip(frame.planes, self.planes, strict=True):
            target = lines_of(plane)
            used = min(target.shape[1], source.shape[1])
            target[:, :used] = source[:: 1 if self.thinned else step, :used][: len(target)]
        return frame

    def _blank(self, width: int, height: int) -> av.VideoFrame:
        frame = av.VideoFrame(width, height, self.pixel_format)
        frame.colorspace, frame.color_range = self._matrix(), self.colour_range
        return frame

    def _matrix(self) -> int:
        """The tagged colour matrix if FFmpeg can convert it, or else the usual one for the size."""
        if self.colour_matrix in _CONVERTIBLE:
            return self.colour_matrix
        if self.transfer in _HDR_TRANSFERS or self.colour_matrix == _BT2020 + 1:
            return _BT2020
        if self.pixel_format.startswith("yuvj"):
            return _BT601
        short, long = sorted(self.stored_size)
        return _BT709 if long >= 1280 or short > 576 else _BT601


def _convert(
    purpose: str, frame: av.VideoFrame, width: int, height: int, method: str, form: str = "rgb24"
) -> Array:
    """Scale to RGB. A scaler is slow to set up, so one is kept for each purpose and thread."""
    scalers = vars(_local)
    scaler = scalers.get(purpose) or scalers.setdefault(purpose, VideoReformatter())
    has_alpha = _has_alpha(frame.format.name)
    scaled = scaler.reformat(
        frame, width, height, "rgba" if has_alpha else form, interpolation=method, threads=1
    )
    pixels = np.asarray(scaled.to_ndarray())
    if not has_alpha:
        return pixels
    # Screen recorders write 32-bit RGB with the fourth byte left at zero.
    if frame.format.name != "bgra" or pixels[..., 3].any():
        pixels = over_grey(pixels)
    return pixels if form == "rgba" else np.ascontiguousarray(pixels[..., :3])


@cache
def _has_alpha(pixel_format: str) -> bool:
    form = av.VideoFormat(pixel_format)
    return form.has_palette or any(component.is_alpha for component in form.components)


def lines_of(plane: av.video.plane.VideoPlane) -> Array:
    """A plane's bytes as lines, top first; a palette is one line."""
    lines = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)  # type: ignore[call-overload]
    return lines[::-1].copy() if plane.line_size < 0 else lines  # negative: stored bottom-up
