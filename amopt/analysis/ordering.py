"""An order of the neurons in which few must be remembered at a time, whatever their numbering."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from amopt.runtime.budget import spend
from amopt.typedefs import Array, Sparse

GROWTH = 1.5  # about how the partial states multiply with each neuron that is remembered
SPECTRAL_UP_TO = 700  # neurons in one connected piece


def releases(scopes: Sparse, order: Array) -> Array:
    """For each neuron, the last step at which a condition (a row of `scopes`) needs it."""
    step = np.argsort(order)
    row = np.repeat(np.arange(scopes.shape[0]), np.diff(scopes.indptr))
    finished = np.zeros(scopes.shape[0], int)
    np.maximum.at(finished, row, step[scopes.indices])
    np.maximum.at(step, scopes.indices, finished[row])
    return step


def widths(scopes: Sparse, order: Array) -> Array:
    """How many neurons are remembered at each step."""
    released = np.bincount(releases(scopes, order), minlength=len(order))
    return np.arange(1, len(order) + 1) - np.cumsum(released) + released


def narrow_order(scopes: Sparse) -> Array:
    """Each connected piece in turn, in the best of several orders."""
    from scipy.sparse.csgraph import connected_components

    links = (scopes.T @ scopes).tocsr()
    piece = connected_components(links, directed=False)[1]
    order = np.argsort(piece, kind="stable")
    pieces = np.split(order, np.cumsum(np.bincount(piece))[:-1])
    for neurons in pieces:
        if len(neurons) > 12:
            own = scopes[:, neurons]
            neurons[:] = neurons[_best(own[np.diff(own.indptr) > 0])]
    return order


def _best(scopes: Sparse) -> Array:
    best, least = np.arange(scopes.shape[1]), np.inf
    for tried, order in enumerate(_candidates(scopes), 1):
        spend(3e-4 + 2e-5 * len(order))
        cost = (GROWTH ** widths(scopes, order).clip(max=500)).sum()
        if cost < least:
            best, least = order, cost
        if least < 1000 * tried * len(order):  # looking further would cost more than it saves
            break
    return best


def _candidates(scopes: Sparse) -> Iterator[Array]:
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    n = scopes.shape[1]
    links = (scopes.T @ scopes).tocsr()
    yield np.arange(n)
    yield reverse_cuthill_mckee(links, symmetric_mode=True)
    if n > SPECTRAL_UP_TO or links.nnz > 0.9 * n * n:
        return
    # The two slowest modes of diffusion lay the neurons out in a plane. Sweep it in each direction.
    scale = 1 / np.sqrt(links.sum(axis=1))
    plane = scale[:, None] * np.linalg.eigh(scale[:, None] * links.toarray() * scale)[1][:, -3:-1]
    for angle in np.arange(24) * np.pi * 7 / 24:
        along = np.argsort(np.argsort(plane @ [np.sin(angle), np.cos(angle)]))
        for pull in (0.15, 0.5):
            yield _greedy(scopes, pull * (scopes @ along) / scopes.sum(axis=1))


def _greedy(scopes: Sparse, delay: Array) -> Array:
    """Always finish the condition that needs the fewest new neurons, counting its `delay`."""
    holds = sparse.csr_array(scopes).toarray()
    score, placed, order = holds.sum(axis=1) + delay, np.zeros(holds.shape[1], bool), []
    while not placed.all():
        condition = score.argmin()
        new = np.flatnonzero(holds[condition] * ~placed)
        order.append(new)
        placed[new] = True
        score -= holds[:, new].sum(axis=1)
        score[condition] = np.inf
    return np.concatenate(order)
