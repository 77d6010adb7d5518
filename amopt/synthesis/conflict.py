"""Proving that rows cannot hold together, and shrinking them to a minimal conflict."""

from dataclasses import dataclass, replace

import numpy as np

from amopt.core.types import Array
from amopt.programs import steps
from amopt.programs.inequalities import Inequalities
from amopt.programs.program import least
from amopt.solvers import highs
from amopt.solvers.contract import Budget

NOTHING = 1e-9  # a margin this small, beside weights of size 1, is rounding error


def reach(
    rows: Inequalities, budget: Budget, scale_free: bool = True
) -> tuple[Array, Array, Array]:
    """The values with the largest margin, a proved bound for each part, and the duals behind it."""
    program = replace(steps.largest_margin(rows), name="looking for a conflict")
    if scale_free:
        program = steps.unbounded(program, reach=1.0)
    solution = highs.solve(program, budget)
    duals = np.where(solution.duals > 1e-12, solution.duals, 0)
    if not len(program.lower):  # with no variable there is no solve, and any row is a proof
        duals = np.ones(len(rows))
    return solution.values, program.bounds(duals), duals


@dataclass(frozen=True)
class Demand:
    """A margin to exceed, in the variables' unit. Zero asks for storage at any scale."""

    margin: float
    budget: Budget

    def proof(self, rows: Inequalities) -> Inequalities | None:
        """Rows of one part that provably miss the demand, or None if there is no such proof."""
        if not len(rows):
            return None
        _, bounds, duals = reach(rows, self.budget, scale_free=not self.margin)
        missed = bounds <= self._threshold
        return smallest_part(rows.take(missed[rows.part] & (duals > 0))) if missed.any() else None

    def is_met(self, rows: Inequalities) -> bool:
        """Whether some values are seen to meet the demand."""
        values = reach(rows, self.budget, scale_free=not self.margin)[0]
        return bool(
            least(rows.apply(values), rows.part, rows.variables.parts).min() > self._threshold
        )

    @property
    def _threshold(self) -> float:
        return self.margin * (1 - NOTHING) if self.margin else NOTHING


def smallest_part(rows: Inequalities) -> Inequalities:
    sizes = np.bincount(rows.part)
    return rows.take(rows.part == np.where(sizes, sizes, len(rows) + 1).argmin())


def twins(rows: Inequalities) -> Inequalities | None:
    """Two rows that are each other's negative: a neuron that cannot tell two patterns apart.

    It is the plainest conflict, so it is preferred to whichever one a solver happens to give.
    """
    variables = rows.variables
    # Whole numbers keep the sums exact. A chance collision fails the proof that follows.
    noise = np.random.default_rng(0).integers(1, 2**36, len(variables)).astype(float)
    sums = rows.apply(noise * ((variables.lower < 0) & (variables.upper > 0)))
    order = np.lexsort((sums, abs(sums), rows.neuron))
    a, b = order[:-1], order[1:]
    found = np.flatnonzero((rows.neuron[a] == rows.neuron[b]) & (sums[a] == -sums[b]))
    return rows.take(np.sort([a[found[0]], b[found[0]]])) if len(found) else None


def minimal_conflict(rows: Inequalities, proof: Inequalities, demand: Demand) -> Inequalities:
    """Shrink a proof by deletion: first its patterns, against every neuron, and then its neurons.

    `rows` holds all the rows of the parts that fail.
    """
    if (pair := twins(rows)) is not None:
        proof = demand.proof(pair) or proof
    deadline = demand.budget.deadline

    # One pass is enough: a part that can store some patterns can store fewer of them.
    for part in np.unique(rows.part):
        ours = rows.take((rows.part == part) & np.isin(rows.state, proof.state))
        if deadline.passed or (smaller := demand.proof(ours)) is None:
            continue
        for state in np.unique(smaller.state):
            if state in smaller.state and not deadline.passed:
                rest = np.isin(ours.state, smaller.state) & (ours.state != state)
                smaller = demand.proof(ours.take(rest)) or smaller
        if _size(smaller) < _size(proof):
            proof = smaller

    ours = rows.take(np.isin(rows.state, proof.state))
    for neuron in np.unique(proof.neuron):
        if neuron in proof.neuron and not deadline.passed:
            rest = np.isin(ours.neuron, proof.neuron) & (ours.neuron != neuron)
            proof = demand.proof(ours.take(rest)) or proof
    return proof


def _size(rows: Inequalities) -> tuple[int, int]:
    return len(np.unique(rows.state)), len(np.unique(rows.neuron))
