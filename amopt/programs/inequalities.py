"""The one inequality of both papers, sign · (W x + b)_neuron ≥ …, as a linear operator."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from amopt.model.task import Task
from amopt.programs.arrays import least
from amopt.programs.variables import Variables
from amopt.runtime.budget import product_work, spend
from amopt.runtime.threads import matmul
from amopt.typedefs import Array, Sparse

ROW_FIELDS = ("neuron", "state", "sign", "own", "edge")


@dataclass(frozen=True, eq=False)
class Inequalities:
    """The left-hand sides, one row for each end of a neuron's interval in a state.

    The matrix is held as the states and the map from weights to variables, so applying it is one
    matrix product. `matrix` writes rows out for the solvers that need them.

    Attributes
    ----------
    states
        The states that rows refer to, as `Variables.inputs`.
    neuron, state, sign
        The rows' labels: this neuron's field, in this state, should have this sign.
    edge
        For multilevel neurons, the sign is that of the field less this many spacings.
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
    edge: Array

    @classmethod
    def of(cls, variables: Variables, task: Task | None = None) -> "Inequalities":
        """A row for every neuron in every state of a task; by default, the problem's own."""
        task = task or variables.problem.task
        states = variables.inputs(task.states)
        ends = np.stack([task.targets.T > 0, variables.problem.patterns.top > task.targets.T], -1)
        neuron, state, is_upper = np.nonzero(ends)
        sign = 1.0 - 2 * is_upper
        edge = task.targets[state, neuron] - sign / 2
        return cls(variables, states, neuron, state, sign, states[state, neuron], edge)

    def __len__(self) -> int:
        return len(self.neuron)

    def take(self, rows: Array) -> "Inequalities":
        return replace(self, **{name: getattr(self, name)[rows] for name in ROW_FIELDS})

    def on(self, variables: Variables) -> "Inequalities":
        """The same rows, over other variables of the same network."""
        return replace(self, variables=variables)

    def within(self, parts: Array) -> "Inequalities":
        """The rows of the parts that a mask selects."""
        return self if parts[self.part].all() else self.take(parts[self.part])

    @cached_property
    def squared(self) -> "Inequalities":
        """The operator whose terms are the squares of these."""
        squares = {name: getattr(self, name) ** 2 for name in ("states", "sign", "own")}
        return replace(self, **squares, edge=-self.variables.spacing_unit * self.edge**2)

    @cached_property
    def input_sizes(self) -> "Inequalities":
        """The operator in which every weight's term counts as positive, and no other counts."""
        states = abs(self.states) * (np.arange(self.variables.width) < self.variables.n)
        return replace(
            self, states=states, sign=abs(self.sign), own=abs(self.own), edge=0 * self.edge
        )

    def with_repairs(self) -> "Inequalities":
        """These rows, then those of neurons with self-feedback when they are one step off."""
        variables = self.variables
        again = np.flatnonzero(np.isin(self.neuron, variables.feedback))
        if not len(again) or variables.problem.patterns.has_steps:  # there it may have to change
            return self
        both = self.take(np.concatenate([np.arange(len(self)), again]))
        step = 1 if variables.problem.patterns.states == "binary" else 2
        flipped = self.own[again] - step * self.sign[again]
        return replace(both, own=np.concatenate([self.own, flipped]))

    @cached_property
    def part(self) -> Array:
        """For each row, its independent part."""
        return self.variables.part[self.neuron]

    def apply(self, values: Array) -> Array:
        """The matrix times `values`."""
        spend(self.work)
        if self.is_dense:
            fields = matmul(self.variables.dense(values), self.states.T).ravel()
        else:
            fields = (self.variables.matrix(values) @ self._by_source).ravel()
        fields = fields[self._cells]
        rows, loops, shift = self._flips
        if len(rows):
            fields[rows] += shift * values[loops]
        if len(spacings := self.variables.spacings):
            fields += self.spacing_terms * values[spacings][self.neuron]
        return self.sign * fields

    def margins(self, values: Array) -> Array:
        """For each part, the least of its rows."""
        return least(self.apply(values), self.part, self.variables.parts)

    def transposed(self, duals: Array) -> Array:
        """The transposed matrix times `duals`."""
        variables, signed, cells = self.variables, self.sign * duals, self._cells
        n, s = variables.n, len(self.states)
        spend(self.work)
        table = signed if isinstance(cells, slice) else np.bincount(cells, signed, n * s)
        if self.is_dense:
            result = variables.summed(matmul(table.reshape(n, s), self.states))
        elif 20 * np.count_nonzero(duals) < n * s:  # few rows limit a margin, so this is common
            result = self._gathered(table.reshape(n, s))
        else:
            result = self._gatherer @ table
        rows, loops, shift = self._flips
        if len(rows):
            np.add.at(result, loops, shift * signed[rows])
        if len(variables.spacings):
            by_neuron = np.bincount(self.neuron, self.spacing_terms * signed, n)
            result[variables.spacings] += by_neuron[variables.owner[variables.spacings]]
        return result

    def stacked(self, rows: Array, compact: bool = True) -> tuple[Array, Array, Array]:
        """The terms of a table of rows in which each line belongs to one neuron.

        Returns the coefficients (lines, rows, terms), and for each line its variables and a mask of
        those that are not padding. Unless it must be `compact`, a dense network keeps a column for
        each absent weight, whose coefficients mean nothing.
        """
        variables, neuron = self.variables, self.neuron[rows[:, 0]]
        if self.is_dense and not compact:
            heard, chosen = self.states[self.state[rows]], variables.slots[neuron]
            source, used = np.arange(variables.width)[None], chosen < len(variables)
            chosen[~used] = 0
        else:
            lengths = np.diff(variables.start)[neuron]
            used = np.arange(lengths.max()) < lengths[:, None]
            entry = np.where(used, variables.start[neuron, None] + np.arange(used.shape[1]), 0)
            source, chosen = variables.source[entry], variables.variable[entry]
            heard = self.states.ravel().take(
                self.state[rows, None] * variables.width + source[:, None]
            )
            heard *= used[:, None]
        lines, terms = np.nonzero(used & (source == neuron[:, None]))
        heard[lines, :, terms] = self.own[rows[lines]]
        lines, terms = np.nonzero(used & (source > variables.n))
        heard[lines, :, terms] = self.spacing_terms[rows[lines]]
        heard *= self.sign[rows, None]
        return heard, chosen, used

    def matrix(self) -> Sparse:
        """The matrix, written out."""
        lengths = self.lengths
        spend(1e-3 + 5e-8 * lengths.sum())
        ends = np.concatenate([[0], np.cumsum(lengths)])
        values, columns = np.zeros(ends[-1]), np.zeros(ends[-1], np.int32)
        size = np.frexp(lengths)[1]  # rows of like length go together, so that padding stays small
        for rows in (np.flatnonzero(size == k) for k in np.unique(size[size > 0])):
            terms, variables, used = self.stacked(rows[:, None])
            at = (ends[rows, None] + np.arange(used.shape[1]))[used]
            values[at], columns[at] = terms[:, 0][used], variables[used]
        matrix = sparse.csr_array((values, columns, ends), shape=(len(self), len(self.variables)))
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix

    @cached_property
    def norms(self) -> Array:
        """For each part, a little more than ‖A‖², with a variable counted once for each copy."""
        parts, copies = self.variables.parts, self.variables.copies
        vector, size = np.random.default_rng(0).normal(size=len(self)), np.ones(parts)
        for _ in range(6 if parts == self.variables.n else 20):
            vector = self.apply(self.transposed(vector / size[self.part]) / copies)
            size = np.sqrt(np.bincount(self.part, vector**2, parts)).clip(min=1e-12)
        return (1.3 if parts == self.variables.n else 1.1) * size

    @property
    def hears_states(self) -> bool:
        """Whether no row asks a neuron to repair its own flip."""
        return not len(self._flips[0])

    @cached_property
    def spacing_terms(self) -> Array:
        return -self.variables.spacing_unit * self.edge

    @cached_property
    def lengths(self) -> Array:
        """The number of terms in each row."""
        return np.diff(self.variables.start)[self.neuron]

    @cached_property
    def is_dense(self) -> bool:
        """Whether one dense product beats a sparse one; BLAS does some 20 terms for one."""
        s, entries = len(self.states), len(self.variables.variable)
        return self.variables.n**2 * min(40 + s, 16 * s) < 20 * entries * s or not s

    @cached_property
    def work(self) -> float:
        """The cost of a product, and of what an iteration usually does with its result."""
        entries = self.variables.n**2 if self.is_dense else len(self.variables.variable)
        product = product_work(entries * len(self.states), not self.is_dense)
        return product + 1e-5 + 4e-9 * entries + 6e-9 * len(self)

    def _gathered(self, table: Array) -> Array:
        """What `_gatherer` gives, from only the neurons whose line of the table is not zero."""
        variables = self.variables
        at = np.flatnonzero(np.repeat(table.any(axis=1), np.diff(variables.start)))
        ours, heard = (
            table.take(variables.neuron[at], 0),
            self._by_source.take(variables.source[at], 0),
        )
        return (
            np.bincount(variables.variable[at], np.einsum("es,es->e", ours, heard), len(variables))
            * 1.0
        )

    @cached_property
    def _by_source(self) -> Array:
        return self.states.T.copy()

    @cached_property
    def _gatherer(self) -> Sparse:
        """From a table of neurons by states to variables: a row of states for each entry."""
        variables = self.variables
        heard = self._by_source.take(variables.source, axis=0)[:, :, None]
        shape = (variables.n * len(self.states), len(variables))
        return sparse.bsr_array((heard, variables.variable, variables.start), shape=shape).T

    @cached_property
    def _cells(self) -> Array | slice:
        """Where each row stands in the table of neurons by states."""
        cells = self.neuron * len(self.states) + self.state
        is_whole = np.array_equal(cells, np.arange(self.variables.n * len(self.states)))
        return slice(None) if is_whole else cells

    @cached_property
    def _flips(self) -> tuple[Array, Array, Array]:
        """The rows in which `own` matters, their variable W_ii, and the change of its input."""
        loop = np.full(self.variables.n, -1)
        loop[self.variables.feedback] = self.variables.loops
        shift = self.own - self.states[self.state, self.neuron]
        rows = np.flatnonzero((shift != 0) & (loop[self.neuron] >= 0))
        return rows, loop[self.neuron[rows]], shift[rows]
