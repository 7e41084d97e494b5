"""Finding wrong labels: those that a half-trained network contradicts, in a mirror too."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch.nn.functional import avg_pool2d
from tqdm import tqdm

from flicker.features.pyramid import Pyramid
from flicker.features.transformer import CELL, CROP_HEIGHT, CROP_WIDTH
from flicker.poses import Array
from flicker.skeleton import WHOLE_BODY
from flicker.training.augment import View
from flicker.training.large.cutouts import Cutout
from flicker.training.large.network import Transformer
from flicker.training.large.samples import plain_view
from flicker.training.networks.loop import autocast

_BATCH = 16
#: A pass disputes a label with a peak of this probability that is this many torso heights away.
_MIN_MASS, _FAR = 0.5, 0.35
#: Two passes agree if their peaks are within this many torso heights.
_NEAR = 0.15


def refuted_labels(network: Transformer, people: Sequence[Cutout], progress: bool) -> Array:
    """N x J, the labels that a pass and a mirrored pass both dispute, in favour of one place."""
    refuted = np.zeros((len(people), len(WHOLE_BODY)), bool)
    starts = range(0, len(people), _BATCH)
    for start in tqdm(starts, "labels", disable=None if progress else True):
        batch = people[start : start + _BATCH]
        peaks = _disputing_peaks(network, batch, mirror=False)
        if len(rows := np.flatnonzero(~np.isnan(peaks).all((1, 2)))):
            again = _disputing_peaks(network, [batch[row] for row in rows.tolist()], mirror=True)
            refuted[start + rows] = np.linalg.norm(again - peaks[rows], axis=2) < _NEAR
    return refuted


def without_labels(person: Cutout, refuted: Array) -> Cutout:
    """The person with the refuted joints unknown."""
    if not refuted.any():
        return person
    unknown = tuple(sorted({*person.unknown, *np.flatnonzero(refuted).tolist()}))
    return replace(
        person, joints=np.where(refuted[:, None], np.nan, person.joints), unknown=unknown
    )


def _disputing_peaks(network: Transformer, people: Sequence[Cutout], mirror: bool) -> Array:
    """N x J x 2, the offset in torso heights of each peak that disputes its label, or NaN."""
    stored = [person.stored for person in people]
    views, pictures = (
        [plain_view(t, mirror) for *_, t in stored],
        [Pyramid.of(p) for p, *_ in stored],
    )
    crops = [
        p.warp(v.inverse, CROP_WIDTH, CROP_HEIGHT, p.edges)
        for p, v in zip(pictures, views, strict=True)
    ]
    device = network.places.device
    with torch.no_grad(), autocast(device), torch.compiler.set_stance("force_eager"):
        logits = network(torch.from_numpy(np.stack(crops)).to(device)).heat_maps
    probabilities = logits.flatten(2).softmax(2).view_as(logits)
    mass, cell = (25 * avg_pool2d(probabilities, 5, 1, 2)).flatten(2).cpu().max(2)
    peaks = (np.stack(np.divmod(cell.numpy(), logits.shape[3])[::-1], 2) + 0.5) * CELL / 2 - 0.5
    offsets = []
    for (_, labels, torso), view, found, sure in zip(
        stored, views, peaks, mass.numpy() > _MIN_MASS, strict=True
    ):
        offset = (View(view.inverse).joints(found, WHOLE_BODY) - labels) / torso.height
        in_crop = (abs(view.points(labels) / [CROP_WIDTH, CROP_HEIGHT] - 0.5) < 0.5).all(1)
        disputed = view.sides(sure, WHOLE_BODY) & in_crop & (np.hypot(*offset.T) > _FAR)
        offsets.append(np.where(disputed[:, None], offset, np.nan))
    return np.stack(offsets)
