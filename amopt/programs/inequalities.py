"""The one inequality of both papers, sign · (W x + b)_neuron ≥ …, as a linear operator."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from amopt.core.types import Array, Sparse
from amopt.programs.variables import Variables

ROW_FIELDS = ("neuron", "state", "sign", "own")


@dataclass(frozen=True, eq=False)
class Inequalities:
    """The left-hand sides, one row for a neuron in a state.

    The matrix is held as the states and the map from weights to variables, so applying it is one
    matrix product. `matrix` writes rows out for the solvers that need them.

    Attributes
    ----------
    states
        (s, n + 1): the states that rows refer to, each followed by a 1 for the bias.
    neuron, state, sign
        The rows' labels: this neuron's field, in this state, should have this sign.
    own
        What the neuron hears from itself. It differs from its value in the state in rows that ask
        it to repair its own flip.
    """

    variables: Variables
    states: Array
    neuron: Array
    state: Array
    sign: Array
    own: Array

    @classmethod
    def storage(cls, variables: Variables) -> "Inequalities":
        """Every neuron keeps its value in every distinct pattern."""
        patterns = variables.problem.patterns
        values = patterns.values[patterns.distinct].astype(float)
        m, n = values.shape
        neuron, state = np.repeat(np.arange(n), m), np.tile(np.arange(m), n)
        own = values.T.ravel()
        states = np.column_stack([values, np.ones(m)])
        return cls(variables, states, neuron, state, np.where(own > 0, 1.0, -1.0), own)

    def __len__(self) -> int:
        return len(self.neuron)

    def take(self, rows: Array) -> "Inequalities":
        return replace(self, **{name: getattr(self, name)[rows] for name in ROW_FIELDS})

    def with_repairs(self) -> "Inequalities":
        """These rows, then those of neurons with self-feedback with their own bit flipped."""
        variables = self.variables
        again = np.flatnonzero(np.isin(self.neuron, variables.owner[variables.loops]))
        both = self.take(np.concatenate([np.arange(len(self)), again]))
        flipped = (variables.problem.patterns.states == "binary") - self.own[again]
        return replace(both, own=np.concatenate([self.own, flipped]))

    @cached_property
    def part(self) -> Array:
        """For each row, its independent part."""
        return self.variables.part[self.neuron]

    def apply(self, values: Array) -> Array:
        """The matrix times `values`."""
        variables = self.variables
        if self._is_dense:
            weights = np.zeros((variables.n, variables.n + 1))
            weights.ravel()[self._entries] = values[variables.variable]
        else:
            weights = variables.matrix(values)
        fields = (weights @ self.states.T).ravel()[self._cells]
        rows, loops, shift = self._flips
        fields[rows] += shift * values[loops]
        return self.sign * fields

    def transposed(self, duals: Array) -> Array:
        """The transposed matrix times `duals`."""
        variables, signed = self.variables, self.sign * duals
        n, s = variables.n, len(self.states)
        table = np.bincount(self._cells, signed, n * s).reshape(n, s)
        if self._is_dense:
            entries = (table @ self.states).ravel()[self._entries]
        else:
            heard = np.ascontiguousarray(self.states.T).take(variables.source, axis=0)
            entries = np.einsum("es,es->e", table.take(variables.neuron, axis=0), heard)
        result = np.bincount(variables.variable, entries, len(variables)).astype(float, copy=False)
        rows, loops, shift = self._flips
        np.add.at(result, loops, shift * signed[rows])
        return result

    def matrix(self) -> Sparse:
        """The matrix, written out."""
        variables = self.variables
        lengths = self.lengths
        ends = np.concatenate([[0], np.cumsum(lengths)])
        entry = np.arange(ends[-1]) + np.repeat(variables.start[self.neuron] - ends[:-1], lengths)
        source = variables.source[entry]
        heard = self.states[np.repeat(self.state, lengths), source]
        itself = np.flatnonzero(source == variables.neuron[entry])
        heard[itself] = self.own[np.searchsorted(ends, itself, side="right") - 1]
        matrix = sparse.csr_array(
            (np.repeat(self.sign, lengths) * heard, variables.variable[entry], ends),
            shape=(len(self), len(variables)),
        )
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix

    @property
    def lengths(self) -> Array:
        """The number of terms in each row."""
        return np.diff(self.variables.start)[self.neuron]

    @property
    def _is_dense(self) -> bool:
        """BLAS beats gathering unless nearly all weights are absent."""
        return 16 * len(self.variables.variable) > self.variables.n**2

    @cached_property
    def _entries(self) -> Array:
        return self.variables.neuron * (self.variables.n + 1) + self.variables.source

    @cached_property
    def _cells(self) -> Array:
        return self.neuron * len(self.states) + self.state

    @cached_property
    def _flips(self) -> tuple[Array, Array, Array]:
        """The rows in which `own` matters, their variable W_ii, and the change of its input."""
        loop = np.full(self.variables.n, -1)
        loop[self.variables.owner[self.variables.loops]] = self.variables.loops
        shift = self.own - self.states[self.state, self.neuron]
        rows = np.flatnonzero((shift != 0) & (loop[self.neuron] >= 0))
        return rows, loop[self.neuron[rows]], shift[rows]
