"""The gestures. Each scores every pose up to 1, and above 0 where the gesture is made.

Lengths are in torso heights. A shoulder is about 0.35 from the neck, and an arm is 1.1 long.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

import numpy as np

from flicker.analysis.body import Arm, Body, all_of, grade
from flicker.errors import UsageError
from flicker.poses import Array

#: The usual positions of the head's centre, and of a wrist whose hand rests on the hip.
_HEAD, _WAIST = 0.4j, 0.35 - 0.8j


def arms_raised(body: Body) -> Array:
    """Both wrists are above the shoulders."""
    return body.both(lambda arm: grade(arm.reach.imag, 0, 1))


def hand_raised(body: Body) -> Array:
    """A wrist is as high as the head, and clear of it. One hand ranks above two."""

    def raised(arm: Arm) -> Array:
        return all_of(grade(arm.reach.imag, 0.2, 1), grade(abs(arm.wrist - _HEAD), 0.4, 0.7))

    other_is_down = body.either(lambda arm: -arm.reach.imag) > 0
    return body.either(raised) / np.where(other_is_down, 1, 2)


def arms_crossed(body: Body) -> Array:
    """Both forearms lie across the trunk, with the wrists past its middle."""
    return body.both(
        lambda arm: all_of(
            grade(arm.wrist.real, 0, -0.25),
            grade(abs(arm.wrist.imag + 0.4), 0.5, 0.2),
            grade(arm.elbow.real, 0.2, 0.4),
        )
    )


def arms_spread(body: Body) -> Array:
    """Both arms reach out to their own sides, nearer to level than to upright."""
    return body.both(
        lambda arm: all_of(
            grade(arm.reach.real, 0.5, 1.1),
            grade(abs(arm.elevation), 45, 0),
            grade(arm.straightness, 0.8, 1),
        )
    )


def hands_on_hips(body: Body) -> Array:
    """Both wrists are at the waist, with the elbows out."""
    return body.both(
        lambda arm: all_of(
            grade(abs(arm.wrist - _WAIST), 0.3, 0.1),
            grade(arm.forearm.real, -0.15, -0.35),
            grade(arm.elbow.real - arm.shoulder.real, 0.15, 0.35),
        )
    )


def hand_to_face(body: Body) -> Array:
    """A wrist is within a hand's length of the face."""
    return body.either(lambda arm: grade(abs(arm.wrist - (arm.nose - 0.15j)), 0.35, 0.1))


def hands_together(body: Body) -> Array:
    """The wrists are close and not crossed. Profile views don't count, since they hide the gap."""
    gap = body.between_wrists
    close = all_of(grade(abs(gap), 0.35, 0.1), grade(gap.real, -0.15, 0))
    return body.both(lambda arm: all_of(close, grade(arm.shoulder.real, 0.15, 0.3)))


def pointing(body: Body) -> Array:
    """One arm, and not the other, is stretched out about level."""

    def stretched(arm: Arm) -> Array:
        return all_of(
            grade(arm.straightness, 0.9, 1),
            grade(abs(arm.reach), 0.7, 1.1),
            grade(abs(arm.elevation - 10), 40, 0),
        )

    return np.where(body.both(stretched) > 0, 0, body.either(stretched))


def wave(body: Body) -> Array:
    """A raised hand, clear of the head and of the other hand, swings to one side and back."""

    def waving(arm: Arm) -> Array:
        across = body.without_spikes(arm.wrist.real)
        swing = np.fmax(body.dip(across, 0.5), body.dip(-across, 0.5))
        upright = grade(arm.forearm.imag / abs(arm.forearm), 0.5, 1)
        high = grade(arm.reach.imag, -0.3, 0.3) / 2  # a close-up shows no elbow
        return all_of(
            grade(body.most_nearby(swing, 0.3), 0.05, 0.25),
            np.where(np.isnan(upright), high, upright),
            grade(arm.reach.imag, -0.6, -0.2),
            grade(arm.wrist.real, 0, 0.4),
            grade(abs(arm.wrist - _HEAD), 0.35, 0.65),
        )

    hands_meet = body.most_nearby(-abs(body.between_wrists), 0.8) > -0.5
    return np.where(hands_meet, 0, body.either(waving)) * body.trunk_stillness * body.facing


def clap(body: Body) -> Array:
    """With the forearms lifted, the wrists meet and part again quickly."""
    gap = abs(body.between_wrists)
    meeting = all_of(grade(body.dip(gap, 0.3), 0.05, 0.3), grade(gap, 0.6, 0.25))
    clapping = body.most_nearby(meeting, 0.3)

    def lifted(arm: Arm) -> Array:
        at_chest, overhead = grade(arm.elbow.imag, -0.1, -0.5), grade(arm.wrist.imag, 0.6, 1) / 3
        return all_of(clapping, grade(arm.forearm.imag, -0.1, 0.3), np.maximum(at_chest, overhead))

    return body.both(lifted) * body.trunk_stillness


GESTURES: dict[str, Callable[[Body], Array]] = {
    gesture.__name__.replace("_", "-"): gesture
    for gesture in (
        *(arms_raised, hand_raised, arms_crossed, arms_spread, hands_on_hips, hand_to_face),
        *(hands_together, pointing, wave, clap),
    )
}
#: These are judged on the joints before smoothing, which may flatten quick swings.
MOVEMENTS = ("wave", "clap")


def gesture_name(text: str) -> str:
    """Normalise a gesture's name, accepting any case, and spaces or underscores for hyphens."""
    name = re.sub(r"[\s_]+", "-", str(text).strip().lower())
    if name not in GESTURES:
        raise UsageError(f"there is no gesture {text!r}; the gestures are {', '.join(GESTURES)}")
    return name


def gesture_names(texts: Iterable[str]) -> tuple[str, ...]:
    """Normalise names that may be listed between commas. `all` stands for every gesture."""
    parts = [part.strip().lower() for text in texts for part in text.split(",")]
    names = [gesture_name(part) for part in parts if part != "all"]
    return tuple(GESTURES if "all" in parts else dict.fromkeys(names))
