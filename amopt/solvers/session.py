"""One design's use of a solver, with the hand-over to HiGHS of what that one cannot solve."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from amopt.core.errors import InputError
from amopt.programs.program import Program
from amopt.solvers import highs
from amopt.solvers.contract import Budget, Solution, merged
from amopt.solvers.registry import DIRECT, find
from amopt.solvers.spread import spread


@dataclass(frozen=True)
class Session:
    """`notes` collects what the user should know. `watch` sees each of the solver's raw answers."""

    name: str
    budget: Budget
    notes: list[str] = field(default_factory=list)
    watch: Callable[[Program, Solution], None] | None = None

    def __post_init__(self) -> None:
        find(self.name)

    def within(self, seconds: float) -> "Session":
        return self._with(deadline=self.budget.deadline.within(seconds))

    def sharing(self, blocks: int) -> "Session":
        """With the time that is left shared among that many blocks."""
        return self._with(each=self.budget.deadline.left * min(1, 2 / max(blocks, 1)))

    def unexplained(self) -> "Session":
        """For designs whose conflict nobody will read."""
        return self._with(explains=False)

    def loosened(self, gap: float) -> "Session":
        return self._with(gap=max(gap, self.budget.gap))

    def solve(self, program: Program) -> Solution:
        if program.rows.variables.problem.spec.constraints and program.limits:
            return self._solve_custom(program)
        solver, cluster = find(self.name), program.rows.variables.problem.spec.cluster
        try:
            first = (
                spread(solver, program, self.budget, cluster)
                if cluster
                else solver(program, self.budget)
            )
        except (InputError, MemoryError):
            raise
        except Exception:  # however a solver fails, HiGHS takes over
            if self.name in ("native", "highs"):
                raise
            first = Solution.nothing(program)._replace(stops=np.full(program.parts, "failed"))
        if self.watch:
            self.watch(program, first)
        failed = first.stops == "failed"
        if self.name in ("native", "highs") or not failed.any():
            return first
        self.notes.append(f"HiGHS took over where {self.name} failed at {program.name}")
        return merged(program, first, failed, highs.solve(program.within(failed), self.budget))

    def _solve_custom(self, program: Program) -> Solution:
        """Only cvxpy can read a user's constraints."""
        from amopt.solvers import through_cvxpy

        names = ["HIGHS"] if program.is_discrete else ["CLARABEL", "SCS"]
        for name in [self.name.upper()] * (self.name not in DIRECT) + names:
            solution = through_cvxpy.solve(name, program, self.budget)
            if "failed" not in solution.stops:
                break
        if name.lower() != self.name:
            self.notes.append(f"the `constraints` went through cvxpy to {name.lower()}")
        return solution

    def _with(self, **changes: Any) -> "Session":
        return replace(self, budget=replace(self.budget, **changes))
