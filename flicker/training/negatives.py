"""Mining hard negatives: proposals in labelled pictures that are certainly not people."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from flicker.detection.builtin import Proposal
from flicker.poses import Array, Torso
from flicker.skeleton import SHOULDERS, WHOLE_BODY
from flicker.training.checkpoint import Checkpoint
from flicker.training.people import sizes, spines
from flicker.training.scenes import Scene, SceneFile
from flicker.training.threads import in_threads
from flicker.training.windows import HEAD

#: Limits on the pictures searched, the negatives from one picture, and the negatives in all.
_MAX_SEARCHED, _PER_SCENE, _MAX_NEGATIVES = 30_000, 2, 12_000
#: Each picture without people also gives a random torso, with a random score up to this.
_RANDOM_SCORE = 0.3
#: A joint that can pass for a head, and the one that its false torso then hangs towards.
_LIMBS = [
    WHOLE_BODY.indices([f"{side}_{end}", f"{side}_{start}"])
    for end, start in [("wrist", "elbow")] * 3 + [("elbow", "shoulder"), ("knee", "ankle")]
    for side in ("left", "right")
]


def false_proposals(
    scenes: Sequence[SceneFile],
    mine: Callable[[Scene, np.random.Generator], Iterable[Proposal]],
    seed: int,
    checkpoint: Checkpoint,
    progress: bool,
) -> list[tuple[Path, Torso]]:
    """The negatives that `mine` finds, highest score first, with some random ones."""
    known = [row for row, scene in enumerate(scenes) if scene.boxes is not None]
    known = known[:: len(known) // _MAX_SEARCHED + 1]

    def search(row: int) -> list[tuple[float, ...]]:
        scene, rng = scenes[row].load(), np.random.default_rng([seed, row])
        false = list(islice(mine(scene, rng), _PER_SCENE))
        if scene.boxes is not None and not len(scene.boxes):
            false.append(_random_proposal(scene, rng))
        return [(score, row, *_scaled(torso, 1 / scene.scale)) for torso, score in false]

    def best() -> dict[str, Array]:
        found = [x for xs in in_threads(search, known, "mining", progress) for x in xs]
        return {"found": np.reshape(sorted(found, reverse=True)[:_MAX_NEGATIVES], (-1, 6))[:, 1:]}

    rows = checkpoint.once("negatives", best)["found"].tolist()
    return [(scenes[int(row)].path, Torso(*torso)) for row, *torso in rows]


def is_false(scene: Scene, torso: Torso) -> bool:
    """Whether a torso is certainly a false positive.

    A dataset's boxes may miss people. So in a picture with people, a torso is false only if there
    are at most two boxes, its neck lies in a labelled person's box and in no unlabelled one's, and
    it is far from every labelled torso.
    """
    holds = _boxes_around_neck(scene, torso)
    is_covered = not len(holds) or (len(holds) <= 2 and bool(holds.any()))
    return is_covered and is_unexplained(scene, torso)


def is_unexplained(scene: Scene, torso: Torso) -> bool:
    """Whether a torso is far from every labelled one, and outside the unlabelled people's boxes."""
    # Without labelled hips a person's size is a guess, so a torso near their neck may be theirs.
    necks = np.linalg.norm(scene.joints[:, SHOULDERS].mean(1) - torso.neck, axis=1)
    return not (
        _boxes_around_neck(scene, torso)[scene.unlabelled].any()
        or is_near_a_person(scene, torso)
        or (necks < 0.6 * torso.height).any()
    )


def _boxes_around_neck(scene: Scene, torso: Torso) -> Array:
    assert scene.boxes is not None
    neck = np.array(torso.neck)
    return np.asarray(((scene.boxes[:, :2] < neck) & (neck < scene.boxes[:, 2:])).all(1))


def is_near_a_person(scene: Scene, torso: Torso) -> bool:
    """Whether a torso roughly matches a labelled person's in position and size."""
    heights = sizes(scene.joints)
    apart = np.fmin(
        np.linalg.norm(scene.joints[:, SHOULDERS].mean(1) - torso.neck, axis=1),
        np.linalg.norm(spines(scene.joints).mean(1) - torso[:2], axis=1),
    )
    return bool(
        ((apart < 0.6 * heights) & (abs(np.log(torso.height / heights)) < np.log(2.3))).any()
    )


def torso_on_limb(joints: Array, torso: Torso, rng: np.random.Generator) -> Torso | None:
    """A small false torso with a person's hand, elbow or knee as its head; None if none suits."""
    limbs = [limb for limb in _LIMBS if max(limb) < len(joints)]
    head, towards = joints[limbs[rng.integers(len(limbs))]]
    if np.isnan([head, towards]).any() or math.dist(head, torso.along(HEAD)) < 0.6 * torso.height:
        return None
    height = torso.height * rng.uniform(0.35, 0.7)
    angle = Torso.between(head, towards).angle if rng.random() < 0.5 else rng.normal(0, 0.2)
    return Torso(*Torso(head[0], head[1], height, angle).along(-HEAD), height, angle)


def _random_proposal(scene: Scene, rng: np.random.Generator) -> Proposal:
    height, width = scene.picture.shape[:2]
    size = height * np.exp(rng.uniform(-2.3, -0.3))
    angle = rng.normal(0, 0.3) + np.pi / 2 * rng.choice([0, 0, 0, 1, 2, 3])
    torso = Torso(rng.uniform(0, width), rng.uniform(0, height), size, angle)
    return Proposal(torso, _RANDOM_SCORE * rng.random())


def _scaled(torso: Torso, scale: float) -> Torso:
    x, y = ((place + 0.5) * scale - 0.5 for place in torso[:2])
    return Torso(x, y, torso.height * scale, torso.angle)
