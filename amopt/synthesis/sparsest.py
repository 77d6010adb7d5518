"""The fewest connections that keep a margin."""

from dataclasses import replace

import numpy as np

from amopt.core.problem import Problem
from amopt.core.progress import report
from amopt.core.types import Array
from amopt.core.words import counted
from amopt.programs import steps
from amopt.programs.devices import Cardinality, Distance
from amopt.programs.inequalities import Inequalities
from amopt.programs.program import Program
from amopt.solvers.session import Session
from amopt.synthesis.attain import attain, wanted_margin
from amopt.synthesis.convex import widen
from amopt.synthesis.discrete import fits_a_milp, pruned, shrink_exactly
from amopt.synthesis.point import ZERO_MARGIN, Point
from amopt.synthesis.result import Draft
from amopt.synthesis.rounding import repaired
from amopt.synthesis.storage import store


def sparsest(problem: Problem, session: Session) -> Draft:
    start = store(problem, session.budget)
    wanted, left = wanted_margin(start.rows.variables), session.budget.deadline.left
    point = attain(start, session.within(left / 2), wanted)[0]
    variables = point.rows.variables
    price = variables.copies * variables.is_link
    point, fewest = thinned(
        point, price, wanted, session.within(0.9 * session.budget.deadline.left)
    )
    network = shrink_exactly(point, session, wanted).network()
    note = f"no network with this margin has fewer than {counted(fewest, 'connection')}"
    return Draft(network, notes=(note,) if fewest else ("these are not proved to be the fewest",))


def thinned(point: Point, price: Array, margin: float, session: Session) -> tuple[Point, int]:
    """A point with that margin whose nonzero variables cost least, and a proved floor on the cost.

    Reweighted L1 programs give the start, and a MILP for each part improves it.
    """
    rows, variables = point.rows, point.rows.variables
    floor = min(margin * (1 + 1e-7), point.margin)
    point = replace(point, exact=True)

    def costs(candidate: Point) -> Array:
        return np.bincount(point.part, price * (candidate.values != 0), variables.parts)

    def cheaper(point: Point, values: Array) -> Point:
        found = point.rounded(values)
        unused = (price > 0) & (abs(values) < 2e-6)
        if variables.problem.spec.discrete:
            found = repaired(found, margin, 300, session.budget.deadline, unused)
        elif (found.margins < margin).any():  # cutting tiny values to zero cost a little margin
            on_support = Point(rows, found.values).on(Inequalities.storage(variables.only(~unused)))
            found = found.or_better(widen(on_support, session)[0].on(rows).values)
        holds = found.margins >= margin * (1 - ZERO_MARGIN)
        return point.mixed(found.values, holds & (costs(found) < costs(point)))

    # The programs below are slow for large parts, so those are pruned by size first.
    thin, brief = Point(rows, point.values), session.within(session.budget.deadline.left / 2)
    while (
        not fits_a_milp(rows).all()
        and thin.margins.max() >= floor
        and not brief.budget.deadline.passed
    ):
        if not (degree := thin.rows.variables.hears.sum(axis=1).max()):
            break
        thin = widen(pruned(thin, int(0.8 * degree), brief), brief.loosened(0.05))[0]
        point = cheaper(point, thin.on(rows).values)

    program = Program.over(rows, "thinning the connections", floor)
    size = np.ones(len(price))
    for _ in range(4):
        limit = Distance(np.zeros(len(price)), price / size)
        values = session.solve(replace(program, limits=(*program.limits, limit))).values
        point, size = cheaper(point, values), abs(values) + 0.1 * min(floor, 1)

    program = steps.exactly(Program.over(rows, "proving the fewest connections", margin))
    program = replace(program, limits=(*program.limits, Cardinality(price)))
    proved = np.zeros(variables.parts)
    for share in (0.3, 0.9):
        todo = (proved < costs(point)) & fits_a_milp(rows)
        report(f"{program.name}: {costs(point).sum():.0f}, of at least {proved.sum():.0f}")
        turn = session.within(share * session.budget.deadline.left).sharing(todo.sum())
        solution = turn.solve(replace(program, start=point.values).within(todo))
        point = cheaper(point, solution.values)
        proved = np.maximum(proved, np.ceil(-solution.proved - 1e-6))
    return point, int(np.minimum(proved, costs(point)).sum())
