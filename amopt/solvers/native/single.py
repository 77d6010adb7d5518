"""Neurons that share no weights: first-order methods for all at once, exact ones where needed."""

from dataclasses import replace

import numpy as np

from amopt.programs.limits import Limit
from amopt.programs.program import Program
from amopt.programs.system import System
from amopt.runtime.budget import Budget
from amopt.runtime.progress import report
from amopt.solvers import highs
from amopt.solvers.contract import Solution, merged
from amopt.solvers.native import active_set, newton
from amopt.solvers.native.ascent import residuals
from amopt.solvers.native.first_order import roughly, splits
from amopt.solvers.native.interior import Tall
from amopt.typedefs import Array

EXACT = 1e-10
FEW = 0.02  # a share of the rows that is cheaper to solve exactly than to iterate on
WARM_STEPS = 40  # of a first-order method, before an exact one
ROUGH_ENOUGH = 1e-3  # a gap from which a first-order answer may stand
NEAR = 0.05  # rows with more slack than this share of the margin are left out at first
TALL = 150  # rows of a part
SCREENINGS, FEW_ROWS = 3, 24  # rounds in which rows are left out; and too few in a part to bother


def largest_margin(program: Program, budget: Budget) -> Solution:
    """Only the few neurons that limit the margin need an exact LP.

    Any values that reach their margin clear the others, and a short least-norm ascent finds such.
    Its duals also show which neuron is likeliest to limit it next.
    """
    rows, best = program.rows, Solution.nothing(program)
    best = best._replace(duals=np.ones(len(rows)))
    margins, bounds = np.full(program.parts, -np.inf), program.bounds(best.duals)
    todo, limits = best.stops == "limit", [x for x in program.limits if isinstance(x, Limit)]

    def level() -> float:
        return float(bounds[bounds >= program.useful_margin].min(initial=program.enough_margin))

    def keep(values: Array, duals: Array, proved: Array) -> None:
        for limit in limits:
            values = limit.project(values)
        found = program.slack(values)
        for limit in limits:
            found[limit.violated(rows, values)] = -np.inf
        np.copyto(best.values, values, where=(found > margins)[program.part])
        np.copyto(best.duals, duals, where=(proved < bounds)[rows.part])
        np.maximum(margins, found, out=margins)
        np.minimum(bounds, proved, out=bounds)
        todo[(margins >= level() * (1 - 1e-12)) | (bounds < program.useful_margin)] = False

    keep(best.values, best.duals, bounds)
    effort = 1  # doubles each round
    while todo.any() and not budget.exhausted:
        unit = rows.variables.unit
        task = f"{program.name}: {margins.min() * unit:.5g} of at most {bounds.min() * unit:.5g}"
        report(task, (~todo).sum(), len(todo))
        chosen, batch = np.zeros(len(todo), bool), max(1, effort // 2)
        chosen[np.argsort(np.where(todo, bounds, np.inf), kind="stable")[:batch]] = True
        chosen &= todo
        exact = merged(
            program, best, chosen, exactly(replace(program, name=task).within(chosen), budget)
        )
        todo &= ~chosen | (exact.stops == "limit")
        keep(exact.values, exact.duals, exact.margin_bounds(program))
        is_worth_it = todo.sum() > max(batch, FEW * len(todo) * 30 / np.bincount(rows.part).max())
        if is_worth_it and np.isfinite(level()):
            own, curvature = todo[rows.part], rows.variables.copies
            smooth = replace(program.take(own), curvature=curvature, maximizes_margin=False)
            aim = smooth.row_lower + level() * (1 + 0.05 / effort)
            values, duals = roughly(replace(smooth, row_lower=aim), min(20 * effort, 200), budget)
            everyones = np.zeros(len(rows))
            everyones[own] = duals[: len(smooth.rows)]
            keep(values, everyones, System(smooth).bounds(duals))
        effort *= 2
    return best._replace(stops=np.where(todo, "limit", "solved"), proved=bounds)


def exactly(program: Program, budget: Budget) -> Solution:
    """The largest margin of every part: by DAQP, and by HiGHS where that does not prove it."""
    found = active_set.largest_margins(program, budget)
    if not (left := found.stops == "limit").any():
        return found
    return merged(program, found, left, highs.solve(program.within(left), budget))


def least_norm(program: Program, budget: Budget) -> Solution:
    """A first-order method finds the rows that bind, and exact ones finish from there."""
    rows, scale = program.rows, abs(program.row_lower).max() or 1.0
    todo, has_soft = _any(program, np.ones(len(rows))), _any(program, np.isfinite(program.price))
    values, duals = np.zeros(len(program.lower)), np.zeros(len(System(program).neuron))
    if splits(program) or program.limits:
        values, duals = roughly(program, WARM_STEPS, budget)
    if program.gap >= ROUGH_ENOUGH and splits(program) and not program.limits:
        errors = residuals(duals, program.row_lower - rows.apply(values), program.price)
        todo = _any(program, errors > program.gap * scale)
    is_tall = has_soft & _is_tall(program)
    todo &= ~_by_newton(program, todo & ~is_tall, values, duals, scale, budget)
    if todo.any() and not program.limits:
        todo &= ~active_set.finish(program, todo & ~has_soft, values, duals, EXACT * scale, budget)
        todo &= ~_by_interior_points(program, todo & is_tall, values, duals, budget)
    stops = np.where(todo, "limit", "solved")
    return Solution(values, duals[: len(rows)], stops, np.full(program.parts, np.inf))


def _any(program: Program, rows: Array) -> Array:
    """Which parts have some of the rows in a mask."""
    return np.bincount(program.rows.part, rows, program.parts) > 0


def _is_tall(program: Program) -> Array:
    """Which parts suit interior points. Newton's method pays for the cube of the rows."""
    rows = program.rows
    sizes, terms = (np.bincount(rows.part, each, program.parts) for each in (None, rows.lengths))
    is_bounded = np.isfinite(program.lower).all() and np.isfinite(program.upper).all()
    return (sizes > TALL) & (sizes**2 > terms) & (is_bounded and not program.limits)


def _by_newton(
    program: Program, parts: Array, values: Array, duals: Array, scale: float, budget: Budget
) -> Array:
    """As `active_set.finish`. Rows that are far from binding are left out until they are broken."""
    rows, solved = program.rows, np.zeros(program.parts, bool)
    chosen = np.isfinite(program.price) | (np.bincount(rows.part) <= FEW_ROWS)[rows.part]
    for screening in range(SCREENINGS + 1):
        if not parts.any():
            break
        chosen |= (duals[: len(rows)] > 0) | (screening == SCREENINGS)
        chosen |= rows.apply(values) < program.row_lower + NEAR * scale
        chosen |= ~_any(program, chosen)[rows.part]
        parts = newton.finish(
            program, chosen & parts[rows.part], values, duals, EXACT * scale, budget
        )
        again = _any(program, ~chosen & (rows.apply(values) < program.row_lower - EXACT * scale))
        solved, parts = solved | (parts & ~again), parts & again
    return solved


def _by_interior_points(
    program: Program, parts: Array, values: Array, duals: Array, budget: Budget
) -> Array:
    """As `active_set.finish`, for parts whose rows may fall short."""

    def solve(rows: Array, at: Array, matrix: Array) -> bool:
        is_free = program.lower[at] < program.upper[at]
        values[at], free = program.lower[at], at[is_free]
        row_lower = program.row_lower[rows] - matrix[:, ~is_free] @ values[at[~is_free]]
        columns = (
            array[free] for array in (program.lower, program.upper, program.cost, program.curvature)
        )
        tall = Tall(matrix[:, is_free], None, row_lower, program.price[rows], *columns)
        values[free], duals[rows], is_solved = tall.solve(budget)
        return is_solved

    return active_set.each_part(program, parts, solve, budget)
