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
_ADAM_STEP = 0.2  # about the RMS of Adam's updates, so that both can share a learning rate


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
        weights = [each for each in group["params"] if each.grad is not None]
        if not weights:
            return
        for each in weights:
            if not (state := self.state[each]):
                state |= {"step": torch.zeros(()), "momentum": torch.zeros_like(each)}
        gradients = [each.grad for each in weights]
        momenta = [self.state[each]["momentum"] for each in weights]
        torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
        torch._foreach_lerp_(gradients, momenta, _MOMENTUM)
        torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
        steps = all_orthogonalized([gradient.flatten(1) for gradient in gradients])
        for each, step in zip(weights, steps, strict=True):
            size = group["lr"] * _ADAM_STEP * max(step.shape) ** 0.5
            each.sub_(step.unflatten(1, each.shape[1:]), alpha=size)
            each.grad = None  # so that AdamW's step skips this weight


def all_orthogonalized(matrices: list[Tensor]) -> list[Tensor]:
    """Orthogonalises in one padded batch on a GPU, and one by one on a CPU, for speed."""
    if matrices[0].is_cpu:
        return [orthogonalized([matrix])[0] for matrix in matrices]
    return orthogonalized(matrices)


def orthogonalized(matrices: list[Tensor]) -> list[Tensor]:
    """Pushes each matrix's singular values towards 1, by Newton-Schulz iteration."""
    tall = [len(matrix) > matrix.shape[1] for matrix in matrices]
    wide = [
        matrix.T if transposed else matrix
        for matrix, transposed in zip(matrices, tall, strict=True)
    ]
    rows, columns = (max(matrix.shape[axis] for matrix in wide) for axis in (0, 1))
    stack = wide[0].new_zeros(len(wide), rows, columns)
    slots = [stack[n, : len(matrix), : matrix.shape[1]] for n, matrix in enumerate(wide)]
    torch._foreach_copy_(slots, wide)
    a, b, c = _QUINTIC
    result = stack / (stack.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(_ITERATIONS):
        gram = result @ result.mT
        result = result.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), result, beta=a)
    stack.copy_(result)
    return [slot.T if transposed else slot for slot, transposed in zip(slots, tall, strict=True)]
