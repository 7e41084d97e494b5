"""A decoded frame, and its conversion to the picture that a player shows."""

from __future__ import annotations

import math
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
from flicker.video.planes import LUMA_SHARES, PLANAR, Planes, halved_planes

# FFmpeg's numbers for colour matrices.
_BT709, _BT601, _BT2020 = 1, 6, 9
_CONVERTIBLE = frozenset({0, *LUMA_SHARES})
_FULL_RANGE = 2
# And for the transfer functions of HDR.
_HDR_TRANSFERS = {16: "pq", 18: "hlg"}

_THUMBNAIL, _THUMBNAIL_LINES = (64, 36), 100
#: Frames of up to `MOST_BYTES`, which is full HD or 2K in 8-bit 4:2:0, need no reducing. Larger
#: ones are halved, or scaled to the pixels of full HD.
_FULL_HD, MOST_BYTES = 1920 * 1080, 3_500_000

_local = threading.local()


@dataclass(frozen=True, eq=False)
class Frame:
    """A frame's raw planes. It can be pickled, so that a worker does the conversion to RGB.

    Attributes:
        index: The count of decoded frames before it.
        time: Its timestamp less the first frame's, in seconds.
        planes: For each plane, its lines of bytes.
        thinned: Whether only the lines that the thumbnail needs are left.
        reduced_size, first_thumbnail: After `reduced`, the planes' width and height, and the
            thumbnail from before.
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
    reduced_size: tuple[int, int] | None = None
    first_thumbnail: Array | None = None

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

    @property
    def _planes_size(self) -> tuple[int, int]:
        return self.reduced_size or self.stored_size

    def reduced(self) -> Frame:
        """The frame in at most `MOST_BYTES`. A larger one becomes 8-bit 4:2:0 of about full HD.

        Its size, its coordinates and its thumbnail stay the same.
        """
        if self.nbytes <= MOST_BYTES:
            return self
        frame, (width, height) = replace(self, first_thumbnail=self.thumbnail()), self.stored_size
        # Halving is several times as quick as FFmpeg's scaler.
        can_halve = self.pixel_format in PLANAR and not self.interlaced
        while can_halve and width * height >= 3 * _FULL_HD and width % 4 == height % 4 == 0:
            planes = halved_planes(frame.planes, self.pixel_format)
            width, height = width // 2, height // 2
            frame = replace(frame, planes=planes, reduced_size=(width, height))
        return frame if frame.nbytes <= MOST_BYTES else frame._scaled_to_full_hd()

    def _scaled_to_full_hd(self) -> Frame:
        scale = min(math.sqrt(_FULL_HD / math.prod(self._planes_size)), 1)
        width, height = (max(round(side * scale / 2) * 2, 2) for side in self._planes_size)
        source, matrix = self._field(), self._matrix()
        if self.pixel_format not in PLANAR or matrix not in LUMA_SHARES:
            colours = _convert("colours", source, width, height, "AREA")
            source, matrix = av.VideoFrame.from_ndarray(colours, "rgb24"), _BT709
            source.colorspace, source.color_range = matrix, _FULL_RANGE
        form = "yuvj420p" if self.pixel_format.startswith("yuvj") else "yuv420p"
        scaled = _scaler("reduced").reformat(
            source, width, height, form, interpolation="AREA", threads=1
        )
        return replace(
            self,
            planes=tuple(map(lines_of, scaled.planes)),
            pixel_format=form,
            interlaced=False,
            colour_matrix=matrix,
            colour_range=source.color_range,
            reduced_size=(width, height),
        )

    def thin(self) -> Frame:
        """A copy with only the lines that `thumbnail` needs: about a tenth of the size."""
        if self.thinned:
            return self
        needed = () if self.reduced_size else self.planes
        planes = tuple(plane[:: self._thinning].copy() for plane in needed)
        return replace(self, planes=planes, thinned=True)

    @property
    def _thinning(self) -> int:
        return max(self.stored_size[1] // (2 * _THUMBNAIL_LINES) * 2, 1)

    def thumbnail(self) -> Array:
        """The stored pixels scaled to 36 x 64 x 3, whatever their aspect, for shot detection."""
        if self.first_thumbnail is not None:
            return self.first_thumbnail.copy()  # a shared, read-only one needs kernels of its own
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
        planes, size = None, self._planes_size
        if self.pixel_format in PLANAR and (matrix := self._matrix()) in LUMA_SHARES:
            lines = [each[::2].repeat(2, 0) if self.interlaced else each for each in self.planes]
            full = self.colour_range == _FULL_RANGE
            planes = Planes(lines, size, self.pixel_format, matrix, full)

        def level(halvings: int) -> Array | None:
            if halvings:
                return planes.pixels(halvings) if planes else None
            pixels = _convert("stored", self._field(), *size, "BILINEAR", "rgba")
            return np.ascontiguousarray(pixels)

        scales = np.divide(size, self.stored_size).repeat(3)
        to_stored = scales * self.display.to_stored(*self.stored_size)
        return Pyramid(self.size[::-1], self.picture, level, tuple(to_stored.tolist()))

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
        width, height = self._planes_size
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


def _scaler(purpose: str) -> VideoReformatter:
    """A scaler is slow to set up, so one is kept for each purpose and thread."""
    scalers: dict[str, VideoReformatter] = vars(_local)
    return scalers.get(purpose) or scalers.setdefault(purpose, VideoReformatter())


def _convert(
    purpose: str, frame: av.VideoFrame, width: int, height: int, method: str, form: str = "rgb24"
) -> Array:
    """Scale to RGB."""
    has_alpha = _has_alpha(frame.format.name)
    scaled = _scaler(purpose).reformat(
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
