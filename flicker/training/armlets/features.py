"""Fitting what the paper's features need: the generic skin mixture and the poselets."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans

from flicker.armlets.context import SPAN, Poselets, first_cell
from flicker.armlets.features import ArmFeatures, face
from flicker.datasets import Person
from flicker.errors import FlickerError
from flicker.features import hog
from flicker.features.colour import half_size_lab
from flicker.features.crop import Grid
from flicker.features.patch import HogPatch
from flicker.features.skin import Mixture
from flicker.poses import Array, box_centre, torso_of
from flicker.skeleton import EYES, HIPS, NOSE, SHOULDERS, UPPER_BODY
from flicker.training.armlets.svm import Filter, Stored, fit_svm
from flicker.training.modec.examples import with_nose
from flicker.training.pose.readout import fit_logistic
from flicker.training.threads import in_threads
from flicker.training.views import observe

#: The groups of poselets: head, shoulders and torso. Each has the joints that its filters are
#: centred on, the joints that are clustered, and the weight of its vote for the nose's position.
_GROUPS = (
    ([NOSE], [NOSE, *EYES, *SHOULDERS], 1.0),
    (SHOULDERS, [NOSE, *SHOULDERS], 0.05),
    (SHOULDERS + HIPS, SHOULDERS + HIPS, 0.0),
)
#: The poselets in a group, the side of a filter, and the SVM's C for positives and negatives.
_PER_GROUP, _SIZE, _COSTS = 10, 9, (0.02, 0.005)
_MAX_PEOPLE, _FACE_PIXELS, _SKIN_ROUNDS = 8000, 20, 25
#: Faces with less chroma than this are from black-and-white pictures.
_MIN_CHROMA = 5


def fit_arm_features(
    people: Sequence[Person], grid: Grid, seed: int, progress: bool
) -> ArmFeatures:
    """Learn skin from the labelled faces, and 30 poselets from HOG."""
    rng = np.random.default_rng(seed)
    people = [people[row] for row in sorted(rng.permutation(len(people))[:_MAX_PEOPLE])]
    shape = (2 * len(people), grid.cells, grid.cells, hog.CHANNELS)
    stored, joints = (
        Stored(np.empty(shape, np.int8), 1 / 200),
        np.empty((shape[0], len(UPPER_BODY), 2)),
    )

    def collect(row: int) -> Array:
        (seen,) = observe(people[row], grid, 1, seed, HogPatch.cut)
        stored.steps[2 * row : 2 * row + 2] = stored.quantised(np.stack(seen.patch.sides))
        joints[2 * row : 2 * row + 2] = seen.joints, grid.mirror(seen.joints[UPPER_BODY.mirrored])
        if np.isnan(seen.joints[[NOSE, *EYES]]).any():
            return np.empty((3, 0), np.float32)
        colours = face(half_size_lab(seen.patch.planes), seen.joints[NOSE], grid)
        coloured = np.hypot(*colours[1:].mean(1)) > _MIN_CHROMA
        return colours[:, :: colours.shape[1] // _FACE_PIXELS or 1] if coloured else colours[:, :0]

    colours = np.hstack(list(in_threads(collect, range(len(people)), "faces", progress)))
    if not colours.size:
        raise FlickerError("no face in colour has its nose and eyes labelled, to learn skin from")
    skin = Mixture.fit(np.ascontiguousarray(colours), _SKIN_ROUNDS)
    return ArmFeatures(skin, fit_poselets(stored, joints, grid, seed, progress))


def fit_poselets(stored: Stored, joints: Array, grid: Grid, seed: int, progress: bool) -> Poselets:
    """Cluster each group's joints, and train an SVM per cluster against others and shifts."""
    faceless = np.isnan(joints[:, NOSE, 0])
    joints = np.stack([with_nose(pose) for pose in joints])
    joints = np.where(np.isnan(joints), joints[:, [NOSE]], joints)
    torsos, jobs = box_centre(torso_of(joints)), []
    for centred_on, described, trust in _GROUPS:
        anchors = joints[:, centred_on].mean(1)
        shapes = (joints[:, described] - anchors[:, None]).reshape(len(joints), -1)
        shapes = np.column_stack([shapes, 3 * faceless])
        clusters = KMeans(_PER_GROUP, n_init=3, random_state=seed).fit(shapes)
        apart = clusters.transform(shapes)
        for cluster in np.unique(clusters.labels_):
            members = clusters.labels_ == cluster
            unlike = apart[:, cluster] > 2 * np.median(apart[members, cluster])
            jobs.append((anchors.round().astype(int), members, unlike & ~members, trust))

    def fit(number: int) -> tuple[Array, float, Array, Array, float]:
        anchors, members, unlike, trust = jobs[number]
        rng, windows = (
            np.random.default_rng([seed, number]),
            np.column_stack([range(len(joints)), anchors]),
        )
        shifted = windows + np.pad(shifts(len(windows), 2, 5, rng), ((0, 0), (1, 0)))
        blank = Filter(np.zeros((_SIZE, _SIZE, hog.CHANNELS)), -1)
        negatives = np.vstack([windows[unlike], shifted])
        found = fit_svm(stored, windows[members], negatives, blank, _COSTS, rng)
        offset = np.round((anchors - torsos)[members].mean(0)).astype(int)
        slope, bias = _calibration(stored, found, offset, anchors, members, grid, rng)
        nose = (joints[:, NOSE] - anchors)[members].mean(0) + offset
        trust *= 1 - faceless[members].mean()
        return slope * found.weights, slope * found.bias + bias, offset - _SIZE // 2, nose, trust

    filters, *others = zip(*in_threads(fit, range(len(jobs)), "poselets", progress), strict=True)
    return Poselets(np.stack(filters).astype(np.float32), *map(np.array, others))


def shifts(count: int, min_length: float, max_step: int, rng: np.random.Generator) -> Array:
    """Random integer offsets (count x 2) of at least `min_length`, up to `max_step` per axis."""
    offsets = np.indices((2 * max_step + 1,) * 2).reshape(2, -1).T - max_step
    return np.asarray(rng.choice(offsets[np.hypot(*offsets.T) >= min_length], count))


def _calibration(
    stored: Stored,
    found: Filter,
    offset: Array,
    anchors: Array,
    members: Array,
    grid: Grid,
    rng: np.random.Generator,
) -> Array:
    """The slope and the bias that turn a poselet's score into a logit.

    Half of the sample is drawn from the poselet's members, so that rare poselets get activations as
    strong as common ones.
    """
    rows = np.concatenate([rng.choice(np.flatnonzero(members), 150), rng.choice(len(members), 150)])
    origin = first_cell(grid) + offset
    corner = origin[None] - _SIZE // 2
    scores = np.array([stored.scores(row, found.weights[None], corner, SPAN)[0] for row in rows])
    cells = np.indices((SPAN, SPAN))[::-1].transpose(1, 2, 0) + origin
    near = np.abs(cells - anchors[rows, None, None]).sum(-1) <= 1
    return fit_logistic(
        scores.reshape(-1, 1) + found.bias, (near & members[rows, None, None]).ravel()
    )
