"""`hidden` auto: few hidden neurons that recall nearly as well as a nearest-pattern lookup."""

import math

import numpy as np

from amopt.analysis.summary import quick_recall
from amopt.model.problem import MAX_CONNECTIONS, Problem
from amopt.programs.variables import Variables
from amopt.solvers.session import Session
from amopt.synthesis.hidden.codes import trained_codes
from amopt.synthesis.result import Trial

NEAR_LOOKUP = 0.045  # five points, less what a sample may be off by
TRIALS = 8  # that share the work
CLOSE = 1.12  # the ratio of two counts between which no further trial is made
AS_GOOD = 0.01  # if no count gets near the lookup, the least one within this of the best is chosen
EFFORT = 4.0  # of the sample that measures a trial


def fewest_hidden(problem: Problem, session: Session) -> tuple[int, tuple[Trial, ...]]:
    """The count, by doubling and then bisection, and the trials behind it."""
    m, n = len(problem.patterns.distinct), problem.patterns.n
    most = min(max(2 * m, n), MAX_CONNECTIONS // (2 * n))
    low = math.ceil(math.log2(m)) - 1 if problem.spec.layered and m > 1 else 0
    count, high, trials = max(low + 1, min(m // 2, n // 2)), None, list[Trial]()
    while len(trials) < TRIALS and not (trials and session.budget.timed_out):
        trials.append(_trial(problem.with_hidden(count), session.share(1 / (TRIALS - len(trials)))))
        if trials[-1].recall >= trials[-1].lookup - NEAR_LOOKUP:
            high = count
        else:
            low = count
        if low >= most or (high and high <= max(CLOSE * low, low + 1)):
            break
        # With a neuron for each pattern there is a better start, so that count is not skipped.
        count = (low + high) // 2 if high else min(2 * low, m if low < m else most)
    if high is None:
        best = max(trial.recall for trial in trials)
        high = min(trial.hidden for trial in trials if trial.recall >= best - AS_GOOD)
        session.notes.append("no short trial came within five points of a nearest-pattern lookup")
    return high, tuple(sorted(trials))


def _trial(problem: Problem, session: Session) -> Trial:
    rng = np.random.default_rng([problem.spec.seed, 4])
    network = trained_codes(Variables.of(problem), session, rng).point.network()
    rate = quick_recall(network, problem.spec, EFFORT)
    return Trial(network.hidden, problem.links.nnz, rate.recall.value, rate.ceiling.value)
