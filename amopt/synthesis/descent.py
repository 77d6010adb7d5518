"""Gradient steps on the weights that keep the patterns stored."""

from dataclasses import replace

import numpy as np

from amopt.core.types import Array
from amopt.programs import steps
from amopt.programs.inequalities import Inequalities
from amopt.solvers.contract import Budget
from amopt.solvers.native import backend
from amopt.solvers.native.ascent import climb
from amopt.synthesis.point import ZERO_MARGIN, Point


class Descent:
    """Steps with momentum, each followed by a rough projection onto margin ≥ floor.

    Each independent part's step is scaled by one number, its gradient's running size. A scale for
    each variable, as in Adam, would fight the projection.
    """

    def __init__(self, rows: Inequalities, values: Array, floor: float, budget: Budget):
        self.rows, self.values, self.floor, self.budget = rows, values, floor, budget
        self._program = steps.nearest(rows, values, floor)
        self._duals: Array | None = None
        self._momentum, self._size, self._steps = np.zeros(len(values)), np.zeros(1), 0

    def step(self, gradient: Array, rate: Array | float, projections: int = 12) -> None:
        """Move each variable by about `rate`. `gradient` is with respect to [W | b]."""
        variables, part = self.rows.variables, self._program.part
        mean = variables.averaged(gradient)
        squares = np.bincount(part, mean * mean) / np.bincount(part).clip(min=1)
        self._steps += 1
        self._momentum = 0.8 * self._momentum + 0.2 * mean
        self._size = 0.95 * self._size + 0.05 * squares
        size = np.sqrt(self._size / (1 - 0.95**self._steps)) + 1e-30
        target = self.values - rate * self._momentum / size[part]
        program = replace(self._program, cost=-self._program.curvature * target)
        duals, self.values, _ = climb(program, self._duals, projections, self.budget.deadline)
        self._duals = duals.clip(min=0)

    def point(self, inner: Point) -> Point:
        """The values, moved as little as it takes to keep the floor, which `inner` does."""
        point = Point(self.rows, self.values)
        if point.shares(inner, self.floor).max() > 0.01:
            solution = backend.solve(steps.nearest(self.rows, self.values, self.floor), self.budget)
            point = point.mixed(solution.values, solution.stops == "solved")
        needed = min(self.floor * (1 + ZERO_MARGIN), inner.margin * (1 - ZERO_MARGIN / 10))
        return point.mixed(inner.values, point.shares(inner, needed))
