"""Structure as a choice of variables: a forbidden weight has none, and tied weights share one."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from amopt.model.network import Network
from amopt.model.problem import Problem
from amopt.model.ranges import Scale, no_value, scales
from amopt.programs.arrays import compact, least
from amopt.typedefs import Array, Matrix, Sparse

# A neuron that uses only its two outer levels does best with no spacing. This share of the bound
# on the weights costs it next to nothing, and is still far more than a field's rounding error.
LEAST_SPACING = 1e-7
CHUNK = 2**20  # entries whose ranges are looked up at a time


@dataclass(frozen=True, eq=False)
class Variables:
    """The map from the entries of [W | b] to variables.

    Attributes
    ----------
    neuron, source, variable
        For each entry, row by row: its row, its column and its variable. Column n is the bias, and
        multilevel neurons have their spacing in one more.
    lower, upper
        The variables' bounds.
    unit
        What a value of 1 stands for. Solvers' tolerances are absolute, so bounds are kept near 1.
    spacing_unit
        How many `unit`s that is for a spacing, which is about as large as a whole field.
    joined
        Whether to treat the whole network as one part.
    is_support
        Whether these are connections that a design has chosen, so that all of them exist.
    """

    problem: Problem
    neuron: Array
    source: Array
    variable: Array
    lower: Array
    upper: Array
    unit: float
    spacing_unit: float = 1.0
    joined: bool = False
    is_support: bool = False

    @classmethod
    def of(cls, problem: Problem) -> "Variables":
        """Every weight that the problem allows, with the diagonal unless it is forbidden."""
        spec, n = problem.spec, problem.size
        # A graded hidden neuron has T_ii = 0, which makes its W_ii a variable that is stuck at −1.
        loops = np.where(np.arange(n) < problem.patterns.n, spec.allows_feedback, spec.graded)
        diagonal = sparse.diags_array(loops, dtype=bool)
        bias = sparse.csr_array(np.full((n, 1), spec.bias_bound > 0))
        spacing = sparse.csr_array(np.ones((n, int(bool(spec.neuron_levels))), bool))
        entries = sparse.hstack([problem.links + diagonal, bias, spacing], format="csr")
        entries.eliminate_zeros()
        entries.sort_indices()
        # A dense network has tens of millions of entries, so their arrays are kept few and narrow.
        neuron = np.repeat(np.arange(n, dtype=np.int32), np.diff(entries.indptr))
        source, longest = entries.indices, max(np.diff(entries.indptr).max(), 1)
        lower, upper = problem.weight_range(neuron, np.minimum(source, n - 1))
        lower[source == n], upper[source == n] = -spec.bias_bound, spec.bias_bound
        if spec.neuron_levels:
            lower[source > n] = LEAST_SPACING * spec.weight_bound / longest**0.5
            upper[source > n] = _widest_spacing(problem, longest) / longest**0.5
        if (keys := _ties(problem, neuron, source)) is None:
            variable: Array = np.arange(len(source), dtype=np.int32)
        else:
            variable = np.unique(keys, return_inverse=True)[1]
            size = variable.max(initial=-1) + 1
            lower, upper = -least(-lower, variable, size), least(upper, variable, size)

        unit = min(spec.weight_bound, spec.l1_budget or np.inf)
        draft = cls(problem, neuron, source, variable, lower, upper, unit, float(longest**0.5))
        stuck = draft.is_hidden_loop.copy()
        if spec.fixed is not None:
            stuck |= draft._marked((source < n) & np.isfinite(spec.fixed[neuron, source % n]))
        for kind, scale in draft.scaled:
            kind = kind & ~stuck
            lower[kind], upper[kind] = scale.above(lower[kind]), scale.below(upper[kind])
        for entry in np.flatnonzero((lower > upper)[variable])[:1]:
            raise no_value(neuron[entry], source[entry])
        lower, upper = (compact((bound - draft.leak) / unit) for bound in (lower, upper))
        return replace(draft, lower=lower, upper=upper).only((lower != 0) | (upper != 0))

    def __len__(self) -> int:
        return len(self.lower)

    @property
    def n(self) -> int:
        return self.problem.size

    @property
    def width(self) -> int:
        """The number of columns."""
        return self.n + 1 + bool(self.problem.spec.neuron_levels)

    @cached_property
    def spacings(self) -> Array:
        """Each neuron's variable s_i; empty for two-state neurons."""
        return self.variable[self.source > self.n]

    @cached_property
    def start(self) -> Array:
        """Neuron i owns the entries from start[i] to start[i + 1]."""
        return np.searchsorted(self.neuron, np.arange(self.n + 1))

    @cached_property
    def copies(self) -> Array:
        """How many entries each variable stands for."""
        if self.is_plain:
            return np.broadcast_to(1, len(self))
        return np.bincount(self.variable, minlength=len(self))

    @cached_property
    def is_plain(self) -> bool:
        """Whether the variables are simply the entries, in their order."""
        return len(self) == len(self.variable) and bool(
            (self.variable[1:] > self.variable[:-1]).all()
        )

    @cached_property
    def owner(self) -> Array:
        """For each variable, a neuron that it belongs to."""
        if self.is_plain:
            return self.neuron
        owner = np.zeros(len(self), int)
        owner[self.variable] = self.neuron
        return owner

    @cached_property
    def feedback(self) -> Array:
        """The neurons that may have self-feedback."""
        return self.neuron[self.source == self.neuron]

    @cached_property
    def loops(self) -> Array:
        """Their variables W_ii."""
        return self.variable[self.source == self.neuron]

    @cached_property
    def is_link(self) -> Array:
        """Which variables are weights from one neuron to another."""
        return self._marked((self.source != self.neuron) & (self.source < self.n))

    @cached_property
    def is_loop(self) -> Array:
        return self._marked(self.source == self.neuron)

    @property
    def may_be_zero(self) -> Array:
        return (self.lower <= 0) & (self.upper >= 0)

    @property
    def widest(self) -> Array:
        """The largest size that each variable's bounds allow."""
        return np.maximum(self.upper, -self.lower)

    @cached_property
    def is_hidden_loop(self) -> Array:
        return self._marked(self.problem.is_hidden_loop(self.neuron, self.source))

    @cached_property
    def hears(self) -> Sparse:
        """(neurons, variables): how many of a neuron's links each variable stands for."""
        ones = self.is_link[self.variable].astype(float)
        hears = sparse.csr_array((ones, (self.neuron, self.variable)), shape=(self.n, len(self)))
        hears.eliminate_zeros()
        return hears

    @cached_property
    def leak(self) -> Array:
        """What the hardware holds beyond each variable: T_ii = W_ii + 1."""
        return compact(self.problem.spec.leak * self.is_loop)

    @cached_property
    def scaled(self) -> list[tuple[Array, Scale]]:
        """Masks of the variables that are not free to be any real number, each with its scale."""
        kinds = self.is_link, self.is_loop, self._marked(self.source == self.n)
        pairs = zip(kinds, scales(self.problem.spec), strict=True)
        return [(kind, scale) for kind, scale in pairs if scale]

    def held(self, values: Array) -> Array:
        """Values as the hardware holds them."""
        return values * self.unit + self.leak

    def _marked(self, entries: Array) -> Array:
        if self.is_plain:
            return entries
        marked = np.zeros(len(self), bool)
        marked[self.variable[entries]] = True
        return marked

    @cached_property
    def part(self) -> Array:
        """For each neuron, the number of its independent part: parts share no variable."""
        if self.joined or self.problem.spec.constraints:
            return np.zeros(self.n, int)
        if len(self) == len(self.variable):
            return np.arange(self.n)
        from scipy.sparse.csgraph import connected_components

        ties = (np.ones(len(self.neuron), bool), (self.neuron, self.owner[self.variable]))
        return connected_components(sparse.csr_array(ties, (self.n, self.n)), directed=False)[1]

    @cached_property
    def part_of(self) -> Array:
        """For each variable, its independent part."""
        return self.owner if self.parts == self.n else self.part[self.owner]

    @property
    def parts(self) -> int:
        return int(self.part.max()) + 1

    def only(self, kept: Array) -> "Variables":
        """These variables without those that the mask `kept` leaves out."""
        if kept.all():
            return self
        entries = kept if self.is_plain else kept[self.variable]
        return replace(
            self,
            neuron=self.neuron[entries],
            source=self.source[entries],
            variable=(np.cumsum(kept, dtype=self.variable.dtype) - 1)[self.variable[entries]],
            lower=compact(self.lower[kept]),
            upper=compact(self.upper[kept]),
        )

    def outside(self, links: Sparse) -> Array:
        """A mask of the links that another structure has no room for."""
        inside = links[self.neuron, self.source % self.n] if len(self) else np.zeros(0)
        return self.is_link & (self.means(inside) == 0)

    @property
    def units(self) -> Array:
        """What a value of 1 stands for in each variable."""
        units = np.full(len(self), self.unit)
        units[self.spacings] *= self.spacing_unit
        return units

    def expression(self, x: Any) -> Any:
        """[W | b] itself, for a cvxpy vector that starts with these variables."""
        where = (self.neuron * self.width + self.source, self.variable)
        shape = (self.n * self.width, x.size)
        spread = sparse.csr_array((self.units[self.variable], where), shape=shape)
        return (spread @ x).reshape((self.n, self.width), order="C")

    def in_plain_units(self) -> "Variables":
        """With values that are the weights, biases and spacings themselves."""
        lower, upper = self.lower * self.units, self.upper * self.units
        return replace(self, lower=lower, upper=upper, unit=1.0, spacing_unit=1.0)

    def untied(self) -> "Variables":
        """A relaxation in which every entry has a variable of its own."""
        lower, upper = self.lower[self.variable], self.upper[self.variable]
        return replace(self, variable=np.arange(len(self.variable)), lower=lower, upper=upper)

    def with_feedback(self, neurons: Array) -> "Variables":
        """These variables, with self-feedback only on those neurons and on any tied to them."""
        wanted = self._marked((self.source == self.neuron) & np.isin(self.neuron, neurons))
        return self.only(wanted | ~self.is_loop | self.is_hidden_loop)

    def matrix(self, values: Array) -> Sparse:
        """[W | b], in `unit`s."""
        matrix = copy(self._pattern)  # far cheaper than checking the same indices again
        matrix.data = values.take(self.variable)
        return matrix

    @cached_property
    def _pattern(self) -> Sparse:
        entries = (np.zeros(len(self.source)), self.source, self.start)
        return sparse.csr_array(entries, shape=(self.n, self.width))

    def dense(self, values: Array) -> Array:
        """[W | b] in `unit`s, as an array."""
        if not self.is_plain:
            return np.append(values, values.dtype.type(0)).take(self.slots)
        table = np.zeros(self.present.shape, values.dtype)
        table[self.present] = values
        return table

    def summed(self, table: Array) -> Array:
        """The transpose of `dense`: for each variable, the sum of its entries in a table."""
        if self.is_plain:
            return table[self.present]
        return np.bincount(self.slots.ravel(), table.ravel(), len(self) + 1)[:-1]

    @cached_property
    def present(self) -> Array:
        """A mask of the entries of [W | b] that exist."""
        present = np.zeros((self.n, self.width), bool)
        present[self.neuron, self.source] = True
        return present

    def means(self, entries: Array) -> Array:
        """For each variable, the mean of a number that each of its entries has."""
        if self.is_plain:
            return entries.astype(float)
        return np.bincount(self.variable, entries, len(self)) / self.copies

    def nearest(self, table: Matrix) -> Array:
        """The values whose [W | b] is nearest to a table, whatever their bounds."""
        return self.means(table[self.neuron, self.source]) if len(self) else np.zeros(0)

    def values_of(self, network: Network) -> Array:
        """The values within the bounds that are nearest to a network's."""
        more = [network.spacing / self.spacing_unit] if network.neuron_levels else []
        table = sparse.hstack([sparse.csr_array(network.linear), np.c_[network.bias, *more]], "csr")
        return (self.nearest(table) / self.unit).clip(self.lower, self.upper)

    def inputs(self, on: Array) -> Array:
        """States in the network's coding, each followed by 1 for the bias and 0 for a spacing."""
        off = 0.0 if self.problem.patterns.states == "binary" else -1.0
        return np.hstack([np.where(on, on, off), np.eye(1, self.width - self.n).repeat(len(on), 0)])

    @cached_property
    def slots(self) -> Array:
        """[W | b] as a table of variables. Absent weights point one past the last variable."""
        slots = np.full((self.n, self.width), len(self), self.variable.dtype)
        slots[self.neuron, self.source] = self.variable
        return slots

    def network(self, values: Array, exact: bool = False) -> Network:
        """The network for these values. Its bounds hold exactly, and with `exact` its scales."""
        spec, held = self.problem.spec, self.held(values)
        for kind, scale in self.scaled if exact else ():
            near = kind & (abs(scale.nearest(held) - held) < 1e-9 * self.unit)
            held[near] = scale.nearest(held[near])
        spacing = (self.spacing_unit * held[self.spacings]).clip(
            min=LEAST_SPACING * spec.weight_bound
        )
        entries, n = held if self.is_plain else held[self.variable], self.n
        for first in range(0, len(entries), CHUNK):
            own, rows, columns = (
                array[first : first + CHUNK] for array in (entries, self.neuron, self.source)
            )
            is_weight = columns < n
            own[is_weight] = own[is_weight].clip(
                *self.problem.weight_range(rows[is_weight], columns[is_weight])
            )
        is_bias, plain = self.source == n, ~np.isin(np.arange(n), self.feedback)
        bias = np.bincount(self.neuron[is_bias], entries[is_bias], n).clip(
            -spec.bias_bound, spec.bias_bound
        )
        table = sparse.csr_array(
            (entries, self.source, self.start.astype(self.source.dtype)), (n, self.width)
        )
        if 4 * table.nnz > n * n:
            weights = table.toarray()[:, :n]
            weights[plain, plain] = spec.leak
        else:
            weights = table[:, :n] + sparse.diags_array(spec.leak * plain)
        return self.problem.network(weights, bias, spacing if spec.neuron_levels else None)


def _widest_spacing(problem: Problem, terms: int) -> Array:
    """For each neuron, a bound that never limits the margin. Duals prove only within bounds."""
    spec, patterns = problem.spec, problem.patterns
    reach = terms * patterns.top * spec.weight_bound + spec.bias_bound  # of any field
    highest = np.pad(patterns.next_states.max(axis=0), (0, spec.hidden_count))
    return reach / (highest - 0.5).clip(min=0.25)


def _ties(problem: Problem, neuron: Array, source: Array) -> Array | None:
    """Equal numbers for the entries that share a variable, or None if none do."""
    spec, n = problem.spec, problem.size
    if not (spec.symmetric or spec.template or spec.shared_bias):
        return None

    keys = np.where(source > n, -1 - n - neuron, problem.tie_keys(neuron, source))
    return np.where(source == n, -1 if spec.shared_bias else -1 - neuron, keys)
