"""Neurons with tied weights: one large program, by first-order methods that know their own gap."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from amopt.programs.program import Program
from amopt.runtime.budget import Budget
from amopt.runtime.progress import report
from amopt.solvers.contract import Solution
from amopt.solvers.native import template
from amopt.solvers.native.ascent import ascend, residuals
from amopt.solvers.native.first_order import FIELD_WEIGHT, PENALTY, splits
from amopt.solvers.native.halpern import LOOK_EVERY, halpern
from amopt.solvers.native.saddle import PrimalDual
from amopt.solvers.native.single import EXACT
from amopt.solvers.native.splitting import Splitting
from amopt.typedefs import Array

TINY = 3000  # terms up to which HiGHS is as quick
SMALL = 1500  # rows up to which the answer is exact, whatever the default gap allows
HIGHS_TERMS = 5e6  # the largest program that HiGHS could finish in minutes
MOST_STEPS = 60_000
NORM_STEPS = 20_000  # after which the least norm of a larger one stands as it is
SINGLE_PRECISION, SINGLE_STEPS = 2e-5, 12_000  # the least tolerance that it may reach, and in what


def largest_margin(program: Program, budget: Budget) -> Solution:
    best, rows = Solution.nothing(program), program.rows
    tolerance, steps = _effort(program)
    margin, bound = program.slack(best.values).min(), np.inf
    if not steps:
        return best
    if template.suits(program):
        return template.solve(program, budget)
    if splits(program) and not len(rows.variables.spacings):
        penalty = 1 / (FIELD_WEIGHT * np.sqrt(len(rows.states)))
        points = _splitting(program, penalty, tolerance)
    else:
        points = halpern(PrimalDual(program, best.values))
    for look, (values, duals) in enumerate(points):
        if (found := program.slack(values).min()) > margin:
            margin, best = found, best._replace(values=values)
        if (found := program.bounds(duals).min()) < bound:
            bound, best = found, best._replace(duals=duals)
        unit = rows.variables.unit
        report(f"{program.name}: {margin * unit:.5g} of at most {bound * unit:.5g}")
        is_close = bound - margin <= 2 * tolerance * abs(
            bound
        )  # half the gap; step 3 needs the rest
        if is_close or margin >= program.enough_margin or bound < program.useful_margin:
            return best._replace(stops=np.full(program.parts, "solved"))
        if budget.exhausted or look * LOOK_EVERY >= steps:
            break
    return best


def least_norm(program: Program, budget: Budget) -> Solution:
    tolerance, steps = _effort(program)
    if template.suits(program):
        return template.solve(program, budget)
    scale = abs(program.row_lower).max() or 1.0
    steps = steps if len(program.rows) <= SMALL else NORM_STEPS
    for look, (values, duals) in enumerate(_descents(program, tolerance)):
        shortfall = program.row_lower - program.rows.apply(values)
        error = residuals(duals, shortfall, program.price).max() / scale
        report(f"{program.name}: within {error:.3%} of the margin")
        if error <= tolerance or LOOK_EVERY * look >= steps or budget.exhausted:
            break
    stops = np.full(program.parts, "solved" if error <= tolerance else "limit")
    return Solution(values, duals, stops, np.full(program.parts, np.inf))


def _descents(program: Program, tolerance: float) -> Iterator[tuple[Array, Array]]:
    if splits(program) and not len(program.rows.variables.spacings) and program.rows.hears_states:
        return _splitting(program, PENALTY, tolerance)
    return ((x.values, x.duals) for x in islice(ascend(program, bold=True), 0, None, LOOK_EVERY))


def _splitting(program: Program, penalty: float, tolerance: float) -> Iterator[tuple[Array, Array]]:
    """In single precision for as long as that may do, since it is twice as quick."""
    for exact in (False, True) if tolerance >= SINGLE_PRECISION else (True,):
        splitting = Splitting(program, penalty, FIELD_WEIGHT, exact)
        splitting.aim(program.cost, program.row_lower)
        yield from islice(halpern(splitting), None if exact else SINGLE_STEPS // LOOK_EVERY)


def _effort(program: Program) -> tuple[float, float]:
    """The relative accuracy, and the steps after which HiGHS takes over."""
    if program.rows.lengths.sum() <= TINY:
        return EXACT, 0
    if len(program.rows) <= SMALL and program.gap <= 1e-4:
        return EXACT, 4000
    within_reach = program.rows.lengths.sum() <= HIGHS_TERMS
    return max(program.gap / 4, EXACT), MOST_STEPS * (1 if within_reach else 5)
