"""Which connections may exist. Each structure is a sparse mask: row i lists whom i listens to."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from amopt.errors import InputError
from amopt.model.patterns import numbers
from amopt.typedefs import Array, Matrix, Shape, Sparse
from amopt.words import listed


class WrongSize(InputError):
    """A table that does not have a row and a column for each neuron."""


def grid_mask(shape: Shape, radius: int, wrap: bool = False) -> Sparse:
    """Cells at most `radius` rows and columns apart: the neighbourhood of a cellular network.

    >>> grid_mask((4, 3), 1).nnz
    70
    """

    def band(size: int) -> Sparse:
        offsets = [
            k
            for k in range(1 - size, size)
            if min(abs(k), size - abs(k) if wrap else size) <= radius
        ]
        return sparse.diags_array([1.0] * len(offsets), offsets=offsets, shape=(size, size))

    return _mask(sparse.kron(band(shape[0]), band(shape[1]), format="csr"))


def template_keys(shape: Shape, rows: Array, columns: Array, wrap: bool) -> Array:
    """Equal numbers for the weights that reach the same way across the grid."""
    here, there = np.array(np.divmod(rows, shape[1])), np.array(np.divmod(columns, shape[1]))
    period = np.array(shape)[:, None] * (1 if wrap else 2)
    down, across = (there - here) % period
    return down * period[1] + across


def membership(groups: Sequence[Sequence[int]], n: int) -> Sparse:
    """The (n, groups) table of which group holds which neuron."""
    members = [sorted(set(group)) for group in groups]
    for number, group in enumerate(members):
        if not group:
            raise InputError(f"`group` {number} is empty")
        if group[-1] >= n:
            raise InputError(
                f"`group` {number} holds neuron {group[-1]}, and neurons run from 0 to {n - 1}"
            )
    neurons = np.concatenate(members)
    if len(left_out := np.setdiff1d(np.arange(n), neurons)):
        raise InputError(f"every neuron must be in a `group`, and none holds {listed(left_out)}")
    holders = np.repeat(np.arange(len(members)), [len(group) for group in members])
    return sparse.csr_array((np.ones(len(neurons), int), (neurons, holders)))


def group_mask(groups: Sequence[Sequence[int]], n: int) -> Sparse:
    """Neuron i may listen to j when every group that holds i also holds j.

    For two groups this is the block-triangular form (7) of Akar & Sezer (2001).

    >>> group_mask([[0, 1], [1, 2]], 3).toarray().astype(int)
    array([[1, 1, 0],
           [0, 1, 0],
           [0, 1, 1]])
    """
    holds = membership(groups, n)
    shared = (holds @ holds.T).tocoo()
    shared.data = shared.data == holds.sum(axis=1)[shared.row]
    return _mask(shared)


def tiles(shape: Shape, tile: Shape, overlap: int = 1) -> tuple[tuple[int, ...], ...]:
    """Groups that tile a grid and share `overlap` rows and columns. The last may be smaller.

    >>> tiles((2, 3), (2, 2))
    ((0, 1, 3, 4), (1, 2, 4, 5))
    """

    def spans(side: int, size: int) -> list[slice]:
        if size >= side:
            return [slice(side)]
        starts = range(0, side - overlap, size - overlap) if size > overlap else range(3)
        if len(starts) > 2 and size <= 2 * overlap:
            raise InputError(
                f"a `tile` of side {size} with an `overlap` of {overlap} has no neuron of its own; "
                "lower the `overlap`"
            )
        return [slice(start, start + size) for start in starts]

    cells = np.arange(shape[0] * shape[1]).reshape(shape)
    rows, columns = map(spans, shape, tile)
    return tuple(tuple(cells[r, c].ravel().tolist()) for r in rows for c in columns)


def with_hidden(mask: Sparse, hidden: int) -> Sparse:
    """With that many hidden neurons, which hear and are heard by all the others."""
    if not hidden:
        return _mask(mask)
    across = sparse.csr_array(np.ones((mask.shape[0], hidden), bool))
    return _mask(sparse.block_array([[mask, across], [across.T, None]]))


def square_table(source: Any, n: int, what: str, hidden: int = 0) -> Sparse:
    """One number for each weight, from a square array, dense or sparse."""
    table, size = source if sparse.issparse(source) else numbers(source, what), n + hidden
    if table.shape not in ((n, n), (size, size)):
        wider = f", or {size}x{size} with the hidden ones" * bool(hidden)
        shape = "x".join(map(str, table.shape))
        raise WrongSize(f"{what} is {shape}, and patterns of {n} neurons need {n}x{n}{wider}")
    return sparse.csr_array(table, dtype=float, copy=True)


def check_entries(table: Sparse, allowed: Sequence[int], what: str) -> None:
    entries = table.tocoo()
    for at in np.flatnonzero(~np.isin(entries.data, allowed))[:1]:
        raise InputError(
            f"{what} has {entries.data[at]:g} in row {entries.row[at]}, column "
            f"{entries.col[at]} (counted from 0); it may hold {listed(allowed, 'or')}"
        )


def as_array(matrix: Matrix) -> Array:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def off_diagonal(matrix: Sparse) -> Sparse:
    entries = sparse.coo_array(matrix)
    keep = (entries.row != entries.col) & (entries.data != 0)
    where = (entries.row[keep], entries.col[keep])
    return sparse.csr_array((entries.data[keep], where), shape=matrix.shape)


def padded_rows(matrix: Matrix) -> tuple[Array, Array]:
    """Each row's columns and values, as two rectangles that are filled up with zeros."""
    matrix = sparse.csr_array(matrix)
    lengths = np.diff(matrix.indptr)
    used = np.arange(lengths.max(initial=1)) < lengths[:, None]
    columns, values = np.zeros(used.shape, int), np.zeros(used.shape)
    columns[used], values[used] = matrix.indices, matrix.data
    return columns, values


def inputs_of(mask: Sparse, neuron: int) -> Array:
    return mask.indices[mask.indptr[neuron] : mask.indptr[neuron + 1]]


def _mask(matrix: Any) -> Sparse:
    mask = sparse.csr_array(matrix, dtype=bool)
    mask.eliminate_zeros()
    return mask
