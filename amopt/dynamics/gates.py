"""Any network's corners, as threshold gates on booleans."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from amopt.runtime.budget import product_work, spend
from amopt.runtime.threads import matmul
from amopt.typedefs import Array, Matrix


class Gates(NamedTuple):
    """Neuron i turns on if (weights·on + offset)_i > 0.

    The coding and the tie rule are folded in, and no sum comes out near zero. For a graded network,
    the gates' fixed points are its binary memories (Liu & Michel's Lemma 1).
    """

    weights: Matrix
    offset: Array

    def all_at_once(self, on: Array, held: Array | None = None) -> Array:
        """One synchronous step of each row. Cells that are `held` keep their values."""
        spend(
            product_work(
                on.size // len(self.offset) * self.weights.size, sparse.issparse(self.weights)
            )
            + 4e-9 * on.size
            + 2e-5
        )
        following = matmul(on.astype(float), self.weights.T) > -self.offset
        return following if held is None else np.where(held, on > 0, following)

    def keep(self, on: Array) -> Array:
        """Which rows are fixed points."""
        return (self.all_at_once(on) == on).all(axis=1)

    def one_at_a_time(self, order: Array) -> Callable[[Array, Array | None], Array]:
        """One sweep over the neurons. The order stays the same, so that a cycle is a true one."""
        if sparse.issparse(self.weights):
            ends = self.weights.indptr[1:-1]
            rows, heard = np.split(self.weights.data, ends), np.split(self.weights.indices, ends)
        else:
            rows, heard = self.weights, [slice(None)] * len(self.offset)  # type: ignore[list-item]

        def sweep(on: Array, held: Array | None = None) -> Array:
            by_neuron = on.T.astype(float, order="C")
            for i in order:
                turns_on = rows[i] @ by_neuron[heard[i]] > -self.offset[i]
                by_neuron[i] = (
                    turns_on if held is None else np.where(held[:, i], on[:, i], turns_on)
                )
            return by_neuron.T > 0

        return sweep
