"""The smooth stand-in for a network with hidden neurons."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from amopt.dynamics.surrogates import Batch, F, Surrogate, smooth_sign
from amopt.runtime.budget import spend
from amopt.runtime.threads import matmul
from amopt.typedefs import Array, Matrix


@dataclass(frozen=True, eq=False)
class TwoLayers(Surrogate):
    """Each neuron is a sigmoid of its distance from its threshold, so its scale does not matter.

    Graded neurons with weights that fill their range act as thresholds, so this serves them too.
    The first `n` neurons are visible, and hear the neurons from `first_heard` on. Once the codes
    are `settled`, it is as sharp as it gets.
    """

    n: int
    first_heard: int
    binary: bool
    settled: bool = False

    steps, rate, whitening = 1, 0.15, 1.0
    HIDDEN_SLOPE, VISIBLE_SLOPE = 2.0, 6.5  # of the sigmoids
    SHARPENING = 1.8  # by which the hidden slope grows over the training
    HARD_FROM = 0.85  # the share of the training from which the forward steps are the real ones
    FORGIVEN = 4.0  # wrong cells beyond which a run teaches no more

    def _multiplications(self, table: Matrix) -> int:
        size = table.shape[0]
        return (
            table.size
            if sparse.issparse(table)
            else self.n * (2 * size - self.n - self.first_heard)
        )

    def _errors(self, table: Matrix, inputs: Array, batch: Batch, done: float) -> Array:
        (probes, targets, held, field_errors), n, first = batch, self.n, self.first_heard
        done, size = 1.0 if self.settled else done, table.shape[0]
        up, down = table[n:, :n], table[:n, first:-1]
        gains = (
            self._gain(down, self.VISIBLE_SLOPE),
            self._gain(up, self.HIDDEN_SLOPE * self.SHARPENING**done),
        )
        offsets = (table @ np.eye(1, size + 1, size, F).T) + (
            0 if field_errors is None else field_errors
        )
        spend(4e-4 + 2e-9 * table.size)
        soft, x = np.empty((self.steps, size, probes.shape[1]), F), probes
        for t in range(self.steps):
            inputs[t, :n] = self._coded(x)
            smooth_sign(gains[1] * (matmul(up, inputs[t, :n]) + offsets[n:]), out=soft[t, n:])
            inputs[t, n:-1] = self._coded(self._output(soft[t, n:], done))
            fields = matmul(down, inputs[t, first:-1]) + offsets[:n]
            smooth_sign(gains[0] * fields, out=soft[t, :n])
            x = self._output(soft[t, :n], done)
            x = x if held is None else np.where(held, probes, x)

        targets = np.nan_to_num(targets)
        errors, later, coding = np.empty_like(soft), None, F(0.5 if self.binary else 1)
        for t in reversed(range(self.steps)):
            goal = targets[t] if targets.ndim == 3 else targets
            own, slope = (soft[t, :n] - goal) * abs(goal[:1]), 1 - np.square(soft[t])
            own /= F(self.FORGIVEN) - np.einsum("np,np->p", own, goal) / 2
            if later is not None:
                own += later * slope[:n] * (1 if held is None else ~held)
            errors[t, :n] = own * gains[0]
            heard = matmul(down.T, errors[t, :n]) * coding
            errors[t, n:] = heard[n - first :] * slope[n:] * gains[1]
            if t:
                later = matmul(up.T, errors[t, n:]) * coding + (0 if first else heard[:n])
        return errors

    def margins(self, table: Matrix, signs: Array, goals: Array) -> Array:
        """For each bipolar state, how far the visible neurons are at least on their goals' side."""
        n, table = self.n, table.astype(F)
        inputs = np.zeros((table.shape[1], len(signs)), F)
        inputs[:n], inputs[-1] = self._coded(signs.T), 1
        inputs[n:-1] = self._coded(np.sign(matmul(table[n:], inputs)))
        return (goals.T * matmul(table[:n], inputs) * self._gain(table[:n, :-1], 1)).min(axis=0)

    def _gain(self, weights: Matrix, slope: float) -> Array:
        sizes = np.sqrt((weights * weights).sum(axis=1))[:, None]
        return F(slope * (2 if self.binary else 1)) / (sizes + F(0.1) * sizes.mean() + F(1e-9))

    def _output(self, soft: Array, done: float) -> Array:
        return np.sign(soft) if done >= self.HARD_FROM else soft

    def _coded(self, bipolar: Array) -> Array:
        return (bipolar + 1) / 2 if self.binary else bipolar


class RecurrentLayers(TwoLayers):
    """Where the visible neurons hear each other too, a repair takes several steps."""

    steps = 3
