"""Rows and costs that searches add to a program. A user's own limits are in limits/."""

from dataclasses import dataclass

import numpy as np

from amopt.programs.builder import Builder, diagonal, picker
from amopt.programs.inequalities import Inequalities
from amopt.typedefs import Array


@dataclass(frozen=True, eq=False)
class Cuts:
    """More inequalities, which hold by a fixed amount and not by the margin."""

    rows: Inequalities
    row_lower: Array

    def write(self, builder: Builder) -> None:
        ours = np.isin(self.rows.part, builder.parts)
        rows = self.rows.take(ours)
        terms = [(builder.values, rows.matrix()[:, builder.variables])]
        builder.add_rows("cut", rows.part, terms, self.row_lower[ours])


@dataclass(frozen=True, eq=False)
class Distance:
    """A cost of Σ price · |value − target|."""

    target: Array
    price: Array

    def write(self, builder: Builder) -> None:
        builder.distances(self.target[builder.variables], self.price[builder.variables])


@dataclass(frozen=True, eq=False)
class Cardinality:
    """A cost of `price` for each variable that is not zero."""

    price: Array

    def write(self, builder: Builder) -> None:
        total = builder.add_columns("count", builder.parts, 0, self.price.sum(), cost=1.0)
        each = picker(np.searchsorted(builder.parts, builder.part), len(builder.parts)).T
        prices = each @ diagonal(self.price[builder.variables])
        one = diagonal(np.ones(len(total)))
        builder.add_rows("count", builder.parts, [(total, one), (builder.used, -prices)], 0.0)


@dataclass(frozen=True, eq=False)
class OtherSupport:
    """Each part must leave out a variable of each of these masks."""

    masks: tuple[Array, ...]

    def write(self, builder: Builder) -> None:
        each = picker(np.searchsorted(builder.parts, builder.part), len(builder.parts)).T
        for mask in self.masks:
            counts = each @ diagonal(1.0 * mask[builder.variables])
            terms = [(builder.used, -counts)]
            builder.add_rows("other", builder.parts, terms, 1 - counts.sum(axis=1))


@dataclass(frozen=True)
class MarginCap:
    """No margin above this is wanted, so a MILP may stop when it gets there."""

    margin: float

    def write(self, builder: Builder) -> None:
        one = diagonal(np.ones(len(builder.parts)))
        builder.add_rows("cap", builder.parts, [(builder.margins, -one)], -self.margin)
