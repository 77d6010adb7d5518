"""For a small Hopfield network: annealing on the exact fate of every state."""

import numpy as np

from amopt.core.patterns import bits
from amopt.core.progress import Deadline, report
from amopt.core.types import Array
from amopt.programs.quantizer import Quantizer
from amopt.synthesis.point import Point

MAX_NEURONS = 12
PROPOSALS = 16  # judged at a time


class Basins:
    """A score for many networks at once: the states that end in a nearest pattern, nearer first."""

    def __init__(self, point: Point, most: int):
        variables = point.rows.variables
        on, n = variables.problem.patterns.unique().on, variables.n
        states = bits(np.arange(2**n), n)
        distance = (states[:, None] != on).sum(axis=2)
        least = distance.min(axis=1)
        self.worth = np.where(least <= most, 1 + 12 * 0.15 ** (least - 1.0).clip(min=0), 0.1)
        # A last column stands for every other end.
        self.gain = np.column_stack(
            [(distance == least[:, None]) * self.worth[:, None], -0.3 * self.worth]
        )
        self.pattern = np.full(2**n, len(on))
        self.pattern[on @ (1 << np.arange(n))] = np.arange(len(on))
        self.inputs = variables.inputs(states).T.astype(np.float32)
        self.place = (1 << np.arange(n)).astype(np.float32)

    def score(self, tables: Array) -> Array:
        """`tables` holds [W | b] for each network."""
        count, size = len(tables), len(self.pattern)
        on = (tables.astype(np.float32) @ self.inputs) > 0
        ends = (self.place @ on.astype(np.float32)).astype(np.intp) + size * np.arange(count)[
            :, None
        ]
        for _ in range(4):  # 16 steps; a longer way home counts as none
            ends = ends.take(ends)
        reached = self.pattern.take(ends & (size - 1))
        kinds = self.gain.shape[1]
        hits = self.gain.take(reached + kinds * np.arange(size)).sum(axis=1)
        sizes = np.bincount(
            (reached + kinds * np.arange(count)[:, None]).ravel(), minlength=count * kinds
        )
        sizes = sizes.reshape(count, kinds)
        # No spurious state or cycle at all, and basins of like size, are each worth a little more.
        return hits - 0.01 * size * (sizes[:, -1] > 0) + 0.1 * np.sort(sizes[:, :-1])[:, 0]


def annealed(
    point: Point, floor: float, most: int, rng: np.random.Generator, deadline: Deadline
) -> Point:
    rows, variables = point.rows, point.rows.variables
    basins, quantizer, matrix = Basins(point, most), Quantizer(variables), rows.matrix().toarray()
    slots = variables.dense(np.arange(1, len(variables) + 1)) - 1
    values = best = point.values
    now = top = basins.score(variables.dense(values)[None])[0]
    rounds, seconds = min(30 * len(variables) * variables.n, 2**25 // 2**variables.n), deadline.left
    perfect = basins.worth.sum()
    for count in range(rounds):
        done = max(count / rounds, 1 - deadline.left / (seconds or 1))
        if done >= 1 or top >= perfect + 0.09 * 2**variables.n / len(rows.states):
            break
        if count % 100 == 0:
            report("annealing the exact basins", done, 1)
        # Each proposal moves a few of one neuron's weights; those that lose the margin are dropped.
        moved = slots[rng.integers(variables.n, size=4 * PROPOSALS)]
        steps = rng.normal(size=moved.shape) * (rng.random(moved.shape) < 0.25)
        trials = np.tile(np.append(values, 0), (len(moved), 1))
        trials[np.arange(len(moved))[:, None], moved] += steps * rng.choice(
            [0.07, 0.2, 0.5], (len(moved), 1)
        )
        trials = trials[:, :-1].clip(variables.lower, variables.upper)
        trials = quantizer.nearest(trials) if point.exact else trials
        trials = trials[
            ((trials @ matrix.T).min(axis=1) >= floor) & (trials != values).any(axis=1)
        ][:PROPOSALS]
        if not len(trials):
            continue
        # A nudge, so that a design never rests on a tie.
        tables = np.column_stack([trials, np.zeros(len(trials))])[:, slots]
        tables[:, :, -1] += -1e-5 if variables.problem.spec.tie == "off" else 1e-5
        scores = basins.score(tables)
        temperature = 0.004 * 2**variables.n * (1 - done) ** 1.5 + 1e-9
        taken = np.flatnonzero(scores >= now - temperature * rng.exponential(size=len(scores)))
        if len(taken):
            k = taken[scores[taken].argmax()] if scores.max() > now else taken[0]
            values, now = trials[k], scores[k]
            if now > top:
                best, top = values, now
    return point.at(best)
