"""Which tracks have enough evidence to be of people."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from flicker.poses import Array
from flicker.tracking.rows import Stretch


@dataclass(frozen=True)
class Confirmation:
    """The settings of this test. They were chosen on validation films.

    A track must be sure for a moment. A long one gets there by luck sooner or later, so it must
    also be nearly sure on average, or clear for a moment, or mostly the best person in the picture.

    Attributes:
        seconds: A moment is as many frames as span this time, and at least two. If frames are
            farther apart than this, one frame with positive evidence is enough.
        sure, clear: The evidence of a sure frame, and of a clear one.
        certain: Two frames with this evidence are enough.
        min_mean: The lowest mean evidence that is nearly sure.
    """

    seconds: float = 0.25
    sure: float = 0.1
    clear: float = 2.0
    certain: float = 4.0
    min_mean: float = -0.25

    def confirmed(self, held: Stretch, frame_rows: Array, tracks: set[int]) -> set[int]:
        """Those of the tracks that pass in a stretch, whose people are in the `frame_rows`."""
        times, shots, people = held.frames["time"], held.frames["shot"], held.people
        best = np.full(len(times), -np.inf)
        np.maximum.at(best, frame_rows, people["evidence"])
        passed = set()
        for track in tracks:
            own = people["track"] == track
            rows, evidence = frame_rows[own], people["evidence"][own]
            near = (abs(times - times[rows[0]]) <= self.seconds) & (shots == shots[rows[0]])
            if self._passes(evidence, best[rows], int(near.sum())):
                passed.add(track)
        return passed

    def _passes(self, evidence: Array, best: Array, near: int) -> bool:
        """Judge a track by its evidence, the best in each of its frames, and the frames near it."""
        if near == 1:
            return bool(evidence.max() >= 0)
        moment = max((near + 1) // 2, 2)
        if (evidence >= self.certain).sum() >= 2 or (evidence >= self.clear).sum() >= moment:
            return True
        is_steady = evidence.mean() >= self.min_mean or (evidence >= best).mean() > 0.5
        return bool(is_steady and (evidence >= self.sure).sum() >= moment)
