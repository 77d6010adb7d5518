"""Files of patterns and probes."""

from pathlib import Path
from typing import Any

from amopt.core.errors import InputError
from amopt.core.patterns import Patterns, numbers, stray_value
from amopt.core.progress import logger
from amopt.core.spec import Kind
from amopt.core.types import Array, FilePath, Shape
from amopt.io import pictures, tables
from amopt.io.arrays import ARRAY_FILES, read_arrays, the_array
from amopt.io.files import Line, about, read_lines
from amopt.io.networks import unpack
from amopt.io.tables import Table


def read_patterns(path: FilePath, shape: Any = None) -> Patterns:
    """Read patterns, with their labels and shape, from a table, text pictures or a NumPy file.

    Parameters
    ----------
    shape
        Rows and columns of a pattern as a picture, such as (4, 3) or "4x3".
    """
    shape = Kind.parse(shape=shape).shape
    with about(path) as file:
        if file.suffix.lower() in ARRAY_FILES:
            arrays = read_arrays(file)
            if "header" in arrays:
                return unpack(arrays).memories.coded(shape=shape)
            return Patterns.of(the_array(arrays, "patterns")).coded(shape=shape)
        return _patterns(_read_text(file, shape)).coded(shape=shape)


def read_probes(path: FilePath, shape: Shape | None, graded: bool) -> Patterns | Array:
    """Like patterns, but the probes of a graded network may be any real numbers."""
    with about(path) as file:
        if file.suffix.lower() in ARRAY_FILES:
            return numbers(the_array(read_arrays(file), "probes"), "probes")
        table = _read_text(file, shape)
        return table.values if graded and stray_value(table.values) else _patterns(table)


def _patterns(table: Table) -> Patterns:
    if stray := stray_value(table.values):
        row, column, fault = stray
        is_whole = table.values[row, column].is_integer() and "coding" not in fault
        at_edge = is_whole and column in (0, table.values.shape[1] - 1)
        hint = '. If this column holds labels, put "label" above it' if at_edge else ""
        raise InputError(f"{table.place(row, column)}: {fault}{hint}")
    states = Patterns.of(table.values).states
    return Patterns(table.values > 0, states, table.shape, table.labels, table.names)


def _read_text(file: Path, shape: Shape | None) -> Table:
    lines = read_lines(file)
    if pictures.are_drawn(lines) or _digits_are_pictures(lines, shape):
        return pictures.parse(lines)
    table = tables.parse(tables.split(lines))
    if table.aside:
        logger.info(f"{file.name}: {table.aside}")
    return table


def _digits_are_pictures(lines: list[Line], shape: Shape | None) -> bool:
    """Blocks of 0/1 rows are either pictures, or patterns in rows with empty lines among them."""
    blocks = pictures.digit_blocks(lines)
    if not blocks:
        return False
    heights, width = [len(block.rows) for block in blocks], len(blocks[0].rows[0][1])
    if shape:
        return shape[0] * shape[1] != width and shape == (heights[0], width)
    if len(blocks) == 1 or max(heights) == 1:
        return False
    alike = heights.count(heights[0]) > max(1, len(blocks) // 2) and heights[0] > 1
    row = next(text for at, text in lines if at == blocks[0].line).strip()
    if row.isdigit() and alike and heights[0] > 2:
        return True
    squarish = heights[0] > 2 and width < 1.7 * heights[0]
    if not (row.isdigit() or (alike and (squarish or (len(blocks) > 2 and heights[0] > 2)))):
        return False
    raise InputError(
        f"line {blocks[1].line}: empty lines cut the rows into {len(blocks)} blocks. If each block "
        f"is a picture, give `shape` {heights[0]}x{width}; if each row is a pattern, remove the "
        "empty lines"
    )
