"""Values of the variables, judged by the margins that they really have."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from amopt.model.network import Network
from amopt.programs.arrays import least
from amopt.programs.inequalities import Inequalities
from amopt.programs.limits import Limit, limits_of
from amopt.programs.variables import Variables
from amopt.typedefs import Array

ZERO_MARGIN = 1e-9  # a margin this small, beside weights of size 1, is rounding error
SOLVER_ZERO = 2e-6  # a MILP's answer holds numbers such as this where it means zero


@dataclass(frozen=True, eq=False)
class Point:
    """With `exact`, the discrete limits count too; otherwise it is a point of their relaxation."""

    rows: Inequalities
    values: Array
    exact: bool = False

    @property
    def variables(self) -> Variables:
        return self.rows.variables

    @property
    def part(self) -> Array:
        return self.variables.part_of

    @property
    def limits(self) -> tuple[Limit, ...]:
        discrete = limits_of(self.variables, discrete=True) if self.exact else ()
        return limits_of(self.variables, discrete=False) + discrete

    @cached_property
    def margins(self) -> Array:
        """One for each independent part, in the variables' unit; −∞ where a limit is broken."""
        margins = self.rows.margins(self.values)
        for limit in self.limits:
            margins[limit.violated(self.rows, self.values)] = -np.inf
        return margins

    @property
    def margin(self) -> float:
        return float(self.margins.min())

    def reaches(self, margin: float) -> Array:
        """Which parts have that margin, and a positive one, up to rounding."""
        return (self.margins > ZERO_MARGIN) & (self.margins >= margin * (1 - ZERO_MARGIN))

    def network(self) -> Network:
        return self.variables.network(self.values, self.exact)

    def at(self, values: Array) -> "Point":
        return Point(self.rows, values, self.exact)

    def relaxed(self) -> "Point":
        return Point(self.rows, self.values) if self.exact else self

    def rounded(self) -> "Point":
        """The nearest values that keep the discrete limits, if there are any."""
        if not (limits := limits_of(self.variables, discrete=True)):
            return self
        values = np.where(abs(self.values) < SOLVER_ZERO, 0, self.values)
        for limit in reversed(limits):  # connections are chosen by their real sizes
            values = limit.project(values)
        return Point(self.rows, values, exact=True)

    def within_limits(self) -> "Point":
        """After each convex limit's own cheap projection."""
        values = self.values
        for limit in limits_of(self.variables, discrete=False):
            values = limit.project(values)
        return self if values is self.values else self.at(values)

    def mixed(self, other: Array, share: Array) -> "Point":
        """Each part moved that share of the way to other values."""
        if not share.any():
            return self
        values, partly = (
            np.where((share == 1)[self.part], other, self.values),
            (share > 0) & (share < 1),
        )
        if partly.any():
            at = partly[self.part]
            weight = share[self.part[at]]
            values[at] = (1 - weight) * values[at] + weight * other[at]
        return self.at(values)

    def shares(self, interior: "Point", margin: float) -> Array:
        """How far each part must move towards `interior` to have that margin within the limits.

        Every slack is concave, so its values at the two ends bound it in between.
        """
        ours, theirs = (self.rows.apply(point.values) for point in (self, interior))
        slacks = [(self.rows.part, ours - margin, theirs - margin)]
        shares = np.zeros(self.variables.parts)
        for limit in self.limits:
            if (rows := limit.norm_rows(self.rows)) is None:
                shares[limit.violated(self.rows, self.values)] = 1
            elif len(limit.violated(self.rows, self.values)):
                ends = rows.slack(self.values, ours), rows.slack(interior.values, theirs)
                slacks.append((self.variables.part[rows.neuron], *ends))
        for part, here, there in slacks:
            short = (-here).clip(min=0)
            np.maximum.at(shares, part, short / np.maximum(there - here, short + 1e-300))
        return shares

    def or_better(self, other: Array) -> "Point":
        """In each part, whichever values have the larger margin."""
        return self.mixed(other, self.at(other).margins >= self.margins)

    def scaled(self) -> "Point":
        """Each part scaled, up or down, until a variable meets its bound or a limit binds."""
        variables, values = self.variables, self.values
        room = np.where(values > 0, variables.upper, variables.lower)
        np.divide(room, values, out=room, where=values != 0)
        room[(values == 0) | variables.is_hidden_loop] = np.inf
        factor = least(room, self.part, variables.parts)
        scaled = np.multiply(values, np.where(np.isfinite(factor), factor, 1)[self.part], out=room)
        return self.at(scaled.clip(variables.lower, variables.upper, out=scaled)).within_limits()

    def scaled_to_bounds(self) -> "Point":
        """Step 4: each part scaled up where no limit forbids it. The fixed points stay."""
        scaled = self.scaled()
        return self.mixed(scaled.values, scaled.margins > self.margins)

    def snapped(self) -> "Point":
        """With the values that are within rounding of zero or a bound exactly there."""
        variables, values = self.variables, self.values.copy()
        for anchor in (np.zeros(1), variables.lower, variables.upper):
            np.copyto(values, anchor, where=abs(values - anchor) < ZERO_MARGIN * self.margin)
        values.clip(variables.lower, variables.upper, out=values)
        return self.mixed(values, self.at(values).margins >= self.margin * (1 - ZERO_MARGIN / 10))

    def on(self, variables: Variables) -> "Point":
        """The same weights over other variables of the same network, within their bounds."""
        if variables is self.variables:
            return self
        values = variables.nearest(self.variables.matrix(self.values))
        rows = self.rows.on(variables)
        return Point(rows, values.clip(variables.lower, variables.upper), self.exact)

    def support(self) -> Variables:
        """The variables without the connections that a design which chooses them has left out."""
        variables, spec = self.variables, self.variables.problem.spec
        if not spec.chooses_connections:
            return variables
        # Under an absolute tolerance, even a neuron's link to itself has a cost.
        optional = (variables.is_link | variables.is_loop & bool(spec.allowed_error[0])) & (
            variables.leak == 0
        )
        return replace(variables.only(~optional | (self.values != 0)), is_support=True)
