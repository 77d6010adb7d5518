"""NumPy files. Nothing is ever unpickled."""

import tokenize
import zipfile
import zlib
from pathlib import Path

import numpy as np

from amopt.core.errors import InputError
from amopt.core.types import Array
from amopt.core.words import listed

ARRAY_FILES = (".npy", ".npz")
DAMAGE = (ValueError, EOFError, zipfile.BadZipFile, zlib.error, tokenize.TokenError, RuntimeError)


def read_arrays(path: Path) -> dict[str, Array]:
    """The arrays of a .npz file by name, or the one of a .npy file under the name ""."""
    with path.open("rb") as file:
        try:
            content = np.load(file, allow_pickle=False)
            return {"": content} if isinstance(content, np.ndarray) else dict(content)
        except DAMAGE:
            raise InputError(
                "this is not a whole NumPy file of plain arrays: it is cut short, damaged, "
                "of another kind, or holds Python objects"
            ) from None


def the_array(arrays: dict[str, Array], name: str) -> Array:
    """The array of that name, or else the only one."""
    if name in arrays:
        return arrays[name]
    if len(arrays) != 1:
        raise InputError(f"it holds the arrays {listed(arrays)}; name the right one {name!r}")
    return next(iter(arrays.values()))
