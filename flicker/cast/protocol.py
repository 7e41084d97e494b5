"""What a describer is given, and what it must offer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np

from flicker.poses import Array, Poses, upward

if TYPE_CHECKING:
    from flicker.features.pyramid import Pyramid


@dataclass(frozen=True, eq=False)
class View:
    """One person in one frame.

    Args:
        frame: The frame's pixels. Describers read them through `picture` and `cut`.
        pose: The person's pose, as `Poses` with one row.

    Example:
        >>> import skimage.data
        >>> picture = skimage.data.astronaut()
        >>> view = flicker.View.of(picture, flicker.PoseEstimator()(picture))
        >>> view.cut(view.pose.joints[0, 10], side=120, pixels=64).shape
        (64, 64, 4)
    """

    frame: Pyramid
    pose: Poses

    @classmethod
    def of(cls, picture: Array, pose: Poses) -> View:
        """Make a view from an array.

        Args:
            picture: Height x width x 3 bytes, RGB.
            pose: The pose of one person in it.

        Returns:
            The view.

        Example:
            >>> import skimage.data
            >>> flicker.View.of(skimage.data.astronaut(), flicker.Poses.blank(1)).picture.shape
            (512, 512, 3)
        """
        from flicker.features.pyramid import Pyramid  # late: numba is slow to import

        return cls(Pyramid.of(picture), pose)

    @property
    def picture(self) -> Array:
        """The whole frame.

        Returns:
            Height x width x 3 bytes, RGB.

        Example:
            >>> import skimage.data
            >>> flicker.View.of(skimage.data.astronaut(), flicker.Poses.blank(1)).picture.dtype
            dtype('uint8')
        """
        return self.frame.picture

    def cut(self, centre: Array, side: float, pixels: int, angle: float = 0.0) -> Array:
        """Cut a square out of the frame. This is much quicker than making `picture`.

        Args:
            centre, side: The square's centre (x, y) and its side, in the frame's pixels.
            pixels: The side to resize it to.
            angle: The direction that becomes upright, like `Poses.angle`.

        Returns:
            `pixels` x `pixels` x 4 bytes: RGB, and a fourth that is 0 outside the picture.

        Example:
            >>> import skimage.data
            >>> view = flicker.View.of(skimage.data.astronaut(), flicker.Poses.blank(1))
            >>> (view.cut((0, 0), side=100, pixels=2)[..., 3] > 0).tolist()
            [[False, False], [False, True]]
        """
        x, y = upward(angle) * side / pixels
        axes = np.array([[-y, -x], [x, -y]])
        corner = centre - axes.sum(1) * (pixels - 1) / 2
        return self.frame.warp(np.column_stack([axes, corner]), pixels, pixels, self.frame.shown)


@runtime_checkable
class Describer(Protocol):
    """Turns views of a track into a vector, which lies near those of the same person's tracks.

    Attributes:
        same_within: Two groups of tracks, in any films, are one person if the root mean square of
            the distances between their vectors is less than this.
        different_beyond: Groups that are further apart than this are not one person, however alike
            their clothes.

    Example:
        >>> class Colour:
        ...     same_within, different_beyond = 10.0, 60.0
        ...     def describe(self, views):
        ...         return views[0].cut(views[0].pose.joints[0, 0], 20, 1)[0, 0, :3]
        >>> isinstance(Colour(), flicker.Describer)
        True
    """

    same_within: float
    different_beyond: float

    def describe(self, views: Sequence[View]) -> Array | None:
        """Describe one track.

        Args:
            views: One to three views of it, the best first.

        Returns:
            A vector, always of one length; or None if the views don't show who it is.

        Example:
            >>> from flicker.cast.builtin import ClothesDescriber
            >>> import skimage.data
            >>> picture = skimage.data.astronaut()
            >>> view = flicker.View.of(picture, flicker.PoseEstimator()(picture))
            >>> ClothesDescriber().describe([view]).ndim
            1
        """
