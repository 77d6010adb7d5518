"""Writing CSV for spreadsheet programs."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

# A spreadsheet may split at another separator than ours, so a cell can begin after any of them.
FORMULA = re.compile(r"""(^|[,;\t\n])(?=[\s"]*[=+\-@])""")


def spreadsheet(rows: Iterable[Iterable[Any]]) -> bytes:
    """CSV in which text stays text: a spreadsheet would run a cell such as =1+1."""

    def cell(value: Any) -> Any:
        return FORMULA.sub(r"\1'", value.replace("\r", "\n")) if isinstance(value, str) else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in rows)
    return text.getvalue().encode()
