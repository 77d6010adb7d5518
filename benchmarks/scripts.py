"""What a skilled user would write without amopt: the same steps, straight on the solvers."""

import highspy
import numpy as np


def highspy_loop(patterns, mask):
    """An LP and a QP for each neuron on one reused Highs. Returns the margin and the weights."""
    m, n = patterns.shape
    inputs = np.column_stack([patterns, np.ones(m)])
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("presolve", "off")

    def solve(matrix, floor, limit, cost=None):
        k = matrix.shape[1]
        highs.clearModel()
        highs.addVars(k, -limit, limit)
        terms = (m * k, np.arange(m) * k, np.tile(np.arange(k), m), matrix.ravel())
        highs.addRows(m, np.full(m, floor), np.full(m, np.inf), *terms)
        if cost is None:
            highs.passHessian(k, k, 1, np.arange(k + 1), np.arange(k), np.ones(k))
        else:
            highs.changeColCost(k - 1, cost)
        highs.run()
        return np.array(highs.getSolution().col_value)

    heard = [np.append(np.flatnonzero(mask[i]), n) for i in range(n)]
    margin = np.inf
    for i in range(n):
        matrix = np.column_stack([patterns[:, [i]] * inputs[:, heard[i]], -np.ones(m)])
        margin = min(margin, solve(matrix, 0, np.append(np.ones(len(heard[i])), np.inf), -1)[-1])
    weights = np.zeros((n, n + 1))
    for i in range(n):
        w = solve(patterns[:, [i]] * inputs[:, heard[i]], margin, np.ones(len(heard[i])))
        weights[i, heard[i]] = w / abs(w).max()
    return margin, weights
