"""What all dynamics offer, and running a batch of states in discrete time."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
from scipy import sparse

from amopt.dynamics.gates import Gates
from amopt.dynamics.surrogates import OneLayer
from amopt.runtime.budget import product_work, spend
from amopt.runtime.threads import matmul
from amopt.typedefs import Array, Matrix, States, Tie

if TYPE_CHECKING:
    from amopt.model.settings import RecallOptions

FIXED, CYCLE, UNSETTLED = 0, 1, 2
ROUNDING = 1e-12  # a field this small, relative to the sum of its terms, is zero
MAX_STEPS = 1000  # of a run in discrete time

# What a field of zero does to a neuron that is off, and to one that is on. A corner of a graded
# network with such a field is no memory, so there the neuron changes.
LEAN = {"on": (1, 1), "off": (-1, -1), "keep": (-1, 1), None: (1, -1)}
HIDDEN_LEAN = {"on": 1, "off": -1, "keep": 1, None: 0}  # a hidden neuron has no state to keep

Update = Callable[[Array, Array | None], Array]  # from states and their held cells to the next
Watch = Callable[[float, Array], None] | None  # sees how long each step took, and where it led


class Ending(NamedTuple):
    """Where each of a batch of runs stopped, why, after how many steps, and on how long a cycle."""

    states: Array
    kind: Array
    steps: Array
    period: Array

    @classmethod
    def before(cls, start: Array, steps: int) -> "Ending":
        count = len(start)
        return cls(start.copy(), np.full(count, UNSETTLED), np.full(count, steps), np.zeros(count))


@dataclass(frozen=True, eq=False)
class Dynamics(ABC):
    """A network's weights, and the rule by which they move the state of its first `n` neurons.

    Any others are hidden: a step first sets them from the visible ones.
    """

    weights: Matrix
    bias: Array
    decay: Array
    states: States
    tie: Tie | None
    n: int

    surrogate: ClassVar[type[OneLayer]]  # the smooth stand-in that training differentiates
    options: ClassVar[tuple[str, ...]] = ()  # those of a run that only this kind takes
    usual_steps: ClassVar[int]  # within which nearly every run that settles has done so
    cycles_on_corners: ClassVar[bool] = True  # whether the gates' cycles tell of its own
    time_word: ClassVar[str] = "step "

    def run(self, start: Array, options: "RecallOptions", watch: Watch = None) -> Ending:
        """Run each row of bipolar probes to its end. The ending holds the neurons' outputs.

        Unknown cells are NaN. They start with no signal, and the known ones are held until those
        have settled.
        """
        steps = np.zeros(len(start), int)
        if len(cued := np.flatnonzero(np.isnan(start).any(axis=1))):
            start, known = np.nan_to_num(start), ~np.isnan(start[cued])
            start[cued], _, steps[cued], _ = self._run(start[cued], options, known, watch)
        end = self._run(start, options, None, watch)
        return end._replace(states=end.states.clip(-1, 1), steps=end.steps + steps)

    @abstractmethod
    def _run(
        self, start: Array, options: "RecallOptions", held: Array | None, watch: Watch
    ) -> Ending: ...

    @abstractmethod
    def convergence(self) -> str:
        """What symmetric weights guarantee."""

    @abstractmethod
    def count_cycles(self, end: Ending, symmetric: bool) -> tuple[int, bool]:
        """How many cycles some runs show, and whether there are provably no others."""

    def intervals(self, goals: Array) -> tuple[Array, Array]:
        """The ends of the fields that lead to these states, in which −1 is off and 0 is any."""
        return np.where(goals > 0, self.decay, -np.inf), np.where(goals < 0, -self.decay, np.inf)

    def corners(self, bipolar: Array) -> Array:
        """The nearest states of the gates."""
        return bipolar > 0

    def growth(self, eigenvalues: Array) -> Array:
        """How fast the modes of W grow between the corners; under zero they die out."""
        return abs(1 + eigenvalues) - 1

    def fields(self, states: Array) -> Array:
        """Wx + b, or Tx + I, for each row x of `states`."""
        spend(product_work(len(states) * self.weights.size, sparse.issparse(self.weights)))
        return matmul(states, self.weights.T) + self.bias

    @property
    def run_work(self) -> float:
        """About the cost of running one probe, in a batch."""
        step = product_work(self.weights.size, sparse.issparse(self.weights)) - product_work(0)
        return self.usual_steps / 5 * (step + 1.5e-8 * len(self.bias))

    def energy(self, states: Array) -> Array:
        """−½ yᵀWy − bᵀy for each row's outputs y: a Lyapunov function, if W is symmetric."""
        outputs = self.completed(states.clip(-1, 1))
        return -(outputs * (outputs @ self.linear.T / 2 + self.bias)).sum(axis=1)

    def completed(self, outputs: Array) -> Array:
        """Each row of the visible neurons' outputs, followed by the hidden ones'."""
        if not self.hidden:
            return outputs
        if self.states == "binary":
            return self.gates.completed(outputs)
        return 2 * self.gates.completed((outputs + 1) / 2) - 1

    @property
    def hidden(self) -> int:
        return len(self.bias) - self.n

    def coded(self, bipolar: Array) -> Array:
        return (bipolar + 1) / 2 if self.states == "binary" else bipolar

    def bipolar(self, coded: Array) -> Array:
        return self.gates.bipolar(coded) if self.states == "binary" else coded

    @cached_property
    def linear(self) -> Matrix:
        """The W of the inequalities: T − A, or the weights themselves."""
        return plus_diagonal(self.weights, -self.decay)

    @cached_property
    def rounding(self) -> Array:
        """For each neuron, the largest field that counts as zero: 0.1 + 0.2 − 0.3 is a tie."""
        return ROUNDING * (abs(self.weights).sum(axis=1) + abs(self.bias) + self.decay)

    @cached_property
    def gates(self) -> Gates:
        """The test of a stable corner."""
        visible = np.arange(len(self.bias)) < self.n
        weights, offset = plus_diagonal(self.weights, -self.decay * visible), self.bias
        if self.states == "bipolar":
            weights, offset = 2 * weights, offset - weights.sum(axis=1)
        nudge = np.where(self.rounding > 0, self.rounding, 1.0)
        if_off, if_on = np.where(visible, np.c_[list(LEAN[self.tie])], HIDDEN_LEAN[self.tie])
        weights = plus_diagonal(weights, (if_on - if_off) * nudge)
        slope = None if self.tie else 0.5 / self.decay[self.n :]
        return Gates(weights, offset + if_off * nudge, self.n, slope)


def plus_diagonal(matrix: Matrix, diagonal: Array) -> Matrix:
    return matrix + (sparse.diags_array if sparse.issparse(matrix) else np.diag)(diagonal)


def iterate(
    update: Update, start: Array, max_steps: int, held: Array | None = None, watch: Watch = None
) -> Ending:
    """Update each row of `start` until it stands still or is seen to repeat.

    Cycles are found as in Brent's method, by comparing with the state at the last power of two.
    """
    end = Ending.before(start, max_steps)
    running, states, anchor = np.arange(len(start)), start, start
    for step in range(max_steps + 1):
        following = update(states, None if held is None else held[running])
        fixed = _same(following, states, 1e-9)
        stopped = fixed | _same(following, anchor, 1e-13)
        if stopped.any():
            done = running[stopped]
            end.states[done], end.steps[done] = states[stopped], step
            end.kind[done] = np.where(fixed[stopped], FIXED, CYCLE)
            end.period[done] = np.where(fixed[stopped], 0, step + 1 - (1 << step.bit_length() >> 1))
            running, states = running[~stopped], states[~stopped]
            following, anchor = following[~stopped], anchor[~stopped]
        if not len(running) or step == max_steps:
            break
        states = following
        if watch:
            watch(1.0, states)
        if step & (step + 1) == 0:
            anchor = states
    end.states[running] = states
    return end


def _same(states: Array, others: Array, within: float) -> Array:
    if states.dtype.kind != "f":
        return np.asarray((states == others).all(axis=1))
    spend(2e-5 + 4e-9 * states.size)
    return abs(states - others).max(axis=1) <= within
