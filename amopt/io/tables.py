"""From rows of cells to a labelled table: what is title, header, label and number."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from amopt.errors import InputError
from amopt.typedefs import Matrix, Shape

Cells = tuple[int, list[str]]  # a line's number and its cells

LABEL_HEADER = re.compile(r"#|labels?|class|target|patterns?|letter|char(acter)?|digit", re.I)
INDEX_HEADER = re.compile(r"|names?|id|index|unnamed: \d+", re.I)
UNUSED = re.compile(f"{LABEL_HEADER.pattern}|{INDEX_HEADER.pattern}", re.I)
MISSING = re.compile(r"|n/?a|nan|null|none|\d*\?[\d?]*|-+", re.I)
SHEET_ERROR = re.compile(r"#[A-Z/0]{3,}[!?]?")
JOINED_BITS = re.compile(r"[01]{3,}|[+-]?[01]([\W_]+[01]){2,}|[01][_ ][01]")


@dataclass(frozen=True, eq=False)
class Table:
    """Numbers, with `labels` for the rows and `names` for the columns.

    `lines` and `columns` say where each stood in its file, and `aside` what else was there. With a
    `shape` each row is a picture; those of an image hold lightness from 0 to 255.
    """

    values: Matrix
    labels: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    shape: Shape | None = None
    lines: Sequence[int] = ()
    columns: Sequence[int] = ()
    aside: tuple[str, ...] = ()
    by_columns: bool = False
    is_image: bool = False
    joined: bool = False  # whether its bits were written without separators

    def place(self, row: int, column: int) -> str:
        if not self.lines:
            return f"pattern {row}, neuron {column}"
        row, column = (column, row) if self.by_columns else (row, column)
        return f"line {self.lines[row]}, column {self.columns[column]}"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Matrix:
        return np.asarray(self.values, dtype)

    def transposed(self) -> "Table":
        """With a pattern in each column, the header labels them and the labels name neurons."""
        return replace(
            self, values=self.values.T, labels=self.names, names=self.labels, by_columns=True
        )


@lru_cache(maxsize=1024)
def number(cell: str) -> float | None:
    """
    >>> [number(cell) for cell in ("+1", "1,0", "TRUE", "−1", "A")]
    [1.0, 1.0, 1.0, -1.0, None]
    """
    try:
        value = float(cell.replace(",", ".").replace("−", "-").replace("_", "?"))
    except ValueError:
        return {"true": 1.0, "false": 0.0}.get(cell.lower())
    return None if np.isnan(value) else value


def is_word(cell: str) -> bool:
    """Whether a cell is text, and not a number or the lack of one."""
    return number(cell) is None and not (MISSING.fullmatch(cell) or SHEET_ERROR.fullmatch(cell))


def count_up(cells: Sequence[str], least: int = 0) -> bool:
    """Whether the cells are 0, 1, 2, … or 1, 2, 3, …, and reach `least`."""
    first = number(cells[0]) if cells else None
    if first is None or first not in (0, 1) or first + len(cells) <= least:
        return False
    return all(number(cell) == first + k for k, cell in enumerate(cells))


def parse(
    rows: list[Cells],
    empty: float | None = None,
    labels: str | None = None,
    headed: bool = False,
    top: int = 1,
) -> Table:
    """The numbers in rows of cells. `headed` says that the first row is known to be the header.

    A row or a column that counts up is a numbering only if it passes `top`, the highest state.
    """
    rows = [row for row in rows if any(row[1])]
    first = 1 if headed else _headings(rows, top)
    if not any(not is_word(cell) and cell for _, cells in rows[first:] for cell in cells):
        raise InputError("no rows of numbers were found")
    header, columns = _columns([cells for _, cells in rows[:first]], rows[first:])
    lines, aside = [at for at, _ in rows[first:]], _label_columns(columns, header, labels, top)
    unused = [k for k, name in enumerate(header) if UNUSED.fullmatch(name) and not any(columns[k])]
    kept = [k for k in range(len(columns)) if k not in aside + unused]
    notes = [f"line {at} is a heading" for at, _ in rows[: first * (not headed)]]
    if empty is not None and kept and not any(header):  # an inner column may be empty throughout
        kept = list(range(kept[0], kept[-1] + 1))
        notes += [f"column {k + 1} is empty, and is left out" for k in unused if k not in kept]
    # A column that only numbers the rows says nothing.
    aside = [k for k in aside if header[k] or not (columns[k][0] == "0" and count_up(columns[k]))]
    notes += [f"column {k + 1} holds labels" for k in aside]
    aside.sort(key=lambda k: (not LABEL_HEADER.fullmatch(header[k]), count_up(columns[k])))
    labelling = columns[aside[0]] if aside else ()
    cells, names = [columns[k] for k in kept], tuple(header[k] for k in kept)
    # Among levels, a short run of digits is more likely a grey.
    run = re.compile("[01?]{2,}" if top == 1 else f"[0-{min(top, 9)}?]{{3}}|[0-9?]{{4,}}")
    if joined := len(kept) == 1 and all(map(run.fullmatch, cells[0])):
        bits = [(at, list(cell)) for at, cell in zip(lines, cells[0], strict=True)]
        cells, names = _columns([], bits)[1], ()
        kept = list(range(len(cells)))
    values = np.array([list(map(number, column)) for column in cells], float).T
    names = names if any(names) and not count_up(names) else ()
    table = Table(
        values, labelling, names, None, lines, [k + 1 for k in kept], tuple(notes), joined=joined
    )
    for row, column in np.argwhere(np.isnan(values)):
        if not MISSING.fullmatch(cell := cells[column][row]) or empty is None:
            fault = (
                f"{cell!r} is not a number"
                if cell
                else "this cell is empty; give `empty`, its value"
            )
            raise InputError(f"{table.place(row, column)}: {fault}")
    values[np.isnan(values)] = empty
    return table


def _headings(rows: list[Cells], top: int) -> int:
    """How many rows are titles or headers. A row of data with a slip in it must be reported."""
    usual = max((sum(not is_word(c) for c in cells if c) for _, cells in rows[-5:]), default=0)
    for first, (_, row) in enumerate(rows[:-1]):
        cells = [cell for cell in row if cell]
        data = [cell for cell in cells if not is_word(cell)]
        words = re.findall(r"[^\s,;|]+", " ".join(cells))
        bits = sum(bool(re.fullmatch(r"[+-]?[01](\w?[01]+)*\w?|\w[01]{3,}", w)) for w in words)
        is_text = len(data) < len(cells) and 2 * len(data) < usual and 2 * bits <= len(words)
        has_corner = row.index(cells[0]) > next(k for k, c in enumerate(rows[-1][1]) if c)
        numbered = sorted(data, key=lambda cell: number(cell) or 0) if has_corner else data
        counts = count_up(numbered, 1 if has_corner else top + 1)
        if not (is_text or (counts and cells[1:] == data[1 - len(cells) :])):
            return first
    return max(len(rows) - 1, 0)


def _columns(
    headings: list[list[str]], body: list[Cells]
) -> tuple[list[str], list[tuple[str, ...]]]:
    """The header, with empty cells if there is none, and the body's columns."""
    widest = max(max(k for k, cell in enumerate(cells, 1) if cell) for _, cells in body)
    filled = max(sum(map(bool, cells)) for _, cells in body)
    # Among titles and rows of units, the header is the one that tells the most columns apart.
    header = max(
        (
            row
            for row in reversed(headings)
            if sum(map(bool, row)) >= max(filled - 1, min(filled, 2))
        ),
        key=lambda row: (any(map(LABEL_HEADER.fullmatch, row)), len(set(row))),
        default=[],
    )
    named = max((k for k, cell in enumerate(header, 1) if cell), default=0)
    widths = Counter(min(len(cells), max(widest, named)) for _, cells in body)
    width = named if named in widths else widths.most_common(1)[0][0]
    for at, cells in body:
        if len(cells) < width or any(cells[width:]):
            raise InputError(
                f"line {at}: this row has {len(cells)} values and the others have {width}"
            )
    header = [""] * (width - len(header)) + header[:width] if named <= width else [""] * width
    return header, list(zip(*(cells[:width] for _, cells in body), strict=True))


def _label_columns(
    columns: list[tuple[str, ...]], header: list[str], side: str | None, top: int
) -> list[int]:
    """The columns at either end that hold labels or an index. `side` is the option `labels`."""
    inner = {number(cell) for column in columns[2:-1] or columns[1:-1] for cell in set(column)}
    grey = bool(inner - {None, -1, 0, 1})

    def is_label(k: int) -> bool:
        column = columns[k]
        states = sum(number(c) is not None and (grey or number(c) in (-1, 0, 1)) for c in column)
        if any(map(is_word, column)) and 2 * states < len(column):
            return True
        is_unique = len(set(column)) == len(column) or not (k or header[k])  # or under a corner
        is_index = INDEX_HEADER.fullmatch(header[k]) and any(header) and is_unique
        named = (
            LABEL_HEADER.fullmatch(header[k])
            or is_index
            or count_up(column, max(3 - any(header), top + 1))
        )
        return bool(named) and (side != "none" or (any(header) and not header[k]))

    kept, aside = [k for k, column in enumerate(columns) if any(column)], []
    for end, name in ((0, "first"), (-1, "last")):
        found = []
        while len(kept) > 1 and is_label(kept[end]):
            found.append(kept.pop(end))
        if side == name and len(kept) > 1 and all(any(header) and not header[k] for k in found):
            found.append(kept.pop(end))
        aside += found
    for k in [*aside, kept[0], kept[-1]] if len(kept) + len(aside) > 1 else ():
        is_bits = kept != [k] and all(map(JOINED_BITS.fullmatch, columns[k]))
        if is_bits and not (side or re.fullmatch("labels?|names?|id", header[k], re.I)):
            raise InputError(
                f"column {k + 1} holds bits written together. If they are the patterns, keep that "
                "column alone, as in 101; otherwise say where the labels are, with `labels`"
            )
    return aside
