"""What every back end takes and gives."""

import os
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

import numpy as np

from amopt.core.progress import Deadline
from amopt.core.types import Array
from amopt.programs.program import Program

Stop = Literal["solved", "infeasible", "limit", "failed"]


@dataclass(frozen=True)
class Budget:
    """What a solve may spend, and how close it must come."""

    deadline: Deadline = field(default_factory=Deadline)
    jobs: int | None = None
    gap: float = 0.0

    @property
    def workers(self) -> int:
        return min(self.jobs or 1 << 30, os.cpu_count() or 1)


class Solution(NamedTuple):
    """What a back end found, apart from why it stopped.

    Attributes
    ----------
    values
        One for each variable, within its bounds. They may break rows: check `Program.slack`.
    duals
        One for each row. `Program.bounds` turns them into a proof.
    stops
        For each independent part, why the solver says that it stopped. This only steers the search.
    """

    values: Array
    duals: Array
    stops: Array

    @classmethod
    def nothing(cls, program: Program) -> "Solution":
        """Before any work: the program's start, and every part with rows still open."""
        values = np.zeros(len(program.lower)) if program.start is None else program.start
        has_rows = np.bincount(program.rows.part, minlength=program.parts) > 0
        stops = np.where(has_rows, "limit", "solved").astype("U10")
        return cls(values.clip(program.lower, program.upper), np.zeros(len(program.rows)), stops)


def merged(program: Program, first: Solution, parts: Array, second: Solution) -> Solution:
    """`first`, with the answers that `second` gives to `program.within(parts)`."""
    duals = first.duals.copy()
    duals[parts[program.rows.part]] = second.duals
    values = np.where(parts[program.part], second.values, first.values)
    return Solution(values, duals, np.where(parts, second.stops, first.stops))


class Answer(NamedTuple):
    """The same for one explicit block. A solver may have no point or no duals to give."""

    stop: Stop
    x: Array | None = None
    duals: Array | None = None


class Solver(Protocol):
    def __call__(self, program: Program, budget: Budget, /) -> Solution: ...
