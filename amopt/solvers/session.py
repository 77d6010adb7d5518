"""One design's use of a solver, with the hand-over to HiGHS of what that one cannot solve."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from amopt.errors import InputError
from amopt.programs.limits import Custom
from amopt.programs.program import Program
from amopt.runtime.budget import Budget
from amopt.runtime.threads import cluster
from amopt.solvers import highs
from amopt.solvers.contract import Solution, merged
from amopt.solvers.registry import DEFAULT, DIRECT, find
from amopt.solvers.spread import spread


@dataclass(frozen=True)
class Session:
    """`notes` collects what the user should know. `watch` sees each of the solver's raw answers.

    `proving` is the most work that one round of MILPs may take.
    """

    name: str = DEFAULT
    budget: Budget = field(default_factory=Budget)
    gap: float = 0.0
    notes: list[str] = field(default_factory=list)
    watch: Callable[[Program, Solution], None] | None = None
    proving: float = np.inf

    def __post_init__(self) -> None:
        find(self.name)

    def share(self, fraction: float) -> "Session":
        return replace(self, budget=self.budget.share(fraction))

    def at_most(self, work: float) -> "Session":
        return replace(self, budget=self.budget.at_most(work))

    def within(self, seconds: float) -> "Session":
        """For steps that only the clock can end."""
        deadline = min(self.budget.deadline, Budget.of(seconds).deadline)
        return replace(self, budget=replace(self.budget, deadline=deadline))

    def unmetered(self) -> "Session":
        return replace(self, budget=self.budget.unmetered())

    def loosened(self, gap: float) -> "Session":
        return replace(self, gap=max(gap, self.gap))

    def using(self, name: str) -> "Session":
        """For steps whose answer must not depend on the user's choice of solver."""
        return replace(self, name=name, watch=None)

    def solve(self, program: Program) -> Solution:
        program = replace(program, gap=self.gap)
        if any(isinstance(limit, Custom) for limit in program.limits):
            return self._solve_custom(program)
        solver, has_fallback = find(self.name), self.name not in ("native", "highs")
        try:
            first = (
                spread(solver, program, self.budget) if cluster() else solver(program, self.budget)
            )
        except Exception as error:  # however a solver fails, HiGHS takes over
            if not has_fallback or isinstance(error, InputError | MemoryError):
                raise
            first = Solution.nothing(program)._replace(stops=np.full(program.parts, "failed"))
        if self.watch:
            self.watch(program, first)
        if program.is_discrete and self.name not in DIRECT and "limit" in first.stops:
            self.notes.append(f"the clock stopped {self.name}, so another run may differ")
        failed = first.stops == "failed"
        if not (has_fallback and failed.any()):
            return first
        self.notes.append(f"HiGHS took over where {self.name} failed at {program.name}")
        return merged(program, first, failed, highs.solve(program.within(failed), self.budget))

    def _solve_custom(self, program: Program) -> Solution:
        """Only cvxpy can read a user's constraints."""
        from amopt.solvers import through_cvxpy

        chosen = [] if self.name in DIRECT else [self.name.upper()]
        for name in chosen + (["HIGHS"] if program.is_discrete else ["CLARABEL", "SCS"]):
            solution = through_cvxpy.solve(name, program, self.budget)
            if "failed" not in solution.stops:
                break
        if "failed" in solution.stops and program.is_discrete:
            self.notes.append(
                f"{name.lower()} could not take these `constraints` in an integer program, so "
                "the weights are only rounded; `solver` scip takes cones"
            )
        elif name.lower() != self.name and "failed" not in solution.stops:
            self.notes.append(f"the `constraints` went through cvxpy to {name.lower()}")
        return solution
