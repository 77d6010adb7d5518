"""Excel workbooks, as rows of cells."""

import warnings
from pathlib import Path

from amopt.core.errors import InputError
from amopt.core.words import listed
from amopt.io.arrays import DAMAGE, check_unpacked_size
from amopt.io.tables import Row


def read_sheet(path: Path, chosen: str | None = None) -> list[Row]:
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
