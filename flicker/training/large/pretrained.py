"""Loading DINOv2's published weights (Oquab et al., 2023; Apache 2.0) from the model hub."""

from __future__ import annotations

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn.functional import interpolate

from flicker.errors import FlickerError, reason
from flicker.training.large.network import COLUMNS, ROWS, STAGES, WIDTH, Transformer

REPOSITORY = "facebook/dinov2-small"
#: The layers of a block here, and their published names.
_LAYERS = {
    "norm1": "norm1",
    "norm2": "norm2",
    "out": "attention.output.dense",
    "fc1": "mlp.fc1",
    "fc2": "mlp.fc2",
}


def pretrained() -> Transformer:
    """A network with DINOv2's embedding and blocks, and a new head."""
    try:
        published = load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
    except Exception as error:  # the hub's errors have the bases of whatever it downloads with
        raise FlickerError(f"{REPOSITORY}: can't download it ({reason(error)})") from error
    positions = published["embeddings.position_embeddings"][0]
    side = round((len(positions) - 1) ** 0.5)
    table = positions[1:].T.reshape(1, WIDTH, side, side)
    embedding = "embeddings.patch_embeddings.projection"
    weights = {
        "embedding.weight": published[f"{embedding}.weight"].permute(0, 2, 3, 1).flatten(1),
        "embedding.bias": published[f"{embedding}.bias"],
        "class_token": published["embeddings.cls_token"][0] + positions[0],
        "positions": interpolate(table, (ROWS, COLUMNS), mode="bicubic")[0].flatten(1).T,
    }
    blocks = [f"stages.{s}.blocks.{b}" for s, (count, _) in enumerate(STAGES) for b in range(count)]
    for number, block in enumerate(blocks):
        source = f"encoder.layer.{number}"
        for kind in ("weight", "bias"):
            for ours, theirs in _LAYERS.items():
                weights[f"{block}.{ours}.{kind}"] = published[f"{source}.{theirs}.{kind}"]
            names = (f"{source}.attention.attention.{n}.{kind}" for n in ("query", "key", "value"))
            weights[f"{block}.qkv.{kind}"] = torch.cat([published[name] for name in names])
        for half in (1, 2):
            weights[f"{block}.scale{half}"] = published[f"{source}.layer_scale{half}.lambda1"]
    network = Transformer()
    network.load_state_dict(network.state_dict() | weights)
    return network
