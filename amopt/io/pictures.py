"""Text pictures: blocks of . and #, or the like, with a "> label" line above each or without."""

import re
from collections import Counter

import numpy as np

from amopt.errors import InputError
from amopt.io.files import Line
from amopt.io.tables import Table
from amopt.typedefs import Shape

ON, OFF = "#*Xx@█+1", "._-Oo░· 0"
INK = re.compile(f"[{re.escape(ON[:-1] + OFF[:-1])}?]+")
PIXEL = f"[{re.escape(ON + OFF)}?,;\\t]"
SEPARATED = re.compile(r"\s*[+-]?[01]([\s,;]+[+-]?[01])+[\s,;]*")
SIZE = re.compile(r"\s*(?![ 1]*$)([1-9]\d*)\s+([1-9]\d*)\s+([1-9]\d*)\s*")
HOW = 'draw with . and #, and write a label as "> A"'

Picture = tuple[int, str, list[Line]]  # its first line, its label and its rows


def are_drawn(lines: list[Line]) -> bool:
    """Whether the lines can only be pictures: by their ink, their labels or their header."""
    lines, size = _body(lines)
    rows = [text.rstrip() for _, text in lines if text.strip(" ?")]
    symbols = set("".join(rows))
    if (symbols == {"1", " "} and len({*map(str.strip, rows)}) > 1) or (
        size and {"1"} <= symbols <= set("-01 ")
    ):
        return True
    drawn = sum(bool(INK.fullmatch(row)) for row in rows)
    return any(row.lstrip().startswith(">") for row in rows) or 2 * drawn > len(rows)


def parse(lines: list[Line], shape: Shape | None, unknown: str = "") -> Table:
    """One row of ±1 for each picture, with NaN where it has the symbol `unknown`."""
    lines, size = _body(lines)
    if any("." in text for _, text in lines if ">" not in text):  # then dashes are a rule
        lines = [(at, text if text.strip("-=_ ") else "") for at, text in lines]
    symbols = {c for _, text in lines if ">" not in text for c in text if not c.isspace()}
    spaces_are_off = not symbols & set(OFF + ",;")
    pictures = _blocks(lines, spaces_are_off, unknown)
    if len({len(rows) for _, _, rows in pictures}) > 1:  # then a line of spaces is no row
        pictures = _blocks([(at, text.rstrip()) for at, text in lines], spaces_are_off, unknown)
    if symbols & set("Oo") and {c.upper() for c in symbols} - {unknown} != {"X", "O"}:
        raise InputError("O may be on or off; draw with . and #, or with X and O alone")
    height = Counter(len(rows) for _, _, rows in pictures).most_common(1)[0][0]
    widths = Counter(len(text) for _, _, rows in pictures for _, text in rows)
    width = widths.most_common(1)[0][0] if widths else 0
    if spaces_are_off:  # editors add and trim them at the ends
        width = max([*widths, (size or shape or (0, 0))[1]])
    for start, _, rows in pictures:
        if len(rows) != height or not height:
            others = f" and the others have {height}" if height else ""
            raise InputError(f"line {start}: this picture has {len(rows)} rows{others}; {HOW}")
        for at, text in rows:
            if len(text) != width and not spaces_are_off:
                fault = f"this row has {len(text)} pixels and the others have {width}"
                raise InputError(f"line {at}: {fault}; {HOW}")
            if not text.strip() and len(pictures) == 1 and (height, width) != shape:
                raise InputError(
                    f"line {at} holds only spaces. If it is a row of one picture, give `shape` "
                    f"{height}x{width}; if it parts two pictures, remove its spaces"
                )
    if size and size != (height, width, len(pictures)):
        raise InputError(
            f"the header promises {size[2]} pictures of {size[0]}x{size[1]}, and there are "
            f"{len(pictures)} of {height}x{width}"
        )
    value = dict.fromkeys(ON, 1.0) | dict.fromkeys(OFF, -1.0) | {unknown: np.nan}
    cells = [[value[c] for _, row in rows for c in row.ljust(width)] for _, _, rows in pictures]
    labels = tuple(label for _, label, _ in pictures)
    return Table(np.array(cells), labels if any(labels) else (), shape=(height, width))


def _body(lines: list[Line]) -> tuple[list[Line], tuple[int, ...] | None]:
    """The lines below a title, and the rows, columns and count that a header states."""
    size = None
    for start, (_, text) in enumerate(lines):
        if header := SIZE.fullmatch(text):
            size = tuple(map(int, header.groups()))
        elif text.lstrip().startswith(">") or 2 * len(re.findall(PIXEL, text)) > len(text):
            return lines[start:], size
    return [], size


def _blocks(lines: list[Line], spaces_are_off: bool, unknown: str) -> list[Picture]:
    """Labels start pictures. Empty lines end those that have no label."""
    pictures: list[Picture] = []
    gap = True
    for at, text in lines:
        if text.lstrip().startswith(">"):
            pictures.append((at, text.strip()[1:].strip(), []))
            gap = False
            continue
        if spaces_are_off:
            text = text.expandtabs()
        elif SEPARATED.fullmatch(text) or not text.strip(",; "):
            text = re.sub(r"[\s,;+]", "", text.replace("-1", "0"))
        else:
            text = "".join(text.split())
        for stray in (c for c in text if c not in ON + OFF + unknown):
            raise InputError(
                f"line {at}, column {text.index(stray) + 1}: {stray!r} is not a pixel; {HOW}"
            )
        if text and gap:
            pictures.append((at, "", []))
        if text:
            pictures[-1][2].append((at, text.rstrip()))
        gap = not text and (not pictures or bool(pictures[-1][2]))
    return pictures
