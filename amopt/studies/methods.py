"""The published rules beside amopt's objectives, on one problem."""

import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from amopt.analysis.compliance import broken_limits
from amopt.errors import InputError, NoNetwork
from amopt.model.network import Network
from amopt.model.problem import Problem
from amopt.model.spec import Spec
from amopt.runtime.progress import report
from amopt.studies.measures import MEASURES, measures
from amopt.studies.table import Study
from amopt.synthesis.design import design, with_groups
from amopt.synthesis.objectives import OBJECTIVES
from amopt.synthesis.rules import MULTILEVEL_RULES, RULES, apply_rule, as_held
from amopt.typedefs import Row
from amopt.words import listed

ROW_SECONDS = 5.0  # for a search, unless the user sets a limit
NOT_HARDWARE = {"dynamics", "states", "tolerance"}  # what no masking or rounding can mend


def compare_methods(problem: Problem, names: Sequence[str] | None = None) -> Study:
    """Each method runs on its own dynamics, and all get the same probes.

    A rule that breaks a limit gets a second row, as the hardware would hold it.
    """
    known = [*RULES, *OBJECTIVES]
    usual = [name for name in known if name != "sparsest" or problem.spec.min_margin]
    if problem.spec.neuron_levels:
        usual = [name for name in usual if name not in RULES or name in MULTILEVEL_RULES]
    names = [name.lower() for name in names or usual]
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"`methods` has {listed(unknown)}; choose among {listed(known, most=20)}")
    problem = with_groups(problem)
    results = []
    for done, name in enumerate(names):
        report(f"running {name}", done, len(names))
        own = problem.with_hidden(0) if name in RULES else problem
        row, network = _row(name, partial(apply_rule if name in RULES else _ours, name, own), own)
        results.append((row, network))
        if network and name in RULES and set(broken_limits(network, own)) - NOT_HARDWARE:
            results.append(_row(f"{name} as held", partial(as_held, network, own), own))
    return Study(
        [row for row, _ in results], [network for _, network in results], str(problem.patterns)
    )


def _row(name: str, make: Callable[[], Network], problem: Problem) -> tuple[Row, Network | None]:
    row: Row = {
        "method": name,
        "dynamics": None,
        "states": None,
        **dict.fromkeys(MEASURES),
        "stored": 0,
    }
    started = time.perf_counter()
    try:
        network = make()
    except (NoNetwork, InputError) as failure:
        conflict = getattr(failure, "conflict", None)
        note = f"no network: {conflict.reason if conflict else failure}"
        return row | {"seconds": time.perf_counter() - started, "note": note}, None
    seconds = time.perf_counter() - started
    row |= measures(network, problem.spec, effort=4)
    broken = [
        option
        for option in broken_limits(network, problem.with_hidden(network.hidden))
        if option != "dynamics"
    ]
    if row["margin"] < (problem.spec.min_margin or -np.inf) * (1 - 1e-8):
        broken.append("min_margin")
    note = f"does not honour {listed(f'`{option}`' for option in broken)}" if broken else ""
    return row | {
        "dynamics": network.dynamics,
        "states": f"{network.neuron_levels} levels" if network.neuron_levels else network.states,
        "seconds": seconds,
        "note": note,
    }, network


def _ours(objective: str, problem: Problem) -> Network:
    bridges = problem.spec.bridges and objective == "spurious"
    spec = Spec.parse(**dict(problem.spec) | {"objective": objective, "bridges": bridges})
    limit = spec.seconds(ROW_SECONDS)
    return design(Problem.of(problem.patterns, spec).changed(time_limit=limit)).network
