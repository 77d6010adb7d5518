"""Step 1 of a design: weights of any size that store the patterns, with self-feedback where needed.

This step never goes to the user's solver, since solvers differ on which neurons get self-feedback.
"""

from dataclasses import replace

import numpy as np

from amopt.errors import undecided
from amopt.programs import steps
from amopt.programs.inequalities import Inequalities
from amopt.programs.point import ZERO_MARGIN, Point
from amopt.runtime.budget import Budget
from amopt.solvers import highs
from amopt.solvers.native.backend import quick_values
from amopt.synthesis.result import Refuted
from amopt.typedefs import Array

SETTLED = 0.1  # of the margin that a quick attempt aims at; parts below it get an LP


def store(rows: Inequalities, auto: bool, budget: Budget) -> Point:
    """A point over the variables that the later steps may use; or raises Refuted.

    Only the signs that bounds impose count here. With `auto`, self-feedback goes where it is
    needed.
    """
    variables = rows.variables
    optional = variables.is_loop & auto & (variables.lower <= 0) & (variables.upper >= 0)
    bare = rows.on(variables.only(~optional)) if optional.any() else rows
    quick = quick_values(steps.any_margin(bare), budget)
    if (bare.margins(quick) >= SETTLED).all():
        return Point(bare, quick).scaled()

    if len(variables) < len(variables.variable):
        # Nearly every conflict is one neuron's own, and that is far quicker to find.
        store(rows.on(variables.untied()), auto, budget)
    values = np.zeros(len(variables))
    values[~optional] = quick
    unsettled = rows.margins(values) < SETTLED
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


def _refute(rows: Inequalities, budget: Budget) -> Array:
    """A solver's word "infeasible" proves nothing. The duals of a margin program do (Farkas).

    If they do not, this returns that program's values.
    """
    program = replace(steps.largest_margin(rows), name="looking for a conflict")
    program = steps.unbounded(program, reach=1.0)
    solution = highs.solve(program, budget)
    if not (failed := solution.margin_bounds(program) <= ZERO_MARGIN).any():
        return solution.values
    used = solution.duals > 1e-12  # a vertex has the fewest rows
    has_duals = np.bincount(rows.part, used, len(failed)) > 0
    raise Refuted(rows.take(failed[rows.part] & (used | ~has_duals[rows.part])))
