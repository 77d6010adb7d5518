"""The objective `recall`: train through the network's own dynamics, on fresh noisy probes."""

from amopt.analysis.summary import quick_recall
from amopt.model.problem import Problem
from amopt.programs.variables import Variables
from amopt.solvers.session import Session
from amopt.synthesis.objectives.margin import search_space
from amopt.synthesis.objectives.recall.training import trained
from amopt.synthesis.result import Draft

EFFORT = 4.0  # of the sample behind the reported rate, beside that of an ordinary summary


def recall(problem: Problem, session: Session) -> Draft:
    feasible = search_space(Variables.of(problem), session)
    best = trained(feasible, may_lose_margin=not problem.spec.min_margin)
    network = best.point.network()
    return Draft(network, recall=quick_recall(network, problem.spec, EFFORT))
