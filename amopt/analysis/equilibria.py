"""Stable equilibria of a graded network in which some neurons are not saturated."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from amopt.errors import InputError
from amopt.model.network import Network
from amopt.model.states import decoded
from amopt.model.structure import as_array
from amopt.runtime.progress import report
from amopt.typedefs import Array

MAX_NEURONS = 16  # each is low, high or in between: 3ⁿ regions
EDGE = 1e-9  # an equilibrium this near the edge of its region, or of stability, does not count


def diagonal_rules_out(network: Network) -> bool:
    """With T_ii ≥ a_i everywhere, no block of T − A has a negative trace, so none is stable."""
    return bool((network.weights.diagonal() >= network.decay).all())


def unsaturated_equilibria(network: Network) -> Array:
    """The outputs sat(x) of all such asymptotically stable equilibria, one a row.

    >>> unsaturated_equilibria(Network([[-1]], [1], [[1]], "cnn"))
    array([[0.5]])
    """
    n = network.size
    if diagonal_rules_out(network):
        return np.zeros((0, network.n))
    if n > MAX_NEURONS:
        raise InputError(
            f"equilibria with unsaturated neurons are listed for up to {MAX_NEURONS} neurons, "
            f"and this network has {n}"
        )
    linear = network.linear
    found = [np.zeros((0, n))]
    for free in _stable_blocks(network, linear):
        held = np.setdiff1d(np.arange(n), free)
        outputs = np.zeros((2 ** len(held), n))
        outputs[:, held] = 2.0 * decoded(np.arange(len(outputs)), len(held)) - 1
        push = outputs @ linear[free].T + network.bias[free]
        outputs[:, free] = -push @ np.linalg.inv(linear[np.ix_(free, free)]).T
        outputs = outputs[(abs(outputs[:, free]) < 1 - EDGE).all(axis=1)]
        margins = outputs[:, held] * (outputs @ linear[held].T + network.bias[held])
        found.append(outputs[(margins > 1e3 * network.system.rounding[held]).all(axis=1)])
    outputs = np.concatenate(found)[:, : network.n]
    return outputs[(abs(outputs) < 1).any(axis=1)]  # the others are binary memories


def _stable_blocks(network: Network, linear: Array) -> Iterator[Array]:
    """The sets of neurons whose block of T − A is stable."""
    n = len(linear)
    for size in range(1, n + 1):
        report("looking for unsaturated equilibria", size - 1, n)
        sets = np.array(list(combinations(range(n), size)))
        if network.hidden:
            yield from (free for free in sets if free[0] < network.n and is_stable(network, free))
            continue
        sets = sets[linear.diagonal()[sets].sum(axis=1) < 0]
        yield from sets[_decays(network, linear[sets[:, :, None], sets[:, None, :]])]


def is_stable(network: Network, free: Array) -> bool:
    """Whether an equilibrium with just these neurons unsaturated is stable."""
    block, seen = as_array(network.linear[free][:, free]), free < network.n
    if network.dynamics == "bsb":  # its hidden neurons pass a change on within the step
        block = block[seen][:, seen] + block[seen][:, ~seen] @ block[~seen][:, seen]
    return not block.size or bool(_decays(network, block))


def _decays(network: Network, blocks: Array) -> Array:
    growth = network.system.growth(np.linalg.eigvals(blocks))
    return growth.max(axis=-1) < -EDGE * abs(blocks).max(axis=(-2, -1))
