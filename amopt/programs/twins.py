"""Pairs of rows that contradict each other outright."""

import numpy as np

from amopt.programs.inequalities import Inequalities
from amopt.typedefs import Array


def opposite_pairs(rows: Inequalities) -> Array:
    """(pairs, 2): rows of one neuron whose terms are each other's negatives, by a hash."""
    variables = rows.variables
    # Whole numbers keep the sums exact. A chance collision fails any proof that follows.
    noise = np.random.default_rng(0).integers(1, 2**36, len(variables)).astype(float)
    sums = rows.apply(noise * ((variables.lower < 0) & (variables.upper > 0)))
    has_levels = len(variables.spacings) > 0
    order = np.lexsort((*(by_ends(rows) if has_levels else [sums]), abs(sums), rows.neuron))
    a, b = order[:-1], order[1:]
    clash = (rows.sign[a] < rows.sign[b]) | (not has_levels)
    return np.column_stack([a, b])[
        (rows.neuron[a] == rows.neuron[b]) & (sums[a] == -sums[b]) & clash
    ]


def by_ends(rows: Inequalities) -> tuple[Array, Array]:
    """Keys for `lexsort`, by which an upper end just before a lower one leaves no room between."""
    return rows.sign, rows.edge
