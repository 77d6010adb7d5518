"""What every back end takes and gives."""

import os
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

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


class Answer(NamedTuple):
    """The same for one explicit block. A solver may have no point or no duals to give."""

    stop: Stop
    x: Array | None = None
    duals: Array | None = None


class Solver(Protocol):
    def __call__(self, program: Program, budget: Budget, /) -> Solution: ...
