"""Explicit matrices under construction: where extensions add columns and rows of their own."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from amopt.typedefs import Array, Sparse

if TYPE_CHECKING:
    from amopt.programs.program import Program

# Columns of the builder, each with the matrix that multiplies them.
Terms = list[tuple[Array, Sparse]]


class Extension(Protocol):
    """Something that a program asks beside its inequalities and bounds."""

    def write(self, builder: "Builder") -> None: ...


class Columns(NamedTuple):
    part: Array
    cost: Array
    curvature: Array
    lower: Array
    upper: Array
    integer: Array
    start: Array


class RowGroup(NamedTuple):
    """Rows whose terms add up to something from `row_lower` to `row_upper`."""

    name: str
    part: Array
    terms: Terms
    row_lower: Array
    row_upper: Array


class Builder:
    """Some whole parts of a program. The first columns are their variables, the first rows theirs.

    Attributes
    ----------
    variables, values
        The numbers of those variables in the program, and their columns here.
    terms
        The inequalities, to which a limit may add.
    margins
        Each part's column for the margin, if the program seeks the largest.
    custom
        Constraints that only cvxpy can read, as a function of all the columns.
    """

    def __init__(self, program: "Program", parts: Array):
        self.program, self.parts = program, parts
        self.variables = own = np.flatnonzero(np.isin(program.part, parts))
        self.part = program.part[own]
        self.start = np.zeros(len(program.lower)) if program.start is None else program.start
        self.columns: list[tuple[str, Columns]] = []
        self.row_groups: list[RowGroup] = []
        self.width, self.margins = 0, np.zeros(0, int)
        self.custom: Callable[[Any], list[Any]] | None = None
        self.lower, self.upper = program.lower[own], program.upper[own]
        costs = program.cost[own], program.curvature[own]
        self.values = self.add_columns(
            "v", self.part, self.lower, self.upper, *costs, start=self.start[own]
        )
        self.matrix = program.rows.matrix()[:, own]
        self.terms: Terms = [(self.values, self.matrix)]
        self.add_rows("stored", program.rows.part, self.terms, program.row_lower)

    def add_columns(
        self,
        name: str,
        part: Array,
        lower: Any,
        upper: Any,
        cost: Any = 0.0,
        curvature: Any = 0.0,
        integer: Any = False,
        start: Any = 0.0,
    ) -> Array:
        fields = (part, cost, curvature, lower, upper, integer, start)
        self.columns.append((name, Columns(*(np.broadcast_to(f, len(part)) for f in fields))))
        self.width += len(part)
        return np.arange(self.width - len(part), self.width)

    def add_rows(self, name: str, part: Array, terms: Terms, row_lower: Any) -> None:
        """Ask that the terms add up to `row_lower` or more."""
        row_lower = np.broadcast_to(row_lower, len(part))
        self.row_groups.append(RowGroup(name, part, terms, row_lower, np.full(len(part), np.inf)))

    def add_equations(self, name: str, part: Array, terms: Terms, value: Array) -> None:
        self.row_groups.append(RowGroup(name, part, terms, value, value))

    def limit_each_neuron(self, name: str, columns: Array, prices: Sparse, most: float) -> None:
        """Ask that these columns, one a variable, cost each neuron at most `most`."""
        variables = self.program.rows.variables
        neurons = np.flatnonzero(np.isin(variables.part, self.parts))
        terms = [(columns, -prices[neurons][:, self.variables])]
        self.add_rows(name, variables.part[neurons], terms, -most)

    def add_constants(self, constants: Array) -> None:
        """Raise the lower bounds of the inequalities."""
        self.row_groups[0] = self.row_groups[0]._replace(
            row_lower=self.row_groups[0].row_lower + constants
        )

    @cached_property
    def reach(self) -> float:
        """No margin is larger than this, nor as far below zero. Finite bounds let duals prove."""
        widest = np.maximum(abs(self.lower), abs(self.upper))
        errors = self.program.rows.variables.problem.spec.allowed_error[0]
        slack = 1 + (1 + errors) / self.program.rows.variables.unit
        return float(2 * (abs(self.matrix) @ (widest + slack)).max(initial=0) + 2 * slack)

    @cached_property
    def sizes(self) -> Array:
        """Columns that are at least the absolute values that the hardware holds."""
        variables = self.program.rows.variables
        return self.distances(-variables.leak[self.variables] / variables.unit, 0.0)

    @cached_property
    def used(self) -> Array:
        """Binary columns that are 1 wherever a variable is not zero, with its bounds as big-M."""
        start = self.start[self.variables] != 0
        used = self.add_columns("used", self.part, 0, 1, integer=True, start=start)
        one = diagonal(np.ones(len(used)))
        self.add_rows("up", self.part, [(used, diagonal(self.upper)), (self.values, -one)], 0.0)
        self.add_rows("down", self.part, [(used, -diagonal(self.lower)), (self.values, one)], 0.0)
        return used

    def distances(self, target: Array, cost: Any) -> Array:
        """New columns that are at least |value − target|."""
        farthest = np.maximum(self.upper - target, target - self.lower)
        columns = self.add_columns("size", self.part, 0, farthest, cost)
        one = diagonal(np.ones(len(target)))
        self.add_rows("above", self.part, [(columns, one), (self.values, -one)], -target)
        self.add_rows("below", self.part, [(columns, one), (self.values, one)], target)
        return columns

    def written(self) -> tuple[Sparse, Array, Array, Array, Columns]:
        """The matrix; the rows' parts, lower bounds and upper bounds; and the columns."""
        matrices = [
            sum(sparse.csr_array(matrix) @ picker(at, self.width) for at, matrix in group.terms)
            for group in self.row_groups
        ]
        rows = zip(
            *((group.part, group.row_lower, group.row_upper) for group in self.row_groups),
            strict=True,
        )
        part, row_lower, row_upper = map(np.concatenate, rows)
        fields = zip(*(columns for _, columns in self.columns), strict=True)
        columns = Columns(*map(np.concatenate, fields))
        return sparse.vstack(matrices, format="csr"), part, row_lower, row_upper, columns


def picker(chosen: Array, among: int) -> Sparse:
    """The matrix whose row k picks entry chosen[k] of a vector."""
    ends = np.arange(len(chosen) + 1)
    return sparse.csr_array((np.ones(len(chosen)), chosen, ends), shape=(len(chosen), among))


def diagonal(values: Array) -> Sparse:
    ends = np.arange(len(values) + 1)
    return sparse.csr_array((values, ends[:-1], ends), shape=(len(values),) * 2)
