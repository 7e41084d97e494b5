"""In which frames of a clip the detector runs, and between which frames people are followed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    """The plan for one clip. It reads no pixels and keeps no state.

    A run is a stretch of frames with no possible cut and no long gap in it. The detector sees the
    first and the last frame of each run, and one frame in every `interval` between them.

    Attributes:
        times, abrupt: As in `Clip`.
        interval: The most seconds between two detections while someone is being followed.
        idle_interval: The same while nobody is.
        max_gap: People are not followed between frames that are more seconds apart than this.
    """

    times: Sequence[float]
    abrupt: Sequence[bool]
    interval: float
    idle_interval: float
    max_gap: float

    def is_near_previous(self, at: int) -> bool:
        """Whether there is a frame before this one that is close enough in time to follow from."""
        return 0 < at < len(self.times) and self.times[at] - self.times[at - 1] <= self.max_gap

    def begins_run(self, at: int) -> bool:
        """Whether a gap or a possible cut lies before this frame. True past the clip's end."""
        return not self.is_near_previous(at) or self.abrupt[at]

    def is_isolated(self, at: int) -> bool:
        """Whether no other frame is near enough to follow this one's people into."""
        return not (self.is_near_previous(at) or self.is_near_previous(at + 1))

    def is_due(self, at: int, last_detection: float, following: bool) -> bool:
        """Whether the detector must see this frame.

        Args:
            last_detection: The time of the last frame that it saw.
            following: Whether the previous frame has people.
        """
        if self.begins_run(at) or self.begins_run(at + 1):
            return True
        # The last frame of a run is detected anyway, so the frame before it may be a little late.
        next_is_last = self.begins_run(at + 2)
        waited = self.times[at if next_is_last else at + 1] - last_detection
        return waited > (self.interval if following else self.idle_interval)
