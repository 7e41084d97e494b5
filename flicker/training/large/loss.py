"""The loss of `large`: heat maps, visibility and presence, and later MODEC on the channels."""

from __future__ import annotations

from typing import cast

import torch
from torch import Tensor, nn

from flicker.features.transformer import (
    BLANK_COLUMNS,
    CELL,
    CHANNEL_JOINTS,
    CHANNELS,
    CROP_HEIGHT,
    CROP_WIDTH,
)
from flicker.modec.model import Shapes
from flicker.modec.trees import HEAD_AND_ARM_TREE, LEG_TREE
from flicker.skeleton import WHOLE_BODY
from flicker.training.large.network import (
    COLUMNS,
    PATCH,
    ROWS,
    Outputs,
    Transformer,
)
from flicker.training.learned.likelihood import gaussians, parse_losses, where_known
from flicker.training.learned.modec import TorchModec

TREES = {"arms": HEAD_AND_ARM_TREE, "legs": LEG_TREE}
#: What each kind of joint counts for. The empty name is a part halfway along a limb.
_IMPORTANCE = {"shoulder": 0.7, "elbow": 1.0, "wrist": 1.2, "hip": 0.5, "knee": 0.9, "ankle": 0.9}
_IMPORTANCE |= {"eye": 0.25, "ear": 0.2, "nose": 0.3, "": 0.15}
#: A joint that is labelled but cut off counts for this much.
_HIDDEN = 0.3
#: The deviation of the Gaussian around a label, in fine cells, in patches and in cells.
_FINE_SPREAD, _COARSE_SPREAD, _PART_SPREAD = 1.0, 0.6, 0.5
#: The weights of the other terms, beside that of the heat maps.
_COARSE, _SHOWS, _PERSON, _MODEC = 0.3, 0.5, 3.0, 0.3


class Loss(nn.Module):
    """A batch's loss. MODEC counts once `with_modec` is set."""

    importance: Tensor

    def __init__(self, network: Transformer, modecs: dict[str, TorchModec]) -> None:
        super().__init__()
        self.network, self.modecs, self.with_modec = network, nn.ModuleDict(modecs), False
        kinds = [name.rpartition("_")[2] for name in WHOLE_BODY.names]
        self.register_buffer("importance", torch.tensor([_IMPORTANCE[kind] for kind in kinds]))

    def modec(self, name: str) -> TorchModec:
        """The MODEC of one of `TREES`."""
        return cast(TorchModec, self.modecs[name])

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        outputs: Outputs = self.network(batch["crop"])
        with torch.autocast(batch["crop"].device.type, enabled=False):
            losses = self._heat_maps(outputs, batch)
            losses += _SHOWS * where_known(outputs.shows, batch["shows"]) @ self.importance
            losses += _PERSON * where_known(outputs.person, batch["person"])
            if self.with_modec:
                maps = outputs.sides.permute(0, 1, 4, 2, 3).contiguous()
                for name in TREES:
                    losses += _MODEC * _modec_loss(self.modec(name), name, maps, batch)
            return losses.mean() / self.importance.sum()

    def _heat_maps(self, outputs: Outputs, batch: dict[str, Tensor]) -> Tensor:
        """The cross-entropy of the fine heat maps, and of the coarse ones that choose tokens."""
        joints, size = batch["joints"], batch["joints"].new_tensor([CROP_WIDTH, CROP_HEIGHT])
        in_crop = ((joints > -4) & (joints < size + 3)).all(2)
        weights = self.importance * in_crop * torch.where(batch["shows"] == 1, 1, _HIDDEN)
        corners = joints.nan_to_num() + 0.5
        fine = gaussians(corners / (CELL / 2) - 0.5, 4 * COLUMNS, 4 * ROWS, _FINE_SPREAD)
        coarse = gaussians(corners / PATCH - 0.5, COLUMNS, ROWS, _COARSE_SPREAD)[:, None]
        fine_losses = -(fine * outputs.heat_maps.flatten(2).log_softmax(2)).sum(2)
        coarse_losses = -(coarse * outputs.coarse.float().log_softmax(3)).sum(3).mean(1)
        return (weights * (fine_losses + _COARSE * coarse_losses)).sum(1)


def _modec_loss(modec: TorchModec, name: str, maps: Tensor, batch: dict[str, Tensor]) -> Tensor:
    tree, parts, cells = TREES[name], batch[f"{name}_parts"], maps.shape[-1]
    first = parts.new_tensor([BLANK_COLUMNS, 0]) - 0.5
    in_crop = ((parts > first) & (parts < cells - 1 - first)).all(-1)
    weights = parts.new_tensor([_IMPORTANCE[each] for each in tree.names]) * in_crop
    weights = weights * torch.where(batch[f"{name}_shows"] == 1, 1, _HIDDEN)
    noise = batch[f"{name}_noise"]
    return parse_losses(modec, tree, maps, parts, weights, noise, _PART_SPREAD)[0].sum(1)


def starting_modecs(shapes: dict[str, Shapes]) -> dict[str, TorchModec]:
    """MODECs whose joints read their own heat maps, and whose midpoints read a channel each."""
    spare, modecs = iter(range(len(CHANNEL_JOINTS), CHANNELS)), {}
    for name, tree in TREES.items():
        modecs[name] = TorchModec(shapes[name], CHANNELS)
        read = [CHANNEL_JOINTS.index(part) if part else next(spare) for part in tree.names]
        modecs[name].shared_filters.data = torch.eye(CHANNELS)[read]
    return modecs
