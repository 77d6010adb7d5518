"""The largest margin as a game: values against a weighting of the rows.

The method is the primal-dual hybrid gradient with Halpern's anchoring, reflection and restarts
(Lu and Yang, 2024). Any weighting proves a bound, so every iterate knows its own gap.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from amopt.programs.program import Program
from amopt.typedefs import Array

LOOK_EVERY = 20  # steps


def primal_dual(program: Program, values: Array) -> Iterator[tuple[Array, Array]]:
    """Values and duals, ever nearer the largest margin over all parts. It never ends."""
    rows, copies = program.rows, program.rows.variables.copies
    norm = np.sqrt(rows.norms[rows.part].max())
    duals = np.full(len(rows), 1 / len(rows))
    balance = 2 / np.sqrt(len(rows) * copies.sum())  # of dual steps against primal ones
    anchor, age, level, first, previous = (values, duals), 0, 0.0, 0.0, np.inf
    step = 1 / (norm * balance * copies)
    for steps in count(1):
        x = rows.transposed(duals)
        x *= step
        x += values
        np.maximum(np.minimum(x, program.upper, out=x), program.lower, out=x)
        mirrored = 2 * x - values
        y, level = _on_simplex(
            duals + balance / norm * (program.row_lower - rows.apply(mirrored)), level
        )

        if age == 0 or steps % LOOK_EVERY == 0:
            moved = np.sqrt(balance * _square(x - values, copies) + _square(y - duals) / balance)
            first = first if age else moved
        if steps % LOOK_EVERY == 0:
            yield x, y
            stalled = previous < moved < 0.8 * first
            previous = moved
            if moved < 0.2 * first or stalled or age > 0.36 * steps:
                primal, dual = _square(x - anchor[0], copies), _square(y - anchor[1])
                if min(primal, dual) > 1e-28:
                    balance = np.sqrt(balance * np.sqrt(dual / primal))
                    step = 1 / (norm * balance * copies)
                values, duals = anchor = x, y
                age, previous = 0, np.inf
                continue
        age += 1
        values = mirrored + (anchor[0] - mirrored) / (age + 1)
        duals = (age * (2 * y - duals) + anchor[1]) / (age + 1)


def _square(vector: Array, weights: Array | float = 1.0) -> float:
    return float(vector @ (weights * vector))


def _on_simplex(point: Array, level: float) -> tuple[Array, float]:
    """The nearest weights that sum to 1, by Newton's method on the level that is cut off."""
    level = min(level, point.max() - 1e-12)
    for _ in range(100):
        weights = np.maximum(point - level, 0)
        excess = weights.sum() - 1
        if abs(excess) < 1e-12:
            break
        level += excess / max(np.count_nonzero(weights), 1)
    return weights, level
