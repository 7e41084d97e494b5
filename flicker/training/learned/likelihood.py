"""The loss of the network and MODEC together."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import smooth_l1_loss

from flicker.features.verdict import AWAY, PERSON, SHOWS, TORSO
from flicker.modec.trees import ARM_PARTS, ARM_TREE, Tree
from flicker.training.learned.modec import TorchModec
from flicker.training.learned.network import unpacked

#: The loss sums over this many modes of each side: the labelled one, one at random, and others
#: sampled by the cascade's scores.
_SAMPLED_MODES = 5
#: Standard deviations: of a label's Gaussian target in cells and in fine cells, and of an arm's
#: joints around their mode's means.
_LABEL_SPREAD, _FINE_SPREAD, _MODE_SPREAD = 0.6, 0.9, 1.0
#: The loss weight of each part of `ARM_TREE`.
_PART_WEIGHTS = (0.3, 0.1, 0.6, 0.3, 1.0, 0.3, 1.2, 0.4, 0.3)
#: The weight of a part that is labelled but cut off by the frame.
_OUTSIDE_WEIGHT = 0.8
#: The weights of the auxiliary terms, and of the verifier's terms.
_SHARED, _FINE, _MODE, _CASCADE, _PRESENCE = 0.3, 0.3, 0.3, 0.4, 0.5
_PERSON, _AWAY, _SHOWS, _TORSO_WEIGHTS = 5.0, 2.0, 0.3, (4.0, 4.0, 4.0, 2.5, 2.5)


class Likelihood(nn.Module):
    """The negative log-likelihood of each labelled joint under its marginal, and of the mode.

    Unlabelled joints are marginalised out. Auxiliary terms train the cascade, the presence filters
    and the fine channels. Another trains the shared filters on whole maps, since a label can lie
    outside the sampled modes' windows. The verifier is trained on every crop, including negatives
    and those that are too tilted to parse.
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
        parts, importance = batch["parts"], maps.new_tensor(_PART_WEIGHTS)
        weights = importance * ((parts > -0.5) & (parts < cells - 0.5)).all(-1)
        weights = weights * torch.where(present == 1, 1, _OUTSIDE_WEIGHT)
        losses, marginals = parse_losses(
            modec, ARM_TREE, maps, parts, weights, batch["noise"], _LABEL_SPREAD
        )
        fine_places = 2 * parts.nan_to_num()[:, :, ARM_PARTS] + 0.5
        fine_labels = gaussians(fine_places, 2 * cells, 2 * cells, _FINE_SPREAD)
        fine_losses = -(fine_labels * fine.flatten(3).log_softmax(3)).sum(3)
        under = marginals.detach() @ maps.flatten(3).mT
        logits = (under * modec.presence[:, :-1]).sum(3) + modec.presence[:, -1]
        return (
            losses
            + _PRESENCE * (importance * where_known(logits, present)).sum(2)
            + _FINE * (weights[..., ARM_PARTS] * fine_losses).sum(2)
        )


def parse_losses(
    modec: TorchModec,
    tree: Tree,
    maps: Tensor,
    parts: Tensor,
    weights: Tensor,
    noise: Tensor,
    spread: float,
) -> tuple[Tensor, Tensor]:
    """Each side's loss (B x 2) for its parts, its mode and its cascade; and the parts' marginals.

    Args:
        maps: B x 2 x channels x cells x cells.
        parts, weights: B x 2 x P x 2 labels, NaN where unknown, and their B x 2 x P loss weights.
        noise: From `mode_noise`.
        spread: The standard deviation of the Gaussian target around each label, in cells.
    """
    known, parts, cells = ~parts.isnan().any(-1), parts.nan_to_num(), maps.shape[-1]
    distances = (parts[:, :, None] - modec.means).square().sum(-1) * known[:, :, None]
    fits = -distances[..., tree.mode_parts].sum(-1) / (2 * _MODE_SPREAD**2)
    fits = fits - fits.amax(2, keepdim=True)
    cascade, mode_scores = modec.mode_scores(maps)
    labelled = (fits + 0.01 * cascade.detach()).argmax(2, keepdim=True)
    ranks = (cascade.detach() + noise).scatter(2, labelled, torch.inf)
    modes = ranks.topk(min(_SAMPLED_MODES, ranks.shape[2])).indices
    beliefs = modec(maps, modes, mode_scores)
    shared = (modec.shared_filters @ maps.flatten(3)).log_softmax(3)
    labels = gaussians(parts, cells, cells, spread)
    misses = -(labels * ((beliefs.parts + 1e-6).log() + _SHARED * shared)).sum(3)
    losses = (
        (weights * misses).sum(2)
        - _MODE * (beliefs.modes + fits.gather(2, modes)).logsumexp(2)
        - _CASCADE * (cascade.log_softmax(2) + fits).logsumexp(2)
    )
    return losses, beliefs.parts


def where_known(logits: Tensor, truths: Tensor) -> Tensor:
    """Binary cross-entropy, masked to 0 where the target is NaN."""
    return cross_entropy(logits, truths.nan_to_num(), reduction="none") * ~truths.isnan()


def _verifier_loss(verdict: Tensor, batch: dict[str, Tensor]) -> Tensor:
    errors = smooth_l1_loss(verdict[:, TORSO], batch["torso"], reduction="none", beta=0.05)
    errors = errors * errors.new_tensor(_TORSO_WEIGHTS)
    views = where_known(verdict[:, SHOWS], batch["shows"]).sum(1) * _SHOWS * batch["parsed"]
    return (
        _PERSON * where_known(verdict[:, PERSON], batch["person"])
        + _AWAY * where_known(verdict[:, AWAY], batch["away"])
        + errors.sum(1) * batch["torso_weight"]
        + views
    )


def gaussians(points: Tensor, columns: int, rows: int, spread: float) -> Tensor:
    """A normalised Gaussian heat map around each point (... x 2), flattened in row order."""
    x, y = (
        (
            -((torch.arange(count, device=points.device) - places[..., None]) ** 2)
            / (2 * spread**2)
        ).softmax(-1)
        for count, places in zip((columns, rows), points.unbind(-1), strict=True)
    )
    return (y[..., :, None] * x[..., None, :]).flatten(-2)
