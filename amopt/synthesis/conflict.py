"""Proving that rows cannot hold together, and shrinking them to a minimal conflict."""

from dataclasses import dataclass, replace

import numpy as np

from amopt.core.types import Array
from amopt.programs import steps
from amopt.programs.devices import Ceiling
from amopt.programs.inequalities import Inequalities
from amopt.programs.limits import Tolerance
from amopt.programs.program import Program
from amopt.solvers.contract import Budget
from amopt.solvers.session import Session
from amopt.synthesis.point import ZERO_MARGIN, Point


@dataclass(frozen=True)
class Demand:
    """A margin to reach, in the variables' unit; zero asks for storage.

    Attributes
    ----------
    limited
        Whether bounds and limits count. Otherwise only the signs that they impose do.
    exact
        Whether the discrete limits count too.
    """

    budget: Budget
    margin: float = 0.0
    limited: bool = False
    exact: bool = False

    def tried(self, rows: Inequalities) -> tuple[Array, Array, Inequalities]:
        """The best values, the parts that provably miss the demand, and the rows that prove it."""
        program = self._program(rows)
        solution = Session("highs", self.budget).solve(program)  # a vertex has the fewest rows
        missed = solution.margin_bounds(program) <= self._threshold
        has_duals = np.bincount(rows.part, solution.duals > 1e-12, len(missed)) > 0
        whole = bool(program.limits) | ~has_duals[rows.part]
        return (
            solution.values,
            missed,
            rows.take(missed[rows.part] & (whole | (solution.duals > 1e-12))),
        )

    def proof(self, rows: Inequalities) -> Inequalities | None:
        """Rows of one part that provably miss the demand, or None if there is no such proof."""
        proofs = self.tried(rows)[2] if len(rows) else None
        return smallest_part(proofs) if proofs else None

    def is_met(self, rows: Inequalities) -> bool:
        """Whether some values are seen to meet the demand."""
        values = self.tried(rows)[0]
        if not self.limited:
            return bool(rows.apply(values).min() > self._threshold)
        point = Point(rows, values)
        margins = (point.rounded(values) if self.exact else point).margins
        return bool(margins[rows.part].min() > self._threshold)

    def _program(self, rows: Inequalities) -> Program:
        program = replace(steps.largest_margin(rows), name="looking for a conflict")
        if not self.limited:
            return steps.unbounded(program, reach=1.0)
        if self.exact:
            program = steps.exactly(program)
            program = replace(program, limits=(*program.limits, Ceiling(1 + 2 * self.margin)))
        if self.margin:
            return program
        spent = (replace(x, spent=True) if isinstance(x, Tolerance) else x for x in program.limits)
        return replace(program, limits=tuple(spent))

    @property
    def _threshold(self) -> float:
        return (
            self.margin * (1 - ZERO_MARGIN)
            if self.margin
            else 1e-7
            if self.limited
            else ZERO_MARGIN
        )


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
