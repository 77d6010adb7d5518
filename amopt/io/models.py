"""Model files: the options of a design in TOML, with the name of its patterns."""

import tomllib
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from amopt.errors import InputError
from amopt.io.files import about, is_path, paths, read_text, suffix_of
from amopt.io.patterns import read_patterns
from amopt.io.weights import read_square
from amopt.model.options import Options
from amopt.model.patterns import Patterns
from amopt.model.problem import Problem
from amopt.model.ranges import TABLES
from amopt.model.sequences import Run, with_steps
from amopt.model.settings import ReadOptions, RunOptions, StepOptions
from amopt.model.spec import Spec
from amopt.runtime.threads import running
from amopt.typedefs import FilePath


@dataclass(frozen=True)
class Model:
    """Patterns and options as the user gave them. Patterns and tables may still be paths."""

    patterns: Any
    options: dict[str, Any]
    path: Path | None = None
    sweep: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, source: Any, **overrides: Any) -> "Model":
        """From patterns, a pattern file or a model file, whose options `overrides` replace."""
        source = source[0] if len(paths(source)) == 1 and not is_path(source) else source
        model = _read(source) if suffix_of(source) == ".toml" else cls(source, {})
        return replace(model, options=model.options | keywords(overrides))

    @property
    def files(self) -> list[FilePath]:
        """Every file that the design reads."""
        sources = [self.path, self.patterns, *(self.options.get(name) for name in TABLES)]
        sources += [source for source, _ in self._runs()]
        return [path for source in sources for path in paths(source)]

    def read_patterns(self, shape: Any = None, neuron_levels: int | None = None) -> Patterns:
        how = ReadOptions.take(dict(self.options))

        def read(source: Any) -> Patterns:
            levels = neuron_levels or self.options.get("neuron_levels")
            return read_patterns(source, shape or self.options.get("shape"), levels, **how)

        fixed = None if self.patterns is None else read(self.patterns)
        if runs := [Run(read(source), is_cycle) for source, is_cycle in self._runs()]:
            return with_steps(fixed, runs)
        if fixed is None:
            raise InputError("give patterns to store, or a `sequence` or a `cycle`")
        return fixed

    def _runs(self) -> list[tuple[Any, bool]]:
        steps = StepOptions.parse(**StepOptions.take(dict(self.options)))
        return [(run, False) for run in steps.sequence] + [(run, True) for run in steps.cycle]

    def preferring(self, **options: Any) -> "Model":
        """With other defaults for what the user has not said."""
        return replace(
            self, options=options | {k: v for k, v in self.options.items() if v is not None}
        )

    def running(self) -> AbstractContextManager[None]:
        """The cores and the cluster that the user has allowed."""
        return running(**dict(RunOptions.parse(**RunOptions.take(dict(self.options)))))

    def loaded(self) -> "Model":
        """With the patterns read, for many designs of them."""
        return replace(
            self, patterns=self.read_patterns(), options=self._without(ReadOptions, StepOptions)
        )

    def _without(self, *sets: type[Options]) -> dict[str, Any]:
        return {k: v for k, v in self.options.items() if all(k not in s.model_fields for s in sets)}

    def problem(self) -> Problem:
        """Read the files, and check everything against everything."""
        spec = Spec.parse(**self._without(ReadOptions, RunOptions, StepOptions))
        patterns = self.read_patterns().fitted(spec)
        given = {name: getattr(spec, name) for name in TABLES if getattr(spec, name) is not None}
        if spec.hidden == "auto" and any(isinstance(x, int | float) for x in given.values()):
            raise InputError("one number for all the weights needs a number for `hidden`")
        size = patterns, spec.hidden_count
        tables = {name: read_square(source, name, *size) for name, source in given.items()}
        return Problem.of(patterns, spec.model_copy(update=tables))


def check_option(name: str, value: Any) -> None:
    owners: list[type[Options]] = [ReadOptions, RunOptions, StepOptions]
    next((owner for owner in owners if name in owner.model_fields), Spec).check_alone(name, value)


def keywords(options: dict[str, Any]) -> dict[str, Any]:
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
            options = keywords(tomllib.loads(read_text(file)))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"this is not valid TOML: {error}") from None
        for name in ("patterns", *TABLES, *StepOptions.model_fields):
            if isinstance(options.get(name), str):
                options[name] = file.parent / options[name]
            elif isinstance(options.get(name), list) and (files := paths(options[name])):
                options[name] = [file.parent / each for each in files]
        patterns, sweep = options.pop("patterns", None), options.pop("sweep", {})
        if not isinstance(sweep, dict):
            raise InputError("sweep is a table, [sweep], of options with lists of values")
        for name, value in options.items():
            check_option(name, value)
        if patterns is None and not options.keys() & StepOptions.model_fields:
            raise InputError('a model file names its patterns, as in: patterns = "letters.txt"')
        return Model(patterns, options, file, keywords(sweep))
