"""Any network's corners, as threshold gates on booleans."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from amopt.runtime.budget import product_work, spend
from amopt.runtime.threads import matmul
from amopt.typedefs import Array, Matrix


@dataclass(frozen=True, eq=False)
class Gates:
    """Neuron i turns on if (weights·on + offset)_i > 0.

    The coding and the tie rule are folded in, and no sum comes out near zero. For a graded network,
    the gates' fixed points are its binary memories (Liu & Michel's Lemma 1). States have a cell for
    each of the first `n` neurons. The others are hidden, and graded ones have a `slope`.
    """

    weights: Matrix
    offset: Array
    n: int
    slope: Array | None = None

    def completed(self, on: Array) -> Array:
        """Each row followed by the levels, from 0 to 1, that it gives the hidden neurons."""
        if self.n == len(self.offset):
            return on
        fields = _product(on, self._blocks[1]) + self.offset[self.n :]
        levels = fields > 0 if self.slope is None else (0.5 + self.slope * fields).clip(0, 1)
        return np.concatenate([on, levels], axis=-1)

    def all_at_once(self, on: Array, held: Array | None = None) -> Array:
        """One synchronous step of each row. Cells that are `held` keep their values."""
        following = _product(self.completed(on), self._blocks[0]) > -self.offset[: self.n]
        return following if held is None else np.where(held, on > 0, following)

    @cached_property
    def _blocks(self) -> tuple[Matrix, Matrix]:
        """The weights into the visible neurons, and into the hidden ones."""
        return self.weights[: self.n], self.weights[self.n :, : self.n]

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
            by_neuron = self.completed(on).T.astype(float, order="C")
            for i in order:
                turns_on = rows[i] @ by_neuron[heard[i]] > -self.offset[i]
                by_neuron[i] = (
                    turns_on if held is None else np.where(held[:, i], on[:, i], turns_on)
                )
            return by_neuron[: self.n].T > 0

        return sweep


def _product(on: Array, weights: Matrix) -> Array:
    multiplications = on.size // weights.shape[1] * weights.size
    spend(product_work(multiplications, sparse.issparse(weights)) + 4e-9 * on.size + 2e-5)
    return matmul(on.astype(float), weights.T)
