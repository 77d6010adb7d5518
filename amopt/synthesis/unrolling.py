"""Gradients of a recall loss through a few steps of the dynamics, in single precision."""

from dataclasses import dataclass

import numpy as np

from amopt.core.types import Array

F = np.float32
BATCH = 128
CLEAN = BATCH // 8  # probes that are the patterns themselves


@dataclass(frozen=True, eq=False)
class Probes:
    """Bipolar probes with up to `most` bits flipped, half of them with just that many."""

    patterns: Array
    most: int
    rng: np.random.Generator

    def draw(self, count: int, fewest: int = 1) -> tuple[Array, Array]:
        """The probes, and for each a nearest pattern: its own, if that is one."""
        m, n = self.patterns.shape
        source = self.rng.integers(m, size=count)
        flips = self.rng.integers(min(fewest, self.most), self.most + 1, count)
        flips[1::2] = self.most
        chance = self.rng.random((count, n), F)
        cut = np.take_along_axis(np.sort(chance, axis=1), flips[:, None] - 1, axis=1)
        probes = np.where(chance <= cut, F(-1), F(1)) * self.patterns[source]
        return probes, (probes @ self.patterns.T + (np.arange(m) == source[:, None])).argmax(axis=1)

    def batch(self) -> tuple[Array, Array]:
        probes, nearest = self.draw(BATCH, fewest=max(1, self.most // 2))
        probes[:CLEAN] = self.patterns[nearest[:CLEAN]]
        return probes, self.patterns[nearest]


@dataclass(frozen=True, eq=False)
class Threshold:
    """Hopfield steps. Forwards they are the real ones; backwards a step counts as a tanh.

    `gain` turns each neuron's field into the argument of that tanh.
    """

    gain: Array
    binary: bool
    steps: int = 8

    def gradient(self, both: Array, probes: Array, targets: Array) -> Array:
        weights = (both * self.gain[:, None]).astype(F)
        inputs = np.ones((self.steps, len(probes), both.shape[1]), F)
        soft = np.empty((self.steps, *probes.shape), F)
        signs = probes
        for t in range(self.steps):
            inputs[t, :, :-1] = (signs > 0) if self.binary else signs
            soft[t] = np.tanh(inputs[t] @ weights.T)
            signs = np.sign(soft[t])
        wrong = (1 - soft * targets) / 2
        wrong[0] = 0  # one step is not expected to finish the job
        # A run that is far off teaches less than one that nearly made it.
        errors = -targets * wrong / (wrong.sum(axis=2, keepdims=True) + 4) ** 2
        back = weights[:, :-1] * F(0.4 if self.binary else 0.8)  # under 1, or it would explode
        for t in reversed(range(self.steps - 1)):
            errors[t] += (errors[t + 1] @ back) * (1 - soft[t] * soft[t])
        return _total(errors, inputs)


@dataclass(frozen=True, eq=False)
class Graded:
    """x ← x + h (sat(x) − x) + gain · (W sat(x) + b): Euler steps, or with h = 1 the box's own."""

    gain: float
    h: float
    steps: int = 11

    def gradient(self, both: Array, probes: Array, targets: Array) -> Array:
        weights, h = (both * self.gain).astype(F), F(self.h)
        weights[:, :-1] += h * np.eye(len(both), dtype=F)
        inputs = np.ones((self.steps, len(probes), both.shape[1]), F)
        states = np.empty((self.steps, *probes.shape), F)
        x = probes
        for t in range(self.steps):
            np.clip(x, -1, 1, out=inputs[t, :, :-1])
            x = states[t] = (1 - h) * x + inputs[t] @ weights.T
        late = 3 * self.steps // 4
        wrong = (F(1.1) - states[late:] * targets).clip(0, 1)
        errors = np.zeros_like(states)
        errors[late:] = -targets * wrong / (wrong.sum(axis=2, keepdims=True) + 2)
        back = np.ascontiguousarray(weights[:, :-1])
        for t in reversed(range(self.steps - 1)):
            errors[t] += (1 - h) * errors[t + 1] + (errors[t + 1] @ back) * (abs(states[t]) < 1)
        return _total(errors, inputs)


def _total(errors: Array, inputs: Array) -> Array:
    """The gradient for [W | b]. A few runs on a knife's edge must not drown the others."""
    size = np.sqrt(np.einsum("bn,bn->b", errors[0], errors[0])) + F(1e-20)
    errors *= np.minimum(1, 2 * np.sort(size)[3 * len(size) // 4] / size)[:, None]
    return (errors.reshape(-1, errors.shape[2]).T @ inputs.reshape(-1, inputs.shape[2])).astype(
        float
    )
