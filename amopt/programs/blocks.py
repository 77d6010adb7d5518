"""A program written out as explicit matrices, one for each independent part."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from amopt.core.types import Array, Sparse
from amopt.programs.program import Program

CHUNK = 500_000  # terms written out at a time, so that memory does not grow with the network


class Block(NamedTuple):
    """minimise cost·x + ½ curvature·x²  subject to  matrix x ≥ floor,  lower ≤ x ≤ upper.

    The matrix is in compressed rows: `start`, `column` and `value`.
    """

    cost: Array
    curvature: Array
    lower: Array
    upper: Array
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
    """A block, with the program's variables that are its first columns, and the program's rows."""

    block: Block
    variables: Array
    rows: Array


def blocks(program: Program) -> Iterator[Placed]:
    """The parts that have rows. After the variables come the shortfalls, and then the margin."""
    rows = program.rows
    terms = np.bincount(rows.part, rows.lengths + 1, program.parts)
    chunk = np.where(terms > 0, np.cumsum(terms) // CHUNK, -1)
    for number in np.unique(chunk[chunk >= 0]):
        yield from _chunk(program, chunk == number)


def _chunk(whole: Program, chosen: Array) -> Iterator[Placed]:
    """Write several parts as one block-diagonal matrix, which is then cheap to slice."""
    rows = np.flatnonzero(chosen[whole.rows.part])
    rows = rows[np.argsort(whole.rows.part[rows], kind="stable")]
    variables, parts = np.flatnonzero(chosen[whole.part]), np.flatnonzero(chosen)
    program = whole.take(rows)

    soft = np.flatnonzero(np.isfinite(program.price))
    margins = parts if program.widest else parts[:0]
    matrix = sparse.hstack(
        [
            program.rows.matrix()[:, variables],
            sparse.eye_array(len(rows), format="csr")[:, soft],
            -sparse.eye_array(whole.parts, format="csr")[program.rows.part][:, margins],
        ],
        format="csr",
    )
    column_part = np.concatenate([whole.part[variables], program.rows.part[soft], margins])
    order = np.argsort(column_part, kind="stable")
    matrix = matrix[:, order]

    def columns(own: Array, shortfall: Array | float, margin: float) -> Array:
        extra = np.broadcast_to(shortfall, len(soft)), np.full(len(margins), margin)
        return np.concatenate([own[variables], *extra])[order]

    vectors = (
        columns(program.cost, program.price[soft], -1.0),
        columns(program.curvature, 0.0, 0.0),
        columns(program.lower, 0.0, -np.inf),
        columns(program.upper, np.inf, np.inf),
    )
    edges = np.append(parts, whole.parts)
    row_edge = np.searchsorted(program.rows.part, edges).tolist()
    column_edge = np.searchsorted(column_part[order], edges).tolist()
    own = np.bincount(whole.part[variables], minlength=whole.parts)[parts].tolist()
    for k in range(len(parts)):
        (top, bottom), (left, right) = row_edge[k : k + 2], column_edge[k : k + 2]
        start = matrix.indptr[top : bottom + 1]
        terms = slice(start[0], start[-1])
        cost, curvature, lower, upper = (vector[left:right] for vector in vectors)
        compressed = start - start[0], matrix.indices[terms] - left, matrix.data[terms]
        block = Block(cost, curvature, lower, upper, program.floor[top:bottom], *compressed)
        yield Placed(block, variables[order[left : left + own[k]]], rows[top:bottom])
