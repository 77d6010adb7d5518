"""A program written out as explicit matrices, one for each independent part."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from amopt.core.types import Array, Sparse
from amopt.programs.program import Program
from amopt.programs.sheet import Sheet, picker

CHUNK = 500_000  # terms written out at a time, so that memory does not grow with the network


class Block(NamedTuple):
    """minimise cost·x + ½ curvature·x²  subject to  matrix x ≥ floor,  lower ≤ x ≤ upper.

    The matrix is in compressed rows: `start`, `column` and `value`.
    """

    cost: Array
    curvature: Array
    lower: Array
    upper: Array
    integer: Array
    floor: Array
    start: Array
    column: Array
    value: Array

    @property
    def matrix(self) -> Sparse:
        shape = (len(self.floor), len(self.cost))
        return sparse.csr_array((self.value, self.column, self.start), shape=shape)

    @property
    def fingerprint(self) -> bytes:
        """Equal for equal blocks, which are common in images."""
        return hashlib.sha256(b"|".join(array.tobytes() for array in self)).digest()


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


def write(program: Program, parts: Array) -> Sheet:
    """Some parts, with their shortfalls, their margins and whatever their limits add."""
    sheet = Sheet(program, parts)
    part, soft = program.rows.part, np.flatnonzero(np.isfinite(program.price))
    if len(soft):
        shortfalls = sheet.add_columns(part[soft], 0.0, np.inf, program.price[soft])
        sheet.terms.append((shortfalls, picker(soft, len(part)).T))
    if program.widest:
        sheet.margins = sheet.add_columns(parts, -np.inf, np.inf, -1.0)
        sheet.terms.append((sheet.margins, -picker(np.searchsorted(parts, part), len(parts))))
    for limit in program.limits:
        limit.write(sheet)
    return sheet


def _chunk(whole: Program, chosen: Array) -> Iterator[Placed]:
    """Write several parts as one block-diagonal matrix, which is then cheap to slice."""
    rows, parts = np.flatnonzero(chosen[whole.rows.part]), np.flatnonzero(chosen)
    sheet = write(whole.take(rows), parts)
    matrix, row_part, floor, (column_part, *fields) = sheet.written()
    by_row, by_column = (np.argsort(part, kind="stable") for part in (row_part, column_part))
    matrix, floor = matrix[by_row][:, by_column], floor[by_row]
    fields = [field[by_column] for field in fields]

    edges = np.append(parts, whole.parts)
    row_edge = np.searchsorted(row_part[by_row], edges).tolist()
    column_edge = np.searchsorted(column_part[by_column], edges).tolist()
    for k in range(len(parts)):
        (top, bottom), (left, right) = row_edge[k : k + 2], column_edge[k : k + 2]
        start = matrix.indptr[top : bottom + 1]
        terms = slice(start[0], start[-1])
        compressed = start - start[0], matrix.indices[terms] - left, matrix.data[terms]
        block = Block._make([*(f[left:right] for f in fields), floor[top:bottom], *compressed])
        our_rows, our_columns = by_row[top:bottom], by_column[left:right]
        variables = sheet.variables[our_columns[our_columns < len(sheet.variables)]]
        yield Placed(block, variables, rows[our_rows[our_rows < len(rows)]])
