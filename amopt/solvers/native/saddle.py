"""The largest margin as a game: values against a weighting of the rows.

The step is the primal-dual hybrid gradient, which needs only products with the matrix. Any
weighting proves a bound, so every iterate knows its own gap.
"""

import numpy as np

from amopt.programs.program import Program
from amopt.solvers.native.halpern import rebalancing
from amopt.typedefs import Array


class PrimalDual:
    """For the largest margin over all parts."""

    def __init__(self, program: Program, values: Array):
        rows = program.rows
        self.program, self.copies, self.level = program, rows.variables.copies, 0.0
        self.norm = np.sqrt(rows.norms[rows.part].max())
        self.balance = 2 / np.sqrt(len(rows) * self.copies.sum())  # of dual steps against primal
        self.last = self.anchor = values, np.full(len(rows), 1 / len(rows))
        self.state = self.last[0].copy(), self.last[1].copy()

    def moves(self) -> tuple[Array, Array]:
        (values, duals), program = self.state, self.program
        x = program.rows.transposed(duals)
        x /= self.norm * self.balance * self.copies
        x += values
        np.maximum(np.minimum(x, program.upper, out=x), program.lower, out=x)
        short = program.row_lower - program.rows.apply(2 * x - values)
        y, self.level = _on_simplex(duals + self.balance / self.norm * short, self.level)
        self.last = x, y
        return x - values, y - duals

    def length(self, moves: tuple[Array, Array]) -> float:
        return float(np.sqrt(sum(self._squares(*moves))))

    def answer(self) -> tuple[Array, Array]:
        return self.last

    def restart(self) -> None:
        (x, y), (old_x, old_y) = self.last, self.anchor
        self.balance *= rebalancing(*self._squares(x - old_x, y - old_y))
        self.anchor, self.state = self.last, (x.copy(), y.copy())

    def _squares(self, values: Array, duals: Array) -> tuple[float, float]:
        return self.balance * values @ (self.copies * values), duals @ duals / self.balance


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
