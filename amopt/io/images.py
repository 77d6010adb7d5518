"""Image files and bitmap fonts."""

import re
import warnings
from pathlib import Path

import numpy as np

from amopt.errors import InputError
from amopt.io.tables import Table
from amopt.model.patterns import check_size
from amopt.runtime.progress import logger
from amopt.typedefs import Array

IMAGE_FILES = (".png", ".bmp", ".gif", ".jpg", ".jpeg", ".pbm", ".pgm", ".ppm", ".tif", ".tiff")
GLYPH = re.compile(
    r"^ENCODING +(\d+).*?^BBX +(\d+) +(\d+) +(-?\d+) +(-?\d+).*?^BITMAP\s(.*?)^ENDCHAR", re.M | re.S
)
PHOTOMETRIC, WHITE_IS_ZERO = 262, 0  # a TIFF tag, and its value


def read_image(path: Path) -> Table:
    """The lightness that a viewer shows: upright, and laid on white."""
    from PIL import Image, ImageOps

    # Given a path, Pillow maps an uncompressed TIFF into memory before it turns it upright.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(file)
            check_size(1, image.width * image.height)
            if getattr(image, "n_frames", 1) > 1 and image.format != "MPO":  # a camera's preview
                raise InputError("this image has several frames; save each as a file of its own")
            if image.has_transparency_data and image.tile and image.tile[0].args == "RGB;16B":
                raise InputError("a transparent colour of 16 bits is not read; save it with 8")
            inverted = getattr(image, "tag_v2", {}).get(PHOTOMETRIC) == WHITE_IS_ZERO
            upright = ImageOps.exif_transpose(image)
        except (OSError, SyntaxError, Image.DecompressionBombError):
            raise InputError("this is not a whole image of a usable size") from None
    if upright.mode == "F":
        grey = np.array(upright)
    elif upright.mode.startswith("I"):  # 16 bits, which a conversion would clip
        raw = np.array(upright, float)
        grey = (
            np.where(raw == image.info.get("transparency"), 65535, abs(65535 * inverted - raw))
            / 257
        )
    else:
        white = Image.new("RGBA", upright.size, "white")
        grey = np.array(Image.alpha_composite(white, upright.convert("RGBA")).convert("L"))
    return Table(grey.reshape(1, -1), (path.stem,), shape=grey.shape, is_image=True)


def read_font(path: Path) -> Table:
    """The glyphs of a BDF font's first 256 codes, each in the box that holds them all."""
    text = path.read_text(encoding="latin-1")
    found = (GLYPH.search(piece) for piece in text.split("\nSTARTCHAR")[1:])
    glyphs = {int(glyph[1]): glyph for glyph in found if glyph and int(glyph[1]) < 256}
    if not glyphs or "\nENDFONT" not in text:
        raise InputError(
            "this is not a whole BDF font, or it has no glyph among its first 256 codes"
        )
    codes = sorted(glyphs)
    width, height, x, y = (
        np.array([glyphs[code].groups()[1:5] for code in codes], object).astype(float).T
    )
    left, top = x - x.min(), (y + height).max() - y - height
    shape = int((top + height).max()), int((left + width).max())
    check_size(len(codes), shape[0] * shape[1])
    cells = np.full((len(codes), *shape), -1.0)
    for cell, code, w, h, i, j in zip(
        cells, codes, *np.array([width, height, top, left], int), strict=True
    ):
        try:
            rows = [np.frombuffer(bytes.fromhex(row), np.uint8) for row in glyphs[code][6].split()]
            bits = np.array([np.unpackbits(row)[:w] for row in rows if w]).reshape(h, w)
        except ValueError:
            raise InputError(f"the bitmap of {chr(code)!r} is not {h} rows of {w} bits") from None
        cell[i : i + h, j : j + w] = 2.0 * bits - 1
    return Table(cells.reshape(len(codes), -1), tuple(map(chr, codes)), shape=shape)


def dark(grey: Array, threshold: float | None) -> Array:
    """The pixels that are on: those under `threshold`, or in the darker half of the scale."""
    on = grey < (127.5 if threshold is None else threshold)
    if threshold is None and on.all() == on.any():
        raise InputError(
            f"laid on white, every pixel is {'dark' if on.any() else 'light'}: the greys run from "
            f"{grey.min():.3g} to {grey.max():.3g} of 255. Give a `threshold`, under which is on"
        )
    if threshold is None and len(np.unique(grey)) > 2:
        logger.info(
            "greys were made black and white: under 128 of 255 is on; see `threshold` and "
            "`neuron_levels`"
        )
    return on
