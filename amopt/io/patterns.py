"""From a table to patterns or probes."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from amopt.errors import InputError
from amopt.io import sources, tables
from amopt.io.files import about, is_path, suffix_of
from amopt.io.images import dark
from amopt.io.tables import Table
from amopt.keywords import ReadKeywords
from amopt.model.greys import LIGHTNESS, are_levels, as_levels
from amopt.model.network import Network
from amopt.model.options import shows_keywords
from amopt.model.patterns import Patterns, check_size, flattened, numbers, stray_value
from amopt.model.settings import ReadOptions
from amopt.model.spec import Kind
from amopt.runtime.progress import logger
from amopt.words import listed


@shows_keywords
def read_patterns(
    source: Any,
    shape: Any = None,
    neuron_levels: int | None = None,
    **options: Unpack[ReadKeywords],
) -> Patterns:
    """Read patterns, with their labels and shape.

    Parameters
    ----------
    source
        A table (text or .xlsx), text pictures, a NumPy or MATLAB file, a BDF font or an image; a
        folder or a list of such files; an array; or a DataFrame.
    shape
        Rows and columns of a pattern as a picture, such as (4, 3) or "4x3".
    neuron_levels
        Keep greys, as this many levels. Whole numbers from 0 to one less stay as they are.
    **options
        threshold, columns, cell_order, labels, array, characters and empty; see docs/files.md.

    Examples
    --------
    >>> read_patterns([[3, 12], [9, 0]], threshold=7).values
    array([[0, 1],
           [1, 0]])
    """
    kind = Kind.parse(shape=shape, neuron_levels=neuron_levels)
    if isinstance(source, Patterns):
        return source.fitted(kind)
    with about(source):
        table = _table(source, kind, ReadOptions.parse(**options), None)
        return _patterns(table, kind.neuron_levels).coded(shape=kind.shape)


def read_probes(source: Any, network: Network, **options: Any) -> Table:
    """Like patterns, with NaN for unknown cells. Graded and multilevel networks take any number."""
    kind = Kind(shape=network.shape, neuron_levels=network.neuron_levels)
    with about(source):
        table = _table(source, kind, ReadOptions.parse(**options), network.n)
        if not (network.graded or kind.neuron_levels):
            _patterns(replace(table, values=np.nan_to_num(table.values, nan=1.0, posinf=np.inf)))
        return replace(table, names=table.names if any(map(tables.is_word, table.names)) else ())


def _table(source: Any, kind: Kind, how: ReadOptions, cells: int | None) -> Table:
    """One row for each pattern, with `characters` chosen and the `threshold` applied.

    For probes, `cells` is the number of neurons.
    """
    if kind.neuron_levels and how.threshold is not None:
        raise InputError("`threshold` makes greys black and white, and `neuron_levels` keeps them")
    files = sources.files_of(source)
    table = _joined(files, kind, how, cells) if files else _one_table(source, kind, how, cells)
    values, labels, lines = table.values, table.labels, table.lines
    if how.characters:
        spans = re.findall(r"(.)(?:-(.))?", how.characters, re.DOTALL)
        chosen = [chr(k) for a, z in spans for k in range(ord(a), ord(z or a) + 1)]
        if missing := listed(repr(c) for c in chosen if c not in labels):
            raise InputError(f"`characters` chooses by label, and it does not have {missing}")
        rows = [k for c in chosen for k, label in enumerate(labels) if label == c]
        values, labels, lines = values[rows], tuple(labels[k] for k in rows), ()
    if table.is_image and not kind.neuron_levels:
        values = np.where(dark(values, how.threshold), 1.0, -1.0)
    elif how.threshold is not None:
        values = np.where(np.isnan(values), np.nan, values > how.threshold)
    return replace(table, values=values, labels=labels, lines=lines)


def _one_table(source: Any, kind: Kind, how: ReadOptions, cells: int | None) -> Table:
    wanted, shape = "probes" if cells else "patterns", kind.shape
    top = (kind.neuron_levels or 2) - 1
    table, notes = sources.read(source, wanted, how.array, shape), []
    if isinstance(table, sources.Grid):
        # In a probe of the right width, even a column that is empty throughout is a cell.
        rows = [
            (
                at,
                [c or "?" for c in row]
                if len(row) == cells and any(row) and not any(map(tables.is_word, row))
                else row,
            )
            for at, row in table.rows
        ]
        empty = np.nan if cells and how.empty is None else how.empty
        table = tables.parse(rows, empty, how.labels, table.headed, top)
        if not (table.labels or how.labels or how.columns):
            _check_ends(table, kind, how.threshold)
        table, notes = table.transposed() if how.columns else table, list(table.aside)
    elif not isinstance(table, Table):
        values = numbers(table, wanted)
        values = values if how.empty is None else np.where(np.isnan(values), how.empty, values)
        values, own = flattened(np.moveaxis(np.atleast_1d(values), -1 if how.columns else 0, 0))
        table = Table(values, shape=own)
    elif how.columns or how.empty is not None or how.labels:
        raise InputError("`columns`, `labels` and `empty` are for tables, and these are pictures")
    if suffix_of(source) == ".mat" and "columns" not in how.model_fields_set:
        notes.append("each row is read as a pattern; for columns, give `columns`")
    if (
        shape
        and not (table.shape or how.cell_order)
        and (how.columns or suffix_of(source) == ".mat")
    ):
        notes.append(
            "cells run along a picture's rows; for MATLAB's A(:), give `cell_order` columns"
        )
    for note in notes:
        logger.info(f"{Path(source).name}: {note}" if is_path(source) else note)
    table = table if table.shape else _cut(table, kind)
    if how.cell_order != "columns":
        return table
    if not shape or table.values.shape[1] != math.prod(shape):
        raise InputError("`cell_order` needs the `shape` that each pattern fills")
    order = np.arange(math.prod(shape)).reshape(shape, order="F").ravel()
    names = tuple(table.names[k] for k in order) if table.names else ()
    return replace(table, values=table.values[:, order], names=names, lines=())


def _check_ends(table: Table, kind: Kind, threshold: float | None) -> None:
    """Refuse a column at either end whose numbers look more like classes than like a neuron."""
    n, stems = table.values.shape[1], [re.sub(r"\d+", "", name) for name in table.names]
    shape = kind.shape
    cells = math.prod(shape) if shape else math.isqrt(n) ** 2
    for end, side in ((0, "first"), (-1, "last")) if n > 2 and not (shape and n == cells) else ():
        own, rest = table.values[:, end], np.delete(table.values, end, axis=1)
        odd = rest.max() <= 1 and len(set(own)) + (own > 1).sum() > 3
        if threshold is not None and (not stems or stems[end] != stems[1] == stems[-2]):
            never_on = own.max() <= threshold and (own != 0).mean() > 0.5 and np.ptp(own) > 0
            odd |= never_on or (n == cells + 1 > 5 and own.max() < 100)
        if kind.neuron_levels:  # a column that alone keeps the table from being levels, or pictures
            fits = are_levels(np.nan_to_num(rest), kind.neuron_levels)
            is_spare = n == cells + 1 > 5 and (not stems or stems[end] != stems[1] == stems[-2])
            is_spare &= bool(shape) or not fits
            odd = (fits and own.max() >= kind.neuron_levels) or (is_spare and own.max() < 100)
        if odd and (own == own.round()).all() and table.values.max() > 1:
            raise InputError(
                f"column {table.columns[end]} may hold labels or a neuron. For labels, give "
                f"`labels` {side}; for a neuron's greys, `labels` none"
                + " and a `threshold`"
                * (not kind.neuron_levels)
            )


def _cut(table: Table, kind: Kind) -> Table:
    """Pictures, if the numbers are pictures' rows one under another, or one long run of cells."""
    (m, n), values, shape = table.values.shape, table.values, kind.shape
    starts = np.flatnonzero(np.diff(table.lines, prepend=-1) > 1)  # of blocks between empty lines
    heights = np.diff([*starts, m] if len(starts) else [0, m])
    greys = not kind.neuron_levels and stray_value(np.where(np.isnan(values), 1, values))
    bare = not (table.labels or table.names or table.by_columns or greys)
    alike = 2 * (heights == heights[0]).sum() > len(heights) and heights[0] > 2
    if bare and len(heights) > 1 and (alike or (table.joined and heights.max() > 1)):
        if not (shape or (table.joined and alike)):
            raise InputError(
                f"line {table.lines[starts[1]]}: empty lines cut the rows into blocks. If each is "
                f"a picture, give `shape` {heights[0]}x{n}; if each row is a pattern, `shape` 1x{n}"
            )
        shape = shape or (int(heights[0]), n)
        for k in np.flatnonzero(heights % shape[0])[:1] if n == shape[1] else ():
            raise InputError(
                f"line {table.lines[starts[k]]}: this picture has {heights[k]} rows, not {shape[0]}"
            )
    cells = math.prod(shape) if shape else n
    if (
        not shape
        or n == cells
        or m * n % cells
        or table.labels
        or not (n == shape[1] or 1 in (m, n))
    ):
        return table
    values = values if greys or kind.neuron_levels else np.where(values == 0, -1.0, values)
    return Table(values.reshape(-1, cells), shape=shape)


def _joined(files: list[Path], kind: Kind, how: ReadOptions, cells: int | None) -> Table:
    """The patterns of several files. One that is alone in its file is labelled by it."""
    found, labels, sizes = list[Table](), list[str](), list[str]()
    for file in files:
        with about(file):
            found.append(table := _one_table(file, kind, how, cells))
            m, n = table.values.shape
            sizes.append("x".join(map(str, table.shape or (1, n))))
            if sizes[-1] != sizes[0]:
                raise InputError(f"this is {sizes[-1]}, and {files[0].name} is {sizes[0]}")
            if (table.names, table.is_image) != (found[0].names, found[0].is_image):
                raise InputError(f"its header or its kind differs from that of {files[0].name}")
        labels += table.labels or ([f"{file.stem} {k}" for k in range(m)] if m > 1 else [file.stem])
        check_size(len(files), n)
    is_bare = not (kind.shape or table.shape or table.labels or table.names)
    if is_bare and len(labels) == m * len(files) > len(files):
        raise InputError(
            f"if each file is a picture, give `shape` {m}x{n}; if each row is a pattern, 1x{n}"
        )
    return replace(
        table, values=np.vstack([t.values for t in found]), labels=tuple(labels), lines=()
    )


def _patterns(table: Table, neuron_levels: int | None = None) -> Patterns:
    values, scale = table.values, None
    if neuron_levels:
        values, scale = as_levels(values, neuron_levels, LIGHTNESS if table.is_image else None)
    elif stray := stray_value(values):
        row, column, fault = stray
        greys = ~np.isin(values, (0, values.min().clip(-1, 0), 1))
        is_slip = greys.any() and min(greys.any(0).sum(), greys.any(1).sum()) < min(
            2, len(values) - 1
        )
        if np.isfinite(values).all() and (not is_slip or values.shape[1] == 1):
            fault += (
                "; or, if these are greys, give `neuron_levels`, or a `threshold` above which is on"
            )
        raise InputError(f"{table.place(row, column)}: {fault}")
    names = table.names if any(map(tables.is_word, table.names)) else ()
    found = Patterns.of(values, neuron_levels)
    return replace(found, shape=table.shape, labels=table.labels, names=names, greys=scale)
