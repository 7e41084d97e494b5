"""Reading still pictures."""

from __future__ import annotations

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from flicker.errors import FlickerError, reason
from flicker.poses import Array

PICTURE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"})


def read_picture(path: Path, max_pixels: int = 80_000_000) -> Array:
    """An upright RGB picture, height x width x 3, uint8."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as picture:
            if picture.width * picture.height > max_pixels:
                raise FlickerError(
                    f"{path}: {picture.width} x {picture.height} is over the limit of "
                    f"{max_pixels // 10**6} megapixels"
                )
            upright = ImageOps.exif_transpose(picture)
            if upright.mode.startswith("I"):  # 16-bit grey, which convert() would clip
                upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
            return np.array(upright.convert("RGB"))
    except UnidentifiedImageError as error:
        raise FlickerError(f"{path}: is not a picture that can be read") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise FlickerError(f"{path}: can't read the picture ({reason(error)})") from error


def list_pictures(folder: Path) -> list[Path]:
    """The pictures directly in a folder, in name order, without hidden files."""
    if not folder.is_dir():
        raise FlickerError(f"{folder}: no such folder")
    found = [p for p in folder.iterdir() if p.suffix.lower() in PICTURE_SUFFIXES]
    if pictures := sorted(p for p in found if not p.name.startswith(".")):
        return pictures
    raise FlickerError(f"{folder}: holds no pictures")
