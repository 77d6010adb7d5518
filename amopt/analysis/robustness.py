"""What storage survives: Liu & Michel's Theorem 1 and Corollary 2, and yield by Monte Carlo."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from amopt.analysis.curves import RecallPoint
from amopt.analysis.noise import Faults
from amopt.analysis.sampling import Share
from amopt.analysis.verify import verify
from amopt.errors import InputError, blame
from amopt.model.network import Network, neuron_values
from amopt.model.patterns import numbers
from amopt.runtime.budget import product_work, spend
from amopt.runtime.progress import report
from amopt.typedefs import Array, FilePath

SAFE = 9.0  # standard deviations, beyond which an error has a chance of 1e-19
BLOCK = 2**14  # weights of a copy that are drawn at a time


class Perturbation(NamedTuple):
    """ΔT, ΔI and ΔA (its diagonal, or the matrix); or ΔW and Δb. What is left out is zero."""

    weights: Any = None
    bias: Any = None
    decay: Any = None


class Guarantee(NamedTuple):
    """Theorem 1 for one perturbation.

    Attributes
    ----------
    size
        ‖A⁻¹ΔA‖ + ‖A⁻¹ΔT‖ + ‖A⁻¹ΔI‖, each the largest row sum. For Hopfield, ‖ΔW‖ + ‖Δb‖,
        in which the weights of multilevel neurons count L − 1 times.
    bound
        ν − 1, or the margin.
    guaranteed
        Whether size < bound. This is enough for storage, but not needed.
    margin_after
        The margin that the perturbed network really has.
    """

    size: float
    bound: float
    guaranteed: bool
    margin_after: float


class YieldPoint(NamedTuple):
    """The share of faulty copies of a network that still store every pattern, and their recall."""

    weight_error: float
    relative: bool
    stuck: float
    stored: Share
    recall: RecallPoint | None = None


def perturbed(network: Network | FilePath, change: Perturbation) -> Network:
    network = Network.of(network)
    with blame("the perturbation"):
        weights, bias, decay = _arrays(network, change)
        return replace(
            network,
            weights=network.weights + weights,
            bias=network.bias + bias,
            decay=network.decay + decay,
            patterns=network.memories,
            spec=None,
        )


def theorem_1(network: Network | FilePath, change: Perturbation) -> Guarantee:
    """
    >>> theorem_1(Network([[8]], [0], [[1]], "cnn", decay=2), Perturbation(weights=[[-4]]))
    Guarantee(size=2.0, bound=3.0, guaranteed=True, margin_after=1.0)
    """
    network = Network.of(network)
    after = verify(perturbed(network, change)).margin
    weights, bias, decay = _arrays(network, change)
    scale = network.decay if network.graded else 1.0
    sums = network.memories.top * abs(weights).sum(1), abs(bias), abs(decay)
    size = float(sum((rows / scale).max() for rows in sums))
    bound = verify(network).margin
    return Guarantee(size, bound, size < bound * (1 - 1e-12), after)


def scaled(network: Network | FilePath, k: float) -> Network:
    """Corollary 2: kA, kT and kI have the same equilibria and the same ν, for any k > 0."""
    network = Network.of(network)
    if not k > 0:
        raise InputError(f"a scale must be positive, not {k}")
    weights, bias, decay = k * network.weights, k * network.bias, k * network.decay
    kept: dict[str, Any] = {
        "patterns": network.memories,
        "spacing": network.neuron_levels and k * network.spacing,
    }
    return replace(network, weights=weights, bias=bias, decay=decay, **kept, spec=None)


def worst_case(network: Network | FilePath) -> Perturbation:
    """A perturbation of exactly the bound's size that loses a pattern: the bound is tight.

    It is spread over the existing weights of the weakest neuron, or else goes on its bias.
    """
    check = verify(network := Network.of(network))
    pattern, i = check.weakest
    x = network.corners.values[pattern]
    low, high = (end[i] for end in network.system.intervals(network.corners.goals[pattern]))
    field, top = network.system.fields(x * 1.0)[i], network.memories.top
    push = (
        (-1 if field - low < high - field else 1) * max(check.margin, 0) * (network.decay[i] or 1)
    )
    row = sparse.csr_array(network.weights[[i]]).indices
    heard = row[abs(x[row]) == top]
    if not len(heard):
        return Perturbation(bias=push * (np.arange(network.size) == i))
    entries = (push / x[heard] / len(heard), (np.full(len(heard), i), heard))
    change = sparse.csr_array(entries, shape=network.weights.shape)
    return Perturbation(change if sparse.issparse(network.weights) else change.toarray())


def monte_carlo_yield(
    network: Network | FilePath,
    weight_error: float = 0.0,
    relative: bool = False,
    stuck: float = 0.0,
    trials: int = 2000,
    seed: Any = 0,
) -> YieldPoint:
    """The share of copies with those `Faults` that store every pattern."""
    network = Network.of(network)
    rng, n = np.random.default_rng(seed), network.n
    faults = Faults(network, weight_error, relative, stuck)
    if network.hidden:  # a copy may give a pattern another code
        good = sum(verify(faults.copy(rng)).stored for _ in range(trials))
        return YieldPoint(weight_error, relative, stuck, Share.of(good, trials))
    patterns, rounding = network.patterns.T.astype(float), network.system.rounding[:, None]
    low, high = ((end - network.bias).T for end in network.system.intervals(network.memories.goals))
    risk, good = _risk(faults, patterns), trials
    # The likeliest to fail go first, and a copy that has failed needs no more neurons.
    order, height = (
        np.argsort(-risk, kind="stable")[: (risk > 1 / SAFE).sum()],
        int(BLOCK * n / (faults.weights.nnz + 1)) + 1,
    )
    for first in range(0, len(order), height):
        report("building faulty copies", first, len(order))
        neurons, left, good = order[first : first + height], good, 0
        weights, batch = (
            faults.weights[neurons],
            max(1, 2**21 // (BLOCK + len(neurons) * patterns.shape[1])),
        )
        for done in range(0, left, batch):
            values = faults.draw(weights, min(batch, left - done), rng)
            # The copies, one under the other, make one matrix.
            ends = np.append(0, np.cumsum(np.tile(np.diff(weights.indptr), len(values))))
            columns, shape = np.tile(weights.indices, len(values)), (len(values) * len(neurons), n)
            copies = sparse.csr_array((values.ravel(), columns, ends), shape=shape)
            copies = copies.toarray() if 8 * copies.nnz > shape[0] * n else copies
            fields = (copies @ patterns).reshape(len(values), len(neurons), -1)
            spend(
                product_work(copies.size * patterns.shape[1], sparse.issparse(copies))
                + 5e-9 * fields.size
            )
            inside = (fields > (low + rounding)[neurons]) & (fields < (high - rounding)[neurons])
            good += int(inside.all(axis=(1, 2)).sum())
    return YieldPoint(weight_error, relative, stuck, Share.of(good, trials))


def _risk(faults: Faults, patterns: Array) -> Array:
    """Each neuron's deviation of its fields over their least margin; more if weights stick."""
    network, squares = faults.network, faults.weights.copy()
    squares.data = np.broadcast_to(faults.spread(faults.weights) ** 2, squares.nnz)
    deviations = np.sqrt(squares @ (patterns**2).max(axis=1))
    margins = network.signed_fields(network.patterns, network.memories.goals).min(axis=0)
    margins -= network.system.rounding
    return np.where(margins > 0, deviations / margins.clip(min=1e-100), np.inf) + bool(faults.stuck)


def _arrays(network: Network, change: Perturbation) -> tuple[Any, Array, Array]:
    n, weights = network.size, change.weights
    if weights is None:
        weights = sparse.csr_array((n, n))
    elif not sparse.issparse(weights):
        weights = numbers(weights, "weights")
    if weights.shape != (n, n):
        raise InputError(f"weights has the shape {weights.shape}, and the network's is ({n}, {n})")
    bias = neuron_values(0 if change.bias is None else change.bias, n, "bias")
    return weights, bias, neuron_values(0 if change.decay is None else change.decay, n, "decay")
