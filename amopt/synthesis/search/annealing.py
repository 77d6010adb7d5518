"""Simulated annealing over a feasible set's neighbours, for objectives that are cheap to score."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from amopt.programs.point import ZERO_MARGIN, Point
from amopt.runtime.budget import Budget, spend
from amopt.runtime.progress import report
from amopt.synthesis.search.feasible_set import FeasibleSet
from amopt.typedefs import Array

PROPOSALS = 16  # scored at a time, out of four times as many neighbours
SWEEPS = 30  # rounds for each variable and neuron
HOTTEST = 0.004  # the first temperature, as a share of the objective's scale


class BatchObjective(Protocol):
    """Lower is better, and no score is worth seeking beyond `ideal`."""

    scale: float
    ideal: float

    def scores(self, tables: Array) -> Array: ...


def annealing(
    feasible: FeasibleSet,
    objective: BatchObjective,
    start: Point,
    rng: np.random.Generator,
    budget: Budget,
) -> Iterator[Point]:
    """Proposes the best point of one cooling, if any beats the start."""
    variables, matrix = feasible.variables, start.rows.matrix().toarray()
    values = best = start.values
    now = lowest = objective.scores(variables.dense(values)[None])[0]
    rounds, work = SWEEPS * len(variables) * variables.n, budget.work_left
    for count in range(rounds):
        if budget.exhausted or lowest <= objective.ideal:
            break
        done = max(count / rounds, 1 - budget.work_left / work)
        if count % 100 == 0:
            report("annealing the exact basins", done, 1)
        spend(1.5e-4 + 3e-7 * len(variables))
        trials = feasible.neighbours(values, 4 * PROPOSALS, rng)
        keep_margin = (trials @ matrix.T).min(axis=1) >= feasible.min_margin * (1 - ZERO_MARGIN)
        if not len(trials := trials[keep_margin & (trials != values).any(axis=1)][:PROPOSALS]):
            continue
        scores = objective.scores(
            np.column_stack([trials, np.zeros(len(trials))])[:, variables.slots]
        )
        temperature = HOTTEST * objective.scale * (1 - done) ** 1.5 + 1e-9
        taken = np.flatnonzero(scores <= now + temperature * rng.exponential(size=len(scores)))
        for k in taken[np.argsort(scores[taken])] if scores.min() < now else taken:
            if not start.relaxed().limits or start.at(trials[k]) in feasible:
                values, now = trials[k], scores[k]
                break
        if now < lowest:
            best, lowest = values, now
    if (point := start.at(best)) in feasible:
        yield point
