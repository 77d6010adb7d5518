"""The objective `spurious`."""

from dataclasses import replace

import numpy as np

from amopt.core.errors import InputError
from amopt.core.patterns import distinct_rows
from amopt.core.problem import Problem
from amopt.core.structure import inputs_of
from amopt.decomposition.joins import joint_states
from amopt.solvers.session import Session
from amopt.synthesis.bridges import fewest_bridges
from amopt.synthesis.faults import Moves, find_faults
from amopt.synthesis.result import Draft, Purity
from amopt.synthesis.spurious_search import Candidate, Search
from amopt.synthesis.starts import starting_points


def spurious(problem: Problem, session: Session) -> Draft:
    spec, deadline = problem.spec, session.budget.deadline
    opened = problem.changed(group=()) if spec.bridges else problem
    # With T_ii ≥ 1 no stable equilibrium has an unsaturated neuron, so corners are all there is.
    start, inner, floor = starting_points(opened, session, no_negative_feedback=spec.graded)
    rng, forced = np.random.default_rng(spec.seed), forced_states(opened)
    network = start.network()
    first = find_faults(network, Moves.none(network.n), rng, count=True)
    counting = first.spurious.exact or network.n <= 64
    search = Search(inner, forced or 0, counting, session, rng)

    share = 0.3 if spec.bridges else 0.65
    best = search.fewest(Candidate(start, first), floor, deadline.within(share * deadline.left))
    if spec.bridges:
        search, best = fewest_bridges(problem, search, best, floor)
    best = search.widest(best, deadline)

    network = best.point.filled().network()
    bridges = (network.weights != 0) > problem.links + np.eye(network.n) if spec.bridges else None
    purity = Purity(
        best.faults.spurious,
        forced,
        best.faults.cycling,
        None if bridges is None else tuple((i, j) for i, j in np.argwhere(bridges).tolist()),
    )
    return Draft(replace(network, patterns=problem.patterns, spec=spec), purity=purity)


def forced_states(problem: Problem) -> int | None:
    """A proved floor on the spurious states: those that look like a pattern to every neuron."""
    patterns, links = problem.patterns, problem.live_links
    groups = {tuple(sorted((i, *inputs_of(links, i)))) for i in range(patterns.n)}
    if len(groups) > 200:
        return None
    try:
        floor = joint_states(patterns, sorted(groups), most=20_000)
    except InputError:
        return None
    if patterns.states == "bipolar" and not problem.spec.bias_bound:  # complements come along
        floor = max(floor, len(distinct_rows(np.vstack([patterns.on, ~patterns.on]))))
    return floor - len(patterns.distinct)
