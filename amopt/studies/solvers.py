"""One model through each back end."""

import time
from collections.abc import Sequence
from itertools import product

import numpy as np

from amopt.errors import NoNetwork
from amopt.model.network import Network
from amopt.model.problem import Problem
from amopt.model.spec import Spec
from amopt.programs.blocks import blocks
from amopt.programs.program import Program
from amopt.runtime.budget import SEARCH_SECONDS
from amopt.runtime.progress import report
from amopt.solvers.contract import Solution
from amopt.solvers.registry import find, installed_solvers
from amopt.studies.table import Study
from amopt.synthesis.design import design, with_groups
from amopt.typedefs import Row
from amopt.words import counted


def compare_solvers(problems: dict[str, Problem], names: Sequence[str] | None = None) -> Study:
    """A solver's failure or time-out is a row like any other."""
    names = [name.lower() for name in names or installed_solvers()]
    for name in names:  # so that no row pays for an import or for starting a worker
        find(name)
        design(Problem.of(np.eye(8), Spec(solver=name, symmetric=True, objective="margin")))
    problems = {model: with_groups(problem) for model, problem in problems.items()}
    rows, networks = [], []
    for done, (model, name) in enumerate(product(problems, names)):
        report(f"running {name}", done, len(problems) * len(names))
        row, network = _row(problems[model], name)
        rows.append(({"model": model} if len(problems) > 1 else {}) | row)
        networks.append(network)
    title = counted(len(problems), "model") if len(problems) > 1 else str(problems[model].patterns)
    return Study(rows, networks, title)


def _row(problem: Problem, solver: str) -> tuple[Row, Network | None]:
    answers: list[tuple[Program, Solution]] = []
    limited = problem.changed(solver=solver, time_limit=problem.spec.time_limit or SEARCH_SECONDS)
    network, margin, bound, started = None, None, None, time.perf_counter()
    try:
        result = design(limited, watch=lambda *answer: answers.append(answer))
        network, margin, bound = result.network, result.margin, result.bound
        status, note = str(result.status), "; ".join(result.notes)
    except NoNetwork as failure:
        status, note, bound = failure.status, str(failure), failure.bound
    except Exception as error:  # whatever a solver throws must not end the comparison
        status, note = "failed", f"{type(error).__name__}: {error}"
    seconds = time.perf_counter() - started

    started = time.perf_counter()
    for program, _ in answers if solver != "native" else ():
        for _ in blocks(program):
            pass
    build = min(time.perf_counter() - started, seconds)
    misses = [
        -program.slack(solution.values)[solution.stops == "solved"].min(initial=0)
        * program.rows.variables.unit
        for program, solution in answers
        if not program.maximizes_margin
    ]
    on_its_own = not any(np.isin(s.stops, ("failed", "limit")).any() for _, s in answers)
    row = {"solver": solver, "status": status, "margin": margin, "bound": bound}
    return row | {
        "violation": float(max(misses)) + 0.0 if misses and on_its_own else None,
        "build_seconds": build,
        "solve_seconds": seconds - build,
        "solved": status in ("optimal", "infeasible") and on_its_own,
        "note": note,
    }, network
