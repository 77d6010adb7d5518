"""The cheapest set of connections that keeps a margin."""

import numpy as np

from amopt.programs import steps
from amopt.programs.point import SOLVER_ZERO, ZERO_MARGIN, Point
from amopt.programs.program import Program
from amopt.programs.search_terms import Cardinality, Distance
from amopt.runtime.progress import report
from amopt.solvers.session import Session
from amopt.synthesis.convex.margin import SOLVER_TOLERANCE, maximize_margin
from amopt.synthesis.search.limited import ROUGH
from amopt.synthesis.search.milp import fits_a_milp
from amopt.synthesis.search.pruning import KEPT, pruned
from amopt.synthesis.search.rounding import repaired
from amopt.synthesis.search.supports import Supports, stand_alone
from amopt.typedefs import Array

REWEIGHTINGS = 4
REPAIR_STEPS = 300
SWAP_SHARE = 0.7  # of the work
MILP_SHARES = (0.3, 0.9)  # of the work, for a first pass over the parts and one over the rest


def thinned(point: Point, price: Array, margin: float, session: Session) -> tuple[Point, int]:
    """A point with that margin whose nonzero variables cost least, and a lower bound on the cost.

    Reweighted L1 programs (Candès, Wakin and Boyd, 2008) give the start. Swaps, and then a MILP for
    each part, improve it.
    """
    rows, variables = point.rows, point.variables
    safe = min(margin * (1 + SOLVER_TOLERANCE), point.margin)

    def costs(candidate: Point) -> Array:
        return np.bincount(point.part, price * (candidate.values != 0), variables.parts)

    def cheaper(best: Point, values: Array) -> Point:
        unused = (price > 0) & (abs(values) < SOLVER_ZERO)
        found = Point(rows, values).on(variables.only(~unused)).rounded()
        found = repaired(found, margin, REPAIR_STEPS, session.budget)
        if not variables.scaled and (short := ~found.reaches(margin)).any():
            # Cutting tiny values to zero cost a little margin.
            again = Point(found.rows.within(short), found.values).on(found.support())
            found = found.or_better(
                maximize_margin(again, session, margin / 2)[0].on(found.variables).values
            )
        found = best.at(found.on(variables).values)
        return best.mixed(found.values, found.reaches(margin) & (costs(found) < costs(best)))

    # The programs below are slow for large parts, so those are pruned by size first.
    thin, brief = point.relaxed(), session.share(0.5)
    while not fits_a_milp(rows).all() and thin.margins.max() >= safe and not brief.budget.exhausted:
        if not (degree := thin.variables.hears.sum(axis=1).max()):
            break
        thin = maximize_margin(pruned(thin, int(KEPT * degree), brief), brief.loosened(5 * ROUGH))[
            0
        ]
        point = cheaper(point, thin.on(variables).values)

    program = Program.over(rows, "thinning the connections", safe)
    proved, size = np.zeros(variables.parts), variables.widest
    for count in range(REWEIGHTINGS):
        found = session.solve(program.extended(Distance(0.0 * price, price / size)))
        if (
            not count and not variables.problem.spec.tolerance
        ):  # Σ |w| / its most is the convex hull
            proved = np.ceil(-found.proved * (1 - 1e-5)).clip(min=0)
        point, size = cheaper(point, found.values), abs(found.values) + 0.1 * min(safe, 1)

    if stand_alone(rows) and np.array_equal(price, variables.is_link):
        supports = Supports(point, session.budget.share(SWAP_SHARE))
        supports.thin(margin * (1 - ZERO_MARGIN / 10))
        point = cheaper(point, supports.values())

    program = steps.with_integrality(Program.over(rows, "proving the fewest connections", margin))
    session = session.at_most(session.proving)
    for share in MILP_SHARES:
        todo = (proved < costs(point)) & fits_a_milp(rows)
        report(f"{program.name}: {costs(point).sum():.0f}, of at least {proved.sum():.0f}")
        counted = program.extended(Cardinality(price), start=point.values)
        solution = session.share(share).solve(counted.within(todo))
        point = cheaper(point, solution.values)
        proved = np.maximum(proved, np.ceil(-solution.proved - 1e-6))
    return point, int(np.minimum(proved, costs(point)).sum())
