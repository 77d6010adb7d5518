"""Text, workbooks and DataFrames as rows of cells."""

import csv
import io
import re
import warnings
from pathlib import Path
from typing import Any

from amopt.errors import InputError
from amopt.io.arrays import DAMAGE, check_unpacked_size
from amopt.io.files import Line
from amopt.io.tables import Cells, number
from amopt.model.patterns import check_size
from amopt.words import listed

WORKBOOKS = (".xlsx", ".xlsm")
SEPARATORS = (";", "\t", ",", "|", " ")
COMMENT = re.compile(r"\s*(#(?![,;\t]|[A-Z/0]{3,}[!?]?([,;\t]|$))|%|//)")
BRACKETS = re.compile(r"^\s*(\w+\s*=\s*)?(array)?[\[(\s]*\[|\][\]),;\s]*$|(?<=\d)\s+[#%]\s.*")
RULE = re.compile(
    r"\s*sep=.|```\w*| *|[ |:-]*---[ |:-]*"
)  # with Excel's hint, and Markdown's lines


def text_cells(lines: list[Line]) -> list[Cells]:
    """Split by the separator that yields the most numbers."""
    comments = {at: text.lstrip("# ") for at, text in lines if COMMENT.match(text)}
    lines = [(at, BRACKETS.sub("", text)) for at, text in lines if at not in comments]
    lines = [line for line in lines if not RULE.fullmatch(line[1])]
    if all(re.fullmatch(r"[^;]+;\s*", text) for _, text in lines[:-1]):  # MATLAB's rows
        lines = [(at, re.sub(r"^([^;]+);\s*$", r"\1", text)) for at, text in lines]
    sample = [text for _, text in lines[-20:]]

    def fit(separator: str) -> tuple[int, bool]:
        cells = (cell for text in sample for cell in _split(text, separator))
        numbers = sum(number(cell) is not None or not cell for cell in cells)
        return numbers, all(separator in text for text in sample[-2:])

    separator = max(SEPARATORS, key=fit)
    rows = [(at, _split(text, separator)) for at, text in lines]
    if rows and separator != " ":  # NumPy writes its header as a comment
        header = _split(comments.get(rows[0][0] - 1, ""), separator)
        if len(header) == len(rows[0][1]) > 1 and all(number(cell) is None for cell in header):
            rows.insert(0, (rows[0][0] - 1, header))
    return rows


def _split(text: str, separator: str) -> list[str]:
    text = re.sub(
        r"^(?!Unnamed)([^,;\t:]+)\s*:\s*(?=[+-]?[01]\b.)", rf'"\1"{separator}', text
    )  # "A: 1,0"
    text = " ".join(text.split()) if separator == " " else text
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # one enormous cell: this is not the separator
        return [text]
    return [cell.strip() for cell in cells]


def frame_cells(frame: Any) -> list[Cells]:
    """A DataFrame is read as its own CSV, header first, so that the two cannot differ."""
    check_size(*frame.shape)
    flat = frame.set_axis([str(name) for name in frame.columns], axis=1)
    if frame.index.nlevels > 1:
        flat.index = ["/".join(map(str, key)) for key in frame.index]
    rows = csv.reader(io.StringIO(flat.to_csv(index_label="")))
    return [(at, [cell.strip() for cell in row]) for at, row in enumerate(rows, 1)]


def sheet_cells(path: Path, chosen: str | None) -> list[Cells]:
    """The sheet of that name, or the only one that holds anything."""
    check_unpacked_size(path)
    sheets = {s.title: s for s in _workbook(path, False).worksheets if _used(s)}
    numeric = [name for name, s in sheets.items() if sum(c.data_type != "s" for c in _used(s)) > 1]
    chosen = chosen or (numeric[0] if len(numeric) == 1 else None)
    if chosen not in sheets and (chosen or len(sheets) != 1):
        raise InputError(f"it holds the sheets {listed(sheets) or 'none'}; choose one with `array`")
    sheet = sheets[chosen] if chosen else next(iter(sheets.values()))
    used = _used(sheet)
    saved = _workbook(path, True)[sheet.title] if any(c.data_type == "f" for c in used) else sheet
    # Formatted empty cells mark a table's edge, unless the formatting runs on for ever.
    height = min(sheet.max_row, max(cell.row for cell in used) + 256)
    width = min(sheet.max_column, max(cell.column for cell in used) + 256)
    check_size(height, width)
    rows = [[""] * width for _ in range(height)]
    for cell in (saved.cell(cell.row, cell.column) for cell in used):
        if cell.data_type == "e" or (cell.value is None and cell.data_type == "n"):
            fault = cell.value or "a formula with no saved value; open the workbook and save it"
            raise InputError(f"cell {cell.coordinate} holds {fault}")
        rows[cell.row - 1][cell.column - 1] = "" if cell.value is None else str(cell.value).strip()
    for span in sheet.merged_cells.ranges:
        if number(str(saved.cell(span.min_row, span.min_col).value)) is not None:
            raise InputError(f"cells {span} are merged; unmerge them, and give each its value")
    return list(enumerate(rows, 1))


def _workbook(path: Path, values: bool) -> Any:
    from openpyxl import load_workbook

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            return load_workbook(file, data_only=values)
        except (KeyError, SyntaxError, *DAMAGE):
            raise InputError("this is not a whole .xlsx workbook") from None


def _used(sheet: Any) -> list[Any]:
    # The public iterators would create every cell up to the farthest formatted one.
    return [cell for cell in sheet._cells.values() if cell.value is not None]
