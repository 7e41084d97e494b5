"""Finding a label file's skeleton, and matching its keypoints to that skeleton by name."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from flicker.poses import Array
from flicker.skeleton import UPPER_BODY, WHOLE_BODY, Skeleton


def implied_skeleton(names: Iterable[str]) -> Skeleton:
    """The skeleton of a file that states none: the whole body if it names ears, knees or ankles."""
    return WHOLE_BODY if set(names) & set(WHOLE_BODY.names[len(UPPER_BODY) :]) else UPPER_BODY


def arranged(values: Array, names: Sequence[str], skeleton: Skeleton) -> Array:
    """Reorder named rows (... x K x C) to a skeleton's (... x J x C). Missing joints become NaN."""
    rows = {name: row for row, name in enumerate(names)}
    padded = np.insert(values.astype(np.float64), len(names), np.nan, axis=-2)
    return padded[..., [rows.get(name, len(names)) for name in skeleton.names], :]


def missing_joints(names: Collection[str], skeleton: Skeleton) -> tuple[int, ...]:
    """The indices of the skeleton's joints that are not among `names`."""
    return tuple(joint for joint, name in enumerate(skeleton.names) if name not in names)
