"""Pictures and tables as plain text."""

from collections.abc import Sequence

import numpy as np
from rich.cells import cell_len, set_cell_size

from amopt.typedefs import Array, Shape

SHADES = np.array(["· ", "░░", "▒▒", "▓▓", "██"])  # two characters make a square pixel


def picture(levels: Array, shape: Shape) -> list[str]:
    """Rows of pixels for levels from 0 (off) to 1 (on), or NaN (unknown).

    >>> picture(np.array([1, 0, 0.5, 1]), (2, 2))
    ['██· ', '▒▒██']
    """
    shades = SHADES[np.rint(4 * np.nan_to_num(levels).clip(0, 1)).astype(int)]
    shades = np.where(np.isnan(levels), "??", shades).reshape(shape)
    return ["".join(row) for row in shades]


def side_by_side(panels: Sequence[list[str]], width: int, gap: int = 4) -> list[str]:
    """Panels of equal height in as few bands as fit the width."""
    size = max(cell_len(line) for panel in panels for line in panel)
    across = max(1, (width + gap) // (size + gap))
    lines: list[str] = []
    for first in range(0, len(panels), across):
        for pieces in zip(*panels[first : first + across], strict=True):
            lines.append((" " * gap).join(set_cell_size(p, size) for p in pieces).rstrip())
        lines.append("")
    return lines


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    """Left-aligned columns.

    >>> table([("status", "optimal"), ("ν", 16)])
    ['status  optimal', 'ν       16']
    """
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(set_cell_size, row, widths)).rstrip() for row in cells]
