"""Choosing connections by iterative magnitude pruning, and regrowth."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from amopt.programs import steps
from amopt.programs.arrays import best_gains
from amopt.programs.limits.fan_in import largest
from amopt.programs.point import Point
from amopt.runtime.progress import report
from amopt.solvers.session import Session

KEPT = 0.8  # of each neuron's connections in one round
AMBITION, PATIENCE = (
    1.2,
    6,
)  # the margin that regrowth aims at, beside the best; and its idle rounds
LEAST_AIM = 0.5  # a margin that is large enough to tell useful weights from idle ones


def pruned(point: Point, fan_in: float, session: Session, aim: float = LEAST_AIM) -> Point:
    """Drop each neuron's smallest weights, a few at a time, and design again on the rest."""
    while (degree := point.variables.hears.sum(axis=1).max()) > fan_in:
        report("choosing connections", fan_in, degree)
        keep = fan_in if session.budget.exhausted else max(fan_in, int(KEPT * degree))
        point = point.on(point.variables.only(largest(point.variables, point.values, keep)))
        in_sight = float(point.rows.margins(point.values).min())
        point = _softly(point, max(in_sight, aim), session)
    return point.on(replace(point.variables, is_support=True))


def regrown(
    point: Point, designed: Callable[[Point], Point], goal: float, session: Session
) -> Point:
    """For tied weights: add the links that the duals price highest, prune again, keep the better.

    `designed` gives the largest margin on a point's connections.
    """
    variables, fan_in, idle = point.variables, point.variables.problem.spec.fan_in, 0
    rng, now = np.random.default_rng([variables.problem.spec.seed, 6]), point
    while idle < PATIENCE and point.margin < goal and not session.budget.exhausted:
        own = now.on(now.support())
        aim = max(AMBITION * point.margin, LEAST_AIM)
        found = session.loosened(0.01).solve(steps.softened(steps.least_norm(own.rows, aim)))
        values = own.at(found.values).on(variables).values
        pull = point.rows.transposed(found.duals[: len(point.rows)])
        gains = best_gains(pull, variables.lower, variables.upper) / variables.copies
        new = largest(
            variables, gains * (values == 0) * rng.uniform(0.5, 1, len(gains)), 1 + fan_in // 4
        )
        wider = point.at(values).on(variables.only(new | (values != 0)))
        now = designed(pruned(_softly(wider, aim, session), fan_in, session, aim))
        point, idle = (now, 0) if now.margin > point.margin else (point, idle + 1)
    return point


def _softly(point: Point, aim: float, session: Session) -> Point:
    """Least-norm weights for a margin, with rows that may fall short at a price."""
    program = replace(steps.softened(steps.least_norm(point.rows, aim)), start=point.values)
    return point.at(session.loosened(0.01).solve(program).values)
