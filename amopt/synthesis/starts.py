"""Where the objectives that descend a gradient begin."""

from dataclasses import replace

from amopt.core.errors import InputError
from amopt.core.problem import Problem
from amopt.programs.inequalities import Inequalities
from amopt.programs.variables import Variables
from amopt.solvers.session import Session
from amopt.synthesis.attain import attain, wanted_margin
from amopt.synthesis.convex import widen
from amopt.synthesis.descent import Descent
from amopt.synthesis.margin import margin
from amopt.synthesis.point import ZERO_MARGIN, Point

MAX_NEURONS = 4096  # a step works on the dense matrix


def starting_points(
    problem: Problem, session: Session, no_negative_feedback: bool = False
) -> tuple[Point, Point, float]:
    """The `margin` design, a point with the largest margin, and the margin to keep.

    All are over variables with self-feedback everywhere, unless that is forbidden.
    """
    spec = problem.spec
    if problem.patterns.n > MAX_NEURONS:
        raise InputError(
            f"`objective` {spec.objective} takes up to {MAX_NEURONS:,} neurons, and these "
            f"patterns have {problem.patterns.n:,}"
        )
    plain = margin(
        problem.changed(min_margin=None), session.within(session.budget.deadline.left / 3)
    ).network
    variables = Variables.of(problem)
    if no_negative_feedback:
        lower = variables.lower.copy()
        lower[variables.loops] = lower[variables.loops].clip(min=0)
        variables = replace(variables, lower=lower)
    values = variables.values_of(plain).clip(variables.lower, variables.upper)
    real = Point(Inequalities.storage(variables), values)
    start, inner = replace(real, exact=spec.discrete), widen(real, session.loosened(0.01))[0]
    floor = wanted_margin(variables) or start.margin / 10
    if start.margin < floor * (1 - ZERO_MARGIN):  # more self-feedback may reach it, or nothing can
        start = attain(real, session, floor)[0]
        inner = inner.or_better(start.values)
        if not spec.discrete:
            start = Descent(real.rows, values, min(floor, inner.margin), session.budget).point(
                inner
            )
    floor = min(floor, inner.margin)
    return start, inner, floor
