"""Reading picture files: photographs, animations and stacks."""

from __future__ import annotations

import itertools
import re
import warnings
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from flicker.errors import FlickerError, reason
from flicker.poses import Array

PICTURE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"})

_MAX_PIXELS = 80_000_000
#: TIFF's tag for the kind of a page, and its flags for a preview and for a mask.
_SUBFILE_TYPE, _PREVIEW_OR_MASK = 254, 0b101
#: The EXIF tag for the program that made a picture, and its value in flicker's drawings.
_SOFTWARE, _DRAWING = 305, "flicker drawing"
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


def save_drawing(picture: Image.Image, path: Path, **options: Any) -> None:
    """Save a contact sheet or an overlay, marked so that `is_drawing` recognises it."""
    exif = Image.Exif()
    exif[_SOFTWARE] = _DRAWING
    picture.save(path, exif=exif, **options)


def is_drawing(path: Path) -> bool:
    """Whether `save_drawing` wrote a picture. Only its header is read."""
    with suppress(FlickerError), _opened(path, _MAX_PIXELS) as picture:
        tagged = getattr(picture, "tag_v2", {}).get(_SOFTWARE) == _DRAWING
        return tagged or _DRAWING.encode() in picture.info.get("exif", b"")
    return False


def to_8_bits(samples: Array, brightest: float | None = None) -> Array:
    """Scale samples to uint8. The bit depth in use is inferred from the brightest sample."""
    brightest = float(samples.max()) if brightest is None else brightest
    if samples.dtype.kind == "f" and brightest <= 1:
        return np.asarray(samples.clip(0) * 255 + 0.5, np.uint8)
    bits = max(8, -(-int(brightest).bit_length() // 2) * 2)
    return np.asarray(samples.clip(0) // 2 ** (bits - 8), np.uint8)


def over_grey(pixels: Array) -> Array:
    """RGBA pixels laid over mid-grey, against which both dark and light people stand out."""
    if pixels[..., 3].min() == 255:
        return pixels
    picture = Image.fromarray(pixels)
    return np.array(Image.alpha_composite(Image.new("RGBA", picture.size, "grey"), picture))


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
    """Seek to each frame in turn, skipping previews, depth maps and posters."""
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
    """The current frame, upright, as RGB or as grey of its full bit depth."""
    if picture.mode.startswith(("I", "F")):
        return np.asarray(ImageOps.exif_transpose(picture))
    deep = picture.mode.startswith("RGB") and bool(
        _DEEP_COLOUR.search(str(getattr(picture, "tile", "")))
    )
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    pixels = np.array(ImageOps.exif_transpose(picture).convert(mode))
    if deep:  # Pillow keeps only the high byte, which holds little if few bits are in use
        pixels[..., :3] = to_8_bits(pixels[..., :3].astype(np.uint16) << 8)
    return pixels if mode == "RGB" else np.ascontiguousarray(over_grey(pixels)[..., :3])


def list_pictures(folder: Path) -> list[Path]:
    """The pictures directly in a folder, in name order, without hidden files."""
    if not folder.is_dir():
        raise FlickerError(f"{folder}: no such folder")
    found = [p for p in folder.iterdir() if p.suffix.lower() in PICTURE_SUFFIXES]
    if pictures := sorted(p for p in found if not p.name.startswith(".")):
        return pictures
    raise FlickerError(f"{folder}: holds no pictures")
