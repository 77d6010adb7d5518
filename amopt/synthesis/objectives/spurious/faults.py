"""A network's spurious states and cycles, and the rows that keep them away."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from amopt.analysis import attractors
from amopt.analysis.attractors import Count
from amopt.analysis.census import census
from amopt.analysis.counting import TooLarge, counter
from amopt.analysis.sampling import affordable
from amopt.analysis.search import find_fixed_points
from amopt.dynamics.base import CYCLE, iterate
from amopt.dynamics.gates import Gates
from amopt.model.network import Network
from amopt.model.states import any_states, decoded, distinct_rows, find_rows
from amopt.model.task import Task
from amopt.programs.inequalities import Inequalities
from amopt.programs.variables import Variables
from amopt.typedefs import Array

CENSUS_UP_TO = 2**12  # states; above it, cycles are sampled
COUNT_WORK = 3e6  # partial states of an exact count
SAMPLE = 1500  # the most spurious states that are drawn or searched for at a time
STRAY_WEIGHT = 3  # a third as many runs look for cycles as for spurious states
RUN_STEPS = 130  # enough for Brent's method to see any cycle of up to 64 states


class Moves(NamedTuple):
    """Unwanted steps from `states` to `targets`. A spurious state steps to itself."""

    states: Array
    targets: Array

    @classmethod
    def none(cls, variables: Variables) -> "Moves":
        return cls(*[variables.problem.task.states[:0]] * 2)

    @classmethod
    def of(cls, gates: Gates, states: Array, targets: Array) -> "Moves":
        """From visible states. A move includes the hidden code that it goes through."""
        states = gates.with_codes(states)
        return cls(states, np.hstack([targets, states[:, gates.n :]]))

    def union(self, other: "Moves") -> "Moves":
        both = distinct_rows(np.vstack([np.hstack(self), np.hstack(other)]))
        return Moves(*np.hsplit(both, 2))

    def take(self, chosen: Array) -> "Moves":
        return Moves(self.states[chosen], self.targets[chosen])


@dataclass(frozen=True, eq=False)
class Faults:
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
        return not exact, count if exact else count + STRAY_WEIGHT * len(self.strays), self.cycling

    def __lt__(self, other: "Faults") -> bool:
        return self.rank < other.rank


def find_faults(network: Network, known: Moves, rng: np.random.Generator, count: bool) -> Faults:
    """If `count` is off or too costly, a search stands in, helped by the `known` states."""
    gates, n = network.system.gates, network.n
    most = affordable(network, SAMPLE, work=2e7)
    try:
        total, fixed = counter(network).states(most, COUNT_WORK if count else 0, rng)
        spurious = attractors.spurious(network, Count(total, True))
    except TooLarge:
        alive = known.states[gates.keep(known.states[:, :n]), :n]
        fixed = distinct_rows(np.vstack([find_fixed_points(network, most, rng), alive]))
        spurious = Count(int((find_rows(fixed, network.memories.on) < 0).sum()), False)
    fixed = fixed[find_rows(fixed, network.memories.on) < 0]

    if not network.system.cycles_on_corners:
        return Faults(spurious, 0.0, Moves.of(gates, fixed, fixed), fixed[:0])
    if (total := (gates.top + 1) ** n) <= CENSUS_UP_TO and not network.graded:
        found = census(network)
        ends = decoded(found.codes, n, gates.top).astype(fixed.dtype)
        astray = (found.lengths > 1) & (find_rows(ends, network.memories.on) < 0)
        cycling = found.sizes[astray].sum() / total
        strays = on_cycles = ends[astray]
    else:  # always the same starts, so that networks compare on equal terms
        end = iterate(
            gates.all_at_once,
            any_states(np.random.default_rng(0).random((most // STRAY_WEIGHT, n)), gates.top),
            RUN_STEPS,
        )
        kind = end.kind * (find_rows(end.states, network.memories.on) < 0)  # unless it is wanted
        strays, on_cycles = end.states[kind >= CYCLE], end.states[kind == CYCLE]
        cycling = len(strays) / len(end.kind)
    # A cycle breaks at any of its steps, and some may be forced.
    along = [on_cycles]
    along += (gates.all_at_once(along[-1]) for _ in range(3))
    moves = Moves.of(gates, np.vstack([fixed, *along[:-1]]), np.vstack([fixed, *along[1:]]))
    return Faults(spurious, float(cycling), moves, strays)


def cuts(variables: Variables, values: Array, moves: Moves) -> Inequalities:
    """For each move that these values do not make, the neuron that objects most must go on."""
    rows = Inequalities.of(variables, Task(*moves, np.arange(len(moves.states))))
    agreement = rows.apply(values)
    objects = np.flatnonzero(agreement < -1e-9)
    objects = objects[np.lexsort((agreement[objects], rows.state[objects]))]
    rows = rows.take(objects[np.unique(rows.state[objects], return_index=True)[1]])
    return replace(rows, sign=-rows.sign)
