"""Text pictures: blocks of . and #, or the like, with a "> label" line above each or without."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from amopt.core.errors import InputError
from amopt.core.types import Shape
from amopt.io.files import Line
from amopt.io.tables import Table

ON, OFF = "#*Xx@█+1", "._-Oo░· 0"
INK = re.compile(f"[{re.escape(ON[:-1] + OFF[:-1])}]+")
PIXELS = re.compile(f"[{re.escape(ON + OFF)}]+")
SEPARATED = re.compile(r"[+-]?[01]([\s,;]+[+-]?[01])+[\s,;]*")


@dataclass
class Picture:
    label: str = ""
    line: int = 0
    rows: list[Line] = field(default_factory=list)


def are_drawn(lines: list[Line]) -> bool:
    """Whether the lines can only be pictures: they have labels, or are mostly rows of ink."""
    filled = [text.strip() for _, text in lines if text.strip()]
    drawn = sum(bool(INK.fullmatch(text)) for text in filled)
    return any(text.startswith(">") for text in filled) or 2 * drawn > len(filled)


def digit_blocks(lines: list[Line]) -> list[Picture]:
    """The blocks of a file in which every row, under a title, is digits; otherwise none."""
    lines, _ = _without_heading(lines)
    if all(re.fullmatch("[01]*", _joined(text).strip()) for _, text in lines):
        return _blocks([(at, _joined(text).strip()) for at, text in lines], blank_is_row=False)
    return []


def parse(lines: list[Line]) -> Table:
    """One row of ±1 for each picture."""
    lines, size = _without_heading(lines)
    lines = [(at, _joined(text)) for at, text in lines]
    if any("." in text for _, text in lines):  # then a line of dashes is a rule, not a row
        lines = [(at, text if text.strip("-=_ ") else "") for at, text in lines]
    body = "".join(text for _, text in lines if not text.lstrip().startswith(">"))
    if "O" in body.upper() and set(body.upper()) - {" "} != {"X", "O"}:
        raise InputError("O may be on or off; draw with . and #, or with X and O alone")
    if spaces_are_off := not set(body) & set(OFF.replace(" ", "")):
        lines = [(at, text.expandtabs()) for at, text in lines]
    else:
        lines = [(at, text if ">" in text else "".join(text.split())) for at, text in lines]
    pictures = _blocks(lines, blank_is_row=spaces_are_off)
    if not pictures:
        raise InputError("no pictures were found")
    shape = _shape(pictures, spaces_are_off)
    if size and size != (*shape, len(pictures)):
        raise InputError(
            f"the header promises {size[2]} pictures of {size[0]}x{size[1]}, and there are "
            f"{len(pictures)} of {shape[0]}x{shape[1]}"
        )
    pixels = [[c in ON for _, row in p.rows for c in row.ljust(shape[1])] for p in pictures]
    labels = tuple(picture.label for picture in pictures)
    return Table(np.where(pixels, 1.0, -1.0), labels if any(labels) else (), shape=shape)


def _joined(text: str) -> str:
    """A row such as "1, -1, 1" as "101"."""
    if text.strip() and not text.strip(",; "):  # a spreadsheet's empty row
        return ""
    if SEPARATED.fullmatch(text.strip()):
        return re.sub(r"[\s,;+]", "", text.replace("-1", "0"))
    return text


def _without_heading(lines: list[Line]) -> tuple[list[Line], tuple[int, ...] | None]:
    """Drop a title, and read a header of rows, columns and count."""
    size = None
    for start, (_, text) in enumerate(lines):
        text = text.strip()
        if re.fullmatch(r"[1-9]\d*(\s+[1-9]\d*){2}", text) and not SEPARATED.fullmatch(text):
            size = tuple(map(int, text.split()))
        elif text.startswith(">") or 2 * sum(c in ON + OFF for c in _joined(text)) > len(
            _joined(text)
        ):
            return lines[start:], size
    return [], size


def _blocks(lines: list[Line], blank_is_row: bool) -> list[Picture]:
    """Labels start pictures. Empty lines end those that have no label."""
    pictures: list[Picture] = []
    gap = True
    for at, text in lines:
        if text.lstrip().startswith(">"):
            pictures.append(Picture(text.strip()[1:].strip(), at))
            gap = False
        elif not (text if blank_is_row else text.strip()):
            gap = not pictures or bool(pictures[-1].rows)
        elif not PIXELS.fullmatch(text):
            column, stray = next((k, c) for k, c in enumerate(text, 1) if c not in ON + OFF)
            raise InputError(
                f"line {at}, column {column}: {stray!r} is not a pixel; draw with . and #, "
                "and start a label with >"
            )
        else:
            if gap:
                pictures.append(Picture(line=at))
            pictures[-1].rows.append((at, text))
            gap = False
    return pictures


def _shape(pictures: list[Picture], ragged: bool) -> Shape:
    """The size that all pictures share. Where spaces are pixels, editors trim them off the ends."""
    height = Counter(len(picture.rows) for picture in pictures).most_common(1)[0][0]
    for picture in pictures:
        if len(picture.rows) != height or not height:
            raise InputError(
                f"line {picture.line}: this picture has {len(picture.rows)} rows"
                + (f" and the others have {height}" if height else "")
            )
    rows = [row for picture in pictures for row in picture.rows]
    widths = Counter(len(text) for _, text in rows)
    width = max(widths) if ragged else widths.most_common(1)[0][0]
    for at, text in rows:
        if len(text) != width and not ragged:
            raise InputError(
                f"line {at}: this row has {len(text)} pixels and the others have {width}"
            )
    return height, width
