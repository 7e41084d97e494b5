"""Drawing poses on pictures, and pictures on a contact sheet."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from numbers import Real

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from flicker.errors import UsageError
from flicker.poses import MIN_CONFIDENCE, Array, Poses, box_height
from flicker.skeleton import FACE, HIPS, Skeleton

_COLOURS = ("#00e5ff", "#ffb300", "#76ff03", "#ff4fa3", "#b388ff", "#ff5722", "#ffff66", "#448aff")
_SHEET_COLUMNS = 4
#: The usual fonts of Linux, macOS and Windows. They cover more scripts than Pillow's own.
_FONTS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "arial.ttf")
_LONGEST_LABEL = 24


def draw(image: Array, poses: Poses, min_confidence: float = MIN_CONFIDENCE) -> Array:
    """Draw poses on a picture, with the track numbers of those that have one.

    Joints on a person's left are white, and those on their right are black.

    Args:
        image: An RGB picture, height x width x 3, uint8. It is not changed.
        poses: The people to draw.
        min_confidence: Joints with a lower confidence are left out, with their bones. Joints with a
            confidence of 0 are outside the frame, and are always left out.

    Returns:
        A new RGB array of the same size.

    Example:
        >>> poses = flicker.open_results("movie.poses.h5").at(0)
        >>> picture = flicker.draw(np.zeros((480, 640, 3), np.uint8), poses)
        >>> picture.shape, bool(picture.any())
        ((480, 640, 3), True)
    """
    if not isinstance(image, np.ndarray | Image.Image):
        raise UsageError(f"the image must be an RGB array, not {type(image).__name__}")
    image = np.asarray(image)
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        raise UsageError(
            f"the image must be height x width x 3 and uint8, not {image.shape} {image.dtype}"
        )
    if not isinstance(poses, Poses):
        raise UsageError(f"the poses must be flicker.Poses, not {type(poses).__name__}")
    if not (isinstance(min_confidence, Real) and 0 <= min_confidence <= 1):
        raise UsageError(f"min_confidence must be from 0 to 1, not {min_confidence!r}")
    colours = np.where(poses.track < 0, np.arange(len(poses)), poses.track)
    labels = ["" if track < 0 else str(track) for track in poses.track.tolist()]
    return np.array(draw_poses(image, poses, colours, float(min_confidence), labels))


def draw_poses(
    picture: Array, poses: Poses, colours: Array, min_confidence: float, labels: Sequence[str] = ()
) -> Image.Image:
    """As `draw`, without checking the arguments, and returning a Pillow image.

    Args:
        colours: For each person, a number that selects their colour.
        labels: For each person, a text to write above their head.
    """
    image = Image.fromarray(picture)
    pen = ImageDraw.Draw(image)
    inks = [_COLOURS[number % len(_COLOURS)] for number in colours.tolist()]
    sure = (poses.confidence >= min_confidence) & (poses.confidence > 0)
    sure &= np.isfinite(poses.joints).all(2)
    fills = _joint_fills(poses.skeleton)
    heights = np.nan_to_num(box_height(poses.torso))
    for ink, joints, shown, height in zip(inks, poses.joints.tolist(), sure, heights, strict=True):
        width = round(float(np.clip(height / 30, 2, max(min(image.size) / 90, 2))))
        for a, b in poses.skeleton.bones:
            if shown[a] and shown[b]:
                is_limb = b in fills and b not in HIPS
                pen.line(joints[a] + joints[b], ink, width if is_limb else max(width // 2, 1))
        for joint in np.flatnonzero(shown).tolist():
            (x, y), radius = joints[joint], width * (1.3 if joint in fills else 0.7)
            fill = fills.get(joint, ink)
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill, ink, width // 3 + 1)
    if any(labels):
        for ink, label, shown, box in zip(inks, labels, sure, poses.box, strict=True):
            if label and shown.any() and np.isfinite(box).all():
                draw_label(image, label, (box[0] + box[2]) / 2, box[1], ink)
    return image


@cache
def _joint_fills(skeleton: Skeleton) -> dict[int, str]:
    """The fill colour of each joint that has a side. The head's joints have none."""
    head = {*FACE, *skeleton.indices(["left_ear", "right_ear"])}
    return {
        joint: fill
        for pair in skeleton.mirror_pairs
        for joint, fill in zip(pair, ("white", "black"), strict=True)
        if joint not in head
    }


def draw_label(image: Image.Image, text: str, x: float, y: float, ink: str = "white") -> None:
    """Write text on a black box centred above a point, moved inside the picture if need be."""
    text = text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 3]}..."
    size = max(min(image.size) // 28, 11)
    width, height = font_of_size(size).getlength(text) + size / 2, 1.4 * size
    left = max(min(x - width / 2, image.width - width), 0)
    top = max(min(y, image.height) - height, 0)
    pen = ImageDraw.Draw(image)
    pen.rectangle((left, top, left + width, top + height), "black")
    pen.text(
        (round(left + width / 2), round(top + height / 2)), text, ink, font_of_size(size), "mm"
    )


@cache
def font_of_size(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """The first of `_FONTS` that is installed, or else Pillow's own."""
    for name in _FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def contact_sheet(tiles: Sequence[tuple[Image.Image, str]], columns: int = 0) -> Image.Image:
    """Arrange captioned pictures in a grid whose cells have the first picture's size."""
    width, height = tiles[0][0].size
    columns = columns or (_SHEET_COLUMNS if width >= height else 3 * _SHEET_COLUMNS // 2)
    columns = min(len(tiles), columns)
    sheet = Image.new("RGB", (columns * width, math.ceil(len(tiles) / columns) * height))
    pen, font = ImageDraw.Draw(sheet), font_of_size(14)
    for number, (tile, caption) in enumerate(tiles):
        x, y = number % columns * width, number // columns * height
        sheet.paste(tile, (x, y))
        pen.text((x + 5, y + 3), caption, "white", font, stroke_width=2, stroke_fill="black")
    return sheet
