"""A design at every combination of some options."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from amopt.errors import InputError
from amopt.io.files import check_output
from amopt.io.journal import Journal, fingerprint
from amopt.io.models import Model, keywords
from amopt.keywords import DesignKeywords
from amopt.model.options import shows_keywords
from amopt.model.settings import RunOptions
from amopt.model.spec import Spec
from amopt.runtime.processes import in_parallel
from amopt.runtime.progress import logger, report
from amopt.studies.points import EMPTY, point
from amopt.studies.table import Study
from amopt.typedefs import FilePath, Row
from amopt.words import counted

MAX_POINTS = 100_000


@shows_keywords
def sweep(
    model: Any,
    vary: Mapping[str, Sequence[Any]] | None = None,
    output: FilePath | None = None,
    **options: Unpack[DesignKeywords],
) -> Any:
    """Design at every combination of some options, and return a pandas table with a row for each.

    Parameters
    ----------
    model, **options
        As for `design`. A model file may hold a [sweep] table of what to vary.
    vary
        Options with their values. "count" takes that many of the patterns: the first ones, or a
        random choice if "seed" varies too.
    output
        A CSV file to write. Finished points are kept beside it, so a second run resumes.

    Examples
    --------
    >>> table = sweep([[1, 1, -1], [1, -1, 1]], {"max_weight": [1, 2]}, jobs=1)
    >>> table["margin"].tolist()
    [1.0, 2.0]
    """
    return run_sweep(Model.of(model, **options), dict(vary or {}), output).table


def parse_axes(texts: Sequence[str]) -> dict[str, list[Any]]:
    """
    >>> parse_axes(["bits=3..5,none", "group=0,1|1,2;none"])
    {'bits': [3, 4, 5, None], 'group': [['0,1', '1,2'], None]}
    """
    axes: dict[str, list[Any]] = {}
    for text in texts:
        name, equals, listed = text.partition("=")
        if not equals or not listed:
            raise InputError(
                f"`vary` takes an option and its values, as in bits=3,4,5; not {text!r}"
            )
        name = name.strip().lstrip("-").replace("-", "_")
        has_lists = ";" in listed or name in ("group", "levels")
        values = axes.setdefault(name, [])
        for word in map(str.strip, listed.split(";" if has_lists else ",")):
            if span := re.fullmatch(r"(\d{1,6})\.\.(\d{1,6})", word):
                values += range(int(span[1]), int(span[2]) + 1)
            elif word.lower() == "none" and name != "self_feedback":
                values.append(None)
            else:
                values.append(word.split("|") if name == "group" else word)
    return axes


def run_sweep(model: Model, vary: dict[str, Any], output: FilePath | None) -> Study:
    axes = {name: _values(name, given) for name, given in (model.sweep | keywords(vary)).items()}
    if not axes:
        raise InputError(
            "say what to vary: `vary` bits=3,4,5, or a [sweep] table in the model file"
        )
    if (size := math.prod(map(len, axes.values()))) > MAX_POINTS:
        raise InputError(f"this sweep has {size:,} points, and the limit is {MAX_POINTS:,}")
    if output:
        check_output(output, ".csv", model.files)
    # Greys are cut into levels as they are read.
    counts = axes.get("neuron_levels", [model.options.get("neuron_levels")])
    read = {
        k: replace(model, options=model.options | {"neuron_levels": k}).loaded() for k in counts
    }
    model = read[counts[0]]
    settings = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    problems = [
        _problem(read[setting.get("neuron_levels", counts[0])], setting) for setting in settings
    ]
    if all(isinstance(problem, InputError) for problem in problems):
        raise problems[0]

    keys = [fingerprint(problem) for problem in problems]
    journal = Journal(Path(f"{output}.journal") if output else None)
    todo = {key: p for key, p in zip(keys, problems, strict=True) if key not in journal.rows}
    if len(todo) < len(set(keys)):
        logger.info(
            f"{len(set(keys)) - len(todo):,} finished points are kept from {output}.journal"
        )
    names, jobs = list(todo), [(problem,) for problem in todo.values()]
    with model.running():
        for done, (k, row) in enumerate(in_parallel(_row, jobs), 1):
            journal.add(names[k], row)
            report("sweeping", done, len(jobs))
    rows = [
        {name: _shown(name, value) for name, value in setting.items()} | journal.rows[key]
        for setting, key in zip(settings, keys, strict=True)
    ]
    title = str(model.patterns) if len(read) == 1 else str(model.patterns).rpartition(",")[0]
    study = Study(rows, title=f"{counted(len(rows), 'design')} of {title}")
    if output:
        study.save(output)
    return study


def _values(name: str, given: Any) -> list[Any]:
    if isinstance(given, str) or not hasattr(given, "__iter__") or not len(values := list(given)):
        raise InputError(f"a sweep of {name} needs a list of values, not {given!r}")
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    if name == "count":
        if not all(str(value).isdigit() and int(value) for value in values):
            raise InputError(f"count is a number of patterns, not one of {values}")
        return list(map(int, values))
    for value in values:
        (RunOptions if name in RunOptions.model_fields else Spec).check_alone(name, value)
    return values


def _problem(model: Model, setting: dict[str, Any]) -> Any:
    """A point's problem, or the error that says why its options do not go together."""
    options, patterns = model.options | setting, model.patterns
    try:
        if count := options.pop("count", None):
            if count > len(patterns):
                raise InputError(f"count is {count}, and there are {len(patterns)} patterns")
            rng = np.random.default_rng(int(options.get("seed") or 0))
            order = rng.permutation(len(patterns)) if "seed" in setting else np.arange(count)
            patterns = patterns[np.sort(order[:count])]
        return replace(model, patterns=patterns, options=options).problem()
    except InputError as error:
        return error


def _row(problem: Any) -> Row:
    if isinstance(problem, InputError):
        return EMPTY | {"status": "refused", "note": str(problem)}
    return point(problem)[0]


def _shown(name: str, value: Any) -> Any:
    """A value as one cell of a table."""
    if isinstance(value, str) and re.fullmatch(r"[+-]?[\d.]+(e[+-]?\d+)?", value):
        with suppress(ValueError):
            return int(value) if value.isdigit() else float(value)
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return value.lower() == "true"
    if value is None or isinstance(value, str | int | float):
        return value
    return (
        str(value) if isinstance(value, list | tuple | Path) else f"{name} {fingerprint(value)[:6]}"
    )
