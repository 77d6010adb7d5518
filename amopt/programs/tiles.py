"""A table [W | b] cut into dense tiles, so that sparse networks can be trained with BLAS."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from amopt.programs.variables import Variables
from amopt.runtime.budget import product_work, spend
from amopt.runtime.threads import matmul
from amopt.typedefs import Array, Matrix

HEIGHT = 64  # neurons in a tile of a sparse table
DENSE_ABOVE = 0.06  # the share of the weights beyond which one dense product is quicker


class Tile(NamedTuple):
    """Some neurons, all that they hear, their entries, and where those lie in the flat tile."""

    neurons: slice
    sources: Array | slice
    entries: slice
    cells: Array


@dataclass(frozen=True, eq=False)
class Tiles:
    """`states` are the inputs, one a row, whose correlation `whitened` takes out, down to
    `variance`.
    """

    variables: Variables
    states: Array
    variance: float = 1.0

    @property
    def is_dense(self) -> bool:
        n = self.variables.n
        return n <= 4 * HEIGHT or len(self.variables.variable) > DENSE_ABOVE * n * n

    def table(self, values: Array) -> Matrix:
        spend(1e-5 + 4e-9 * (self.variables.n**2 if self.is_dense else len(values)))
        return self.variables.dense(values) if self.is_dense else self.variables.matrix(values)

    def correlate(self, errors: Array, inputs: Array) -> Array:
        """For each variable, the mean of its entries in errors @ inputs.T."""
        entries = np.empty(len(self.variables.variable))
        for tile in self._tiles:
            product = matmul(errors[tile.neurons], inputs[tile.sources].T)
            entries[tile.entries] = product.take(tile.cells)
            spend(product_work(product.size * errors.shape[1] / 2) + 5e-9 * product.size)
        return self.variables.means(entries)

    def whitened(self, gradient: Array) -> Array:
        """Each neuron's gradient times (C / variance + 1)⁻¹, where C is the covariance of what it
        hears.

        Correlated patterns, such as glyphs, would otherwise be learnt along a few directions only.
        """
        entries = gradient.take(self.variables.variable).astype(np.float32)
        for tile, (axes, shrunk) in zip(self._tiles, self._spectra, strict=True):
            block = np.zeros((tile.neurons.stop - tile.neurons.start, axes.shape[0]), np.float32)
            block.ravel()[tile.cells] = entries[tile.entries]
            entries[tile.entries] -= matmul(matmul(block, axes), shrunk).take(tile.cells)
            spend(product_work(block.size * axes.shape[1]) + 1e-8 * block.size)
        return self.variables.means(entries)

    @cached_property
    def _tiles(self) -> list[Tile]:
        variables, n, tiles = self.variables, self.variables.n, []
        edges = {*range(0, n, n if self.is_dense else HEIGHT), variables.problem.patterns.n, n}
        for first, stop in pairwise(sorted(edges)):
            neurons = slice(first, stop)
            entries = slice(variables.start[first], variables.start[neurons.stop])
            sources, columns = np.unique(variables.source[entries], return_inverse=True)
            cells = (variables.neuron[entries] - first) * len(sources) + columns
            tiles.append(
                Tile(neurons, slice(None) if len(sources) > n else sources, entries, cells)
            )
        return tiles

    @cached_property
    def _spectra(self) -> list[tuple[Array, Array]]:
        """By Woodbury's identity, that inverse is 1 less a product of two thin matrices."""
        spectra = []
        for tile in self._tiles:
            heard = self.states[:, tile.sources]
            _, sizes, axes = np.linalg.svd(heard, full_matrices=False)
            spend(product_work(10 * heard.size * len(sizes)))
            shrunk = axes * (sizes**2 / (sizes**2 + self.variance * len(heard)))[:, None]
            spectra.append((axes.T.astype(np.float32), shrunk.astype(np.float32)))
        return spectra
