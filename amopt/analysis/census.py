"""Every state of a synchronous Hopfield network, followed to its end.

A state is a whole number whose digit i is neuron i. One array of 32-bit numbers first holds each
state's successor, and then its attractor: 4.5 GB in all at 30 neurons.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from amopt.analysis import kernels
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
STATE_WORK = 1.5e-8
CHUNK = 2**21  # states between two progress reports
PIECE = 2**15  # states whose ends fit the cache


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

    spend(1e-3 + len(table) * (STATE_WORK if len(table) > COMPILE_ABOVE else 6e-6))
    (attractors, cycles), codes, lengths = _label(table, stored)
    sizes, by_distance = _tally(table, base, stored, len(codes))
    rows = np.where(np.isin(patterns, stored), np.searchsorted(stored, patterns), -1)
    return Census(
        network, attractors - cycles, cycles, by_distance[rows, : n + 1], codes, lengths, sizes
    )


def _label(table: Array, stored: Array) -> tuple[list[int], Array, Array]:
    """Give each state that is a successor its attractor's number; the `stored` ones come first.

    Returns how many attractors and cycles there are, and each attractor's state and length.
    """
    starts, run = range(0, len(table), CHUNK), _runner(table)

    def marked(pieces: Iterable[Array]) -> Array:
        bits = np.zeros(-(-len(table) // 8), np.uint8)
        for states in pieces:
            run(kernels.mark)(states, bits)
        return bits

    def members(bits: Array, start: int) -> Array:
        return run(kernels.members)(bits[start // 8 : (start + CHUNK) // 8], start)

    def copy_labels(start: int) -> None:
        run(kernels.look_up)(table, entries := table.take(own := successors_in(start)))
        table[own] = entries

    halves = starts[::2], starts[1::2]
    image = np.bitwise_or(
        *on_threads(marked, ((table[k : k + CHUNK] for k in own) for own in halves))
    )
    successors_in = lru_cache(maxsize=16)(partial(members, image))
    inner = np.bitwise_or(
        *on_threads(marked, ((table.take(successors_in(k)) for k in own) for own in halves))
    )
    codes, lengths = np.zeros((2, max(min(MOST_LISTED, len(table)), len(stored))), np.int64)
    codes[: len(stored)], lengths[: len(stored)], found = stored, 1, np.array([len(stored), 0])
    table[stored] = kernels.LABELLED | np.arange(len(stored))
    for start in starts:
        report("following every state to its end", start, len(table))
        run(kernels.label)(table, members(inner, start), found, codes, lengths)
    list(on_threads(copy_labels, starts))
    return found.tolist(), codes[: found[0]].copy(), lengths[: found[0]].copy()


def _tally(table: Array, base: int, stored: Array, listed: int) -> tuple[Array, Array]:
    """The listed attractors' basins; and the stored ones' by distance, with a last row of zeros."""
    run, ends = _runner(table), np.append(stored, 0).astype(np.uint32)

    def tallied(starts: range) -> Array:
        counts = np.zeros(31 * len(stored) + listed + 1, np.int64)
        for start in starts:
            run(kernels.look_up)(table, labels := table[start : start + PIECE].copy())
            run(kernels.tally)(labels, start, base, ends, counts)
        return counts

    shares = [range(k, min(k + CHUNK, len(table)), PIECE) for k in range(0, len(table), CHUNK)]
    counts = tallied(range(0))
    for done, more in enumerate(on_threads(tallied, shares)):
        report("adding up the basins", done, len(shares))
        counts += more
    by_distance = counts[: 32 * len(stored)].reshape(-1, 32)
    sizes = np.append(by_distance.sum(axis=1), counts[by_distance.size : -1])
    return sizes, np.pad(by_distance, ((0, 1), (0, 0)))


def _runner(table: Array) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return kernels.compiled if len(table) > COMPILE_ABOVE else lambda kernel: kernel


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
    low = 11
    if 2**n <= COMPILE_ABOVE or len(gates.offset) > n or isinstance(gates, Staircases):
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
    ranks, needed = np.zeros((n, 2**low), np.int16), np.zeros((len(high_sums), n), np.int16)
    for i in range(n):
        levels, ranks[i] = np.unique(low_sums[:, i], return_inverse=True)
        needed[:, i] = np.searchsorted(levels, -high_sums[:, i], side="right")
    table, compare = (
        np.empty((len(high_sums), 2**low), np.uint32),
        kernels.compiled(kernels.compare),
    )
    pieces = [slice(k, k + (CHUNK >> low)) for k in range(0, len(table), CHUNK >> low)]
    for done, _ in enumerate(
        on_threads(lambda own: compare(table[own], ranks, needed[own]), pieces)
    ):
        report("finding every state's successor", done, len(pieces))
    return table.ravel()
