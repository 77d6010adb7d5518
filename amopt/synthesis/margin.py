"""The objectives `margin` and `feasible`."""

from dataclasses import replace

import numpy as np

from amopt.core.errors import undecided
from amopt.core.problem import Problem
from amopt.core.types import Array
from amopt.programs import steps
from amopt.programs.grid import Grid
from amopt.programs.inequalities import Inequalities
from amopt.programs.variables import Variables
from amopt.solvers.registry import Session
from amopt.synthesis.convex import shrink, widen
from amopt.synthesis.diagnosis import impossible
from amopt.synthesis.discrete import improve, shrink_exactly, widen_exactly
from amopt.synthesis.point import NOTHING, Point
from amopt.synthesis.result import Draft
from amopt.synthesis.storage import store

LEAST = 1e-3  # the margin that counts as storage where a program needs a number for it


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
        point = point.mixed(found.values, found.margins > NOTHING)
    wanted = wanted_margin(variables)
    point = point.rounded(point.values) if problem.spec.combinatorial else point
    if point.margin <= max(wanted, NOTHING):
        enough = wanted or Grid(variables).margin_step or LEAST
        point = attain(Point(point.rows, point.values), session, enough)[0]
    return Draft(point.tidied().network())


def wanted_margin(variables: Variables) -> float:
    """`min_margin` in the variables' unit, up to the next margin that exists; or zero."""
    wanted, step = (
        (variables.problem.spec.min_margin or 0) / variables.unit,
        Grid(variables).margin_step,
    )
    return float(np.ceil(wanted / step - 1e-9) * step) if step else wanted


def attain(start: Point, session: Session, enough: float = np.inf) -> tuple[Point, float]:
    """Step 2 under every limit, with self-feedback for the neurons that the limits make needy."""
    spec, budget = start.rows.variables.problem.spec, session.budget
    while True:
        may_add = spec.self_feedback == "auto" and len(start.rows.variables.feedback) < len(
            start.rows.variables.part
        )
        point, bounds = real, _ = widen(start, session)
        if spec.combinatorial and bounds.min() > NOTHING:
            share = session.within(budget.deadline.left / 3) if may_add else session
            point, bounds = widen_exactly(real, bounds, share, enough)
            if point.margin > NOTHING and may_add:
                point, bounds = improve(point, bounds, session, enough)
        failed = point.margins <= NOTHING
        if (
            not (failed.any() and may_add)
            or (more := _with_feedback(point, failed, session)) is None
        ):
            break
        start = Point(start.rows, start.values).on(more)

    variables, bound = point.rows.variables, float(bounds.min())
    wanted = wanted_margin(variables) * (1 - NOTHING)
    if bound <= NOTHING or bound < wanted:
        hopeless = bounds <= NOTHING if bound <= NOTHING else bounds < wanted
        raise impossible(point.rows, hopeless, budget, bound if bound > NOTHING else 0, point.exact)
    if point.margin <= NOTHING or point.margin < wanted or point.exact < spec.combinatorial:
        raise undecided(budget.deadline.passed or spec.combinatorial, bound * variables.unit)
    return point, bound


def _with_feedback(point: Point, failed: Array, session: Session) -> Inequalities | None:
    """Rows with self-feedback on more neurons of the failed parts, or None if they all have it."""
    own = point.rows.variables
    free = Variables.of(own.problem)
    lacking = np.setdiff1d(free.feedback, own.feedback)
    lacking = lacking[failed[own.part[lacking]]]
    if not len(lacking):
        return None
    coupled = np.bincount(own.part)[own.part[lacking]] > 1
    if coupled.any():  # as in step 1: the support of the least Σ W_ii, now under every limit
        rows = Inequalities.storage(free)
        program = steps.least_feedback(rows, Grid(free).margin_step or LEAST)
        program = steps.exactly(program) if point.exact else program
        cost = program.cost.copy()
        cost[free.loops[np.isin(free.feedback, own.feedback)]] = 0
        parts = np.isin(np.arange(free.parts), free.part[lacking[coupled]])
        brief = session.within(min(5, session.budget.deadline.left / 3))
        values = brief.solve(replace(program, cost=cost).within(parts)).values
        needy = np.intersect1d(lacking, free.feedback[values[free.loops] > 1e-6])
        short = np.intersect1d(
            lacking, point.rows.neuron[point.rows.apply(point.values) <= NOTHING]
        )
        chosen = next(group for group in (needy, short, lacking) if len(group))
        lacking = np.union1d(lacking[~coupled], chosen)
    return Inequalities.storage(free.with_feedback(np.union1d(own.feedback, lacking)))
