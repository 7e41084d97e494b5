"""The networks' optimisers, their learning rate schedule, and their state as plain arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from flicker.poses import Array

#: As fractions of all steps: the end of the warm-up, and the start of the decay.
_WARM_UP, _DECAY_FROM = 0.02, 0.3


class Optimiser:
    """Wraps a module's torch optimisers. Each rate warms up, holds, and decays linearly to 0."""

    def __init__(
        self, module: nn.Module, steps: int, optimisers: Sequence[torch.optim.Optimizer]
    ) -> None:
        self.module, self.steps, self.steps_done = module, steps, 0
        self.optimisers = optimisers
        self._rates = [[group["lr"] for group in each.param_groups] for each in optimisers]

    def step(self, loss: Tensor) -> None:
        """Take one gradient step on `loss`."""
        self.module.zero_grad()
        self._backward(loss)
        done = (self.steps_done + 0.5) / self.steps
        for optimiser, rates in zip(self.optimisers, self._rates, strict=True):
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * min(done / _WARM_UP, 1, (1 - done) / (1 - _DECAY_FROM))
            optimiser.step()
        self.steps_done += 1

    def _backward(self, loss: Tensor) -> None:
        torch.autograd.backward(loss)

    def state(self) -> dict[str, Array]:
        """The module's and the optimisers' state."""
        tensors = {f"network/{key}": value for key, value in self.module.state_dict().items()}
        for number, optimiser in enumerate(self.optimisers):
            for index, entry in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{key}": value for key, value in entry.items()}
        tensors["steps_done"] = torch.tensor(self.steps_done)
        return {key: value.cpu().numpy() for key, value in tensors.items()}

    def restore(self, arrays: dict[str, Array]) -> None:
        """Restore the state that `state` returned."""
        tree: dict[str, Any] = {}
        for path, array in arrays.items():
            *branches, leaf = path.split("/")
            node = tree
            for branch in branches:
                node = node.setdefault(branch, {})
            node[leaf] = torch.from_numpy(array)
        self.module.load_state_dict(tree["network"])
        for number, optimiser in enumerate(self.optimisers):
            entries = {int(index): entry for index, entry in tree[str(number)].items()}
            optimiser.load_state_dict({**optimiser.state_dict(), "state": entries})
        self.steps_done = int(tree["steps_done"])


class MuonOptimiser(Optimiser):
    """Muon for the inner filters of a channels-last convolutional network, AdamW for the rest."""

    def __init__(self, module: nn.Module, steps: int, rate: float, weight_decay: float) -> None:
        parameters = list(module.parameters())
        self._filters = [p for p in parameters if p.ndim == 4][1:-1]
        self._matrices = [_as_matrix(p.detach()) for p in self._filters]
        others = [p for p in parameters if all(p is not f for f in self._filters)]
        muon = torch.optim.Muon(self._matrices, rate, weight_decay, adjust_lr_fn="match_rms_adamw")
        adam = torch.optim.AdamW(others, rate, betas=(0.9, 0.99), weight_decay=0.0)
        super().__init__(module, steps, [muon, adam])

    def _backward(self, loss: Tensor) -> None:
        super()._backward(loss)
        for filters, matrix in zip(self._filters, self._matrices, strict=True):
            assert filters.grad is not None
            matrix.grad = _as_matrix(filters.grad)


def _as_matrix(filters: Tensor) -> Tensor:
    """A view of channels-last filters with a row for each output channel."""
    return filters.permute(0, 2, 3, 1).view(len(filters), -1)
