"""Sampled shares with their intervals, and the noisy probes behind them."""

from typing import Any, NamedTuple

import numpy as np

from amopt.errors import InputError
from amopt.model.network import Network
from amopt.model.patterns import Patterns
from amopt.typedefs import Array, Noise

USUAL_SAMPLES = 2000
Z = 1.959964  # 95% of a normal distribution lies within this many standard deviations


class Share(NamedTuple):
    """A share, with Wilson's 95% interval. Without `trials` it is exact."""

    value: float
    low: float
    high: float
    trials: int | None = None

    @classmethod
    def of(cls, hits: float, trials: int) -> "Share":
        """
        >>> print(Share.of(90, 100))
        90.0% (82.6% to 94.5%)
        """
        centre = (hits + Z * Z / 2) / (trials + Z * Z)
        half = Z * (hits * (trials - hits) / trials + Z * Z / 4) ** 0.5 / (trials + Z * Z)
        low, high = (centre - half if hits else 0), (centre + half if hits < trials else 1)
        return cls(float(hits / trials), float(low), float(high), trials)

    @classmethod
    def exact(cls, value: float) -> "Share":
        return cls(value, value, value)

    def __str__(self) -> str:
        interval = f" ({self.low:.1%} to {self.high:.1%})" if self.trials else ""
        return f"{100 * self.value:.{'2g' if 0 < self.value < 0.001 else '1f'}}%{interval}"


def affordable(network: Network, most: int = USUAL_SAMPLES, work: float = 2e8) -> int:
    """How many runs to make, so that one step of them all takes about `work` multiplications."""
    weights = network.weights
    cost = weights.size * (1 if isinstance(weights, np.ndarray) else 10) + 100 * network.n
    return int(np.clip(work / (cost * (5 if network.graded else 1)), min(20, most), most))


def noisy_probes(
    patterns: Any, level: float, count: int | None = None, noise: Noise = "flips", seed: Any = 0
) -> tuple[Array, Array]:
    """Damaged bipolar copies of the patterns, taken in turn, and the pattern that each came from.

    Parameters
    ----------
    level
        For "flips", the share of the bits to flip, rounded to a whole number of them. For
        "gaussian", the standard deviation; for "uniform", the half-width.
    count
        How many probes; by default, one for each pattern.
    seed
        A number or a Generator.

    Examples
    --------
    >>> probes, source = noisy_probes([[1] * 10], 0.3)
    >>> int((probes < 0).sum())
    3
    """
    signs, rng = Patterns.of(patterns).signs, np.random.default_rng(seed)
    source = np.arange(count or len(signs)) % len(signs)
    clean = signs[source].astype(float)
    if noise == "gaussian":
        return clean + rng.normal(0, level, clean.shape), source
    if noise == "uniform":
        return clean + rng.uniform(-level, level, clean.shape), source
    if noise != "flips" or not 0 <= level <= 1:
        raise InputError("noise is gaussian, uniform, or flips with a level from 0 to 1")
    n = clean.shape[1]
    flips = np.where(np.arange(n) < flip_count(level, n), -1, 1)
    return clean * rng.permuted(np.broadcast_to(flips, clean.shape), axis=1), source


def flip_count(share: float, n: int) -> int:
    """Any noise at all flips at least one bit."""
    return max(int(share * n + 0.5), int(share > 0))
