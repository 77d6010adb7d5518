"""The damage that probes and weights suffer."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np
from scipy import sparse

from amopt.errors import InputError
from amopt.model.network import Network
from amopt.model.patterns import Patterns
from amopt.runtime.budget import spend
from amopt.typedefs import CELL_NOISES, Array, Noise, Sparse
from amopt.words import listed


def noisy_probes(
    patterns: Any, level: float, count: int | None = None, noise: Noise = "flips", seed: Any = 0
) -> tuple[Array, Array]:
    """Damaged copies of the patterns, taken in turn, and the pattern that each came from.

    The copies are bipolar, or in the levels of multilevel patterns. Gaussian and uniform noise are
    on that scale, and a flip moves a cell to another level, chosen at random.

    Parameters
    ----------
    level
        For "flips", "erasures" and "occlusion", the share of the cells, rounded to a whole number
        of them. For "gaussian", the standard deviation; for "uniform", the half-width.
    count
        How many probes; by default, one for each pattern.
    noise
        Erased and occluded cells are unknown, which is NaN. An occlusion hides a band along one
        side of the picture, or one end of a pattern that has no shape.
    seed
        A number or a Generator.

    Examples
    --------
    >>> probes, source = noisy_probes([[1] * 10], 0.3)
    >>> int((probes < 0).sum())
    3
    """
    given = Patterns.of_states(patterns)
    if noise not in get_args(Noise):
        raise InputError(f"`noise` should be {listed(get_args(Noise), 'or')}, not {noise!r}")
    if not 0 <= level <= (1 if noise in CELL_NOISES else 1e9):
        raise InputError(f"{level} is no level of {noise}; a share of the cells runs from 0 to 1")
    source = np.arange(count or len(given)) % len(given)
    probes = damaged(given.signs[source], noise, level, given, np.random.default_rng(seed))
    return (((probes + 1) * given.top / 2).round(12) if given.neuron_levels else probes), source


def damaged(
    clean: Array, noise: Noise, levels: Any, like: Patterns, rng: np.random.Generator
) -> Array:
    """Each bipolar row of such patterns under one level of noise, or under its own."""
    spend(4e-5 + 1.2e-8 * clean.size)
    (count, n), top = clean.shape, like.top
    levels = np.broadcast_to(levels, count)[:, None]
    step = 2 / top if like.neuron_levels else 1
    if noise == "gaussian":
        return clean + step * levels * rng.normal(size=clean.shape)
    if noise == "uniform":
        return clean + step * levels * rng.uniform(-1, 1, clean.shape)
    if noise == "occlusion":
        depths = np.array(
            [np.arange(n), np.arange(n).reshape(like.shape or (1, n), order="F").ravel()]
        )
        sides = np.vstack([depths, n - 1 - depths])
        hit = sides[rng.integers(4, size=len(clean))] < cell_count(levels, n)
    else:
        hit = rng.permuted(np.arange(n) < cell_count(levels, n), axis=1)
    if noise != "flips" or top == 1:
        return np.where(hit, -clean if noise == "flips" else np.nan, clean * 1.0)
    moved = clean.copy()
    others = np.rint((clean[hit] + 1) / step) + rng.integers(1, top + 1, hit.sum())
    moved[hit] = 2.0 * (others % (top + 1)) / top - 1
    return moved


def cell_count(share: Any, n: int) -> Any:
    """Any noise at all hits at least one cell."""
    return np.maximum(np.floor(share * n + 0.5), share > 0).astype(int)


def true_level(level: float, noise: Noise, n: int) -> float:
    """The share of the cells that are really hit, or the level of other noise."""
    return int(cell_count(level, n)) / n if noise in CELL_NOISES else level


class Faults:
    """Each weight that is not zero gets its own Gaussian error, and its own chance of sticking."""

    def __init__(
        self, network: Network, error: float = 0.0, relative: bool = False, stuck: float = 0.0
    ):
        self.network, self.weights, self.stuck = network, network.sparse_weights, stuck
        self.error, self.relative = error, relative

    def __bool__(self) -> bool:
        return bool(self.error or self.stuck)

    def spread(self, weights: Sparse) -> Array:
        return self.error * (abs(weights.data) if self.relative else np.ones(1))

    def draw(self, weights: Sparse, copies: int, rng: np.random.Generator) -> Array:
        """For each faulty copy, the values of some rows of the weights."""
        shape = copies, weights.nnz
        spend(2.5e-8 * copies * weights.nnz)
        errors = (
            self.spread(weights) * rng.standard_normal(shape) if self.error else np.zeros(shape)
        )
        errors += weights.data
        return errors * (rng.random(shape) >= self.stuck) if self.stuck else errors

    def copy(self, rng: np.random.Generator) -> Network:
        spend(1e-3 + 2e-8 * self.weights.nnz)
        weights = sparse.csr_array(
            (self.draw(self.weights, 1, rng)[0], self.weights.indices, self.weights.indptr),
            self.weights.shape,
        )
        return replace(self.network, weights=weights, patterns=self.network.memories)
