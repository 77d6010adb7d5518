"""Step 2 of a design under every limit, with self-feedback for whom the limits make needy."""

from dataclasses import replace

import numpy as np

from amopt.core.errors import undecided
from amopt.core.types import Array
from amopt.programs import steps
from amopt.programs.inequalities import Inequalities
from amopt.programs.quantizer import Quantizer
from amopt.programs.variables import Variables
from amopt.solvers.session import Session
from amopt.synthesis.convex import widen
from amopt.synthesis.diagnosis import impossible
from amopt.synthesis.discrete import improve, widen_exactly
from amopt.synthesis.point import ZERO_MARGIN, Point

STORAGE_MARGIN = 1e-3  # the margin that counts as storage where a program needs a number for it


def wanted_margin(variables: Variables) -> float:
    """`min_margin` in the variables' unit, up to the next margin that exists; or zero."""
    wanted, step = (
        (variables.problem.spec.min_margin or 0) / variables.unit,
        Quantizer(variables).margin_step,
    )
    return float(np.ceil(wanted / step - 1e-9) * step) if step else wanted


def attain(start: Point, session: Session, enough: float = np.inf) -> tuple[Point, float]:
    """Step 2 under every limit, with self-feedback for the neurons that the limits make needy."""
    spec, budget = start.rows.variables.problem.spec, session.budget
    while True:
        own = start.rows.variables
        may_add = spec.self_feedback == "auto" and len(own.feedback) < own.n
        point, bounds = widen(start, session)
        if spec.combinatorial and bounds.min() > ZERO_MARGIN:
            # Keep time in hand for another round, until it is clear that none is needed.
            share = session.within(0.7 * budget.deadline.left) if may_add else session
            point, bounds = widen_exactly(point, bounds, share, enough)
            if point.margin > ZERO_MARGIN and may_add:
                point, bounds = improve(point, bounds, session, enough)
        # Parts that are proved to fail go first; the others may only have lacked time.
        proved = bounds <= ZERO_MARGIN
        failed = proved if proved.any() else point.margins <= ZERO_MARGIN
        more = _with_feedback(point, failed, session) if may_add and failed.any() else None
        if more is None:
            break
        if not proved.any():
            session.notes.append("some neurons got self-feedback without a proof that they need it")
        start = Point(start.rows, start.values).on(more)

    variables, bound = point.rows.variables, float(bounds.min())
    wanted = wanted_margin(variables) * (1 - ZERO_MARGIN)
    if bound <= ZERO_MARGIN or bound < wanted:
        hopeless = bounds <= ZERO_MARGIN if bound <= ZERO_MARGIN else bounds < wanted
        raise impossible(
            point.rows, hopeless, budget, bound if bound > ZERO_MARGIN else 0, point.exact
        )
    if (
        point.margin <= ZERO_MARGIN
        or point.margin < wanted
        or (spec.combinatorial and not point.exact)
    ):
        raise undecided(budget.deadline.passed or spec.combinatorial, bound * variables.unit)
    return point, bound


def _with_feedback(point: Point, failed: Array, session: Session) -> Inequalities | None:
    """Rows with self-feedback on more neurons of the failed parts, or None if they all have it."""
    own = point.rows.variables
    free = Variables.of(own.problem)
    lacking = np.setdiff1d(free.feedback, own.feedback)
    lacking = lacking[failed[own.part[lacking]]]
    if not len(lacking):
        return None
    coupled = np.bincount(own.part)[own.part[lacking]] > 1
    if coupled.any():  # as in step 1: the support of the least Σ W_ii, now under every limit
        rows = Inequalities.storage(free)
        program = steps.least_feedback(rows, Quantizer(free).margin_step or STORAGE_MARGIN)
        program = steps.exactly(program) if point.exact else program
        cost = program.cost.copy()
        cost[free.loops[np.isin(free.feedback, own.feedback)]] = 0
        parts = np.isin(np.arange(free.parts), free.part[lacking[coupled]])
        brief = session.within(min(5, session.budget.deadline.left / 3))
        values = brief.solve(replace(program, cost=cost).within(parts)).values
        needy = np.intersect1d(lacking, free.feedback[values[free.loops] > 1e-6])
        short = np.intersect1d(
            lacking, point.rows.neuron[point.rows.apply(point.values) <= ZERO_MARGIN]
        )
        chosen = next(group for group in (needy, short, lacking) if len(group))
        lacking = np.union1d(lacking[~coupled], chosen)
    return Inequalities.storage(free.with_feedback(np.union1d(own.feedback, lacking)))
