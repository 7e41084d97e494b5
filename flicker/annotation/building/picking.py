"""Dropping near-duplicates, and picking for variety."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from flicker.annotation.building.candidates import Candidate
from flicker.annotation.workspace import Instance
from flicker.poses import Array
from flicker.skeleton import ELBOWS, SHOULDERS, WRISTS

#: Two poses are alike if no elbow or wrist is this far from its twin, in torso heights. The
#: distance counts by the lesser confidence, or the model's every slip would pass for a new pose.
_ALIKE = 0.3
#: Thumbnails that correlate this well show the same person in the same place.
_SAME_APPEARANCE = 0.85
#: What a pose that adds nothing is still worth, so that shots and films keep their say.
_LEAST_NOVELTY = 0.1
_LEAST_DOUBT = 0.02


def arm_poses(people: Sequence[Instance]) -> Array:
    """Elbows and wrists from the neck, in torso heights: N x 4 x 2."""
    poses = [(p.joints[ELBOWS + WRISTS] - p.joints[SHOULDERS].mean(0)) / p.height for p in people]
    return np.array(poses, np.float32).reshape(-1, 4, 2)


def distinct(
    candidates: Sequence[Candidate], appearances: Array, taken: Array, *, hard: bool = False
) -> list[int]:
    """The rows of a film's candidates that don't repeat a better one or one that is `taken`.

    A repeat is a like pose on the same track, or with the same appearance, as when a dialogue
    cuts back. The better one is the sharper and the surer, or with `hard` the less sure.
    """
    people, thumbnails = [each.instance for each in candidates], appearances[:, 1:]
    poses, tracks = arm_poses(people), np.array([each.track for each in candidates])
    quality = appearances[:, 0] * [abs(hard - person.certainty) for person in people] + taken
    sure, kept = np.array([p.confidence[ELBOWS + WRISTS] for p in people]), np.empty(0, int)
    for row in np.argsort(-quality, kind="stable"):
        apart = np.linalg.norm(poses[kept] - poses[row], axis=-1)
        alike = kept[(apart * np.minimum(sure[kept], sure[row])).max(1) < _ALIKE]
        repeats = (tracks[alike] == tracks[row]) | (
            thumbnails[alike] @ thumbnails[row] > _SAME_APPEARANCE
        )
        if taken[row] or not repeats.any():
            kept = np.append(kept, row)
    return sorted(kept[~taken[kept]].tolist())


def pick(
    people: Sequence[Instance], taken: Sequence[Instance], count: int, *, hard: bool = False
) -> list[Instance]:
    """Up to `count` of the people, in their own order, to join those who are `taken`.

    Each next one has the pose farthest from all so far, discounted by how many its shot and its
    film have already given, and with `hard` by how sure the model is.
    """
    if count >= len(people) or count <= 0:
        return list(people[: max(count, 0)])
    everyone = [*taken, *people]
    poses = arm_poses(everyone).reshape(-1, 8)
    films = np.unique([person.film for person in everyone], return_inverse=True)[1]
    shots = np.unique([f"{p.film} {p.shot}" for p in everyone], return_inverse=True)[1]
    by_film, by_shot = np.zeros(films.max() + 1), np.zeros(shots.max() + 1)
    novelty, free = np.full(len(everyone), 10, np.float32), np.ones(len(everyone), bool)
    doubt = np.array([_LEAST_DOUBT + 1 - p.certainty if hard else 1 for p in everyone])
    for turn in range(len(taken) + count):
        row = turn
        if turn >= len(taken):
            crowding = np.sqrt(1 + by_shot)[shots] * (1 + by_film / (1 + by_film.mean()))[films]
            row = int((free * doubt * (novelty + _LEAST_NOVELTY) / crowding).argmax())
        apart = poses - poses[row]
        novelty = np.minimum(novelty, np.sqrt(np.einsum("nk,nk->n", apart, apart)))
        free[row] = False
        by_film[films[row]] += 1
        by_shot[shots[row]] += 1
    return [person for person, left in zip(people, free[len(taken) :], strict=True) if not left]
