"""`constraints`: a user's function from cvxpy expressions of weights and bias to constraints."""

from typing import Any

import numpy as np

from amopt.errors import InputError
from amopt.model.structure import as_array
from amopt.programs.builder import Builder
from amopt.programs.inequalities import Inequalities
from amopt.programs.limits.base import Limit
from amopt.runtime.budget import spend
from amopt.typedefs import Array

SLACK = 1e-6  # by which they may be missed, as a share of the bound on the weights


class Custom(Limit):
    options = ("constraints",)

    def write(self, builder: Builder) -> None:
        variables, function = self.variables, self.spec.constraints
        n, leak = variables.n, self.spec.leak

        def constraints(x: Any) -> list[Any]:
            table = variables.expression(x)
            return users_constraints(function, table[:, :n] + leak * np.eye(n), table[:, n])

        builder.custom = constraints

    def violated(self, rows: Inequalities, values: Array) -> Array:
        import cvxpy as cp

        spend(2e-3 + 1e-7 * len(values))
        network = self.variables.network(values)
        weights, bias = cp.Variable(network.weights.shape), cp.Variable(network.size)
        weights.value, bias.value = as_array(network.weights), network.bias
        misses = (
            np.max(rule.violation())
            for rule in users_constraints(self.spec.constraints, weights, bias)
        )
        return np.zeros(int(max(misses, default=0) > SLACK * self.variables.unit), int)


def check_constraints(function: Any, n: int) -> None:
    import cvxpy as cp

    weights, bias = cp.Variable((n, n)), cp.Variable(n)
    for rule in users_constraints(function, weights, bias):
        if not isinstance(rule, cp.Constraint) or not rule.is_dcp():
            raise InputError(f"`constraints` must give convex cvxpy constraints, not {rule}")
        if {variable.id for variable in rule.variables()} - {weights.id, bias.id}:
            raise InputError(
                "`constraints` are checked on the weights and bias alone, so they take no Boolean "
                "or integer variables, nor others of their own; see `levels` and `max_fan_in`"
            )


def users_constraints(function: Any, weights: Any, bias: Any) -> list[Any]:
    constraints = function(weights, bias) if function else []
    return list(constraints) if isinstance(constraints, list | tuple) else [constraints]
