"""`l1_budget`: a bound on the sum of the sizes of each neuron's weights from others."""

import numpy as np

from amopt.model.ranges import SUM_TOLERANCE
from amopt.programs.arrays import least
from amopt.programs.builder import Builder
from amopt.programs.inequalities import Inequalities
from amopt.programs.limits.base import Limit, NormRows
from amopt.typedefs import Array, Sparse


class L1Budget(Limit):
    options = ("l1_budget",)

    @property
    def most(self) -> float:
        return (self.spec.l1_budget or np.inf) / self.variables.unit

    @property
    def prices(self) -> Sparse:
        """(neurons, variables): what each |value| takes of a neuron's budget."""
        return self.variables.hears

    def write(self, builder: Builder) -> None:
        builder.limit_each_neuron("l1", builder.sizes, self.prices, self.most)

    def violated(self, rows: Inequalities, values: Array) -> Array:
        totals = self.prices @ abs(values)
        return self.variables.part[totals > self.most * (1 + SUM_TOLERANCE / 2)]

    def norm_rows(self, rows: Inequalities) -> NormRows:
        hears, heard, n = self.prices, self.prices.T, self.variables.n
        norm = hears @ (heard @ np.ones(n) / self.variables.copies)
        lower = np.full(n, -self.most)
        return NormRows(np.arange(n), False, lower, lambda v: hears @ abs(v), heard.dot, norm)

    def project(self, values: Array) -> Array:
        """Each part scaled down until it is within the budget."""
        variables = self.variables
        room = self.most / np.maximum(self.prices @ abs(values), max(self.most, 1e-300))
        scaled = values * least(room, variables.part, variables.parts)[variables.part_of]
        return scaled.clip(variables.lower, variables.upper)
