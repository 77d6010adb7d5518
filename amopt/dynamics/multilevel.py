"""Multilevel neurons: x ← clip(round((Wx + b) / s), 0, L − 1)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from amopt.dynamics.base import HIDDEN_LEAN, LEAN, plus_diagonal
from amopt.dynamics.gates import Staircases
from amopt.dynamics.hopfield import Hopfield
from amopt.typedefs import Array


@dataclass(frozen=True, eq=False)
class Multilevel(Hopfield):
    """Level k takes the fields from (k − ½) s to (k + ½) s, and the two outer ones all beyond.

    Runs see the levels spread evenly from −1 to 1, and round a probe to the nearest ones. The tie
    rule decides at the end of an interval: "on" rounds up.
    """

    spacing: Array
    top: int

    def intervals(self, goals: Array) -> tuple[Array, Array]:
        middle = goals.clip(min=0) * self.spacing
        low = np.where(goals > 0, middle - self.spacing / 2, -np.inf)
        return low, np.where((goals != 0) & (goals < self.top), middle + self.spacing / 2, np.inf)

    def energy(self, states: Array) -> Array:
        """With ½ Σ s x² added (Fleisher, 1988)."""
        x = self.gates.completed(states.clip(0, self.top))
        return -(x * (x @ self.weights.T / 2 + self.bias - self.spacing * x / 2)).sum(axis=1)

    def coded(self, bipolar: Array) -> Array:
        return ((bipolar + 1) * self.top / 2).round(12)

    def corners(self, bipolar: Array) -> Array:
        return np.rint(self.coded(bipolar)).clip(0, self.top).astype(np.uint8)

    @cached_property
    def gates(self) -> Staircases:
        visible = np.arange(len(self.bias)) < self.n
        if_below, if_above = np.where(visible, np.c_[list(LEAN[self.tie])], HIDDEN_LEAN[self.tie])
        nudge = np.where(self.rounding > 0, self.rounding, self.spacing / 4)
        keep = (if_above - if_below) * nudge  # leans each threshold towards the neuron's own level
        offset = self.bias - self.spacing / 2 + if_below * nudge
        weights = plus_diagonal(self.weights, keep)
        return Staircases(weights, offset, self.n, spacing=self.spacing + keep, top=self.top)
