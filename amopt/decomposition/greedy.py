"""The decomposition algorithm of Akar & Sezer (2001), section 4.2."""

from itertools import combinations
from math import comb
from typing import Any

from amopt.decomposition.joins import Joins, as_set, members
from amopt.errors import InputError
from amopt.model.patterns import Patterns
from amopt.runtime.budget import Budget
from amopt.runtime.progress import report


def greedy_split(
    patterns: Any, shared_rows: int = 1, budget: Budget | None = None
) -> tuple[list[int], list[int]]:
    """The paper's two groups, which overlap on that many neurons (0 for a disjoint split).

    For each choice of shared neurons, the others move one at a time to the first group, always the
    one that leaves the smallest join. The first exact split ends the search.

    >>> greedy_split([[1, 1, 1], [1, 1, 0], [0, 0, 0]])
    ([0, 1], [0, 2])
    """
    on = Patterns.of_states(patterns).on
    n, joins = on.shape[1], Joins(on, most=0)
    if not 0 <= shared_rows <= n - 2:
        raise InputError(f"`shared_rows` must leave each group a neuron: from 0 to {n - 2}")
    best, least = (0, 0), None
    for done, fixed in enumerate(map(as_set, combinations(range(n), shared_rows))):
        report("trying each choice of shared neurons", done, comb(n, shared_rows))
        first, rest = fixed, (1 << n) - 1 & ~fixed
        while rest.bit_count() > 1:
            # The paper prints B = Ψ − {r} in step 4.2.2, and means Ω − {r}.
            splits = [(first | 1 << r, fixed | rest & ~(1 << r)) for r in members(rest)]
            split = min(splits, key=joins.size)
            if least is None or joins.size(split) < least:
                best, least = split, joins.size(split)
            if least == len(joins.patterns) or (budget and budget.timed_out):
                return members(best[0]), members(best[1])
            first, rest = split[0], split[1] & ~fixed
    return members(best[0]), members(best[1])
