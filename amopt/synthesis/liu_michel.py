"""The two design procedures of Liu & Michel (1996), as they wrote them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from amopt.analysis.verify import verify
from amopt.errors import InputError
from amopt.model.network import Network
from amopt.model.patterns import Patterns
from amopt.model.ranges import settled_table
from amopt.typedefs import FilePath


class Iteration(NamedTuple):
    """One pass through steps 3 and 4: ‖ΔT‖∞, the share λ of ΔT that was added, and the new ν."""

    asymmetry: float
    share: float
    nu: float


@dataclass(frozen=True, eq=False)
class SymmetricRun:
    """If it has not `succeeded`, `network` is the last iterate, which is not symmetric."""

    succeeded: bool
    network: Network
    iterations: tuple[Iteration, ...]


def sparse_design(patterns: Any, index: Any = None, mu: float = 10.0) -> Network:
    """Section 3.1: TY = μY under an index matrix, and I = μαᵐ − Tαᵐ. Then ν = μ.

    The diagonal is always free. Of the solutions for a row, this is the one of least norm.

    >>> verify(sparse_design([[1, 1, -1], [1, -1, 1]], mu=15)).nu
    15.0
    """
    given = Patterns.of(patterns).coded("bipolar")
    if not mu > 1:
        raise InputError(f"μ must be over 1, not {mu}")
    n, last = given.n, given.signs[-1]
    allowed = np.ones((n, n), bool) if index is None else settled_table(index, "mask", n).toarray()
    allowed |= np.eye(n, dtype=bool)
    differences, weights = given.signs - last, np.zeros((n, n))
    for heard in np.unique(allowed, axis=0):
        rows = (allowed == heard).all(axis=1)
        solution = np.linalg.lstsq(differences[:, heard], mu * differences[:, rows], rcond=1e-10)[0]
        weights[np.ix_(rows, heard)] = np.where(abs(solution.T) < 1e-13 * mu, 0, solution.T)
    return Network(weights, mu * last - weights @ last, given, "cnn")


def symmetric_design(
    network: Network | FilePath, eta: float = 1e-3, epsilon: float = 1e-2
) -> SymmetricRun:
    """Section 3.3: move T towards its symmetric part, as far as Theorem 1 allows each time.

    It starts from any cellular network that stores its patterns, usually `sparse_design`'s.
    """
    network = Network.of(network)
    iterations, mu = list[Iteration](), verify(network).margin + 1
    while not network.symmetric and mu > 1 + eta:
        weights = network.weights
        change = (weights.T - weights) / 2
        size = float(abs(change).sum(axis=1).max())
        share = 1.0 if size < mu - 1 else (mu - 1) / size - epsilon
        if share <= 0 or len(iterations) == 10_000:  # the margin is spent
            break
        weights = (weights + weights.T) / 2 if share == 1 else weights + share * change
        network = replace(network, weights=weights, patterns=network.memories)
        mu = verify(network).margin + 1
        iterations.append(Iteration(size, share, mu))
    return SymmetricRun(network.symmetric and mu > 1, network, tuple(iterations))
