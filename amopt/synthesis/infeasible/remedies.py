"""Changes of options that are seen to lift a conflict under all the limits."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import ROUND_DOWN, Context
from typing import Any

import numpy as np

from amopt.errors import InputError, NoNetwork
from amopt.model.problem import Problem
from amopt.model.ranges import BOUNDS
from amopt.model.spec import NO_GROUPS, Spec
from amopt.programs.inequalities import Inequalities
from amopt.programs.limits import LIMITS
from amopt.programs.limits.base import Relaxation
from amopt.programs.variables import Variables
from amopt.solvers.session import Session
from amopt.synthesis.search.limited import raise_margin
from amopt.synthesis.search.member import find_member

RAISED = 100  # how far a bound is raised to see whether it is in the way
TRIAL_SECONDS = 3.0  # for one change, so that a hard one leaves time for the others


def remedies(
    problem: Problem, neurons: tuple[int, ...], patterns: tuple[int, ...], session: Session
) -> dict[str, dict[str, Any]]:
    """Each advice, with the change of options under which those neurons store those patterns."""
    few, found = problem.patterns[list(patterns)], dict[str, dict[str, Any]]()
    for option, value, advice in (*_lower_margin(problem, session), *_relaxations(problem)):
        if any(option in change for change in found.values()) or session.budget.timed_out:
            continue
        with suppress(InputError, NoNetwork):
            change = {option: value} | (NO_GROUPS if option == "group" else {})
            changed = Problem.of(few, Spec.parse(**dict(problem.spec) | change))
            rows = Inequalities.of(Variables.of(changed))
            find_member(rows.take(np.isin(rows.neuron, neurons)), session.within(TRIAL_SECONDS))
            found[advice] = change
    return found


def _lower_margin(problem: Problem, session: Session) -> Iterator[Relaxation]:
    """To one that the whole network is seen to reach."""
    with suppress(NoNetwork):
        if problem.spec.min_margin:
            brief = session.within(2 * TRIAL_SECONDS).at_most(TRIAL_SECONDS / 2)
            rows = Inequalities.of(Variables.of(problem.changed(min_margin=None)))
            best = raise_margin(find_member(rows, brief), brief)[0].margin * rows.variables.unit
            margin = float(Context(6, ROUND_DOWN).create_decimal(best * (1 + 1e-11)))
            yield "min_margin", margin, f"lower `min_margin` to {margin:g} or less"


def _relaxations(problem: Problem) -> Iterator[Relaxation]:
    spec, patterns = problem.spec, problem.patterns
    if spec.self_feedback == "none":
        yield "self_feedback", "auto", "allow self-feedback (`self_feedback` auto)"
    if not spec.bits:
        yield "max_weight", RAISED * spec.weight_bound, "raise `max_weight`"
    for limit in LIMITS:
        yield from limit.relaxations(spec)
    yield from ((name, None, f"relax `{name}`") for name in ("signs", *BOUNDS) if spec.given(name))
    for name in ("template", "shared_bias", "symmetric"):
        if spec.given(name):
            yield name, False, f"drop `{name}`"
    more_bias = "raise `max_bias`" if spec.bias_bound else "allow a bias (`max_bias`)"
    yield "max_bias", RAISED * max(spec.weight_bound, spec.bias_bound), more_bias
    if spec.grid_radius is not None and patterns.shape:
        for radius in range(spec.grid_radius + 1, min(spec.grid_radius + 4, max(patterns.shape))):
            yield "grid_radius", radius, f"raise `grid_radius` to {radius}"
    if spec.mask is not None:
        yield "mask", None, "allow more connections in `mask`"
    if spec.group:
        yield "group", (), "enlarge its `group`"
    if patterns.states == "binary":
        yield "states", "bipolar", "use `states` bipolar"
