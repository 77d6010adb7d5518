"""The objective `spurious`."""

from dataclasses import replace

import numpy as np

from amopt.decomposition.joins import joint_states
from amopt.errors import InputError
from amopt.model.problem import Problem
from amopt.model.states import distinct_rows
from amopt.model.structure import inputs_of, off_diagonal
from amopt.programs.variables import Variables
from amopt.solvers.session import Session
from amopt.synthesis.objectives.margin import search_space
from amopt.synthesis.objectives.spurious.bridges import fewest_bridges
from amopt.synthesis.objectives.spurious.search import Search
from amopt.synthesis.result import Draft, SpuriousReport

COUNTED_UP_TO = 64  # neurons for which an exact count is tried again after it has failed once
FEWEST_SHARE = 0.75  # of the work, for the count; the margin gets the rest
BRIDGED_SHARES = (0.3, 0.85)  # the same with `bridges`, and then for taking those out
JOINED_GROUPS, JOIN_ROWS = 200, 20_000  # beyond these, the forced states are not counted


def spurious(problem: Problem, session: Session) -> Draft:
    spec, budget = problem.spec, session.budget
    opened = problem.changed(group=()) if spec.bridges else problem
    variables = Variables.of(opened)
    if spec.graded:  # with T_ii ≥ 1, no stable equilibrium has an unsaturated neuron
        lower = np.where(
            variables.is_loop, variables.lower.clip(0, variables.upper), variables.lower
        )
        variables = replace(variables, lower=lower)
    feasible, forced = search_space(variables, session), forced_states(opened)
    search = Search(feasible, forced or 0, True, np.random.default_rng(spec.seed))
    best = search.judge(feasible.member)
    search = replace(search, counting=best.score.spurious.exact or variables.n <= COUNTED_UP_TO)

    best = search.fewest(best, budget.share(BRIDGED_SHARES[0] if spec.bridges else FEWEST_SHARE))
    if spec.bridges:
        search, best = fewest_bridges(problem, search, best, budget.share(BRIDGED_SHARES[1]))
    best = search.largest_margin(best, budget)

    network, bridges = best.point.network(), None
    if spec.bridges:
        between = off_diagonal(network.weights != 0) > problem.links
        bridges = tuple((i, j) for i, j in np.transpose(between.nonzero()).tolist())
    found = SpuriousReport(best.score.spurious, forced, best.score.cycling, bridges)
    return Draft(replace(network, patterns=problem.patterns, spec=spec), purity=found)


def forced_states(problem: Problem) -> int | None:
    """The spurious states that no design avoids: to every neuron they look like a pattern."""
    patterns, links = problem.patterns, problem.live_links
    groups = {tuple(sorted((i, *inputs_of(links, i)))) for i in range(patterns.n)}
    if problem.spec.hidden:  # through them, a neuron may hear every other
        groups = {tuple(range(patterns.n))}
    if len(groups) > JOINED_GROUPS or patterns.has_steps:
        return None
    try:
        least = joint_states(patterns, sorted(groups), most=JOIN_ROWS)
    except InputError:
        return None
    if patterns.states == "bipolar" and not problem.spec.bias_bound:  # complements come along
        least = max(least, len(distinct_rows(np.vstack([patterns.on, ~patterns.on]))))
    return least - len(patterns.distinct)
