"""Bounds on the margin, with the dual values behind the least of them."""

from typing import NamedTuple

import numpy as np

from amopt.programs.inequalities import Inequalities
from amopt.typedefs import Array

NEGLIGIBLE = 1e-12  # a dual this small, beside the sum of all, is rounding error


class Proof(NamedTuple):
    """`bounds` has one for each independent part, in the variables' unit.

    `rows` are those that bind in the part with the least bound, and `shares` their duals, which add
    up to 1. A MILP may have tightened `bounds` beyond what those prove.
    """

    bounds: Array
    rows: Inequalities
    shares: Array

    @classmethod
    def of(cls, bounds: Array, rows: Inequalities, duals: Array) -> "Proof":
        own = np.flatnonzero(rows.part == bounds.argmin())
        duals = duals[own].clip(min=0) if (duals[own] > 0).any() else np.ones(len(own))
        binds = duals > NEGLIGIBLE * duals.sum()
        return cls(bounds, rows.take(own[binds]), duals[binds] / duals[binds].sum())

    @property
    def bound(self) -> float:
        return float(self.bounds.min())
