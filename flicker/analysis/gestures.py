"""The gestures' rules. Each rates every pose up to 1, and above 0 where it may be the gesture.

Lengths are in torso heights. A shoulder is about 0.35 from the neck, and an arm is 1.1 long.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from flicker.analysis.body import Body, all_of, grade
from flicker.errors import UsageError
from flicker.poses import Array


def arms_raised(body: Body) -> Array:
    """Both wrists are above the shoulders."""
    return body.both(lambda arm: grade(arm.reach.imag, 0, 1))


def arms_spread(body: Body) -> Array:
    """Both arms reach out to their own sides, nearer to level than to upright."""
    return body.both(
        lambda arm: all_of(
            grade(arm.reach.real, 0.5, 1.1),
            grade(abs(arm.elevation), 45, 0),
            grade(arm.straightness, 0.8, 1),
        )
    )


GESTURES: dict[str, Callable[[Body], Array]] = {
    gesture.__name__.replace("_", "-"): gesture for gesture in (arms_raised, arms_spread)
}


def gesture_name(text: str) -> str:
    """Normalise a gesture's name, accepting any case, and spaces or underscores for hyphens."""
    name = re.sub(r"[\s_]+", "-", str(text).strip().lower())
    if name not in GESTURES:
        raise UsageError(
            f"there is no gesture {text!r}; the gestures are {', '.join(GESTURES)}, "
            "and `find --like` finds any other pose"
        )
    return name


def gesture_names(texts: Iterable[str]) -> tuple[str, ...]:
    """Normalise names that may be listed between commas. `all` stands for every gesture."""
    parts = [part.strip().lower() for text in texts for part in text.split(",")]
    names = [gesture_name(part) for part in parts if part != "all"]
    return tuple(GESTURES if "all" in parts else dict.fromkeys(names))
