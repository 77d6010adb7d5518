"""Why no network exists, in the user's terms, and what would change that."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from amopt.core.errors import Conflict, Infeasible, InputError, NoNetwork, undecided
from amopt.core.problem import Problem
from amopt.core.progress import SEARCH_SECONDS, Deadline
from amopt.core.structure import inputs_of
from amopt.core.types import Array
from amopt.core.words import counted, listed
from amopt.programs.inequalities import Inequalities
from amopt.programs.variables import Variables
from amopt.solvers.contract import Budget
from amopt.synthesis.conflict import Demand, minimal_conflict, smallest_part, twins

LIMITS = (
    *("integer", "bits", "levels", "signs", "lower", "upper", "fixed"),
    *("max_fan_in", "l1_budget", "tolerance", "constraints"),
)


def impossible(
    rows: Inequalities,
    failed: Array,
    budget: Budget,
    bound: float = 0.0,
    exact: bool = False,
    proofs: Inequalities | None = None,
) -> NoNetwork:
    """The exception for a design whose parts `failed`.

    A positive `bound` means that the patterns fit, but not with the margin that was asked for.
    `exact` means that the relaxation fits. `proofs` are rows that fail at any scale.
    """
    problem, unit = rows.variables.problem, rows.variables.unit
    wanted = (problem.spec.min_margin or 0.0) if bound else 0.0
    if budget.explains and not problem.spec.time_limit:
        budget = replace(budget, deadline=Deadline.after(SEARCH_SECONDS / (6 if exact else 1)))
    demand = Demand(budget, wanted / unit, limited=proofs is None, exact=exact)
    rows = rows.take(failed[rows.part])
    if proofs is None:
        proofs = rows if exact or budget.deadline.passed else demand.tried(rows)[2]
        if not len(proofs) and problem.spec.tolerance:  # it fits, but by less than can be kept
            return undecided(budget.deadline.passed)
        proofs = proofs if len(proofs) else rows
    if not budget.explains:
        return _clashes(rows, proofs, demand)

    proof = minimal_conflict(rows, smallest_part(proofs), demand)
    minimal = not budget.deadline.passed
    neurons = tuple(np.unique(proof.neuron).tolist())
    patterns = tuple(problem.patterns.distinct[np.unique(proof.state)].tolist())
    reason = _reason(problem, neurons, patterns, wanted, demand)
    remedies = [f"lower `min_margin` to {bound * unit:.6g} or less"] if wanted else []
    remedies += _remedies(rows.variables, neurons, patterns, demand)
    conflict = Conflict(neurons, patterns, reason, tuple(remedies), minimal, int(failed.sum()) - 1)
    return Infeasible(f"{reason}. To lift this, {listed(remedies, 'or')}.", bound * unit, conflict)


class Clashes(Infeasible):
    """Infeasible, with sets of patterns that do not fit together in place of a minimal conflict."""

    sets: tuple[tuple[int, ...], ...] = ()


def _clashes(rows: Inequalities, proofs: Inequalities, demand: Demand) -> Clashes:
    states = [proofs.state[proofs.part == part] for part in np.unique(proofs.part)]
    if (pair := twins(rows)) and demand.proof(pair):
        states.append(pair.state)
    failure, numbers = Clashes("no network exists"), rows.variables.problem.patterns.distinct
    failure.sets = tuple(tuple(numbers[np.unique(clash)]) for clash in states)
    return failure


def _reason(
    problem: Problem,
    neurons: tuple[int, ...],
    patterns: tuple[int, ...],
    wanted: float,
    demand: Demand,
) -> str:
    given = problem.patterns
    labels = [given.label(pattern) for pattern in patterns]
    who = given.place(neurons[0]) + ("," if given.shape else "")
    if len(neurons) > 1:
        who = f"neurons {listed(neurons)}, whose weights are tied,"
    if demand.limited:
        margin = f" with a margin of {wanted:g}" if wanted else ""
        limits = [f"`{name}`" for name in LIMITS if problem.spec.given(name)]
        within = f" under {listed(limits)}" if limits else ""
        only = demand.exact and problem.spec.max_fan_in is None
        why = "; real weights could, so only integrality is in the way" if only else ""
        return f"{who} cannot store {listed(labels)}{margin}{within}{why}"
    if len(neurons) > 1:
        return f"{who} cannot store {listed(labels)} together"
    inputs = inputs_of(problem.live_links, neurons[0])
    heard = given.on[list(patterns)][:, inputs]
    if len(patterns) == 2 and (heard[0] == heard[1]).all():
        where = "on all other neurons" if len(inputs) == given.n - 1 else "in its neighbourhood"
        why = f"they are the same {where}" if len(inputs) else "it listens to no other neuron"
        return f"{who} cannot tell {labels[0]} from {labels[1]}: {why}"
    if len(patterns) == 1:
        return f"{who} cannot store {labels[0]}: no weight or bias can move its field that way"
    return (
        f"{who} cannot store {listed(labels)} together: no weighting of its "
        f"{counted(len(inputs), 'input')} gives the right sign in all of them"
    )


def _remedies(
    variables: Variables,
    neurons: tuple[int, ...],
    patterns: tuple[int, ...],
    demand: Demand,
) -> Iterator[str]:
    """Each relaxation that is seen to lift the conflict."""
    problem = variables.problem
    smaller = replace(problem, patterns=problem.patterns[list(patterns)])
    tried = set()
    for option, value, advice in _relaxations(problem):
        if option in tried or demand.budget.deadline.passed:
            continue
        try:
            relaxed = Variables.of(smaller.changed(**{option: value}))
        except InputError:  # the relaxed network is past the size limit
            continue
        if option != "self_feedback":
            relaxed = relaxed.with_feedback(variables.feedback)
        rows = Inequalities.storage(relaxed)
        if replace(demand, margin=demand.margin * variables.unit / relaxed.unit).is_met(
            rows.take(np.isin(rows.neuron, neurons))
        ):
            tried.add(option)
            yield advice
    labels = [problem.patterns.label(pattern) for pattern in patterns]
    yield f"leave out {listed(labels, 'or') if len(labels) < 4 else 'one of these patterns'}"


def _relaxations(problem: Problem) -> Iterator[tuple[str, Any, str]]:
    spec, patterns = problem.spec, problem.patterns
    if spec.self_feedback == "none":
        yield "self_feedback", "auto", "allow self-feedback (`self_feedback` auto)"
    if spec.self_feedback == "auto":
        yield "self_feedback", "free", "allow more self-feedback (`self_feedback` free)"
    for bits in range(spec.bits + 1, min(spec.bits + 4, 17)) if spec.bits else ():
        yield "bits", bits, f"raise `bits` to {bits}"
    if not spec.bits:
        yield "max_weight", 100 * spec.weight_bound, "raise `max_weight`"
    for name in LIMITS:
        if spec.given(name) and name not in ("integer", "bits"):
            yield name, None, f"relax `{name}`"
    for name in ("template", "shared_bias"):
        if spec.given(name):
            yield name, False, f"drop `{name}`"
    more_bias = "raise `max_bias`" if spec.bias_bound else "allow a bias (`max_bias`)"
    yield "max_bias", 100 * max(spec.weight_bound, spec.bias_bound), more_bias
    if spec.symmetric:
        yield "symmetric", False, "drop `symmetric`"
    if spec.grid_radius is not None and patterns.shape:
        for radius in range(spec.grid_radius + 1, min(spec.grid_radius + 4, max(patterns.shape))):
            yield "grid_radius", radius, f"raise `grid_radius` to {radius}"
    if spec.mask is not None:
        yield "mask", None, "allow more connections in `mask`"
    if spec.group:
        yield "group", (), "enlarge its `group`"
    if patterns.states == "binary":
        yield "states", "bipolar", "use `states` bipolar"
