"""From real weights to weights on a grid: round, and repair what the rounding lost."""

import numpy as np

from amopt.programs.arrays import least
from amopt.programs.limits import Quantization
from amopt.programs.point import ZERO_MARGIN, Point
from amopt.programs.program import Program
from amopt.programs.system import System
from amopt.runtime.budget import Budget, spend
from amopt.runtime.progress import report
from amopt.typedefs import Array

SHARPNESS = 0.8  # of the exponential loss, for each step of the grid
BREAKOUT = 0.3  # how much a row that stays short gains in weight
MEMORY = 0.998  # how slowly it loses that again
LEAST_STEPS = 20  # of a repair, even when the work has run out: a network in hand comes first
SHRINKS = 0.9 ** np.arange(1, 8)  # scales to try where rounding breaks a user's constraints


def repaired(point: Point, margin: float, steps: int, budget: Budget) -> Point:
    """Single steps on the grid, until every part has that margin within the limits.

    The steps lower Σ weight · exp(−β · slack of a row). Rows that stay short gain weight, which
    leads out of local minima (Morris's breakout method). A step's effect takes two products, and
    is exact where terms are 0 or ±1. Connections that a design has left out stay out.
    """
    if not point.variables.problem.spec.discrete or point.reaches(margin).all():
        return point
    todo = ~point.reaches(margin)
    rows = point.rows.within(todo)
    # The other parts' variables are left out, so that a step costs only what it must.
    left_out = point.variables.is_link & (point.values == 0)
    kept = todo[point.part] & ~(left_out & point.variables.problem.spec.chooses_connections)
    kept[point.variables.spacings] = True
    own, values = (
        Point(rows.on(point.variables.only(kept)), point.values[kept]),
        point.values.copy(),
    )
    values[kept] = _walk(own, margin, steps, budget)
    found = point.at(values).rounded()
    return point.mixed(found.values, todo & (point.at(found.values).margins >= point.margins))


def _walk(point: Point, margin: float, steps: int, budget: Budget) -> Array:
    rows, variables, system = (
        point.rows,
        point.variables,
        System(Program.over(point.rows, "", margin)),
    )
    grid, values, best = Quantization(variables), point.values.copy(), point.values.copy()
    moves = np.stack([grid.up(values), grid.down(values)]) - values
    if not moves.any():
        return values
    largest = np.where(variables.is_link | variables.is_loop, abs(rows.states).max(), 1.0)  # term
    largest[variables.spacings] = abs(rows.spacing_terms).max()
    beta = SHARPNESS / np.median(abs(moves * largest)[moves != 0])
    weight, reached = np.ones(len(system.neuron)), np.full(variables.parts, -np.inf)
    jitter = 1 + 1e-6 * np.random.default_rng(0).random(len(values))  # breaks ties
    for count in range(steps):
        spend(2e-4 + 7e-8 * len(values) + 2e-8 * len(weight))
        slack = system.slack(values) + ZERO_MARGIN / 10
        worst = least(slack, system.part, variables.parts)
        # Keeping the limits ranks above any margin.
        broken = least(slack[len(rows) :], system.part[len(rows) :], variables.parts).clip(max=0)
        rank = worst + 1e6 * broken
        np.copyto(best, values, where=(rank > reached)[point.part])
        reached = np.maximum(reached, rank)
        if reached.min() >= 0 or budget.timed_out or (budget.exhausted and count >= LEAST_STEPS):
            break
        pressure, price = system.split(weight * np.exp(-beta * (slack - worst[system.part])))
        pull = rows.transposed(pressure) / largest
        load = rows.squared.transposed(pressure) / largest**2
        growth = np.exp((beta * moves * largest).clip(-30, 30))
        gains = (growth - 1 / growth) / 2 * pull - ((growth + 1 / growth) / 2 - 1) * load
        if price is not None:
            sizes = abs(values + moves - system.kink) - abs(values - system.kink)
            gains -= price * np.expm1((beta * sizes).clip(-30, 30))
        gain = gains.max(axis=0) * jitter
        # Only neurons that are short, or share a weight with one that is, have reason to move.
        short = np.bincount(system.neuron, slack < 0, variables.n) > 0
        involved = np.bincount(variables.variable, short[variables.neuron], len(values)) > 0
        gain[~involved | (reached >= 0)[point.part]] = 0
        # A step is taken if it is the best for each of its neurons, so that steps never interact.
        top = -least(-gain[variables.variable], variables.neuron, variables.n)
        beaten = gain[variables.variable] < top[variables.neuron]
        chosen = (gain > 0) & (np.bincount(variables.variable, beaten, len(values)) == 0)
        values[chosen] += moves[gains[:, chosen].argmax(axis=0), chosen]
        moves = np.stack([grid.up(values), grid.down(values)]) - values
        stuck = (top <= 0)[system.neuron] & (slack < 0)
        weight = 1 + (weight * (1 + BREAKOUT * stuck) - 1).clip(max=1e6) * MEMORY
    return best


def rounded(real: Point, margin: float, steps: int, budget: Budget, hope: float = 0) -> Point:
    """Rounded with care where plain rounding misses the `hope`, and repaired up to the `margin`.

    Repairs cannot read a user's constraints, so smaller scales are tried for those.
    """
    point = real.rounded()
    if (short := ~point.reaches(max(margin, hope))).any() and real.variables.scaled:
        found = point.at(_diffused(real, point, short))
        point = point.mixed(found.values, found.margins > point.margins)
    point = repaired(point, margin, steps, budget)
    for scale in SHRINKS if real.variables.problem.spec.constraints else ():
        if point.margin == -np.inf:
            point = repaired(real.at(scale * real.values).rounded(), margin, steps, budget)
    return point


def _diffused(real: Point, nearest: Point, parts: Array) -> Array:
    """Round one input after another, and pass each error in the fields on to the next.

    Plain rounding errs the same way on every input that patterns have in common, such as the
    background of images. This is greedy path-following quantization (Lybrand and Saab, 2021). It
    is for parts that are one neuron.
    """
    variables, states, values = real.variables, real.rows.states, nearest.values.copy()
    is_alone = (np.bincount(variables.part) == 1) & parts
    neurons, grid = np.flatnonzero(is_alone[variables.part]), Quantization(variables)
    lengths, inputs = np.diff(variables.start)[neurons], states.T.astype(np.float32)
    kept = (
        ~variables.is_link
        | (nearest.values != 0)
        | (not variables.problem.spec.chooses_connections)
    )
    errors, sizes = (
        np.zeros((len(neurons), len(states)), np.float32),
        (states**2).sum(axis=0).clip(min=1),
    )
    for k in range(lengths.max(initial=0)):
        entry = variables.start[neurons] + np.minimum(k, lengths - 1).clip(min=0)
        entry = entry.clip(max=len(variables.variable) - 1)
        at, source = variables.variable[entry], variables.source[entry]
        moves = (k < lengths) & kept[at]
        wanted = real.values[at] + np.einsum("ns,ns->n", errors, inputs[source]) / sizes[source]
        values[at[moves]] = grid.nearest(wanted[moves], at[moves])
        errors += (moves * (real.values[at] - values[at])).astype(np.float32)[:, None] * inputs[
            source
        ]
        spend(1e-4 + 2e-9 * errors.size)
    return values


def climbed(point: Point, highest: float, budget: Budget) -> Point:
    """Repair for ever larger margins, up to `highest`, until an attempt gains nothing."""
    variables, margins = point.variables, point.margins
    step = Quantization(variables).margin_step or highest / 200
    steps = int(np.clip(3e7 / (len(variables) + len(point.rows)), 200, 1500))
    hopeful = np.isfinite(margins)  # a part that breaks a limit does not hold the others back
    now = margins[hopeful].min(initial=np.inf)
    while now < highest - ZERO_MARGIN and not budget.exhausted:
        unit = variables.unit
        report(f"repairing rounded weights: {now * unit:.5g} of {highest * unit:.5g}")
        aim = now + step * max(1, (highest - now) / step // 3)
        point = repaired(point, min(aim, highest), steps, budget)
        before, now = now, point.margins[hopeful].min()
        if now <= before + ZERO_MARGIN:
            break
    return point
