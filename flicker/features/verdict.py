"""The verifier's outputs, by name."""

from __future__ import annotations

from typing import NamedTuple

from flicker.poses import Array
from flicker.skeleton import UPPER_BODY


class Verdict(NamedTuple):
    """The verifier's outputs for a crop, in the order of its output vector.

    Attributes:
        person: The logit that the crop is centred on a person.
        x, y: The offset of that person's torso from the crop's, in torso heights.
        log_height: The log of the ratio of that person's framing height to the crop's torso height.
        up_x, up_y: The direction from their hips to their shoulders.
        away: The logit that they face away from the camera.
        shows: For each joint, the logit that it is visible.
    """

    person: float
    x: float
    y: float
    log_height: float
    up_x: float
    up_y: float
    away: float
    shows: Array

    @classmethod
    def of(cls, outputs: Array) -> Verdict:
        """The verdict in the verifier's output vector."""
        return cls._make([*outputs[: SHOWS.start].tolist(), outputs[SHOWS]])


#: Where the fields lie in the output vector. `TORSO` runs from `x` to `up_y`.
PERSON, TORSO, AWAY, SHOWS = 0, slice(1, 6), 6, slice(7, 7 + len(UPPER_BODY))
VERDICT_SIZE = SHOWS.stop
