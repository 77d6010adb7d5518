"""Douglas–Rachford splitting (ADMM in graph form) for the programs of dense networks.

One half clips the weights to their bounds and the fields to their sides. The other projects onto
fields = weights · states, which is the same matrix product for every neuron. That projection is
exact, so correlated patterns do not slow the method down, as they do a gradient method.
"""

from typing import Any

import numpy as np

from amopt.programs.limits.l1_budget import L1Budget
from amopt.programs.program import Program
from amopt.runtime.budget import Budget, product_work, spend
from amopt.runtime.threads import matmul
from amopt.solvers.native.halpern import rebalancing
from amopt.solvers.native.shrinkage import Shrinkage
from amopt.typedefs import Array

RELAXATION = 1.7
RANGE = (1e-4, 1e6)  # of a penalty


class Splitting:
    """For the least norm, or for the largest margin over all parts.

    `penalty` is that of the augmented Lagrangian, beside a curvature of 1. `field_weight` is what a
    field counts beside a weight in the projection, times the number of neurons. An `exact` one
    works in double precision. Rows in which a neuron hears another state of its own get no dual.
    """

    def __init__(self, program: Program, penalty: float, field_weight: float, exact: bool = False):
        rows, variables = program.rows, program.rows.variables
        self.program, self.weight = program, field_weight / variables.n
        self.type: Any = np.float64 if exact else np.float32
        self.covered = np.flatnonzero(rows.own == rows.states[rows.state, rows.neuron])
        has_rows = np.bincount(rows.part, minlength=program.parts) > 0
        self.neurons = np.flatnonzero(has_rows[variables.part])
        self.lines = slice(None) if has_rows.all() else self.neurons
        self.size = len(self.neurons), variables.width
        self.tied = len(variables) < len(variables.variable)
        is_paired = self.tied and variables.copies.max() == 2
        self.mates = _mates(variables.slots[self.lines], len(variables)) if is_paired else None
        used, state = np.unique(rows.state[self.covered], return_inverse=True)
        # A multilevel neuron's field may have two rows, so those get a layer for each end.
        self.has_spacings = len(variables.spacings) > 0
        layer = (rows.sign[self.covered] < 0) & self.has_spacings
        line = np.searchsorted(self.neurons, rows.neuron[self.covered])
        self.shape = (1 + self.has_spacings, len(self.neurons), len(used))
        self.cells = np.ravel_multi_index((layer, line, state), self.shape)
        states = rows.states[used]
        if len(states) <= states.shape[1]:
            lift = np.linalg.solve(states @ states.T + np.eye(len(states)) / self.weight, states)
        else:
            lift = np.linalg.solve(
                states.T @ states + np.eye(states.shape[1]) / self.weight, states.T
            ).T
        self.lift, self.inputs = lift.astype(self.type), states.T.astype(self.type, order="C")
        # With few states, the fields' share of a correction is a smaller product of its own.
        self.echo = (lift @ states.T).astype(self.type) if len(states) < states.shape[1] else None
        spend(
            3e-4
            + product_work(3 * states.size * min(states.shape))
            + 2e-8 * (len(variables.variable) + len(rows))
        )

        self.curvature = (
            1.0 if program.maximizes_margin else float(program.curvature[0] / variables.copies[0])
        )
        self.lower, self.upper = self._table(program.lower), self._table(program.upper)
        self.sign, self.price = (
            self._by_cell(rows.sign),
            self._by_cell(program.price / self.curvature),
        )
        self.level, self.margin = self._by_cell(program.row_lower), 0.0
        self.target = np.zeros(self.size, self.type)
        self.state: tuple[Array, Array] = (
            np.zeros_like(self.target),
            np.zeros(self.shape[1:], self.type),
        )
        self.has_target, self.anchor = False, [np.zeros(1, self.type)] * 4
        self.shrinkage = None
        for limit in (limit for limit in program.limits if isinstance(limit, L1Budget)):
            prices, taxes = (
                self._table(limit.prices.sum(axis=0)),
                np.zeros((len(self.neurons), 1), self.type),
            )
            self.shrinkage = Shrinkage(prices, self.lower, self.upper, limit.most, taxes)
        if self.has_spacings:
            self.terms = self.sign * self._by_cell(rows.spacing_terms)
            self.spacing: Array = np.zeros(len(self.neurons), self.type)
        self._set_penalty(np.full((len(self.neurons), 1), penalty, self.type))

    def advance(
        self, steps: int, budget: Budget, cost: Array, row_lower: Array
    ) -> tuple[Array, Array]:
        """Values and duals after that many more over-relaxed steps."""
        self.aim(cost, row_lower)
        for _ in range(steps):
            for part, move in zip(self.state, self.moves(), strict=True):
                move *= self.type(RELAXATION)
                part += move
            if budget.timed_out:
                break
        self._clip()
        return self.answer()

    def aim(self, cost: Array, row_lower: Array) -> None:
        """Take another linear cost and other rows' bounds. What was learnt of the duals still
        holds.
        """
        self.level, (weights, fields) = self._by_cell(row_lower), self.state
        if self.has_target or cost.any():
            target = self._table(-cost / self.program.curvature)
            shift, self.target, self.has_target = target - self.target, target, True
            weights += shift
            fields += matmul(shift, self.inputs)
            if self.has_spacings:
                self.spacing += shift[:, -1]

    def moves(self) -> tuple[Array, Array]:
        (old_weights, old_fields), weights = self.state, self._clip()
        spend(product_work(self.type().itemsize * old_fields.size * self.size[1] / 3))
        move = weights - old_weights
        miss = matmul(weights + move, self.inputs)
        np.subtract(old_fields, miss, out=miss)
        miss += self.lifted
        miss += self.lifted
        correction = matmul(miss, self.lift)
        move += correction
        fields = matmul(correction, self.inputs) if self.echo is None else matmul(miss, self.echo)
        fields -= miss
        fields += self.lifted
        return move, fields

    def length(self, moves: tuple[Array, Array]) -> float:
        return float(np.sqrt((self.penalty * self._squares(*moves)).sum()))

    def answer(self) -> tuple[Array, Array]:
        program, weights = self.program, self.clipped
        duals = np.zeros(len(program.rows))
        duals[self.covered] = (
            self.curvature * self.weight * (self.penalty * self.push).take(self.cells)
        )
        if self.shrinkage:
            taxes = np.zeros(program.rows.variables.n)
            taxes[self.lines] = self.curvature * (self.shrinkage.taxes / self.doubt)[:, 0]
            duals = np.append(duals, taxes)
        if self.has_spacings:
            weights = np.column_stack([weights[:, :-1], self.spacing])
        values = np.divide(self._sums(weights), program.rows.variables.copies, dtype=float)
        return values.clip(program.lower, program.upper, out=values), duals

    def restart(self) -> None:
        (weights, fields), penalty = self.state, self.penalty
        now = [
            self.clipped,
            fields + self.lifted,
            penalty * (weights - self.clipped),
            penalty * self.lifted,
        ]
        gone = [new - old for new, old in zip(now, self.anchor, strict=True)]
        primal, dual = self._squares(*gone[:2]), self._squares(*gone[2:]) / penalty**2
        if self.program.maximizes_margin:
            primal, dual = primal.sum(), dual.sum()
        # In a least norm near the largest margin, the few neurons that bind have far larger duals.
        self._set_penalty((penalty * rebalancing(primal, dual)).clip(*RANGE).astype(self.type))
        self.anchor, self.state = (
            now,
            (now[0] + now[2] / self.penalty, now[1] - now[3] / self.penalty),
        )

    def _clip(self) -> Array:
        """The first half: the weights that it gives, and by how much it pushes and lifts the
        fields.
        """
        weights, fields = self.state
        spend(
            3e-5
            + self.type().itemsize
            * ((1.5e-9 if self.tied else 6e-10) * weights.size + 6e-10 * self.sign.size)
        )
        weights = weights * self.trust
        if self.has_target:
            weights += self.target * self.doubt
        if self.mates is not None:
            weights += weights.take(self.mates)
        elif self.tied:
            weights = self._table(self._sums(weights))
        weights = self.shrinkage(weights) if self.shrinkage else weights
        self.clipped = np.minimum(
            np.maximum(weights, self.lower, out=weights), self.upper, out=weights
        )
        short = self.sign * fields
        np.subtract(self.level, short, out=short)
        if self.has_spacings:
            short = self._respaced(short)
        if self.program.maximizes_margin:
            short += self._margin(short)
        self.push = np.minimum(np.maximum(short, 0, out=short), self.most, out=short)
        self.lifted = (
            (self.sign * self.push).sum(axis=0)
            if self.has_spacings
            else self.sign[0] * self.push[0]
        )
        return self.clipped

    def _margin(self, short: Array) -> Any:
        """The margin at which the duals add up to 1, by Newton's method from the last one."""
        total, short = (
            1 / (float(self.penalty[0, 0]) * self.weight),
            short.ravel() if len(self.cells) == short.size else short.take(self.cells),
        )
        for _ in range(50):
            pushed = short[short > -self.margin]
            last = self.margin
            self.margin = (
                (total - pushed.sum(dtype=float)) / len(pushed)
                if len(pushed)
                else total / len(short) - short.max()
            )
            if abs(self.margin - last) * max(len(pushed), 1) <= 1e-5 * total:
                break
        return self.type(self.margin)

    def _respaced(self, short: Array) -> Array:
        """What the rows lack once each spacing has taken a Newton step to its best value.

        A spacing is no part of the graph: it is chosen along with its neuron's clipped fields.
        """
        spend(8e-5 + 6e-9 * short.size)
        weight, terms = self.penalty[:, 0] * self.weight, self.terms
        lack = short - terms * self.spacing[:, None]
        push = lack.clip(0, self.most)
        slope = self.spacing - self.target[:, -1] - weight * np.einsum("lns,lns->n", push, terms)
        bend = 1 + weight * np.einsum("lns,lns->n", terms * (push == lack), terms)
        # An interval must be wide enough for the margins at both its ends.
        has_both = (self.sign[0] != 0) & (self.sign[1] != 0)
        least = ((self.level[0] + self.level[1]) * has_both).max(axis=1).clip(min=0)
        least /= self.program.rows.variables.spacing_unit
        self.spacing = (self.spacing - slope / bend).clip(least, self.upper[:, -1])
        return short - terms * self.spacing[:, None]

    def _set_penalty(self, penalty: Array) -> None:
        """A weight is a mean of its copies' states, by `trust`, and their targets, by `doubt`."""
        self.penalty, self.most = penalty, self.price / (penalty * self.weight)
        total = penalty + (not self.program.maximizes_margin)
        if self.tied:
            total = self._table(self._sums(np.broadcast_to(total, self.size)))
            total[total == 0] = 1
        if self.mates is not None:
            total[self.mates == np.arange(total.size).reshape(total.shape)] *= 2
        self.trust, self.doubt = penalty / total, 1 / total

    def _squares(self, weights: Array, fields: Array) -> Array:
        """For each neuron."""
        squares = np.einsum("nk,nk->n", weights, weights) + self.weight * np.einsum(
            "ns,ns->n", fields, fields
        )
        return squares[:, None]

    def _table(self, values: Array) -> Array:
        return self.program.rows.variables.dense(values.astype(self.type))[self.lines]

    def _sums(self, table: Array) -> Array:
        """For each variable, the sum of its copies."""
        variables = self.program.rows.variables
        if len(table) < variables.n:
            own, table = table, np.zeros((variables.n, variables.width), self.type)
            table[self.lines] = own
        return variables.summed(table)

    def _by_cell(self, numbers: Array) -> Array:
        table = np.zeros(self.shape, self.type)
        table.ravel()[self.cells] = numbers[self.covered]
        return table


def _mates(slots: Array, count: int) -> Array:
    """Where no variable has over two copies: for each entry, the other one's place, or its own."""
    places = np.arange(slots.size).reshape(slots.shape)
    sums, copies = np.bincount(slots.ravel(), places.ravel(), count + 1), np.bincount(slots.ravel())
    return np.where((copies[slots] == 2) & (slots < count), sums[slots] - places, places).astype(
        int
    )
