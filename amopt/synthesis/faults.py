"""A network's spurious states and cycles, and the two ways to push against them."""

from typing import NamedTuple

import numpy as np

from amopt.analysis.attractors import Count
from amopt.analysis.census import census
from amopt.analysis.counting import Elimination, TooLarge
from amopt.analysis.sampling import affordable
from amopt.analysis.search import find_fixed_points
from amopt.core.dynamics import CYCLE, Gates, iterate
from amopt.core.network import Network
from amopt.core.patterns import bits, distinct_rows, find_rows
from amopt.core.types import Array
from amopt.programs.inequalities import Inequalities
from amopt.programs.variables import Variables

CENSUS_UP_TO = 12  # neurons; above it, cycles are sampled
COUNT_WORK = 3e6


class Moves(NamedTuple):
    """Unwanted steps from `states` to `targets`, as booleans. A spurious state steps to itself."""

    states: Array
    targets: Array

    @classmethod
    def none(cls, n: int) -> "Moves":
        return cls(np.zeros((0, n), bool), np.zeros((0, n), bool))

    def union(self, other: "Moves") -> "Moves":
        both = distinct_rows(np.vstack([np.hstack(self), np.hstack(other)]))
        return Moves(*np.hsplit(both, 2))

    def take(self, chosen: Array) -> "Moves":
        return Moves(self.states[chosen], self.targets[chosen])


class Faults(NamedTuple):
    """`cycling` is the share of runs that never settle, and `strays` are states of such runs.

    `moves` has a sample of the spurious states and of the cycles' steps.
    """

    spurious: Count
    cycling: float
    moves: Moves
    strays: Array

    @property
    def rank(self) -> tuple[bool, int, float]:
        """Lower is better. A search's lower bound cannot beat an exact count.

        A search finds nothing in a network that never settles, so there such runs count too.
        """
        count, exact = self.spurious
        return not exact, count + 3 * len(self.strays) * (not exact), self.cycling


def find_faults(network: Network, known: Moves, rng: np.random.Generator, count: bool) -> Faults:
    """If `count` is off or too costly, a search stands in, helped by the `known` states."""
    gates, n = Gates.of(network), network.n
    most = affordable(network, 1500, work=2e7)
    try:
        total, fixed = Elimination.of(network).states(most, COUNT_WORK * count, rng)
        spurious = Count(total - len(network.memories.distinct), True)
    except TooLarge:
        alive = known.states[(gates.all_at_once(known.states) == known.states).all(axis=1)]
        fixed = distinct_rows(np.vstack([find_fixed_points(network, most, rng), alive]))
        spurious = Count(int((find_rows(fixed, network.memories.on) < 0).sum()), False)
    fixed = fixed[find_rows(fixed, network.memories.on) < 0]

    if network.dynamics == "cnn":  # its cycles do not run along the corners
        return Faults(spurious, 0.0, Moves(fixed, fixed), fixed[:0])
    if n <= CENSUS_UP_TO and not network.graded:
        found = census(network)
        cycling = found.sizes[found.lengths > 1].sum() / 2**n
        strays = on_cycles = bits(found.codes[found.lengths > 1], n)
    else:  # always the same starts, so that networks compare on equal terms
        end = iterate(gates.all_at_once, np.random.default_rng(0).random((most // 3, n)) < 0.5, 130)
        strays, on_cycles = end.states[end.kind >= CYCLE], end.states[end.kind == CYCLE]
        cycling = len(strays) / len(end.kind)
    # A cycle breaks at any of its steps, and some may be forced.
    along = [on_cycles]
    along += (gates.all_at_once(along[-1]) for _ in range(3))
    moves = Moves(np.vstack([fixed, *along[:-1]]), np.vstack([fixed, *along[1:]]))
    return Faults(spurious, float(cycling), moves, strays)


class SoftCount:
    """The logarithm of a smooth count of the moves that a network makes.

    Each neuron agrees with a move to the degree sigmoid(β · its signed field), and the move counts
    for the product of those.
    """

    def __init__(self, variables: Variables, moves: Moves):
        self.inputs = variables.inputs(moves.states).astype(np.float32)
        self.signs = np.where(moves.targets, 1, -1).astype(np.float32)
        # A neuron that hears just what it hears in some pattern must agree. Counting it as half
        # agreeing would reward weights that merely shrink.
        on = variables.problem.patterns.on
        hears = variables.dense(np.ones(len(variables)))[:, :-1]
        code = (hears * np.random.default_rng(0).integers(1, 2**38, hears.shape)).T
        forced = np.isin(moves.states @ code + moves.targets / 2, on @ code + on / 2)
        self.forced = np.where(forced, 100, 0).astype(np.float32)

    def gradient(self, both: Array, beta: float) -> tuple[Array, Array]:
        """With respect to [W | b]; and the logarithm of each move's part in the count."""
        agreement = self.inputs @ (beta * both.T).astype(np.float32) * self.signs + self.forced
        doubt = 1 / (1 + np.exp(agreement.clip(-15, 15)))
        parts = np.log(1.0000002 - doubt).sum(axis=1)
        share = np.exp((parts - parts.max()).clip(min=-30))
        return (doubt * self.signs * (share / share.sum())[:, None]).T @ self.inputs, parts


def homeward(variables: Variables, strays: Array, both: Array) -> Array:
    """The gradient of a logistic loss on stepping from each stray to its nearest pattern.

    Breaking cycles alone would leave runs that wander for ever.
    """
    patterns, inputs = variables.problem.patterns.signs, variables.inputs(strays)
    signs = patterns[(np.where(strays, 1.0, -1.0) @ patterns.T).argmax(axis=1)]
    doubt = 1 / (1 + np.exp((2 * signs * (inputs @ both.T)).clip(-15, 15)))
    return -(doubt * signs).T @ inputs / max(len(strays), 1)


def cuts(variables: Variables, values: Array, moves: Moves) -> Inequalities:
    """For each move that these values do not make, the neuron that objects most must go on."""
    signs = np.where(moves.targets, 1.0, -1.0)
    agreement = signs * (variables.inputs(moves.states) @ variables.dense(values).T)
    state = np.flatnonzero(agreement.min(axis=1) < -1e-9)
    neuron = agreement[state].argmin(axis=1)
    inputs = variables.inputs(moves.states)
    return Inequalities(
        variables, inputs, neuron, state, -signs[state, neuron], inputs[state, neuron]
    )
