"""Each objective is a function from a problem and a session to a draft."""

from collections.abc import Callable

from amopt.model.problem import Problem
from amopt.solvers.session import Session
from amopt.synthesis.objectives import balanced, margin, recall, sparsest, spurious
from amopt.synthesis.result import Draft

OBJECTIVES: dict[str, Callable[[Problem, Session], Draft]] = {
    "balanced": balanced.balanced,
    "margin": margin.margin,
    "feasible": margin.feasible,
    "spurious": spurious.spurious,
    "recall": recall.recall,
    "sparsest": sparsest.sparsest,
}
