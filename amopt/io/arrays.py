"""NumPy and MATLAB files. Nothing is ever unpickled."""

import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from amopt.core.errors import InputError
from amopt.core.words import listed

ARRAY_FILES = (".npy", ".npz", ".mat")
MAX_UNPACKED = 4 * 2**30  # bytes
DAMAGE = (
    *(ValueError, TypeError, IndexError, EOFError, RuntimeError, MemoryError, OSError),
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError),
)


def read_arrays(path: Path) -> dict[str, Any]:
    """The arrays of a .npz or .mat file by name, or the one of a .npy file under the name ""."""
    check_unpacked_size(path)
    with path.open("rb") as file:
        if path.suffix.lower() == ".mat":
            return _read_mat(file)
        try:
            content = np.load(file, allow_pickle=False)
            return {"": content} if isinstance(content, np.ndarray) else dict(content)
        except DAMAGE:
            raise InputError(
                "this is not a whole NumPy file of plain arrays: it is cut short, damaged, "
                "of another kind, or holds Python objects"
            ) from None


def check_unpacked_size(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError):
        size = path.stat().st_size
    if size > MAX_UNPACKED:
        raise InputError(f"this file holds {size / 2**30:.1f} GB, and the limit is 4 GB")


def the_array(arrays: dict[str, Any], usual: str, chosen: str | None = None) -> Any:
    """The array that the user chose, or the one with the usual name, or else the only one."""
    if (name := chosen or usual) in arrays:
        return arrays[name]
    if len(arrays) != 1 or chosen:
        how = "choose one with `array`" if usual in ("patterns", "probes") else f"name one {usual}"
        raise InputError(f"it holds the arrays {listed(arrays)}; {how}")
    return next(iter(arrays.values()))


def _read_mat(file: Any) -> dict[str, Any]:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        content = loadmat(file)
    except NotImplementedError:
        raise InputError("this is a MATLAB 7.3 file; save it again with '-v7'") from None
    except (MatReadError, *DAMAGE):
        raise InputError("this is not a whole MATLAB file") from None
    arrays = {name: value for name, value in content.items() if not name.startswith("__")}
    numeric = {name: value for name, value in arrays.items() if value.dtype.kind in "biuf"}
    if not numeric:
        raise InputError(
            "it holds no numeric array; save the patterns as one, not in a struct or cell"
        )
    numeric = {name: a for name, a in numeric.items() if a.shape != (1, 1)} or numeric
    return {name: a if isinstance(a, np.ndarray) else a.toarray() for name, a in numeric.items()}
