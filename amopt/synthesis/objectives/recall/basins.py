"""For a small Hopfield network: a score from the exact fate of every state."""

import numpy as np

from amopt.model.network import Network
from amopt.model.sequences import ahead
from amopt.model.states import decoded
from amopt.programs.variables import Variables
from amopt.runtime.budget import spend
from amopt.typedefs import Array

MAX_NEURONS = 12
DOUBLINGS = 4  # so 16 steps; a longer way home counts as none
NEAR_BONUS, FADE = (
    12.0,
    0.15,
)  # what a pattern's neighbour counts more, and how that fades by a flip
FAR_WORTH = 0.1  # of a state with more flips than were asked for
JOINING_WORTH = 1.0  # the same where it joins a sequence, whose basin is what a modeller reports
ASTRAY = 0.3  # the share of its worth that a state loses by ending in no pattern
IMPURITY = 0.01  # the share of all states that any spurious state or cycle costs
EVENNESS = 0.1  # the worth of each state in the smallest basin
TIE_NUDGE = 1e-5


class Basins:
    """Minus the states that end in a nearest pattern, with nearer ones counting for more."""

    def __init__(self, variables: Variables, most_flips: int):
        patterns, n = variables.problem.patterns, variables.n
        rows, self.doublings = patterns.distinct, DOUBLINGS + patterns.has_steps
        on = patterns.on[rows]
        states = decoded(np.arange(2**n), n)
        distance = (states[:, None] != on).sum(axis=2)
        least = distance.min(axis=1)
        worth = np.where(
            least <= most_flips, 1 + NEAR_BONUS * FADE ** (least - 1.0).clip(min=0), FAR_WORTH
        )
        nearest = distance == least[:, None]
        if (moves := patterns.following[rows] != rows).any():  # far states should join a sequence
            nearest[least > most_flips], worth[least > most_flips] = moves, JOINING_WORTH
        due = ahead(patterns, rows, 2**self.doublings)[:, None] == rows
        # A last column stands for every other end.
        self.gain = np.column_stack([(nearest @ due) * worth[:, None], -ASTRAY * worth])
        self.pattern = np.full(2**n, len(on))
        self.pattern[on @ (1 << np.arange(n))] = np.arange(len(on))
        self.inputs = variables.inputs(states).T.astype(np.float32)
        self.place = (1 << np.arange(n)).astype(np.float32)
        self.nudge = -TIE_NUDGE if variables.problem.spec.tie == "off" else TIE_NUDGE
        self.unit, self.scale = variables.unit, float(2**n)
        self.ideal = -worth.sum() - 0.9 * EVENNESS * 2**n / len(on)

    def score(self, network: Network) -> float:
        return float(
            self.scores(np.column_stack([network.weights, network.bias])[None] / self.unit)[0]
        )

    def scores(self, tables: Array) -> Array:
        """`tables` holds [W | b] for each of many networks."""
        (count, n, _), size, kinds = tables.shape, len(self.pattern), self.gain.shape[1]
        spend(6e-5 + count * size * (2.5e-8 + 2e-9 * n))
        fields = tables.reshape(count * n, -1).astype(np.float32) @ self.inputs
        on = np.greater(fields, -self.nudge, out=fields).reshape(count, n, size)
        ends = (self.place @ on).astype(np.intp) + size * np.arange(count)[:, None]
        for _ in range(self.doublings):
            ends = ends.take(ends)
        reached = self.pattern.take(ends & (size - 1))
        hits = self.gain.take(reached + kinds * np.arange(size)).sum(axis=1)
        sizes = np.bincount(
            (reached + kinds * np.arange(count)[:, None]).ravel(), minlength=count * kinds
        )
        sizes = sizes.reshape(count, kinds)
        return IMPURITY * size * (sizes[:, -1] > 0) - hits - EVENNESS * sizes[:, :-1].min(axis=1)
