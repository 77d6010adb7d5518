"""First guesses at groups, from conditional independence under a uniform choice of pattern.

Groups on a junction tree are exact just when each neuron is independent of those before it, given
the rest of its group. Conditional entropy measures how far that is from true.
"""

import random
from collections.abc import Sequence
from functools import reduce
from itertools import combinations
from operator import or_

import networkx as nx
import numpy as np

from amopt.decomposition.joins import as_set, members, shared
from amopt.runtime.budget import Budget
from amopt.typedefs import Array

TINY = 1e-9


class Entropies:
    """Conditional entropies of the columns of distinct patterns."""

    def __init__(self, on: Array):
        self.on, (self.m, self.n) = on, on.shape
        self._ones = (on[..., None] == np.arange(1, max(int(on.max()), 1) + 1)).astype(np.int32)
        self._xlogx = np.arange(self.m + 1) * np.log(np.arange(self.m + 1).clip(min=1))
        self._codes = on.T * np.random.default_rng(0).integers(2**52, size=(self.n, 1))

    def given(self, known: Sequence[int], columns: Sequence[int] | None = None) -> Array:
        """H(column | known), for each column. A hash names the classes; joins are checked later."""
        keys = self._codes[list(known)].sum(axis=0)
        order = np.argsort(keys)
        keys = keys[order]
        edges = np.concatenate([[0], np.flatnonzero(keys[1:] != keys[:-1]) + 1, [self.m]])
        sizes = (edges[1:] - edges[:-1])[:, None]
        rows = (self._ones if columns is None else self._ones[:, columns])[order]
        ones = np.add.reduceat(rows, edges[:-1])
        f = self._xlogx
        return (f[sizes] - f[ones].sum(axis=2) - f[sizes - ones.sum(axis=2)]).sum(axis=0) / self.m

    def pruned(self, v: int, known: list[int]) -> list[int]:
        """`known` without the neurons that say nothing more about v."""
        least = self.given(known, [v])[0]
        for u in list(known):
            if self.given([w for w in known if w != u], [v])[0] <= least + TINY:
                known = [w for w in known if w != u]
        return known

    def blanket(self, v: int, others: list[int], rng: np.random.Generator) -> list[int]:
        """A small set among `others` given which v is independent of the rest of them."""
        least, known = self.given(others, [v])[0], list[int]()
        while self.given(known, [v])[0] > least + TINY:
            rest = [u for u in others if u not in known]
            gains = self.given(known, rest) - self.given([*known, v], rest)
            known.append(rest[np.argmax(gains + TINY * rng.random(len(rest)))])
        return self.pruned(v, known)

    def key(self, size: int, width: int = 12) -> list[int]:
        """Neurons that tell the patterns apart as well as that many can, by beam search."""
        beam: dict[tuple[int, ...], float] = {(): 0.0}
        for _ in range(size):
            grown = {}
            for known, entropy in beam.items():
                gains = self.given(known)
                for v in np.argsort(-gains, kind="stable")[:width].tolist():
                    if gains[v] > TINY:
                        grown[tuple(sorted([*known, v]))] = entropy + gains[v]
            if not grown or max(beam.values()) > np.log(self.m) - TINY:
                break
            beam = dict(sorted(grown.items(), key=lambda item: -item[1])[:width])
        return list(next(iter(beam)))


def by_elimination(entropies: Entropies, rng: np.random.Generator) -> list[int]:
    """Exact cliques: take out the neuron with the smallest blanket, again and again."""
    left = rng.permutation(entropies.n).tolist()
    blankets: dict[int, list[int]] = {}
    cliques = []
    while left:
        for v in left:
            if v not in blankets or not set(blankets[v]) <= set(left):
                blankets[v] = entropies.blanket(v, [u for u in left if u != v], rng)
        needed = [u for v in left for u in blankets[v]]
        v = min(left, key=lambda v: (len(blankets[v]), needed.count(v)))
        cliques.append(as_set([v, *blankets[v]]))
        left.remove(v)
    return [a for a in cliques if not any(a != b and not a & ~b for b in cliques)]


def by_merging(cliques: list[int], size: int, seed: int) -> list[int] | None:
    """Exact cliques merged into few groups within `size` that each have a neuron of their own.

    Any merge stays exact, so this anneals on the graph of overlaps, without counting a join.
    """
    rng = random.Random(seed)
    overlaps = nx.empty_graph(len(cliques))
    overlaps.add_edges_from((a, b) for a, b in combinations(overlaps, 2) if cliques[a] & cliques[b])
    neighbours = [list(overlaps[a]) or [a] for a in overlaps]
    held, groups = [{a} for a in overlaps], list(cliques)
    home = list(overlaps)

    def judged() -> tuple[int, list[int]]:
        used = list(filter(None, groups))
        common = shared(used)
        return sum(max(0, g.bit_count() - size) + (not g & ~common) for g in used), used

    def move(moved: set[int], source: int, target: int) -> None:
        held[source], held[target] = held[source] - moved, held[target] | moved
        for k in (source, target):
            groups[k] = reduce(or_, (cliques[a] for a in held[k]), 0)
        for a in moved:
            home[a] = target

    now, best = float("inf"), None
    for _ in range(min(400 * len(cliques), 400_000 // len(cliques))):
        a = rng.randrange(len(cliques))
        source, target = home[a], home[rng.choice(neighbours[a])]
        if source == target:
            target = groups.index(0) if 0 in groups else source
        moved = held[source] if rng.random() < 0.15 else {a}
        move(moved, source, target)
        faults, used = judged()
        if not faults and (best is None or len(used) < len(best)):
            best = used
        if (energy := faults + 0.5 * len(used)) <= now + 0.25 * rng.expovariate(1):
            now = energy
        else:
            move(moved, target, source)
    return best


def by_growth(entropies: Entropies, size: int, root: list[int], budget: Budget) -> list[int] | None:
    """A junction tree of groups within `size`, grown from `root` as in Prim's algorithm.

    The neuron that the groups so far say most about comes next. It joins a group with room, or
    starts one that shares all but one of another's neurons.
    """
    alone, known = entropies.given([]), dict[int, Array]()
    groups, left = [as_set(root)], np.ones(entropies.n, bool)
    left[root] = False

    def gains(parents: int) -> Array:
        if parents not in known:
            known[parents] = alone - entropies.given(members(parents))
        return known[parents]

    while left.any():
        if budget.timed_out:
            return None
        common, offers = shared(groups), dict[int, int | None]()
        for k, group in enumerate(groups):
            own = members(group & ~common)
            if group.bit_count() < size:
                offers[group] = k
            for neuron in own:
                offers.setdefault(group & ~(1 << neuron), None)
        table = np.array([gains(parents) for parents in offers])
        row, v = divmod(int(np.where(left, table, -1).argmax()), entropies.n)
        parents, home = list(offers.items())[row]
        if home is None:
            groups.append(as_set([v, *entropies.pruned(v, members(parents))]))
        else:
            groups[home] |= 1 << v
        left[v] = False
    return groups
