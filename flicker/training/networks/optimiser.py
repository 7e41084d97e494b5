"""The optimiser of the small networks, and its state as plain arrays."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

from flicker.poses import Array

_WARM_UP, _DECAY_FROM = 0.02, 0.3


def _as_matrix(filters: Tensor) -> Tensor:
    """A view of channels-last filters with a row for each output channel."""
    return filters.permute(0, 2, 3, 1).view(len(filters), -1)


class Optimiser:
    """Muon for the inner filters of a channels-last network, and AdamW for the rest.

    The rate warms up, holds, and falls linearly to zero at the last of `steps`. A pretrained
    network gets AdamW throughout.
    """

    def __init__(
        self,
        network: nn.Module,
        steps: int,
        rate: float,
        weight_decay: float,
        pretrained: bool = False,
    ) -> None:
        self.network, self.steps_done = network, 0
        self._steps, self._rate = steps, rate
        parameters = list(network.parameters())
        self._filters = [] if pretrained else [p for p in parameters if p.ndim == 4][1:-1]
        self._matrices = [_as_matrix(p.detach()) for p in self._filters]
        others = [p for p in parameters if all(p is not f for f in self._filters)]
        self._optimisers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(others, rate, betas=(0.9, 0.99), weight_decay=0.0)
        ]
        if self._matrices:
            muon = torch.optim.Muon(
                self._matrices, rate, weight_decay, adjust_lr_fn="match_rms_adamw"
            )
            self._optimisers.insert(0, muon)

    def step(self, loss: Tensor) -> None:
        """Take one step down `loss`."""
        self.network.zero_grad()
        torch.autograd.backward(loss)
        for filters, matrix in zip(self._filters, self._matrices, strict=True):
            assert filters.grad is not None
            matrix.grad = _as_matrix(filters.grad)
        done = (self.steps_done + 0.5) / self._steps
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = self._rate * min(done / _WARM_UP, 1, (1 - done) / (1 - _DECAY_FROM))
            optimiser.step()
        self.steps_done += 1

    def state(self) -> dict[str, Array]:
        """The network's and the optimisers' state."""
        tensors = {f"network/{key}": value for key, value in self.network.state_dict().items()}
        for number, optimiser in enumerate(self._optimisers):
            for index, entry in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{key}": value for key, value in entry.items()}
        tensors["steps_done"] = torch.tensor(self.steps_done)
        return {key: value.cpu().numpy() for key, value in tensors.items()}

    def restore(self, arrays: dict[str, Array]) -> None:
        """Go back to what `state` returned."""
        tree: dict[str, Any] = {}
        for path, array in arrays.items():
            *branches, leaf = path.split("/")
            node = tree
            for branch in branches:
                node = node.setdefault(branch, {})
            node[leaf] = torch.from_numpy(array)
        self.network.load_state_dict(tree["network"])
        for number, optimiser in enumerate(self._optimisers):
            entries = {int(index): entry for index, entry in tree[str(number)].items()}
            optimiser.load_state_dict({**optimiser.state_dict(), "state": entries})
        self.steps_done = int(tree["steps_done"])
