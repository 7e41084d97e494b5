"""The `Skeleton` value that models, poses, results and datasets carry.

Every skeleton begins with the same 11 upper-body joints, so the indices in this module hold for
all of them. The number of joints, and any further joints, come from the skeleton at hand.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

_FIRST_NAMES = (
    "left_shoulder",
    "left_elbow",
    "left_wrist",
    "right_shoulder",
    "right_elbow",
    "right_wrist",
    "left_hip",
    "right_hip",
    "left_eye",
    "right_eye",
    "nose",
)
LEFT_ARM, RIGHT_ARM = [0, 1, 2], [3, 4, 5]
SHOULDERS, ELBOWS, WRISTS, HIPS, EYES = [0, 3], [1, 4], [2, 5], [6, 7], [8, 9]
NOSE = 10
FACE = [*EYES, NOSE]
MOST_JOINTS = 256

COCO_JOINT_NAMES = (
    "nose",
    *(
        f"{side}_{joint}"
        for joint in ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
        for side in ("left", "right")
    ),
)


@dataclass(frozen=True)
class Skeleton:
    """The joints of a pose, and how they are connected.

    Args:
        names: The joints' names, in the order of `Poses.joints`. The first 11 are the same in
            every skeleton.
        bones: The pairs of joint indices that are drawn as lines.
        mirror_pairs: The pairs of a left joint's index and its right twin's.

    Raises:
        ValueError: If the names, the bones or the pairs don't make a skeleton.

    Example:
        >>> from flicker.skeleton import WHOLE_BODY
        >>> len(WHOLE_BODY), WHOLE_BODY.names[2], WHOLE_BODY.names.index("left_knee")
        (17, 'left_wrist', 13)
    """

    names: tuple[str, ...]
    bones: tuple[tuple[int, int], ...]
    mirror_pairs: tuple[tuple[int, int], ...]

    def __post_init__(self) -> None:
        # Files give lists and arrays. As tuples, skeletons can be compared and hashed.
        object.__setattr__(self, "names", tuple(str(name) for name in self.names))
        for field in ("bones", "mirror_pairs"):
            pairs = tuple((int(a), int(b)) for a, b in getattr(self, field))
            if not all(0 <= joint < len(self) for pair in pairs for joint in pair):
                raise ValueError(f"the skeleton's {field} name a joint that it lacks")
            object.__setattr__(self, field, pairs)
        if self.names[: len(_FIRST_NAMES)] != _FIRST_NAMES:
            raise ValueError(f"a skeleton must begin with {', '.join(_FIRST_NAMES)}")
        if len(set(self.names)) != len(self) or len(self) > MOST_JOINTS:
            raise ValueError(f"a skeleton has up to {MOST_JOINTS} joints, each with its own name")
        twins = [joint for pair in self.mirror_pairs for joint in pair]
        if len(set(twins)) != len(twins):
            raise ValueError("a joint is in more than one of the skeleton's mirror pairs")

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def mirrored(self) -> list[int]:
        """The order of joints that exchanges each with its twin: `joints[skeleton.mirrored]`."""
        order = list(range(len(self)))
        for left, right in self.mirror_pairs:
            order[left], order[right] = right, left
        return order

    @cached_property
    def turned(self) -> list[int]:
        """As `mirrored`, but the eyes and the nose stay: a front view read as a back view."""
        return [joint if joint in FACE else twin for joint, twin in enumerate(self.mirrored)]

    def indices(self, names: Iterable[str]) -> list[int]:
        """The indices of the joints with these names. Names that it lacks are left out."""
        return [self.names.index(name) for name in names if name in self.names]


#: The skeleton of `default` and `paper`.
UPPER_BODY = Skeleton(
    _FIRST_NAMES,
    bones=((0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (0, 6), (3, 7), (6, 7), (8, 10), (9, 10)),
    mirror_pairs=((0, 3), (1, 4), (2, 5), (6, 7), (8, 9)),
)
#: The skeleton of `large`: COCO's 17 joints, in another order.
WHOLE_BODY = Skeleton(
    (*_FIRST_NAMES, *(f"{s}_{j}" for j in ("ear", "knee", "ankle") for s in ("left", "right"))),
    bones=(*UPPER_BODY.bones, (8, 11), (9, 12), (6, 13), (7, 14), (13, 15), (14, 16)),
    mirror_pairs=(*UPPER_BODY.mirror_pairs, (11, 12), (13, 14), (15, 16)),
)
JOINT_NAMES = UPPER_BODY.names
