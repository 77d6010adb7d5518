"""From real weights to weights on a grid: round, and repair what the rounding lost."""

import numpy as np

from amopt.core.progress import Deadline, report
from amopt.core.types import Array
from amopt.programs.inequalities import least
from amopt.programs.quantizer import Quantizer
from amopt.synthesis.point import ZERO_MARGIN, Point


def repaired(point: Point, margin: float, steps: int, deadline: Deadline, frozen: Array) -> Point:
    """Single steps on the grid, until every part has that margin. Keeps each part's best.

    The steps lower Σ weight · exp(−β · margin of a row). Rows that stay short gain weight, which
    leads out of local minima. Terms are 0 or ±1, so a step's exact effect takes two products.
    Variables that are `frozen` do not move.
    """
    rows, variables = point.rows, point.rows.variables
    quantizer, values, best = Quantizer(variables), point.values.copy(), point.values.copy()
    sizes = rows.absolute()
    moves = np.stack([quantizer.up(values), quantizer.down(values)]) - values
    if not moves.any():
        return point
    beta = 0.8 / np.median(abs(moves[moves != 0]))
    weight, reached = np.ones(len(rows)), np.full(variables.parts, -np.inf)
    rng = np.random.default_rng(0)
    for _ in range(steps):
        slack = rows.apply(values) - margin + ZERO_MARGIN
        worst = least(slack, rows.part, variables.parts)
        np.copyto(best, values, where=(worst > reached)[point.part])
        reached = np.maximum(reached, worst)
        if reached.min() >= 0 or deadline.passed:
            break
        pressure = weight * np.exp(-beta * (slack - worst[rows.part]))
        pull, load = rows.transposed(pressure), sizes.transposed(pressure)
        angle = (beta * moves).clip(-30, 30)
        gains = np.sinh(angle) * pull - (np.cosh(angle) - 1) * load
        gain = gains.max(axis=0) * (1 + 1e-6 * rng.random(len(values)))
        # Only neurons that are short, or hear one that is, have reason to move.
        short = np.bincount(rows.neuron, slack < 0, variables.n) > 0
        involved = np.bincount(variables.variable, short[variables.neuron], len(values)) > 0
        gain[frozen | ~involved | (reached >= 0)[point.part]] = 0
        # A step is taken if it is the best for each of its neurons, so that steps never interact.
        top = -least(-gain[variables.variable], variables.neuron, variables.n)
        beaten = gain[variables.variable] < top[variables.neuron]
        chosen = (gain > 0) & (np.bincount(variables.variable, beaten, len(values)) == 0)
        values[chosen] += moves[gains[:, chosen].argmax(axis=0), chosen]
        moves = np.stack([quantizer.up(values), quantizer.down(values)]) - values
        stuck = (top <= 0)[rows.neuron] & (slack < 0)
        weight = 1 + (weight * (1 + 0.3 * stuck) - 1).clip(max=1e6) * 0.998
    return point.or_better(quantizer.nearest(best))


def climbed(point: Point, ceiling: float, deadline: Deadline, frozen: Array) -> Point:
    """Repair for ever larger margins, up to `ceiling`, until an attempt gains nothing."""
    variables = point.rows.variables
    step = Quantizer(variables).margin_step or ceiling / 200
    steps = int(np.clip(3e7 / (len(variables) + len(point.rows)), 200, 1500))
    while (
        np.isfinite(point.margin) and point.margin < ceiling - ZERO_MARGIN and not deadline.passed
    ):
        unit = variables.unit
        report(f"repairing rounded weights: {point.margin * unit:.5g} of {ceiling * unit:.5g}")
        aim = point.margin + step * max(1, (ceiling - point.margin) / step // 3)
        before, point = point.margin, repaired(point, min(aim, ceiling), steps, deadline, frozen)
        if point.margin <= before + ZERO_MARGIN:
            break
    return point
