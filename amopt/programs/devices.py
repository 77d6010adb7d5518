"""Rows and costs that searches add to a program. A user's own limits are in limits.py."""

from dataclasses import dataclass

import numpy as np

from amopt.core.types import Array
from amopt.programs.inequalities import Inequalities
from amopt.programs.sheet import Sheet, diagonal, picker


@dataclass(frozen=True, eq=False)
class Cuts:
    """More inequalities, which hold by a fixed amount and not by the margin."""

    rows: Inequalities
    floor: Array

    def write(self, sheet: Sheet) -> None:
        ours = np.isin(self.rows.part, sheet.parts)
        rows = self.rows.take(ours)
        terms = [(sheet.values, rows.matrix()[:, sheet.variables])]
        sheet.add_rows("cut", rows.part, terms, self.floor[ours])


@dataclass(frozen=True, eq=False)
class Distance:
    """A cost of Σ price · |value − target|."""

    target: Array
    price: Array

    def write(self, sheet: Sheet) -> None:
        sheet.distances(self.target[sheet.variables], self.price[sheet.variables])


@dataclass(frozen=True, eq=False)
class Cardinality:
    """A cost of `price` for each variable that is not zero."""

    price: Array

    def write(self, sheet: Sheet) -> None:
        total = sheet.add_columns("count", sheet.parts, 0, self.price.sum(), cost=1.0)
        each = picker(np.searchsorted(sheet.parts, sheet.part), len(sheet.parts)).T
        prices = each @ diagonal(self.price[sheet.variables])
        one = diagonal(np.ones(len(total)))
        sheet.add_rows("count", sheet.parts, [(total, one), (sheet.used, -prices)], 0.0)


@dataclass(frozen=True)
class Ceiling:
    """No margin above this is wanted, so a MILP may stop when it gets there."""

    margin: float

    def write(self, sheet: Sheet) -> None:
        one = diagonal(np.ones(len(sheet.parts)))
        sheet.add_rows("ceiling", sheet.parts, [(sheet.margins, -one)], -self.margin)
