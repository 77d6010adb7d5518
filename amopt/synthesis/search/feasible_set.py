"""The weights that keep every limit and a given margin."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from amopt.programs import steps
from amopt.programs.limits import Quantization
from amopt.programs.point import ZERO_MARGIN, Point
from amopt.programs.variables import Variables
from amopt.solvers.native.first_order import first_order, roughly
from amopt.solvers.registry import DEFAULT
from amopt.solvers.session import Session
from amopt.synthesis.convex.margin import maximize_margin
from amopt.synthesis.search.limited import ROUGH, ROUGH_STEPS, raise_margin
from amopt.synthesis.search.rounding import rounded
from amopt.typedefs import Array

NEAR = 0.01  # a point that is within this share of the way to the interior is simply moved there
REPAIR_STEPS = 300
NEIGHBOUR_STEPS = (0.07, 0.2, 0.5)  # standard deviations of a move, in units of the bound
MOVED = 0.25  # the share of a neuron's weights that a neighbour changes


@dataclass(frozen=True, eq=False)
class FeasibleSet:
    """The connections are those of its member, so what remains is convex but for rounding.

    Attributes
    ----------
    member
        A point of the set.
    interior
        Real weights with about the largest margin. Others are pulled towards it until they are
        inside.
    """

    member: Point
    interior: Point
    min_margin: float
    session: Session

    @classmethod
    def around(cls, member: Point, min_margin: float, session: Session) -> "FeasibleSet":
        member = member.on(member.support())
        session = session.using(DEFAULT)
        interior = maximize_margin(member.relaxed(), session.share(0.1).loosened(ROUGH))[0]
        return cls(member, interior.scaled_to_bounds(), min(min_margin, member.margin), session)

    @property
    def variables(self) -> Variables:
        return self.member.variables

    def __contains__(self, point: Point) -> bool:
        return bool(point.reaches(self.min_margin).all())

    def with_margin(self, min_margin: float) -> "FeasibleSet | None":
        """The same limits at another margin, unless no member of that set is found."""
        feasible = replace(self, min_margin=min_margin)
        if self.member not in feasible:
            feasible = replace(feasible, member=feasible.project(self.interior.values))
        return feasible if feasible.member in feasible else None

    def restricted(self, kept: Array, near: Point) -> "FeasibleSet | None":
        """The set on the variables that a mask keeps, unless no member of it is found."""
        start = near.on(self.variables.only(kept))
        least = self.min_margin * (1 - ZERO_MARGIN)
        member = raise_margin(start, self.session.share(0.1), least, self.min_margin)[0]
        return self.around(member, self.min_margin, self.session) if member in self else None

    def as_saved(self, values: Array) -> Array:
        """On the grid, if there is one."""
        return Quantization(self.variables).project(values) if self.variables.scaled else values

    def rough_projection(self, count: int) -> Callable[[Array], Array]:
        """A function that takes a few steps towards the nearest real point, from the last duals."""
        program = steps.nearest(self.member.rows, self.member.values, self.min_margin)
        method, budget = first_order(program, tracks=True), self.session.budget
        return lambda values: method.advance(
            count, budget, -program.curvature * values, program.row_lower
        )[0]

    def project(self, values: Array) -> Point:
        """A point of the set near these values. A part for which none is found is the member's."""
        point = self._nearest_real(values)
        if self.member.exact:
            point = rounded(point, self.min_margin, REPAIR_STEPS, self.session.budget)
        return self.member.mixed(
            point.values, self.member.at(point.values).reaches(self.min_margin)
        )

    def neighbours(self, values: Array, count: int, rng: np.random.Generator) -> Array:
        """Points, one a row, that each move a few of one neuron's weights. Some are outside the
        set.
        """
        variables = self.variables
        moved = variables.slots[rng.integers(variables.n, size=count)]
        moves = rng.normal(size=moved.shape) * (rng.random(moved.shape) < MOVED)
        trials = np.tile(np.append(values, 0), (count, 1))
        trials[np.arange(count)[:, None], moved] += moves * rng.choice(NEIGHBOUR_STEPS, (count, 1))
        return self.as_saved(trials[:, :-1].clip(variables.lower, variables.upper))

    def _nearest_real(self, values: Array) -> Point:
        interior, rows = self.interior, self.member.rows
        aim = min(self.min_margin * (1 + ZERO_MARGIN), interior.margin)
        margin = aim * (1 - ZERO_MARGIN / 2)  # at the largest margin, a solver's error must do
        point = Point(rows, values.clip(self.variables.lower, self.variables.upper)).within_limits()
        far = point.shares(interior, margin) > NEAR
        if far.any():
            program = steps.nearest(rows.within(far), point.values, aim)
            if program.limits and all(program.norm_rows):
                found = roughly(program, ROUGH_STEPS, self.session.budget)[0]
            else:  # weights that will be rounded need not be exact
                session = self.session.loosened(ROUGH) if self.variables.scaled else self.session
                solution = session.unmetered().solve(program)
                found, far = solution.values, far & (solution.stops == "solved")
            point = point.mixed(found, far).within_limits()
        if self.member.variables.scaled:  # repair is gentler than a pull towards the interior
            return point
        return point.mixed(interior.values, point.shares(interior, margin))


class WithinLimits(FeasibleSet):
    """The weights that keep the limits with a cheap projection, whatever they store."""

    @classmethod
    def near(cls, point: Point, session: Session) -> "WithinLimits":
        member = point.within_limits().rounded()
        return cls(member, member, -np.inf, session)

    def as_saved(self, values: Array) -> Array:
        return Point(self.member.rows, values).rounded().values

    def rough_projection(self, count: int) -> Callable[[Array], Array]:
        rows, bounds = self.member.rows, (self.variables.lower, self.variables.upper)
        return lambda values: Point(rows, values.clip(*bounds)).within_limits().values

    def project(self, values: Array) -> Point:
        point = Point(self.member.rows, self.rough_projection(0)(values))
        return (point if self.variables.scaled else point.scaled()).rounded()
