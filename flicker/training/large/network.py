"""The network of `large`: DINOv2's small vision transformer, with a head for heat maps.

The blocks run in stages. After each stage, a coarse heat map ranks the patch tokens by how likely
they are to hold a joint, and only the best go on. Tokens outside the picture take no part.
"""

from __future__ import annotations

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad, pixel_shuffle

from flicker.features.transformer import (
    BLANK_COLUMNS,
    CELL,
    CHANNEL_JOINTS,
    CHANNELS,
    CROP_HEIGHT,
    CROP_WIDTH,
)
from flicker.skeleton import WHOLE_BODY

ARCHITECTURE = "dinov2-small-pruned"
PATCH = 2 * CELL
COLUMNS, ROWS = CROP_WIDTH // PATCH, CROP_HEIGHT // PATCH
WIDTH, HEADS = 384, 6
#: Each stage's number of blocks, and the most patch tokens that it reads. The first is frozen.
STAGES = ((3, ROWS * COLUMNS), (2, 128), (3, 88), (4, 64))
#: The head's channels, at twice the tokens' resolution.
FEATURES = 64
#: ImageNet's pixel statistics, in grey levels.
MEAN, STD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)
_MASKED = -1e4
#: As a channel, a heat map is its log-probability plus this, and 0 where that would be negative.
_FLOOR = 12.0
_JOINTS = len(WHOLE_BODY)
_SIDE_JOINTS = [
    WHOLE_BODY.indices(name if name == "nose" else f"{side}_{name}" for name in CHANNEL_JOINTS)
    for side in ("left", "right")
]


class Attention(nn.Module):
    """Self-attention from each token's query, key and value, which come side by side."""

    def forward(self, qkv: Tensor, mask: Tensor) -> Tensor:
        """`mask` (B x tokens) is added to the attention logits of each key."""
        query, key, value = qkv.unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        logits = (query @ key.mT).float() * (WIDTH // HEADS) ** -0.5 + mask[:, None, None]
        return (logits.softmax(3).to(value.dtype) @ value).transpose(1, 2).flatten(2)


class Block(nn.Module):
    """A transformer block with LayerScale."""

    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH, 1e-6), nn.LayerNorm(WIDTH, 1e-6)
        self.attention: nn.Module = Attention()
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.fc1, self.fc2 = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.scale1, self.scale2 = nn.Parameter(torch.ones(WIDTH)), nn.Parameter(torch.ones(WIDTH))

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        attended = self.attention(self.qkv(self.norm1(tokens)), mask)
        tokens = tokens + self.scale1 * self.out(attended)
        return tokens + self.scale2 * self.fc2(gelu(self.fc1(self.norm2(tokens))))


class Stage(nn.Module):
    """Some blocks, and the layer by which their tokens add to the head's features."""

    def __init__(self, blocks: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block() for _ in range(blocks))
        self.norm, self.exit = nn.LayerNorm(WIDTH, 1e-6), nn.Linear(WIDTH, 4 * FEATURES)


class Selector(nn.Module):
    """Coarse heat maps, with a logit for each patch, from the head's features so far."""

    def __init__(self) -> None:
        super().__init__()
        self.coarse = nn.Linear(4 * FEATURES, _JOINTS)
        self.prior = nn.Parameter(torch.zeros(ROWS * COLUMNS, _JOINTS))

    def forward(self, sums: Tensor) -> Tensor:
        return (self.prior + self.coarse(gelu(sums))).transpose(1, 2)


class Outputs(NamedTuple):
    """What the network says of B crops. The last four are as in `TransformerPatch`.

    Attributes:
        heat_maps: B x J x 64 x 44 logits.
        coarse: B x selectors x J x patches logits.
    """

    heat_maps: Tensor
    coarse: Tensor
    sides: Tensor
    detail: Tensor
    shows: Tensor
    person: Tensor


class Transformer(nn.Module):
    """From crops (B x 224 x 154 x 4: RGB, and 0 outside the picture) to `Outputs`."""

    def __init__(self) -> None:
        super().__init__()
        patches, free = ROWS * COLUMNS, CHANNELS - len(CHANNEL_JOINTS)
        self.embedding = nn.Linear(3 * PATCH**2, WIDTH)
        self.class_token = nn.Parameter(torch.zeros(1, WIDTH))
        self.positions = nn.Parameter(torch.zeros(patches, WIDTH))
        self.stages = nn.ModuleList(Stage(blocks) for blocks, _ in STAGES)
        self.selectors = nn.ModuleList(Selector() for _ in STAGES[1:])
        # A second position embedding, added after the frozen stage. The crop is centred on the
        # person, so a patch's position says much about its joints.
        self.places = nn.Parameter(torch.zeros(patches, WIDTH))
        # The class token reaches every patch through these gates, even those outside the picture.
        self.context = nn.Linear(WIDTH, 4 * FEATURES)
        self.gates = nn.Parameter(0.1 * torch.randn(patches, 4 * FEATURES))
        self.mix1, self.mix2 = (nn.Conv2d(FEATURES, FEATURES, 3, padding=1) for _ in range(2))
        # The heads for the heat maps, for visibility, for the free channels and for the whole crop.
        self.heat, self.sight = (nn.Conv2d(FEATURES, n * _JOINTS, 1) for n in (4, 1))
        self.free, self.verdict = nn.Conv2d(FEATURES, 2 * free, 1), nn.Linear(WIDTH, _JOINTS + 1)
        for weights in self.free.parameters():
            nn.init.zeros_(weights)
        for frozen in (self.embedding, self.class_token, self.positions, self.stages[0].blocks):
            frozen.requires_grad_(False)

    def blocks(self) -> list[Block]:
        """All the blocks, in order."""
        return [module for module in self.modules() if isinstance(module, Block)]

    def forward(self, crops: Tensor) -> Outputs:
        patches = crops.view(-1, ROWS, PATCH, COLUMNS, PATCH, 4).transpose(2, 3).flatten(1, 2)
        tokens, mask, kept = self.embedded(patches)
        # `sums` collects each stage's exits by patch, and `kept` says which patch each token is.
        sums, coarse = self.gates.new_zeros(crops.shape[0], *self.gates.shape), list[Tensor]()
        for number, (_, max_tokens) in enumerate(STAGES):
            stage = cast(Stage, self.stages[number])
            if number:
                coarse.append(self.selectors[number - 1](sums))
                priorities = coarse[-1].detach().softmax(2).sum(1).gather(1, kept) + mask[:, 1:]
                best = self.best_tokens(priorities, max_tokens)
                rows = pad(best + 1, (1, 0))  # the class token always stays
                tokens, mask, kept = (
                    self.rows_of(tokens, rows),
                    mask.gather(1, rows),
                    kept.gather(1, best),
                )
            for block in stage.blocks:
                tokens = block(tokens, mask)
            if not number:
                tokens = tokens + pad(self.places[kept], (0, 0, 1, 0))
            normalised = stage.norm(tokens)
            sums = self.added(sums, kept, stage.exit(normalised[:, 1:]).float(), mask[:, 1:])
        summary = normalised[:, 0]
        features = gelu(sums + self.gates * self.context(summary)[:, None])
        features = features.view(-1, ROWS, COLUMNS, 2, 2, FEATURES).transpose(2, 3)
        features = features.reshape(-1, 2 * ROWS, 2 * COLUMNS, FEATURES).permute(0, 3, 1, 2)
        features = features + self.mix2(gelu(self.mix1(features)))
        with torch.autocast(crops.device.type, enabled=False):
            return self._read_out(features, summary, torch.stack(coarse, 1))

    def embedded(self, patches: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The class token and the patch tokens, their attention mask, and the patches' numbers."""
        kept = torch.arange(ROWS * COLUMNS, device=patches.device).expand(len(patches), -1)
        mask = _MASKED * (patches[..., 3].amax((2, 3)) == 0)
        return self.tokens_of(patches, kept), pad(mask, (1, 0)), kept

    def tokens_of(self, patches: Tensor, numbers: Tensor) -> Tensor:
        """The class token, and a token for each of these patches."""
        mean, spread = (self.gates.new_tensor(each * PATCH**2) for each in (MEAN, STD))
        colours = (patches[..., :3].flatten(2).float() - mean) / spread
        tokens = self.embedding(colours) + self.positions[numbers]
        return torch.cat([self.class_token.expand(patches.shape[0], 1, -1), tokens], 1)

    def best_tokens(self, priorities: Tensor, max_tokens: int) -> Tensor:
        """The positions of the highest priorities."""
        return priorities.topk(max_tokens).indices

    def rows_of(self, tokens: Tensor, rows: Tensor) -> Tensor:
        """These rows of each crop's tokens."""
        return tokens.gather(1, rows[..., None].expand(-1, -1, WIDTH))

    def added(self, sums: Tensor, kept: Tensor, exits: Tensor, mask: Tensor) -> Tensor:
        """The sums, with the unmasked tokens' exits added to their patches."""
        return sums.scatter_add(1, kept[..., None].expand_as(exits), exits * (mask[..., None] == 0))

    def _read_out(self, features: Tensor, summary: Tensor, coarse: Tensor) -> Outputs:
        logits = self.heat(features)
        heat_maps, quarters = (
            pixel_shuffle(logits, 2),
            logits.view(-1, _JOINTS, 4, 2 * ROWS, 2 * COLUMNS),
        )
        cell_logits = quarters.logsumexp(2)
        cells = cell_logits.flatten(2).log_softmax(2).view(-1, _JOINTS, 2 * ROWS, 2 * COLUMNS)
        heat, free = (cells + _FLOOR).relu(), self.free(features).chunk(2, 1)
        left, right = (
            torch.cat([heat[:, joints], own], 1)
            for joints, own in zip(_SIDE_JOINTS, free, strict=True)
        )
        sides = pad(torch.stack([left, right.flip(3)], 1), [BLANK_COLUMNS] * 2).permute(
            0, 1, 3, 4, 2
        )
        detail = pixel_shuffle((quarters - cell_logits[:, :, None]).exp().flatten(1, 2), 2)
        verdict = self.verdict(summary)
        shows = verdict[:, 1:] + (cells.detach().exp() * self.sight(features)).sum((2, 3))
        detail = pad(detail, [2 * BLANK_COLUMNS] * 2, value=0.25)
        return Outputs(heat_maps.contiguous(), coarse, sides, detail, shows, verdict[:, 0])
