"""What every back end takes and gives."""

import math
from typing import Literal, NamedTuple, Protocol

import numpy as np

from amopt.programs.program import Program
from amopt.runtime.budget import Budget
from amopt.typedefs import Array

Stop = Literal["solved", "infeasible", "limit", "failed"]


class Solution(NamedTuple):
    """What a back end found, apart from why it stopped.

    Attributes
    ----------
    values
        One for each variable, within its bounds. They may break rows: check `Program.slack`.
    duals
        One for each row. `Program.bounds` turns them into a proof.
    stops
        For each independent part, why the solver says that it stopped. It steers the search, and
        counts as a proof only where limits leave no point at all.
    proved
        For each part of a linear program with limits, an upper bound on minus its objective. It is
        recomputed from the duals; for a MILP or a user's constraints it is the solver's own.
    """

    values: Array
    duals: Array
    stops: Array
    proved: Array

    @classmethod
    def nothing(cls, program: Program) -> "Solution":
        """Before any work: the program's start, and every part with rows still open."""
        values = np.zeros(len(program.lower)) if program.start is None else program.start
        has_rows = np.bincount(program.rows.part, minlength=program.parts) > 0
        stops = np.where(has_rows, "limit", "solved").astype("U10")
        values, duals = values.clip(program.lower, program.upper), np.zeros(len(program.rows))
        return cls(values, duals, stops, np.full(program.parts, np.inf))

    def margin_bounds(self, program: Program) -> Array:
        """For each part, a proved upper bound on the margin that the program maximizes."""
        bounds = program.bounds(self.duals)
        if np.isinf(
            bounds[program.rows.part]
        ).any():  # equal duals prove a weaker bound, where time ran out
            bounds = np.minimum(bounds, program.bounds(np.ones(len(self.duals))))
        # Limits alone can leave no point, and then there are no duals to check.
        empty = (self.stops == "infeasible") & bool(program.limits)
        return np.where(empty, -np.inf, np.minimum(bounds, self.proved))


def merged(program: Program, first: Solution, parts: Array, second: Solution) -> Solution:
    """`first`, with the answers that `second` gives to `program.within(parts)`."""
    duals = first.duals.copy()
    duals[parts[program.rows.part]] = second.duals
    values = (
        second.values if parts.all() else np.where(parts[program.part], second.values, first.values)
    )
    stops, proved = (np.where(parts, b, a) for a, b in zip(first[2:], second[2:], strict=True))
    return Solution(values, duals, stops, proved)


class Answer(NamedTuple):
    """A Solution for one explicit block. A solver may have no point or no duals to give."""

    stop: Stop
    x: Array | None = None
    duals: Array | None = None
    least_cost: float = -math.inf
    work: float = 0.0


class Solver(Protocol):
    def __call__(self, program: Program, budget: Budget, /) -> Solution: ...
