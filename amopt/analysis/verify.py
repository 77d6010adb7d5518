"""The margin of a network, from its weights alone."""

from dataclasses import dataclass, field

import numpy as np

from amopt.model.network import Network
from amopt.model.shown import Shown
from amopt.typedefs import Array


@dataclass(frozen=True, eq=False)
class Verification(Shown):
    """Whether a network stores its patterns.

    Attributes
    ----------
    stored
        Whether the margin is positive. A margin of zero is not storage.
    margin
        The least of `margins`. For a cellular network it is ν − 1, the bound of Liu & Michel's
        Theorem 1.
    margins
        For each pattern, how far each neuron's field is inside its interval. Hidden neurons come
        last, and have the code that the weights give them.
    """

    stored: bool
    margin: float
    margins: Array = field(repr=False)
    network: Network = field(repr=False)

    @property
    def nu(self) -> float | None:
        """ν of Theorem 1, for a cellular network."""
        return self.margin + 1 if self.network.dynamics == "cnn" else None

    @property
    def lost(self) -> tuple[int, ...]:
        """The patterns that are not stored."""
        return tuple(np.flatnonzero(self.margins.min(axis=1) <= 0).tolist())

    @property
    def tied(self) -> tuple[int, ...]:
        """Those of the lost patterns that the tie rule alone keeps as fixed points."""
        follows = followed(self.network)
        return tuple(k for k in self.lost if follows[k])

    @property
    def weakest(self) -> tuple[int, int]:
        """A pattern and a neuron at which the margin is reached."""
        return divmod(int(self.margins.argmin()), self.network.size)


def verify(network: Network) -> Verification:
    """Recompute the margin: the least σ_i (Wx + b)_i over all patterns x and neurons i.

    For multilevel neurons it is the least distance of a field from the ends of its level's
    interval. For a cellular network it is the least σ_i β_i − 1, where β = A⁻¹(Tx + I).

    >>> verify(Network([[0, 2], [1, 0]], [0, 0], [[1, 1]]))
    Verification(stored=True, margin=1.0)
    """
    margins = margins_at(network, network.corners.values, network.corners.goals)
    margin = significant(margins.min()) + 0.0
    return Verification(margin > 0, margin, margins, network)


def margins_at(network: Network, states: Array, goals: Array | None = None) -> Array:
    """Each neuron's margin in each row of `states`, on its way to `goals` or else staying."""
    margins = network.signed_fields(states, goals)
    margins[abs(margins) <= network.system.rounding] = 0.0
    return margins / network.decay if network.graded else margins


def significant(figure: float) -> float:
    """A sum of weights without its last digits, which are rounding error: 15, not 14.99…98."""
    return float(f"{figure:.13g}")


def followed(network: Network) -> Array:
    """Which patterns lead where they should: to themselves, or on along a sequence."""
    memories = network.memories
    return (network.system.gates.all_at_once(memories.on) == memories.next_states).all(axis=1)


def kept(network: Network) -> Array:
    """Which patterns are fixed points. Under a tie rule, one may be so with a margin of zero."""
    on = network.memories.on
    return network.system.gates.keep(on)
