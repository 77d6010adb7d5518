"""Any network's corners, as threshold gates on booleans, or as staircases on levels."""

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
    top: int = 1  # the highest state

    def outputs(self, sums: Array, neurons: int | slice) -> Array:
        """The states of some neurons, from their weighted sums."""
        return sums > -self.offset[neurons]

    def thresholds(self, states: Array) -> Array:
        """What weights·on + offset must pass for each neuron to reach these states above 0."""
        return np.zeros(states.shape)

    def bipolar(self, on: Array) -> Array:
        """States spread evenly from −1 to 1."""
        return 2.0 * on / self.top - 1

    def with_codes(self, on: Array) -> Array:
        """`completed`, with graded hidden neurons at their nearest corners."""
        return self.completed(on) if self.slope is None else self.completed(on) > 0.5

    def completed(self, on: Array) -> Array:
        """Each row followed by the outputs, from 0 to `top`, that it gives the hidden neurons."""
        if self.n == len(self.offset):
            return on
        sums, hidden = _product(on, self._blocks[1]), slice(self.n, None)
        if self.slope is None:
            return np.concatenate([on, self.outputs(sums, hidden)], axis=-1)
        graded = (0.5 + self.slope * (sums + self.offset[hidden])).clip(0, 1)
        return np.concatenate([on, graded], axis=-1)

    def all_at_once(self, on: Array, held: Array | None = None) -> Array:
        """One synchronous step of each row. Cells that are `held` keep their values."""
        following = self.outputs(_product(self.completed(on), self._blocks[0]), slice(self.n))
        return following if held is None else np.where(held, on.astype(following.dtype), following)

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
                state = self.outputs(rows[i] @ by_neuron[heard[i]], i)
                by_neuron[i] = state if held is None else np.where(held[:, i], on[:, i], state)
            return by_neuron[: self.n].T.astype(state.dtype)

        return sweep


@dataclass(frozen=True, eq=False, kw_only=True)
class Staircases(Gates):
    """Neuron i reaches level k if (weights·on + offset)_i > (k − 1) · spacing_i."""

    spacing: Array

    def outputs(self, sums: Array, neurons: int | slice) -> Array:
        spend(4e-9 * sums.size)
        steps = (sums + self.offset[neurons]) / self.spacing[neurons]
        return np.ceil(steps, out=steps).clip(0, self.top, out=steps).astype(np.uint8)

    def thresholds(self, states: Array) -> Array:
        return (states - 1.0) * self.spacing

    def thermometer(self) -> Gates:
        """The same steps on booleans: gate i · top + k says whether neuron i is above level k."""
        weights = sparse.kron(sparse.csr_array(self.weights), np.ones((self.top, self.top)), "csr")
        offset = self.offset - self.thresholds(np.c_[1 : self.top + 1])
        return Gates(weights, offset.T.ravel(), self.n * self.top)


def _product(on: Array, weights: Matrix) -> Array:
    multiplications = on.size // weights.shape[1] * weights.size
    spend(product_work(multiplications, sparse.issparse(weights)) + 4e-9 * on.size + 2e-5)
    return matmul(on.astype(float), weights.T)
