"""Least squares over a chain of nodes, with a few parameters that all nodes share."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.linalg import solveh_banded

from rumex_perception.arrays import Floats


class NormalEquations:
    """The nodes' part is banded, and the shared parameters are solved by its Schur complement."""

    def __init__(self, nodes: int, states: int, shared: Floats, shared_deviation: Floats) -> None:
        """`shared` has those parameters' present values. Their prior is centred on zero."""
        self._states = states
        self._bands = np.zeros((2 * states, nodes * states))  # LAPACK's lower band storage
        self._bands[0] = 1e-6  # damping, for the states that no term constrains
        self._gradient = np.zeros(nodes * states)
        self._border = np.zeros((nodes * states, len(shared)))
        self._corner = np.diag(shared_deviation**-2)
        self._shared_gradient = self._corner @ shared

    def add(
        self,
        nodes: Any,
        jacobian: Floats,
        errors: Floats,
        weights: Floats,
        by_shared: Floats | None = None,
    ) -> None:
        """Each term's Jacobian has its first column at the first state of its node."""
        width, size = jacobian.shape[2], len(self._gradient)
        for column in range(width):
            place, weighted = nodes * self._states + column, jacobian[:, :, column] * weights
            self._gradient += np.bincount(place, (weighted * errors).sum(axis=1), size)
            products = np.einsum("ne,nec->cn", weighted, jacobian[:, :, column:])
            for band, values in enumerate(products):
                self._bands[band] += np.bincount(place, values, size)
            if by_shared is not None:
                np.add.at(self._border, place, np.einsum("ne,nec->nc", weighted, by_shared))
        if by_shared is not None:
            weighted = by_shared * weights[..., None]
            self._corner += np.einsum("nea,neb->ab", weighted, by_shared)
            self._shared_gradient += np.einsum("nea,ne->a", weighted, errors)

    def solve(self) -> tuple[Floats, Floats, Floats]:
        """The steps of the nodes and of the shared parameters, and the latter's covariance."""
        sides = np.column_stack([-self._gradient, self._border])
        solved = solveh_banded(self._bands, sides, lower=True)
        alone, coupling = solved[:, 0], solved[:, 1:]
        covariance = np.linalg.inv(self._corner - self._border.T @ coupling)
        shared = covariance @ (-self._shared_gradient - self._border.T @ alone)
        return (alone - coupling @ shared).reshape(-1, self._states), shared, covariance
