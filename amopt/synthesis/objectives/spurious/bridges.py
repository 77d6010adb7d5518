"""As few weights between groups as keep the spurious states away."""

from dataclasses import replace

import numpy as np

from amopt.model.problem import Problem
from amopt.programs.program import Program
from amopt.programs.search_terms import Cuts, Distance
from amopt.runtime.budget import Budget
from amopt.runtime.progress import report
from amopt.synthesis.objectives.spurious.search import Best, Search
from amopt.typedefs import Array

FIRST_BITE = 0.25  # the share of the bridges that is dropped at a time; halved when that fails
SMALL = 0.05  # the size under which reweighted L1 counts a bridge as nearly gone
INERTIA = 0.05  # the price of moving any other weight


def fewest_bridges(
    problem: Problem, search: Search, best: Best, budget: Budget
) -> tuple[Search, Best]:
    """Take out weights between the groups for as long as no spurious state comes back."""
    needed, bite = set[tuple[int, int]](), FIRST_BITE
    while not budget.exhausted:
        bridges = search.feasible.variables.outside(problem.links)
        best = _sparser(search, best, bridges, budget.share(1 / 8))
        unused = bridges & (abs(best.point.values) <= 1e-9)
        search, best = _restricted(search, best, ~unused) or (search, best)

        variables, size = search.feasible.variables, abs(best.point.values)
        entry = np.unique(variables.variable, return_index=True)[1]
        names = list(zip(variables.neuron[entry], variables.source[entry], strict=True))
        used = np.flatnonzero(variables.outside(problem.links) & (size > 1e-9))
        report(f"removing weights between groups: {len(used)} left")
        spare = [k for k in used[np.argsort(size[used], kind="stable")] if names[k] not in needed]
        if not (drop := spare[: max(1, int(bite * len(spare)))]):
            break
        if trial := _restricted(search, best, ~np.isin(np.arange(len(size)), drop)):
            found = trial[0].descend(
                trial[1].point.values, 1, (best.score.spurious.value, 1.0), budget
            )
        if trial and found.score.rank[:2] <= best.score.rank[:2]:
            search, best = trial[0], found
        elif len(drop) > 1:
            bite /= 2
        else:
            needed.add(names[drop[0]])
    return search, search.fewest(best, budget)


def _sparser(search: Search, best: Best, bridges: Array, budget: Budget) -> Best:
    """Least reweighted Σ |bridge|, which drives most of them to zero."""
    rows, values = best.point.rows, best.point.values
    size = Distance(np.zeros(len(values)), bridges / (abs(values) + SMALL))
    stay = Distance(values, np.where(bridges, 0, INERTIA))
    margin = min(search.feasible.min_margin * 1.001, best.point.margin)

    def solve(cuts: Cuts) -> Array:
        program = Program.over(rows, "shrinking weights between groups", margin)
        return search.solved(program.extended(cuts, size, stay), values)

    tolerant = best._replace(score=replace(best.score, cycling=1.0))
    found = search.polished(tolerant, solve, budget)
    return best if found is tolerant else found


def _restricted(search: Search, best: Best, kept: Array) -> tuple[Search, Best] | None:
    """The search and its best point on fewer variables, unless the margin is then out of reach."""
    if kept.all():
        return search, best
    if not (feasible := search.feasible.restricted(kept, best.point)):
        return None
    return replace(search, feasible=feasible), best._replace(
        point=best.point.on(feasible.variables)
    )
