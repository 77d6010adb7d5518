"""Brain-state-in-a-box: x ← sat(Tx + I)."""

from typing import TYPE_CHECKING

import numpy as np

from amopt.dynamics.base import CYCLE, MAX_STEPS, Dynamics, Ending, Watch, iterate
from amopt.dynamics.surrogates import BoxSteps
from amopt.typedefs import Array

if TYPE_CHECKING:
    from amopt.model.settings import RecallOptions


class Box(Dynamics):
    surrogate = BoxSteps
    usual_steps = 300

    def _run(
        self, start: Array, options: "RecallOptions", held: Array | None, watch: Watch
    ) -> Ending:
        return iterate(self._step, start, options.max_steps or MAX_STEPS, held, watch)

    def _step(self, states: Array, held: Array | None) -> Array:
        following = self.fields(self.completed(states))[:, : self.n].clip(-1, 1)
        return following if held is None else np.where(held, states, following)

    def convergence(self) -> str:
        is_small = isinstance(self.weights, np.ndarray) and len(self.bias) <= 2048
        if is_small and np.linalg.eigvalsh(self.weights[: self.n, : self.n])[0] > -1:
            return "guaranteed, since T is symmetric and its eigenvalues are above -1"
        return "not guaranteed: T is symmetric, but its eigenvalues may reach -1"

    def count_cycles(self, end: Ending, symmetric: bool) -> tuple[int, bool]:
        """Two runs on one orbit cannot be told from runs on two."""
        return int((end.kind == CYCLE).any()), False
