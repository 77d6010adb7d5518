"""A quick attempt at the inequalities alone, which needs nothing but products with their matrix."""

import numpy as np

from amopt.core.progress import Deadline
from amopt.core.types import Array
from amopt.programs.program import Program

ROUNDS = 60


def quick_values(program: Program, deadline: Deadline) -> Array:
    """Accelerated ascent on the dual of the least-norm problem, stopped early.

    It settles most parts in a few products, and its weights recall far better than the vertex that
    an LP would give. The parts that it leaves without a positive margin need a real solver.
    """
    rows = program.rows
    step = 1 / _curvatures(program)[rows.part]
    duals = ahead = np.zeros(len(rows))
    values = np.zeros(len(program.lower))
    for count in range(ROUNDS):
        values = rows.transposed(ahead).clip(program.lower, program.upper)
        shortfall = program.floor - rows.apply(values)
        if deadline.passed or (shortfall < program.floor / 4).all():
            break
        previous, duals = duals, (ahead + step * shortfall).clip(min=0)
        ahead = duals + count / (count + 3) * (duals - previous)
    return values


def _curvatures(program: Program) -> Array:
    """For each part, a little more than the largest eigenvalue of A Aᵀ, by power iteration."""
    rows = program.rows
    vector, size = np.random.default_rng(0).normal(size=len(rows)), np.ones(program.parts)
    for _ in range(8):
        vector = rows.apply(rows.transposed(vector / size[rows.part]))
        size = np.sqrt(np.bincount(rows.part, vector**2, program.parts)).clip(min=1e-12)
    return 1.25 * size
