"""Muon (Jordan et al., 2024): momentum whose steps are made orthogonal, layer by layer.

torch.optim.Muon takes no convolutions and works in bfloat16, which most CPUs only emulate.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 4
_ADAM_STEP = 0.2  # about the root mean square of Adam's steps, so that both can share a rate


class Muon(torch.optim.AdamW):
    """Groups marked `orthogonal` take Muon's steps, and the others AdamW's."""

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        for group in self.param_groups:
            if group.get("orthogonal"):
                self._step_orthogonally(group)
        super().step()
        return loss

    @torch.no_grad()
    def _step_orthogonally(self, group: dict[str, Any]) -> None:
        for weights in group["params"]:
            if weights.grad is None:
                continue
            if not (state := self.state[weights]):
                state |= {"step": torch.zeros(()), "momentum": torch.zeros_like(weights)}
            momentum = state["momentum"].lerp_(weights.grad, 1 - _MOMENTUM)
            step = orthogonalized(weights.grad.lerp(momentum, _MOMENTUM).flatten(1))
            weights.mul_(1 - group["lr"] * group["weight_decay"])
            weights.sub_(
                step.view(weights.shape), alpha=group["lr"] * _ADAM_STEP * max(step.shape) ** 0.5
            )
            weights.grad = None  # which makes AdamW pass it by


def orthogonalized(matrix: Tensor) -> Tensor:
    """The same directions with every singular value near one, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalized(matrix.T).T.contiguous()
    a, b, c = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
