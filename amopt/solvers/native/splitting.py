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
        self.cells = np.searchsorted(self.neurons, rows.neuron[self.covered]) * len(used) + state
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
        self.weights, self.fields = np.zeros_like(self.target), np.zeros_like(self.sign)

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
        pull, step_work = (
            target / F(self.penalty),
            product_work(1.5 * self.sign.size * self.slots.shape[1]),
        )
        for count in range(steps + 1):
            spend(
                step_work + 3e-5 + (1.2e-8 if self.tied else 2e-9) * target.size + 2e-9 * level.size
            )
            weights = self.weights + pull
            weights *= F(self.penalty / (1 + self.penalty))
            weights = self._table(self._values(weights)) if self.tied else weights
            np.minimum(np.maximum(weights, self.lower, out=weights), self.upper, out=weights)
            push = np.minimum(np.maximum(level - self.sign * self.fields, 0), self.most)
            if count == steps or budget.timed_out:
                break
            mirrored, lifted = 2 * weights - self.weights, self.sign * push
            miss = self.fields + 2 * lifted - matmul(mirrored, self.inputs)
            mirrored += matmul(miss, self.lift)
            self.fields += F(RELAXATION) * (matmul(mirrored, self.inputs) - self.fields - lifted)
            mirrored -= weights
            mirrored *= F(RELAXATION)
            self.weights += mirrored
        duals = np.zeros(len(program.rows))
        duals[self.covered] = self.dual_scale * push.take(self.cells)
        return self._values(weights).clip(program.lower, program.upper), duals

    def _table(self, values: Array) -> Array:
        return np.append(values.astype(F), F(0)).take(self.slots)

    def _values(self, table: Array) -> Array:
        copies = self.program.rows.variables.copies
        return np.bincount(self.slots.ravel(), table.ravel(), len(copies) + 1)[:-1] / copies

    def _by_cell(self, numbers: Array) -> Array:
        table = np.zeros((len(self.neurons), self.inputs.shape[1]), F)
        table.ravel()[self.cells] = numbers[self.covered]
        return table
