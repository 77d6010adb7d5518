"""Files with a number for each weight: masks, signs, bounds and fixed values."""

import re

import numpy as np
from scipy import sparse

from amopt.core.errors import InputError
from amopt.core.patterns import Patterns, numbers
from amopt.core.progress import logger
from amopt.core.ranges import BOUNDS
from amopt.core.types import Array, FilePath, Matrix
from amopt.core.words import counted
from amopt.io import pictures, tables
from amopt.io.arrays import ARRAY_FILES, read_arrays, the_array
from amopt.io.files import about, read_lines
from amopt.io.spreadsheets import WORKBOOKS, read_sheet
from amopt.io.tables import MISSING, Cells, number

SOURCES = {"source", "from", "pre", "regulator", "col", "column", "j"}
TARGETS = {"target", "to", "post", "row", "i"}
NETWORKX_DATA = re.compile(r"\{(?:.*'weight': *([^,}]+))?.*\}\s*$")
SIGN_WORDS = {"+": 1.0, "-": -1.0, "activation": 1.0, "inhibition": -1.0}


def read_square(path: FilePath, name: str, patterns: Patterns) -> Matrix:
    """An n×n table or an edge list, for the option `name`. Named neurons may be in any order."""
    with about(path) as file:
        if file.suffix.lower() in ARRAY_FILES:
            return numbers(the_array(read_arrays(file), name), name)
        is_workbook = file.suffix.lower() in WORKBOOKS
        lines = [] if is_workbook else read_lines(file)
        if name == "mask" and pictures.are_drawn(lines):
            drawn = pictures.parse(lines)
            return (drawn.values > 0).reshape(-1, drawn.shape[1] if drawn.shape else 1)
        lines = [(at, NETWORKX_DATA.sub(r"\1", text)) for at, text in lines]
        rows = read_sheet(file) if is_workbook else tables.split(lines, gaps=name in BOUNDS)
        if _are_edges(rows, patterns):
            return _from_edges(rows, name, patterns)
        table = tables.parse(
            _with_gaps(rows, patterns.n) if name in BOUNDS else rows, name in BOUNDS
        )
        if table.values.shape != (patterns.n, patterns.n):
            return table.values
        labels = () if all(label.isdigit() for label in table.labels) else table.labels
        order = (
            patterns.order_of(names) for names in (labels or table.names, table.names or labels)
        )
        return table.values[np.ix_(*order)]


def _with_gaps(rows: list[Cells], n: int) -> list[Cells]:
    """Empty cells as NaN, so that they keep their places."""
    wide = [(at, cells) for at, cells in rows if len(cells) >= n]
    surplus = len(wide) - n - bool(wide and tables.is_header(wide[0][1]))
    while surplus > 0 and not any(wide[-1][1]):
        wide, surplus = wide[:-1], surplus - 1
    return [
        (at, [*cells[:-n], *("nan" if MISSING.fullmatch(cell) else cell for cell in cells[-n:])])
        for at, cells in wide or rows
    ]


def _are_edges(rows: list[Cells], patterns: Patterns) -> bool:
    cells = [[cell.lower() for cell in row if cell] for _, row in rows if any(row)]
    if not cells or not all(2 <= len(row) <= 3 for row in cells[-3:]):
        return False
    named = all(number(cell) is None and not MISSING.fullmatch(cell) for cell in cells[-1][:2])
    return named or patterns.n > 3 or any(row[0] in SOURCES | TARGETS for row in cells[:2])


def _from_edges(rows: list[Cells], name: str, patterns: Patterns) -> Matrix:
    """Lines of "source target value": the target listens to the source. A header may swap them."""
    n = patterns.n
    neuron = {str(i): i for i in range(n)} | {w.casefold(): i for i, w in enumerate(patterns.names)}
    values: dict[tuple[int, int], float] = {}
    source, target = 0, 1
    for at, row in rows:
        cells = [cell.casefold() for cell in row if cell]
        unknown = [cell for cell in cells[:2] if cell not in neuron]
        is_heading = len(unknown) == len(cells[:2]) and not values and at != rows[-1][0]
        if not cells or (is_heading and number(cells[-1]) is None):
            if cells[1:] and (cells[0] in TARGETS or cells[1] in SOURCES):
                source, target = 1, 0
            continue
        if unknown or not 2 <= len(cells) <= 3:
            raise InputError(
                f"line {at}: as an edge list, this should hold a source, a target and a value. "
                f"Neurons are the numbers 0 to {n - 1}, or the names in the patterns' header"
                + (f"; {unknown[0]!r} is neither" if unknown else "")
            )
        value = SIGN_WORDS.get(cells[2], number(cells[2])) if cells[2:] else None
        if value is None and (name != "mask" or cells[2:]):
            raise InputError(f"line {at}: an edge of `{name}` needs a number as its third cell")
        value = 1.0 if value is None else value
        value = {"mask": float(value != 0), "signs": float(np.sign(value))}.get(name, value)
        if values.setdefault((neuron[cells[target]], neuron[cells[source]]), value) != value:
            raise InputError(f"line {at}: this edge was given above, with another value")
    logger.info(f"`{name}`: {counted(len(values), 'edge')}, with the source in column {source + 1}")
    where = tuple(np.array(list(values), int).reshape(-1, 2).T)
    if name not in BOUNDS:
        return sparse.csr_array((np.fromiter(values.values(), float), where), shape=(n, n))
    table: Array = np.full((n, n), np.nan)
    table[where] = list(values.values())
    return table
