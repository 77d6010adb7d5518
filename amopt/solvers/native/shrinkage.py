"""Soft thresholding of each row of a table, down to an L1 budget."""

from dataclasses import dataclass

import numpy as np

from amopt.runtime.budget import spend
from amopt.typedefs import Array

ROUNDS = 2  # of Newton's method at each call; the tables of successive calls differ little


@dataclass(eq=False)
class Shrinkage:
    """A row may have Σ prices · |weights| of at most `most`. `taxes` are the multipliers."""

    prices: Array
    lower: Array
    upper: Array
    most: float
    taxes: Array

    def __call__(self, weights: Array) -> Array:
        """About the nearest weights within the bounds and the budget."""
        spend(1e-4 + 8e-9 * weights.size)
        sizes, caps = abs(weights), np.where(weights > 0, self.upper, -self.lower)
        for _ in range(ROUNDS):
            left = sizes - self.taxes * self.prices
            excess = (
                np.einsum("nk,nk->n", self.prices, np.minimum(np.maximum(left, 0), caps))
                - self.most
            )
            slope = np.einsum("nk,nk,nk->n", self.prices, self.prices, (left > 0) & (left < caps))
            # Where few weights are between their ends, the slope says little, so the step is short.
            step = excess / (slope + abs(excess) / 4 + 1e-9)
            self.taxes = (
                (self.taxes + step[:, None])
                .clip(self.taxes / 2 - 1e-3, 2 * self.taxes + 0.1)
                .clip(min=0)
            )
        sizes -= self.taxes * self.prices
        return np.copysign(np.maximum(sizes, 0, out=sizes), weights, out=sizes)
