"""The learned models without MODEC: each joint at the peak of its own heat map."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from flicker.estimation.model import Model
from flicker.estimation.parsers.transformer import TransformerModel
from flicker.features.transformer import CHANNEL_JOINTS
from flicker.modec.cascade import Cascade
from flicker.modec.model import Modec, ModeScorer
from flicker.modec.whole_body import WholeBodyModec
from flicker.poses import Array


def without_modec(model: Model) -> Model:
    """The same network, with one mode that has no springs and whose windows are the whole maps.

    A part's heat map is its own channel for `large`, and the modes' mean filter for `default`.
    """
    if not isinstance(model, TransformerModel):
        single = _independent(model.modec, model.modec.filters[:, :, 0, 0].mean(0))
        return replace(model, modec=single, cascade=Cascade(single.mode_scorer, 0))
    channels = np.array([*CHANNEL_JOINTS, *"-" * 99])[: model.modec.filters.shape[-1]]
    modecs = [
        _independent(modec, np.array(tree.names)[:, None] == channels)
        for modec, tree in model.body.trees
    ]
    return replace(model, body=WholeBodyModec(*modecs))


def _independent(modec: Modec, filters: Array) -> Modec:
    shapes, scorer = modec.shapes, modec.mode_scorer
    return Modec(
        shapes=replace(shapes, means=shapes.means[:1], span=shapes.cells),
        filters=np.ascontiguousarray(filters[None, :, None, None], np.float32),
        springs=np.full_like(modec.springs[:1], 1e-6),
        anchors=np.full_like(modec.anchors[:1], 1e-6),
        mode_scorer=ModeScorer(scorer.region, scorer.weights[:1], np.zeros(1, np.float32)),
        compatibility=modec.compatibility[:1, :1],
    )
