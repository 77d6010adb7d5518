"""Spurious states and cycles as a loss to descend and a score to keep."""

import numpy as np

from amopt.analysis.noise import noisy_probes
from amopt.analysis.probes import closeness
from amopt.dynamics.surrogates import F
from amopt.model.network import Network
from amopt.programs.variables import Variables
from amopt.runtime.budget import product_work, spend
from amopt.synthesis.objectives.spurious.faults import Faults, Moves, find_faults
from amopt.typedefs import Array, Matrix

COLDEST = 60.0  # the last inverse temperature β of a descent
POOL = 4000  # moves that are remembered, or fewer in a very large network
DAMAGED, DAMAGE = (
    200,
    0.1,
)  # probes, and their flips, to pull home where spurious states are only sampled
CERTAIN = 100.0  # an agreement that no sigmoid can tell from infinity


class FaultLoss:
    """The logarithm of a smooth count of the unwanted moves that the search has met.

    Each neuron agrees with a move to the degree sigmoid(β · its signed field), and the move counts
    for the product of those. β rises from `first_beta`. Breaking cycles alone would leave runs that
    wander for ever, so a logistic loss of weight `pull` sends those to their nearest patterns.
    """

    def __init__(
        self,
        variables: Variables,
        counting: bool,
        rng: np.random.Generator,
        first_beta: float = COLDEST,
        pull: float = 0.0,
    ):
        self.variables, self.counting, self.rng = variables, counting, rng
        self.first_beta, self.pull = first_beta, pull
        self.pool, self._weights = Moves.none(variables), np.zeros(0)
        self._strays = self.pool.states
        self._arrays: tuple[Array, ...] | None = None

    def beta(self, done: float) -> float:
        return self.first_beta * (COLDEST / self.first_beta) ** done

    def score(self, network: Network) -> Faults:
        """The moves that it finds join the pool, in place of those that matter least."""
        most = min(POOL, 2**22 // network.n)
        if len(self._weights) == len(self.pool.states):
            self.pool = self.pool.take(np.argsort(-self._weights, kind="stable")[:most])
        faults = find_faults(network, self.pool, self.rng, self.counting)
        self.pool, self._strays, self._arrays = self.pool.union(faults.moves), faults.strays, None
        if not faults.spurious.exact:  # a search is easily pleased by shrinking basins
            damaged = noisy_probes(network.memories, DAMAGE, DAMAGED, seed=self.rng)[0].clip(min=0)
            self._strays = np.vstack([faults.strays, damaged.astype(network.memories.on.dtype)])
        self._strays = network.system.gates.with_codes(self._strays)
        return faults

    def gradient(self, table: Matrix, done: float) -> tuple[Array, Array]:
        inputs, targets, signs, certain = self._arrays = self._arrays or self._prepared()
        moves = len(self.pool.states)
        spend(
            1e-4
            + 6e-9 * signs.size
            + product_work(table.size * signs.shape[1] / 2, not isinstance(table, np.ndarray))
        )
        fields = table.astype(F) @ inputs
        if len(self.variables.spacings):
            fields, signs = self._from_nearer_ends(table, fields, targets)
        agreement = fields * signs
        agreement[:, :moves] = F(self.beta(done)) * agreement[:, :moves] + certain
        agreement[:, moves:] *= 2
        doubt = 1 / (1 + np.exp(agreement.clip(-15, 15)))
        self._weights = np.log(F(1.0000002) - doubt[:, :moves]).sum(axis=0)
        share = np.exp((self._weights - self._weights.max(initial=-np.inf)).clip(min=-30))
        homeward = np.full(len(self._strays), -self.pull / max(len(self._strays), 1), F)
        return doubt * signs * np.append(share / share.sum(), homeward), inputs

    def _from_nearer_ends(self, table: Matrix, fields: Array, levels: Array) -> tuple[Array, Array]:
        """Fields measured from the nearer end of their levels' intervals, and the inward sides."""
        variables, top = self.variables, self.variables.problem.patterns.top
        spend(8e-9 * fields.size)
        last = np.eye(1, variables.width, variables.width - 1).T
        spacing = (variables.spacing_unit * (table @ last)).astype(F)
        is_low = (levels == top) | ((levels > 0) & (fields < levels * spacing))
        signs = np.where(is_low, F(1), F(-1))
        return fields - (levels - signs / 2) * spacing, signs

    def _prepared(self) -> tuple[Array, ...]:
        """A column for each move and each stray: its inputs, its targets, and those as signs.

        Also the neurons that hear in a move just what they hear in some pattern. They must agree;
        counting them as half agreeing would reward weights that merely shrink.
        """
        variables, (states, targets) = self.variables, self.pool
        on, wanted = variables.problem.task.states, variables.problem.task.targets
        nearest = wanted[closeness(self._strays * 1.0, on * 1.0).argmax(axis=1)]
        code = variables.matrix(np.ones(len(variables)))[:, : variables.n]
        code.data = np.random.default_rng(0).integers(1, 2**38, code.nnz).astype(float)
        forced = np.isin(code @ states.T + targets.T / 2, code @ on.T + wanted.T / 2)
        spend(5e-4 + 6e-8 * forced.size + product_work(code.nnz * len(states), True))
        inputs = variables.inputs(np.vstack([states, self._strays])).T.astype(F, order="C")
        targets = np.vstack([targets, nearest]).T.astype(F, order="C")
        return inputs, targets, 2 * targets - 1, np.where(forced, F(CERTAIN), F(0))
