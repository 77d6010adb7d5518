"""The objective `balanced`: the largest margin, then the best recall that keeps it."""

import numpy as np

from amopt.analysis.summary import quick_recall
from amopt.model.problem import Problem
from amopt.programs.variables import Variables
from amopt.runtime.budget import TICKS, work_done
from amopt.solvers.session import Session
from amopt.synthesis.convex.margin import GAP_SHARE, SOLVER_TOLERANCE
from amopt.synthesis.objectives.margin import MarginDesign, margin_design
from amopt.synthesis.objectives.recall.probes import JUDGED
from amopt.synthesis.objectives.recall.training import trained
from amopt.synthesis.result import Draft
from amopt.synthesis.search.feasible_set import FeasibleSet
from amopt.synthesis.search.limited import raise_margin
from amopt.synthesis.search.member import first_network, wanted_margin

CLEARLY_BETTER = 0.02  # by which training must win, since self-feedback adds fixed points
# The work of training grows with the neurons: quickly while all of a command fits into 3 s, and
# then slowly, up to the most or to what the margin design took.
NEURONS, WORK, MOST_WORK = (25, 45, 100, 10_000), (0.9, 1.5, 1.5, 150), 4.0
JUDGING = 0.5  # the share of that work which judging one network may take


def balanced(problem: Problem, session: Session) -> Draft:
    spec, variables, started = problem.spec, Variables.of(problem), work_done()
    plain = margin_design(first_network(variables, session), session.share(0.5))
    spent, draft = (work_done() - started) / TICKS, plain.draft()
    if spec.template and not spec.min_margin:  # so few weights have no room at the largest margin
        return draft
    rate = quick_recall(draft.network, spec)
    draft = draft._replace(recall=rate)
    gain = 0 if spec.weight_error else CLEARLY_BETTER  # that option asks for training
    if rate.recall.value + gain >= rate.ceiling.value:
        return draft
    if not draft.network.connections:  # step 3 would have used any that the margin leaves room for
        return draft
    if session.budget.exhausted:
        return draft._replace(notes=(*draft.notes, "`time_limit` left no work to train for recall"))

    work = min(float(np.interp(variables.n, NEURONS, WORK)), max(MOST_WORK, 0.7 * spent))
    if JUDGED[0] * draft.network.system.run_work > JUDGING * work:
        note = "this network is too large to train by default; `objective` recall would"
        return draft._replace(notes=(*draft.notes, note))

    # The Ising form of a symmetric Hopfield network has no place for self-feedback.
    is_ising = spec.symmetric and not spec.graded
    widest = (
        plain
        if is_ising
        else _with_free_feedback(plain, variables, session.at_most(spent / 2 + 0.3))
    )
    kept = wanted_margin(variables) or max(plain.point.margin, _reachable(widest, session.gap))
    feasible = FeasibleSet.around(widest.point, kept, session.at_most(work))
    found = widest._replace(point=trained(feasible).point.on(widest.point.variables)).draft()
    better = quick_recall(found.network, spec)
    if better.recall.value < rate.recall.value + gain:
        return draft
    return found._replace(recall=better, notes=())


def _with_free_feedback(
    plain: MarginDesign, variables: Variables, session: Session
) -> MarginDesign:
    """The largest margin with all the self-feedback that is permitted, unless a proof is lost."""
    start = plain.point.on(variables)
    if len(variables) == len(plain.point.variables) or start.margin < plain.point.margin * (
        1 - 1e-12
    ):
        return plain
    # Self-feedback adds to each of its neuron's margins, so all of it is a good guess.
    start = start.or_better(np.where(variables.is_loop, variables.upper, start.values))
    free = MarginDesign(*raise_margin(start, session, enough=wanted_margin(variables) or np.inf))
    return plain if _is_optimal(plain, session.gap) and not _is_optimal(free, session.gap) else free


def _is_optimal(design: MarginDesign, gap: float) -> bool:
    return bool(design.point.reaches((1 - gap) * design.bound).all())


def _reachable(design: MarginDesign, gap: float) -> float:
    """The margin to keep. One that is inexact anyway leaves the projections a little room."""
    point = design.point
    if point.exact or point.margin >= design.bound * (1 - SOLVER_TOLERANCE):
        return point.margin
    return min(point.margin, (1 - GAP_SHARE * gap) * design.bound)
