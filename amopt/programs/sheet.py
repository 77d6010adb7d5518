"""Explicit matrices under construction: where limits add columns and rows of their own."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from amopt.core.types import Array, Sparse

if TYPE_CHECKING:
    from amopt.programs.program import Program

# Columns of the sheet, each with the matrix that multiplies them.
Terms = list[tuple[Array, Sparse]]


class Limit(Protocol):
    """Something that a program asks beside its inequalities and bounds."""

    def write(self, sheet: "Sheet") -> None: ...


class Columns(NamedTuple):
    part: Array
    cost: Array
    curvature: Array
    lower: Array
    upper: Array
    integer: Array
    start: Array


class Band(NamedTuple):
    """Rows whose terms add up to something from `floor` to `ceiling`."""

    name: str
    part: Array
    terms: Terms
    floor: Array
    ceiling: Array


class Sheet:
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
        self.bands: list[Band] = []
        self.width, self.margins = 0, np.zeros(0, int)
        self.custom: Callable[[Any], list[Any]] | None = None
        self.lower, self.upper = program.lower[own], program.upper[own]
        costs = program.cost[own], program.curvature[own]
        self.values = self.add_columns(
            "v", self.part, self.lower, self.upper, *costs, start=self.start[own]
        )
        self.matrix = program.rows.matrix()[:, own]
        self.terms: Terms = [(self.values, self.matrix)]
        self.add_rows("stored", program.rows.part, self.terms, program.floor)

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

    def add_rows(self, name: str, part: Array, terms: Terms, floor: Any) -> None:
        """Ask that the terms add up to `floor` or more."""
        floors = np.broadcast_to(floor, len(part))
        self.bands.append(Band(name, part, terms, floors, np.full(len(part), np.inf)))

    def add_equations(self, name: str, part: Array, terms: Terms, value: Array) -> None:
        self.bands.append(Band(name, part, terms, value, value))

    def add_constants(self, constants: Array) -> None:
        """Raise the floors of the inequalities."""
        self.bands[0] = self.bands[0]._replace(floor=self.bands[0].floor + constants)

    @cached_property
    def reach(self) -> float:
        """No margin is larger than this, nor as far below zero. Finite bounds let duals prove."""
        widest = np.maximum(abs(self.lower), abs(self.upper))
        errors = self.program.rows.variables.problem.spec.allowed_error[0]
        slack = 1 + errors / self.program.rows.variables.unit
        return float(2 * (abs(self.matrix) @ (widest + slack)).max(initial=0) + 2 * slack)

    @cached_property
    def sizes(self) -> Array:
        """Columns that are at least the variables' absolute values."""
        return self.distances(np.zeros(len(self.variables)), 0.0)

    @cached_property
    def used(self) -> Array:
        """Binary columns that are 1 wherever a variable is not zero."""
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
        """The matrix; the rows' parts, floors and ceilings; and the columns."""
        matrices = [
            sum(sparse.csr_array(matrix) @ picker(at, self.width) for at, matrix in band.terms)
            for band in self.bands
        ]
        rows = zip(*((band.part, band.floor, band.ceiling) for band in self.bands), strict=True)
        part, floor, ceiling = map(np.concatenate, rows)
        fields = zip(*(columns for _, columns in self.columns), strict=True)
        columns = Columns(*map(np.concatenate, fields))
        return sparse.vstack(matrices, format="csr"), part, floor, ceiling, columns


def picker(chosen: Array, among: int) -> Sparse:
    """The matrix whose row k picks entry chosen[k] of a vector."""
    ends = np.arange(len(chosen) + 1)
    return sparse.csr_array((np.ones(len(chosen)), chosen, ends), shape=(len(chosen), among))


def diagonal(values: Array) -> Sparse:
    ends = np.arange(len(values) + 1)
    return sparse.csr_array((values, ends[:-1], ends), shape=(len(values),) * 2)
