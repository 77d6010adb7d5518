"""Smooth stand-ins for the dynamics: a few unrolled steps, and backpropagation through time.

Arrays are in single precision, with a row for each neuron and a column for each probe. A table is
the matrix [W | b], dense or sparse, in units of the bound on the weights.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from amopt.runtime.budget import product_work, spend
from amopt.runtime.threads import matmul
from amopt.typedefs import Array, Matrix, States

F = np.float32
CLIPPING = 4.0  # no probe's gradient counts for more than this times the upper quartile of them


class Batch(NamedTuple):
    """Bipolar probes with 0 for unknown cells, and where they should be after each step.

    A target is NaN past the end of a sequence. The cells that are `held` keep their values for the
    first half of the steps, and `field_errors` are added to the fields at every step.
    """

    probes: Array
    targets: Array
    held: Array | None = None
    field_errors: Array | None = None


class Surrogate(ABC):
    """Training unrolls this many `steps` of the dynamics, and moves the weights at this `rate`.

    Directions in which the patterns vary by more than `whitening` are scaled down to that.
    """

    steps: ClassVar[int]
    rate: ClassVar[float]
    whitening: ClassVar[float]
    batch: ClassVar[int] = 224  # probes in a step, or fewer in a very large network

    def least_margin(self) -> float:
        """The most margin that is worth keeping while training."""
        return np.inf

    def backpropagate(self, table: Matrix, batch: Batch, done: float = 1.0) -> tuple[Array, Array]:
        """The errors of all fields, and their inputs: errors @ inputs.T is the gradient."""
        n, count = table.shape[0], batch.probes.shape[1]
        inputs = np.ones((self.steps, table.shape[1], count), F)
        errors = self._errors(table.astype(F), inputs, batch, done)
        # A few runs on a knife's edge must not drown the others.
        size = np.sqrt(np.einsum("np,np->p", errors[0], errors[0])) + F(1e-20)
        errors *= np.minimum(1, CLIPPING * np.sort(size)[3 * count // 4] / size)
        product = product_work(self._multiplications(table) * count / 2, sparse.issparse(table))
        spend(self.steps * (2 * product + 1e-5 + 3.5e-9 * n * count))
        return np.hstack(list(errors)), np.hstack(list(inputs))

    @abstractmethod
    def _errors(self, table: Matrix, inputs: Array, batch: Batch, done: float) -> Array:
        """Fill in the inputs of each step, and return the loss's gradient by each step's fields."""

    def _multiplications(self, table: Matrix) -> int:
        return int(table.size)


class OneLayer(Surrogate):
    """Training starts from a projection rule with this `ridge`."""

    ridge: ClassVar[float]

    @classmethod
    def patient(cls) -> type["OneLayer"]:
        """The form for a long training that may give margin up."""
        return cls

    @staticmethod
    @abstractmethod
    def diagonal(own: Array, alignment: float) -> Array:
        """The start's W_ii, from the rule's own and from its mean signed field."""

    @classmethod
    @abstractmethod
    def fitted(cls, fields: Array, peaks: Array, unit: float, states: States) -> tuple[Self, Array]:
        """The stand-in, and the factor by which to scale each neuron's weights for it.

        `fields` are the start's in the patterns, and `peaks` the largest weight in each neuron's
        part.
        """


@dataclass(frozen=True, eq=False)
class StraightThrough(OneLayer):
    """Hopfield steps. Forwards they are the real ones; backwards a threshold counts as a sigmoid.

    That is the straight-through estimator. `gain` turns each field into its argument.
    """

    gain: Array
    binary: bool

    steps = 5
    ridge, rate, whitening = 0.6, 0.14, 3.0
    SLOPE = 3.7  # of the sigmoid, over a neuron's mean field in the patterns
    SHARPENING = 3.5  # by which that slope grows over the training
    DAMPING = 0.85  # of the gradient at each step back, without which it would explode
    # A run with more wrong cells than (n / FORGIVEN)^2.75 teaches less, since it is far off anyway.
    # In
    # a large network few runs come back exactly, so there the far ones must be pulled in too.
    FORGIVEN = 70.0

    @classmethod
    def patient(cls) -> type[OneLayer]:
        return LongStraightThrough

    @staticmethod
    def diagonal(own: Array, alignment: float) -> Array:
        return own / 2  # with all of it, neurons would hold their wrong states

    @classmethod
    def fitted(cls, fields: Array, peaks: Array, unit: float, states: States) -> tuple[Self, Array]:
        scale = 1 / (2 * peaks)  # half the range, which leaves room to move
        typical = (abs(fields).mean(axis=1) * scale).clip(min=0.1)
        return cls((cls.SLOPE / typical)[:, None].astype(F), states == "binary"), scale

    def _errors(self, table: Matrix, inputs: Array, batch: Batch, done: float) -> Array:
        probes, targets, held, field_errors = batch
        soft, holding = np.empty((self.steps, *probes.shape), F), self.steps // 2
        gain = self.gain * F(self.SHARPENING ** (done - 0.5))
        table = sparse.csr_array(table * gain) if sparse.issparse(table) else table * gain
        self._set(inputs[0, :-1], probes)
        for t in range(self.steps):
            fields = matmul(table, inputs[t])
            smooth_sign(
                fields if field_errors is None else fields + gain * field_errors, out=soft[t]
            )
            if t + 1 < self.steps:
                self._set(inputs[t + 1, :-1], soft[t])
            if held is not None and t < holding:
                np.copyto(inputs[t + 1, :-1], inputs[0, :-1], where=held)
        targets = np.broadcast_to(np.nan_to_num(targets), soft.shape)
        errors = soft - targets
        errors *= abs(targets[:, :1])  # nothing is asked past the end of a sequence
        errors[0] = 0  # one step is not expected to finish the job
        wrong = -np.einsum("tnp,tnp->tp", errors, targets)[:, None] / 2
        errors *= (wrong + F(max(len(probes) / self.FORGIVEN, 1) ** 2.75)) ** -2
        back = table.T * F(self.DAMPING / (2 if self.binary else 1))
        for t in reversed(range(self.steps - 1)):
            slope = np.subtract(1, np.square(soft[t], out=soft[t]), out=soft[t])
            slope *= matmul(back, errors[t + 1])[:-1]
            errors[t] += slope * ~held if held is not None and t < holding else slope
        return errors

    def _set(self, states: Array, fields: Array) -> None:
        """To the fields' signs, in the network's coding."""
        np.sign(fields, out=states)
        if self.binary:
            states += 1
            states /= 2


class LongStraightThrough(StraightThrough):
    """Softer and deeper. It learns more slowly, and in the end brings farther probes back."""

    steps, rate, SLOPE = 7, 0.1, 2.8


def smooth_sign(x: Array, out: Array) -> None:
    """Two parabolas that follow tanh closely, at a third of its cost. This overwrites `x`."""
    np.abs(x.clip(-2, 2, out=x), out=out)
    out *= F(-0.25)
    out += 1
    out *= x


@dataclass(frozen=True, eq=False)
class BoxSteps(OneLayer):
    """x ← x + h (sat(x) − x) + gain · (W sat(x) + b). With h = 1 these are the box's own steps."""

    gain: float
    h: float

    steps = 11
    ridge, rate, whitening = 0.03, 0.06, 0.3
    SHRINK = 0.93  # of the growth within the patterns' span, taken off everywhere
    AIM = 1.25  # how far beyond saturation a neuron should get in the last quarter of the steps
    FORGIVEN = 8.0  # wrong cells beyond which a run is too far off to teach much
    MARGIN = 0.02  # as a share of what one step can move a neuron; more would freeze wrong cells

    @staticmethod
    def diagonal(own: Array, alignment: float) -> Array:
        """States grow slowly within the patterns' span, and shrink quickly outside it."""
        return own - BoxSteps.SHRINK * alignment

    @classmethod
    def fitted(cls, fields: Array, peaks: Array, unit: float, states: States) -> tuple[Self, Array]:
        return cls(unit, 1.0), np.full(len(peaks), 1 / unit)

    def least_margin(self) -> float:
        return self.MARGIN / self.gain

    def _errors(self, table: Matrix, inputs: Array, batch: Batch, done: float) -> Array:
        (probes, targets, held, field_errors), holding = batch, self.steps // 2
        states, x = np.empty((self.steps, *probes.shape), F), probes
        table, h = table * F(self.gain), F(self.h)
        for t in range(self.steps):
            output = np.clip(x, -1, 1, out=inputs[t, :-1])
            x = np.add(matmul(table, inputs[t]), x + h * (output - x), out=states[t])
            if field_errors is not None:
                x += F(self.gain) * field_errors
            if held is not None and t < holding:
                np.copyto(x, probes, where=held)
        late = 3 * self.steps // 4
        wrong = (F(self.AIM) - states[late:] * targets).clip(0, 1)
        errors, passes = np.zeros_like(states), abs(states) < 1
        errors[late:] = -targets * wrong / (wrong.sum(axis=1, keepdims=True) + self.FORGIVEN)
        for t in reversed(range(self.steps - 1)):
            later = errors[t + 1]
            errors[t] += (1 - h) * later + (matmul(table.T, later)[:-1] + h * later) * passes[t]
            if held is not None and t < holding:
                errors[t] *= ~held
        return errors


class EulerSteps(BoxSteps):
    """A cellular network runs the same way at any scale, only faster, so it can use its range."""

    @classmethod
    def fitted(cls, fields: Array, peaks: Array, unit: float, states: States) -> tuple[Self, Array]:
        gain = min(2 * float(peaks.max()), unit)
        return cls(gain, gain / unit), np.full(len(peaks), 1 / gain)
