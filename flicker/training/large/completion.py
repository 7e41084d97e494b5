"""From a trained transformer to a whole model: its confidences, and its rescoring of people."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from flicker.datasets import Person
from flicker.detection.builtin import Proposal, TorsoDetector
from flicker.estimation.clip import Clip
from flicker.estimation.following import FollowingSettings
from flicker.estimation.parsers.transformer import (
    Rescoring,
    TransformerModel,
    framing_of,
)
from flicker.estimation.parsers.verifying import VerifyingModel
from flicker.estimation.readout import VisibilityReadout, back_view
from flicker.features.pyramid import Pyramid
from flicker.features.transformer import GRID, TransformerNetwork
from flicker.logits import to_logit
from flicker.modec.whole_body import WholeBodyModec
from flicker.poses import Array, Torso
from flicker.skeleton import WHOLE_BODY, WRISTS
from flicker.training.negatives import is_false, is_near_a_person
from flicker.training.pose.readout import Examined, examine, fit_logistic, fit_visibility_readout
from flicker.training.scenes import Scene, SceneFile
from flicker.training.threads import in_threads

#: Chosen on validation people: the cascades' alpha, the doubt from which a person gets a mirrored
#: pass, and the lowest first-stage evidence that the transformer is run for.
_ALPHA, _MIN_DOUBT, _MIN_FIRST = 0.5, 0.4, -2.0
#: Mining verifies at most this many proposals of a picture, down to this evidence.
_MINED_PROPOSALS, _MINED_EVIDENCE = 6, -3.5
#: The most validation pictures that the rescoring is fitted on.
_MAX_SCENES = 1200
#: The confidences are fitted on this many views of up to this many people of each dataset.
_VIEWS, _MAX_PEOPLE = 3, 320
#: With fewer true or false candidates than this, the first stage's score stands.
_FEWEST_CANDIDATES = 10


def first_stage_mistakes(model: VerifyingModel) -> Callable[[Scene, object], list[Proposal]]:
    """A function from a scene to its false proposals, as the first stage frames and scores them."""
    detector, parser, calibration = TorsoDetector(), model.parser(refine=False), model.calibration
    wanted = to_logit(detector.threshold) + _MINED_EVIDENCE

    def mine(scene: Scene, _: object) -> list[Proposal]:
        picture, found = Pyramid.of(scene.picture), []
        for torso, score in detector.propose(picture, thorough=False)[:_MINED_PROPOSALS]:
            lowest = calibration.min_person_logit(score, wanted)
            if (verified := parser.verify(picture, torso, lowest)).person >= lowest:
                framing = framing_of(verified.parse(picture, False))
                found.append(Proposal(framing, calibration.verified_score(score, verified.person)))
        false = (each for each in found if is_false(scene, each.torso))
        return sorted(false, key=lambda proposal: -proposal.score)

    return mine


def completed(
    network: TransformerNetwork,
    body: WholeBodyModec,
    first_stage: VerifyingModel,
    validation: Sequence[Person],
    scenes: Sequence[SceneFile],
    seed: int,
    progress: bool,
) -> TransformerModel:
    """The whole model, with what remains fitted on the validation people and pictures."""
    model = TransformerModel(
        skeleton=WHOLE_BODY,
        grid=GRID,
        first_stage=first_stage,
        network=network,
        body=body,
        alpha=_ALPHA,
        min_doubt=_MIN_DOUBT,
        readout=VisibilityReadout.blank(len(WHOLE_BODY)),
        rescoring=Rescoring(_MIN_FIRST, 1, 0, 0),
    )
    parser = model.parser()

    def estimate(picture: Pyramid, torso: Torso) -> Examined:
        first = parser.first_stage.parse(picture, torso)
        patch, found, _ = parser.estimate(picture, framing_of(first))
        return Examined(found, patch.crop, patch.shows, back_view(found.joints, GRID))

    views = examine(estimate, _balanced(validation), seed, progress, _VIEWS)
    readout = fit_visibility_readout(views, GRID, strict=WRISTS)
    rescoring = fit_rescoring(judged(model, scenes, progress), TorsoDetector().threshold)
    return replace(model, readout=readout, rescoring=rescoring)


def _balanced(people: Sequence[Person]) -> list[Person]:
    """An even sample of the people in each folder of pictures, so that no dataset dominates.

    A folder whose labellers skipped wrists is left out if there are others. Such labels are noisy,
    and would lower the confidence of right joints.
    """
    folders = defaultdict(list)
    for person in people:
        if person.scored:
            folders[person.picture.parent].append(person)
    careful = [g for g in folders.values() if not any({*WRISTS} & {*p.unknown} for p in g)]
    groups = careful or folders.values()
    return [p for group in groups for p in group[:: len(group) // _MAX_PEOPLE + 1]]


def judged(model: TransformerModel, scenes: Sequence[SceneFile], progress: bool) -> Array:
    """For each surely true or false candidate: its first score's logit, its person logit, truth."""
    parser, detector = model.parser(refine=False), TorsoDetector()

    def rows(file: SceneFile) -> list[tuple[float, float, bool]]:
        scene, found = file.load(), []
        clip = Clip.still(scene.picture)
        for first in parser.candidates(clip, detector)[0]:
            torso = framing_of(first)
            if (is_true := is_near_a_person(scene, torso)) or is_false(scene, torso):
                patch = model.network.cut(clip.picture(0), GRID.around(torso))
                found.append((to_logit(first.score), patch.person, is_true))
        return found

    known = [scene for scene in scenes if scene.boxes is not None]
    known = known[:: len(known) // _MAX_SCENES + 1]
    return np.reshape(
        [x for xs in in_threads(rows, known, "rescoring", progress) for x in xs], (-1, 3)
    )


def fit_rescoring(rows: Array, threshold: float) -> Rescoring:
    """A logistic regression on `judged` candidates, at the first stage's scale and strictness.

    Tracking's settings assume that scale. At the detector's `threshold`, the rescoring accepts as
    many of the false candidates as the first stage alone would in a single picture.
    """
    inputs, true, margin = rows[:, :2], rows[:, 2] > 0, FollowingSettings.still_evidence
    if min(true.sum(), (~true).sum()) < _FEWEST_CANDIDATES:
        return Rescoring(_MIN_FIRST, 1, 0, -margin)
    weights = fit_logistic(inputs, true)[:2]
    weights *= inputs[:, 0].std() / (inputs @ weights).std()
    allowed = int((inputs[~true, 0] >= to_logit(threshold) + margin).sum())
    false = np.sort(inputs[~true] @ weights)[::-1]
    cut = false[max(allowed - 1, 0) : allowed + 1].mean()
    return Rescoring(
        _MIN_FIRST, float(weights[0]), float(weights[1]), to_logit(threshold) - float(cut)
    )
