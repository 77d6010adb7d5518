"""The programs of the default design."""

from dataclasses import replace

import numpy as np

from amopt.programs.arrays import compact
from amopt.programs.inequalities import Inequalities
from amopt.programs.limits import limits_of
from amopt.programs.program import Program
from amopt.typedefs import Array

REPAIR_PRICE = 10.0  # times max_weight, for each unit by which a neuron fails to repair its flip
SHORTFALL_PRICE = 20.0  # likewise, for a row of a softened program


def unbounded(program: Program, reach: float = np.inf) -> Program:
    """Keep only the signs that the bounds impose. Whether patterns fit does not depend on scale."""
    lower, upper = np.where(program.lower < 0, -reach, 0), np.where(program.upper > 0, reach, 0)
    return replace(program, lower=compact(lower), upper=compact(upper), limits=())


def with_integrality(program: Program) -> Program:
    """With the discrete limits too, which makes it a MILP."""
    return program.extended(*limits_of(program.rows.variables, discrete=True), is_discrete=True)


def any_margin(rows: Inequalities) -> Program:
    """The inequalities alone."""
    return unbounded(Program.over(rows, "storing the patterns", margin=1.0))


def least_feedback(rows: Inequalities, margin: float | None = None) -> Program:
    """Step 1: the least Σ W_ii that stores the patterns. Ties go to the lower neuron.

    With a `margin`, the bounds and limits count.
    """
    program = Program.over(rows, "", margin) if margin else any_margin(rows)
    variables = rows.variables
    cost, lower = program.cost.copy(), program.lower.copy()
    cost[variables.loops] = 1 + 1e-3 * variables.feedback / variables.n
    lower[variables.loops] = lower.clip(0, program.upper)[variables.loops]
    return replace(program, name="finding who needs self-feedback", cost=cost, lower=lower)


def largest_margin(rows: Inequalities) -> Program:
    """Step 2: the largest margin within the bounds."""
    return replace(Program.over(rows, "finding the largest margin"), maximizes_margin=True)


def least_norm(rows: Inequalities, margin: float) -> Program:
    """Step 3: the least Σ W² + Σ b² at a given margin.

    A neuron with self-feedback would just hold its state, so it pays for each pattern in which it
    would not repair its own flip.
    """
    program = Program.over(rows.with_repairs(), "finding the smallest weights", margin=margin)
    price = np.where(np.arange(len(program.rows)) < len(rows), np.inf, REPAIR_PRICE)
    return replace(program, price=price, curvature=compact(2.0 * rows.variables.copies))


def nearest(rows: Inequalities, values: Array, margin: float) -> Program:
    """The weights with that margin that are nearest to the given ones."""
    copies = rows.variables.copies.astype(float)
    program = Program.over(rows, "restoring the margin", margin=margin)
    return replace(program, cost=-copies * values, curvature=copies)


def softened(program: Program) -> Program:
    """Without its limits, and with rows that may fall short at a price. It is always feasible."""
    return replace(program, price=np.minimum(program.price, SHORTFALL_PRICE), limits=())
