"""A convex program over the inequalities, and how to judge an answer to it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from amopt.core.types import Array
from amopt.programs.inequalities import Inequalities, least
from amopt.programs.limits import convex_limits
from amopt.programs.sheet import Limit


@dataclass(frozen=True, eq=False)
class Program:
    """With A the matrix of `rows`, in each independent part:

        minimise    cost·v + ½ curvature·v² + price·shortfall − t
        subject to  A v + shortfall ≥ floor + t,   lower ≤ v ≤ upper,   shortfall ≥ 0

    The margin t is a variable if `widest`, and zero otherwise. A row with an infinite price has no
    shortfall. `limits` ask for more. A solver may begin at the values `start`.
    """

    name: str
    rows: Inequalities
    floor: Array
    price: Array
    lower: Array
    upper: Array
    cost: Array
    curvature: Array
    widest: bool = False
    start: Array | None = None
    limits: tuple[Limit, ...] = ()
    is_discrete: bool = False

    @classmethod
    def over(cls, rows: Inequalities, name: str, floor: float = 0.0) -> "Program":
        """The inequalities alone, within the variables' bounds and the convex limits."""
        variables = rows.variables
        zeros = np.zeros(len(variables))
        floors, prices = np.full(len(rows), floor), np.full(len(rows), np.inf)
        bounds, limits = (variables.lower, variables.upper), convex_limits(variables)
        return cls(name, rows, floors, prices, *bounds, zeros, zeros, limits=limits)

    @property
    def parts(self) -> int:
        return self.rows.variables.parts

    @cached_property
    def part(self) -> Array:
        """For each variable, its independent part."""
        return self.rows.variables.part_of

    def take(self, rows: Array) -> "Program":
        """The program with some of its rows."""
        kept = self.rows.take(rows)
        return replace(self, rows=kept, floor=self.floor[rows], price=self.price[rows])

    def within(self, parts: Array) -> "Program":
        """The program with the rows of the parts that a mask selects."""
        return self.take(parts[self.rows.part])

    def slack(self, values: Array) -> Array:
        """For each part, the least A v − floor over the rows that must hold."""
        slack = np.where(np.isinf(self.price), self.rows.apply(values) - self.floor, np.inf)
        return least(slack, self.rows.part, self.parts)

    def bounds(self, duals: Array) -> Array:
        """For each part, an upper bound on `slack` that `duals` prove, whatever they are.

        For any y ≥ 0 that sums to 1, min(A v − floor) ≤ y·(A v − floor), and the largest value of
        that within the bounds is read off the signs of Aᵀy.
        """
        y = np.where(np.isinf(self.price), duals.clip(min=0), 0.0)
        pull = self.rows.transposed(y)
        gain = np.bincount(self.part, np.maximum(pull * self.lower, pull * self.upper), self.parts)
        gain = gain - np.bincount(self.rows.part, y * self.floor, self.parts)
        total = np.bincount(self.rows.part, y, self.parts)
        return np.divide(gain, total, out=np.full(self.parts, np.inf), where=total > 0)
