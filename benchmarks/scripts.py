"""What a skilled user would write without amopt: the same steps, straight on the solvers."""

import time

import cvxpy as cp
import highspy
import numpy as np
from scipy import sparse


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


def cvxpy_symmetric(patterns, mask, gap):
    """The LP and the QP, each by the fastest solver that reaches the gap.

    Returns the margin, the time of the two winners, and their names.
    """
    m, n = patterns.shape
    i, j = np.nonzero(np.triu(mask))
    pairs, offsets = np.arange(len(i)), m * np.arange(n)
    rows = np.concatenate([offsets[i], offsets[j], offsets])[:, None] + np.arange(m)
    columns = np.concatenate([pairs, pairs, len(i) + np.arange(n)]).repeat(m)
    products = (patterns[:, i] * patterns[:, j]).T
    terms = np.vstack([products, products, patterns.T]).ravel()
    matrix = sparse.csr_array((terms, (rows.ravel(), columns)))
    copies = np.append(np.full(len(i), 2.0), np.ones(n))

    def race(build, good, skip=0):
        best = (20.0, None, None)
        for name, solver, options in list(_entrants(gap))[skip:]:
            limit = {"time_limit_secs" if solver == "SCS" else "time_limit": best[0]}
            start, v = time.perf_counter(), cp.Variable(len(copies), bounds=[-1, 1])
            try:
                (problem := build(v)).solve(solver=solver, **options, **limit)
            except cp.SolverError:
                continue
            seconds = time.perf_counter() - start
            if v.value is not None and seconds < best[0]:
                margin = (matrix @ v.value.clip(-1, 1)).min()
                if problem.status == "optimal" and good(margin, problem):
                    best = (seconds, name, margin)
        return best

    def widest(v):
        t = cp.Variable()
        return cp.Problem(cp.Maximize(t), [matrix @ v >= t])

    def close(margin, problem):
        y = problem.constraints[0].dual_value.clip(min=0)
        bounds.append(abs(y @ matrix).sum() / y.sum())
        return margin >= (1 - 0.7 * gap) * bounds[-1]

    bounds = []
    lp = race(widest, close)
    target = (1 - 0.7 * gap) * min(bounds)
    qp = race(
        lambda v: cp.Problem(cp.Minimize(copies @ cp.square(v)), [matrix @ v >= target]),
        lambda margin, _: margin >= (1 - gap) * min(bounds),
        skip=1,  # HiGHS's ipx takes no QP
    )
    return qp[2], lp[0] + qp[0], f"{lp[1]} + {qp[1]}"


def _entrants(gap):
    """First-order solvers enter at two tolerances, since the loosest that works is not known."""
    yield "HiGHS", "HIGHS", {"highs_options": {"solver": "ipx", "run_crossover": "off"}}
    yield (
        "Clarabel",
        "CLARABEL",
        dict.fromkeys(("tol_gap_rel", "tol_gap_abs", "tol_feas"), gap / 10),
    )
    for eps in (gap / 10, gap / 300):
        tolerances = {"eps_abs": eps, "eps_rel": eps}
        yield "SCS", "SCS", tolerances
        yield "OSQP", "OSQP", tolerances | {"max_iter": 10**5, "polishing": False}


def numpy_census(weights, bias):
    """Successors by chunked matrix products, then pointer doubling. Returns the basins' sizes."""
    n = len(bias)
    table, place = np.empty(2**n, np.uint32), 2.0 ** np.arange(n, dtype=np.float32)
    weights, bias = weights.astype(np.float32), bias.astype(np.float32)
    for first in range(0, 2**n, 2**14):
        codes = np.arange(first, first + 2**14, dtype="<u4").view(np.uint8).reshape(-1, 4)
        states = np.unpackbits(codes, axis=1, count=n, bitorder="little").astype(np.float32) * 2 - 1
        table[first : first + 2**14] = (states @ weights.T + bias >= 0).astype(np.float32) @ place
    ends = table[table]
    while not np.array_equal(further := ends[ends], ends):
        ends = further
    return np.bincount(ends, minlength=2**n)[table == np.arange(2**n, dtype=np.uint32)]
