"""From any source to a number for each weight: masks, signs, bounds and fixed values."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from amopt.errors import InputError
from amopt.io import edges, sources, tables
from amopt.io.files import about, suffix_of
from amopt.io.images import dark
from amopt.io.tables import Cells, Table, count_up, is_word
from amopt.model.patterns import Patterns
from amopt.model.ranges import BOUNDS, settled_table
from amopt.model.structure import WrongSize
from amopt.typedefs import Matrix


def read_square(source: Any, option: str, patterns: Patterns, hidden: int = 0) -> Matrix:
    """A square table, an edge list or a graph, for that option. Names are matched.

    It covers the patterns' neurons, or the hidden ones as well.
    """
    with about(source):
        try:
            return _read(source, option, patterns, hidden)
        except InputError as error:
            if hidden:
                with suppress(WrongSize):
                    codes = np.zeros((len(patterns), hidden), bool)
                    return _read(source, option, patterns.lengthened(codes))
            raise error


def _read(source: Any, option: str, patterns: Patterns, hidden: int = 0) -> Matrix:
    n, suffix, links = patterns.n, suffix_of(source), None
    found = Path(source) if suffix == ".graphml" else sources.read(source, option)
    if isinstance(found, Path) or hasattr(found, "to_directed"):
        links = edges.graph_edges(found, option, patterns)
    elif isinstance(found, Table):  # a picture of the matrix
        on = dark(found.values, None) if found.is_image else found.values > 0
        found = on.reshape(-1, found.shape[1] if found.shape else 1)
    elif isinstance(found, sources.Grid):
        rows, empty = found.rows, np.nan if option in BOUNDS else None
        if suffix == ".sif" or edges.are_edges(rows, patterns):
            links = edges.listed_edges(rows, option, patterns, suffix == ".sif")
        else:
            rows = _with_gaps(rows, n) if option in BOUNDS else rows
            found = _in_order(tables.parse(rows, empty, headed=found.headed), patterns)
    if links is not None:
        values = edges.entries(links, option, patterns)
        found = np.full((n, n), np.nan) if option in BOUNDS else sparse.dok_array((n, n))
        found[tuple(np.array(list(values), int).reshape(-1, 2).T)] = list(values.values())
    return settled_table(found, option, n, hidden)


def _in_order(table: Table, patterns: Patterns) -> Matrix:
    """Rows and columns in the order of the neurons, by their names or their numbers."""
    if table.values.shape != (patterns.n, patterns.n):
        return table.values
    named = [names for names in (table.labels, table.names) if any(map(is_word, names))]
    neurons = Patterns(patterns.on, names=patterns.names or (named[0] if named else ()))

    def order(names: tuple[str, ...]) -> Any:
        if names and all(map(str.isdigit, names)) and not (named and count_up(names)):
            return np.argsort(list(map(int, names)))
        return neurons.order_of(names if names in named or not named else named[0])

    return table.values[np.ix_(order(table.labels), order(table.names))]


def _with_gaps(rows: list[Cells], n: int) -> list[Cells]:
    """Empty cells written out, where it is certain which of them are the table's own."""

    def names_columns(row: list[str]) -> bool:
        numbered = count_up(sorted(row[-n:], key=lambda cell: cell.zfill(9))) and len(rows) > n
        return len(row) >= n and (numbered or all(map(is_word, row[1:] or row)))

    is_header = [names_columns([cell for cell in cells if cell]) for _, cells in rows]
    top = is_header.index(True) + 1 if any(is_header) else 0
    header, body = rows[top - 1 : top], rows[top:]
    labelled = any(is_word(cells[0]) for _, cells in body[-n:] if cells)
    while len(body) > n and not labelled and any(map(is_word, body[0][1])):  # a title
        body = body[1:]
    if len(used := [row for row in body if any(row[1])]) >= n:
        body = used
    elif (header or used[:1] == body[:1]) and not any(any(cells) for _, cells in body[n:]):
        body = body[:n]
    width = max((len(cells) for _, cells in body), default=0)
    own = (
        [k + width - len(header[0][1]) for k, name in enumerate(header[0][1]) if name]
        if header
        else range(width)
    )
    if not header and any(cells[0] for _, cells in body if cells):
        own = range(n + labelled)
    return header + [
        (at, [cell or "nan" * (k in own) for k, cell in enumerate(cells)]) for at, cells in body
    ]
