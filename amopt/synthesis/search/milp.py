"""MILPs that improve a design and prove its bound, where its parts are small enough."""

import numpy as np

from amopt.programs import steps
from amopt.programs.inequalities import Inequalities
from amopt.programs.limits import Quantization
from amopt.programs.point import Point
from amopt.programs.search_terms import MarginCap
from amopt.solvers.session import Session
from amopt.synthesis.convex.margin import SOLVER_TOLERANCE, maximize_margin
from amopt.typedefs import Array

MILP_TERMS = 60_000  # in one part; beyond this a MILP seldom improves on its start in minutes
FIRST_TURN = 0.3  # of work for each part, doubled whenever that was not enough
AT_A_TIME = 2  # parts; not the number of workers, on which the result must not depend


def fits_a_milp(rows: Inequalities) -> Array:
    return np.bincount(rows.part, rows.lengths, rows.variables.parts) <= MILP_TERMS


def cleaned(answer: Point, session: Session) -> Point:
    """A MILP's answer, without what its tolerances let through."""
    point = answer.rounded().within_limits().rounded()
    broken = point.margins == -np.inf
    if point.variables.problem.spec.discrete or not broken.any():
        return point
    again = Point(point.rows.within(broken), point.values).on(point.support())
    return point.or_better(
        maximize_margin(again, session.unmetered())[0].on(point.variables).values
    )


def branch_and_bound(
    point: Point, bounds: Array, session: Session, useful: float, enough: float
) -> tuple[Point, Array]:
    """MILPs for the parts with the least margins, in turns that grow longer.

    Parts that are proved to miss the `useful` margin are left alone, and so are those with
    `enough`.
    """
    rows, unit, session = point.rows, point.variables.unit, session.at_most(session.proving)
    program = steps.with_integrality(steps.largest_margin(rows))
    is_alone = len(np.unique(rows.part)) == 1
    turn = np.where(fits_a_milp(rows), np.inf if is_alone else FIRST_TURN, 0)
    while not session.budget.exhausted:
        hopeful = bounds >= useful
        cap = min(bounds[hopeful].min(initial=np.inf), enough)
        todo = hopeful & (turn > 0) & ~point.reaches(max(useful, cap * (1 - session.gap)))
        if not todo.any():
            break
        # Parts that store nothing go first, and take turns among themselves.
        failing = ~point.reaches(useful)
        order = np.lexsort((point.margins, np.where(failing, turn, 0), ~failing, ~todo))
        chosen = np.isin(np.arange(len(todo)), order[:AT_A_TIME]) & todo
        task = f"solving MILPs: {max(point.margin, 0) * unit:.5g} of at most {cap * unit:.5g}"
        capped = program.extended(MarginCap(cap), name=task, start=point.values).within(chosen)
        solution = session.at_most(turn[chosen].sum()).solve(capped)
        found = cleaned(Point(rows.within(chosen), solution.values), session)
        point = point.mixed(found.values, chosen & (found.margins >= point.margins))
        proved = np.where(solution.stops == "infeasible", -np.inf, solution.proved)
        tighter = chosen & (proved < cap * (1 - SOLVER_TOLERANCE))
        # A MILP cannot tell a margin within its tolerance from none.
        proved = np.where(proved < 10 * SOLVER_TOLERANCE, proved.clip(max=0), proved)
        bounds = np.where(tighter, np.minimum(bounds, proved), bounds)
        bounds = Quantization(point.variables).margins_below(bounds)
        turn[chosen] = np.where(solution.stops[chosen] == "limit", 2 * turn[chosen], 0)
    return point, bounds
