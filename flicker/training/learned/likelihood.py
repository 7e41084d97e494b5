"""The loss of the network and MODEC together."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import smooth_l1_loss

from flicker.features.verdict import AWAY, PERSON, SHOWS, TORSO
from flicker.modec.trees import ARM_PARTS
from flicker.training.learned.modec import TorchModec
from flicker.training.learned.network import unpacked

#: The modes a side that are summed over: the labelled one, the cascade's likeliest rivals and one
#: at random.
_TRIED = 5
#: How far a label is spread over its neighbours, in cells, and how far an arm is from its mode.
_LABEL_SPREAD, _FINE_SPREAD, _MODE_SPREAD = 0.6, 0.9, 1.0
#: What each part counts for: nose, midpoint, shoulder, and so on to the wrist; hip and eye.
_PART_WEIGHTS = (0.3, 0.1, 0.6, 0.3, 1.0, 0.3, 1.2, 0.4, 0.3)
_OUTSIDE_WEIGHT = 0.8
_SHARED, _FINE, _MODE, _CASCADE, _PRESENCE = 0.3, 0.3, 0.3, 0.4, 0.5
_PERSON, _AWAY, _SHOWS, _TORSO_WEIGHTS = 5.0, 2.0, 0.3, (4.0, 4.0, 4.0, 2.5, 2.5)


class Likelihood(nn.Module):
    """The negative log-likelihood of each labelled joint under its marginal, and of the mode.

    A joint without a label is summed out. Smaller terms train the cascade, the presence filters,
    the fine channels, and the shared filters where a label lies outside the windows tried.
    The verifier learns from every crop, those that can't be parsed included.
    """

    def __init__(self, network: nn.Module, modec: TorchModec) -> None:
        super().__init__()
        self.network, self.modec = network, modec

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        maps, fine, *verdict = self.network(batch["picture"].permute(0, 3, 1, 2).float())
        with torch.autocast(maps.device.type, enabled=False):
            losses = self._loss(maps, fine, batch).sum(1) * batch["parsed"]
            if verdict:
                losses = losses + _verifier_loss(verdict[0], batch)
            return losses.mean()

    def _loss(self, maps: Tensor, fine: Tensor, batch: dict[str, Tensor]) -> Tensor:
        maps, fine = maps.permute(0, 1, 4, 2, 3).contiguous(), unpacked(fine)
        modec, cells, present = self.modec, maps.shape[-1], batch["present"]
        known = ~batch["parts"].isnan().any(-1)
        parts = batch["parts"].nan_to_num()
        importance = parts.new_tensor(_PART_WEIGHTS)
        weights = importance * known * ((parts > -0.5) & (parts < cells - 0.5)).all(-1)
        weights = weights * torch.where(present == 1, 1, _OUTSIDE_WEIGHT)

        away = (parts[:, :, None] - modec.means).square().sum(-1) * known[:, :, None]
        fits = -away[..., ARM_PARTS].sum(-1) / (2 * _MODE_SPREAD**2)
        fits = fits - fits.amax(2, keepdim=True)
        cascade, mode_scores = modec.mode_scores(maps)
        ranks = cascade.detach() + batch["noise"]
        labelled = (fits + 0.01 * cascade.detach()).argmax(2, keepdim=True)
        ranks = ranks.scatter(2, labelled, torch.inf)
        modes = ranks.topk(min(_TRIED, ranks.shape[2])).indices
        beliefs = modec(maps, modes, mode_scores)

        flat, labels = maps.flatten(3), _spread(parts, cells, _LABEL_SPREAD)
        shared = (modec.shared_filters @ flat).log_softmax(3)
        misses = -(labels * ((beliefs.parts + 1e-6).log() + _SHARED * shared)).sum(3)
        fine_labels = _spread(2 * parts[:, :, ARM_PARTS] + 0.5, 2 * cells, _FINE_SPREAD)
        fine_misses = -(fine_labels * fine.flatten(3).log_softmax(3)).sum(3)
        under = beliefs.parts.detach() @ flat.mT
        logits = (under * modec.presence[:, :-1]).sum(3) + modec.presence[:, -1]
        absences = _where_known(logits, present)
        return (
            (weights * misses + _PRESENCE * importance * absences).sum(2)
            + _FINE * (weights[..., ARM_PARTS] * fine_misses).sum(2)
            - _MODE * (beliefs.modes + fits.gather(2, modes)).logsumexp(2)
            - _CASCADE * (cascade.log_softmax(2) + fits).logsumexp(2)
        )


def _where_known(logits: Tensor, truths: Tensor) -> Tensor:
    """Cross-entropy, and 0 where the truth is NaN."""
    return cross_entropy(logits, truths.nan_to_num(), reduction="none") * ~truths.isnan()


def _verifier_loss(verdict: Tensor, batch: dict[str, Tensor]) -> Tensor:
    errors = smooth_l1_loss(verdict[:, TORSO], batch["torso"], reduction="none", beta=0.05)
    errors = errors * errors.new_tensor(_TORSO_WEIGHTS)
    views = _where_known(verdict[:, SHOWS], batch["shows"]).sum(1) * _SHOWS * batch["parsed"]
    return (
        _PERSON * _where_known(verdict[:, PERSON], batch["person"])
        + _AWAY * _where_known(verdict[:, AWAY], batch["away"])
        + errors.sum(1) * batch["torso_weight"]
        + views
    )


def _spread(points: Tensor, cells: int, spread: float) -> Tensor:
    """A Gaussian around each point (... x 2), over the cells in row order."""
    steps = torch.arange(cells, device=points.device)
    x, y = (-((steps - points[..., None]) ** 2) / (2 * spread**2)).softmax(-1).unbind(-2)
    return (y[..., :, None] * x[..., None, :]).flatten(-2)
