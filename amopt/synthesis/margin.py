"""The objectives `margin` and `feasible`."""

import numpy as np

from amopt.core.problem import Problem
from amopt.programs import steps
from amopt.programs.quantizer import Quantizer
from amopt.solvers.session import Session
from amopt.synthesis.attain import STORAGE_MARGIN, attain, wanted_margin
from amopt.synthesis.convex import shrink
from amopt.synthesis.discrete import shrink_exactly
from amopt.synthesis.point import ZERO_MARGIN, Point
from amopt.synthesis.result import Draft
from amopt.synthesis.storage import store


def margin(problem: Problem, session: Session) -> Draft:
    """The largest margin, then the smallest weights that keep it, then the full range."""
    spec = problem.spec
    start = store(problem, session.budget)
    wanted = wanted_margin(start.rows.variables)
    if spec.combinatorial:
        deadline = session.budget.deadline
        widest, bound = attain(start, session.within(0.85 * deadline.left), wanted or np.inf)
        point, finished = shrink_exactly(widest, session, wanted), True
    else:
        widest, bound = attain(start, session)
        point, finished = shrink(widest, bound, session, wanted)
        point = point.filled().tidied()
    notes = () if finished else ("these are not yet the smallest weights with this margin",)
    return Draft(point.network(), bound * point.rows.variables.unit, notes)


def feasible(problem: Problem, session: Session) -> Draft:
    """The first network that stores the patterns."""
    point = store(problem, session.budget)
    variables = point.rows.variables
    if problem.spec.solver:
        found = point.at(session.solve(steps.any_margin(point.rows)).values).scaled()
        point = point.mixed(found.values, found.margins > ZERO_MARGIN)
    wanted = wanted_margin(variables)
    point = point.rounded(point.values) if problem.spec.combinatorial else point
    if point.margin <= max(wanted, ZERO_MARGIN):
        enough = wanted or Quantizer(variables).margin_step or STORAGE_MARGIN
        point = attain(Point(point.rows, point.values), session, enough)[0]
    return Draft(point.tidied().network())
