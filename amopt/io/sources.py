"""The one path from any source (a file, an array, a DataFrame) to a table or to rows of cells."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from amopt.errors import InputError
from amopt.io import edges, images, pictures
from amopt.io.arrays import ARRAY_FILES, read_arrays, the_array
from amopt.io.cells import WORKBOOKS, frame_cells, sheet_cells, text_cells
from amopt.io.files import is_path, paths, read_text, suffix_of
from amopt.io.networks import unpack
from amopt.io.tables import Cells, Table
from amopt.model.patterns import check_size
from amopt.runtime.progress import logger
from amopt.typedefs import Shape
from amopt.words import listed

TEXT_FILES = (".csv", ".tsv", ".txt", ".dat", ".pat")
SAMPLE = 2000  # lines that show whether a text holds pictures


class Grid(NamedTuple):
    """Cells that are yet to be told apart as headings, labels and numbers."""

    rows: list[Cells]
    headed: bool = False


def read(source: Any, wanted: str, array: str | None = None, shape: Shape | None = None) -> Any:
    """A Table of pictures, a Grid, or an array. `wanted` is the usual name of the array."""
    suffix = suffix_of(source)
    if array and suffix not in (*ARRAY_FILES, *WORKBOOKS):
        raise InputError("`array` chooses within a .mat, .npz or .xlsx file")
    if not is_path(source):
        return Grid(frame_cells(source), True) if hasattr(source, "columns") else source
    file = Path(source)
    if suffix in (*images.IMAGE_FILES, ".bdf"):
        return images.read_font(file) if suffix == ".bdf" else images.read_image(file)
    if suffix in WORKBOOKS:
        return Grid(sheet_cells(file, array))
    if suffix in ARRAY_FILES:
        arrays = read_arrays(file)
        if "header" not in arrays or wanted not in ("patterns", "probes"):
            return the_array(arrays, wanted, array)
        saved = unpack(arrays).memories
        if saved.has_steps and wanted == "patterns":
            raise InputError("this network holds sequences; give their own files")
        return Table(saved.values, saved.labels, saved.names, saved.shape)
    text = read_text(file)
    if wanted == "patterns" and not shape:  # refuse a table past the limit before it is split
        blocks = text.count("\n\n") + text.count(">")
        check_size(blocks // 2 if blocks > SAMPLE else text.count("\n") - blocks - SAMPLE, 1)
    if wanted not in ("patterns", "probes"):
        text = re.sub(r"\{.*\}", lambda data: edges.attribute(data[0], wanted), text)
    lines = list(enumerate(text.split("\n"), 1))
    if suffix == ".sif":  # names may hold spaces only in a line that has tabs
        return Grid(
            [(at, [*map(str.strip, x.split("\t" if "\t" in x else None))]) for at, x in lines]
        )
    drawn = pictures.are_drawn(lines[:SAMPLE])
    if drawn and wanted in ("patterns", "probes", "mask"):
        return pictures.parse(lines, shape, "?" if wanted == "probes" else "")
    return Grid(text_cells(lines))


def files_of(source: Any) -> list[Path]:
    """The files of a list; a folder's images, or else its text files, in natural order; or none."""
    if not is_path(source) or not Path(source).is_dir():
        return [] if is_path(source) else [Path(path) for path in paths(source)]
    entries = [entry for entry in Path(source).iterdir() if not entry.name.startswith(".")]
    entries.sort(key=lambda f: (re.sub(r"\d+", lambda k: k[0].zfill(20), f.stem.lower()), f.name))
    for kinds in (images.IMAGE_FILES, TEXT_FILES):
        if files := [f for f in entries if suffix_of(f) in kinds and f.stem.lower() != "readme"]:
            if others := sorted(entry.name for entry in {*entries} - {*files}):
                logger.info(f"{Path(source).name}: {listed(others, most=3)} left out")
            return files
    raise InputError(f"this folder has no images and no {listed(TEXT_FILES, 'or')} files")
