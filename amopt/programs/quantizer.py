"""Variables that take whole numbers or listed levels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from amopt.core.ranges import Scale
from amopt.core.types import Array
from amopt.programs.variables import Variables

NUDGE = 1e-7  # in the variables' unit: more than rounding, and less than any step


@dataclass(frozen=True, eq=False)
class Quantizer:
    """Rounding and stepping, in the variables' unit. Variables with no scale stay real."""

    variables: Variables

    @cached_property
    def kinds(self) -> list[tuple[Array, Scale]]:
        """The variables on each scale. A fixed one is on none: a stuck cell may be anywhere."""
        free = self.variables.lower < self.variables.upper
        return [(np.flatnonzero(kind & free), scale) for kind, scale in self.variables.scaled]

    def nearest(self, values: Array) -> Array:
        return self._moved(values, values, Scale.nearest)

    def up(self, values: Array) -> Array:
        return self._moved(values + NUDGE, values + 0.05, Scale.above)

    def down(self, values: Array) -> Array:
        return self._moved(values - NUDGE, values - 0.05, Scale.below)

    @cached_property
    def margin_step(self) -> float:
        """Every margin is a multiple of this, or it is 0."""
        variables = self.variables
        held = variables.held(variables.lower)
        is_whole = variables.problem.spec.whole and np.allclose(held, held.round(), 0, 1e-9)
        return 1 / variables.unit if is_whole else 0.0

    def floored(self, margins: Array) -> Array:
        """Bounds on margins, down to the next one that exists."""
        step = self.margin_step
        return np.floor(margins / step + 1e-6) * step if step else margins

    def _moved(self, values: Array, real: Array, move: Callable[[Scale, Array], Array]) -> Array:
        variables, moved = self.variables, real.copy()
        held = variables.held(values)
        for chosen, scale in self.kinds:
            moved[..., chosen] = (
                move(scale, held[..., chosen]) - variables.leak[chosen]
            ) / variables.unit
        return moved.clip(variables.lower, variables.upper)
