"""Steps 2 and 3 of a design, for real weights."""

from dataclasses import replace

import numpy as np

from amopt.core.types import Array
from amopt.programs import steps
from amopt.programs.program import Program
from amopt.solvers.contract import Solution, merged
from amopt.solvers.session import Session
from amopt.synthesis.point import ZERO_MARGIN, Point


def widen(point: Point, session: Session) -> tuple[Point, Array]:
    """Step 2: the point with the largest margin, and for each part a proved bound on it."""
    program = replace(steps.largest_margin(point.rows), start=point.values)
    solution = _solve(program, session)
    return point.or_better(solution.values), solution.margin_bounds(program)


def shrink(widest: Point, bound: float, session: Session, wanted: float = 0) -> tuple[Point, bool]:
    """Step 3: the least-norm point that keeps the largest margin, or the `wanted` one.

    Also says whether every part got there.
    """
    gap = session.budget.gap
    eased = (1 - 0.7 * gap) * bound
    if wanted:
        needed = wanted * (1 + ZERO_MARGIN)
        target = min(needed * (1 + 1e-7), widest.margin)
    else:
        needed, target = (1 - gap + ZERO_MARGIN) * bound, widest.margin
        if target < bound * (1 - 1e-7):  # already inexact, and this step is far easier with room
            target = min(target, eased)
    needed = min(needed, target * (1 - ZERO_MARGIN / 10))

    program = steps.least_norm(widest.rows, target)
    solution = _solve(program, session)
    # At the very largest margin the program has no interior, which can defeat every method.
    stalled = np.isin(solution.stops, ("failed", "infeasible"))
    if stalled.any() and needed < eased < target:
        again = steps.least_norm(widest.rows, eased).within(stalled)
        solution = merged(program, solution, stalled, session.solve(again))
    solved = solution.stops == "solved"
    point = widest.mixed(solution.values, solved)
    # A solver may fall short by its tolerance; a little of `widest` makes up for that.
    point = point.mixed(widest.values, point.shares(widest, needed))
    return point, bool(solved.all() and np.isfinite(point.margin))


def _solve(program: Program, session: Session) -> Solution:
    """A tolerance seldom binds, and the program without it is far quicker. So that goes first."""
    if not program.rows.variables.problem.spec.tolerance:
        return session.solve(program)
    relaxed = session.solve(replace(program, limits=()))
    broken = np.isinf(Point(program.rows, relaxed.values).margins)
    if not broken.any():
        return relaxed
    return merged(program, relaxed, broken, session.solve(program.within(broken)))
