"""Files of spreadsheet programs: reading workbooks, and writing CSV."""

import csv
import io
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from amopt.core.errors import InputError
from amopt.core.words import listed
from amopt.io.arrays import DAMAGE, check_unpacked_size
from amopt.io.tables import Cells

WORKBOOKS = (".xlsx", ".xlsm")


def read_sheet(path: Path, chosen: str | None = None) -> list[Cells]:
    """The sheet of that name, or the only one that holds anything."""
    from openpyxl import load_workbook

    check_unpacked_size(path)
    sheets = {}
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # writers often state them wrongly
                rows = [["" if v is None else str(v).strip() for v in row] for row in sheet.values]
                if any(map(any, rows)):
                    sheets[sheet.title] = rows
        except (KeyError, SyntaxError, *DAMAGE):
            raise InputError("this is not a whole .xlsx workbook") from None
    if chosen not in sheets and (chosen or len(sheets) > 1):
        raise InputError(f"it holds the sheets {listed(sheets)}; choose one with `array`")
    rows = sheets[chosen] if chosen else next(iter(sheets.values()), [])
    width = max(map(len, rows), default=0)
    return [(at, row + [""] * (width - len(row))) for at, row in enumerate(rows, 1)]


def spreadsheet(rows: Iterable[Iterable[Any]]) -> bytes:
    """CSV in which text stays text: a spreadsheet would run a cell such as =1+1."""

    def cell(value: Any) -> Any:
        risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if risky else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in rows)
    return text.getvalue().encode()
