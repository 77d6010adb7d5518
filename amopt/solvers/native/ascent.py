"""Accelerated ascent on the dual of a least-norm program.

With a diagonal objective, the best values for given duals are a clipped product, so the dual is
smooth and has bounds alone. A step costs one product with the matrix and one with its transpose.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from amopt.programs.program import Program
from amopt.programs.system import System
from amopt.typedefs import Array


class Iterate(NamedTuple):
    """Duals, the values that are best for them, and by how much those miss each row."""

    duals: Array
    values: Array
    shortfall: Array


def ascend(program: Program, duals: Array | None = None, bold: bool = False) -> Iterator[Iterate]:
    """Nesterov's method, restarted whenever its momentum points downhill. It never ends.

    Duals and shortfalls cover the whole `System`; those of limits soft-threshold the values.
    Values at their bounds flatten the dual. A `bold` ascent lengthens its steps for as long as the
    curvature that it meets allows.
    """
    rows, system = program.rows, System(program)
    softness = 1 / program.curvature
    step = 1 / (system.norms * (softness * rows.variables.copies).max(initial=1e-9))
    highest = np.append(program.price, np.full(len(step) - len(rows), np.inf))
    duals = ahead = np.zeros(len(step)) if duals is None else duals
    age, boost, last = 0, 1.0, (duals, duals)
    while True:
        fields, price = system.split(ahead)
        values = rows.transposed(fields)
        values -= program.cost
        values *= softness
        if price is not None:
            reach = softness * price.clip(min=0)
            values -= (values - system.kink).clip(-reach, reach)
        np.maximum(np.minimum(values, program.upper, out=values), program.lower, out=values)
        shortfall = -system.slack(values)
        yield Iterate(ahead, values, shortfall)
        if bold and age % 8 == 1:
            went, eased = ahead - last[0], last[1] - shortfall
            steep = boost * (step * eased) @ (eased * (ahead > 0)) > went @ eased
            boost = max(1.0, boost * 0.8) if steep else min(8.0, boost * 1.02)
        last = ahead, shortfall
        following = np.minimum(np.maximum(ahead + boost * step * shortfall, 0), highest)
        move = following - duals
        age = 0 if (ahead - following) @ move > 0 else age + 1
        duals, ahead = following, following + age / (age + 3) * move


def residuals(duals: Array, shortfall: Array, price: Array) -> Array:
    """How far each row is from optimality: it holds, tightly if its dual is inside its bounds."""
    return abs(np.minimum(np.maximum(duals + shortfall, 0), price) - duals)
