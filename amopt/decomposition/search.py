"""The search for overlapping groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from math import comb

import numpy as np

from amopt.decomposition.annealing import anneal, packed, score
from amopt.decomposition.greedy import greedy_split
from amopt.decomposition.independence import Entropies, by_elimination, by_growth, by_merging
from amopt.decomposition.joins import Joins, as_set, joint_states, members
from amopt.model.patterns import Patterns
from amopt.model.sequences import check_no_steps
from amopt.model.settings import DecomposeOptions
from amopt.model.shown import Shown
from amopt.model.structure import group_mask
from amopt.runtime.budget import SEARCH_SECONDS, Budget
from amopt.runtime.progress import report
from amopt.typedefs import Array

GREEDY_WORK = 4e7  # pattern rows that the paper's search may touch when it serves as a start


@dataclass(frozen=True)
class Decomposition(Shown):
    """Overlapping groups, and what they force.

    Attributes
    ----------
    joint_states
        No network with these groups stores the patterns with fewer fixed points.
    forced
        How many of those are not patterns.
    connections
        The weights that the groups allow, off the diagonal.
    cut_short
        Whether the time limit ended the search.
    trade_off
        The best groups that the search found under each limit on their size, up to this one.
    """

    groups: tuple[tuple[int, ...], ...]
    joint_states: int
    forced: int
    connections: int
    patterns: Patterns = field(repr=False, compare=False)
    cut_short: bool = False
    trade_off: tuple["Decomposition", ...] = field(default=(), repr=False, compare=False)

    @classmethod
    def of(cls, patterns: Patterns, groups: Sequence[Sequence[int]]) -> "Decomposition":
        joint = joint_states(patterns, groups)
        ordered = tuple(sorted(tuple(sorted(map(int, group))) for group in groups))
        connections = group_mask(groups, patterns.n).nnz - patterns.n
        return cls(ordered, joint, joint - len(patterns.distinct), connections, patterns)

    @property
    def exact(self) -> bool:
        return not self.forced

    @property
    def largest(self) -> int:
        return max(map(len, self.groups))


def decompose(patterns: Patterns, options: DecomposeOptions) -> Decomposition:
    """The smallest join under `max_group`, or else the smallest groups that are exact."""
    check_no_steps(patterns, "the search for groups")
    budget = Budget.of(options.time_limit or SEARCH_SECONDS)
    if options.shared_rows is not None:
        split = Decomposition.of(patterns, greedy_split(patterns, options.shared_rows, budget))
        return replace(split, cut_short=budget.timed_out)
    on = patterns.on[patterns.distinct]
    order = np.lexsort(on)  # equal neurons are interchangeable, so their numbering cannot matter
    found = [
        Decomposition.of(patterns, [order[members(group)].tolist() for group in groups])
        for groups in _by_size(on[:, order], options, budget)
    ]
    return replace(found[-1], trade_off=tuple(dict.fromkeys(found)), cut_short=budget.timed_out)


def _by_size(on: Array, options: DecomposeOptions, budget: Budget) -> Iterator[list[int]]:
    """The best groups for each size in turn, until they are exact or at the limit."""
    m, n = on.shape
    entropies, joins = Entropies(on), Joins(on, most=5000)
    rng = np.random.default_rng(options.seed)
    effort = min((options.time_limit or SEARCH_SECONDS) / SEARCH_SECONDS, 10)
    known, cliques = list(_first_guesses(entropies, effort, budget)), list[list[int]]()
    while (
        len(cliques) < min(effort * 1e7 / (n * n * (m + 300)), 12)
        and n <= 300
        and not budget.timed_out
    ):
        report("looking for independent neurons")
        cliques.append(by_elimination(entropies, rng))
    enough = min(_size(groups) for groups in known if (score(groups, joins) or [0])[0] == m)
    last = min(options.max_group or enough, n)
    work = min(4e3 * n * n, effort * 1.2e7 / min(last, enough), 1.5e6)

    size = 1
    while True:
        report(f"searching groups of up to {size}", size - 1, last)
        for root in _roots(entropies, size, rng) if not budget.timed_out else ():
            known += filter(None, [by_growth(entropies, size, root, budget)])
        merges = (
            by_merging(exact, size, options.seed + k)
            for k, exact in enumerate(cliques)
            if _size(exact) <= size and not budget.timed_out
        )
        known += islice(filter(None, merges), 3)
        fitting = [packed(groups, size) for groups in known if _size(groups) <= size]
        scored = [(found, groups) for groups in fitting if (found := score(groups, joins))]
        best = min(scored)[1]
        if size > 1:
            best = anneal(best, joins, size, work * (1 + (size == last)), options.seed, budget)
        known = [best, *(groups for groups in known if _size(groups) > size)]
        yield best
        done = joins.size(best) == m
        if size >= last or (done and not options.max_group):
            return
        size = last if done or budget.timed_out else size + 1


def _first_guesses(entropies: Entropies, effort: float, budget: Budget) -> Iterator[list[int]]:
    m, n = entropies.on.shape
    yield [1 << i for i in range(n)]
    yield [(1 << n) - 1]
    if len(key := entropies.key(n)) < n:
        yield [as_set([*key, v]) for v in range(n) if v not in key]
    for rows in range(min(3, n - 1)):
        if comb(n, rows) * n * n * (m + 100) < effort * GREEDY_WORK and not budget.timed_out:
            yield [as_set(group) for group in greedy_split(entropies.on, rows, budget)]


def _roots(entropies: Entropies, size: int, rng: np.random.Generator) -> Iterator[list[int]]:
    """First groups: the neurons that best tell patterns apart, and single ones to grow from."""
    if size == 1:
        return
    key = entropies.key(size - 1)
    yield key + [v for v in range(entropies.n) if v not in key][:1]
    for v in rng.permutation(entropies.n)[: max(1, 150 // entropies.n)].tolist():
        yield [v]


def _size(groups: list[int]) -> int:
    return max(group.bit_count() for group in groups)
