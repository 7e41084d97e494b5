"""Torsos, boxes and the `Poses` value that every stage passes on."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from flicker.skeleton import HIPS, NOSE, SHOULDERS, UPPER_BODY, Skeleton

Array: TypeAlias = NDArray[Any]

#: The minimum confidence at which a joint is drawn, and exported as visible.
MIN_CONFIDENCE = 0.3
#: The factor on the confidence of the eyes and the nose of someone who faces away.
FACE_ON_A_BACK = 0.25
#: The origin of a label that a model made and nobody has reviewed.
MODEL_LABELLED = "model-labelled"

#: A torso box's width over its height.
TORSO_ASPECT = 2 / 3
#: In torso heights: the distance from the neck to the head's centre, the head's radius, and the
#: margin around a joint.
_NECK_TO_HEAD, _HEAD_RADIUS, _JOINT_MARGIN = 0.4, 0.33, 0.14


@dataclass(frozen=True, eq=False)
class Poses:
    """The poses of the N people in one picture, as arrays with one row per person.

    Coordinates are (x, y) in pixels, from the centre of the top-left pixel. `len(poses)` is N.
    The constructor's arguments are the attributes.

    Attributes:
        joints: N x J x 2, in the order of `skeleton.names`.
        confidence: N x J, from 0 to 1. Joints below 0.3 are not drawn.
        torso: N x 4, boxes from the shoulders to the hips, as x1, y1, x2, y2.
        score: N, the detection's score from 0 to 1; 1 for a given torso.
        modes: N x 2, the MODEC mode of the left and the right arm.
        armlets: N x 2, the armlet of the left and the right arm; -1 without refinement.
        angle: N, the torso's direction in radians, clockwise on the screen from upright.
        track: N, the person's track in a film; -1 in a single picture.
        skeleton: The J joints' names and bones.

    Example:
        >>> import skimage.data
        >>> poses = flicker.PoseEstimator()(skimage.data.astronaut())
        >>> len(poses), poses.joints.shape
        (1, (1, 11, 2))
        >>> nose = poses.skeleton.names.index("nose")
        >>> bool(poses.confidence[0, nose] > 0.5)
        True
    """

    joints: Array
    confidence: Array
    torso: Array
    score: Array
    modes: Array
    armlets: Array
    angle: Array
    track: Array
    skeleton: Skeleton = UPPER_BODY

    def __len__(self) -> int:
        return len(self.score)

    @property
    def box(self) -> Array:
        """Each person's bounding box, around their head and the joints that are drawn.

        Returns:
            N x 4, as x1, y1, x2, y2.

        Example:
            >>> import skimage.data
            >>> poses = flicker.PoseEstimator()(skimage.data.astronaut())
            >>> bool(poses.box[0, 1] < poses.torso[0, 1])  # the head is above the torso
            True
        """
        return upper_body_box(self.joints, self.confidence >= MIN_CONFIDENCE, self.torso)

    def columns(self) -> dict[str, Array]:
        """All the attributes except `skeleton`.

        Returns:
            The arrays by name, not copied.

        Example:
            >>> flicker.Poses.blank(2).columns()["torso"].shape
            (2, 4)
        """
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "skeleton"}

    def select(self, rows: Array | slice) -> Poses:
        """Pick some of the people.

        Args:
            rows: An array of indices, a boolean mask or a slice.

        Returns:
            The poses in those rows.

        Example:
            >>> poses = flicker.Poses.blank(3)
            >>> poses.score[:] = 0.9, 0.2, 0.7
            >>> len(poses.select(poses.score > 0.5))
            2
        """
        columns = {name: column[rows] for name, column in self.columns().items()}
        return Poses(**columns, skeleton=self.skeleton)

    @classmethod
    def blank(cls, count: int = 0, skeleton: Skeleton = UPPER_BODY) -> Poses:
        """Make empty poses to fill in.

        Args:
            count: The number of people.
            skeleton: Their joints; by default the 11 of the upper body.

        Returns:
            Poses with NaN coordinates, and with confidences and scores of 0.

        Example:
            >>> flicker.Poses.blank(2).joints.shape
            (2, 11, 2)
        """
        return cls(
            joints=np.full((count, len(skeleton), 2), np.nan, np.float32),
            confidence=np.zeros((count, len(skeleton)), np.float32),
            torso=np.full((count, 4), np.nan, np.float32),
            score=np.zeros(count, np.float32),
            modes=np.full((count, 2), -1, np.int16),
            armlets=np.full((count, 2), -1, np.int16),
            angle=np.zeros(count, np.float32),
            track=np.full(count, -1, np.int32),
            skeleton=skeleton,
        )

    @classmethod
    def concatenate(cls, groups: Sequence[Poses]) -> Poses:
        """Join several `Poses` into one.

        Args:
            groups: The poses to join.

        Returns:
            All their people, in order.

        Raises:
            ValueError: If their skeletons differ.

        Example:
            >>> len(flicker.Poses.concatenate([flicker.Poses.blank(2), flicker.Poses.blank(1)]))
            3
        """
        empty = cls.blank(0, groups[0].skeleton if groups else UPPER_BODY)
        if any(group.skeleton != empty.skeleton for group in groups):
            raise ValueError("the poses have different skeletons")
        tables = [group.columns() for group in (empty, *groups)]
        columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        return cls(**columns, skeleton=empty.skeleton)


class Torso(NamedTuple):
    """One torso: its centre, its height, and its direction as `Poses.angle`."""

    x: float
    y: float
    height: float
    angle: float = 0.0

    @classmethod
    def of_box(cls, box: Array, angle: float = 0.0) -> Torso:
        """The torso of a box. Only the box's centre and height matter."""
        x1, y1, x2, y2 = box.tolist()
        return cls((x1 + x2) / 2, (y1 + y2) / 2, y2 - y1, float(angle))

    @classmethod
    def between(cls, neck: Sequence[float], pelvis: Sequence[float]) -> Torso:
        """The torso from mid-shoulders to mid-hips."""
        x, y = neck[0] - pelvis[0], neck[1] - pelvis[1]
        return cls(neck[0] - x / 2, neck[1] - y / 2, max(math.hypot(x, y), 1), math.atan2(x, -y))

    @property
    def box(self) -> tuple[float, float, float, float]:
        """x1, y1, x2, y2."""
        across, down = self.height * TORSO_ASPECT / 2, self.height / 2
        return self.x - across, self.y - down, self.x + across, self.y + down

    @property
    def neck(self) -> tuple[float, float]:
        """The middle of the shoulders."""
        return self.along(0.5)

    def along(self, heights: float) -> tuple[float, float]:
        """The point this many torso heights above the centre: 0.5 is the neck, -0.5 the pelvis."""
        reach = heights * self.height
        return self.x + reach * math.sin(self.angle), self.y - reach * math.cos(self.angle)

    def towards(self, other: Torso, share: float) -> Torso:
        """Interpolate linearly from this torso (`share` 0) to another (`share` 1)."""
        turn = math.remainder(other.angle - self.angle, math.tau)
        x, y, height = (a + share * (b - a) for a, b in zip(self[:3], other[:3], strict=True))
        return Torso(x, y, height, math.remainder(self.angle + share * turn, math.tau))

    def distance(self, other: Torso) -> float:
        """The greater of the distances between the necks and between the pelvises.

        It is in units of the two torsos' mean height.
        """
        apart = max(math.dist(self.along(end), other.along(end)) for end in (0.5, -0.5))
        return 2 * apart / (self.height + other.height)


def torso_box(centre: Array, height: Array) -> Array:
    """Boxes (... x 4) of the torso's shape from centres (... x 2) and heights (...)."""
    half = np.asarray(height)[..., None] * np.array([TORSO_ASPECT / 2, 0.5])
    return np.concatenate([centre - half, centre + half], axis=-1)


def torso_of(joints: Array) -> Array:
    """The torso boxes of poses (... x J x 2); NaN where a shoulder or a hip is NaN."""
    neck, pelvis = joints[..., SHOULDERS, :].mean(-2), joints[..., HIPS, :].mean(-2)
    return torso_box((neck + pelvis) / 2, np.linalg.norm(neck - pelvis, axis=-1))


def angle_of(joints: Array) -> Array:
    """The directions of poses (... x J x 2), from mid-hips to mid-shoulders, as `Poses.angle`."""
    spine = joints[..., SHOULDERS, :].mean(-2) - joints[..., HIPS, :].mean(-2)
    return np.asarray(np.arctan2(spine[..., 0], -spine[..., 1]))


def upward(angles: Array | float) -> Array:
    """Unit vectors (... x 2) from hips to shoulders for torsos' angles (...)."""
    return np.stack([np.sin(angles), -np.cos(angles)], axis=-1)


def upper_body_box(joints: Array, shown: Array, torso: Array) -> Array:
    """Boxes (N x 4) around the heads, and the joints (N x J x 2) that are `shown` (N x J)."""
    size, neck = box_height(torso)[:, None], joints[:, SHOULDERS].mean(1)
    spine = neck - box_centre(torso)
    crown = neck + _NECK_TO_HEAD * size * spine / (np.hypot(*spine.T)[:, None] + 1e-9)
    head = np.where(shown[:, [NOSE]], (crown + 2 * joints[:, NOSE]) / 3, crown)
    points = np.concatenate([np.where(shown[..., None], joints, np.nan), head[:, None]], axis=1)
    radii = (size * np.append(np.full(joints.shape[1], _JOINT_MARGIN), _HEAD_RADIUS))[..., None]
    return np.hstack([np.fmin.reduce(points - radii, 1), np.fmax.reduce(points + radii, 1)])


def box_centre(boxes: Array) -> Array:
    """The centres (... x 2) of boxes (... x 4)."""
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def box_height(boxes: Array) -> Array:
    """The heights (...) of boxes (... x 4)."""
    return boxes[..., 3] - boxes[..., 1]


def overlap(first: Array, second: Array) -> Array:
    """Intersection over union of boxes (... x 4), broadcast against each other."""
    low = np.maximum(first[..., :2], second[..., :2])
    high = np.minimum(first[..., 2:], second[..., 2:])
    shared = np.maximum(high - low, 0).prod(-1)
    areas = [(boxes[..., 2:] - boxes[..., :2]).prod(-1) for boxes in (first, second)]
    return np.asarray(shared / np.maximum(areas[0] + areas[1] - shared, 1e-12))
