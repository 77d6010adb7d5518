"""The expansion of Akar & Sezer (2001): overlapping groups laid side by side as disjoint ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from amopt.errors import InputError
from amopt.model.network import Network
from amopt.model.patterns import Patterns
from amopt.model.structure import group_mask, membership
from amopt.typedefs import Array, Matrix


@dataclass(frozen=True, eq=False)
class Expansion:
    """The map x̃ = V x that gives each group a copy of its neurons.

    Examples
    --------
    >>> Expansion([[0, 1], [1, 2]]).V
    array([[1, 0, 0],
           [0, 1, 0],
           [0, 1, 0],
           [0, 0, 1]])
    """

    groups: Sequence[Sequence[int]]

    def __post_init__(self) -> None:
        object.__setattr__(self, "groups", tuple(tuple(sorted(set(g))) for g in self.groups))
        membership(self.groups, self.n)

    @cached_property
    def neurons(self) -> Array:
        """For each neuron of the expanded network, the one that it copies."""
        return np.concatenate(self.groups).astype(int)

    @property
    def n(self) -> int:
        return int(self.neurons.max()) + 1

    @property
    def V(self) -> Array:
        return np.eye(self.n, dtype=int)[self.neurons]

    @cached_property
    def levels(self) -> tuple[tuple[Array, Array], ...]:
        """The hierarchy, most shared first: neurons in the same groups, and all that they hear."""
        holds = membership(self.groups, self.n).toarray() > 0
        kinds, kind = np.unique(holds, axis=0, return_inverse=True)
        return tuple(
            (np.flatnonzero(kind.ravel() == k), np.flatnonzero(holds[:, kinds[k]].all(axis=1)))
            for k in np.argsort(-kinds.sum(axis=1), kind="stable")
        )

    def subpatterns(self, patterns: Any) -> tuple[Patterns, ...]:
        """Each group's distinct pieces of the patterns."""
        return tuple(Patterns.of_states(patterns).at(group).unique() for group in self.groups)

    def subnetworks(self, network: Network) -> tuple[Network, ...]:
        """The network of each group. They are decoupled, so the network must obey the groups."""
        used = sparse.csr_array(network.weights != 0)
        if network.n != self.n or (used > group_mask(self.groups, self.n)).nnz:
            raise InputError("this network has neurons or weights that its groups do not allow")
        pieces = zip(map(list, self.groups), self.subpatterns(network.memories), strict=True)
        return tuple(_picked(network, network.weights[g][:, g], g, own) for g, own in pieces)

    def expand(self, network: Network) -> Network:
        """The block-diagonal network with W̃V = VW and b̃ = Vb. It runs x̃ as `network` runs x."""
        blocks = sparse.block_diag([sparse.csr_array(s.weights) for s in self.subnetworks(network)])
        return _picked(network, blocks, self.neurons, network.memories.at(self.neurons))

    def contract(self, expanded: Network) -> Network:
        """The restriction of an expanded network to the states V x."""
        if expanded.n != len(self.neurons):
            raise InputError(f"the expanded network must have {len(self.neurons)} neurons")
        first = np.unique(self.neurons, return_index=True)[1]
        heard = expanded.weights @ self.V
        for rows in (heard, *_own(expanded, slice(None)).values()):
            if not np.allclose(rows, rows[first][self.neurons], rtol=1e-12, atol=0):
                raise InputError("the copies of a shared neuron differ, so this does not contract")
        return _picked(expanded, heard[first], first, expanded.memories.at(first))


def _own(network: Network, neurons: Any) -> dict[str, Any]:
    """What each of these neurons has beside its weights."""
    names = ("bias", "decay", "spacing") if network.neuron_levels else ("bias", "decay")
    return {name: getattr(network, name)[neurons] for name in names}


def _picked(network: Network, weights: Matrix, neurons: Any, patterns: Patterns) -> Network:
    own = _own(network, neurons)
    return replace(network, weights=weights, patterns=patterns, shape=None, spec=None, **own)
