"""MODEC's sum-product inference in torch, differentiable, on a batch of B people."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d

from flicker.modec.model import MAX_SPRING_COST, Modec, ModeScorer, Region, Shapes
from flicker.poses import Array

_POOL = 4
#: Scales the mode filters' thousand or so inputs, so that they can share the part filters' learning
#: rate.
_REGION_GAIN = 0.1


class Beliefs(NamedTuple):
    """B x 2 x K log-probabilities of the modes tried, and B x 2 x P x cells^2 marginals."""

    modes: Tensor
    parts: Tensor


class TorchModec(nn.Module):
    """MODEC with 1 x 1 part filters. Each is a filter that all modes share plus the mode's own."""

    means: Tensor
    centres: Tensor
    windows: Tensor

    def __init__(self, shapes: Shapes, channels: int) -> None:
        super().__init__()
        self.shapes = shapes
        modes, parts, _ = shapes.means.shape
        pooled = shapes.cells // _POOL
        self.region = Region(0, 0, pooled, pooled, _POOL, 0, channels)
        self.shared_filters = nn.Parameter(torch.eye(parts, channels))
        self.own_filters = nn.Parameter(torch.zeros(modes, parts, channels))
        self.presence = nn.Parameter(torch.zeros(parts, channels + 1))
        self.log_springs = nn.Parameter(torch.full((modes, parts, 2), -2.5))
        self.log_anchors = nn.Parameter(torch.full((modes, parts, 2), -4.0))
        self.compatibility = nn.Parameter(torch.zeros(modes, modes))
        # A mode's score is added to the cascade's, which keeps the unsampled modes' scores low.
        self.cascade = nn.Parameter(torch.zeros(modes, self.region.size + 1))
        self.mode_filters = nn.Parameter(torch.zeros(modes, self.region.size + 1))
        x, y = (shapes.origins[..., None] + np.arange(shapes.span)).transpose(2, 0, 1, 3)
        windows = (y[..., :, None] * shapes.cells + x[..., None, :]).reshape(modes, parts, -1)
        self.register_buffer("means", torch.tensor(shapes.means, dtype=torch.float32))
        self.register_buffer("centres", torch.tensor(shapes.centres))
        self.register_buffer("windows", torch.tensor(windows))

    def mode_scores(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        """The cascade's and the modes' scores (B x 2 x M) on maps of B x 2 x C x cells x cells."""
        pooled = avg_pool2d(maps.flatten(0, 1), _POOL).permute(0, 2, 3, 1) * _REGION_GAIN
        pooled = pooled.reshape(len(maps), 2, -1)
        cascade, own = (pooled @ w[:, :-1].T + w[:, -1] for w in (self.cascade, self.mode_filters))
        return cascade, cascade + own

    def forward(self, maps: Tensor, modes: Tensor, mode_scores: Tensor) -> Beliefs:
        """Sum over the layouts of the given modes (B x 2 x K) and over pairs of them."""
        flat, windows = maps.flatten(3), self.windows[modes]
        filters = (self.shared_filters + self.own_filters[modes]).flatten(2, 3)
        scores = (filters @ flat).view(*windows.shape[:4], -1).gather(4, windows)
        totals, marginals = self._pass_messages(scores.unflatten(4, [self.shapes.span] * 2), modes)
        totals = totals + mode_scores.gather(2, modes)
        compatibility = self.compatibility + self.compatibility.T
        pairs = compatibility[modes[:, 0, :, None], modes[:, 1, None, :]]
        pairs = pairs + totals[:, 0, :, None] + totals[:, 1, None, :]
        probabilities = torch.stack([pairs.logsumexp(2), pairs.logsumexp(1)], 1).log_softmax(2)
        weighted = (marginals.flatten(4) * probabilities.exp()[..., None, None]).transpose(2, 3)
        mixed = flat.new_zeros(*weighted.shape[:3], flat.shape[3])
        cells = windows.transpose(2, 3).flatten(3)
        return Beliefs(probabilities, mixed.scatter_add(3, cells, weighted.flatten(3)))

    def _pass_messages(self, scores: Tensor, modes: Tensor) -> tuple[Tensor, Tensor]:
        """Each tree's log partition function, and its parts' marginals in their windows."""
        parents = self.shapes.parents.tolist()
        steps = torch.arange(self.shapes.span, device=scores.device)
        centres = self.centres[modes]
        pull = self.log_anchors[modes].exp()[..., None] * (steps - centres[..., None]) ** 2
        scores = scores - (pull[..., 1, :, None] + pull[..., 0, None, :])
        peaks = scores.detach().amax((4, 5), keepdim=True)
        beliefs, totals = list((scores - peaks).exp().unbind(3)), peaks.sum((3, 4, 5))
        shifts = self.centres - self.centres[:, [0, *parents[1:]]]
        stretch = (steps - steps[:, None] - shifts[..., None, None]) ** 2
        costs = (self.log_springs.exp()[..., None, None] * stretch).clamp(max=MAX_SPRING_COST)
        links = [(x[modes], y[modes]) for x, y in (k.unbind(1) for k in (-costs).exp().unbind(1))]
        messages = {}
        for p in reversed(range(len(parents))):
            mass = beliefs[p].sum((3, 4), keepdim=True)
            beliefs[p], totals = beliefs[p] / mass, totals + mass.log()[..., 0, 0]
            if p:
                messages[p] = links[p][1] @ beliefs[p] @ links[p][0].mT
                beliefs[parents[p]] = beliefs[parents[p]] * messages[p]
        for p in range(1, len(parents)):
            rest = beliefs[parents[p]] / messages[p]
            beliefs[p] = beliefs[p] * (links[p][1].mT @ rest @ links[p][0])
        return totals, torch.stack(beliefs, 3)

    def to_model(self) -> tuple[Modec, ModeScorer, Array]:
        """The weights as inference reads them, the linear cascade and the presence filters."""

        def array(tensor: Tensor) -> Array:
            return np.ascontiguousarray(tensor.detach().cpu().numpy())

        def scorer(weights: Tensor) -> ModeScorer:
            return ModeScorer(
                self.region, array(weights[:, :-1] * _REGION_GAIN), array(weights[:, -1])
            )

        modec = Modec(
            self.shapes,
            array((self.shared_filters + self.own_filters)[:, :, None, None]),
            array(self.log_springs.exp()),
            array(self.log_anchors.exp()),
            scorer(self.cascade + self.mode_filters),
            array(self.compatibility + self.compatibility.T),
        )
        return modec, scorer(self.cascade), array(self.presence)

    @classmethod
    def of(cls, modec: Modec, cascade: ModeScorer, presence: Array) -> TorchModec:
        """The inverse of `to_model`."""

        def weights(scorer: ModeScorer) -> Array:
            return np.column_stack([scorer.weights / _REGION_GAIN, scorer.biases])

        trainable, filters = cls(modec.shapes, modec.filters.shape[-1]), modec.filters[:, :, 0, 0]
        arrays = {
            "shared_filters": filters.mean(0),
            "own_filters": filters - filters.mean(0),
            "presence": presence,
            "log_springs": np.log(modec.springs),
            "log_anchors": np.log(modec.anchors),
            "compatibility": modec.compatibility / 2,
            "cascade": weights(cascade),
            "mode_filters": weights(modec.mode_scorer) - weights(cascade),
        }
        trainable.load_state_dict({k: torch.tensor(v) for k, v in arrays.items()}, strict=False)
        return trainable
