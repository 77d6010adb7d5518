"""The objectives `margin` and `feasible`."""

from dataclasses import replace

import numpy as np

from amopt.core.problem import Problem
from amopt.programs import steps
from amopt.solvers.registry import Session
from amopt.synthesis.conflict import NOTHING
from amopt.synthesis.diagnosis import impossible
from amopt.synthesis.result import Draft
from amopt.synthesis.storage import Point, store, undecided


def margin(problem: Problem, session: Session) -> Draft:
    """The largest margin, then the smallest weights that keep it, then the full range."""
    widest, bound = widen(store(problem, session.budget), session)
    point, finished = shrink(widest, bound, session)
    notes = () if finished else ("these are not yet the smallest weights with this margin",)
    variables = point.rows.variables
    return Draft(variables.network(tidy(point.filled()).values), bound * variables.unit, notes)


def feasible(problem: Problem, session: Session) -> Draft:
    """The first network that stores the patterns."""
    point = store(problem, session.budget)
    variables = point.rows.variables
    if problem.spec.solver:
        solution = session.solve(steps.any_margin(point.rows))
        found = Point(point.rows, solution.values)
        point = point.mixed(found.filled().values, found.margins > 0.5)
    if point.margin * variables.unit < (problem.spec.min_margin or 0):
        point = widen(point, session)[0]
    return Draft(variables.network(tidy(point).values))


def widen(point: Point, session: Session) -> tuple[Point, float]:
    """Step 2: the point with the largest margin, and a proved bound on that margin."""
    rows, variables = point.rows, point.rows.variables
    program = replace(steps.largest_margin(rows), start=point.values)
    solution = session.solve(program)
    point = point.or_better(solution.values)
    # Equal duals prove a weaker bound, which stands in where time ran out.
    duals = np.where((program.bounds(solution.duals) < np.inf)[rows.part], solution.duals, 1.0)
    bounds = program.bounds(duals)
    bound = float(bounds.min())

    wanted = (variables.problem.spec.min_margin or 0) / variables.unit * (1 - NOTHING)
    if bound < wanted:
        proofs = rows.take(duals > 0)
        raise impossible(rows, proofs, bounds < wanted, session.budget, bound * variables.unit)
    if point.margin < wanted:
        raise undecided(session.budget, bound * variables.unit)
    return point, bound


def shrink(widest: Point, bound: float, session: Session) -> tuple[Point, bool]:
    """Step 3: the least-norm point that keeps the margin, and whether every part got there."""
    variables = widest.rows.variables
    spec = variables.problem.spec
    if spec.min_margin:
        needed = spec.min_margin / variables.unit * (1 + NOTHING)
        target = min(needed * (1 + 1e-7), widest.margin)
    else:
        needed, target = (1 - spec.gap + NOTHING) * bound, widest.margin
        if target < bound * (1 - 1e-7):  # already inexact, and this step is far easier with room
            target = min(target, (1 - 0.7 * spec.gap) * bound)
    needed = min(needed, target * (1 - NOTHING / 10))

    solution = session.solve(steps.least_norm(widest.rows, target))
    solved = solution.stops == "solved"
    point = widest.mixed(solution.values, solved)
    # A solver may fall short by its tolerance; a little of `widest` makes up for that.
    return point.mixed(widest.values, point.shares(widest, needed)), bool(solved.all())


def tidy(point: Point) -> Point:
    """Put values that are within rounding of zero or a bound exactly there."""
    variables, values = point.rows.variables, point.values.copy()
    for anchor in (np.zeros(len(values)), variables.lower, variables.upper):
        near = abs(values - anchor) < NOTHING * point.margin
        values[near] = anchor[near]
    tidied = Point(point.rows, values)
    return point.mixed(values, tidied.margins >= point.margin * (1 - NOTHING / 10))
