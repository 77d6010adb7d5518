"""The whole design problem as one MILP, with every limit in its plainest form. It shares no code
with amopt."""

import itertools

import numpy as np
from scipy.optimize import LinearConstraint, milp


def weight_bound(options):
    leak = float(options.get("dynamics", "hopfield") != "hopfield")
    if options.get("bits"):
        return 2 ** (options["bits"] - 1) - 1
    levels = max(leak, *np.abs(options["levels"])) if options.get("levels") else None
    return options.get("max_weight") or levels or (10 if leak else 1)


def best_margin(signs, options, feedback=None, neurons=None):
    """The largest margin of some neurons, up to 1e4; −∞ if the limits leave no weights."""
    n, get = signs.shape[1], options.get
    leak, most = float(get("dynamics", "hopfield") != "hopfield"), weight_bound(options)
    if feedback is None:
        feedback = () if get("self_feedback") == "none" else range(n)
    whole = bool(get("integer") or get("bits"))
    columns, rows = [], []

    def column(low, high, integer=False):
        columns.append((low, high, integer))
        return len(columns) - 1

    def row(terms, low=-np.inf, high=np.inf):
        rows.append((terms, low, high))

    def table(name, i, j, otherwise=np.nan):
        return otherwise if get(name) is None else options[name][i, j]

    t, bias = column(-1e4, 1e4), most if get("max_bias") is None else options["max_bias"]
    b = [column(-bias, bias, whole) for _ in range(n)]
    w, size, used = {}, {}, {}
    for i, j in np.ndindex(n, n):
        w[i, j], size[i, j] = column(-most, most, whole), column(0, most)
        used[i, j] = column(0, 1, True) if get("max_fan_in") is not None else None
        allowed = table("mask", i, j, True) and (table("mask", j, i, True) or not get("symmetric"))
        if not (i in feedback if i == j else allowed):
            row({w[i, j]: 1}, leak * (i == j), leak * (i == j))
        elif get("levels"):
            spare = [leak] if i == j else [0] * (get("max_fan_in") is not None)
            stuck = [table("fixed", i, j), table("fixed", j, i) if get("symmetric") else np.nan]
            levels = [*options["levels"], *spare, *(x for x in stuck if np.isfinite(x))]
            picks = [column(0, 1, True) for _ in levels]
            row(dict.fromkeys(picks, 1), 1, 1)
            row({w[i, j]: -1} | dict(zip(picks, levels, strict=True)), 0, 0)
        if np.isfinite(value := table("fixed", i, j)):
            row({w[i, j]: 1}, value, value)
        if np.isfinite(value := table("upper", i, j)):
            row({w[i, j]: 1}, high=value)
        row({w[i, j]: table("signs", i, j, 0) * (i != j)}, 0)
        for sign in (1, -1):
            row({size[i, j]: 1, w[i, j]: sign}, 0)
        if used[i, j] is not None:
            row({used[i, j]: most, size[i, j]: -1}, 0)
    for i, j in itertools.combinations(range(n), 2):
        if get("symmetric"):
            row({w[i, j]: 1, w[j, i]: -1}, 0, 0)
        if get("shared_bias"):
            row({b[i]: 1, b[j]: -1}, 0, 0)
    for i in range(n):
        others = [j for j in range(n) if j != i]
        if get("l1_budget"):
            row({size[i, j]: 1 for j in others}, high=options["l1_budget"])
        if get("max_fan_in") is not None:
            row({used[i, j]: 1 for j in others}, high=options["max_fan_in"])
        for s in signs if neurons is None or i in neurons else ():
            x = (s + 1) // 2 if get("states") == "binary" else s
            field = {w[i, j]: s[i] * x[j] for j in range(n)} | {b[i]: s[i]}
            row(field | {t: -1}, leak)
            if get("tolerance"):
                share = float(options["tolerance"][:-1]) / 100
                row(field | {size[i, j]: -share * abs(x[j]) for j in range(n)}, leak + 1e-5 * most)

    matrix = np.zeros((len(rows), len(columns)))
    for k, (terms, _, _) in enumerate(rows):
        matrix[k, list(terms)] = list(terms.values())
    low, high, integer = np.transpose(columns)
    found = milp(
        -np.eye(len(columns))[t],
        constraints=LinearConstraint(matrix, [r[1] for r in rows], [r[2] for r in rows]),
        integrality=integer,
        bounds=(low, high),
        options={"mip_rel_gap": 1e-7},
    )
    assert found.status in (0, 2)
    return -found.fun if found.status == 0 else -np.inf
