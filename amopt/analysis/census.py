"""Every state of a synchronous Hopfield network, followed to its end.

A state is a whole number whose digit i is neuron i. One array of 32-bit numbers first holds each
state's successor, and then its attractor: 4 GB at 30 neurons.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from amopt.dynamics.gates import Gates, Staircases
from amopt.errors import InputError
from amopt.model.network import Network
from amopt.model.states import decoded, encoded
from amopt.runtime.budget import spend
from amopt.runtime.progress import report
from amopt.runtime.threads import on_threads
from amopt.typedefs import Array

MAX_NEURONS = 30
LISTED_UP_TO = 24  # bits of a state with hidden or multilevel neurons, where each takes a step
MOST_LISTED = 2**22  # attractors; all are counted, however many
COMPILE_ABOVE = 2**16  # states; a smaller census is over before numba has loaded
STATE_WORK = 2e-8
CHUNK = 2**22  # states between two progress reports
LABELLED, ON_PATH, STATE = 1 << 31, 1 << 30, (1 << 30) - 1


@dataclass(frozen=True, eq=False, repr=False)
class Census:
    """The attractors of a network and their basins. Every figure is exact.

    Attributes
    ----------
    fixed_points, cycles
        How many there are. A cycle has two states or more.
    by_distance
        (m, n + 1): how many states at each Hamming distance from a pattern end in it.
    codes, lengths, sizes
        For each attractor (the first `MOST_LISTED`): one of its states, its length, its basin.
    """

    network: Network
    fixed_points: int
    cycles: int
    by_distance: Array
    codes: Array
    lengths: Array
    sizes: Array

    @property
    def basins(self) -> Array:
        """For each pattern, the states that end in it; 0 if it is no fixed point."""
        return self.by_distance.sum(axis=1)

    def mu(self, k: int) -> Array:
        """μ(y, k) of Akar & Sezer: for each pattern y, its basin within Hamming distance k."""
        return self.by_distance[:, : k + 1].sum(axis=1)

    def fixed_states(self) -> Array:
        """The fixed points, one a row."""
        return self._coded(self._states(self.codes[self.lengths == 1]))

    def cycle_states(self) -> list[Array]:
        """Each cycle's states, in order."""
        gates, cycles = self.network.system.gates, []
        for code, length in zip(self.codes, self.lengths, strict=True):
            if length > 1:
                states = [self._states(code[None])[0]]
                states += (gates.all_at_once(states[-1]) for _ in range(length - 1))
                cycles.append(self._coded(np.array(states)))
        return cycles

    def _coded(self, on: Array) -> Array:
        system = self.network.system
        return system.coded(system.gates.bipolar(on)).astype(int)

    def _states(self, codes: Array) -> Array:
        return decoded(codes, self.network.n, self.network.memories.top)

    def __repr__(self) -> str:
        return f"<Census: {self.fixed_points:,} fixed points, {self.cycles:,} cycles>"


def census(network: Network) -> Census:
    """Follow all 2ⁿ or Lⁿ states, under the network's tie rule.

    >>> census(Network([[0, 1], [1, 0]], [0, 0], [[1, 1]]))
    <Census: 2 fixed points, 1 cycles>
    """
    n, base = network.n, network.memories.top + 1
    if network.graded:
        raise InputError(f"a census is for Hopfield networks, and this one is {network.dynamics}")
    if n > (most := most_neurons(network)):
        raise InputError(f"a census takes up to {most} neurons, and this network has {n}")
    table = successors(network.system.gates)
    patterns = encoded(network.memories.on, base - 1)
    stored = np.unique(patterns[table[patterns] == patterns])

    # The stored patterns are the first attractors, so that a label tells whether it is one.
    codes, lengths, sizes = np.zeros((3, max(min(MOST_LISTED, len(table)), len(stored))), np.int64)
    codes[: len(stored)], lengths[: len(stored)] = stored, 1
    table[stored] = LABELLED | np.arange(len(stored))
    found = np.array([len(stored), 0])  # attractors, and cycles among them
    by_distance = np.zeros((len(stored), n + 1), np.int64)
    total = len(table)
    spend(1e-3 + total * (STATE_WORK if total > COMPILE_ABOVE else 6e-6))
    label = _compiled() if total > COMPILE_ABOVE else _label
    for start in range(0, total, CHUNK):
        report("following every state to its end", start, total)
        stop = min(start + CHUNK, total)
        label(table, base, start, stop, found, codes, lengths, sizes, by_distance)

    rows = np.where(np.isin(patterns, stored), np.searchsorted(stored, patterns), -1)
    by_pattern = np.vstack([by_distance, np.zeros(n + 1, int)])[rows]
    listed = (array[: found[0]].copy() for array in (codes, lengths, sizes))
    return Census(network, int(found[0] - found[1]), int(found[1]), by_pattern, *listed)


def work_of(network: Network) -> float:
    """About what a census costs."""
    stepping = 4e-9 * network.size * bool(network.hidden or network.neuron_levels)
    return float((network.memories.top + 1) ** network.n * (STATE_WORK + 4 * stepping))


def most_neurons(network: Network) -> int:
    if not (network.hidden or network.neuron_levels):
        return MAX_NEURONS
    return int(LISTED_UP_TO / np.log2(network.memories.top + 1))


def successors(gates: Gates) -> Array:
    """The next state of every state.

    A field is a sum over the low bits plus a sum over the high bits. Ranking the low sums turns
    each of the n · 2ⁿ decisions into one comparison of 16-bit numbers, with no arithmetic.
    """
    n = gates.n
    low = min(n, 13)
    if len(gates.offset) > n or isinstance(gates, Staircases):
        base = gates.top + 1
        piece = base ** min(n, int(10 / np.log2(base)))  # stays in the cache
        table = np.arange(base**n, dtype=np.uint32).reshape(-1, piece)
        states = decoded(table[0], n, gates.top)
        for done, codes in enumerate(table):
            report("finding every state's successor", done, len(table))
            codes[:] = encoded(
                gates.all_at_once(states + decoded(codes[0], n, gates.top)), gates.top
            )
        return table.ravel()
    low_sums = decoded(np.arange(2**low), low) @ gates.weights[:, :low].T
    high_sums = (
        decoded(np.arange(2 ** (n - low)), n - low) @ gates.weights[:, low:].T + gates.offset
    )
    rank, needed = np.zeros((2**low, 32), np.int16), np.ones((len(high_sums), 32), np.int16)
    for i in range(n):
        levels, rank[:, i] = np.unique(low_sums[:, i], return_inverse=True)
        needed[:, i] = np.searchsorted(levels, -high_sums[:, i], side="right")
    table = np.empty((len(high_sums), 2**low), np.uint32)
    wide = min(2**low, 256)  # NumPy's inner loop is fast only on long rows
    rank = rank.reshape(-1, 32 * wide)

    def fill(highs: range) -> None:
        for high in highs:
            on = rank >= np.tile(needed[high], wide)
            table[high] = np.packbits(on, bitorder="little").view("<u4")

    rows = range(len(table))
    for done, _ in enumerate(on_threads(fill, (rows[k : k + 64] for k in rows[::64]))):
        report("finding every state's successor", 64 * done, len(rows))
    return table.ravel()


def _label(
    table: Array,
    base: int,
    start: int,
    stop: int,
    found: Array,
    codes: Array,
    lengths: Array,
    sizes: Array,
    by_distance: Array,
) -> None:
    """Replace successors by attractors' numbers, in place, and tally the basins."""
    for state in range(start, stop):
        end = state
        while table[end] < ON_PATH:
            table[end] |= ON_PATH
            end = int(table[end] & STATE)
        if table[end] < LABELLED:  # the path ran into itself
            attractor, length, at = found[0], 1, int(table[end] & STATE)
            while at != end:
                length, at = length + 1, int(table[at] & STATE)
            found[0] += 1
            found[1] += length > 1
            if attractor < len(codes):
                codes[attractor], lengths[attractor] = end, length
        else:
            attractor = int(table[end] & STATE)
        at = state
        while table[at] < LABELLED:
            following = int(table[at] & STATE)
            table[at] = LABELLED | attractor
            at = following
        if attractor < len(sizes):
            sizes[attractor] += 1
        if attractor < len(by_distance):
            distance, ours, theirs = 0, state, codes[attractor]
            if base == 2:
                ours ^= theirs
                while ours:
                    distance, ours = distance + 1, ours & (ours - 1)
            else:
                while ours != theirs:
                    distance += ours % base != theirs % base
                    ours, theirs = ours // base, theirs // base
            by_distance[attractor, distance] += 1


@cache
def _compiled() -> Callable[..., None]:
    import numba

    try:
        return numba.njit(nogil=True, cache=True)(_label)
    except RuntimeError:  # there is no folder in which to keep the compiled code
        return numba.njit(nogil=True)(_label)
