"""Douglas–Rachford splitting (ADMM in graph form) for least-norm programs of dense networks.

One half clips the weights to their bounds and the fields to their sides. The other projects onto
fields = weights · states, which is the same matrix product for every neuron. That projection is
exact, so correlated patterns do not slow the method down, as they do a gradient method.
"""

import numpy as np

from amopt.programs.program import Program
from amopt.runtime.budget import Budget, product_work, spend
from amopt.runtime.threads import matmul
from amopt.typedefs import Array

F = np.float32
FIELD_WEIGHT = 10.0  # of a field beside a weight in the projection, times the number of neurons
RELAXATION = 1.7


class Splitting:
    """It covers the rows in which a neuron hears its own state; the others get no dual.

    `penalty` is that of the augmented Lagrangian, beside a curvature of 1.
    """

    def __init__(self, program: Program, penalty: float):
        self.penalty = penalty
        rows, variables = program.rows, program.rows.variables
        self.program, self.tied = program, len(variables) < len(variables.variable)
        self.covered = np.flatnonzero(rows.own == rows.states[rows.state, rows.neuron])
        has_rows = np.bincount(rows.part, minlength=program.parts) > 0
        self.neurons = np.flatnonzero(has_rows[variables.part])
        self.slots = variables.slots[self.neurons]
        used, state = np.unique(rows.state[self.covered], return_inverse=True)
        # A multilevel neuron's field may have two rows, so those get a layer for each end.
        self.spacings = variables.spacings[self.neurons] if len(variables.spacings) else None
        layer = (rows.sign[self.covered] < 0) & (self.spacings is not None)
        line = np.searchsorted(self.neurons, rows.neuron[self.covered])
        self.shape = (1 if self.spacings is None else 2, len(self.neurons), len(used))
        self.cells = np.ravel_multi_index((layer, line, state), self.shape)
        states = rows.states[used]
        weight = FIELD_WEIGHT / variables.n
        self.dual_scale = penalty * weight * float((program.curvature / variables.copies).mean())
        if len(states) <= states.shape[1]:
            lift = np.linalg.solve(states @ states.T + np.eye(len(states)) / weight, states)
        else:
            lift = np.linalg.solve(states.T @ states + np.eye(states.shape[1]) / weight, states.T).T
        self.lift, self.inputs = lift.astype(F), states.T.astype(F, order="C")
        spend(
            3e-4
            + product_work(3 * states.size * min(states.shape))
            + 2e-8 * (self.slots.size + len(rows))
        )

        self.lower, self.upper = self._table(program.lower), self._table(program.upper)
        self.sign = self._by_cell(rows.sign)
        self.most = self._by_cell(program.price / self.dual_scale)
        self.target = np.zeros(self.slots.shape, F)
        self.weights, self.fields = np.zeros_like(self.target), np.zeros(self.shape[1:], F)
        if self.spacings is not None:
            self.terms = self.sign * self._by_cell(rows.spacing_terms)
            self.spacing = np.zeros(len(self.neurons), F)

    def advance(
        self, steps: int, budget: Budget, cost: Array, row_lower: Array
    ) -> tuple[Array, Array]:
        """Values and duals after that many more steps."""
        program, level = self.program, self._by_cell(row_lower)
        target = self._table(-cost / program.curvature)
        if (shift := target - self.target).any():  # what was learnt of the duals still holds
            self.weights += shift
            self.fields += matmul(shift, self.inputs)
            self.target = target
            if self.spacings is not None:
                self.spacing += shift[:, -1]
        pull, step_work = (
            target / F(self.penalty),
            product_work(1.5 * self.fields.size * self.slots.shape[1]),
        )
        for count in range(steps + 1):
            spend(
                step_work + 3e-5 + (1.2e-8 if self.tied else 2e-9) * target.size + 2e-9 * level.size
            )
            weights = self.weights + pull
            weights *= F(self.penalty / (1 + self.penalty))
            weights = self._table(self._values(weights)) if self.tied else weights
            np.minimum(np.maximum(weights, self.lower, out=weights), self.upper, out=weights)
            short = level - self.sign * self.fields
            if self.spacings is not None:
                short = self._respaced(short, level, target[:, -1])
            push = np.minimum(np.maximum(short, 0, out=short), self.most, out=short)
            if count == steps or budget.timed_out:
                break
            mirrored, lifted = 2 * weights - self.weights, np.einsum("lns,lns->ns", self.sign, push)
            miss = self.fields + 2 * lifted - matmul(mirrored, self.inputs)
            mirrored += matmul(miss, self.lift)
            self.fields += F(RELAXATION) * (matmul(mirrored, self.inputs) - self.fields - lifted)
            mirrored -= weights
            mirrored *= F(RELAXATION)
            self.weights += mirrored
        duals = np.zeros(len(program.rows))
        duals[self.covered] = self.dual_scale * push.take(self.cells)
        if self.spacings is not None:
            weights[:, -1] = self.spacing
        return self._values(weights).clip(program.lower, program.upper), duals

    def _respaced(self, short: Array, level: Array, target: Array) -> Array:
        """What the rows lack once each spacing has taken a Newton step to its best value.

        A spacing is no part of the graph: it is chosen along with its neuron's clipped fields.
        """
        spend(8e-5 + 6e-9 * short.size)
        weight, terms = F(self.penalty * FIELD_WEIGHT / self.program.rows.variables.n), self.terms
        lack = short - terms * self.spacing[:, None]
        push = lack.clip(0, self.most)
        slope = self.spacing - target - weight * np.einsum("lns,lns->n", push, terms)
        bend = 1 + weight * np.einsum("lns,lns->n", terms * (push == lack), terms)
        # An interval must be wide enough for the margins at both its ends.
        has_both = (self.sign[0] != 0) & (self.sign[1] != 0)
        least = ((level[0] + level[1]) * has_both).max(axis=1).clip(min=0)
        least /= self.program.rows.variables.spacing_unit
        self.spacing = (self.spacing - slope / bend).clip(least, self.upper[:, -1])
        return short - terms * self.spacing[:, None]

    def _table(self, values: Array) -> Array:
        return np.append(values.astype(F), F(0)).take(self.slots)

    def _values(self, table: Array) -> Array:
        copies = self.program.rows.variables.copies
        return np.bincount(self.slots.ravel(), table.ravel(), len(copies) + 1)[:-1] / copies

    def _by_cell(self, numbers: Array) -> Array:
        table = np.zeros(self.shape, F)
        table.ravel()[self.cells] = numbers[self.covered]
        return table
