"""A user's limits that are more than bounds on single weights: one file for each."""

from amopt.programs.limits.base import Limit
from amopt.programs.limits.custom import Custom
from amopt.programs.limits.fan_in import FanIn
from amopt.programs.limits.l1_budget import L1Budget
from amopt.programs.limits.quantization import Quantization
from amopt.programs.limits.tolerance import Tolerance
from amopt.programs.variables import Variables

__all__ = ["LIMITS", "Custom", "Limit", "Quantization", "Tolerance", "limits_of"]

LIMITS: tuple[type[Limit], ...] = (Quantization, FanIn, L1Budget, Tolerance, Custom)


def limits_of(variables: Variables, discrete: bool) -> tuple[Limit, ...]:
    """The convex limits that the problem asks for, or its `discrete` ones."""
    spec = variables.problem.spec
    kinds = (kind for kind in LIMITS if kind.discrete == discrete)
    return tuple(kind(variables) for kind in kinds if any(map(spec.given, kind.options)))
