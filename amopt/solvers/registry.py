"""Back ends by name, and the hand-over to HiGHS of what another one cannot solve."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from amopt.core.errors import InputError
from amopt.core.words import listed
from amopt.programs.program import Program
from amopt.solvers import highs
from amopt.solvers.contract import Budget, Solution, Solver, merged
from amopt.solvers.native import backend
from amopt.solvers.spread import spread

DEFAULT = "native"
DIRECT: dict[str, Solver] = {"native": backend.solve, "highs": highs.solve}
DIRECT |= {f"highs-{name}": partial(highs.solve, method=name) for name in highs.METHODS}


def installed_solvers() -> tuple[str, ...]:
    """The names that the option `solver` takes on this machine."""
    from amopt.solvers import through_cvxpy

    return tuple(dict.fromkeys([*DIRECT, *(name.lower() for name in through_cvxpy.installed())]))


def find(name: str) -> Solver:
    if name in DIRECT:
        return DIRECT[name]
    if name not in installed_solvers():
        raise InputError(
            f"`solver` {name!r} is not installed; choose {listed(installed_solvers(), 'or')}"
        )
    from amopt.solvers import through_cvxpy

    return partial(through_cvxpy.solve, name.upper())


@dataclass(frozen=True)
class Session:
    """One design's use of a solver.

    `handed_over` collects the steps that HiGHS had to finish. `watch` sees each answer as the
    solver gave it.
    """

    name: str
    budget: Budget
    handed_over: list[str] = field(default_factory=list)
    watch: Callable[[Program, Solution], None] | None = None

    def __post_init__(self) -> None:
        find(self.name)

    def within(self, seconds: float) -> "Session":
        return self._with(deadline=self.budget.deadline.within(seconds))

    def sharing(self, blocks: int) -> "Session":
        """With the time that is left shared among that many blocks."""
        return self._with(each=self.budget.deadline.left * min(1, 2 / max(blocks, 1)))

    def loosened(self, gap: float) -> "Session":
        return self._with(gap=max(gap, self.budget.gap))

    def solve(self, program: Program) -> Solution:
        if program.rows.variables.problem.spec.constraints and program.limits:
            return self._solve_custom(program)
        solver, cluster = find(self.name), program.rows.variables.problem.spec.cluster
        first = (
            spread(solver, program, self.budget, cluster)
            if cluster
            else solver(program, self.budget)
        )
        if self.watch:
            self.watch(program, first)
        failed = first.stops == "failed"
        if self.name in ("native", "highs") or not failed.any():
            return first
        self.handed_over.append(program.name)
        return merged(program, first, failed, highs.solve(program.within(failed), self.budget))

    def _solve_custom(self, program: Program) -> Solution:
        """Only cvxpy can read a user's constraints."""
        from amopt.solvers import through_cvxpy

        names = ["HIGHS"] if program.is_discrete else ["CLARABEL", "SCS"]
        for name in [self.name.upper()] * (self.name not in DIRECT) + names:
            solution = through_cvxpy.solve(name, program, self.budget)
            if "failed" not in solution.stops:
                break
        return solution

    def _with(self, **changes: Any) -> "Session":
        return replace(self, budget=replace(self.budget, **changes))
