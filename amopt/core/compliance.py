"""Whether a network obeys a problem's limits, judged from its weights alone."""

from scipy import sparse

from amopt.core.network import Network
from amopt.core.problem import Problem
from amopt.core.structure import off_diagonal


def broken_limits(network: Network, problem: Problem) -> list[str]:
    """The options that the network does not honour exactly."""
    spec, weights = problem.spec, sparse.csr_array(network.weights)
    used = off_diagonal(weights) != 0
    structure = [name for name in ("grid_radius", "mask") if getattr(spec, name) is not None]
    structure += ["group"] * bool(spec.group and not spec.bridges)
    stray = (used > problem.links + problem.one_way).nnz > 0 and not spec.bridges
    # A default range belongs to one kind of dynamics, so it does not bind another kind.
    ranged = spec.max_weight is not None or network.dynamics == spec.dynamics
    checks = dict.fromkeys(structure, stray) | {
        "symmetric": spec.symmetric and not network.symmetric,
        "self_feedback": spec.self_feedback == "none" and bool(network.self_feedback),
        "max_weight": ranged and abs(weights.data).max(initial=0) > spec.weight_bound,
        "max_bias": (ranged or spec.max_bias is not None)
        and abs(network.bias).max() > spec.bias_bound,
    }
    return [name for name, is_broken in checks.items() if is_broken]
