"""What a program can ask beside its inequalities and bounds."""

from dataclasses import dataclass

import numpy as np

from amopt.core.types import Array
from amopt.programs.inequalities import Inequalities
from amopt.programs.sheet import Sheet


@dataclass(frozen=True, eq=False)
class Cuts:
    """More inequalities, which hold by a fixed amount and not by the margin."""

    rows: Inequalities
    floor: Array

    def write(self, sheet: Sheet) -> None:
        ours = np.isin(self.rows.part, sheet.parts)
        rows = self.rows.take(ours)
        terms = [(sheet.values, rows.matrix()[:, sheet.variables])]
        sheet.add_rows(rows.part, terms, self.floor[ours])


@dataclass(frozen=True, eq=False)
class Distance:
    """A cost of Σ price · |value − target|."""

    target: Array
    price: Array

    def write(self, sheet: Sheet) -> None:
        sheet.distances(self.target[sheet.variables], self.price[sheet.variables])
