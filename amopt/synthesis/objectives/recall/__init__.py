"""The objective `recall`: train through the network's own dynamics, on fresh noisy probes."""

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
    return Draft(best.point.network(), effort=EFFORT)
