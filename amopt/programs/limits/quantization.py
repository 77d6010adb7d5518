"""`integer`, `bits` and `levels`: each weight takes a value of its scale."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from amopt.model.ranges import Scale
from amopt.model.spec import Spec
from amopt.programs.builder import Builder, diagonal
from amopt.programs.inequalities import Inequalities
from amopt.programs.limits.base import Limit, Relaxation
from amopt.runtime.budget import spend
from amopt.typedefs import Array

NUDGE = 1e-7  # in the variables' unit: more than rounding, and less than any step
REAL_STEP = 0.05  # what counts as one step of a variable that has no scale


class Quantization(Limit):
    """Rounding and stepping, in the variables' unit. Variables with no scale stay real."""

    options = ("integer", "bits", "levels")
    discrete = True

    @cached_property
    def kinds(self) -> list[tuple[Array, Scale]]:
        """The variables on each scale. A fixed one is on none: a stuck cell may be anywhere."""
        free = self.variables.lower < self.variables.upper
        return [(np.flatnonzero(kind & free), scale) for kind, scale in self.variables.scaled]

    def project(self, values: Array) -> Array:
        return self._moved(values, values, Scale.nearest)

    def nearest(self, values: Array, at: Array) -> Array:
        """`project`, for the values of just those variables."""
        variables = self.variables
        held = values * variables.unit + variables.leak[at]
        for kind, scale in variables.scaled:
            held = np.where(kind[at], scale.nearest(held), held)
        return ((held - variables.leak[at]) / variables.unit).clip(
            variables.lower[at], variables.upper[at]
        )

    def up(self, values: Array) -> Array:
        return self._moved(values + NUDGE, values + self._real_step, Scale.above)

    def down(self, values: Array) -> Array:
        return self._moved(values - NUDGE, values - self._real_step, Scale.below)

    def violated(self, rows: Inequalities, values: Array) -> Array:
        return self.variables.part_of[abs(self.project(values) - values) > 1e-12]

    @cached_property
    def margin_step(self) -> float:
        """Every margin is a multiple of this, or it is 0."""
        held = self.variables.held(self.variables.lower)
        is_whole = self.spec.whole and np.allclose(held, held.round(), 0, 1e-9)
        return 1 / self.variables.unit if is_whole and not self.spec.neuron_levels else 0.0

    def margins_below(self, bounds: Array) -> Array:
        """Bounds on margins, down to the next one that exists."""
        step = self.margin_step
        return np.floor(bounds / step + 1e-6) * step if step else bounds

    def margin_above(self, margin: float) -> float:
        step = self.margin_step
        return float(np.ceil(margin / step - 1e-9) * step) if step else margin

    def write(self, builder: Builder) -> None:
        variables, unit = self.variables, self.variables.unit
        for everyone, scale in self.kinds:
            at = np.flatnonzero(np.isin(builder.variables, everyone))
            chosen, part, one = builder.variables[at], builder.part[at], diagonal(np.ones(len(at)))
            low, high, now = (
                variables.held(v)[chosen] for v in (variables.lower, variables.upper, builder.start)
            )
            value = [(builder.values[at], unit * one)]
            if step := scale.step:
                top, start = (np.rint((v - low) / step) for v in (high, now))
                steps = builder.add_columns("steps", part, 0, top, integer=True, start=start)
                terms = [*value, (steps, -step * one)]
                builder.add_equations("grid", part, terms, low - variables.leak[chosen])
            elif scale.levels is not None:
                start = (scale.nearest(now)[:, None] == scale.levels).ravel()
                each = np.repeat(part, len(scale.levels))
                picks = builder.add_columns("level", each, 0, 1, integer=True, start=start)
                ones = sparse.kron(one, np.ones((1, len(scale.levels))))
                builder.add_equations("one_level", part, [(picks, ones)], np.ones(len(at)))
                terms = [*value, (picks, -ones @ diagonal(np.tile(scale.levels, len(at))))]
                builder.add_equations("grid", part, terms, -variables.leak[chosen])
        if self.margin_step and len(builder.margins) and not self.spec.tolerance:
            # A whole margin lets branch and bound round its bound down.
            one, reach = diagonal(np.ones(len(builder.parts))), np.ceil(builder.reach * unit)
            start = np.floor(builder.program.slack(builder.start)[builder.parts] * unit + 1e-6)
            whole = builder.add_columns(
                "whole", builder.parts, -reach, reach, integer=True, start=start
            )
            terms = [(builder.margins, unit * one), (whole, -one)]
            builder.add_equations("whole", builder.parts, terms, np.zeros(len(whole)))

    @classmethod
    def relaxations(cls, spec: Spec) -> Iterator[Relaxation]:
        for bits in range(spec.bits + 1, spec.bits + 4) if spec.bits else ():
            yield "bits", bits, f"raise `bits` to {bits}"
        if spec.integer and not spec.bits:
            yield "integer", False, "drop `integer`"
        if spec.levels:
            yield "levels", None, "relax `levels`"

    @cached_property
    def _real_step(self) -> Array:
        step = np.full(len(self.variables), REAL_STEP)
        step[self.variables.spacings] /= self.variables.spacing_unit
        return step

    def _moved(self, values: Array, real: Array, move: Callable[[Scale, Array], Array]) -> Array:
        spend(4e-5 + 1.5e-8 * values.size)
        variables, moved = self.variables, real.copy()
        held = variables.held(values)
        for chosen, scale in self.kinds:
            on_scale = move(scale, held[..., chosen])
            moved[..., chosen] = (on_scale - variables.leak[chosen]) / variables.unit
        return moved.clip(variables.lower, variables.upper)
