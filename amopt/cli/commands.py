"""Each command calls the Python API, and says how to show what came back."""

import shutil
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from amopt import api, keywords
from amopt.errors import NoNetwork
from amopt.io.examples import examples as copy_examples
from amopt.io.files import check_output
from amopt.io.models import Model
from amopt.model.problem import Problem
from amopt.studies.compare import compare as compare_studies
from amopt.views import analysis as analysis_views
from amopt.views import design as design_views
from amopt.views import groups as group_views
from amopt.views import recall as recall_views
from amopt.views.studies import frontier_lines, profile_lines, study_lines
from amopt.views.wirings import wiring_facts, wiring_lines

EXIT = {"infeasible": 3, "unknown": 4}


class Reply(NamedTuple):
    """Only the form that is asked for gets built."""

    facts: Callable[[], dict[str, Any]]
    lines: Callable[[], list[str]]
    code: int = 0


def design(input: Sequence[str] = (), output: str | None = None, **options: Any) -> Reply:
    from amopt.synthesis.design import design

    model, problem = _problem(input, output, options)
    with model.running():
        try:
            result = design(problem)
        except NoNetwork as failure:
            return _failure(failure, problem)
        if output:
            result.network.save(output)
        facts = design_views.result_facts(result) | {"output": output}
    saved = [("saved", output or "no; give -o NET.npz to keep the network")]
    return Reply(lambda: facts, lambda: design_views.result_lines(result, saved))


def verify(net: str, **options: Any) -> Reply:
    check = api.verify(net, **options)
    return Reply(
        lambda: design_views.verification_facts(check),
        lambda: design_views.verification_lines(check),
        0 if check.stored else 1,
    )


def recall(net: str, probes: Sequence[str] = (), **options: Any) -> Reply:
    ends = api.recall(net, probes if probes[1:] else next(iter(probes), None), **options)
    return Reply(
        lambda: recall_views.recall_facts(ends),
        lambda: recall_views.recall_lines(ends, shutil.get_terminal_size().columns),
    )


def analyze(net: str, **options: Any) -> Reply:
    analysis = api.analyze(net, **options)
    return Reply(
        lambda: analysis_views.analysis_facts(analysis),
        lambda: analysis_views.analysis_lines(analysis),
    )


def decompose(input: list[str], **options: Any) -> Reply:
    found = api.decompose(input, **options)
    return Reply(
        lambda: group_views.decomposition_facts(found),
        lambda: group_views.decomposition_lines(found, shutil.get_terminal_size().columns),
    )


def wirings(input: Sequence[str] = (), **options: Any) -> Reply:
    try:
        found = api.wirings(list(input) or None, **options)
    except NoNetwork as failure:
        options.pop("most", None)
        return _failure(failure, _problem(input, None, options)[1])
    return Reply(lambda: wiring_facts(found), lambda: wiring_lines(found))


def rule(name: str, input: Sequence[str] = (), output: str | None = None, **options: Any) -> Reply:
    from amopt.analysis.compliance import broken_limits
    from amopt.synthesis.design import with_groups
    from amopt.synthesis.rules import apply_rule, check_rule_options

    check_rule_options(options)
    model, problem = _problem(input, output, options)
    try:
        with model.running():
            network = apply_rule(name, problem := with_groups(problem))
    except NoNetwork as failure:
        return _failure(failure, problem)
    if output:
        network.save(output)
    check, broken = api.verify(network), broken_limits(network, problem)
    note = [f"it does not honour `{option}`" for option in broken]
    return Reply(
        lambda: design_views.verification_facts(check) | {"broken": broken, "output": output},
        lambda: design_views.verification_lines(check) + note,
    )


def compare(inputs: Sequence[str] = (), **options: Any) -> Reply:
    study = compare_studies(inputs if len(inputs) > 1 else next(iter(inputs), None), **options)
    profile = study.profiles if "model" in study.rows[0] else []
    return Reply(
        lambda: {"rows": study.rows} | ({"profiles": profile} if profile else {}),
        lambda: study_lines(study.rows, study.title) + profile_lines(profile),
    )


def frontier(input: Sequence[str] = (), **options: Any) -> Reply:
    from amopt.studies.frontier import frontier

    try:
        study = frontier(list(input) or None, **options)
    except NoNetwork as failure:
        own = {
            name: value
            for name, value in options.items()
            if name in keywords.DesignKeywords.__annotations__
        }
        return _failure(failure, _problem(input, None, own)[1])
    return Reply(lambda: {"rows": study.rows}, lambda: frontier_lines(study.rows, study.title))


def sweep(
    input: Sequence[str] = (), output: str | None = None, vary: Sequence[str] = (), **options: Any
) -> Reply:
    from amopt.studies.sweeps import parse_axes, run_sweep

    study = run_sweep(Model.of(list(input) or None, **options), parse_axes(vary), output)
    return Reply(lambda: {"rows": study.rows}, lambda: study_lines(study.rows, study.title))


def report(net: str, output: str, **options: Any) -> Reply:
    api.report(net, output, **options)
    return Reply(lambda: {"output": output}, lambda: [f"wrote {output}"])


def export(net: str, output: str, **options: Any) -> Reply:
    api.export(net, output, **options)
    return Reply(lambda: {"output": output}, lambda: [f"wrote {output}"])


def examples(folder: str) -> Reply:
    models = [str(path) for path in copy_examples(folder)]
    return Reply(lambda: {"models": models}, lambda: models)


def _problem(
    input: Sequence[str], output: str | None, options: dict[str, Any]
) -> tuple[Model, Problem]:
    model = Model.of(list(input) or None, **options)
    problem = model.problem()
    if output:
        check_output(output, ".npz", model.files)
    return model, problem


def _failure(failure: NoNetwork, problem: Problem) -> Reply:
    return Reply(
        lambda: design_views.failure_facts(failure),
        lambda: design_views.failure_lines(failure, problem),
        EXIT[failure.status],
    )
