"""Tables of numbers as people save them: with titles, headers, labels and any separator."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from amopt.core.errors import InputError
from amopt.core.types import Array, Shape
from amopt.core.words import listed
from amopt.io.files import Line

Cells = tuple[int, list[str]]  # its line number and its cells

SEPARATORS = (";", "\t", ",", "|", " ")
WORDS = {"true": 1.0, "false": 0.0}
LABEL_HEADER = re.compile(r"|#|labels?|class|target|patterns?|letter|char(acter)?|digit")
INDEX_HEADER = re.compile(r"names?|id|index|unnamed: \d+")
MISSING = re.compile(r"|n/?a|null|none|\?|-+|#[a-z/0]{3,}[!?]?", re.IGNORECASE)
COMMENT = re.compile(r"\s*(#(?![,;\t]|[A-Z/0]{3,}[!?]?([,;\t]|$))|%|//)")
BRACKETS = re.compile(r"^\s*(\w+\s*=\s*)?(array)?[\[(\s]*\[|\][\]),;\s]*$|(?<=\d)\s+[#%]\s.*")


@dataclass(frozen=True, eq=False)
class Table:
    """Numbers, with where each came from: `lines` for rows, and `columns` (from 1) for columns."""

    values: Array
    labels: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    shape: Shape | None = None
    lines: Sequence[int] = ()
    columns: Sequence[int] = ()
    aside: str = ""  # what was read as something else than numbers
    by_columns: bool = False

    def place(self, row: int, column: int) -> str:
        if self.lines:
            row, column = (column, row) if self.by_columns else (row, column)
            return f"line {self.lines[row]}, column {self.columns[column]}"
        return f"pattern {row}, neuron {column}"

    def transposed(self) -> "Table":
        """With a pattern in each column, the header labels them and the labels name neurons."""
        names = () if all(label.isdigit() for label in self.labels) else self.labels
        return replace(self, values=self.values.T, labels=self.names, names=names, by_columns=True)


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


def split(lines: list[Line], gaps: bool = False) -> list[Cells]:
    """Cells, by the separator that yields the most numbers. With `gaps`, empty cells count too."""
    lines = [
        (at, BRACKETS.sub("", text)) for at, text in lines if text.strip(" |-:" + "\t" * (not gaps))
    ]
    comments = [line for line in lines if COMMENT.match(line[1])]
    lines = [line for line in lines if not COMMENT.match(line[1]) and line[1].strip(" ")]
    if not gaps and all(text.rstrip().endswith(";") for _, text in lines[:-1]):  # as in MATLAB
        lines = [(at, text.rstrip().removesuffix(";")) for at, text in lines]
    # NumPy writes its header as a comment.
    above = [(at, text.lstrip("# ")) for at, text in comments if lines and at == lines[0][0] - 1]
    sample = [text for _, text in lines[-20:]]

    def numbers_found(separator: str) -> int:
        cells = (cell for text in sample for cell in _cells(text, separator))
        return sum(number(cell) is not None or (gaps and not cell) for cell in cells)

    separator = max(SEPARATORS, key=numbers_found)
    rows = [(at, _cells(text, separator)) for at, text in lines]
    for at, text in above:
        cells = _cells(text, separator)
        is_header = separator != " " and len(cells) == len(rows[0][1]) > 1
        if is_header and all(number(cell) is None for cell in cells):
            rows.insert(0, (at, cells))
    return rows


def _cells(text: str, separator: str) -> list[str]:
    text = re.sub(r"^([^,;\t:]+)\s*:\s*(?=[+-]?[01]\b.)", rf'"\1"{separator}', text)  # "A: 1,0"
    if separator == " ":
        text = " ".join(text.split())
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # one enormous cell: this is not the separator
        return [text]
    return [cell.strip() for cell in cells]


def parse(rows: list[Cells], gaps: bool = False) -> Table:
    """The numbers in rows of cells, without the title above them or the labels beside them."""
    written = {at: len(cells) for at, cells in rows}
    rows = [(at, _trimmed(cells)) for at, cells in rows if any(cells)]
    numeric = [sum(number(cell) is not None for cell in cells) for _, cells in rows]
    if not any(numeric):
        raise InputError("no rows of numbers were found")
    usual = Counter(filter(None, reversed(numeric))).most_common(1)[0][0]
    first = 0
    while first < len(rows) - 1 and _is_heading(rows[first][1], numeric[first], usual):
        first += 1
    body = rows[first:]
    widest = max(len(cells) for _, cells in body)
    # The header is the last heading, unless one above it, over a row of units, names a label.
    full = [cells for _, cells in rows[:first] if len(cells) >= widest > 1]
    labelled = [
        cells for cells in full if any(LABEL_HEADER.fullmatch(c.lower() or "?") for c in cells)
    ]
    above = labelled[0] if labelled else rows[first - 1][1] if first else []
    if all(written[at] >= len(above) for at, _ in body):
        widest = max(widest, len(above))
    if all(written[at] >= widest for at, _ in body):  # no row is short: its last cells are empty
        body = [(at, cells + [""] * (widest - len(cells))) for at, cells in body]
    width = _common_width(body, len(above))
    header = [""] * (width - len(above)) + above if width - 1 <= len(above) <= width else []
    if len(above) == 1 < width:
        header = []
    columns = list(zip(*(cells for _, cells in body), strict=True))
    kept, labels = _data_columns(columns, header)
    lines = [at for at, _ in body]
    unread = [k + 1 for k, column in enumerate(columns) if k not in kept and any(column)]
    aside = [f"line {at} is a heading" for at, _ in rows[:first]]
    aside += [f"column {k} holds labels" for k in unread]

    if len(kept) == 1 and all(re.fullmatch("[01]{2,}", cell) for cell in columns[kept[0]]):
        bits = [(at, list(cell)) for at, cell in zip(lines, columns[kept[0]], strict=True)]
        places = range(1, _common_width(bits, 0) + 1)
        return Table(
            np.array([row for _, row in bits], float),
            labels,
            (),
            None,
            lines,
            places,
            listed(aside),
        )

    values = np.array([list(map(number, columns[k])) for k in kept], float).T
    names = tuple(header[k] for k in kept) if header else ()
    names = () if all(not name or number(name) is not None for name in names) else names
    table = Table(values, labels, names, None, lines, [k + 1 for k in kept], listed(aside))
    is_word = (
        np.array([[number(cell) is None for cell in columns[k]] for k in kept]).T if gaps else None
    )
    for row, column in np.argwhere(~np.isfinite(values) if is_word is None else is_word)[:1]:
        cell = columns[kept[column]][row]
        fault = (
            f"{cell!r} is not a number" if cell else "this cell is empty; `empty` gives it a value"
        )
        raise InputError(f"{table.place(row, column)}: {fault}")
    return table


def filled(rows: list[Cells], value: str) -> list[Cells]:
    """Empty cells given a value, but for headings and for rows and columns that are all empty."""
    used = {k for _, cells in rows for k, cell in enumerate(cells) if cell}

    def fill(cells: list[str]) -> list[str]:
        if all(number(cell) is None for cell in cells):
            return cells
        return [cell or value * (k in used) for k, cell in enumerate(cells)]

    return [(at, fill(cells)) for at, cells in rows]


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


def is_header(cells: list[str]) -> bool:
    """Whether a row names or numbers its columns."""
    named = all(number(cell) is None and not MISSING.fullmatch(cell) for cell in cells[1:])
    return named or _counts_up(cells[not cells[0] :], least=2)


def _is_heading(cells: list[str], numeric: int, usual: int) -> bool:
    """A title or a header. A row of data with a slip in it is neither, and must be reported."""
    if _counts_up(cells[number(cells[0]) is None :], least=1 if not cells[0] else 2):
        return True
    words = re.findall(r"[^\s,;|]+", " ".join(cells))
    bits = sum(bool(re.fullmatch(r"[+-]?[01](\w?[01]+)*\w?|\w[01]{3,}", word)) for word in words)
    return numeric < sum(map(bool, cells)) and 2 * numeric < usual and 2 * bits <= len(words)


def _common_width(rows: list[Cells], header: int) -> int:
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

    inner = {number(cell) for column in columns[2:-1] or columns[1:-1] for cell in column}
    grey = bool(inner - {None, -1, 0, 1})

    def states(k: int) -> int:
        """Cells that could be data: states, or any number in a table of grey values."""
        return sum(number(c) is not None and (grey or number(c) in (-1, 0, 1)) for c in columns[k])

    def is_text(k: int) -> bool:
        words = any(number(cell) is None and not MISSING.fullmatch(cell) for cell in columns[k])
        return not any([*columns[k], *header[k : k + 1]]) or (
            words and 2 * states(k) < len(columns[k])
        )

    def is_label(k: int) -> bool:
        title = header[k].lower() if header else "?"
        unique = len(set(columns[k])) == len(columns[k])
        named = LABEL_HEADER.fullmatch(title) or (INDEX_HEADER.fullmatch(title) and unique)
        return bool(named) or is_text(k) or _counts_up(columns[k], least=2 if header else 3)

    kept, aside = list(range(len(columns))), []
    for end in (0, -1):
        while len(kept) > 1 and is_label(kept[end]):
            aside.append(kept.pop(end))
    labelled = [k for k in aside if any(columns[k])]
    labelled.sort(key=lambda k: _counts_up(columns[k], least=0))
    return kept, columns[labelled[0]] if labelled else ()
