"""Recall as a loss to descend and a score to keep, on damaged patterns."""

from functools import cached_property

import numpy as np

from amopt.analysis.recall import reached_patterns, run
from amopt.analysis.sampling import affordable, flip_count
from amopt.dynamics.surrogates import F, Surrogate
from amopt.model.network import Network
from amopt.model.problem import Problem
from amopt.model.settings import RecallOptions
from amopt.runtime.budget import product_work, spend
from amopt.typedefs import Array, Matrix

BATCH = 128  # probes in a step, or fewer in a very large network
CLEAN = 1 / 8  # the share of them that are the patterns themselves
JUDGED = 3000  # probes on which networks are compared


class RecallLoss:
    """Probes have up to `most_flips` bits flipped, half of them just that many."""

    def __init__(self, problem: Problem, surrogate: Surrogate, rng: np.random.Generator):
        self.problem, self.surrogate, self.rng = problem, surrogate, rng
        self.signs = problem.patterns.signs.astype(F)
        self.most_flips = flip_count(problem.spec.flips, problem.patterns.n)
        self.batch = int(np.clip(2**19 // problem.patterns.n, BATCH // 8, BATCH))
        self._judged: tuple[Array, Array] | None = None

    def gradient(self, table: Matrix, done: float) -> tuple[Array, Array]:
        probes, nearest = self._draw(self.batch, fewest=max(1, self.most_flips // 2))
        targets, clean = self.signs[nearest], int(CLEAN * self.batch)
        probes[:clean] = targets[:clean]
        return self.surrogate.backpropagate(table, probes.T.copy(), targets.T.copy())

    def score(self, network: Network) -> float:
        """The share of a fixed set of probes that do not end in a nearest pattern."""
        if self._judged is None:
            probes = self._draw(affordable(network, JUDGED, work=1e8), fewest=1)[0]
            overlap = probes @ self.signs.T
            self._judged = probes.astype(float), overlap == overlap.max(axis=1, keepdims=True)
        probes, nearest = self._judged
        options = RecallOptions(max_steps=network.system.usual_steps)
        reached = reached_patterns(network, run(network, probes, options))
        return 1 - float(np.mean((reached >= 0) & nearest[np.arange(len(reached)), reached]))

    def _draw(self, count: int, fewest: int) -> tuple[Array, Array]:
        """Probes, and for each a nearest pattern: its own, if that is one."""
        source = self.rng.choice(self._distinct, count)
        flips = self.rng.integers(fewest, self.most_flips + 1, count)
        flips[1::2] = self.most_flips
        chance = self.rng.random((count, self.signs.shape[1]), F)
        cut = np.take_along_axis(np.sort(chance, axis=1), flips[:, None] - 1, axis=1)
        probes = np.where(chance <= cut, F(-1), F(1)) * self.signs[source]
        overlap = probes @ self.signs.T
        overlap[np.arange(count), source] += 0.5
        spend(8e-5 + 1e-8 * probes.size + product_work(self.signs.size * count / 2))
        return probes, overlap.argmax(axis=1)

    @cached_property
    def _distinct(self) -> Array:
        return self.problem.patterns.distinct
