"""Loading a model of the `default` recipe to train it further."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from flicker.errors import FlickerError
from flicker.estimation.model_file import load_model, read_trainable
from flicker.estimation.parsers.channels import ChannelModel
from flicker.estimation.parsers.verifying import VerifyingModel
from flicker.files import StrPath
from flicker.modec.model import ModeScorer
from flicker.records import under
from flicker.training.networks.older_files import weights_by_node_names


class Start(NamedTuple):
    """A model, with the extra weights that its file keeps for fine-tuning.

    Attributes:
        weights: The network's, by name, with batch normalisation folded in.
        cascade: The linear scorer that chooses the modes to sum over in training.
    """

    model: ChannelModel | VerifyingModel
    weights: dict[str, Tensor]
    cascade: ModeScorer


def load_start(name: StrPath) -> Start:
    """Read a shipped model or a model file of any version."""
    model, stored = load_model(name), read_trainable(name)
    if not isinstance(model, ChannelModel | VerifyingModel):
        raise FlickerError(f"{name}: only a model of the default or large recipe can be fine-tuned")
    if "cascade/weights" not in stored:
        raise FlickerError(f"{name}: has no weights to train on")
    if "onnx" in stored:  # versions 1 and 2
        weights = weights_by_node_names(stored["onnx"].tobytes())
    else:
        weights = {key: torch.tensor(a).float() for key, a in under("network/", stored).items()}
    cascade = ModeScorer(model.modec.mode_scorer.region, **under("cascade/", stored))
    return Start(model, weights, cascade)
