"""Each command calls the Python API, and says how to show what came back."""

import shutil
from collections.abc import Callable
from typing import Any, NamedTuple

from amopt import api
from amopt.analysis.analyze import glance
from amopt.core.errors import NoNetwork
from amopt.io.files import check_output
from amopt.io.models import Model
from amopt.views import analysis as analysis_views
from amopt.views import design as design_views
from amopt.views import recall as recall_views

EXIT = {"infeasible": 3, "unknown": 4}


class Reply(NamedTuple):
    """Only the form that is asked for gets built."""

    facts: Callable[[], dict[str, Any]]
    lines: Callable[[], list[str]]
    code: int = 0


def design(input: str, output: str | None = None, **options: Any) -> Reply:
    from amopt.synthesis.design import design

    model = Model.of(input, **options)
    problem = model.problem()
    if output:
        check_output(output, ".npz", model.files)
    try:
        result = design(problem)
    except NoNetwork as error:
        failure = error
        return Reply(
            lambda: design_views.failure_facts(failure),
            lambda: design_views.failure_lines(failure, str(problem.patterns)),
            EXIT[failure.status],
        )
    if output:
        result.network.save(output)
    saved = [("saved", output or "no; give -o NET.npz to keep the network")]
    seen = glance(result.network, seed=problem.spec.seed)
    rows = saved + analysis_views.glance_rows(seen, result.network)
    facts = analysis_views.glance_facts(seen) | {"output": output}
    return Reply(
        lambda: design_views.result_facts(result) | facts,
        lambda: design_views.result_lines(result, rows),
    )


def verify(net: str, **options: Any) -> Reply:
    check = api.verify(net, **options)
    return Reply(
        lambda: design_views.verification_facts(check),
        lambda: design_views.verification_lines(check),
        0 if check.stored else 1,
    )


def recall(net: str, probes: str, **options: Any) -> Reply:
    ends = api.recall(net, probes, **options)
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
