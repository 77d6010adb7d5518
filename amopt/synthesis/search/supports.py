"""Choosing the inputs of neurons that share no weights.

Tabu searches propose sets of inputs, and a small LP judges each. Every LP's duals bound the margin
of all other sets, as Benders cuts do. So they spare most LPs, and price the single swaps.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from amopt.programs.arrays import best_gains
from amopt.programs.inequalities import Inequalities
from amopt.programs.point import ZERO_MARGIN, Point
from amopt.runtime.budget import Budget, spend
from amopt.runtime.progress import report
from amopt.solvers.native.active_set import largest_margin
from amopt.synthesis.search.tabu import Chains, tabu_search
from amopt.typedefs import Array

CHAINS, CHAIN_TERMS = 96, 8e6  # in a round; fewer, if a step would take more multiplications
PATIENCE = 7  # rounds' worth of chains without a gain, after which a neuron is given up
CUTS = 100  # that a neuron remembers
BETTER = 1e-7  # a gain that counts


@dataclass(eq=False)
class Neuron:
    """One neuron's search. Its columns are its variables, and a last one of zeros.

    Attributes
    ----------
    optional, chosen
        Masks of the columns that it may do without, and of all those that it has now.
    values, margin
        The best on those columns.
    tried
        The chains that have run since that last improved.
    cuts
        For each known dual, what each column can add to the margin.
    """

    rows: Array
    variables: Array
    lower: Array
    upper: Array
    optional: Array
    chosen: Array
    values: Array
    margin: float = -np.inf
    tried: int = 0
    cuts: list[Array] = field(default_factory=list)

    @property
    def size(self) -> int:
        return int((self.chosen & self.optional).sum())

    def judge(self, matrix: Array, chosen: Array) -> None:
        """Move to those columns if they are no worse."""
        values = np.zeros(len(chosen))
        values[chosen], duals = largest_margin(
            matrix[:, chosen], self.lower[chosen], self.upper[chosen]
        )
        spend(4e-5)
        pull, margin = duals @ matrix, float((matrix @ values).min())
        self.cuts = [*self.cuts[1 - CUTS :], best_gains(pull, self.lower, self.upper)]
        self.tried = 0 if margin > self.margin + BETTER else self.tried
        if margin >= self.margin - BETTER / 100:
            self.chosen, self.values, self.margin = chosen, values, max(margin, self.margin)

    def promise(self, chosen: Array) -> float:
        """A bound on the margin with those columns."""
        spend(1e-5 + 3e-7 * len(self.cuts))
        return float((np.array(self.cuts) @ chosen).min()) if self.cuts else np.inf

    def swap(self, matrix: Array, rng: np.random.Generator) -> bool:
        """Judge the single swap with the highest bound, if any could gain."""
        cuts = np.array(self.cuts, np.float32)
        inside, outside = (
            np.flatnonzero(self.optional & own) for own in (self.chosen, ~self.chosen)
        )
        spend(5e-5 + 1.2e-9 * len(cuts) * len(inside) * len(outside))
        rest = cuts @ self.chosen - cuts[:, inside].T
        bounds = (rest[:, None] + cuts.T[outside]).min(axis=2, initial=np.inf)
        if bounds.max(initial=-np.inf) <= self.margin + 1e-4:
            return False
        old, new = divmod(int((bounds + 1e-5 * rng.random(bounds.shape)).argmax()), len(outside))
        chosen = self.chosen.copy()
        chosen[[inside[old], outside[new]]] = False, True
        self.judge(matrix, chosen)
        return True


class Supports:
    """The searches of the neurons that have rows at a point. Only bounds count, no other limits."""

    def __init__(self, point: Point, budget: Budget):
        self.point, self.budget = point, budget
        variables, rows = point.variables, point.rows
        self.rng = np.random.default_rng([variables.problem.spec.seed, 5])
        optional = variables.is_link & variables.may_be_zero
        order = np.argsort(rows.neuron, kind="stable")
        numbers, firsts = np.unique(rows.neuron[order], return_index=True)
        self.neurons = []
        for i, own in zip(numbers, np.split(order, firsts[1:]), strict=False):
            at = variables.variable[variables.start[i] : variables.start[i + 1]]
            arrays = (
                variables.lower,
                variables.upper,
                optional,
                ~optional | (point.values != 0),
                point.values,
            )
            columns: list[Any] = [np.append(array[at], array.dtype.type(0)) for array in arrays]
            self.neurons.append(Neuron(own, at, *columns))
        spend(5e-5 * len(numbers))
        longest = max((len(each.rows) * len(each.lower) for each in self.neurons), default=1)
        widest = max((each.size + 3 for each in self.neurons), default=1)
        self.chains = int(np.clip(CHAIN_TERMS / (longest * widest), 4, CHAINS))
        for each, margin in zip(
            self.neurons, point.rows.margins(point.values)[variables.part[numbers]], strict=True
        ):
            each.margin = margin

    def values(self) -> Array:
        values = self.point.values.copy()
        for each in self.neurons:
            values[each.variables] = each.values[:-1]
        return values

    def raise_least(self, fan_in: int, goal: float) -> None:
        """Work on the least margins, until they reach the `goal` or the very least stays put."""
        variables = self.point.variables
        for each in self.neurons:
            self._resize(
                each, fan_in - int((variables.is_link[each.variables] & ~each.optional[:-1]).sum())
            )
        while not self.budget.exhausted:
            # A neuron that stores nothing may yet get self-feedback, so it holds no other back.
            stuck = [each for each in self.neurons if each.tried and each.margin > ZERO_MARGIN]
            worst = min(stuck, key=lambda each: (round(each.margin, 7), -each.tried), default=None)
            level = min(goal, worst.margin - BETTER if worst else np.inf)
            todo = [
                each
                for each in self.neurons
                if (each.margin < level or (each is worst and each.margin < goal))
                and each.tried < PATIENCE * self.chains / (1 if each.margin > ZERO_MARGIN else 4)
            ]
            if not todo:
                return
            todo.sort(key=lambda each: (each.margin <= ZERO_MARGIN and each.tried, each.margin))
            report(
                f"swapping connections: a margin of {max(todo[0].margin, 0) * variables.unit:.5g}"
            )
            self._round(todo[: self.chains], goal)

    def thin(self, margin: float) -> None:
        """Take inputs from each neuron, one by one, for as long as swaps restore that margin."""
        kept = {each: (each.chosen, each.values) for each in self.neurons}
        todo = list(self.neurons)
        while todo and not self.budget.exhausted:
            report("swapping connections", len(self.neurons) - len(todo), len(self.neurons))
            now, todo = todo[: self.chains], todo[self.chains :]
            for each in now:
                if each.margin >= margin and each.size:
                    kept[each] = each.chosen, each.values
                    self._resize(each, each.size - 1)
                    each.margin, each.tried = -np.inf, 0
            self._round(now, margin)
            kept |= {each: (each.chosen, each.values) for each in now if each.margin >= margin}
            todo += [
                each
                for each in now
                if each.size and (each.margin >= margin or each.tried < self.chains / 2)
            ]
        for each, best in kept.items():
            each.chosen, each.values = best

    def _resize(self, neuron: Neuron, size: int) -> None:
        """Hold that many optional columns: those with the largest values."""
        rank = np.where(
            neuron.optional, abs(neuron.values) + 1e-9 * self.rng.random(len(neuron.values)), -1
        )
        top = np.argsort(-rank)[: min(max(size, 0), neuron.optional.sum())]
        neuron.chosen = ~neuron.optional
        neuron.chosen[top], neuron.chosen[-1] = True, False

    def _round(self, neurons: list[Neuron], goal: float) -> None:
        matrices, pairs = _matrices(self.point.rows, neurons), []
        for each, matrix in zip(neurons, matrices, strict=True):
            own = matrix[:, : len(each.lower)]
            if not each.cuts or each.margin == -np.inf:
                each.margin = -np.inf
                each.judge(own, each.chosen)
            if each.margin < goal:
                pairs.append((each, matrix))
        if not pairs:
            return
        copies = self.chains // len(pairs)
        found = tabu_search(self._starts(pairs, copies), self.rng).reshape(len(pairs), copies, -1)
        for (each, matrix), proposals in zip(pairs, found, strict=True):
            each.tried, matrix = each.tried + copies, matrix[:, : len(each.lower)]
            for held in proposals:
                chosen = np.bincount(held, minlength=len(each.lower))[: len(each.lower)] > 0
                chosen[-1] = False
                if each.margin < goal and each.promise(chosen) > each.margin + BETTER:
                    each.judge(matrix, chosen)
            for _ in range(copies):
                if each.margin >= goal or not each.swap(matrix, self.rng):
                    break

    def _starts(self, pairs: list[tuple[Neuron, Array]], copies: int) -> Chains:
        """Half of the chains start near the neuron's best, and half near Hebb's rule."""
        neurons, matrices = zip(*pairs, strict=True)
        matrix = np.repeat(matrices, copies, axis=0)

        def stacked(name: str) -> Array:
            arrays = [getattr(each, name) for each in neurons]
            table = np.zeros((len(arrays), matrix.shape[2]), arrays[0].dtype)
            for line, array in zip(table, arrays, strict=True):
                line[: len(array)] = array
            return table.repeat(copies, axis=0)

        lower, upper, optional, chosen, values = map(
            stacked, ("lower", "upper", "optional", "chosen", "values")
        )
        pull, count = matrix.sum(axis=1), len(matrix)
        gains = best_gains(pull, lower, upper) * optional
        loyalty = self.rng.uniform(1, 4, (count, 1)) * (self.rng.random((count, 1)) < 0.5)
        rank = gains / gains.max(axis=1, keepdims=True).clip(min=1e-9) + loyalty * chosen
        rank = np.where(
            optional,
            rank + 0.4 * self.rng.normal(size=rank.shape),
            np.where(chosen, np.inf, -np.inf),
        )
        sizes = chosen.sum(axis=1, keepdims=True)
        held = np.argsort(-rank, axis=1)[:, : max(sizes.max(), 1)]
        held[np.arange(held.shape[1]) >= sizes] = matrix.shape[2] - 1
        guess = np.where(pull > 0, upper, lower) / 2
        weights = np.where(chosen & ((loyalty > 0) | ~optional), values, guess)
        return Chains(matrix, lower, upper, optional, held, np.take_along_axis(weights, held, 1))


def _matrices(rows: Inequalities, neurons: list[Neuron]) -> Array:
    """The neurons' rows, with a last column of zeros. Those that have fewer repeat some."""
    height = max(len(each.rows) for each in neurons)
    matrices = rows.stacked(np.array([np.resize(each.rows, height) for each in neurons]))[0]
    spend(3e-4 + 2e-8 * matrices.size)
    return np.pad(matrices, ((0, 0), (0, 0), (0, 1)))


def stand_alone(rows: Inequalities) -> bool:
    """Whether no neuron shares a weight, or a user's constraint, with another."""
    return rows.variables.parts == rows.variables.n
