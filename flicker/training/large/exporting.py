"""The trained transformer as an 8-bit ONNX network, and back.

The exported network reads one crop. It leaves out the tokens outside the picture instead of masking
them, and its blocks use onnxruntime's fused attention and 8-bit matrix products. Its arrays keep
their names in the module, so the file that runs is also the one to fine-tune from.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from flicker.features.network import Network
from flicker.features.transformer import CROP_HEIGHT, CROP_WIDTH, TransformerNetwork
from flicker.training.large.network import ARCHITECTURE, HEADS, WIDTH, Attention, Transformer
from flicker.training.networks.layers import to_onnx
from flicker.training.networks.streamlining import SEVEN_BITS

_OUTPUTS = ("sides", "detail", "shows", "person")


class _Product(torch.autograd.Function):
    """A matrix product whose input is quantised to 8 bits as it runs."""

    @staticmethod
    def forward(_: Any, rows: Tensor, steps: Tensor, scales: Tensor, bias: Tensor) -> Tensor:
        return rows @ (steps * scales) + bias

    @staticmethod
    def symbolic(graph: Any, rows: Any, steps: Any, scales: Any, bias: Any) -> Any:
        zero = graph.op("Constant", value_t=torch.tensor(0, dtype=torch.int8))
        product = graph.op("com.microsoft::DynamicQuantizeMatMul", rows, steps, scales, zero, bias)
        return product.setType(rows.type().with_sizes([1, None, bias.type().sizes()[0]]))


class _QuantisedLinear(nn.Module):
    """A linear layer with integer weights, `steps`, and one scale for each output."""

    steps: Tensor
    scales: Tensor

    def __init__(self, layer: nn.Linear, dither: bool) -> None:
        super().__init__()
        scales = layer.weight.detach().abs().amax(1).clamp(min=1e-12) / SEVEN_BITS
        steps = layer.weight.detach().T / scales
        if dither:
            steps += torch.rand(steps.shape, generator=torch.Generator().manual_seed(0)) - 0.5
        whole = steps.round().clamp(-SEVEN_BITS, SEVEN_BITS)
        self.register_buffer("steps", whole.to(torch.int8).contiguous())
        self.register_buffer("scales", scales)
        self.bias = layer.bias

    def forward(self, rows: Tensor) -> Tensor:
        product: Tensor = _Product.apply(rows, self.steps, self.scales, self.bias)  # type: ignore[no-untyped-call]
        return product


class _Fused(torch.autograd.Function):
    """Self-attention without a mask, as one operator."""

    @staticmethod
    def forward(_: Any, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        return Attention().forward(torch.cat([query, key, value], 2), torch.zeros(query.shape[:2]))

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any) -> Any:
        attended = graph.op(
            "com.microsoft::MultiHeadAttention", query, key, value, num_heads_i=HEADS
        )
        return attended.setType(query.type())


class _FusedAttention(nn.Module):
    def forward(self, qkv: Tensor, _: Tensor) -> Tensor:
        attended: Tensor = _Fused.apply(*qkv.split(WIDTH, 2))  # type: ignore[no-untyped-call]
        return attended


class _Deployed(Transformer):
    """The network for a batch of one crop, with only as many tokens as lie in the picture."""

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:  # type: ignore[override]
        outputs = super().forward(crops)
        return tuple(getattr(outputs, name) for name in _OUTPUTS)

    def embedded(self, patches: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        inside = patches[0, ..., 3].flatten(1).float().amax(1)
        # If no patch is inside the picture, all are kept.
        numbers = (inside >= inside.max()).nonzero()[:, 0]
        tokens = self.tokens_of(patches.index_select(1, numbers), numbers[None])
        return tokens, torch.zeros_like(tokens[..., 0]), numbers[None]

    def best_tokens(self, priorities: Tensor, most: int) -> Tensor:
        return priorities.argsort(1, descending=True)[:, :most]

    def rows_of(self, tokens: Tensor, rows: Tensor) -> Tensor:
        return tokens.index_select(1, rows[0])

    def added(self, sums: Tensor, kept: Tensor, exits: Tensor, mask: Tensor) -> Tensor:
        return sums.index_put((torch.zeros_like(kept), kept), self.rows_of(sums, kept) + exits)


def deployed(network: Transformer, *, dither: bool = False) -> TransformerNetwork:
    """The network as a model runs it. What stays in floats is rounded to half precision.

    Args:
        dither: Round each weight up or down at random, in proportion. Fine-tuning starts from
            rounded weights and moves most by under half a step, which plain rounding would undo.
    """
    copy = _Deployed()
    copy.load_state_dict(network.state_dict())
    for name, module in list(copy.stages.named_modules()):
        if isinstance(module, nn.Linear | Attention):
            fast = (
                _QuantisedLinear(module, dither)
                if isinstance(module, nn.Linear)
                else _FusedAttention()
            )
            copy.stages.set_submodule(name, fast)
    for weights in copy.parameters():
        weights.data = weights.data.half().float()
    example = torch.ones(1, CROP_HEIGHT, CROP_WIDTH, 4, dtype=torch.uint8)
    # In training mode and unfolded, the exporter keeps every array apart and under its own name.
    file = to_onnx(
        copy,
        example,
        output_names=list(_OUTPUTS),
        do_constant_folding=False,
        training=torch.onnx.TrainingMode.TRAINING,
        custom_opsets={"com.microsoft": 1},
    )
    return TransformerNetwork(ARCHITECTURE, Network(np.frombuffer(file, np.uint8), _OUTPUTS))


def imported(stored: TransformerNetwork) -> Transformer:
    """The inverse of `deployed`, up to the rounding of the weights."""
    if stored.architecture != ARCHITECTURE:
        raise ValueError(f"the architecture {stored.architecture!r} is unknown")
    graph = onnx.load_from_string(stored.network.onnx.tobytes()).graph
    arrays = {
        each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in graph.initializer
    }
    for layer in [name.removesuffix(".steps") for name in arrays if name.endswith(".steps")]:
        arrays[f"{layer}.weight"] = (arrays.pop(f"{layer}.steps") * arrays.pop(f"{layer}.scales")).T
    network = Transformer()
    network.load_state_dict(arrays)
    return network
