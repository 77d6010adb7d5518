"""Files of patterns and probes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from amopt.core.errors import InputError
from amopt.core.patterns import Patterns, flattened, numbers, stray_value
from amopt.core.progress import logger
from amopt.core.settings import ReadOptions
from amopt.core.spec import Kind
from amopt.core.types import Array, FilePath, Shape
from amopt.io import pictures, tables
from amopt.io.arrays import ARRAY_FILES, read_arrays, the_array
from amopt.io.files import IMAGE_FILES, Line, about, is_path, read_lines
from amopt.io.networks import unpack
from amopt.io.spreadsheets import WORKBOOKS, read_sheet
from amopt.io.tables import Table


def read_patterns(source: Any, shape: Any = None, **options: Any) -> Patterns:
    """Read patterns, with their labels and shape.

    Parameters
    ----------
    source
        A table (text or .xlsx), text pictures, a NumPy or MATLAB file, a BDF font, an image or a
        folder of images; or an array.
    shape
        Rows and columns of a pattern as a picture, such as (4, 3) or "4x3".
    **options
        threshold, columns, array, characters and empty; docs/files.md has them.

    Examples
    --------
    >>> read_patterns([[3, 12], [9, 0]], threshold=7).values
    array([[0, 1],
           [1, 0]])
    """
    shape, how = Kind.parse(shape=shape).shape, ReadOptions.parse(**options)
    if isinstance(source, Patterns):
        return source.coded(shape=shape)
    if not is_path(source):
        return _patterns(_settled(_from_array(source, how), how)).coded(shape=shape)
    with about(source) as file:
        return _patterns(_read(file, shape, how, "patterns")).coded(shape=shape)


def read_probes(path: FilePath, shape: Shape | None, graded: bool, **options: Any) -> Any:
    """Like patterns, but the probes of a graded network may be any real numbers."""
    with about(path) as file:
        table = _read(file, shape, ReadOptions.parse(**options), "probes")
        if table.values.shape == shape and not table.shape:  # one probe, laid out as a picture
            table = Table(table.values.reshape(1, -1), shape=shape)
        return table.values if graded and stray_value(table.values) else _patterns(table)


def _read(file: Path, shape: Shape | None, how: ReadOptions, usual: str) -> Table:
    suffix = file.suffix.lower()
    if how.characters and suffix != ".bdf":
        raise InputError("`characters` chooses among the glyphs of a .bdf font")
    if how.array and suffix not in (*ARRAY_FILES, *WORKBOOKS):
        raise InputError("`array` chooses within a .mat, .npz or .xlsx file")
    if file.is_dir() or suffix in (*IMAGE_FILES, ".bdf"):
        from amopt.io.images import read_font, read_images

        file.stat()
        _check_rows(how)
        return (
            read_font(file, how.characters)
            if suffix == ".bdf"
            else read_images(file, how.threshold)
        )
    if suffix in ARRAY_FILES:
        arrays = read_arrays(file)
        if "header" in arrays:
            saved = unpack(arrays).memories
            return Table(saved.values, saved.labels, saved.names, saved.shape)
        array = the_array(arrays, usual, how.array)
        if suffix == ".mat" and "columns" not in how.model_fields_set:
            logger.info(f"{file.name}: each row is read as a pattern; for columns, give `columns`")
        return _settled(_from_array(array, how), how)
    cells = read_sheet(file, how.array) if suffix in WORKBOOKS else None
    lines = read_lines(file) if cells is None else [(at, ",".join(row)) for at, row in cells]
    if (cells is None and pictures.are_drawn(lines)) or _digits_are_pictures(lines, shape):
        _check_rows(how)
        return pictures.parse(lines)
    rows = tables.split(lines) if cells is None else cells
    table = tables.parse(rows if how.empty is None else tables.filled(rows, str(how.empty)))
    if table.aside:
        logger.info(f"{file.name}: {table.aside}")
    return _settled(table.transposed() if how.columns else table, how)


def _check_rows(how: ReadOptions) -> None:
    if how.columns or how.empty is not None:
        raise InputError("`columns` and `empty` are for tables and arrays, and these are pictures")


def _from_array(source: Any, how: ReadOptions) -> Table:
    """With `columns`, the last axis runs over the patterns, as in MATLAB."""
    values = numbers(source, "patterns")
    if how.empty is not None:
        values = np.where(np.isnan(values), how.empty, values)
    values, shape = flattened(np.moveaxis(values, -1, 0) if how.columns and values.ndim else values)
    return Table(values, shape=shape)


def _settled(table: Table, how: ReadOptions) -> Table:
    if how.threshold is None:
        return table
    on: Array = np.where(np.isnan(table.values), np.nan, table.values > how.threshold)
    return replace(table, values=on)


def _patterns(table: Table) -> Patterns:
    values = table.values
    if stray := stray_value(values):
        row, column, fault = stray
        hint = "; or give a `threshold`, above which a value is on" * bool(
            np.isfinite(values[row, column])
        )
        inside = values[:, 1:] if column == 0 else values[:, :-1]
        if table.lines and "coding" not in fault and not stray_value(inside):
            hint += '. If this column holds labels, put "label" above it'
        raise InputError(f"{table.place(row, column)}: {fault}{hint}")
    return replace(Patterns.of(values), shape=table.shape, labels=table.labels, names=table.names)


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
