"""The states that overlapping groups cannot tell from the patterns: a join, counted unlisted.

A set of neurons is a whole number whose bit i is neuron i. So is a pattern, with the further bit
planes of multilevel neurons laid after the first.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from itertools import combinations
from operator import or_
from typing import Any

import numpy as np

from amopt.errors import InputError
from amopt.model.patterns import Patterns
from amopt.model.structure import membership
from amopt.typedefs import Array

Table = dict[int, int]  # for each state of some neurons, the ways to complete it


class TooWide(Exception):
    """The groups overlap in so many cycles that a partial join passed its limit."""


def joint_states(patterns: Any, groups: Sequence[Sequence[int]], most: int = 2_000_000) -> int:
    """How many states look like some pattern in every group.

    No network with these groups stores the patterns with fewer fixed points. The groups are exact
    if this is the number of distinct patterns. No partial join may have over `most` rows.

    Examples
    --------
    The stick of Akar & Sezer (2001):

    >>> stick = [[1, 1, 1], [1, 1, 0], [0, 0, 0]]
    >>> joint_states(stick, [[0, 1], [2]]), joint_states(stick, [[0, 1], [1, 2]])
    (4, 3)
    """
    on = Patterns.of_states(patterns).on
    membership(groups, on.shape[1])
    try:
        return Joins(on, most).size([as_set(group) for group in groups])
    except TooWide:
        raise InputError("these groups overlap in too many cycles to count their join") from None


def as_set(neurons: Iterable[int]) -> int:
    return reduce(or_, (1 << int(i) for i in neurons), 0)


def members(group: int) -> list[int]:
    neurons = []
    while group:
        neurons.append((group & -group).bit_length() - 1)
        group &= group - 1
    return neurons


def shared(groups: Iterable[int]) -> int:
    """The neurons in two groups or more."""
    once = twice = 0
    for group in groups:
        once, twice = once | group, twice | (once & group)
    return twice


class Joins:
    """Join sizes for one set of patterns. `work` counts the table rows that were touched."""

    def __init__(self, on: Array, most: int):
        planes = range(max(int(on.max()).bit_length(), 1))
        self._spread = sum(1 << (k * on.shape[1]) for k in planes)  # times a set, gives its bits
        packed = np.packbits(np.hstack([on >> k & 1 for k in planes]), axis=1, bitorder="little")
        self.patterns = sorted({int.from_bytes(row.tobytes(), "little") for row in packed})
        self.most = max(most, 4 * len(self.patterns))
        self.work = 0
        self._table = lru_cache(maxsize=20_000)(self._project)

    def size(self, groups: Sequence[int]) -> int:
        """Variable elimination: sum out what one table alone holds, and join the closest two."""
        common = shared(groups)
        tables = [(group & common, self._table(group, group & common)) for group in groups]
        self.work += 20 * len(groups)
        while len(tables) > 1:
            count = len(tables)
            tables = self._absorbed(tables)
            if len(tables) == count:
                a, b = _closest([scope for scope, _ in tables])
                tables[a] = self._join(tables[a], tables[b])
                del tables[b]
            common = shared(scope for scope, _ in tables)
            tables = [self._summed(table, common) for table in tables]
        return sum(tables[0][1].values())

    def _project(self, group: int, kept: int) -> Table:
        self.work += len(self.patterns) // 2
        group, kept = group * self._spread, kept * self._spread
        return Counter(state & kept for state in {pattern & group for pattern in self.patterns})

    def _summed(self, table: tuple[int, Table], kept: int) -> tuple[int, Table]:
        if not table[0] & ~kept:
            return table
        self.work += len(table[1])
        summed: Table = defaultdict(int)
        bits = kept * self._spread
        for state, ways in table[1].items():
            summed[state & bits] += ways
        return table[0] & kept, summed

    def _absorbed(self, tables: list[tuple[int, Table]]) -> list[tuple[int, Table]]:
        """Multiply each table into one that holds all its neurons. No table grows."""
        kept: list[tuple[int, Table]] = []
        for scope, small in sorted(tables, key=lambda table: -table[0].bit_count()):
            for k, (wider, large) in enumerate(kept):
                if not scope & ~wider:
                    self.work += len(large)
                    bits = scope * self._spread
                    rows = ((s, ways * small.get(s & bits, 0)) for s, ways in large.items())
                    kept[k] = wider, {state: ways for state, ways in rows if ways}
                    break
            else:
                kept.append((scope, small))
        return kept

    def _join(self, first: tuple[int, Table], second: tuple[int, Table]) -> tuple[int, Table]:
        both, matches = (first[0] & second[0]) * self._spread, defaultdict(list)
        for state, ways in second[1].items():
            matches[state & both].append((state, ways))
        rows = sum(len(matches[state & both]) for state in first[1])
        self.work += min(rows, self.most) + len(first[1]) + len(second[1])
        if rows > self.most:
            raise TooWide
        joined = {s | t: u * v for s, u in first[1].items() for t, v in matches[s & both]}
        return first[0] | second[0], joined


def _closest(scopes: list[int]) -> tuple[int, int]:
    """The two tables whose join widens the table of shared neurons least."""
    once = twice = thrice = 0
    for scope in scopes:
        once, twice, thrice = once | scope, twice | (once & scope), thrice | (twice & scope)

    def growth(pair: tuple[int, int]) -> tuple[bool, int]:
        a, b = scopes[pair[0]], scopes[pair[1]]
        left = (a | b) & ~(a & b & ~thrice)
        return not a & b, 2 * left.bit_count() - max(a.bit_count(), b.bit_count())

    return min(combinations(range(len(scopes)), 2), key=growth)
