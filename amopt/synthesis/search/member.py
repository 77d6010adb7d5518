"""The one test of feasibility: a point that keeps every limit, or the proof that there is none.

Designs, conflicts and remedies all ask here, so none of them can forget a limit.
"""

from dataclasses import replace

import numpy as np

from amopt.errors import undecided
from amopt.programs import steps
from amopt.programs.inequalities import Inequalities
from amopt.programs.limits import Quantization, Tolerance
from amopt.programs.point import ZERO_MARGIN, Point
from amopt.programs.variables import Variables
from amopt.solvers.registry import DEFAULT
from amopt.solvers.session import Session
from amopt.synthesis.convex.self_feedback import store
from amopt.synthesis.result import Refuted
from amopt.synthesis.search.limited import raise_margin
from amopt.synthesis.search.rounding import rounded
from amopt.typedefs import Array

STORAGE_MARGIN = 1e-3  # the margin that counts as storage where a program needs a number for it
QUICK_REPAIRS = 30  # steps, before any program is solved
FIRST_ROUND = 4.0  # the most work before a neuron gets self-feedback without a proof


def wanted_margin(variables: Variables) -> float:
    """`min_margin` in the variables' unit, up to the next margin that exists; or zero."""
    wanted = (variables.problem.spec.min_margin or 0) / variables.unit
    return Quantization(variables).margin_above(wanted)


def storage_margin(variables: Variables) -> float:
    """A positive margin that meets all that is asked."""
    return wanted_margin(variables) or Quantization(variables).margin_step or STORAGE_MARGIN


def find_member(rows: Inequalities, session: Session, auto: bool = False) -> Point:
    """A point at which these rows hold under every limit. Raises Refuted or Unknown.

    With `auto`, self-feedback goes only to neurons that need it. Only the clock ends this search.
    """
    free, wanted = rows.variables, wanted_margin(rows.variables)
    useful, enough = max(wanted * (1 - ZERO_MARGIN), ZERO_MARGIN), storage_margin(free)
    work = min(session.budget.work_left / 3, FIRST_ROUND) + 0.05
    session = replace(session.using(DEFAULT).unmetered(), gap=0.0)
    point = rounded(store(rows, auto, session.budget), enough, QUICK_REPAIRS, session.budget)
    stalled, bound = False, None
    while (todo := ~point.reaches(wanted)).any():
        if session.budget.timed_out or stalled:
            raise undecided(session.budget.timed_out, bound)
        turn = session.at_most(work) if free.problem.spec.combinatorial else session
        found, (bounds, *_) = raise_margin(
            replace(point, rows=point.rows.within(todo)), turn, useful, enough
        )
        point = point.mixed(found.values, todo)
        bound = None if auto else max(0.0, float(bounds.min())) * free.unit
        # Parts that are proved to fail go first; the others may only have lacked work.
        proved, short = todo & (bounds < useful), ~point.reaches(wanted)
        failed, stuck = proved if proved.any() else short, (short == todo).all()
        if (
            auto
            and (proved.any() or stuck)
            and (more := _with_feedback(point, failed, free, session.at_most(work)))
        ):
            if not proved.any():
                session.notes.append(
                    "some neurons got self-feedback without a proof that they need it"
                )
            point = point.on(more)
        elif proved.any():
            _confirm(point.rows.within(proved), bounds, session)
            raise Refuted(point.rows.within(proved), max(0.0, float(bounds.min())) * free.unit)
        else:
            stalled = stuck and not turn.budget.exhausted and work > FIRST_ROUND
            work *= 2
    return point


def _confirm(rows: Inequalities, bounds: Array, session: Session) -> None:
    """A program that a tolerance makes infeasible has no duals. One that spends it has."""
    spec, program = rows.variables.problem.spec, steps.largest_margin(rows)
    if not spec.tolerance or spec.min_margin or spec.combinatorial or bounds.min() > -np.inf:
        return
    limits = (x.spending() if isinstance(x, Tolerance) else x for x in program.limits)
    program = replace(program, limits=tuple(limits))
    if session.using("highs").solve(program).margin_bounds(program).min() > 100 * ZERO_MARGIN:
        raise undecided(session.budget.timed_out)  # it fits, but by less than can be kept


def _with_feedback(
    point: Point, failed: Array, free: Variables, session: Session
) -> Variables | None:
    """Variables with self-feedback on more neurons of the failed parts, or None if all have it."""
    own = point.variables
    lacking = np.setdiff1d(free.feedback, own.feedback)
    if not len(lacking := lacking[failed[own.part[lacking]]]):
        return None
    coupled = np.bincount(own.part)[own.part[lacking]] > 1
    if coupled.any():  # as in step 1: the support of the least Σ W_ii, now under every limit
        program = steps.least_feedback(point.rows.on(free), storage_margin(free))
        program = steps.with_integrality(program) if point.exact else program
        cost = program.cost.copy()
        cost[free.loops[np.isin(free.feedback, own.feedback)]] = 0
        parts = np.isin(np.arange(free.parts), free.part[lacking[coupled]])
        values = session.solve(replace(program, cost=cost).within(parts)).values
        needed = np.intersect1d(lacking, free.feedback[values[free.loops] > 1e-6])
        short = point.rows.apply(point.values) < storage_margin(free)
        groups = needed, np.intersect1d(lacking, point.rows.neuron[short]), lacking
        lacking = np.union1d(lacking[~coupled], next(group for group in groups if len(group)))
    return free.with_feedback(np.union1d(own.feedback, lacking))


def first_network(variables: Variables, session: Session, sparing: bool = True) -> Point:
    """`find_member` for the whole of a problem. Neurons that its encoder stores keep their weights.

    Without `sparing`, self-feedback under "auto" is not kept to the neurons that need it.
    """
    problem, rows = variables.problem, Inequalities.of(variables)
    auto = sparing and problem.spec.self_feedback == "auto" and problem.spec.allows_feedback
    if auto or not problem.encoder:
        return find_member(rows, session, auto)
    point = Point(rows, variables.values_of(problem.encoder)).rounded()
    if not (todo := ~point.reaches(wanted_margin(variables))).any():
        return point
    return point.mixed(find_member(rows.within(todo), session).values, todo)
