"""The objective `spurious`, and the weights between groups that it may add."""

from dataclasses import replace

import numpy as np

from amopt.core.errors import InputError
from amopt.core.patterns import distinct_rows
from amopt.core.problem import Problem
from amopt.core.progress import Deadline, report
from amopt.core.structure import inputs_of
from amopt.core.types import Array
from amopt.decomposition.joins import joint_states
from amopt.programs import steps
from amopt.programs.inequalities import Inequalities
from amopt.programs.limits import Cuts, Distance
from amopt.programs.program import Program
from amopt.programs.variables import Variables
from amopt.solvers.registry import Session
from amopt.synthesis.cleaning import Candidate, Search
from amopt.synthesis.descent import starting_points
from amopt.synthesis.faults import Moves, find_faults
from amopt.synthesis.point import Point
from amopt.synthesis.result import Draft, Purity


def spurious(problem: Problem, session: Session) -> Draft:
    spec, deadline = problem.spec, session.budget.deadline
    opened = problem.changed(group=()) if spec.bridges else problem
    # With T_ii ≥ 1 no stable equilibrium has an unsaturated neuron, so corners are all there is.
    start, inner, floor = starting_points(opened, session, no_negative_feedback=spec.graded)
    rng, forced = np.random.default_rng(spec.seed), forced_states(opened)
    network = inner.rows.variables.network(start.values)
    first = find_faults(network, Moves.none(network.n), rng, count=True)
    counting = first.spurious.exact or network.n <= 64
    search = Search(inner, forced or 0, counting, session, rng)

    share = 0.3 if spec.bridges else 0.65
    best = search.fewest(Candidate(start, first), floor, deadline.within(share * deadline.left))
    if spec.bridges:
        search, best = _fewest_bridges(problem, search, best, floor)
    best = search.widest(best, deadline)

    network = best.point.rows.variables.network(best.point.filled().values)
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


def _fewest_bridges(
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
