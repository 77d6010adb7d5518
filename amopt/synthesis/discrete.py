"""Steps 2 and 3 of a design with integer weights, levels or a limit on fan-in.

A good point comes from the real-valued design, by pruning, rounding and repair. MILPs then improve
it and prove a bound, where they are small enough.
"""

from dataclasses import replace

import numpy as np

from amopt.core.progress import report
from amopt.core.types import Array, Sparse
from amopt.programs import steps
from amopt.programs.devices import Ceiling, Distance
from amopt.programs.inequalities import Inequalities
from amopt.programs.program import Program
from amopt.programs.quantizer import Quantizer
from amopt.solvers.session import Session
from amopt.synthesis.convex import shrink, widen
from amopt.synthesis.point import ZERO_MARGIN, Point
from amopt.synthesis.rounding import climbed, repaired

MILP_TERMS = 60_000  # in one part; beyond this a MILP seldom improves on its start in minutes
NEAREST_SECONDS = 3.0  # for the MILPs that only bring the weights nearer the least-norm ones


def widen_exactly(
    real: Point, bounds: Array, session: Session, enough: float = np.inf
) -> tuple[Point, Array]:
    """Step 2, from the relaxation's optimum and bounds. It stops early at a margin of `enough`."""
    variables, deadline = real.rows.variables, session.budget.deadline
    bounds = Quantizer(variables).floored(bounds)
    smooth = _smooth(real, session)
    if variables.problem.spec.max_fan_in is not None:
        brief = session.within(deadline.left / 2)
        thin = pruned(smooth, variables.problem.spec.fan_in, brief)
        smooth = widen(thin, session)[0].filled().on(real.rows)
    point = smooth.rounded(smooth.values)
    if variables.problem.spec.discrete:
        ceiling = min(bounds.min(), enough)
        point = climbed(point, ceiling, deadline.within(deadline.left / 2), _frozen(smooth))
    return improve(point, bounds, session, enough)


def shrink_exactly(widest: Point, session: Session, wanted: float = 0) -> Point:
    """Step 3: the least-norm weights on the chosen connections, or the grid point nearest them."""
    rows, variables = widest.rows, widest.rows.variables
    margin, frozen = wanted or widest.margin, _frozen(widest)
    real = Point(rows, widest.values).on(Inequalities.storage(variables.only(~frozen)))
    target = shrink(real, real.margin, session, margin)[0].filled().tidied().on(rows).values
    if not variables.problem.spec.discrete:
        return widest.mixed(target, widest.at(target).margins >= margin * (1 - ZERO_MARGIN))

    def nearer(point: Point, other: Point) -> Point:
        far = [np.bincount(point.part, variables.copies * abs(p.values - target), variables.parts)
               for p in (point, other)]  # fmt: skip
        return point.mixed(
            other.values, (other.margins >= margin - ZERO_MARGIN) & (far[1] < far[0])
        )

    report("bringing the weights nearer the least-norm ones")
    rounded, deadline = widest.rounded(target), session.budget.deadline
    point = nearer(widest, repaired(rounded, margin, 1000, deadline, frozen))
    program = steps.exactly(Program.over(rows, "finding the nearest weights", margin))
    distance = Distance(target, variables.copies * 1.0)
    program = replace(program, limits=(*program.limits, distance), start=point.values)
    todo = (rounded.margins < margin - ZERO_MARGIN) & fits_a_milp(rows)
    solution = session.within(NEAREST_SECONDS).sharing(todo.sum()).solve(program.within(todo))
    return nearer(point, point.rounded(solution.values))


def fits_a_milp(rows: Inequalities) -> Array:
    return np.bincount(rows.part, rows.lengths, rows.variables.parts) <= MILP_TERMS


def _frozen(point: Point) -> Array:
    """The connections that a design which chooses them has left out."""
    variables = point.rows.variables
    return variables.is_link & (point.values == 0) & variables.problem.spec.chooses_connections


def _smooth(real: Point, session: Session) -> Point:
    """A start that rounds well: least-norm, a little below a margin that rounding would lose."""
    if not real.margin > ZERO_MARGIN:
        return real
    return shrink(real, real.margin, session.loosened(0.01), 0.99 * real.margin)[0].filled()


def pruned(point: Point, most: float, session: Session) -> Point:
    """Drop each neuron's smallest weights, a few at a time, and design again on the rest."""
    while (degree := (own := point.rows.variables).hears.sum(axis=1).max()) > most:
        report("choosing connections", most, degree)
        # A weight that cannot be zero goes last.
        size = np.where((own.lower > 0) | (own.upper < 0), np.inf, abs(point.values))
        keep = most if session.budget.deadline.passed else max(most, int(0.8 * degree))
        kept = _largest(own.hears, size, keep) | ~own.is_link
        point = point.on(Inequalities.storage(own.only(kept)))
        # Least-norm weights for the best margin in sight, with rows that may fall short at a price.
        program = steps.softened(steps.least_norm(point.rows, max(point.margin, 0.5)))
        point = point.at(session.loosened(0.01).solve(program).values)
    return point


def _largest(hears: Sparse, size: Array, most: float) -> Array:
    """Variables, largest first, for as long as each of their neurons has room."""
    by_variable, room = hears.tocsc(), np.full(hears.shape[0], float(most))
    kept = np.zeros(len(size), bool)
    for k in np.argsort(-size, kind="stable").tolist():
        span = slice(*by_variable.indptr[k : k + 2])
        neurons, copies = by_variable.indices[span], by_variable.data[span]
        if (room[neurons] >= copies).all():
            room[neurons] -= copies
            kept[k] = True
    return kept


def improve(point: Point, bounds: Array, session: Session, enough: float) -> tuple[Point, Array]:
    """MILPs for the parts with the least margins, in turns that grow longer."""
    rows, budget = point.rows, session.budget
    program = steps.exactly(steps.largest_margin(rows))
    turn = np.where(fits_a_milp(rows), 0.3 if rows.variables.parts > 1 else np.inf, 0)
    while not budget.deadline.passed:
        # Parts that store nothing are settled first: they may need self-feedback.
        failing = (point.margins <= ZERO_MARGIN) & (bounds > ZERO_MARGIN)
        hopeful = bounds[bounds > ZERO_MARGIN].min(initial=np.inf)
        ceiling = min(hopeful, enough)
        todo = (point.margins < ceiling * (1 - max(budget.gap, ZERO_MARGIN))) & (
            bounds > ZERO_MARGIN
        )
        todo &= (turn > 0) & (failing if bounds.min() <= ZERO_MARGIN else True)
        if not todo.any():
            break
        order = np.lexsort((point.margins, np.where(failing, turn, 0), ~failing, ~todo))
        chosen = np.isin(np.arange(len(todo)), order[:2]) & todo
        unit = rows.variables.unit
        task = f"solving MILPs: {max(point.margin, 0) * unit:.5g} of at most {hopeful * unit:.5g}"
        limits = (*program.limits, Ceiling(ceiling))
        turn_program = replace(program, name=task, limits=limits, start=point.values)
        solution = session.within(turn[chosen].max()).solve(turn_program.within(chosen))
        point = point.or_better(point.rounded(solution.values).values)
        proved = np.where(solution.stops == "infeasible", -np.inf, solution.proved)
        bounds = np.where(
            chosen & (proved < ceiling * (1 - 1e-7)), np.minimum(bounds, proved), bounds
        )
        turn[chosen] = np.where(solution.stops[chosen] == "limit", 2 * turn[chosen], 0)
    return point, Quantizer(rows.variables).floored(bounds)
