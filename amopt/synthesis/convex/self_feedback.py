"""Step 1 of a design: weights of any size that store the patterns, with self-feedback where needed.

This step never goes to the user's solver, since solvers differ on which neurons get self-feedback.
"""

from dataclasses import replace

import numpy as np

from amopt.errors import undecided
from amopt.programs import steps
from amopt.programs.inequalities import Inequalities
from amopt.programs.point import ZERO_MARGIN, Point
from amopt.programs.program import Program
from amopt.programs.twins import opposite_pairs
from amopt.runtime.budget import Budget
from amopt.solvers import highs
from amopt.solvers.native import coupled, single
from amopt.solvers.native.backend import quick_values
from amopt.synthesis.result import Refuted
from amopt.typedefs import Array

SETTLED = 0.1  # of the margin that a quick attempt aims at; parts below it get an LP
LARGE = 60_000  # terms of a coupled program, beyond which HiGHS is the last resort
FIRST_ORDER_WORK = 20.0  # before it is
ANY_MARGIN = 1e-3  # beside weights of size 1
MORE_CONFLICTS = 0.7  # the work spent on finding further neurons that fail, once one has


def store(rows: Inequalities, auto: bool, budget: Budget) -> Point:
    """A point over the variables that the later steps may use; or raises Refuted.

    Only the signs that bounds impose count here. With `auto`, self-feedback goes where it is
    needed.
    """
    variables = rows.variables
    optional = variables.is_loop & auto & variables.may_be_zero
    bare = rows.on(variables.only(~optional)) if optional.any() else rows
    is_tied = len(variables) < len(variables.variable)
    is_large = is_tied and rows.lengths.sum() > LARGE
    if is_large and optional.sum() == 1 and _has_twins(bare):  # a template's, so all need it
        holding = Point(rows, optional * variables.upper)
        return holding if rows.margins(holding.values).min() > 0 else store(rows, False, budget)
    quick = quick_values(steps.any_margin(bare), budget)
    if (bare.margins(quick) >= SETTLED).all():
        return Point(bare, quick).scaled()

    if is_tied:
        # Nearly every conflict, and every need of self-feedback, is one neuron's own.
        needing = store(rows.on(variables.untied()), auto, budget).variables.feedback
        granted = rows.on(variables.with_feedback(needing)) if auto else rows
        if is_large and (point := _by_first_order(granted, budget)):
            return point
    values = np.zeros(len(variables))
    values[~optional] = quick
    if not (is_tied or variables.problem.spec.constraints):
        values = _neuron_by_neuron(rows, optional, values, budget)
    unsettled = rows.margins(values) < (SETTLED if is_tied else ZERO_MARGIN)
    program = steps.least_feedback(rows) if auto else steps.any_margin(rows)
    solution = highs.solve(program.within(unsettled), budget)
    solved = unsettled & (solution.stops == "solved")
    values = np.where(solved[program.part], solution.values, values)

    if (unsettled := rows.margins(values) <= ZERO_MARGIN).any():
        values = np.where(unsettled[program.part], _refute(rows.within(unsettled), budget), values)
        if rows.margins(values).min() <= ZERO_MARGIN:
            raise undecided(budget.timed_out)

    kept = ~optional | (abs(values) > ZERO_MARGIN * rows.margins(values)[program.part])
    return Point(
        rows.on(variables.only(kept)) if kept[optional].any() else bare, values[kept]
    ).scaled()


def _has_twins(rows: Inequalities) -> bool:
    """Whether some neuron hears the same in two patterns that it must tell apart."""
    any_sign = np.ones(len(rows.variables))
    any_sign[rows.variables.spacings] = 0
    return (
        len(opposite_pairs(rows.on(replace(rows.variables, lower=-any_sign, upper=any_sign)))) > 0
    )


def _cone(rows: Inequalities) -> Program:
    """Its optimum is positive just if weights of some size store the patterns."""
    return steps.unbounded(replace(steps.largest_margin(rows), name="storing the patterns"), 1.0)


def _by_first_order(rows: Inequalities, budget: Budget) -> Point | None:
    program = replace(_cone(rows), enough_margin=ANY_MARGIN, useful_margin=ANY_MARGIN, gap=0.1)
    point = Point(rows, coupled.largest_margin(program, budget.at_most(FIRST_ORDER_WORK)).values)
    return point.scaled() if rows.margins(point.values).min() > ZERO_MARGIN else None


def _neuron_by_neuron(rows: Inequalities, optional: Array, values: Array, budget: Budget) -> Array:
    """LPs for the neurons that `values` leave unsettled, the worst first.

    One that fails without self-feedback gets it if it can. If it cannot, that proves the conflict,
    and the others need not be tried.
    """
    variables, margins = rows.variables, rows.margins(values)
    bare, values = rows.on(variables.only(~optional)), values.copy()
    todo = np.argsort(margins, kind="stable")[: (margins < SETTLED).sum()]
    size, proofs = 2, list[Array]()
    mendable = np.bincount(variables.part_of, optional, variables.parts) > 0
    while len(todo) and not (budget.exhausted if proofs else budget.timed_out):
        now, todo = np.isin(np.arange(variables.parts), todo[:size]), todo[size:]
        program = _cone(bare.within(now))
        found = single.exactly(program, budget.unmetered())
        stores = now & (program.slack(found.values) > ZERO_MARGIN)
        values[~optional] = np.where(stores[program.part], found.values, values[~optional])
        fails = now & (found.margin_bounds(program) <= ZERO_MARGIN)
        # A neuron that only holds its state stores any fixed points.
        own = fails[variables.part_of] & mendable[variables.part_of]
        values[own] = (optional & (variables.upper > 0))[own]
        if (fails & ~mendable).any():
            budget = budget if proofs else budget.at_most(MORE_CONFLICTS)
            at = np.flatnonzero(now[rows.part])
            proofs.append(at[_proving(program.rows, fails & ~mendable, found.duals)])
        size = size if proofs and rows.lengths.max() * len(rows.states) > LARGE / 10 else 4 * size
    if proofs:
        raise Refuted(rows.take(np.sort(np.concatenate(proofs))))
    return values


def _refute(rows: Inequalities, budget: Budget) -> Array:
    """A solver's word "infeasible" proves nothing. The duals of a margin program do (Farkas).

    If they do not, this returns that program's values.
    """
    program = replace(_cone(rows), name="looking for a conflict")
    solution = highs.solve(program, budget)
    if not (failed := solution.margin_bounds(program) <= ZERO_MARGIN).any():
        return solution.values
    raise Refuted(rows.take(_proving(rows, failed, solution.duals)))


def _proving(rows: Inequalities, failed: Array, duals: Array) -> Array:
    """A mask of the failed parts' rows that their duals use. A vertex uses the fewest."""
    used = duals > 1e-12
    has_duals = np.bincount(rows.part, used, len(failed)) > 0
    return failed[rows.part] & (used | ~has_duals[rows.part])
