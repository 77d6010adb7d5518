"""Choosing connections by iterative magnitude pruning."""

from dataclasses import replace

from amopt.programs import steps
from amopt.programs.limits.fan_in import largest
from amopt.programs.point import Point
from amopt.runtime.progress import report
from amopt.solvers.session import Session

KEPT = 0.8  # of each neuron's connections in one round
LEAST_AIM = 0.5  # a margin that is large enough to tell useful weights from idle ones


def pruned(point: Point, fan_in: float, session: Session) -> Point:
    """Drop each neuron's smallest weights, a few at a time, and design again on the rest."""
    while (degree := point.variables.hears.sum(axis=1).max()) > fan_in:
        report("choosing connections", fan_in, degree)
        keep = fan_in if session.budget.exhausted else max(fan_in, int(KEPT * degree))
        point = point.on(point.variables.only(largest(point.variables, point.values, keep)))
        # Least-norm weights for the best margin in sight, with rows that may fall short at a price.
        aim = max(float(point.rows.margins(point.values).min()), LEAST_AIM)
        program = replace(steps.softened(steps.least_norm(point.rows, aim)), start=point.values)
        point = point.at(session.loosened(0.01).solve(program).values)
    return point.on(replace(point.variables, is_support=True))
