"""Explicit matrices under construction: where limits add columns and rows of their own."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from scipy import sparse

from amopt.core.types import Array, Sparse

if TYPE_CHECKING:
    from amopt.programs.program import Program

Terms = list[
    tuple[Array, Sparse]
]  # columns of the sheet, each with the matrix that multiplies them


class Limit(Protocol):
    """Something that a program asks beside its inequalities and bounds."""

    def write(self, sheet: "Sheet") -> None: ...


class Sheet:
    """Some whole parts of a program. The first columns are their variables, the first rows theirs.

    Attributes
    ----------
    variables, values
        The numbers of those variables in the program, and their columns here.
    terms, floor
        The inequalities, to which a limit may add terms.
    """

    def __init__(self, program: "Program", parts: Array):
        self.program, self.parts = program, parts
        self.variables = own = np.flatnonzero(np.isin(program.part, parts))
        self.part = program.part[own]
        self.columns: list[tuple[Array, ...]] = []
        self.width, self.margins = 0, np.zeros(0, int)
        self.values = self.add_columns(
            self.part,
            program.lower[own],
            program.upper[own],
            program.cost[own],
            curvature=program.curvature[own],
        )
        self.matrix = program.rows.matrix()[:, own]
        self.terms: Terms = [(self.values, self.matrix)]
        self.rows = [(program.rows.part, self.terms, program.floor)]

    def add_columns(
        self,
        part: Array,
        lower: Any,
        upper: Any,
        cost: Any = 0.0,
        curvature: Any = 0.0,
        integer: Any = False,
    ) -> Array:
        fields = (part, cost, curvature, lower, upper, integer)
        self.columns.append(tuple(np.broadcast_to(field, len(part)) for field in fields))
        self.width += len(part)
        return np.arange(self.width - len(part), self.width)

    def add_rows(self, part: Array, terms: Terms, floor: Any) -> None:
        """Ask that the terms add up to `floor` or more."""
        self.rows.append((part, terms, np.broadcast_to(floor, len(part))))

    @cached_property
    def sizes(self) -> Array:
        """Columns that are at least the variables' absolute values."""
        return self.distances(np.zeros(len(self.variables)), 0.0)

    def distances(self, target: Array, cost: Any) -> Array:
        """New columns that are at least |value − target|."""
        lower, upper = (bound[self.variables] for bound in (self.program.lower, self.program.upper))
        columns = self.add_columns(self.part, 0, np.maximum(upper - target, target - lower), cost)
        one = diagonal(np.ones(len(target)))
        self.add_rows(self.part, [(columns, one), (self.values, -one)], -target)
        self.add_rows(self.part, [(columns, one), (self.values, one)], target)
        return columns

    def written(self) -> tuple[Sparse, Array, Array, tuple[Array, ...]]:
        """The matrix, the rows' parts and floors, and the columns' fields as in `add_columns`."""
        bands = [
            sum(sparse.csr_array(matrix) @ picker(columns, self.width) for columns, matrix in terms)
            for _, terms, _ in self.rows
        ]
        part, floor = (np.concatenate([band[k] for band in self.rows]) for k in (0, 2))
        fields = tuple(map(np.concatenate, zip(*self.columns, strict=True)))
        return sparse.vstack(bands, format="csr"), part, floor, fields


def picker(chosen: Array, among: int) -> Sparse:
    """The matrix whose row k picks entry chosen[k] of a vector."""
    ends = np.arange(len(chosen) + 1)
    return sparse.csr_array((np.ones(len(chosen)), chosen, ends), shape=(len(chosen), among))


def diagonal(values: Array) -> Sparse:
    ends = np.arange(len(values) + 1)
    return sparse.csr_array((values, ends[:-1], ends), shape=(len(values),) * 2)
