"""The exact number of fixed points, without visiting every state.

Neurons are set one at a time. A partial state is dropped as soon as some neuron cannot be at rest
in it, and partial states that agree on every neuron that still matters are merged, with their
counts added. This is variable elimination along a path, on sparse tables.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from amopt.analysis.census import LISTED_UP_TO, successors
from amopt.analysis.ordering import narrow_order, releases, widths
from amopt.dynamics.gates import Gates, Staircases
from amopt.model.network import Network
from amopt.model.states import decoded
from amopt.model.structure import off_diagonal, padded_rows
from amopt.runtime.budget import spend
from amopt.runtime.progress import report
from amopt.typedefs import Array, Sparse

KEY_BITS = 63  # neurons remembered at a time
MOST_STATES = 2**26  # partial states at a time; about 6 GB
STEP_COST = 1500  # what a step costs beside its partial states, counted in partial states
STATE_WORK = 9e-8  # of one partial state
CHUNK = 2**13


class TooLarge(Exception):
    """The count would take more work or memory than it may."""


class Layer(NamedTuple):
    """One step. Child k extends partial state `children[k] // 2` by the bit `children[k] % 2`.

    The children from `starts[j]` on make up the new partial state j, which has `counts[j]` pasts.
    """

    children: Array
    starts: Array
    counts: Array


@dataclass(frozen=True, eq=False)
class Elimination:
    """A network's fixed points as the 0/1 solutions of matrix · on + offset > 0.

    A multilevel neuron has `top` of those bits: its thermometer code.
    """

    matrix: Sparse
    offset: Array
    top: int = 1

    @classmethod
    def of(cls, network: Network) -> "Elimination":
        """Two rows a neuron: if on, it stays on; if off, it stays off."""
        gates, top = network.system.gates, network.memories.top
        gates = gates.thermometer() if isinstance(gates, Staircases) else gates
        weights, offset = gates.weights, gates.offset
        spend(2e-3 + 1e-7 * weights.size)
        others = off_diagonal(weights)
        excuse = 2 * (abs(weights).sum(axis=1) + abs(offset))  # lifts the row that does not apply
        either = others - sparse.diags_array(excuse)
        # Other rows would rule out a code with a gap too, but only much later.
        no_gaps = sparse.kron(
            sparse.eye_array(network.n), np.eye(top - 1, top) - np.eye(top - 1, top, 1)
        )
        matrix = sparse.vstack([either, -either, no_gaps], format="csr")
        matrix.eliminate_zeros()
        offset = np.concatenate([offset + weights.diagonal() + excuse, -offset])
        offset = np.pad(offset, (0, no_gaps.shape[0]), constant_values=0.5)
        can_fail = offset + matrix.minimum(0).sum(axis=1) <= 0
        return cls(matrix[can_fail], offset[can_fail], top)

    @cached_property
    def order(self) -> Array:
        owners = sparse.kron(
            sparse.eye_array(self.matrix.shape[1] // self.top), np.ones((self.top, 1))
        )
        order = narrow_order((abs(self.matrix) @ owners != 0).astype(float).tocsr())
        return (self.top * order[:, None] + np.arange(self.top)).ravel()

    @cached_property
    def width(self) -> int:
        """The most neurons that are remembered at a time."""
        return -(-self._key_bits // self.top)

    @cached_property
    def _key_bits(self) -> int:
        longest = int(np.diff(self.matrix.indptr).max(initial=0))
        return longest if longest > KEY_BITS else int(widths(self.matrix, self.order).max())

    def count(self, work: float = np.inf) -> int:
        """The number of fixed points. Raises TooLarge after `work` partial states."""
        total = 0
        for layer in self._layers(work):
            total = int(layer.counts.sum())
        return total

    def states(self, most: int, work: float, rng: np.random.Generator) -> tuple[int, Array]:
        """The count, with all the fixed points, or `most` uniform draws of them."""
        layers = list(self._layers(work))
        total = int(layers[-1].counts.sum())
        rank = np.arange(float(total)) if total <= most else rng.random(most) * float(total)
        on, at = np.zeros((len(rank), self.matrix.shape[1]), bool), np.zeros(len(rank), int)
        for step in reversed(range(len(layers)) if total else ()):
            children, starts, _ = layers[step]
            pasts = layers[step - 1].counts.astype(float) if step else np.ones(1)
            child, last = starts[at], np.append(starts[1:], len(children))[at] - 1
            while (later := (rank >= pasts[children[child] // 2]) & (child < last)).any():
                rank = rank - later * pasts[children[child] // 2]
                child = child + later
            at, on[:, self.order[step]] = np.divmod(children[child], 2)
            if total > most:  # a float cannot carry a large rank through all the steps
                rank = rng.random(most) * pasts[at]
        if self.top > 1:
            on = on.reshape(len(on), len(self.order) // self.top, self.top).sum(
                axis=2, dtype=np.uint8
            )
        return total, on

    def _layers(self, work: float) -> Iterator[Layer]:
        n = self.matrix.shape[1]
        if n * STEP_COST > work or self._key_bits > KEY_BITS:
            raise TooLarge
        release, step_of = releases(self.matrix, self.order), np.argsort(self.order)
        columns, values = padded_rows(self.matrix)
        by_neuron = self.matrix.tocsc()
        keys, counts = np.zeros(1, np.int64), np.ones(1, np.int64)
        held: list[int] = []  # bit k of a key is neuron held[k]
        for step, neuron in enumerate(self.order.tolist()):
            report("counting fixed points", step, n)
            work -= len(keys) + STEP_COST
            spend(STATE_WORK * (len(keys) + STEP_COST))
            if work < 0 or len(keys) > MOST_STATES:
                raise TooLarge
            held.insert(0, neuron)
            rows = by_neuron.indices[by_neuron.indptr[neuron] : by_neuron.indptr[neuron + 1]]
            to_come = np.where(step_of[columns[rows]] > step, values[rows].clip(min=0), 0)
            terms = np.einsum("re,reh->rh", values[rows], columns[rows][:, :, None] == held)
            children = np.flatnonzero(_viable(keys, terms, self.offset[rows] + to_come.sum(axis=1)))
            keys = 2 * keys[children // 2] + children % 2

            for bit in reversed(np.flatnonzero(release[held] == step).tolist()):
                keys = (keys >> (bit + 1) << bit) | (keys & ((1 << bit) - 1))
                del held[bit]
            order = np.argsort(keys, kind="stable")  # a few sorted runs, so nearly linear
            keys, children = keys[order], children[order]
            starts = np.flatnonzero(np.diff(keys, prepend=-1))
            if counts.dtype != object and counts.sum(dtype=float) > 2**61:
                counts = counts.astype(object)
            keys, counts = keys[starts], np.add.reduceat(counts[children // 2], starts)
            yield Layer(children, starts, counts)
            if not len(keys):
                return


@dataclass(frozen=True, eq=False)
class Listing:
    """The same by trying every state. Hidden neurons hear all the others, so none can be merged."""

    gates: Gates

    @property
    def width(self) -> int:
        return self.gates.n

    def count(self, work: float = np.inf) -> int:
        return len(self._codes(work))

    def states(self, most: int, work: float, rng: np.random.Generator) -> tuple[int, Array]:
        codes = self._codes(work)
        return len(codes), decoded(rng.permutation(codes)[:most], self.width, self.gates.top)

    def _codes(self, work: float) -> Array:
        size = self.width * np.log2(self.gates.top + 1)
        if size > LISTED_UP_TO or 2**size * (1 + len(self.gates.offset) / 10) > work:
            raise TooLarge
        table = successors(self.gates)
        return np.flatnonzero(table == np.arange(len(table), dtype=table.dtype))


Counter = Elimination | Listing


def counter(network: Network) -> Counter:
    top = network.memories.top
    overflows = top > 1 and top * ((network.weights != 0).sum(axis=1).max() + 1) > KEY_BITS
    return Listing(network.system.gates) if network.hidden or overflows else Elimination.of(network)


def _viable(keys: Array, terms: Array, best_rest: Array) -> Array:
    """(keys, 2): whether each key, with the new neuron off or on, can still meet every row."""
    can_fail = best_rest + terms.clip(max=0).sum(axis=1) <= 0
    terms, needed = terms[can_fail], -best_rest[can_fail, None]
    viable = np.ones((len(keys), 2), bool)
    for first in range(0, len(keys) if len(terms) else 0, CHUNK):
        chunk = slice(first, first + CHUNK)
        octets = keys[chunk].astype("<i8").view(np.uint8).reshape(-1, 8)
        on = np.unpackbits(octets, axis=1, count=terms.shape[1] - 1, bitorder="little")
        sums = terms[:, 1:] @ on.T.astype(float)
        viable[chunk, 0] = (sums > needed).all(axis=0)
        viable[chunk, 1] = (sums > needed - terms[:, :1]).all(axis=0)
    return viable
