"""Tables of numbers as people save them: with titles, headers, labels and any separator."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from amopt.core.errors import InputError
from amopt.core.types import Array, Shape
from amopt.io.files import Line

Row = tuple[int, list[str]]  # its line number and its cells

SEPARATORS = (";", "\t", ",", "|", " ")
WORDS = {"true": 1.0, "false": 0.0}
LABEL_HEADER = re.compile(
    r"|#|labels?|names?|id|index|class|target|patterns?|letter|char(acter)?|digit|unnamed: \d+"
)


@dataclass(frozen=True, eq=False)
class Table:
    """Numbers, with where each came from: `lines` for rows, and `columns` (from 1) for columns."""

    values: Array
    labels: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    shape: Shape | None = None
    lines: Sequence[int] = ()
    columns: Sequence[int] = ()

    def place(self, row: int, column: int) -> str:
        if self.lines:
            return f"line {self.lines[row]}, column {self.columns[column]}"
        return f"row {row}, column {column} (counted from 0)"


@lru_cache(maxsize=1024)
def number(cell: str) -> float | None:
    """
    >>> [number(cell) for cell in ("+1", "1,0", "TRUE", "−1", "A")]
    [1.0, 1.0, 1.0, -1.0, None]
    """
    try:
        return float(cell.replace(",", ".").replace("−", "-").replace("_", "?"))
    except ValueError:
        return WORDS.get(cell.lower())


def split(lines: list[Line]) -> list[Row]:
    """Cells, by the separator that yields the most numbers."""
    lines = [(at, text) for at, text in lines if text.strip()]
    sample = [text for _, text in lines[-20:]]

    def numbers_found(separator: str) -> int:
        return sum(number(cell) is not None for text in sample for cell in _cells(text, separator))

    separator = max(SEPARATORS, key=numbers_found)
    return [(at, _cells(text, separator)) for at, text in lines]


def _cells(text: str, separator: str) -> list[str]:
    if separator == " ":
        text = " ".join(text.split())
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # one enormous cell: this is not the separator
        return [text]
    return [cell.strip() for cell in cells]


def parse(rows: list[Row]) -> Table:
    """The numbers in rows of cells, without the title above them or the labels beside them."""
    rows = [(at, _trimmed(cells)) for at, cells in rows if any(cells)]
    numeric = [sum(number(cell) is not None for cell in cells) for _, cells in rows]
    if not any(numeric):
        raise InputError("no rows of numbers were found")
    usual = Counter(filter(None, reversed(numeric))).most_common(1)[0][0]
    first = 0
    while first < len(rows) - 1 and _is_heading(rows[first][1], numeric[first], usual):
        first += 1
    body = [
        row
        for row, count in zip(rows[first:], numeric[first:], strict=True)
        if count or not row[1][0].startswith("#")
    ]
    above = rows[first - 1][1] if first else []
    width = _common_width(body, len(above))
    header = [""] * (width - len(above)) + above if width - 1 <= len(above) <= width else []
    if len(above) == 1 or above[:1] == ["#"]:
        header = header if width == 1 else []
    columns = list(zip(*(cells for _, cells in body), strict=True))
    kept, labels = _data_columns(columns, header)
    lines = [at for at, _ in body]

    if len(kept) == 1 and all(re.fullmatch("[01]{2,}", cell) for cell in columns[kept[0]]):
        bits = [(at, list(cell)) for at, cell in zip(lines, columns[kept[0]], strict=True)]
        places = range(1, _common_width(bits, 0) + 1)
        return Table(np.array([row for _, row in bits], float), labels, (), None, lines, places)

    values = np.array([[number(cell) for cell in columns[k]] for k in kept], float).T
    names = tuple(header[k].removeprefix("# ") for k in kept) if header else ()
    names = () if all(number(name) is not None for name in names) else names
    table = Table(values, labels, names, None, lines, [k + 1 for k in kept])
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        cell = columns[kept[column]][row]
        fault = f"{cell!r} is not a number" if cell else "this cell is empty"
        raise InputError(f"{table.place(row, column)}: {fault}")
    return table


def _trimmed(cells: list[str]) -> list[str]:
    while not cells[-1]:
        cells = cells[:-1]
    return cells


def _counts_up(cells: Sequence[str], least: int) -> bool:
    """Whether the cells are 0, 1, 2, … or 1, 2, 3, …, and reach `least`."""
    first = number(cells[0]) if cells else None
    if first is None or first not in (0, 1) or first + len(cells) <= least:
        return False
    return all(number(cell) == first + k for k, cell in enumerate(cells))


def _is_heading(cells: list[str], numeric: int, usual: int) -> bool:
    """A title or a header. A row of data with a slip in it is neither, and must be reported."""
    if cells[0].startswith("#") and (cells[0] != "#" or numeric < usual):
        return True
    if _counts_up(cells[number(cells[0]) is None :], least=1 if not cells[0] else 2):
        return True
    filled = sum(map(bool, cells))
    return numeric < filled and 2 * numeric < usual


def _common_width(rows: list[Row], header: int) -> int:
    widths = Counter(len(cells) for _, cells in rows)
    width = header if header in widths and header > 1 else widths.most_common(1)[0][0]
    for at, cells in rows:
        if len(cells) != width:
            raise InputError(
                f"line {at}: this row has {len(cells)} values and the others have {width}"
            )
    return width


def _data_columns(
    columns: list[tuple[str, ...]], header: list[str]
) -> tuple[list[int], tuple[str, ...]]:
    """The columns that are left when labels and indices are taken off both ends, and the labels."""

    def is_text(k: int) -> bool:
        states = sum(number(cell) in (-1, 0, 1) for cell in columns[k])
        return 2 * states < len(columns[k]) and None in map(number, columns[k])

    def is_label(k: int) -> bool:
        named = bool(header) and LABEL_HEADER.fullmatch(header[k].lower()) is not None
        return named or is_text(k) or _counts_up(columns[k], least=2 if header else 3)

    kept, aside = list(range(len(columns))), []
    for end in (0, -1):
        while len(kept) > 1 and is_label(kept[end]):
            aside.append(kept.pop(end))
    labelled = [k for k in aside if any(columns[k])]
    labelled.sort(key=lambda k: _counts_up(columns[k], least=0))
    return kept, columns[labelled[0]] if labelled else ()
