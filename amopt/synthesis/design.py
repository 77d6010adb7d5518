"""Run an objective, and let the verifier say what it achieved."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from amopt.analysis.compliance import broken_limits, guaranteed_margin
from amopt.analysis.verify import verify
from amopt.dynamics.base import ROUNDING
from amopt.errors import NoNetwork, undecided
from amopt.model.network import Network
from amopt.model.problem import Problem
from amopt.model.settings import DecomposeOptions
from amopt.programs.limits.custom import check_constraints
from amopt.programs.point import ZERO_MARGIN
from amopt.programs.program import Program
from amopt.programs.variables import Variables
from amopt.runtime.budget import SEARCH_SECONDS, Budget
from amopt.runtime.threads import running
from amopt.solvers.contract import Solution
from amopt.solvers.registry import DEFAULT
from amopt.solvers.session import Session
from amopt.synthesis.hidden.codes import encoder, no_codes
from amopt.synthesis.hidden.count import fewest_hidden
from amopt.synthesis.infeasible.explanation import explained
from amopt.synthesis.infeasible.ways_out import WAYS_OUT
from amopt.synthesis.limiting import limiting
from amopt.synthesis.objectives import OBJECTIVES
from amopt.synthesis.result import Draft, Refuted, Result, Status, Trial
from amopt.synthesis.search.member import first_network
from amopt.words import counted, links, listed

COUNTING_SHARE = 0.55  # of the work, for choosing how many hidden neurons
CODE_SHARES = (0.5, 0.85)  # of the rest, for their codes; the more if recall is the objective
WAY_OUT_SHARE = 0.7  # of the work, for finding the least change; its design gets the rest


@running()
def design(
    problem: Problem,
    watch: Callable[[Program, Solution], None] | None = None,
    explains: bool = True,
    proving: float = math.inf,
) -> Result:
    """The verified result for a problem. Raises Infeasible or Unknown if there is no network.

    `watch` and `proving` are the Session's. Without `explains`, Infeasible has no conflict.
    """
    started, session = (
        time.perf_counter(),
        replace(new_session(problem), watch=watch, proving=proving),
    )
    problem, trials = settled(problem, session)
    try:
        problem, draft = _drafted(problem, session)
    except Refuted as refuted:
        if problem.spec.hidden:
            raise no_codes() from None
        raise (explained(refuted, session) if explains else refuted) from None
    return replace(verified(problem, draft, session, started), trade_off=trials)


def new_session(problem: Problem) -> Session:
    spec, budget = problem.spec, Budget.of(problem.seconds(SEARCH_SECONDS))
    return Session((spec.solver or DEFAULT).lower(), budget, spec.gap)


def settled(problem: Problem, session: Session) -> tuple[Problem, tuple[Trial, ...]]:
    """The problem with its groups, its count of hidden neurons and their codes all chosen."""
    spec = problem.spec
    problem, trials = with_groups(problem, session.notes), tuple[Trial, ...]()
    if spec.hidden == "auto":
        count, trials = fewest_hidden(problem, session.share(COUNTING_SHARE))
        problem = problem.with_hidden(count)
    if spec.constraints:
        check_constraints(spec.constraints, problem.size)
    if spec.hidden and not problem.encoder:
        share = CODE_SHARES[spec.objective == "recall"]
        problem = replace(problem, encoder=encoder(problem, session.share(share)))
    return problem, trials


@running()
def chosen_variables(problem: Problem) -> Variables:
    """Those of the `margin` design; or, if there is no network, all that are allowed."""
    session = new_session(problem)
    problem = settled(problem, session)[0]
    variables, spec = Variables.of(problem), problem.spec
    if spec.way_out or (spec.self_feedback == "auto" and spec.allows_feedback):
        with suppress(NoNetwork):
            if spec.way_out:
                problem = _drafted(problem.changed(objective="feasible"), session)[0]
                variables = Variables.of(problem)
            return first_network(variables, session).variables
    return variables


def verified(problem: Problem, draft: Draft, session: Session, started: float) -> Result:
    """Every figure of a result comes from here. Raises Unknown if the draft stores too little."""
    spec, network, bound, cut_short = (
        problem.spec,
        draft.network,
        draft.bound,
        session.budget.timed_out,
    )
    if broken := broken_limits(network, problem):
        raise RuntimeError(f"the design breaks {listed(broken)}; this is a fault in amopt")
    check = verify(network)
    if not check.stored or check.margin < (spec.min_margin or 0) * (1 - 2 * ZERO_MARGIN):
        raise undecided(cut_short, bound)
    status, bound = judged(check.margin, bound, spec.gap)
    return Result(
        status,
        check.margin,
        bound,
        network,
        session.name,
        time.perf_counter() - started,
        (*_notes(problem, session, cut_short), *_about(network, problem), *draft.notes),
        draft.purity,
        draft.bound_feedback,
        draft.recall,
        limiting=limiting(draft.proof, network) if draft.proof and bound else None,
    )


def judged(margin: float, bound: float | None, gap: float) -> tuple[Status, float | None]:
    """The status, and the bound unless the margin refutes it."""
    if bound is not None and margin >= bound * (1 - ROUNDING):
        # Rounding, or a solver's tolerance, may put the bound a hair under. More refutes it.
        bound = margin if margin <= bound * (1 + 1e-6) else None
    is_met = bound is not None and margin >= (1 - max(gap, ZERO_MARGIN)) * bound
    return "optimal" if is_met else "feasible", bound


def _drafted(problem: Problem, session: Session) -> tuple[Problem, Draft]:
    """The objective's draft, for the problem as it is or as its way out changes it."""
    spec, objective = problem.spec, OBJECTIVES[problem.spec.objective]
    if not spec.way_out:
        return problem, objective(problem, session)
    with suppress(Refuted):
        return problem, objective(problem, session)
    brief = (
        session
        if spec.seconds(SEARCH_SECONDS)
        else replace(session, budget=Budget.of(SEARCH_SECONDS))
    )
    problem, draft, note = WAYS_OUT[spec.way_out](problem, brief.share(WAY_OUT_SHARE))
    if brief.budget.timed_out and brief is not session:
        session.notes.append("the clock ended the search for a way out, so another run may differ")
    with suppress(NoNetwork):  # the search's own network stands in if time has run out
        draft = objective(problem, session)
    network = replace(draft.network, patterns=problem.patterns, spec=problem.spec)
    note += "; that is for these hidden codes" * bool(spec.hidden)
    return problem, draft._replace(network=network, notes=(note, *draft.notes))


def with_groups(problem: Problem, notes: list[str] | None = None) -> Problem:
    """The problem with the groups that a search finds, if it asks for one."""
    spec = problem.spec
    if not (spec.decompose or spec.max_group):
        return problem
    from amopt.decomposition.search import decompose

    seconds = spec.time_limit and spec.time_limit / 2
    found = decompose(
        problem.patterns,
        DecomposeOptions(max_group=spec.max_group, time_limit=seconds, seed=spec.seed),
    )
    if found.cut_short and notes is not None:
        notes.append("the time limit ended the search for groups, so another run may differ")
    return problem.changed(group=found.groups, decompose=False, max_group=None)


def _notes(problem: Problem, session: Session, cut_short: bool) -> list[str]:
    notes = []
    if dropped := problem.one_way.nnz:
        which = links(zip(*problem.one_way.nonzero(), strict=True))
        notes.append(f"symmetry drops {counted(dropped, 'one-way link')}: {which}")
    notes += dict.fromkeys(session.notes)
    if cut_short:
        notes.append("the time limit was reached")
    return notes


def _about(network: Network, problem: Problem) -> Iterator[str]:
    if not network.connections and network.self_feedback and problem.links.nnz:
        yield "no connection is used: the neurons only hold their states, so nothing is recalled"
    if problem.spec.tolerance:
        left = guaranteed_margin(network, problem)
        yield f"the worst errors within the tolerance leave a margin of {left:.3g}"
