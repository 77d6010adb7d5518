"""A program written out as explicit matrices, one for each independent part."""

import hashlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from amopt.programs.builder import Builder, picker
from amopt.programs.program import Program
from amopt.typedefs import Array, Sparse

CHUNK = 500_000  # terms written out at a time, so that memory does not grow with the network


class Block(NamedTuple):
    """minimise cost·x + ½ curvature·x²,  with  row_lower ≤ matrix x ≤ row_upper,  lower ≤ x ≤
    upper.

    The matrix is in compressed rows: `ends`, `column` and `value`. A MILP may begin at `start`.
    """

    cost: Array
    curvature: Array
    lower: Array
    upper: Array
    integer: Array
    start: Array
    row_lower: Array
    row_upper: Array
    ends: Array
    column: Array
    value: Array
    custom: Callable[[Any], list[Any]] | None

    @property
    def matrix(self) -> Sparse:
        shape = (len(self.row_lower), len(self.cost))
        return sparse.csr_array((self.value, self.column, self.ends), shape=shape)

    @property
    def fingerprint(self) -> bytes:
        """Equal for equal blocks, which are common in images."""
        arrays: Any = self._replace(start=self.start * self.integer)._asdict()
        arrays = [array for name, array in arrays.items() if name != "custom"]
        return hashlib.sha256(b"|".join(array.tobytes() for array in arrays)).digest()

    def error(self, x: Array, duals: Array) -> float:
        """The largest of the primal residual, the dual residual and the relative duality gap.

        These are the three by which qpbenchmark judges an answer. No row may be an equation.
        """
        y, matrix, is_curved = duals.clip(min=0), self.matrix, self.curvature > 0
        reduced, inside = self.cost - y @ matrix, x.clip(self.lower, self.upper)
        primal = max((self.row_lower - matrix @ x).max(initial=0), abs(x - inside).max())
        best = np.where(reduced > 0, self.lower, self.upper)  # for the Lagrangian
        best[is_curved] = (-reduced / np.where(is_curved, self.curvature, 1)).clip(
            self.lower, self.upper
        )[is_curved]
        dual, best = (
            abs(reduced[np.isinf(best)]).max(initial=0),
            np.where(np.isinf(best), inside, best),
        )
        cost = self.cost @ x + self.curvature @ x**2 / 2
        least = y @ self.row_lower + reduced @ best + self.curvature @ best**2 / 2
        return float(max(primal, dual, abs(cost - least) / max(1, abs(cost))))

    def least_cost(self, duals: Array) -> float:
        """A lower bound on a linear objective that any duals prove, if all bounds are finite."""
        y = np.where(np.isinf(self.row_upper), duals.clip(min=0), duals)
        reduced = self.cost - y @ self.matrix
        return float(
            y @ self.row_lower + np.minimum(reduced * self.lower, reduced * self.upper).sum()
        )


class Placed(NamedTuple):
    """A block, with the program's variables and rows that are its first columns and rows."""

    block: Block
    variables: Array
    rows: Array


def blocks(program: Program) -> Iterator[Placed]:
    """The parts that have rows."""
    rows = program.rows
    terms = np.bincount(rows.part, rows.lengths + 1, program.parts)
    chunk = np.where(terms > 0, np.cumsum(terms) // CHUNK, -1)
    for number in np.unique(chunk[chunk >= 0]):
        yield from _chunk(program, chunk == number)


def write(program: Program, parts: Array) -> Builder:
    """Some parts, with their shortfalls, their margins and whatever their limits add."""
    builder = Builder(program, parts)
    part, soft = program.rows.part, np.flatnonzero(np.isfinite(program.price))
    if len(soft):
        shortfalls = builder.add_columns("shortfall", part[soft], 0.0, np.inf, program.price[soft])
        builder.terms.append((shortfalls, picker(soft, len(part)).T))
    if program.maximizes_margin:
        reach = builder.reach if program.limits else np.inf
        builder.margins = builder.add_columns("margin", parts, -reach, reach, -1.0)
        builder.terms.append((builder.margins, -picker(np.searchsorted(parts, part), len(parts))))
    for limit in program.limits:
        limit.write(builder)
    return builder


def _chunk(whole: Program, chosen: Array) -> Iterator[Placed]:
    """Write several parts as one block-diagonal matrix, which is then cheap to slice."""
    rows, parts = np.flatnonzero(chosen[whole.rows.part]), np.flatnonzero(chosen)
    builder = write(whole.take(rows), parts)
    matrix, row_part, row_lower, row_upper, (column_part, *fields) = builder.written()
    by_row, by_column = (np.argsort(part, kind="stable") for part in (row_part, column_part))
    matrix, row_lower, row_upper = (
        matrix[by_row][:, by_column],
        row_lower[by_row],
        row_upper[by_row],
    )
    fields = [field[by_column] for field in fields]

    edges = np.append(parts, whole.parts)
    row_edge = np.searchsorted(row_part[by_row], edges).tolist()
    column_edge = np.searchsorted(column_part[by_column], edges).tolist()
    for k in range(len(parts)):
        ours, (left, right) = slice(*row_edge[k : k + 2]), column_edge[k : k + 2]
        ends = matrix.indptr[ours.start : ours.stop + 1]
        terms = slice(ends[0], ends[-1])
        compressed = ends - ends[0], matrix.indices[terms] - left, matrix.data[terms]
        columns = (field[left:right] for field in fields)
        block = Block._make(
            [*columns, row_lower[ours], row_upper[ours], *compressed, builder.custom]
        )
        our_rows, our_columns = by_row[ours], by_column[left:right]
        variables = builder.variables[our_columns[our_columns < len(builder.variables)]]
        yield Placed(block, variables, rows[our_rows[our_rows < len(rows)]])
