"""As few weights between groups as keep the spurious states away."""

from dataclasses import replace

import numpy as np

from amopt.core.problem import Problem
from amopt.core.progress import Deadline, report
from amopt.core.types import Array
from amopt.programs import steps
from amopt.programs.devices import Cuts, Distance
from amopt.programs.inequalities import Inequalities
from amopt.programs.program import Program
from amopt.programs.variables import Variables
from amopt.synthesis.point import Point
from amopt.synthesis.spurious_search import Candidate, Search


def fewest_bridges(
    problem: Problem, search: Search, best: Candidate, floor: float
) -> tuple[Search, Candidate]:
    """Take out weights between the groups for as long as no spurious state comes back."""
    deadline = search.session.budget.deadline
    deadline = deadline.within(0.85 * deadline.left)
    needed: set[tuple[int, int]] = set()
    bite = 0.25
    while not deadline.passed:
        variables = search.inner.rows.variables
        bridges = _bridges(problem, variables)
        best = _sparser(search, best, bridges, floor, deadline.within(deadline.left / 8))
        size = abs(best.point.values)
        entry = np.unique(variables.variable, return_index=True)[1]
        names = list(zip(variables.neuron[entry], variables.source[entry], strict=True))
        used = [k for k in np.argsort(size, kind="stable") if bridges[k] and size[k] > 1e-9]
        report(f"removing weights between groups: {len(used)} left")
        spare = [k for k in used if names[k] not in needed]
        drop = spare[: max(1, int(bite * len(spare)))]
        kept = ~bridges | (size > 1e-9)
        search, best = _restricted(search, best, kept, floor) or (search, best)
        if not drop:
            break
        kept_too = np.ones(len(kept), bool)
        kept_too[drop] = False
        same = len(search.inner.values) == kept.sum()
        trial = _restricted(search, best, kept_too[kept] if same else kept & kept_too, floor)
        if trial:
            enough = (best.faults.spurious.value, 1.0)
            found = trial[0].heat(trial[1].point, floor, 1, deadline, enough)
        if trial and found.faults.rank[:2] <= best.faults.rank[:2]:
            search, best = trial[0], found
        elif len(drop) > 1:
            bite /= 2
        else:
            needed.add(names[drop[0]])
    return search, search.fewest(best, floor, deadline)


def _bridges(problem: Problem, variables: Variables) -> Array:
    inside = np.column_stack([problem.links + np.eye(variables.n), np.ones(variables.n)])
    return variables.summed(inside) == 0


def _sparser(
    search: Search, best: Candidate, bridges: Array, floor: float, deadline: Deadline
) -> Candidate:
    """Least reweighted Σ |bridge|, which drives most of them to zero."""
    rows, values = search.inner.rows, best.point.values
    size = Distance(np.zeros(len(values)), bridges / (abs(values) + 0.05))
    stay = Distance(values, np.where(bridges, 0, 0.05))

    def solve(cuts: Cuts) -> Point:
        program = Program.over(
            rows, "shrinking weights between groups", min(floor * 1.001, best.point.margin)
        )
        return search.solved(replace(program, limits=(cuts, size, stay)), best.point)

    tolerant = best._replace(faults=best.faults._replace(cycling=1.0))
    found = search.polished(tolerant, solve, deadline)
    return best if found is tolerant else found


def _restricted(
    search: Search, best: Candidate, kept: Array, floor: float
) -> tuple[Search, Candidate] | None:
    """The search and its best point on fewer variables, unless the floor is then out of reach."""
    if kept.all():
        return search, best
    rows = Inequalities.storage(search.inner.rows.variables.only(kept))
    point = Point(rows, best.point.values[kept])
    inner = point.or_better(search.session.solve(steps.largest_margin(rows)).values)
    if inner.margin < floor * (1 - 1e-10):
        return None
    return replace(search, inner=inner), best._replace(point=point)
