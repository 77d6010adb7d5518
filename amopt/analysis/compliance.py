"""Whether a network obeys a problem's limits, judged from its weights alone."""

import numpy as np
from scipy import sparse

from amopt.model.network import Network
from amopt.model.problem import Problem
from amopt.model.ranges import SUM_TOLERANCE, scales
from amopt.model.structure import off_diagonal, template_keys
from amopt.typedefs import Array, Sparse


def broken_limits(network: Network, problem: Problem) -> list[str]:
    """The options that the network does not honour."""
    spec, weights, bias = problem.spec, sparse.csr_array(network.weights), network.bias
    links = off_diagonal(weights)
    structure = [name for name in ("grid_radius", "mask", "layered") if spec.given(name)]
    allowed = problem.changed(group=()) if spec.bridges else problem
    stray = ((links != 0) > allowed.links + allowed.one_way).nnz > 0
    # A default range belongs to one kind of dynamics, so it does not bind another kind.
    ranged = spec.max_weight is not None or spec.discrete or network.dynamics == spec.dynamics
    checks = dict.fromkeys(structure + ["group"] * bool(spec.group), stray) | {
        "dynamics": "dynamics" in spec.model_fields_set and network.dynamics != spec.dynamics,
        "states": spec.states not in (None, network.states),
        "symmetric": spec.symmetric and not network.symmetric,
        "self_feedback": not spec.allows_feedback and bool(network.self_feedback),
        "max_weight": ranged and abs(weights.data).max(initial=0) > spec.weight_bound,
        "max_bias": (ranged or spec.max_bias is not None) and abs(bias).max() > spec.bias_bound,
        "signs": spec.signs is not None and links.multiply(spec.signs).min() < 0,
        "lower": spec.lower is not None and (weights.toarray() < spec.lower).any(),
        "upper": spec.upper is not None and (weights.toarray() > spec.upper).any(),
        "fixed": spec.fixed is not None and (abs(weights.toarray() - spec.fixed) > 0).any(),
        "levels" if spec.levels else "bits" if spec.bits else "integer": spec.discrete
        and not _on_scales(network, problem),
        "max_fan_in": np.diff(links.indptr).max() > spec.fan_in,
        "l1_budget": abs(links).sum(axis=1).max()
        > (spec.l1_budget or np.inf) * (1 + SUM_TOLERANCE),
        "tolerance": bool(spec.tolerance) and guaranteed_margin(network, problem) <= 0,
        "template": spec.template and not _has_template(weights, problem),
        "shared_bias": spec.shared_bias and np.ptp(bias) > 0,
    }
    return [name for name, is_broken in checks.items() if is_broken]


def guaranteed_margin(network: Network, problem: Problem) -> float:
    """The margin that is left when each weight is off by its tolerance, in the worst direction."""
    amount, share = problem.spec.allowed_error
    sizes = abs(sparse.csr_array(network.weights))
    cells = sizes != 0 if problem.spec.chooses_connections else (sizes != 0) + problem.live_links
    loss = abs(network.corners.values) @ (share * sizes + amount * cells).T
    margins = network.signed_fields(network.corners.values, network.corners.goals)
    return float((margins - loss).min())


def _entries(weights: Sparse, links: Sparse) -> tuple[Array, Array, Array]:
    rows, columns = (links + sparse.eye_array(links.shape[0], dtype=bool)).nonzero()
    return rows, columns, weights[rows, columns]


def _on_scales(network: Network, problem: Problem) -> bool:
    rows, columns, values = _entries(sparse.csr_array(network.weights), problem.live_links)
    fixed = problem.spec.fixed
    free = True if fixed is None else np.isnan(fixed[rows, columns])  # a stuck cell may be anywhere
    if fixed is not None and (problem.spec.symmetric or problem.spec.template):
        free = free & ~np.isin(values, fixed)  # and so may the weights that are tied to it
    free = free & ~problem.is_hidden_loop(rows, columns)
    kinds = values[free & (rows != columns)], values[free & (rows == columns)], network.bias
    pairs = zip(scales(problem.spec), kinds, strict=True)
    return all(np.array_equal(scale.nearest(kind), kind) for scale, kind in pairs if scale)


def _has_template(weights: Sparse, problem: Problem) -> bool:
    n = problem.patterns.n
    rows, columns, values = _entries(weights[:n, :n], problem.live_links[:n, :n])
    keys = template_keys(problem.grid, rows, columns, problem.spec.wrap)
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    return bool((values == values[first][kind]).all())
