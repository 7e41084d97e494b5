"""Reading picture files: photographs, animations and stacks."""

from __future__ import annotations

import itertools
import re
import warnings
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from flicker.errors import FlickerError, reason
from flicker.poses import Array

PICTURE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"})

_MAX_PIXELS = 80_000_000
#: TIFF's tag for the kind of a page, and its flags for a preview and for a mask.
_SUBFILE_TYPE, _PREVIEW_OR_MASK = 254, 0b101
_DEEP_COLOUR = re.compile(r"RGBA?;16[BLN]")
_DAMAGE = (OSError, ValueError, SyntaxError, TypeError, EOFError, Image.DecompressionBombError)


def read_picture(path: Path, max_pixels: int = _MAX_PIXELS) -> Array:
    """An upright RGB picture, height x width x 3, uint8. Of several frames, the first."""
    with closing(read_frames(path, max_pixels)) as frames:
        return next(frames)[0]


def read_frames(
    path: Path, max_pixels: int = _MAX_PIXELS
) -> Generator[tuple[Array, float], None, None]:
    """Each frame as `read_picture` gives it, with the seconds that it is shown, or 0."""
    with _opened(path, max_pixels) as picture:
        brightest = 0.0
        for _ in _visit_frames(picture):
            _check_size(path, picture, max_pixels)
            with warnings.catch_warnings(action="ignore"):
                samples = _upright_samples(picture)
            if samples.dtype != np.uint8:
                samples = np.nan_to_num(samples, posinf=0, neginf=0)
                brightest = max(brightest, float(samples.max()))
                samples = to_8_bits(samples, brightest)
            rgb = samples if samples.ndim == 3 else np.dstack([samples] * 3)
            yield rgb, picture.info.get("duration", 0) / 1000


def count_frames(path: Path, max_pixels: int = _MAX_PIXELS) -> int:
    """How many frames a picture file says it has."""
    with _opened(path, max_pixels) as picture:
        if picture.format in ("PNG", "WEBP", "GIF"):
            return int(getattr(picture, "n_frames", 1) - picture.info.get("default_image", False))
        count = 0
        with suppress(*_DAMAGE), warnings.catch_warnings(action="ignore"):
            for _ in _visit_frames(picture):
                count += 1
        return count


def to_8_bits(samples: Array, brightest: float | None = None) -> Array:
    """Deeper samples as uint8. Files don't say how many bits are in use, so the brightest does."""
    brightest = float(samples.max()) if brightest is None else brightest
    if samples.dtype.kind == "f" and brightest <= 1:
        return np.asarray(samples.clip(0) * 255 + 0.5, np.uint8)
    bits = max(8, -(-int(brightest).bit_length() // 2) * 2)
    return np.asarray(samples.clip(0) // 2 ** (bits - 8), np.uint8)


@contextmanager
def _opened(path: Path, max_pixels: int) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = Image.open(path)
        with picture:
            _check_size(path, picture, max_pixels)
            yield picture
    except UnidentifiedImageError as error:
        raise FlickerError(f"{path}: is not a picture that can be read") from error
    except _DAMAGE as error:
        raise FlickerError(f"{path}: can't read the picture ({reason(error)})") from error


def _check_size(path: Path, picture: Image.Image, max_pixels: int) -> None:
    if picture.width * picture.height > max_pixels:
        raise FlickerError(
            f"{path}: {picture.width} x {picture.height} is over the limit of "
            f"{max_pixels // 10**6} megapixels"
        )


def _visit_frames(picture: Image.Image) -> Iterator[None]:
    """Move a picture to each frame in turn. Previews, depth maps and posters are no frames."""
    first = int(picture.info.get("default_image", False))
    for page in itertools.count(first) if picture.format != "MPO" else [0]:
        try:
            picture.seek(page)
        except EOFError:
            return
        kind = getattr(picture, "tag_v2", {}).get(_SUBFILE_TYPE, 0)
        if page == first or not kind & _PREVIEW_OR_MASK:
            yield


def _upright_samples(picture: Image.Image) -> Array:
    """The current frame as RGB or as grey, with all its bits."""
    if picture.mode.startswith(("I", "F")):
        return np.asarray(ImageOps.exif_transpose(picture))
    deep = picture.mode.startswith("RGB") and bool(
        _DEEP_COLOUR.search(str(getattr(picture, "tile", "")))
    )
    pixels = np.array(ImageOps.exif_transpose(picture).convert("RGB"))
    # Pillow keeps only the high byte of deep colour, which holds little if few bits are in use.
    return to_8_bits(pixels.astype(np.uint16) << 8) if deep else pixels


def list_pictures(folder: Path) -> list[Path]:
    """The pictures directly in a folder, in name order, without hidden files."""
    if not folder.is_dir():
        raise FlickerError(f"{folder}: no such folder")
    found = [p for p in folder.iterdir() if p.suffix.lower() in PICTURE_SUFFIXES]
    if pictures := sorted(p for p in found if not p.name.startswith(".")):
        return pictures
    raise FlickerError(f"{folder}: holds no pictures")
