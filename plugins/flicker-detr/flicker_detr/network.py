"""DETR's weights, loaded into transformers' own ResNet so that timm isn't needed."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig
from transformers.utils import logging

Floats: TypeAlias = NDArray[np.float32]


def _backbone_names() -> dict[str, str]:
    """Patterns of timm's names for ResNet-50's layers, and transformers' names for them."""
    names = {}
    for position, (short, kind) in enumerate((("conv", "convolution"), ("bn", "normalization"))):
        names[rf"model\.{short}1\."] = f"model.embedder.embedder.{kind}."
        for stage in range(4):
            old, new = rf"model\.layer{stage + 1}", f"model.encoder.stages.{stage}.layers"
            names[rf"{old}\.0\.downsample\.{position}\."] = f"{new}.0.shortcut.{kind}."
            for layer in range(3):
                names[rf"{old}\.(\d)\.{short}{layer + 1}\."] = rf"{new}.\1.layer.{layer}.{kind}."
    return names


class Detr:
    """The network, ready to run."""

    def __init__(self, model: str) -> None:
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        config = DetrConfig.from_pretrained(model)
        config.backbone_config = ResNetConfig(out_features=["stage4"])
        self._model, report = DetrForObjectDetection.from_pretrained(
            model,
            config=config,
            key_mapping=_backbone_names(),
            use_safetensors=True,
            output_loading_info=True,
        )
        if report["missing_keys"]:
            raise ValueError(f"{model} is not a DETR on ResNet-50")
        self._person = config.label2id["person"]

    def __call__(self, pixels: Floats) -> tuple[Floats, Floats, Floats]:
        """Each query's normalised centre and size, and its probability of being a person."""
        with torch.inference_mode():
            output = self._model(pixel_values=torch.from_numpy(pixels).permute(2, 0, 1)[None])
        boxes, probabilities = output.pred_boxes[0].float(), output.logits[0].float().softmax(1)
        return boxes[:, :2].numpy(), boxes[:, 2:].numpy(), probabilities[:, self._person].numpy()
