"""Sampled shares with their intervals."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from amopt.model.network import Network
from amopt.runtime.budget import TICKS, Budget, work_done
from amopt.typedefs import Array

USUAL_SAMPLES, FEWEST_SAMPLES = 2000, 20
Z = 1.959964  # 95% of a normal distribution lies within this many standard deviations

T = TypeVar("T")


class Share(NamedTuple):
    """A share, with Wilson's 95% interval. Without `trials` it is exact."""

    value: float
    low: float
    high: float
    trials: int | None = None

    @classmethod
    def of(cls, hits: float, trials: float) -> "Share":
        """
        >>> print(Share.of(90, 100))
        90.0% (82.6% to 94.5%)
        """
        centre = (hits + Z * Z / 2) / (trials + Z * Z)
        half = Z * (hits * (trials - hits) / trials + Z * Z / 4) ** 0.5 / (trials + Z * Z)
        low, high = (centre - half if hits else 0), (centre + half if hits < trials else 1)
        return cls(float(hits / trials), float(low), float(high), int(trials))

    @classmethod
    def of_groups(cls, hits: Array, trials: Array) -> "Share":
        """For trials that come in correlated groups. The interval is for their effective number."""
        share, total = hits.sum() / trials.sum(), int(trials.sum())
        variance = ((hits - share * trials) ** 2).sum() / total**2
        effective = min(total, share * (1 - share) / variance if variance else len(hits))
        return cls.of(share * effective, effective)._replace(value=float(share), trials=total)

    @classmethod
    def exact(cls, value: float) -> "Share":
        return cls(value, value, value)

    def __str__(self) -> str:
        interval = f" ({self.low:.1%} to {self.high:.1%})" if self.trials else ""
        return f"{100 * self.value:.{'2g' if 0 < self.value < 0.001 else '1f'}}%{interval}"


def affordable(network: Network, most: int = USUAL_SAMPLES, work: float = 2e8) -> int:
    """How many runs to make, so that one step of them all takes about `work` multiplications."""
    weights = network.weights
    cost = weights.size * (1 if isinstance(weights, np.ndarray) else 10) + 100 * network.size
    return int(
        np.clip(work / (cost * (5 if network.graded else 1)), min(FEWEST_SAMPLES, most), most)
    )


def as_many(job: Callable[[int], T], most: int, budget: Budget) -> T:
    """What a job gives for `most` samples, or as many as a short trial shows there is work for."""
    count = most if np.isinf(budget.work_left) else min(most, FEWEST_SAMPLES)
    while True:
        started = work_done()
        found = job(count)
        more = int(min(most, count * budget.work_left * TICKS / max(work_done() - started, 1)))
        if count == most or more < min(1.5 * count, most) or budget.timed_out:
            return found
        count = more
