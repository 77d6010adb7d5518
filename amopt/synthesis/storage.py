"""Step 1 of a design: some network that stores the patterns, with self-feedback where needed."""

import numpy as np

from amopt.core.errors import undecided
from amopt.core.problem import Problem
from amopt.programs import steps
from amopt.programs.inequalities import Inequalities
from amopt.programs.variables import Variables
from amopt.solvers import highs
from amopt.solvers.contract import Budget
from amopt.solvers.native.backend import quick_values
from amopt.synthesis.conflict import Demand
from amopt.synthesis.diagnosis import impossible
from amopt.synthesis.point import ZERO_MARGIN, Point


def store(problem: Problem, budget: Budget) -> Point:
    """A point over the variables that the later steps may use.

    Its margin is positive, unless limits other than signs and sizes forbid it. This step is
    always HiGHS's, since solvers differ on which neurons get self-feedback.
    """
    return _store(Variables.of(problem), budget)


def _store(variables: Variables, budget: Budget) -> Point:
    optional, auto = np.zeros(len(variables), bool), variables.problem.spec.self_feedback == "auto"
    optional[variables.loops] = auto
    optional &= (variables.lower <= 0) & (variables.upper >= 0)
    bare = Inequalities.storage(variables.only(~optional))
    quick = quick_values(steps.any_margin(bare), budget.deadline)
    unsettled = bare.margins(quick) < 0.1
    if not unsettled.any():
        return Point(bare, quick).scaled()

    if variables.parts < variables.n and not variables.problem.spec.constraints:
        # Nearly every conflict is one neuron's own, and that is far quicker to find.
        _store(variables.untied(), budget)
    rows, values = Inequalities.storage(variables), np.zeros(len(variables))
    values[~optional] = quick
    unsettled = rows.margins(values) < 0.1
    program = steps.least_feedback(rows) if auto else steps.any_margin(rows)
    solution = highs.solve(program.within(unsettled), budget)
    values = np.where(
        (unsettled & (solution.stops == "solved"))[program.part], solution.values, values
    )

    if (unsettled := rows.margins(values) <= ZERO_MARGIN).any():
        # A solver's word "infeasible" proves nothing. The duals of a margin program do.
        found, missed, proofs = Demand(budget).tried(program.within(unsettled).rows)
        if missed.any():
            raise impossible(rows, missed, budget, proofs=proofs)
        values = np.where(unsettled[program.part], found, values)
        if rows.margins(values).min() <= ZERO_MARGIN:
            raise undecided(budget.deadline.passed)

    kept = ~optional | (values > ZERO_MARGIN * rows.margins(values)[program.part])
    rows = Inequalities.storage(variables.only(kept)) if kept[optional].any() else bare
    return Point(rows, values[kept]).scaled()
