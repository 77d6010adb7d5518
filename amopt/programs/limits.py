"""A user's limits that are more than bounds: how each is written into a program, and checked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from amopt.core.compliance import SUM_TOLERANCE
from amopt.core.structure import as_array
from amopt.core.types import Array, Sparse
from amopt.programs.inequalities import Inequalities
from amopt.programs.quantizer import Quantizer
from amopt.programs.sheet import Sheet, Terms, diagonal
from amopt.programs.variables import Variables

SAFETY = 1e-5  # the margin that is left under a tolerance, so that solvers' errors cannot take it


@dataclass(frozen=True)
class PerNeuron:
    """A limit on each neuron's inputs: on their number, or else on the sum of their sizes."""

    most: float
    counts: bool

    def write(self, sheet: Sheet) -> None:
        variables = sheet.program.rows.variables
        neurons = np.flatnonzero(np.isin(variables.part, sheet.parts))
        terms = [
            (
                sheet.used if self.counts else sheet.sizes,
                -variables.hears[neurons][:, sheet.variables],
            )
        ]
        sheet.add_rows(
            "fan_in" if self.counts else "l1", variables.part[neurons], terms, -self.most
        )

    def broken(self, rows: Inequalities, values: Array) -> Array:
        totals = rows.variables.hears @ (values != 0 if self.counts else abs(values))
        return rows.variables.part[totals > self.most * (1 + SUM_TOLERANCE / 2)]


@dataclass(frozen=True)
class Tolerance:
    """Storage survives when each weight is off by `amount` plus `share` of itself.

    With `spent`, the error comes out of the margin, so that the largest margin tells whether the
    tolerance can be met at all.
    """

    amount: float
    share: float
    spent: bool = False

    def write(self, sheet: Sheet) -> None:
        program = sheet.program
        hard = np.isinf(program.price)
        rows, variables = program.rows.take(hard), program.rows.variables
        heard, own = self._heard(rows)[:, sheet.variables], self._own(rows)
        loss: Terms = [(sheet.sizes, -self.share * heard)] if self.share else []
        if self.amount and variables.problem.spec.chooses_connections and program.is_discrete:
            loss.append((sheet.used, -self.amount * heard))
        elif not variables.problem.spec.chooses_connections:
            own = own + self.amount * heard.sum(axis=1)
        if self.spent:
            sheet.terms += loss
            sheet.add_constants(own)
        else:
            terms = [(sheet.values, sheet.matrix[hard]), *loss]
            sheet.add_rows("tolerance", rows.part, terms, own + SAFETY)

    def broken(self, rows: Inequalities, values: Array) -> Array:
        exists = values != 0 if rows.variables.problem.spec.chooses_connections else 1.0
        loss = self._heard(rows) @ (self.share * abs(values) + self.amount * exists)
        return rows.part[rows.apply(values) - loss - self._own(rows) < SAFETY / 100]

    def _heard(self, rows: Inequalities) -> Sparse:
        """|x_j| for each weight in each row."""
        sizes = rows.absolute()
        sizes.states[:, -1] = 0  # the bias is exact
        return sizes.matrix()

    def _own(self, rows: Inequalities) -> Array:
        """The error of the 1 in T_ii = 1 + W_ii, which has no variable."""
        variables = rows.variables
        leak = variables.problem.spec.leak
        counted = np.isin(rows.neuron, variables.feedback)
        counted &= not variables.problem.spec.chooses_connections
        return leak * (self.share / variables.unit + self.amount * ~counted)


@dataclass(frozen=True)
class Quantized:
    """Each variable takes a value of its scale."""

    def write(self, sheet: Sheet) -> None:
        variables = sheet.program.rows.variables
        quantizer, unit = Quantizer(variables), variables.unit
        for everyone, scale in quantizer.kinds:
            at = np.flatnonzero(np.isin(sheet.variables, everyone))
            chosen, part = sheet.variables[at], sheet.part[at]
            low, high, now = (
                variables.held(v)[chosen] for v in (variables.lower, variables.upper, sheet.start)
            )
            value = [(sheet.values[at], unit * diagonal(np.ones(len(at))))]
            if step := scale.step:
                top, start = (np.rint((v - low) / step) for v in (high, now))
                steps = sheet.add_columns("steps", part, 0, top, integer=True, start=start)
                terms = [*value, (steps, -step * diagonal(np.ones(len(at))))]
                sheet.add_equations("grid", part, terms, low - variables.leak[chosen])
            elif scale.levels is not None:
                start = (scale.nearest(now)[:, None] == scale.levels).ravel()
                each = np.repeat(part, len(scale.levels))
                picks = sheet.add_columns("level", each, 0, 1, integer=True, start=start)
                ones = sparse.kron(sparse.eye_array(len(at)), np.ones((1, len(scale.levels))))
                sheet.add_equations("one_level", part, [(picks, ones)], np.ones(len(at)))
                terms = [*value, (picks, -ones @ diagonal(np.tile(scale.levels, len(at))))]
                sheet.add_equations("grid", part, terms, -variables.leak[chosen])
        if quantizer.margin_step and len(sheet.margins) and not variables.problem.spec.tolerance:
            one, reach = diagonal(np.ones(len(sheet.parts))), np.ceil(sheet.reach * unit)
            start = np.floor(sheet.program.slack(sheet.start)[sheet.parts] * unit + 1e-6)
            whole = sheet.add_columns(
                "whole", sheet.parts, -reach, reach, integer=True, start=start
            )
            terms = [(sheet.margins, unit * one), (whole, -one)]
            sheet.add_equations("whole", sheet.parts, terms, np.zeros(len(whole)))

    def broken(self, rows: Inequalities, values: Array) -> Array:
        variables = rows.variables
        return variables.part_of[abs(Quantizer(variables).nearest(values) - values) > 1e-12]


@dataclass(frozen=True, eq=False)
class Custom:
    """A user's function from cvxpy expressions of the weights and bias to constraints."""

    function: Callable[[Any, Any], Any]

    def write(self, sheet: Sheet) -> None:
        variables, function = sheet.program.rows.variables, self.function
        n, leak = variables.n, variables.problem.spec.leak
        where = (variables.neuron * (n + 1) + variables.source, variables.variable)
        spread = sparse.csr_array(
            (np.full(len(where[0]), variables.unit), where), shape=(n * (n + 1), len(variables))
        )

        def constraints(x: Any) -> list[Any]:
            both = (spread @ x[: spread.shape[1]]).reshape((n, n + 1), order="C")
            return as_list(function(both[:, :n] + leak * np.eye(n), both[:, n]))

        sheet.custom = constraints

    def broken(self, rows: Inequalities, values: Array) -> Array:
        import cvxpy as cp

        network = rows.variables.network(values)
        weights, bias = cp.Variable((network.n, network.n)), cp.Variable(network.n)
        weights.value, bias.value = as_array(network.weights), network.bias
        misses = (np.max(rule.violation()) for rule in as_list(self.function(weights, bias)))
        return np.zeros(int(max(misses, default=0) > 1e-6 * rows.variables.unit), int)


def as_list(constraints: Any) -> list[Any]:
    return list(constraints) if isinstance(constraints, list | tuple) else [constraints]


Rule = PerNeuron | Tolerance | Quantized | Custom


def convex_limits(variables: Variables) -> tuple[Rule, ...]:
    """What the problem asks beside bounds, as far as a convex program can say it."""
    spec, unit = variables.problem.spec, variables.unit
    limits: list[Rule] = []
    if spec.l1_budget:
        limits.append(PerNeuron(spec.l1_budget / unit, counts=False))
    if spec.tolerance:
        limits.append(Tolerance(spec.allowed_error[0] / unit, spec.allowed_error[1]))
    if spec.constraints:
        limits.append(Custom(spec.constraints))
    return tuple(limits)


def discrete_limits(variables: Variables) -> tuple[Rule, ...]:
    spec = variables.problem.spec
    limits: list[Rule] = [Quantized()] if spec.discrete else []
    if spec.max_fan_in is not None:
        limits.append(PerNeuron(spec.max_fan_in, counts=True))
    return tuple(limits)
