"""The finished points of a sweep, kept on disk one line at a time so that a kill loses none."""

import hashlib
import json
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from amopt.io.files import about
from amopt.model.problem import Problem


def fingerprint(thing: Any) -> str:
    """Equal for equal problems under the same amopt, wherever they run."""
    from joblib import hash as digest

    if isinstance(thing, Problem):
        options = {name: _plain(value) for name, value in thing.spec}
        patterns = thing.patterns
        thing = patterns.values.tobytes(), repr((str(patterns), patterns.labels)), options
        thing += (patterns.goals.tobytes(), _release())
    return str(digest(thing))


@cache
def _release() -> str:
    """The version and the code itself, since an upgrade from a clone keeps the version."""
    code = b"".join(file.read_bytes() for file in sorted(Path(__file__).parents[1].rglob("*.py")))
    return metadata.version("amopt") + hashlib.sha256(code).hexdigest()


def _plain(value: Any) -> Any:
    if hasattr(value, "tocoo"):
        entries = value.tocoo()
        return entries.row.astype(int), entries.col.astype(int), entries.data
    if callable(value):
        from cloudpickle import dumps

        return dumps(value)
    return value if hasattr(value, "shape") else repr(value)


class Journal:
    """`rows` has what earlier runs finished. Without a path it is only in memory."""

    def __init__(self, path: Path | None):
        self.rows: dict[str, dict[str, Any]] = {}
        self._path = path
        if self._path and self._path.exists():
            with about(self._path) as file:
                for line in file.read_text(encoding="utf-8", errors="replace").splitlines():
                    with suppress(ValueError, TypeError):  # a kill may have cut a line short
                        self.rows.update(json.loads(line))

    def add(self, key: str, row: dict[str, Any]) -> None:
        self.rows[key] = row
        if self._path:
            with about(self._path) as path, path.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps({key: row}))
