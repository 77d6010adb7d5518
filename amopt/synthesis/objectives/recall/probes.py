"""Recall as a loss to descend and a score to keep, on damaged patterns."""

import numpy as np

from amopt.analysis.curves import nearest_patterns, recalled
from amopt.analysis.noise import Faults, damaged
from amopt.analysis.probes import closeness
from amopt.dynamics.surrogates import Batch, F, Surrogate
from amopt.model.network import Network
from amopt.model.problem import Problem
from amopt.model.sequences import ahead
from amopt.model.settings import RecallOptions
from amopt.runtime.budget import product_work, spend
from amopt.typedefs import Array, Matrix

MILDEST = 0.9  # of the level of noise; half of the probes have less than all of it, down to this
DAMAGE_CELLS = 2**22
JUDGED = (12, 3000)  # the fewest and the most probes on which networks are compared
JUDGING_SHARE = 0.025  # about the share of the work that one comparison takes


class RecallLoss:
    """`work` is what the whole search may spend, and `unit` what a weight of 1 stands for.

    The patterns in `clean` come undamaged in the next batch.
    """

    def __init__(
        self,
        problem: Problem,
        surrogate: Surrogate,
        unit: float,
        work: float,
        rng: np.random.Generator,
    ):
        self.problem, self.spec, self.patterns = problem, problem.spec, problem.patterns
        self.surrogate, self.rng, self.clean = surrogate, rng, np.zeros(0, int)
        self.signs, self.unit, self.work = problem.patterns.signs.astype(F), unit, work
        self.batch = int(np.clip(2**19 // problem.patterns.n, 16, surrogate.batch))
        count = int(
            np.clip(DAMAGE_CELLS // problem.patterns.n, 16 * self.batch, 32 * surrogate.batch)
        )
        # On two states, every noise is a factor, so a stock of factors serves all steps.
        ones = np.ones((count, problem.patterns.n), F)
        self._factors = None if self.spec.neuron_levels else self._damaged(ones)
        self._judged: tuple[Array, Array] | None = None

    def gradient(self, table: Matrix, done: float) -> tuple[Array, Array]:
        probes, nearest = self._draw(self.batch)
        probes[: len(self.clean)], nearest[: len(self.clean)] = self.signs[self.clean], self.clean
        targets, held = self.signs[nearest].T.copy(), None
        if self.spec.noise in ("erasures", "occlusion"):
            unknown = np.isnan(probes)
            probes[unknown], held = 0, (~unknown & unknown.any(axis=1, keepdims=True)).T.copy()
        if self.patterns.has_steps:
            path = np.array(
                [ahead(self.patterns, nearest, t + 1) for t in range(self.surrogate.steps)]
            )
            targets = np.where((path >= 0)[..., None], self.signs[path], F(np.nan))
            targets, held = targets.transpose(0, 2, 1).copy(), None
            spend(3e-5 * len(path) + 3e-9 * targets.size)
        batch = Batch(probes.T.copy(), targets, held, self._field_errors(table))
        return self.surrogate.backpropagate(table, batch, done)

    def score(self, network: Network) -> float:
        """The share of a fixed set of probes that do not end in a nearest pattern."""
        if self._judged is None:
            count = np.clip(JUDGING_SHARE * self.work / network.playback.run_work, *JUDGED)
            probes = self._draw(int(count))[0].astype(float)
            self._judged = probes, nearest_patterns(probes, self.signs)
        (probes, nearest), spec = self._judged, self.spec
        faults = Faults(network, spec.weight_error, spec.relative) if spec.weight_error else None
        options = RecallOptions(max_steps=network.system.usual_steps)
        return 1 - float(np.mean(recalled(network, probes, np.nonzero(nearest), options, faults)))

    def _draw(self, count: int) -> tuple[Array, Array]:
        """Probes, and for each a nearest pattern: its own, if that is one."""
        source = self.patterns.asked[self.rng.integers(len(self.patterns.asked), size=count)]
        if self._factors is None:
            probes = self._damaged(self.signs[source])
        else:
            probes = (
                self.signs[source]
                * self._factors[self.rng.integers(len(self._factors), size=count)]
            )
        overlap = closeness(probes, self.signs)
        overlap[np.arange(count), source] += 1e-3
        spend(8e-5 + 4e-9 * probes.size + product_work(self.signs.size * count / 2))
        return probes, overlap.argmax(axis=1)

    def _damaged(self, clean: Array) -> Array:
        levels = self.spec.flips * self.rng.uniform(MILDEST, 2 - MILDEST, len(clean)).clip(max=1)
        return damaged(clean, self.spec.noise, levels, self.patterns, self.rng).astype(F)

    def _field_errors(self, table: Matrix) -> Array | None:
        """What errors of the weights add to each field, drawn anew for each probe.

        That is the local reparameterization trick: far less noisy than one faulty copy for a batch.
        """
        if not (error := self.spec.weight_error):
            return None
        weights = table[:, : table.shape[0]]
        squares = weights * weights if self.spec.relative else (weights != 0) / self.unit**2
        heard = (self.patterns.values**2).mean(axis=0)
        heard = np.pad(heard, (0, self.spec.hidden_count), "mean")
        spend(1e-8 * len(heard) * self.batch + 3e-9 * weights.size)
        spread = error * np.sqrt(squares @ heard).astype(F)
        return spread[:, None] * self.rng.standard_normal((len(heard), self.batch), F)
