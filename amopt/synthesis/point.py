"""Values of the variables, judged by the margins that they really have."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from amopt.core.network import Network
from amopt.core.types import Array
from amopt.programs.inequalities import Inequalities, least
from amopt.programs.limits import convex_limits, discrete_limits
from amopt.programs.quantizer import Quantizer

ZERO_MARGIN = 1e-9  # a margin this small, beside weights of size 1, is rounding error


@dataclass(frozen=True, eq=False)
class Point:
    """With `exact`, the discrete limits count too; otherwise it is a point of their relaxation."""

    rows: Inequalities
    values: Array
    exact: bool = False

    @cached_property
    def margins(self) -> Array:
        """One for each independent part, in the variables' unit; −∞ where a limit is broken."""
        variables = self.rows.variables
        margins = self.rows.margins(self.values)
        for limit in convex_limits(variables) + discrete_limits(variables) * self.exact:
            margins[limit.broken(self.rows, self.values)] = -np.inf
        return margins

    @property
    def margin(self) -> float:
        return float(self.margins.min())

    @cached_property
    def part(self) -> Array:
        return self.rows.variables.part_of

    def network(self) -> Network:
        return self.rows.variables.network(self.values, self.exact)

    def at(self, values: Array) -> "Point":
        return Point(self.rows, values, self.exact)

    def rounded(self, values: Array) -> "Point":
        """The exact point for a MILP's answer, which holds numbers such as 2.9999999."""
        values = np.where(abs(values) < 2e-6, 0, values)
        return Point(self.rows, Quantizer(self.rows.variables).nearest(values), exact=True)

    def mixed(self, other: Array, share: Array) -> "Point":
        """Each part moved that share of the way to other values."""
        weight = share[self.part]
        return self.at((1 - weight) * self.values + weight * other)

    def shares(self, inner: "Point", margin: float) -> Array:
        """How far each part must move towards `inner` to be sure of a margin, which is concave."""
        ours = self.margins.clip(min=-1e100)
        short = (margin - ours).clip(min=0)
        return short / np.maximum(inner.margins - ours, short + 1e-300)

    def or_better(self, other: Array) -> "Point":
        """In each part, whichever values have the larger margin."""
        return self.mixed(other, self.at(other).margins >= self.margins)

    def scaled(self) -> "Point":
        """Each part scaled, up or down, until a variable meets its bound."""
        variables, values = self.rows.variables, self.values
        bound = np.where(values > 0, variables.upper, variables.lower)
        room = np.divide(bound, values, out=np.full(len(values), np.inf), where=values != 0)
        factor = least(room, self.part, variables.parts)
        scaled = values * np.where(np.isfinite(factor), factor, 1)[self.part]
        return self.at(scaled.clip(variables.lower, variables.upper))

    def filled(self) -> "Point":
        """Step 4: each part scaled up where no limit forbids it. The fixed points stay."""
        return self.or_better(self.scaled().values)

    def tidied(self) -> "Point":
        """With the values that are within rounding of zero or a bound exactly there."""
        variables, values = self.rows.variables, self.values.copy()
        for anchor in (np.zeros(len(values)), variables.lower, variables.upper):
            near = abs(values - anchor) < ZERO_MARGIN * self.margin
            values[near] = anchor[near]
        values = values.clip(variables.lower, variables.upper)
        return self.mixed(values, self.at(values).margins >= self.margin * (1 - ZERO_MARGIN / 10))

    def on(self, rows: Inequalities) -> "Point":
        """The same weights over other variables of the same network, within their bounds."""
        old, new = self.rows.variables, rows.variables
        entries = old.matrix(self.values)[new.neuron, new.source] if len(new) else np.zeros(0)
        values = np.bincount(new.variable, entries, len(new)) / new.copies
        return Point(rows, values.clip(new.lower, new.upper), self.exact)
