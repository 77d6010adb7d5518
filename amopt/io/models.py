"""Model files: the options of a design in TOML, with the name of its patterns."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from amopt.core.errors import InputError, blame
from amopt.core.patterns import Patterns
from amopt.core.problem import Problem
from amopt.core.ranges import BOUNDS
from amopt.core.spec import Kind, Spec
from amopt.core.structure import square_table
from amopt.core.types import FilePath
from amopt.io.files import about, is_path, read_text
from amopt.io.patterns import read_patterns
from amopt.io.weights import read_square

TABLES = tuple(name for name, field in Spec.model_fields.items() if field.title == "FILE")


@dataclass(frozen=True)
class Model:
    """Patterns and options as the user gave them. Patterns and tables may still be paths."""

    patterns: Any
    options: dict[str, Any]
    path: Path | None = None

    @classmethod
    def of(cls, source: Any, **overrides: Any) -> "Model":
        """From patterns, a pattern file or a model file, whose options `overrides` replace."""
        is_model = is_path(source) and Path(source).suffix.lower() == ".toml"
        model = _read(source) if is_model else cls(source, {})
        return cls(model.patterns, model.options | _keywords(overrides), model.path)

    @property
    def files(self) -> list[FilePath]:
        """Every file that the design reads."""
        sources = [self.path, self.patterns, *(self.options.get(name) for name in TABLES)]
        return [source for source in sources if is_path(source)]

    def read_patterns(self, shape: Any = None) -> Patterns:
        shape = Kind.parse(shape=shape or self.options.get("shape")).shape
        if is_path(self.patterns):
            return read_patterns(self.patterns, shape)
        return Patterns.of(self.patterns).coded(shape=shape)

    def problem(self) -> Problem:
        """Read the files, and check everything against everything."""
        spec = Spec.parse(**self.options)
        patterns = self.read_patterns().fitted(spec)
        for name in TABLES:
            if is_path(path := getattr(spec, name)):
                table = read_square(path, name, patterns)
                with blame(path):
                    square_table(
                        np.isnan(table) if name in BOUNDS else table, patterns, f"`{name}`"
                    )
                spec = spec.model_copy(update={name: table})
        return Problem.of(patterns, spec)


def _keywords(options: dict[str, Any]) -> dict[str, Any]:
    """Keys as flags are spelled, or `groups` for a list of them, mean the same option."""
    renamed: dict[str, Any] = {}
    for key, value in options.items():
        name = key.lower().replace("-", "_")
        name = "group" if name == "groups" else name
        if name in renamed:
            raise InputError(f"`{name}` is given twice")
        renamed[name] = value
    return renamed


def _read(path: FilePath) -> Model:
    with about(path) as file:
        try:
            options = _keywords(tomllib.loads(read_text(file)))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"this is not valid TOML: {error}") from None
        for name in ("patterns", *TABLES):
            if isinstance(options.get(name), str):
                options[name] = file.parent / options[name]
        patterns = options.pop("patterns", None)
        for name, value in options.items():
            Spec.check_alone(name, value)
        if patterns is None:
            raise InputError('a model file names its patterns, as in: patterns = "letters.txt"')
        return Model(patterns, options, file)
