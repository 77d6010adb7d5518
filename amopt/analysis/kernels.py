"""The loops of a census over its table of successors, in Python that numba can compile.

Few states are a successor's successor. So only those are followed to their ends, and every other
state takes one look at its successor. Those looks are independent, so memory serves many at a time.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from amopt.typedefs import Array

LABELLED, ON_PATH, STATE = 1 << 31, 1 << 30, (1 << 30) - 1


def compare(table: Array, ranks: Array, needed: Array) -> None:
    """Set bit i of table[high, low] where ranks[i, low] ≥ needed[high, i]. It runs 16 at a time."""
    halves = np.zeros((2, table.shape[1]), np.uint16)
    for high in range(len(table)):
        halves[:] = 0
        for i in range(len(ranks)):
            half, own, least, bit = (
                halves[i >> 4],
                ranks[i],
                needed[high, i],
                np.uint16(1 << (i & 15)),
            )
            for low in range(len(own)):
                half[low] |= bit if own[low] >= least else np.uint16(0)
        for low in range(table.shape[1]):
            table[high, low] = halves[0, low] | halves[1, low] << 16


def mark(states: Array, image: Array) -> None:
    """Set each of these states' bits."""
    for k in range(len(states)):
        image[states[k] >> 3] |= 1 << int(states[k] & 7)


def members(bits: Array, first: int) -> Array:
    """The states whose bits are set, of those from `first` on."""
    states, count = np.empty(8 * len(bits) + 1, np.uint32), 0
    for k in range(len(bits)):
        if bits[k]:
            for place in range(8):
                states[count] = first + 8 * k + place
                count += int(bits[k]) >> place & 1
    return states[:count].copy()


def label(table: Array, states: Array, found: Array, codes: Array, lengths: Array) -> None:
    """Replace these states' successors by their attractors' numbers, in place.

    `found` counts the attractors, and the cycles among them.
    """
    for state in states:
        end = int(state)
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
        at = int(state)
        while table[at] < LABELLED:
            following = int(table[at] & STATE)
            table[at] = LABELLED | attractor
            at = following


def look_up(table: Array, entries: Array) -> None:
    """Replace each of these entries of the table that is a successor by that one's label."""
    for k in range(len(entries)):
        label = table[entries[k] & STATE]
        entries[k] = label if entries[k] < LABELLED else entries[k]


def tally(labels: Array, first: int, base: int, stored: Array, counts: Array) -> None:
    """Count the states from `first` on by their labels.

    `counts` has 32 places for each `stored` attractor, by distance, and then one for each other.
    Its last takes all that are left over. `stored` ends with a spare entry.
    """
    cells, kinds = np.empty_like(labels), np.uint32(len(stored) - 1)
    last = np.uint32(len(counts) - 1)
    for k in range(len(labels)):
        own = np.uint32(labels[k] & STATE)
        x = np.int64(first + k) ^ stored[min(own, kinds)]  # its bits are counted without a branch
        x -= x >> 1 & 0x55555555
        x = (x & 0x33333333) + (x >> 2 & 0x33333333)
        distance = ((x + (x >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24 & 31
        cells[k] = 32 * own + distance if own < kinds else min(31 * kinds + own, last)
    for k in range(len(labels) if base > 2 else 0):
        if cells[k] < 32 * kinds:
            ours, theirs = first + k, int(stored[cells[k] // 32])
            cells[k] -= cells[k] % 32
            while ours != theirs:
                cells[k] += ours % base != theirs % base
                ours, theirs = ours // base, theirs // base
    for k in range(len(cells)):
        counts[cells[k]] += 1


@cache
def compiled(kernel: Callable[..., Any]) -> Callable[..., Any]:
    import numba

    try:
        return numba.njit(nogil=True, cache=True)(kernel)
    except RuntimeError:  # there is no folder in which to keep the compiled code
        return numba.njit(nogil=True)(kernel)
