"""Improving groups by small changes, judged by the exact size of their join."""

import math
import random
from functools import reduce
from operator import or_

from amopt.decomposition.joins import Joins, TooWide, members, shared
from amopt.runtime.budget import Budget

Score = tuple[int, int, int]  # joint states, groups, memberships


def score(groups: list[int], joins: Joins) -> Score | None:
    try:
        return joins.size(groups), len(groups), sum(group.bit_count() for group in groups)
    except TooWide:
        return None


def packed(groups: list[int], size: int) -> list[int]:
    """Merge groups that fit together, largest first. A merge never enlarges the join."""
    merged: list[int] = []
    for group in sorted(groups, key=lambda group: -group.bit_count()):
        fits = [k for k, other in enumerate(merged) if (group | other).bit_count() <= size]
        if fits:
            merged[max(fits, key=lambda k: (group & merged[k]).bit_count())] |= group
        else:
            merged.append(group)
    return merged


def anneal(
    groups: list[int], joins: Joins, size: int, work: float, seed: int, budget: Budget
) -> list[int]:
    """Simulated annealing in three coolings, for about `work` table rows.

    The effort is counted, not timed, so that the result is the same on every machine.
    """
    rng, everyone = random.Random(seed), reduce(or_, groups)
    best = now = score(groups, joins)
    if best is None or now is None:
        return groups
    kept, start, seen = groups, joins.work, dict[frozenset[int], Score | None]()
    while (spent := (joins.work - start) / work) < 1 and not budget.timed_out:
        joins.work += 30 + 2 * len(groups)
        trial = _changed(groups, everyone, size, rng)
        if trial is None:
            continue
        if (key := frozenset(trial)) not in seen:
            seen[key] = score(trial, joins)
        if (found := seen[key]) is None:
            continue
        loss = math.log(found[0]) - math.log(now[0]) + 0.03 * (found[1] - now[1])
        temperature = (1 - 3 * spent % 1) * 2 / (8 + len(groups))
        if loss <= temperature * rng.expovariate(1):
            groups, now = trial, found
            if now < best:
                kept, best = groups, now
    return packed(kept, size)


def _changed(groups: list[int], everyone: int, size: int, rng: random.Random) -> list[int] | None:
    """A random neighbour in which every neuron has a group and every group a neuron, or None."""
    trial, k = list(groups), rng.randrange(len(groups))
    inside = 1 << rng.choice(members(trial[k]))
    outside = 1 << rng.choice(members(rng.choice(groups)))
    move = rng.randrange(6)
    if move == 0:  # two neurons trade places everywhere
        both = inside | outside
        trial = [group ^ both if (group & both).bit_count() == 1 else group for group in trial]
    elif move == 1:  # a neuron leaves its other groups for this one
        trial = [group & ~outside for group in trial]
        trial[k] |= outside
    elif move == 2:  # a neuron starts a group, with some of another's
        parents = members(trial[k] & ~outside)
        trial = [group & ~outside for group in trial]
        chosen = rng.sample(parents, rng.randint(0, min(len(parents), size - 1)))
        trial.append(outside | sum(1 << i for i in chosen))
    else:  # the group loses a neuron, gains one, or both
        trial[k] = trial[k] & ~(inside * (move != 3)) | outside * (move != 4)
    for neuron in members(everyone & ~reduce(or_, trial)):
        trial[rng.randrange(len(trial))] |= 1 << neuron
    while bare := _without_own_neuron(trial):
        del trial[rng.choice(bare)]
    return trial if max(group.bit_count() for group in trial) <= size else None


def _without_own_neuron(groups: list[int]) -> list[int]:
    common = shared(groups)
    return [k for k, group in enumerate(groups) if not group & ~common]
