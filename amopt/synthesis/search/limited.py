"""Steps 2 and 3 of a design under every limit.

With integer weights, levels or a limit on fan-in, a good point comes from the real-valued design
by pruning, rounding and repair. MILPs then improve it and prove a bound.
"""

from dataclasses import replace

import numpy as np

from amopt.programs import steps
from amopt.programs.limits import Quantization
from amopt.programs.point import ZERO_MARGIN, Point
from amopt.programs.program import Program
from amopt.programs.proof import Proof
from amopt.programs.search_terms import Distance
from amopt.runtime.progress import report
from amopt.solvers.native.first_order import roughly
from amopt.solvers.registry import DEFAULT
from amopt.solvers.session import Session
from amopt.synthesis.convex.ceiling import bound_fan_in
from amopt.synthesis.convex.margin import maximize_margin, minimize_norm
from amopt.synthesis.search.milp import branch_and_bound, cleaned, fits_a_milp
from amopt.synthesis.search.pruning import pruned, regrown
from amopt.synthesis.search.rounding import climbed, rounded
from amopt.synthesis.search.supports import Supports, stand_alone
from amopt.typedefs import Array

ROUGH = 0.01  # the gap of real-valued designs that will only be rounded
ROUGH_STEPS = 200  # of a projection onto the limits, where repair will do the rest
REPAIR_STEPS = 1000
HULL_SHARE = 0.25  # of the work, for the bound under a fan-in
SWAP_SHARES = (0.9, 0.4)  # of what is then left, for swaps; the less if rounding must follow
NEAREST_WORK = 2.0  # for the MILPs that only bring the weights nearer the least-norm ones


def raise_margin(
    best: Point, session: Session, useful: float = ZERO_MARGIN, enough: float = np.inf
) -> tuple[Point, Proof]:
    """Step 2: a point that is nowhere worse than `best`, and the proof of a bound.

    Parts that cannot reach the `useful` margin do not hold the others back. The search stops early
    at a margin of `enough`.
    """
    variables, spec = best.variables, best.variables.problem.spec
    if not spec.combinatorial:
        return maximize_margin(best, session, useful)
    # Where no MILP will follow, the last digits of the bound are not worth their cost.
    brief = (
        session.share(0.4) if fits_a_milp(best.rows).all() else session.share(0.4).loosened(ROUGH)
    )
    real, proof = maximize_margin(best.relaxed(), brief, useful)
    # The hull only scales weights down, so it cannot tell whether any positive margin exists.
    if (np.isinf(enough) or spec.min_margin) and (variables.hears.sum(axis=1) > spec.fan_in).any():
        hull = bound_fan_in(best.rows, session.using(DEFAULT).share(HULL_SHARE), useful)
        both = np.minimum(proof.bounds, hull.bounds)
        proof = min(proof, hull, key=lambda each: each.bound)._replace(bounds=both)
    bounds = Quantization(variables).margins_below(proof.bounds)
    hopeful = bounds >= useful
    if not hopeful[best.rows.part].any():
        return best, proof._replace(bounds=bounds)
    real = Point(best.rows.within(hopeful), real.values)
    real = _smooth(real, (1 - ROUGH) * _least(real, bounds), session.share(0.4)).scaled_to_bounds()
    hope = min(bounds[hopeful].min(), enough)
    if spec.max_fan_in is not None:
        real = _within_fan_in(real, best, session, useful, hope)
    point = rounded(real, useful, REPAIR_STEPS // 5, session.budget.share(0.3), hope)
    if spec.discrete:
        point = climbed(point, hope, session.budget.share(0.6))
    best = best.or_better(point.values)
    best, bounds = branch_and_bound(best, bounds, session, useful, enough)
    return best, proof._replace(bounds=bounds)


def _within_fan_in(real: Point, best: Point, session: Session, useful: float, hope: float) -> Point:
    """Real weights on few enough connections: pruned by size, and then improved by swaps."""
    variables, spec = real.variables, real.variables.problem.spec
    if (variables.hears.sum(axis=1) <= spec.fan_in).all():
        return real

    def designed(point: Point) -> Point:
        found = maximize_margin(point.on(point.support()), session.share(0.5), useful)[0]
        return found.scaled_to_bounds().on(variables)

    real = designed(pruned(real, spec.fan_in, session.share(0.3)))
    search = session.share(SWAP_SHARES[spec.discrete])
    if not stand_alone(real.rows):
        return regrown(real, designed, hope, search)
    supports = Supports(real.or_better(best.values), search.budget)
    # What will be rounded needs room to lose some margin.
    supports.raise_least(
        int(spec.fan_in), np.inf if spec.discrete or spec.tolerance else hope * (1 - session.gap)
    )
    return real.or_better(designed(real.at(supports.values()).within_limits()).values)


def lower_norm(
    best: Point, bound: float, session: Session, wanted: float = 0
) -> tuple[Point, bool]:
    """Step 3: the least-norm weights on the chosen connections, or the grid point nearest them.

    Also says whether it finished.
    """
    variables, spec = best.variables, best.variables.problem.spec
    if not (spec.combinatorial or spec.chooses_connections):
        point, finished = minimize_norm(best, bound, session, wanted)
        return point.scaled_to_bounds().snapped(), finished
    margin, real = wanted or best.margin, best.relaxed().on(best.support())
    if not spec.discrete:
        target = minimize_norm(real, margin, session, margin)[0].scaled_to_bounds().snapped()
        found = best.at(target.on(variables).values)
        return best.mixed(found.values, found.reaches(margin)), True
    target = _smooth(real, margin, session.share(0.4)).scaled_to_bounds().on(variables)
    return _nearest(best, target, margin, session), True


def _least(point: Point, bounds: Array) -> float:
    """The margin of the parts that store, within their bounds."""
    margins = np.minimum(point.margins, bounds)
    stored = margins[(margins > ZERO_MARGIN) & np.isfinite(margins)]
    return float(stored.min()) if len(stored) else ROUGH


def _smooth(real: Point, margin: float, session: Session) -> Point:
    """Weights of about the least norm at that margin. They round and recall far better than a
    vertex.
    """
    program = steps.least_norm(real.rows, margin)
    if all(program.norm_rows):  # those limits are left to the projection below
        program = replace(program, limits=())
    solution = session.loosened(ROUGH).solve(replace(program, start=real.values))
    point = real.mixed(solution.values, solution.stops == "solved")
    if (broken := point.margins == -np.inf).any() and not program.limits:
        nearest = steps.nearest(real.rows.within(broken), point.values, margin)
        point = point.mixed(roughly(nearest, ROUGH_STEPS, session.budget)[0], broken)
    return point.within_limits()


def _nearest(best: Point, target: Point, margin: float, session: Session) -> Point:
    """The point on the grid with that margin that is nearest to a real one, in L1."""
    variables, rows = best.variables, best.rows

    def distances(point: Point) -> Array:
        gaps = variables.copies * abs(point.values - target.values)
        return np.bincount(best.part, gaps, variables.parts)

    def nearer(point: Point, other: Point) -> Point:
        return point.mixed(
            other.values, other.reaches(margin) & (distances(other) < distances(point))
        )

    report("bringing the weights nearer the least-norm ones")
    point = nearer(best, rounded(target, margin, REPAIR_STEPS, session.budget.share(0.6)))
    program = steps.with_integrality(Program.over(rows, "finding the nearest weights", margin))
    program = program.extended(Distance(target.values, variables.copies * 1.0), start=point.values)
    todo = ~target.rounded().reaches(margin) & fits_a_milp(rows)
    solution = session.at_most(NEAREST_WORK).solve(program.within(todo))
    return nearer(point, cleaned(point.at(solution.values), session))
