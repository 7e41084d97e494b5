"""Dropping near-duplicates, and picking for variety."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from flicker.annotation.building.candidates import Candidate
from flicker.annotation.workspace import Instance
from flicker.poses import Array
from flicker.skeleton import ELBOWS, SHOULDERS, WRISTS

#: Two poses are alike if every elbow and wrist is within this many torso heights of the other's.
#: Distances are weighted by the lower confidence, so that a model's errors aren't new poses.
_ALIKE = 0.3
#: Thumbnails that correlate this well show the same person in the same place.
_SAME_APPEARANCE = 0.85
#: Added to every pose's novelty, so that shots and films still matter among identical poses.
_MIN_NOVELTY = 0.1
_MIN_UNCERTAINTY = 0.02


def arm_poses(people: Sequence[Instance]) -> Array:
    """Elbows and wrists relative to the neck, in torso heights: N x 4 x 2."""
    poses = [(p.joints[ELBOWS + WRISTS] - p.joints[SHOULDERS].mean(0)) / p.height for p in people]
    return np.array(poses, np.float32).reshape(-1, 4, 2)


def repeats_any(person: Instance, others: Sequence[Instance]) -> bool:
    """Whether a person's pose is like that of any of the others."""
    sure = np.array([p.confidence[ELBOWS + WRISTS] for p in (person, *others)])
    poses = arm_poses([person, *others])
    return bool(_are_alike(poses[1:], sure[1:], poses[0], sure[0]).any())


def _are_alike(poses: Array, confidences: Array, pose: Array, confidence: Array) -> Array:
    """Which of N `arm_poses` are like one other."""
    apart = np.linalg.norm(poses - pose, axis=-1) * np.minimum(confidences, confidence)
    return np.asarray(apart.max(1) < _ALIKE)


def distinct(
    candidates: Sequence[Candidate], appearances: Array, taken: Array, *, hard: bool = False
) -> list[int]:
    """The rows of a film's candidates that don't repeat a better one or one that is `taken`.

    A repeat is a similar pose on the same track, or with the same appearance, as when a dialogue
    cuts back to a speaker. Sharp and confident ones are better; with `hard`, uncertain ones are.
    """
    people, thumbnails = [each.instance for each in candidates], appearances[:, 1:]
    poses, tracks = arm_poses(people), np.array([each.track for each in candidates])
    quality = appearances[:, 0] * [abs(hard - person.certainty) for person in people] + taken
    sure, kept = np.array([p.confidence[ELBOWS + WRISTS] for p in people]), np.empty(0, int)
    for row in np.argsort(-quality, kind="stable"):
        alike = kept[_are_alike(poses[kept], sure[kept], poses[row], sure[row])]
        repeats = (tracks[alike] == tracks[row]) | (
            thumbnails[alike] @ thumbnails[row] > _SAME_APPEARANCE
        )
        if taken[row] or not repeats.any():
            kept = np.append(kept, row)
    return sorted(kept[~taken[kept]].tolist())


def pick(
    people: Sequence[Instance], taken: Sequence[Instance], count: int, *, hard: bool = False
) -> list[Instance]:
    """Pick up to `count` of the people to join those who are `taken`, keeping their order.

    This is farthest-point sampling of poses. A pose's distance is discounted by the number of
    people already picked from its shot and film, and with `hard` by the model's confidence.
    """
    if count >= len(people) or count <= 0:
        return list(people[: max(count, 0)])
    everyone = [*taken, *people]
    poses = arm_poses(everyone).reshape(-1, 8)
    films = np.unique([person.film for person in everyone], return_inverse=True)[1]
    shots = np.unique([f"{p.film} {p.shot}" for p in everyone], return_inverse=True)[1]
    by_film, by_shot = np.zeros(films.max() + 1), np.zeros(shots.max() + 1)
    novelty, free = np.full(len(everyone), 10, np.float32), np.ones(len(everyone), bool)
    uncertainty = np.array([_MIN_UNCERTAINTY + 1 - p.certainty if hard else 1 for p in everyone])
    for turn in range(len(taken) + count):
        row = turn
        if turn >= len(taken):
            crowding = np.sqrt(1 + by_shot)[shots] * (1 + by_film / (1 + by_film.mean()))[films]
            row = int((free * uncertainty * (novelty + _MIN_NOVELTY) / crowding).argmax())
        apart = poses - poses[row]
        novelty = np.minimum(novelty, np.sqrt(np.einsum("nk,nk->n", apart, apart)))
        free[row] = False
        by_film[films[row]] += 1
        by_shot[shots[row]] += 1
    return [person for person, left in zip(people, free[len(taken) :], strict=True) if not left]
