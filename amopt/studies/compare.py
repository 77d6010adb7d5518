"""The entry point of comparisons."""

from pathlib import Path
from typing import Any, Unpack

from amopt.errors import InputError
from amopt.io.examples import bundled
from amopt.io.files import is_path
from amopt.io.models import Model
from amopt.keywords import CompareKeywords
from amopt.model.options import shows_keywords
from amopt.model.settings import CompareOptions, StepOptions
from amopt.studies.table import Study


@shows_keywords
def compare(patterns: Any = None, **options: Unpack[CompareKeywords]) -> Study:
    """Run the published rules and amopt's objectives on one problem, or each solver.

    Parameters
    ----------
    patterns
        As for `design`. With solvers=True, also a family: a list of paths, or a dict of patterns;
        or nothing, for the set of models that comes with amopt.
    **options
        Those of `design`; methods, a list of names; and solvers.

    Examples
    --------
    >>> study = compare([[1, 1, -1, -1], [1, -1, 1, -1]], methods=["hebb", "margin"])
    >>> [(row["method"], row["stored"]) for row in study.rows]
    [('hebb', 2), ('margin', 2)]
    """
    from amopt.studies.methods import compare_methods
    from amopt.studies.solvers import compare_solvers
    from amopt.synthesis.rules import RULES, check_rule_size

    settings = CompareOptions.parse(**CompareOptions.take(options))
    family = patterns if isinstance(patterns, dict) else {"": patterns}
    if settings.solvers and patterns is None and not options.keys() & StepOptions.model_fields:
        family = {path.stem: path for path in sorted((bundled() / "solvers").glob("*.toml"))}
    elif isinstance(patterns, list | tuple) and patterns and all(map(is_path, patterns)):
        stems = [Path(path).name for path in patterns]
        names = stems if len(set(stems)) == len(stems) else map(str, patterns)
        family = dict(zip(names, patterns, strict=True))
    models = {
        name: Model.of(source, **options).preferring(objective="margin").loaded()
        for name, source in family.items()
    }
    if not settings.solvers and any(name.lower() in RULES for name in settings.methods or RULES):
        for model in models.values():
            check_rule_size(model.patterns)
    problems = {name: model.problem() for name, model in models.items()}
    if not problems or (len(problems) > 1 and not settings.solvers):
        raise InputError("methods are compared on one input; several go with `solvers`")
    with next(iter(models.values())).running():
        if settings.solvers:
            return compare_solvers(problems, settings.methods)
        return compare_methods(next(iter(problems.values())), settings.methods)
