"""Where the training of hidden codes starts from."""

import numpy as np

from amopt.programs.arrays import least
from amopt.programs.tiles import Tiles
from amopt.programs.variables import Variables
from amopt.runtime.budget import product_work, spend
from amopt.typedefs import Array

ROTATIONS = 20
THRESHOLD = 0.5  # of the way from a pattern's mean overlap with the others to that with itself
RIDGE = 0.05  # of the visible neurons' regression, for each neuron that they hear
LEVEL_RIDGE = 0.001  # the same for multilevel neurons, which need the size of a field too
PEAK = 0.1  # of real weights, as a share of their range, which leaves room to grow
SPREAD = 0.3  # the root mean square of weights that will be rounded


def spread_codes(signs: Array, hidden: int, rng: np.random.Generator) -> Array:
    """[W | b] of hidden neurons that each halve the patterns.

    Principal components are rotated until the patterns lie near corners: iterative quantization
    (Gong & Lazebnik, 2011).
    """
    mean = signs.mean(axis=0)
    axes = np.linalg.svd(signs - mean, full_matrices=False)[2][:hidden]
    scores, rotation = (signs - mean) @ axes.T, rng.normal(size=(hidden, len(axes)))
    for _ in range(ROTATIONS):
        left, _, right = np.linalg.svd(np.sign(rotation @ scores.T) @ scores, full_matrices=False)
        rotation = left @ right
    spend(product_work(10 * (signs.size * min(signs.shape) + ROTATIONS * hidden * scores.size)))
    return np.column_stack([rotation @ axes, -rotation @ axes @ mean])


def own_neurons(signs: Array, hidden: int, rng: np.random.Generator) -> Array:
    """[W | b] of hidden neurons that each fire near one pattern, as a lookup does."""
    chosen = signs[np.arange(hidden) % len(signs)]
    usual = chosen @ signs.mean(axis=0) * (len(signs) > 1)
    return np.column_stack([chosen, -THRESHOLD * (chosen**2).sum(axis=1) - (1 - THRESHOLD) * usual])


def start_values(variables: Variables, encoding: Array, alone: bool) -> tuple[Array, Array]:
    """Values with these hidden rows, and visible ones that decode them by ridge regression.

    With `alone`, they hear only the hidden neurons. Also returns the states with their codes.
    """
    problem = variables.problem
    patterns, n, size = problem.patterns[problem.task.pattern], problem.patterns.n, variables.n
    top, fires = patterns.top, patterns.signs @ encoding[:, :-1].T + encoding[:, -1] > 0
    on = np.hstack([patterns.on, (top * fires).astype(patterns.on.dtype)])
    if patterns.states == "binary":
        encoding = np.column_stack(
            [2 / top * encoding[:, :-1], encoding[:, -1] - encoding[:, :-1].sum(1)]
        )
    inputs = variables.inputs(on)
    heard = inputs * (np.arange(variables.width) >= n * alone)
    ridge, goals = (
        (LEVEL_RIDGE, patterns.next_states) if len(variables.spacings) else (RIDGE, patterns.goals)
    )
    gram = heard @ heard.T + ridge * (size - n * alone) * np.eye(len(heard))
    spend(product_work(len(gram) ** 2 * (len(gram) + 2 * size)))
    dual = np.pad(np.linalg.solve(gram, goals * 1.0), ((0, 0), (0, size - n)))
    decoding = Tiles(variables, inputs).correlate(dual.T, heard.T).take(variables.variable)
    entries = np.where(
        variables.neuron < n,
        decoding,
        encoding[(variables.neuron - n).clip(min=0), variables.source.clip(max=n)],
    )
    entries[variables.neuron == variables.source] = 0
    is_spacing = variables.source > size  # a hidden neuron has none: it is a threshold
    entries[is_spacing] = (variables.neuron[is_spacing] < n) / variables.spacing_unit
    squares = np.bincount(variables.neuron, entries**2 * (variables.source < size), size)
    typical = np.sqrt(squares / np.diff(variables.start).clip(min=1))
    values = variables.means(entries / (typical + 0.02 / size)[variables.neuron])
    peaks = -least(-abs(values), variables.part_of, variables.parts)[variables.part_of]
    values *= SPREAD if problem.spec.discrete else PEAK / peaks.clip(min=1)
    return values.clip(variables.lower, variables.upper), on
