"""Which method gets which part of a program."""

from dataclasses import replace
from itertools import islice

import numpy as np

from amopt.programs.limits import Limit
from amopt.programs.program import Program
from amopt.programs.system import System
from amopt.runtime.budget import Budget
from amopt.runtime.progress import report
from amopt.solvers import highs
from amopt.solvers.contract import Solution, Solver, merged
from amopt.solvers.native import active_set, newton
from amopt.solvers.native.ascent import ascend, residuals
from amopt.solvers.native.first_order import first_order, roughly, splits
from amopt.solvers.native.saddle import LOOK_EVERY, primal_dual
from amopt.typedefs import Array

EXACT = 1e-10
TINY = 3000  # terms of a coupled program up to which HiGHS is as quick
SMALL = 1500  # coupled rows up to which the answer is exact, whatever the default gap allows
FEW = 0.02  # a share of the rows that is cheaper to give to HiGHS than to iterate on
QUICK_ROUNDS, QUICK_STEPS = 15, 4  # of a first attempt at the inequalities
WARM_STEPS = 20  # of splitting, before an exact method
ROUGH_ENOUGH = 1e-3  # a gap from which a first-order answer may stand
MANY_ROWS = 24  # of one neuron, beyond which DAQP beats Newton's method on many neurons at once
LONG_ROWS, WELL_CONDITIONED = 300, 15.0  # unless rows are that long, and their Gram matrix is so
HIGHS_TERMS = 5e6  # the largest coupled program that HiGHS could finish in minutes


def solve(program: Program, budget: Budget) -> Solution:
    solution = Solution.nothing(program)
    if budget.exhausted:
        return solution
    todo = solution.stops == "limit"
    coupled = todo & (np.bincount(program.rows.variables.part) > 1)
    if program.maximizes_margin and all(program.norm_rows):
        if not program.limits:
            solution = _on(coupled, program, solution, budget, _margin_coupled)
        solution = _on(todo & ~coupled, program, solution, budget, _margin_single)
    elif program.curvature.all() and not program.limits:
        solution = _on(coupled, program, solution, budget, _norm_coupled)
        solution = _on(todo & ~coupled, program, solution, budget, _norm_single)
    left = solution.stops == "limit"
    if left.any() and not budget.exhausted:
        solution = merged(program, solution, left, highs.solve(program.within(left), budget))
    return solution


def quick_values(program: Program, budget: Budget) -> Array:
    """A quick attempt at the inequalities alone: least-norm weights, far from converged.

    They recall much better than an LP's vertex. Parts left without a margin need a real solver.
    """
    rows = program.rows
    method = first_order(replace(program, curvature=rows.variables.copies.astype(float)))
    for _ in range(QUICK_ROUNDS):
        values = method.advance(QUICK_STEPS, budget, program.cost, program.row_lower)[0]
        short = rows.apply(values) < program.row_lower / 2
        if budget.timed_out or _share(program, rows.part[short]) < FEW / 4:
            break
    return values


def _on(
    parts: Array, program: Program, so_far: Solution, budget: Budget, method: Solver
) -> Solution:
    if not parts.any():
        return so_far
    return merged(program, so_far, parts, method(program.within(parts), budget))


def _share(program: Program, parts: Array) -> float:
    """The share of the rows that lie in these parts, which may be given more than once."""
    chosen = np.zeros(program.parts, bool)
    chosen[parts] = True
    return float(chosen[program.rows.part].mean())


def _effort(program: Program) -> tuple[float, float]:
    """The relative accuracy for a coupled program, and the steps after which HiGHS takes over."""
    if program.rows.lengths.sum() <= TINY:
        return EXACT, 0
    if len(program.rows) <= SMALL and program.gap <= 1e-4:
        return EXACT, 4000
    within_reach = program.rows.lengths.sum() <= HIGHS_TERMS
    return max(program.gap / 4, EXACT), 60_000 if within_reach else np.inf


def _margin_coupled(program: Program, budget: Budget) -> Solution:
    best = Solution.nothing(program)
    tolerance, steps = _effort(program)
    margin, bound = program.slack(best.values).min(), np.inf
    for look, (values, duals) in enumerate(primal_dual(program, best.values) if steps else ()):
        if (found := program.slack(values).min()) > margin:
            margin, best = found, best._replace(values=values)
        if (found := program.bounds(duals).min()) < bound:
            bound, best = found, best._replace(duals=duals)
        unit = program.rows.variables.unit
        report(f"{program.name}: {margin * unit:.5g} of at most {bound * unit:.5g}")
        if bound - margin <= 2 * tolerance * abs(bound):  # half the gap; step 3 needs the rest
            return best._replace(stops=np.full(program.parts, "solved"))
        if budget.exhausted or look * LOOK_EVERY >= steps:
            break
    return best


def _norm_coupled(program: Program, budget: Budget) -> Solution:
    tolerance, steps = _effort(program)
    scale = abs(program.row_lower).max() or 1.0
    for look, point in enumerate(islice(ascend(program, bold=True), 0, None, 10)):
        error = residuals(point.duals, point.shortfall, program.price).max() / scale
        report(f"{program.name}: within {error:.3%} of the margin")
        if error <= tolerance or 10 * look >= steps or budget.exhausted:
            break
    return _found(program, point.values, point.duals, np.full(program.parts, error <= tolerance))


def _margin_single(program: Program, budget: Budget) -> Solution:
    """Only the few neurons that limit the margin need an exact LP.

    Any values that reach their margin clear the others, and a short least-norm ascent finds such.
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
    batch = 2  # not the number of workers, on which the result must not depend
    while todo.any() and not budget.exhausted:
        unit = rows.variables.unit
        task = f"{program.name}: {margins.min() * unit:.5g} of at most {bounds.min() * unit:.5g}"
        report(task, (~todo).sum(), len(todo))
        chosen = np.zeros(len(todo), bool)
        chosen[np.argsort(np.where(todo, bounds, np.inf), kind="stable")[:batch]] = True
        chosen &= todo
        exact = highs.solve(replace(program, name=task).within(chosen), budget)
        exact = merged(program, best, chosen, exact)
        todo &= ~chosen | (exact.stops == "limit")
        keep(exact.values, exact.duals, exact.margin_bounds(program))
        is_worth_it = todo.sum() > max(batch, FEW * len(todo) * 60 / np.bincount(rows.part).max())
        if is_worth_it and np.isfinite(level()):
            own, curvature = todo[rows.part], rows.variables.copies.astype(float)
            smooth = replace(program.take(own), curvature=curvature, maximizes_margin=False)
            aim = smooth.row_lower + level() * (1 + 0.1 / batch)
            values, duals = roughly(replace(smooth, row_lower=aim), min(15 * batch, 200), budget)
            everyones = np.zeros(len(rows))
            everyones[own] = duals[: len(smooth.rows)]
            keep(values, everyones, System(smooth).bounds(duals))
        batch *= 2
    return best._replace(stops=np.where(todo, "limit", "solved"), proved=bounds)


def _norm_single(program: Program, budget: Budget) -> Solution:
    """A first-order method finds the rows that bind, and an exact one finishes from there."""
    rows, scale = program.rows, abs(program.row_lower).max() or 1.0
    todo = np.bincount(rows.part, minlength=program.parts) > 0
    values, duals = np.zeros(len(program.lower)), np.zeros(len(rows))
    if splits(program):
        values, duals = roughly(program, WARM_STEPS, budget)
    if program.gap >= ROUGH_ENOUGH and splits(program):
        errors = residuals(duals, program.row_lower - rows.apply(values), program.price)
        todo = np.bincount(rows.part, errors > program.gap * scale, program.parts) > 0
    soft = np.bincount(rows.part, np.isfinite(program.price), program.parts) > 0
    many = np.bincount(rows.part, minlength=program.parts) > MANY_ROWS
    many &= not _suits_newton(program)
    for method, parts in ((active_set, many & ~soft), (newton, soft | ~many)):
        if (todo & parts).any():
            todo &= ~method.finish(program, todo & parts, values, duals, EXACT * scale, budget)
    return _found(program, values, duals, ~todo)


def _suits_newton(program: Program) -> bool:
    """DAQP pays for the square of a row's length. Newton's method pays for correlated states."""
    rows = program.rows
    if rows.lengths.max(initial=0) < LONG_ROWS or len(rows.states) > rows.lengths.max():
        return False
    spectrum = np.linalg.eigvalsh(rows.states @ rows.states.T)
    return bool(spectrum[-1] < WELL_CONDITIONED * spectrum[0])


def _found(program: Program, values: Array, duals: Array, solved: Array) -> Solution:
    stops = np.where(solved, "solved", "limit")
    return Solution(values, duals, stops, np.full(program.parts, np.inf))
