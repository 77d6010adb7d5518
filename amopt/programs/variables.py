"""Structure as a choice of variables: a forbidden weight has none, and tied weights share one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from amopt.core.network import Network
from amopt.core.problem import Problem
from amopt.core.types import Array, Sparse


@dataclass(frozen=True, eq=False)
class Variables:
    """The map from the entries of [W | b] to variables.

    Attributes
    ----------
    neuron, source, variable
        For each entry, row by row: its row, its column (n for the bias) and its variable.
    lower, upper
        The variables' bounds.
    unit
        What a value of 1 stands for. Solvers' tolerances are absolute, so bounds are kept near 1.
    """

    problem: Problem
    neuron: Array
    source: Array
    variable: Array
    lower: Array
    upper: Array
    unit: float

    @classmethod
    def of(cls, problem: Problem) -> "Variables":
        """Every weight that the problem allows, with the diagonal unless it is forbidden."""
        spec, n = problem.spec, problem.patterns.n
        diagonal = sparse.eye_array(n, dtype=bool) * (spec.self_feedback != "none")
        bias = sparse.csr_array(np.full((n, 1), spec.bias_bound > 0))
        entries = sparse.hstack([problem.links + diagonal, bias], format="csr")
        entries.eliminate_zeros()
        entries.sort_indices()
        neuron = np.repeat(np.arange(n), np.diff(entries.indptr))
        source = entries.indices.astype(int)

        first = variable = np.arange(len(source))
        if spec.symmetric:
            pair = np.minimum(neuron, source) * (n + 1) + np.maximum(neuron, source)
            _, first, variable = np.unique(pair, return_index=True, return_inverse=True)

        unit = spec.weight_bound
        size = np.where(source[first] == n, spec.bias_bound, spec.weight_bound)
        leak = spec.leak * (source[first] == neuron[first])  # bounds are on T = W + A
        lower, upper = (-size - leak) / unit, (size - leak) / unit
        return cls(problem, neuron, source, variable, lower, upper, unit)

    def __len__(self) -> int:
        return len(self.lower)

    @property
    def n(self) -> int:
        return self.problem.patterns.n

    @cached_property
    def start(self) -> Array:
        """Neuron i owns the entries from start[i] to start[i + 1]."""
        return np.searchsorted(self.neuron, np.arange(self.n + 1))

    @cached_property
    def copies(self) -> Array:
        """How many entries each variable stands for."""
        return np.bincount(self.variable, minlength=len(self))

    @cached_property
    def owner(self) -> Array:
        """For each variable, a neuron that it belongs to."""
        owner = np.zeros(len(self), int)
        owner[self.variable] = self.neuron
        return owner

    @cached_property
    def loops(self) -> Array:
        """The variables of self-feedback. `owner` gives their neurons."""
        return self.variable[self.source == self.neuron]

    @cached_property
    def part(self) -> Array:
        """For each neuron, the number of its independent part: parts share no variable."""
        if len(self) == len(self.variable):
            return np.arange(self.n)
        from scipy.sparse.csgraph import connected_components

        ties = (np.ones(len(self.neuron), bool), (self.neuron, self.owner[self.variable]))
        return connected_components(sparse.csr_array(ties, (self.n, self.n)), directed=False)[1]

    @property
    def parts(self) -> int:
        return int(self.part.max()) + 1

    def only(self, kept: Array) -> "Variables":
        """These variables without those that the mask `kept` leaves out."""
        entries = kept[self.variable]
        return replace(
            self,
            neuron=self.neuron[entries],
            source=self.source[entries],
            variable=(np.cumsum(kept) - 1)[self.variable[entries]],
            lower=self.lower[kept],
            upper=self.upper[kept],
        )

    def untied(self) -> "Variables":
        """A relaxation in which every entry has a variable of its own."""
        lower, upper = self.lower[self.variable], self.upper[self.variable]
        return replace(self, variable=np.arange(len(self.variable)), lower=lower, upper=upper)

    def with_feedback(self, neurons: Array) -> "Variables":
        """These variables, with self-feedback on no other neurons."""
        kept = np.ones(len(self), bool)
        kept[self.loops] = np.isin(self.owner[self.loops], neurons)
        return self.only(kept)

    def matrix(self, values: Array) -> Sparse:
        """[W | b], in `unit`s."""
        return sparse.csr_array(
            (values[self.variable], self.source, self.start), shape=(self.n, self.n + 1)
        )

    def dense(self, values: Array) -> Array:
        """[W | b] in `unit`s, as an array."""
        return np.append(values, 0).take(self._slots)

    def summed(self, table: Array) -> Array:
        """The transpose of `dense`: for each variable, the sum of its entries in a table."""
        return np.bincount(self._slots.ravel(), table.ravel(), len(self) + 1)[:-1]

    def values_of(self, network: Network) -> Array:
        """The values nearest to a network's weights, whatever their bounds."""
        both = np.column_stack([network.weights - np.diag(network.decay), network.bias])
        return self.summed(both) / self.copies / self.unit

    def inputs(self, on: Array) -> Array:
        """Boolean states in the network's coding, each followed by a 1 for the bias."""
        off = 0.0 if self.problem.patterns.states == "binary" else -1.0
        return np.column_stack([np.where(on, 1.0, off), np.ones(len(on))])

    @cached_property
    def _slots(self) -> Array:
        """[W | b] as a table of variables. Absent weights point one past the last variable."""
        slots = np.full((self.n, self.n + 1), len(self))
        slots[self.neuron, self.source] = self.variable
        return slots

    def network(self, values: Array) -> Network:
        """The network for these values. Its bounds hold exactly, whatever was rounded."""
        spec = self.problem.spec
        both = self.matrix(values * self.unit)
        weights = both[:, :-1] + spec.leak * sparse.eye_array(self.n)
        weights.data = weights.data.clip(-spec.weight_bound, spec.weight_bound)
        bias = both[:, [-1]].toarray().clip(-spec.bias_bound, spec.bias_bound)
        return self.problem.network(weights, bias)
