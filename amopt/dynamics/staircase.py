"""The smooth stand-in for multilevel neurons."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from amopt.dynamics.surrogates import Batch, F, Surrogate, smooth_sign
from amopt.runtime.budget import spend
from amopt.runtime.threads import matmul
from amopt.typedefs import Array, Matrix


class Layers(NamedTuple):
    """Tables that give the visible neurons' levels, and the hidden neurons' sigmoid arguments."""

    visible: Matrix
    hidden: Matrix
    gains: Array


@dataclass(frozen=True, eq=False)
class Staircase(Surrogate):
    """Forwards the steps are rounded; backwards they are smoothed (straight-through estimator).

    The table's last column holds the spacings, in `spacing_unit`s. They are not trained, since
    scaling a neuron's weights does the same. Neurons from `n` on are hidden, and are trained to use
    their two outer levels, which noise disturbs least.
    """

    n: int
    top: int
    spacing_unit: float

    steps, rate, whitening, batch = 14, 0.13, 0.6, 96
    RIDGE = 0.003  # of the projection rule that training starts from, for each neuron
    SLOPE, SHARPENING = 4.0, 3.0  # of the loss at an interval's end, and its growth over training
    WIDTH = 0.45  # of a step in the backward pass, in levels; it narrows as the loss sharpens
    DAMPING = 0.75  # of the gradient at each step back
    FORGIVEN = 2.0  # wrong cells beyond which a run teaches less
    FALLOFF = 1.4  # the power by which it then does
    NARROWEST = 0.3  # spacing, beside the size of a neuron's weights, that the loss assumes
    HIDDEN_SLOPE, HIDDEN_SHARPENING, HARD_FROM = 2.0, 1.8, 0.85  # as in `TwoLayers`

    def _errors(self, table: Matrix, inputs: Array, batch: Batch, done: float) -> Array:
        (probes, targets, held, field_errors), n, size = batch, self.n, table.shape[0]
        down, up, gains = self._layers(table, self._hardness(done))
        noise = np.zeros((size, 1), F) if field_errors is None else field_errors * gains
        start, half = self._levels(probes), F(self.top / 2)
        x = np.rint(start).clip(0, self.top)
        x = x if held is None else np.where(held | ~held.any(axis=0), x, start)
        soft, holding = np.empty((self.steps, size, probes.shape[1]), F), -(-self.steps // 2)
        spend(2e-4 + 4e-9 * table.size + 8e-9 * soft.size + 6e-5 * self.steps)
        inputs[:, -1] = 0
        for t in range(self.steps):
            inputs[t, :n] = x
            if size > n:
                smooth_sign(matmul(up, inputs[t]) + noise[n:], out=soft[t, n:])
                is_hard = self._hardness(done) >= self.HARD_FROM
                inputs[t, n:size] = self._levels(np.sign(soft[t, n:]) if is_hard else soft[t, n:])
            np.add(matmul(down, inputs[t]), noise[:n], out=soft[t, :n])
            x = np.rint(soft[t, :n]).clip(0, self.top)
            if held is not None and t < holding:
                np.copyto(x, inputs[0, :n], where=held)

        errors, later = np.zeros_like(soft), None
        sharpness = F(self.SHARPENING ** (done - 0.5))
        for t in reversed(range(self.steps)):
            own = errors[t, :n]
            if t or self.steps == 1:  # one step is not expected to finish the job
                own += self._misses(
                    soft[t, :n], targets[t] if targets.ndim == 3 else targets, sharpness
                )
            if later is not None:
                later *= self._slopes(soft[t, :n], F(self.WIDTH) / sharpness)
                own += later * ~held if held is not None and t < holding else later
            if t or size > n:
                heard = matmul(down.T, own)
                errors[t, n:] = heard[n:size] * half * (1 - np.square(soft[t, n:]))
                later = heard[:n] + matmul(up.T, errors[t, n:])[:n] if size > n else heard[:n]
        errors *= gains
        return errors

    def _slopes(self, levels: Array, width: F) -> Array:
        """The derivative of a staircase whose steps are each smoothed over that width."""
        distance = np.floor(levels).clip(0, self.top - 1)
        distance += F(0.5)
        distance -= levels
        slopes = np.subtract(width, np.abs(distance, out=distance), out=distance)
        np.maximum(slopes, 0, out=slopes)
        slopes *= F(self.DAMPING) / width**2
        return slopes

    def _misses(self, levels: Array, targets: Array, sharpness: F) -> Array:
        """The gradient of a smooth hinge at the nearer end of each wanted interval."""
        off = levels - self._levels(targets)
        errors = abs(off)
        errors -= F(0.5)
        errors *= F(self.SLOPE / 2) * sharpness
        errors += F(0.5)
        errors.clip(0, 1, out=errors)
        np.sign(off, out=off)
        errors *= off * targets < 1  # the outer levels have no outer end
        errors *= (errors.sum(axis=0) + F(self.FORGIVEN * max(1, self.n / 100))) ** -F(self.FALLOFF)
        errors *= off
        errors[:, np.isnan(targets[0])] = 0  # nothing is asked past the end of a sequence
        return errors

    def margins(self, table: Matrix, signs: Array, goals: Array) -> Array:
        """For each bipolar state, how far the visible neurons are at least inside their goals."""
        down, up, _ = self._layers(table.astype(F), 1.0)
        inputs = np.zeros((table.shape[1], len(signs)), F)
        inputs[: self.n], inputs[-2] = self._levels(signs.T), 1
        inputs[self.n : -2] = self._levels(np.sign(matmul(up, inputs)))
        off = matmul(down, inputs) - goals.T.clip(min=0)
        outwards = np.where(off > 0, self.top > goals.T, goals.T > 0)
        return (0.5 - abs(off) * outwards).min(axis=0)

    def _hardness(self, done: float) -> float:
        return done

    def _layers(self, table: Matrix, hardness: float) -> Layers:
        (size, width), n = table.shape, self.n
        spacing = F(self.spacing_unit) * (table @ np.eye(1, width, width - 1, F).T)
        sizes = np.sqrt((table * table) @ np.c_[np.arange(width) < size].astype(F)) + F(1e-9)
        gains = 1 / np.maximum(spacing, F(self.NARROWEST) * sizes)
        slope = 2 / self.top * self.HIDDEN_SLOPE * self.HIDDEN_SHARPENING**hardness
        gains[n:] = F(slope) / (sizes[n:] + F(0.1) * sizes[n:].sum() / max(size - n, 1))
        # Each staircase keeps its middle, whatever slope it is given.
        middle = F(self.top / 2) * (np.c_[np.arange(size) < n] - spacing * gains)
        scaled = table * gains + _column(middle, width - 2, table)
        return Layers(scaled[:n], scaled[n:], gains)

    def _levels(self, bipolar: Array) -> Array:
        return (bipolar + 1) * F(self.top / 2)


def _column(values: Array, at: int, like: Matrix) -> Matrix:
    """A table that is zero but for one column."""
    unit = np.eye(1, like.shape[1], at, F)
    return (
        values * unit
        if isinstance(like, np.ndarray)
        else sparse.csr_array(values) @ sparse.csr_array(unit)
    )


@dataclass(frozen=True, eq=False)
class StaircaseLayers(Staircase):
    """With hidden neurons. Once their codes are `settled`, it is as sharp as it gets."""

    settled: bool = False

    steps, rate, batch = 1, 0.1, 224

    def _hardness(self, done: float) -> float:
        return 1.0 if self.settled else done


class RecurrentStaircaseLayers(StaircaseLayers):
    """Where the visible neurons hear each other too, a repair takes several steps."""

    steps = 3
