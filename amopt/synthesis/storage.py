"""Step 1 of a design: some network that stores the patterns, with self-feedback where needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from amopt.core.errors import Unknown
from amopt.core.problem import Problem
from amopt.core.types import Array
from amopt.programs import steps
from amopt.programs.inequalities import Inequalities
from amopt.programs.program import Program, least
from amopt.programs.variables import Variables
from amopt.solvers import highs
from amopt.solvers.contract import Budget
from amopt.solvers.native.backend import quick_values
from amopt.synthesis.conflict import NOTHING, reach
from amopt.synthesis.diagnosis import impossible


@dataclass(frozen=True, eq=False)
class Point:
    """Values of the variables, and the margins that they really have."""

    rows: Inequalities
    values: Array

    @cached_property
    def margins(self) -> Array:
        """One for each independent part, in the variables' unit."""
        return least(self.rows.apply(self.values), self.rows.part, self.rows.variables.parts)

    @property
    def margin(self) -> float:
        return float(self.margins.min())

    @cached_property
    def part(self) -> Array:
        return self.rows.variables.part[self.rows.variables.owner]

    def mixed(self, other: Array, share: Array) -> "Point":
        """Each part moved that share of the way to other values."""
        weight = share[self.part]
        return Point(self.rows, (1 - weight) * self.values + weight * other)

    def shares(self, inner: "Point", margin: float) -> Array:
        """How far each part must move towards `inner` to be sure of a margin, which is concave."""
        short = (margin - self.margins).clip(min=0)
        return short / np.maximum(inner.margins - self.margins, short + 1e-300)

    def or_better(self, other: Array) -> "Point":
        """In each part, whichever values have the larger margin."""
        return self.mixed(other, Point(self.rows, other).margins >= self.margins)

    def filled(self) -> "Point":
        """Step 4: each part scaled until a variable meets its bound. The fixed points stay."""
        variables, values = self.rows.variables, self.values
        bound = np.where(values > 0, variables.upper, variables.lower)
        room = np.divide(bound, values, out=np.full(len(values), np.inf), where=values != 0)
        factor = least(room, self.part, variables.parts)
        scaled = values * np.where(np.isfinite(factor), factor, 1)[self.part]
        return Point(self.rows, scaled.clip(variables.lower, variables.upper))


def store(problem: Problem, budget: Budget) -> Point:
    """A point with a positive margin, over the variables that the later steps may use.

    This step is always HiGHS's, since solvers differ on which neurons get self-feedback.
    """
    return _store(Variables.of(problem), budget)


def _store(variables: Variables, budget: Budget) -> Point:
    optional = np.zeros(len(variables), bool)
    optional[variables.loops] = auto = variables.problem.spec.self_feedback == "auto"
    bare = Inequalities.storage(variables.only(~optional))
    quick = Point(bare, quick_values(steps.any_margin(bare), budget.deadline))
    unsettled = quick.margins < 0.1
    if not unsettled.any():
        return quick.filled()

    if variables.parts < variables.n:
        # Nearly every conflict is one neuron's own, and that is far quicker to find.
        _store(variables.untied(), budget)
    rows, values = Inequalities.storage(variables), np.zeros(len(variables))
    values[~optional] = quick.values
    program = steps.least_feedback(rows) if auto else steps.any_margin(rows)
    solution = highs.solve(program.within(unsettled), budget)
    point = Point(rows, values).mixed(solution.values, unsettled & (solution.stops == "solved"))
    if point.margin <= NOTHING:
        point = _last_resort(point, program, budget)

    kept = ~optional | (point.values > NOTHING * point.margins[point.part])
    rows = Inequalities.storage(variables.only(kept)) if kept[optional].any() else bare
    return Point(rows, point.values[kept]).filled()


def _last_resort(point: Point, program: Program, budget: Budget) -> Point:
    """A solver's word "infeasible" proves nothing. The duals of a margin program do."""
    unsettled = point.margins <= NOTHING
    rows = program.within(unsettled).rows
    values, bounds, duals = reach(rows, budget)
    if (bounds <= NOTHING).any():
        raise impossible(point.rows, rows.take(duals > 0), bounds <= NOTHING, budget)
    point = point.mixed(values, unsettled)
    if point.margin <= NOTHING:
        raise undecided(budget)
    return point


def undecided(budget: Budget, bound: float | None = None) -> Unknown:
    if budget.deadline.passed:
        return Unknown(
            "time ran out before a network was found or ruled out; raise `time_limit`", bound
        )
    return Unknown("the solver could neither find a network nor rule one out", bound)
