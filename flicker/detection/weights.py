"""The built-in detector's file: an ONNX network with a format, a version and a threshold."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flicker.errors import FlickerError
from flicker.features.network import Session
from flicker.files import SHIPPED_MODELS, check_version, require_file
from flicker.poses import Array

FORMAT, FORMAT_VERSION = "flicker-detector", 2
SHIPPED_DETECTOR = SHIPPED_MODELS / "detector.onnx"
#: The maps that `grid.decode` reads, without checking bounds.
_CHANNELS = 6


class DetectorWeights(NamedTuple):
    """The detector's threshold, and its network: from a thumbnail to `grid.decode`'s maps."""

    maps: Callable[[Array], Array]
    threshold: float


def load_weights(path: Path) -> DetectorWeights:
    """Read a detector's file of any version."""
    require_file(path)
    try:
        session = Session(path.read_bytes())
    except ValueError as error:
        raise FlickerError(f"{path}: is not an ONNX file") from error
    metadata = session.metadata
    if metadata.get("format") != FORMAT:
        raise FlickerError(f"{path}: is not from `flicker train --recipe detector`")
    version = check_version(path, metadata.get("format_version"), FORMAT_VERSION)
    convert = _all_upright if version == 1 else np.asarray
    try:
        threshold = float(metadata["threshold"])
    except (KeyError, ValueError):
        threshold = 0.0
    if not 0 < threshold <= 1:
        raise FlickerError(f"{path}: the detector is damaged (its threshold is no probability)")

    def maps(pixels: Array) -> Array:
        output = convert(session(pixels)[0])
        if output.ndim != 3 or len(output) < _CHANNELS:
            raise FlickerError(f"{path}: the detector is damaged (its output is {output.shape})")
        return output

    return DetectorWeights(maps, threshold)


def _all_upright(maps: Array) -> Array:
    """Add the upward vector, which version 1 lacks."""
    return np.concatenate([maps[:4], np.zeros_like(maps[:1]), -np.ones_like(maps[:1])])
