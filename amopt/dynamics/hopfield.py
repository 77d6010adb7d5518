"""The Hopfield network: x ← step(Wx + b)."""

from typing import TYPE_CHECKING

import numpy as np

from amopt.dynamics.base import CYCLE, MAX_STEPS, Dynamics, Ending, Update, Watch, iterate
from amopt.dynamics.surrogates import StraightThrough
from amopt.typedefs import Array

if TYPE_CHECKING:
    from amopt.model.settings import RecallOptions


class Hopfield(Dynamics):
    """It sees only the signs of real-valued probes."""

    surrogate = StraightThrough
    options = ("update",)
    usual_steps = 100

    def _run(
        self, start: Array, options: "RecallOptions", held: Array | None, watch: Watch
    ) -> Ending:
        on, bipolar = self.corners(start), self.gates.bipolar
        on = on if held is None else np.where(held, on, self.gates.top / 2)
        shown: Watch = watch and (lambda time, on: watch(time, bipolar(on)))
        end = iterate(self._update(options), on, options.max_steps or MAX_STEPS, held, shown)
        return end._replace(states=bipolar(end.states))

    def _update(self, options: "RecallOptions") -> Update:
        if options.update != "async":
            return self.gates.all_at_once
        order = np.random.default_rng(options.seed).permutation(self.n)
        return self.gates.one_at_a_time(order)

    def convergence(self) -> str:
        cycles = "cycles have two states at most, since W is symmetric"
        if self.hidden and not abs(self.weights[: self.n, : self.n]).sum():
            return (
                "guaranteed, since the two layers share their weights: every step lowers the energy"
            )
        if self.hidden:
            cycles = "not guaranteed all at once, since the visible neurons hear each other"
        if (self.weights.diagonal() < 0).any():
            return cycles
        return f"{cycles}; one neuron at a time, every run ends at a fixed point"

    def count_cycles(self, end: Ending, symmetric: bool) -> tuple[int, bool]:
        """A cycle's name is its least state."""
        first = states = np.unique(self.corners(end.states[end.kind == CYCLE]), axis=0)
        names, running = [row.tobytes() for row in first], np.arange(len(first))
        while len(running):
            states = self.gates.all_at_once(states)
            for k, row in zip(running, states, strict=True):
                names[k] = min(names[k], row.tobytes())
            going = (states != first[running]).any(axis=1)
            running, states = running[going], states[going]
        return len(set(names)), False
