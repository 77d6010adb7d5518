"""Steps 2 and 3 of a design, for real weights."""

from dataclasses import replace

import numpy as np

from amopt.programs import steps
from amopt.programs.limits import Tolerance
from amopt.programs.point import ZERO_MARGIN, Point
from amopt.programs.program import Program
from amopt.programs.proof import Proof
from amopt.solvers.contract import Solution, merged
from amopt.solvers.native.first_order import roughly
from amopt.solvers.session import Session

GAP_SHARE = 0.7  # of the gap that step 3 may give up; its own inaccuracy needs the rest
SOLVER_TOLERANCE = 1e-7  # relative
ABOVE, START_STEPS = 1.02, 50  # a rough answer aims a little high, so that it gets there


def maximize_margin(point: Point, session: Session, useful: float = -np.inf) -> tuple[Point, Proof]:
    """Step 2: the point with the largest margin, and the proof of a bound on it.

    Parts that cannot reach the `useful` margin do not hold the others back.
    """
    program = replace(steps.largest_margin(point.rows), start=point.values, useful_margin=useful)
    solution = _solve(program, session)
    found = point.at(solution.values).within_limits()
    proof = Proof.of(solution.margin_bounds(program), point.rows, solution.duals)
    return point.or_better(found.values), proof


def minimize_norm(
    best: Point, bound: float, session: Session, wanted: float = 0
) -> tuple[Point, bool]:
    """Step 3: the least-norm point that keeps the margin of `best`, or the `wanted` one.

    Also says whether every part got there.
    """
    eased = (1 - GAP_SHARE * session.gap) * bound
    if wanted:
        needed = wanted * (1 + ZERO_MARGIN)
        target = min(needed * (1 + SOLVER_TOLERANCE), best.margin)
    else:
        needed, target = (1 - session.gap + ZERO_MARGIN) * bound, best.margin
        if target < bound * (1 - SOLVER_TOLERANCE):  # already inexact, and far easier with room
            target = min(target, eased)
    needed = min(needed, target * (1 - ZERO_MARGIN / 10))

    program = steps.least_norm(best.rows, target)
    solution = _solve(program, session)
    # At the very largest margin the program has no interior, which can defeat every method.
    stalled = np.isin(solution.stops, ("failed", "infeasible"))
    if stalled.any() and needed < eased < target:
        again = steps.least_norm(best.rows, eased).within(stalled)
        solution = merged(program, solution, stalled, session.solve(again))
    solved = solution.stops == "solved"
    point = best.mixed(solution.values, solved | (solution.stops == "limit")).within_limits()
    # A solver may fall short by its tolerance; a little of `best` makes up for that.
    return point.mixed(best.values, point.shares(best, needed)), bool(solved.all())


def _solve(program: Program, session: Session) -> Solution:
    """A tolerance seldom binds, and the program without it is far quicker. So that goes first."""
    others = tuple(limit for limit in program.limits if not isinstance(limit, Tolerance))
    if others == program.limits:
        return session.solve(program)
    relaxed = session.solve(replace(program, limits=others))
    broken = Point(program.rows, relaxed.values).margins == -np.inf
    if not broken.any():
        return relaxed
    if not program.maximizes_margin:
        return merged(program, relaxed, broken, session.solve(program.within(broken)))
    bounds = relaxed.margin_bounds(program)
    enough = bounds[bounds >= program.useful_margin].min(initial=np.inf)
    again = replace(program.within(broken), enough_margin=enough)
    if 0 < enough < np.inf:  # the least weights with that margin have about the least errors too
        smooth = replace(steps.least_norm(again.rows, ABOVE * enough), limits=())
        again = replace(again, start=roughly(smooth, START_STEPS, session.budget)[0])
    solution = merged(program, relaxed, broken, session.solve(again))
    tighter = solution.margin_bounds(program) < bounds - SOLVER_TOLERANCE * abs(
        bounds.clip(max=1e9)
    )
    duals = np.where(tighter[program.rows.part], solution.duals, relaxed.duals)
    return solution._replace(duals=duals, proved=np.minimum(solution.proved, bounds))
