"""A convex program over the inequalities, and how to judge an answer to it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from amopt.programs.arrays import least
from amopt.programs.builder import Extension
from amopt.programs.inequalities import Inequalities
from amopt.programs.limits import Limit, limits_of
from amopt.programs.limits.base import NormRows
from amopt.typedefs import Array


@dataclass(frozen=True, eq=False)
class Program:
    """With A the matrix of `rows`, in each independent part:

        minimise    cost·v + ½ curvature·v² + price·shortfall − t
        subject to  A v + shortfall ≥ row_lower + t,  lower ≤ v ≤ upper,  shortfall ≥ 0

    The margin t is a variable if `maximizes_margin`, and zero otherwise. A row with an infinite
    price has no shortfall. `limits` ask for more. A solver may begin at the values `start`. Of the
    margins, only the least is wanted, among the parts that can reach `useful_margin`, and only up
    to `enough_margin`. An iterative method may stop at the relative `gap`.
    """

    name: str
    rows: Inequalities
    row_lower: Array
    price: Array
    lower: Array
    upper: Array
    cost: Array
    curvature: Array
    maximizes_margin: bool = False
    start: Array | None = None
    limits: tuple[Extension, ...] = ()
    is_discrete: bool = False
    useful_margin: float = -np.inf
    enough_margin: float = np.inf
    gap: float = 0.0

    @classmethod
    def over(cls, rows: Inequalities, name: str, margin: float = 0.0) -> "Program":
        """The inequalities alone, within the variables' bounds and the convex limits."""
        variables = rows.variables
        zeros = np.zeros(len(variables))
        row_lower, prices = np.full(len(rows), margin), np.full(len(rows), np.inf)
        bounds, limits = (variables.lower, variables.upper), limits_of(variables, discrete=False)
        return cls(name, rows, row_lower, prices, *bounds, zeros, zeros, limits=limits)

    @property
    def parts(self) -> int:
        return self.rows.variables.parts

    @cached_property
    def part(self) -> Array:
        """For each variable, its independent part."""
        return self.rows.variables.part_of

    @cached_property
    def norm_rows(self) -> list[NormRows | None]:
        """Each limit as operators, or None if it has no such form."""
        return [x.norm_rows(self.rows) if isinstance(x, Limit) else None for x in self.limits]

    def extended(self, *more: Extension, **changes: Any) -> "Program":
        return replace(self, limits=(*self.limits, *more), **changes)

    def take(self, rows: Array) -> "Program":
        """The program with some of its rows."""
        kept = self.rows.take(rows)
        return replace(self, rows=kept, row_lower=self.row_lower[rows], price=self.price[rows])

    def within(self, parts: Array) -> "Program":
        """The program with the rows of the parts that a mask selects."""
        return self if parts[self.rows.part].all() else self.take(parts[self.rows.part])

    def slack(self, values: Array) -> Array:
        """For each part, the least A v − row_lower over the rows that must hold."""
        slack = np.where(np.isinf(self.price), self.rows.apply(values) - self.row_lower, np.inf)
        return least(slack, self.rows.part, self.parts)

    def bounds(self, duals: Array) -> Array:
        """For each part, an upper bound on `slack` that `duals` prove, whatever they are.

        For any y ≥ 0 that sums to 1, min(A v − row_lower) ≤ y·(A v − row_lower), and the largest
        value of that within the bounds is read off the signs of Aᵀy.
        """
        y = np.where(np.isinf(self.price), duals.clip(min=0), 0.0)
        pull = self.rows.transposed(y)
        pull *= np.where(pull > 0, self.upper, self.lower)
        gain = np.bincount(self.part, pull, self.parts)
        gain = gain - np.bincount(self.rows.part, y * self.row_lower, self.parts)
        total = np.bincount(self.rows.part, y, self.parts)
        return np.divide(gain, total, out=np.full(self.parts, np.inf), where=total > 0)
