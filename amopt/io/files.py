"""Reading and writing files safely."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, TypeGuard

from amopt.errors import InputError, blame
from amopt.typedefs import FilePath

Line = tuple[int, str]  # its number, from 1, and its text

MAX_TEXT = 64 * 2**20  # bytes
USERS_OWN = (".csv", ".tsv", ".txt", ".toml", ".npy", ".npz", ".mat", ".xlsx", ".dat", ".py")


def is_path(source: Any) -> TypeGuard[FilePath]:
    return isinstance(source, str | os.PathLike)


def suffix_of(source: Any) -> str:
    return Path(source).suffix.lower() if is_path(source) else ""


def paths(source: Any) -> list[FilePath]:
    """The files that a source names: one, several or none."""
    if isinstance(source, list | tuple) and all(map(is_path, source)):
        return list(source)
    return [source] if is_path(source) else []


@contextmanager
def about(source: Any) -> Iterator[Any]:
    """Turn whatever goes wrong with a file into an InputError that names it."""
    with blame(source) if is_path(source) else nullcontext():
        try:
            yield Path(source) if is_path(source) else source
        except OSError as error:
            raise InputError((error.strerror or str(error)).lower()) from None


def read_text(path: Path) -> str:
    if (size := path.stat().st_size) > MAX_TEXT:
        raise InputError(
            f"this file has {size / 2**20:,.0f} MB, and text is read up to {MAX_TEXT >> 20} MB; "
            "a NumPy file may be larger"
        )
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text; save it as UTF-8 (“CSV UTF-8”)") from None


def check_output(path: FilePath, suffix: str, inputs: Iterable[FilePath] = ()) -> None:
    """Refuse, before any work is done, a path that cannot or must not be written."""
    with about(path) as output:
        if not output.parent.is_dir():
            raise InputError(f"the folder {output.parent} does not exist")
        if output.exists() and not output.is_file():
            raise InputError("this is not a file; give a file name")
        if not os.access(output.parent, os.W_OK):
            raise InputError(f"the folder {output.parent} cannot be written")
        read = [f for s in map(Path, inputs) for f in (s.iterdir() if s.is_dir() else [s])]
        if output.exists() and any(file.exists() and output.samefile(file) for file in read):
            raise InputError("this is an input; choose another name for the output")
        foreign = output.suffix.lower() != suffix and output.suffix.lower() in USERS_OWN
        if foreign and output.exists() and output.stat().st_size:
            raise InputError(f"this file exists and is no {suffix} file; choose another name")


@contextmanager
def replacing(path: FilePath, suffix: str) -> Iterator[BinaryIO]:
    """Write a file atomically: whatever happens, it is either the old one or all of the new."""
    check_output(path, suffix)
    with about(path) as output:
        output = output.resolve()
        scratch = output.with_name(f".{secrets.token_hex(6)}.tmp")
        try:
            with scratch.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if output.exists():
                scratch.chmod(output.stat().st_mode)
            scratch.replace(output)
        finally:
            scratch.unlink(missing_ok=True)
