"""Patterns from image files and bitmap fonts, through Pillow."""

import re
import warnings
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from PIL import BdfFontFile, Image, ImageOps

from amopt.core.errors import InputError, blame
from amopt.core.patterns import check_size
from amopt.core.progress import logger
from amopt.core.types import Array
from amopt.core.words import listed
from amopt.io.files import IMAGE_FILES
from amopt.io.tables import Table


def read_images(path: Path, threshold: float | None) -> Table:
    """One image, or a folder of them in natural order. Laid on white, dark is on.

    Dark means under `threshold` on a scale from 0 to 255; by default, the darker half.
    """
    files = [path] if path.is_file() else _images_in(path)
    greys: list[Array] = []
    for file in files:
        with blame(file.name) if path.is_dir() else nullcontext():
            greys.append(_lightness(file))
            if greys[-1].shape != greys[0].shape:
                ours, first = ("x".join(map(str, greys[k].shape)) for k in (-1, 0))
                raise InputError(f"this image is {ours}, and {files[0].name} is {first}")
        check_size(len(files), greys[0].size)
    grey = np.array(greys)
    on = grey < (127.5 if threshold is None else threshold)
    if threshold is None and on.all() == on.any():
        raise InputError(
            f"laid on white, every pixel is {'dark' if on.any() else 'light'}: the greys run from "
            f"{grey.min():.3g} to {grey.max():.3g} of 255. Give a `threshold`, under which is on"
        )
    return _table(on, tuple(file.stem for file in files))


def read_font(path: Path, characters: str | None) -> Table:
    """Glyphs of a BDF font, each in the box that holds all of the font's."""
    try:
        with path.open("rb") as file:
            glyphs = {
                chr(k): glyph
                for k, glyph in enumerate(BdfFontFile.BdfFontFile(file).glyph)
                if glyph
            }
    except (SyntaxError, ValueError, KeyError, IndexError):
        raise InputError("this is not a whole BDF font") from None
    wanted = _spelled_out(characters) if characters else list(glyphs)
    if missing := [repr(c) for c in wanted if c not in glyphs] or ["any glyph"] * (not wanted):
        raise InputError(f"the font does not have {listed(missing)} among its first 256 codes")
    boxes = np.array([box for _, box, _, _ in glyphs.values()])
    (left, top), (right, bottom) = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    check_size(len(wanted), (bottom - top) * (right - left))
    on = np.zeros((len(wanted), bottom - top, right - left), bool)
    for cell, character in zip(on, wanted, strict=True):
        _, (x0, y0, x1, y1), _, bitmap = glyphs[character]
        if x1 > x0 and y1 > y0:
            cell[y0 - top : y1 - top, x0 - left : x1 - left] = np.array(bitmap)
    return _table(on, tuple(wanted))


def _spelled_out(characters: str) -> list[str]:
    """
    >>> "".join(_spelled_out("0-3AB-"))
    '0123AB-'
    """
    spans = re.findall(r"(.)(?:-(.))?", characters, re.DOTALL)
    return [chr(k) for first, last in spans for k in range(ord(first), ord(last or first) + 1)]


def _images_in(folder: Path) -> list[Path]:
    def natural(file: Path) -> list[str | int]:
        pieces = re.split(r"(\d+)", file.stem.casefold())
        return [int(piece) if k % 2 else piece for k, piece in enumerate(pieces)]

    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    images = [entry for entry in entries if entry.suffix.lower() in IMAGE_FILES]
    if not images:
        raise InputError(f"this folder has no images ({listed(IMAGE_FILES, 'or')})")
    if others := [entry.name for entry in entries if entry.suffix.lower() not in IMAGE_FILES]:
        logger.info(f"{folder.name}: {listed(others, most=3)} left out, as no images")
    return sorted(images, key=natural)


def _lightness(file: Path) -> Array:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file) as image:
            check_size(1, image.width * image.height)
            if getattr(image, "n_frames", 1) > 1:
                raise InputError("this image has several frames; save each as a file of its own")
            upright = ImageOps.exif_transpose(image)
            if upright.mode == "F":
                return np.array(upright)
            if upright.mode.startswith("I"):  # 16 bits, which a conversion would clip
                return np.array(upright) / 257
            white = Image.new("RGBA", upright.size, "white")
            return np.array(Image.alpha_composite(white, upright.convert("RGBA")).convert("L"))
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise InputError("this is not a whole image of a usable size") from None


def _table(on: Array, labels: tuple[str, ...]) -> Table:
    return Table(np.where(on, 1.0, -1.0).reshape(len(on), -1), labels, shape=on.shape[1:])
