"""The verifier's hard negatives: where following takes a wrong crop, if `large` sees nobody."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from flicker.detection.builtin import Proposal, TorsoDetector
from flicker.estimation.model_file import load_model
from flicker.estimation.parsers.transformer import TransformerModel
from flicker.estimation.verification import Verifier
from flicker.features.pyramid import Pyramid
from flicker.logits import sigmoid
from flicker.poses import Torso
from flicker.training.negatives import is_false, is_unexplained, torso_on_limb
from flicker.training.people import framing, spines
from flicker.training.scenes import Scene

#: In each picture, following starts from this many proposals and from this many people's limbs.
_PROPOSALS, _LIMBS = 6, 2
#: A crop is moved this many times, while its person logit is at least `_HOPELESS`.
_MOVES, _HOPELESS = 2, -3.0
#: Below this person logit of the verifier, a crop is no person unless the labels allow it.
_DOUBTFUL = -1.0
#: `large`'s person logit must be under the first where the labels say that a torso is false, and
#: under the second where they only have nobody there.
_VETO, _NOBODY = 2.0, -1.0
#: In pixels: the smallest torso whose limbs are tried.
_MIN_TORSO = 40


def shipped_large() -> TransformerModel:
    """The teacher."""
    model = load_model("large")
    assert isinstance(model, TransformerModel)
    return model


class Miner:
    """Finds the crops of nobody that a verifier likes best.

    Following moves a crop to where the verifier puts the torso, so a weak proposal can end on a
    lamp or a hand that the verifier is sure of. Those ends are the negatives that matter.
    """

    def __init__(self, verifier: Verifier) -> None:
        self._verifier, self._detector, self._teacher = verifier, TorsoDetector(), shipped_large()

    def __call__(self, scene: Scene, rng: np.random.Generator) -> Iterator[Proposal]:
        """A scene's negatives with the verifier's scores, best first. They are judged lazily."""
        picture = Pyramid.of(scene.picture)
        starts = [each.torso for each in self._detector.propose(picture, thorough=False)]
        ends = []
        for start in (*starts[:_PROPOSALS], *_on_limbs(scene, rng)):
            if crops := list(self._followed(picture, start, scene)):
                ends.append(max(crops))
        for person, torso in sorted(ends, reverse=True):
            if self._is_nobody(picture, scene, torso, person):
                yield Proposal(torso, sigmoid(person))

    def _followed(
        self, picture: Pyramid, torso: Torso, scene: Scene
    ) -> Iterator[tuple[float, Torso]]:
        """The person logit and the torso of each crop, until one reaches a known person."""
        for _ in range(_MOVES + 1):
            if not is_unexplained(scene, torso):
                return
            verified = self._verifier.verify(picture, torso, math.inf)  # without realigning
            yield verified.person, torso
            if verified.person < _HOPELESS:
                return
            torso = verified.torso

    def _is_nobody(self, picture: Pyramid, scene: Scene, torso: Torso, person: float) -> bool:
        by_labels, teacher = is_false(scene, torso), self._teacher
        if person < _DOUBTFUL:
            return by_labels
        verdict = teacher.network.cut(picture, teacher.grid.around(torso)).person
        return verdict < (_VETO if by_labels else _NOBODY)


def _on_limbs(scene: Scene, rng: np.random.Generator) -> Iterator[Torso]:
    framed = scene.joints[~np.isnan(spines(scene.joints)).any((1, 2))]
    for joints in framed[:_LIMBS]:
        torso = framing(joints)
        if torso.height >= _MIN_TORSO and (false := torso_on_limb(joints, torso, rng)):
            yield false
