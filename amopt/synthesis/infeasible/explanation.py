"""Why no network exists, in the user's terms, and what would change that."""

from contextlib import suppress

import numpy as np

from amopt.errors import Conflict, Infeasible, NoNetwork
from amopt.model.ranges import BOUNDS
from amopt.model.structure import inputs_of
from amopt.programs.inequalities import Inequalities
from amopt.programs.limits import LIMITS
from amopt.programs.point import Point
from amopt.programs.variables import Variables
from amopt.runtime.budget import SEARCH_SECONDS
from amopt.solvers.session import Session
from amopt.synthesis.convex.margin import maximize_margin
from amopt.synthesis.convex.self_feedback import store
from amopt.synthesis.infeasible.conflict import Prover, limits_conflict
from amopt.synthesis.infeasible.remedies import remedies
from amopt.synthesis.result import Refuted
from amopt.synthesis.search.member import find_member
from amopt.words import counted, listed

NAMED = (*(name for limit in LIMITS for name in limit.options), "signs", *BOUNDS)
MILP_SECONDS = 5.0  # for shrinking a conflict with MILPs, unless the user sets a time limit


def explained(refuted: Refuted, session: Session) -> Infeasible:
    """The same verdict with a minimal conflict, and the remedies that lift it."""
    problem = refuted.rows.variables.problem
    rows, spec = Inequalities.of(Variables.of(problem)), problem.spec
    seconds = spec.time_limit or (MILP_SECONDS if spec.combinatorial else SEARCH_SECONDS)
    session = Session(budget=session.budget.unmetered())
    limits = listed(f"`{name}`" for name in NAMED if spec.given(name))
    if limits_conflict(rows, session.within(seconds)):
        reason = f"the limits leave no network at all, whatever the patterns: see {limits}"
        return Infeasible(f"{reason}.", 0.0, Conflict((), (), reason, ()))

    prover = Prover(session.within(seconds))
    proof = prover.minimal(rows, refuted.rows)
    minimal = prover.complete and not prover.session.budget.timed_out
    neurons = tuple(np.unique(proof.neuron).tolist())
    patterns = tuple(problem.task.pattern[np.unique(proof.state)].tolist())
    labels = [problem.patterns.label(pattern) for pattern in patterns]
    whole = rows.take(np.isin(rows.neuron, neurons) & np.isin(rows.state, proof.state))
    reason = _reason(
        whole,
        limits,
        Session().within(min(session.budget.seconds_left + 1, MILP_SECONDS)),
    )
    changes = remedies(problem, neurons, patterns, session.within(2 * seconds))
    advice = (
        *changes,
        f"leave out {listed(labels, 'or') if len(labels) < 4 else 'one of these patterns'}",
    )
    others = len(np.unique(refuted.rows.on(rows.variables).part)) - 1
    conflict = Conflict(neurons, patterns, reason, advice, minimal, others, tuple(changes.values()))
    return Infeasible(f"{reason}. To lift this, {listed(advice, 'or')}.", refuted.bound, conflict)


def _reason(rows: Inequalities, limits: str, session: Session) -> str:
    problem, neurons = rows.variables.problem, np.unique(rows.neuron).tolist()
    given, patterns = problem.patterns, problem.task.pattern[np.unique(rows.state)].tolist()
    labels = [given.label(pattern) for pattern in patterns]
    if len(patterns) == 2 and (given.on[patterns[0]] == given.on[patterns[1]]).all():
        return f"{labels[0]} and {labels[1]} are the same state, and lead to different ones"
    who = given.place(neurons[0]) + ("," if given.shape else "")
    if len(neurons) > 1:
        who = f"neurons {listed(neurons)}, whose weights are tied,"
    try:
        real = store(rows, False, session.budget)
        return f"{who} cannot store {listed(labels)}{_obstacle(real, limits, session)}"
    except NoNetwork as failure:
        if len(neurons) > 1 or not isinstance(failure, Refuted):
            return f"{who} cannot store {listed(labels)} together"
    inputs = inputs_of(problem.live_links, neurons[0])
    heard = given.on[patterns][:, inputs]
    if len(patterns) == 2 and (heard[0] == heard[1]).all():
        where = "on all other neurons" if len(inputs) == given.n - 1 else "in its neighbourhood"
        why = f"they are the same {where}" if len(inputs) else "it listens to no other neuron"
        return f"{who} cannot tell {labels[0]} from {labels[1]}: {why}"
    if len(patterns) == 1:
        return f"{who} cannot store {labels[0]}: no weight or bias can move its field that way"
    return (
        f"{who} cannot store {listed(labels)} together: no weighting of its "
        f"{counted(len(inputs), 'input')} gives the right {'level' if given.top > 1 else 'sign'} "
        "in all of them"
    )


def _obstacle(real: Point, limits: str, session: Session) -> str:
    """What is in the way of patterns that weights of any size could store."""
    spec, text = real.variables.problem.spec, f" under {limits}" if limits else ""
    with suppress(NoNetwork):
        if spec.min_margin:
            lenient = real.variables.problem.changed(min_margin=None)
            find_member(real.rows.on(Variables.of(lenient)), session)
            text = f" with a margin of {spec.min_margin:g}{text}"
    wanted = (spec.min_margin or 0) / real.variables.unit
    is_rounding = spec.discrete and spec.max_fan_in is None
    if is_rounding and maximize_margin(real, session)[0].reaches(wanted).all():
        return f"{text}; real weights could, so only integrality is in the way"
    return text
