"""What a skilled user would write without amopt: the same steps, straight on the solvers."""

import time

import cvxpy as cp
import daqp
import highspy
import numpy as np
from scipy import sparse


def neuron_loop(patterns, mask, skips=False):
    """For each neuron, an LP on one reused Highs and a DAQP QP. Returns the margin and the weights.

    With `skips`, the QP goes first, and a neuron that it solves at the margin so far gets no LP.
    """
    m, n = patterns.shape
    inputs = np.column_stack([patterns, np.ones(m)])
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("presolve", "off")
    heard = [np.append(np.flatnonzero(mask[i]), n) for i in range(n)]

    def rows(i):
        return np.ascontiguousarray(patterns[:, [i]] * inputs[:, heard[i]])

    def largest_margin(i):
        matrix, k = np.column_stack([rows(i), -np.ones(m)]), len(heard[i]) + 1
        limit = np.append(np.ones(k - 1), np.inf)
        highs.clearModel()
        highs.addVars(k, -limit, limit)
        terms = (m * k, np.arange(m) * k, np.tile(np.arange(k), m), matrix.ravel())
        highs.addRows(m, np.zeros(m), np.full(m, np.inf), *terms)
        highs.changeColCost(k - 1, -1)
        highs.run()
        return -highs.getObjectiveValue() * (1 - 1e-9)

    def least_norm(i, margin):
        one = np.ones(len(heard[i]))
        ends = np.append(one, np.full(m, 1e30)), np.append(-one, np.full(m, margin))
        w, _, flag, _ = daqp.solve(np.diag(one), 0 * one, rows(i), *ends)
        return w if flag == 1 else None

    margin, found = min(map(largest_margin, range(1 if skips else n))), {}
    for i in range(n):
        if (w := least_norm(i, margin)) is None:
            margin, found = min(margin, largest_margin(i)), {}
        else:
            found[i] = w
    weights = np.zeros((n, n + 1))
    for i in range(n):
        w = found[i] if i in found else least_norm(i, margin)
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
    """Each high half's field is added to one table of the low halves'; then pointer doubling.

    Returns the basins' sizes.
    """
    n, low = len(bias), len(bias) // 2
    halves = [(np.arange(2**k)[:, None] >> np.arange(k) & 1) * 2 - 1 for k in (low, n - low)]
    lows, highs = np.full((2**low, 32), -1, np.float32), np.zeros((len(halves[1]), 32), np.float32)
    lows[:, :n], highs[:, :n] = (
        halves[0] @ weights[:, :low].T,
        halves[1] @ weights[:, low:].T + bias,
    )
    table = np.concatenate(
        [np.packbits(lows + high >= 0, bitorder="little").view("<u4") for high in highs]
    )
    ends = table[table]
    while not np.array_equal(further := ends[ends], ends):
        ends = further
    return np.bincount(ends, minlength=2**n)[table == np.arange(2**n, dtype=np.uint32)]
