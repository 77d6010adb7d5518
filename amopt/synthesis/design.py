"""Run an objective, and let the verifier say what it achieved."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from amopt.analysis.verify import verify
from amopt.core.compliance import broken_limits, guaranteed_margin
from amopt.core.errors import Infeasible, InputError, NoNetwork, undecided
from amopt.core.network import ROUNDING, Network
from amopt.core.problem import Problem
from amopt.core.progress import SEARCH_SECONDS, Deadline
from amopt.core.settings import DecomposeOptions
from amopt.core.words import counted, links, listed
from amopt.programs.limits import as_list
from amopt.programs.program import Program
from amopt.solvers.contract import Budget, Solution
from amopt.solvers.registry import DEFAULT
from amopt.solvers.session import Session
from amopt.synthesis import margin, training
from amopt.synthesis.point import ZERO_MARGIN
from amopt.synthesis.result import Draft, Result
from amopt.synthesis.sparsest import sparsest
from amopt.synthesis.spurious import spurious
from amopt.synthesis.ways_out import WAYS_OUT

OBJECTIVES: dict[str, Callable[[Problem, Session], Draft]] = {
    "margin": margin.margin,
    "feasible": margin.feasible,
    "spurious": spurious,
    "recall": training.recall,
    "sparsest": sparsest,
}


def design(
    problem: Problem,
    watch: Callable[[Program, Solution], None] | None = None,
    explains: bool = True,
) -> Result:
    """The verified result for a problem. Raises Infeasible or Unknown if there is no network.

    `watch` sees each answer of the solver. Without `explains`, Infeasible has no conflict.
    """
    spec, started = problem.spec, time.perf_counter()
    seconds = spec.seconds(SEARCH_SECONDS)
    budget = Budget(Deadline.after(seconds), spec.jobs, spec.gap, explains=explains)
    session = Session((spec.solver or DEFAULT).lower(), budget, watch=watch)
    problem = with_groups(problem, budget.deadline.left / 2)
    _check_constraints(problem)
    problem, (network, bound, notes, purity, rate) = _drafted(problem, session)

    if broken := broken_limits(network, problem):
        raise RuntimeError(f"the design breaks {listed(broken)}; this is a fault in amopt")
    check = verify(network)
    if not check.stored or check.margin < (spec.min_margin or 0) * (1 - 2 * ZERO_MARGIN):
        raise undecided(budget.deadline.passed, bound)
    if bound is not None and check.margin >= bound * (1 - ROUNDING):
        # Rounding, or a solver's tolerance, may put the bound a hair under. More refutes it.
        bound = check.margin if check.margin <= bound * (1 + 1e-6) else None
    optimal = bound is not None and check.margin >= (1 - max(spec.gap, ZERO_MARGIN)) * bound
    return Result(
        "optimal" if optimal else "feasible",
        check.margin,
        bound,
        network,
        session.name,
        time.perf_counter() - started,
        (*_notes(problem, session), *_about(network, problem), *notes),
        purity,
        rate,
    )


def _drafted(problem: Problem, session: Session) -> tuple[Problem, Draft]:
    """The objective's draft, for the problem as it is or as its way out changes it."""
    spec, objective = problem.spec, OBJECTIVES[problem.spec.objective]
    if not spec.way_out:
        return problem, objective(problem, session)
    with suppress(Infeasible):
        return problem, objective(problem, session.unexplained())
    seconds = 0.7 * min(session.budget.deadline.left, spec.time_limit or SEARCH_SECONDS)
    problem, draft, note = WAYS_OUT[spec.way_out](problem, session.within(seconds))
    with suppress(NoNetwork):  # the search's own network stands in if time has run out
        draft = objective(problem, session)
    network = replace(draft.network, patterns=problem.patterns, spec=problem.spec)
    return problem, draft._replace(network=network, notes=(note, *draft.notes))


def _check_constraints(problem: Problem) -> None:
    if function := problem.spec.constraints:
        import cvxpy as cp

        n = problem.patterns.n
        for rule in as_list(function(cp.Variable((n, n)), cp.Variable(n))):
            if not isinstance(rule, cp.Constraint) or not rule.is_dcp():
                raise InputError(f"`constraints` must give convex cvxpy constraints, not {rule}")
            if any(v.attributes["boolean"] or v.attributes["integer"] for v in rule.variables()):
                raise InputError(
                    "`constraints` must be convex, so they take no Boolean or integer variables; "
                    "`integer`, `levels` and `max_fan_in` are the discrete limits"
                )


def with_groups(problem: Problem, seconds: float = math.inf) -> Problem:
    """The problem with the groups that a search finds, if it asks for one."""
    spec = problem.spec
    if not (spec.decompose or spec.max_group):
        return problem
    from amopt.decomposition.search import decompose

    seconds = min(seconds, spec.time_limit or SEARCH_SECONDS) + 1e-9
    options = DecomposeOptions(max_group=spec.max_group, time_limit=seconds, seed=spec.seed)
    groups = decompose(problem.patterns, options).groups
    return problem.changed(group=groups, decompose=False, max_group=None)


def _notes(problem: Problem, session: Session) -> list[str]:
    notes = []
    if dropped := problem.one_way.nnz:
        which = links(zip(*problem.one_way.nonzero(), strict=True))
        notes.append(f"symmetry drops {counted(dropped, 'one-way link')}: {which}")
    notes += dict.fromkeys(session.notes)
    if session.budget.deadline.passed:
        notes.append("the time limit was reached")
    return notes


def _about(network: Network, problem: Problem) -> Iterator[str]:
    if not network.connections and network.self_feedback and problem.links.nnz:
        yield "no connection is used: the neurons only hold their states, so nothing is recalled"
    if problem.spec.tolerance:
        left = guaranteed_margin(network, problem)
        yield f"the worst errors within the tolerance leave a margin of {left:.3g}"
