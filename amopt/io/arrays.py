"""NumPy and MATLAB files. Nothing is ever unpickled, and sparse arrays stay sparse."""

import math
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from amopt.errors import InputError
from amopt.words import listed

ARRAY_FILES = (".npy", ".npz", ".mat")
MAX_UNPACKED = 4 * 2**30  # bytes
DAMAGE = (
    *(ValueError, TypeError, IndexError, EOFError, RuntimeError, MemoryError, OSError),
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError),
)


def read_arrays(path: Path) -> dict[str, Any]:
    """A file's arrays of numbers or text by name. The name is "" if the file has just one."""
    check_unpacked_size(path)
    with path.open("rb") as file:
        if path.suffix.lower() == ".mat":
            return _read_mat(file)
        try:
            content = np.load(file, allow_pickle=False)
            if isinstance(content, np.ndarray):
                return {"": content}
            if {"format", "shape", "data"} <= content.keys():
                return {"": sparse.load_npz(path)}
            return {
                name: content[name]
                for name in content
                if b"'|O'" not in content.zip.open(f"{name}.npy").readline()
            }
        except (KeyError, *DAMAGE):
            raise InputError(
                "this is not a whole NumPy file of plain arrays: it is cut short, damaged, "
                "of another kind, or holds Python objects"
            ) from None


def check_unpacked_size(path: Path, size: float = 0) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError):
        size = max(size, path.stat().st_size)
    if size > MAX_UNPACKED:
        raise InputError(f"this file holds {size / 2**30:.1f} GB, and the limit is 4 GB")


def the_array(arrays: dict[str, Any], usual: str, chosen: str | None = None) -> Any:
    """The array that the user chose, or the one with the usual name, or else the only table."""
    if (name := chosen or usual) in arrays:
        return arrays[name]
    numeric = [name for name, array in arrays.items() if array.dtype.kind in "biuf"]
    numeric = [name for name in numeric if math.prod(arrays[name].shape) > 1] or numeric
    if not numeric:
        raise InputError("it holds no array of numbers outside structs, cells and Python objects")
    if len(numeric) > 1 or chosen:
        how = "choose one with `array`" if usual in ("patterns", "probes") else f"name one {usual}"
        raise InputError(f"it holds the arrays {listed(numeric)}; {how}")
    return arrays[numeric[0]]


def _read_mat(file: Any) -> dict[str, Any]:
    from scipy.io.matlab import MatReadError, loadmat, whosmat

    try:
        plain = [row for row in whosmat(file) if row[2] not in ("cell", "struct", "object")]
        size = sum(
            8 * math.prod(shape) for _, shape, kind in plain if kind not in ("sparse", "logical")
        )
        names = [name for name, _, _ in plain]
        content = loadmat(file, variable_names=names) if size <= MAX_UNPACKED else {}
    except NotImplementedError:
        raise InputError("this is a MATLAB 7.3 file; save it again with '-v7'") from None
    except (MatReadError, *DAMAGE):
        raise InputError("this is not a whole MATLAB file") from None
    check_unpacked_size(Path(file.name), size)
    return {name: content[name] for name in names if not name.startswith("__")}
