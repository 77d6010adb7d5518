"""Rough answers to least-norm programs, by whichever first-order method suits the structure."""

from dataclasses import replace
from typing import Protocol

from amopt.programs.limits.l1_budget import L1Budget
from amopt.programs.program import Program
from amopt.runtime.budget import Budget
from amopt.solvers.native.ascent import ascend
from amopt.solvers.native.splitting import Splitting
from amopt.typedefs import Array

PENALTY, TRACKING_PENALTY = 3.0, 1.2
FIELD_WEIGHT, TRACKING_FIELD_WEIGHT = 3.0, 10.0
ASCENT_STEPS = 2  # for each one that is asked for, since they gain less than those of splitting


class FirstOrder(Protocol):
    def advance(
        self, steps: int, budget: Budget, cost: Array, row_lower: Array
    ) -> tuple[Array, Array]:
        """Values and duals after that many more steps. It goes on from where it was."""


class Ascent:
    def __init__(self, program: Program):
        self.program = program
        self.duals: Array | None = None

    def advance(
        self, steps: int, budget: Budget, cost: Array, row_lower: Array
    ) -> tuple[Array, Array]:
        points = enumerate(
            ascend(replace(self.program, cost=cost, row_lower=row_lower), self.duals), 1
        )
        point = next(
            point for count, point in points if count >= ASCENT_STEPS * steps or budget.timed_out
        )
        self.duals = point.duals.clip(min=0)
        return point.values, self.duals


def splits(program: Program) -> bool:
    """Splitting works on the whole table [W | b]. Of the limits, it knows only a lone L1 budget."""
    rows, known = (
        program.rows,
        [x for x, own in zip(program.limits, program.norm_rows, strict=True) if own],
    )
    is_budget = len(known) == 1 and isinstance(known[0], L1Budget) and rows.variables.is_plain
    return bool(rows.is_dense and len(rows) and len(program.lower) and (is_budget or not known))


def first_order(program: Program, tracks: bool = False) -> FirstOrder:
    """One that `tracks` a moving target takes only a few steps for each position."""
    if not splits(program):
        return Ascent(program)
    if tracks:
        return Splitting(program, TRACKING_PENALTY, TRACKING_FIELD_WEIGHT)
    return Splitting(program, PENALTY, FIELD_WEIGHT)


def roughly(program: Program, steps: int, budget: Budget) -> tuple[Array, Array]:
    return first_order(program).advance(steps, budget, program.cost, program.row_lower)
