"""The one change that helps a poor memory most, among a few that are tried."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from amopt.analysis.curves import RecallPoint
from amopt.analysis.summary import quick_recall
from amopt.errors import InputError, NoNetwork
from amopt.model.network import Network
from amopt.model.problem import Problem
from amopt.model.spec import NO_GROUPS, Spec
from amopt.programs.inequalities import Inequalities
from amopt.programs.variables import Variables
from amopt.runtime.threads import running
from amopt.solvers.session import Session
from amopt.synthesis.hidden.codes import encoder
from amopt.synthesis.objectives.margin import KEPT_MARGIN
from amopt.synthesis.objectives.recall.training import trained
from amopt.synthesis.search.feasible_set import FeasibleSet
from amopt.synthesis.search.member import find_member

FAR_BELOW = 0.15  # a nearest-pattern lookup's rate, beyond which there is advice
WORTH_IT = 0.05  # what a change must gain
TRIALS, TRIAL_WORK = 3, 0.12  # the most changes that are tried, and the work of each on 50 neurons
MOST_CELLS = 60_000  # neurons times patterns; beyond this a trial would cost more than the design
EFFORT = 0.5  # of the sample that measures a trial
TRIAL_SECONDS = 3.0  # after which a change counts as untried
RUN_WORK = 4e-3  # the most for one probe of a trial
GRACE = 1.0  # seconds beyond a time limit


class Advice(NamedTuple):
    """Keywords for `design`, and the recall that a short trial with them reached."""

    changes: dict[str, Any]
    recall: RecallPoint


@running()
def advice(network: Network, rate: RecallPoint, spent: float) -> Advice | None:
    """The trials get what a design that took `spent` seconds has left of its time limit."""
    spec = network.spec
    if (
        not spec
        or spec.objective not in ("balanced", "recall")
        or network.patterns.size > MOST_CELLS
    ):
        return None
    if rate.recall.value > rate.ceiling.value - FAR_BELOW:
        return None
    found: list[Advice] = []
    whole = Session().within(max(spec.time_limit - spent, 0) + GRACE if spec.time_limit else np.inf)
    for change in islice(_changes(network, spec), TRIALS):
        change |= {"objective": "recall"} if spec.objective != "recall" else {}
        with suppress(InputError, NoNetwork):
            changed = Problem.of(network.memories, Spec.parse(**dict(spec) | change))
            session = whole.within(TRIAL_SECONDS)
            if not session.budget.timed_out and _is_quick_to_judge(changed):
                tried = _trial(changed, session)
                found += [Advice(change, tried)] * (not session.budget.timed_out)
        if found and found[-1].recall.recall.value > rate.ceiling.value - FAR_BELOW:
            break  # no other change could do much better
    best = max(found, key=lambda tried: tried.recall.recall.value, default=None)
    return best if best and best.recall.recall.value >= rate.recall.value + WORTH_IT else None


def _is_quick_to_judge(problem: Problem) -> bool:
    """The clock cannot stop a batch of runs, and those of a large graded network take long."""
    blank = problem.network(problem.links * 1.0, np.zeros(problem.size))
    return blank.system.run_work <= RUN_WORK


def _trial(problem: Problem, session: Session) -> RecallPoint:
    work = min(TRIAL_WORK * max(1, problem.patterns.n / 50), 5 * TRIAL_WORK)
    if problem.spec.hidden:
        work = min(2 * work * max(1, problem.spec.hidden_count / 40), 10 * TRIAL_WORK)
        return quick_recall(encoder(problem, session.at_most(work)), problem.spec, EFFORT)
    member = find_member(Inequalities.of(Variables.of(problem)), session.at_most(TRIAL_SECONDS / 2))
    kept = problem.spec.min_margin or KEPT_MARGIN * member.margin * member.variables.unit
    feasible = FeasibleSet.around(member, kept / member.variables.unit, session.at_most(work))
    return quick_recall(
        trained(feasible, not problem.spec.min_margin).point.network(), problem.spec, EFFORT
    )


def _changes(network: Network, spec: Spec) -> Iterator[dict[str, Any]]:
    """The likeliest to help come first."""
    count = len(network.memories.distinct)
    if spec.hidden:
        yield {"hidden": max(2 * network.hidden, min(count, 4 * network.hidden))}
        return
    if spec.template:
        yield {"template": False}
    if spec.grid_radius is not None:
        yield {"grid_radius": 2 * spec.grid_radius + 1}
    if spec.max_fan_in is not None:
        yield {"max_fan_in": 2 * spec.max_fan_in + 1}
    if spec.group and not spec.bridges:
        yield {"group": None, **NO_GROUPS}
    yield {"hidden": max(count, network.n // 2), "layered": True}
    if not (spec.graded or spec.neuron_levels):
        cleared = {name: None for name in ("states", "tie") if spec.given(name)}
        yield {"dynamics": "cnn", **cleared}
    if spec.objective != "recall" and (spec.graded or spec.symmetric):  # these pay most for margin
        yield {}
