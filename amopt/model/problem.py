"""Patterns and a spec, checked against each other."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy import sparse

from amopt.errors import InputError
from amopt.model.network import Network
from amopt.model.patterns import Patterns
from amopt.model.ranges import BOUNDS, TABLES, demanded, scales, settled_table, weight_range
from amopt.model.spec import Spec
from amopt.model.structure import (
    grid_mask,
    group_mask,
    off_diagonal,
    template_keys,
    tiles,
    with_hidden,
)
from amopt.model.task import Task
from amopt.typedefs import Array, Matrix, Shape, Sparse

MAX_CONNECTIONS = 2**25  # beyond this, the programs' own arrays pass 4 GB
USUAL_TERMS, LONGEST = 1e7, 5.5  # what a search trains in its usual time, and the most of those
MAX_ROWS, MAX_TERMS = 2**24, 2**35


@dataclass(frozen=True, eq=False)
class Problem:
    """What to store, and under which limits.

    Attributes
    ----------
    patterns
        In the coding of the network.
    links
        The connections that every structure allows, without the diagonal.
    one_way
        The connections that symmetry dropped, because their reverse is not allowed.
    encoder
        With hidden neurons: a network whose weights give each pattern its code.
    """

    patterns: Patterns
    spec: Spec
    links: Sparse
    one_way: Sparse
    encoder: Network | None = None

    @classmethod
    def of(cls, patterns: Any, spec: Spec) -> "Problem":
        patterns = Patterns.of(patterns, spec.neuron_levels).fitted(spec)
        given = {name: getattr(spec, name) for name in TABLES if getattr(spec, name) is not None}
        n, hidden = patterns.n, spec.hidden_count
        _check_size(2 * n * hidden)
        tables = {name: settled_table(table, name, n, hidden) for name, table in given.items()}
        spec = spec.model_copy(update=tables | {"neuron_levels": patterns.neuron_levels})
        if spec.tile:
            overlap = 1 if spec.overlap is None else spec.overlap
            groups = tiles(_grid(patterns, "tile"), spec.tile, overlap)
            spec = spec.model_copy(update={"group": groups, "tile": None, "overlap": None})
        allowed = _allowed(patterns, spec)
        rows, terms = (n + hidden) * len(patterns), allowed.nnz * len(patterns)
        if terms > MAX_TERMS or rows > MAX_ROWS:
            raise InputError(
                f"these patterns make {rows:,} inequalities with {terms:,} terms, "
                f"and a design takes up to {MAX_ROWS:,} and {MAX_TERMS:,}"
            )
        links = allowed.multiply(allowed.T).tocsr() if spec.symmetric else allowed
        for i, j in zip(*demanded(spec, n), strict=True):
            if not (spec.allows_feedback and i < n if i == j else links[i, j]):
                raise InputError(
                    f"`fixed`, `lower` or `upper` asks for the weight in row {i}, column {j}, "
                    "which the structure forbids"
                )
        return cls(patterns, spec, links, allowed > links)

    @property
    def grid(self) -> Shape:
        return _grid(self.patterns, "grid_radius")

    @property
    def size(self) -> int:
        """The number of neurons, hidden ones included."""
        return self.patterns.n + self.spec.hidden_count

    @cached_property
    def task(self) -> Task:
        return Task.of(self.encoder.with_codes(self.patterns) if self.encoder else self.patterns)

    def seconds(self, for_a_search: float) -> float | None:
        """The time limit. By default, large hidden layers get longer."""
        terms = len(self.patterns) * self.patterns.n * self.spec.hidden_count
        return self.spec.seconds(for_a_search * float(np.clip(terms / USUAL_TERMS, 1, LONGEST)))

    def weight_range(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        """Of these entries of `weights`, were they allowed. No hidden neuron hears itself."""
        lower, upper = weight_range(self.spec, rows, columns)
        is_own = self.is_hidden_loop(rows, columns)
        lower[is_own] = upper[is_own] = 0
        return lower, upper

    def is_hidden_loop(self, rows: Array, columns: Array) -> Array:
        return np.asarray((rows == columns) & (rows >= self.patterns.n))

    def tie_keys(self, rows: Array, columns: Array) -> Array:
        """Equal numbers for the weights that symmetry or a template makes equal."""

        def keys(rows: Array, columns: Array) -> Array:
            own, n = rows.astype(int) * self.size + columns, self.patterns.n
            if not self.spec.template:
                return own
            shared = template_keys(self.grid, rows, columns, self.spec.wrap)
            return np.where(np.maximum(rows, columns) < n, shared, 4 * n + own)

        own = keys(rows, columns)
        return np.minimum(own, keys(columns, rows)) if self.spec.symmetric else own

    @cached_property
    def live_links(self) -> Sparse:
        """The links whose weight can be something else than zero."""
        if not any(map(self.spec.given, ("signs", *BOUNDS))):
            return self.links
        rows, columns = self.links.nonzero()
        lower, upper = weight_range(self.spec, rows, columns)
        if scale := scales(self.spec)[0]:
            free = lower < upper
            lower[free], upper[free] = scale.above(lower[free]), scale.below(upper[free])
        keys = self.tie_keys(rows, columns)
        dead = np.isin(keys, keys[lower >= 0]) & np.isin(keys, keys[upper <= 0])
        return off_diagonal(sparse.csr_array((~dead, (rows, columns)), self.links.shape))

    def without_structure(self) -> "Problem":
        """With every connection allowed. A template stays, so it keeps a grid."""
        radius = max(self.grid) if self.spec.template else None
        return self.changed(
            mask=None, group=(), grid_radius=radius, wrap=self.spec.wrap and bool(radius)
        )

    def changed(self, **options: Any) -> "Problem":
        """The same patterns under other options."""
        changed = Problem.of(self.patterns, self.spec.model_copy(update=options))
        return replace(changed, encoder=self.encoder) if changed.size == self.size else changed

    def with_hidden(self, count: int) -> "Problem":
        """With another number of hidden neurons. The tables keep as much as still applies."""
        n, spec = self.patterns.n, self.spec
        if (spec.hidden or 0) == count:
            return self
        kept = n + count if n + count <= self.size else n
        tables = {name: getattr(spec, name)[:kept, :kept] for name in TABLES if spec.given(name)}
        return self.changed(**tables, hidden=count or None, layered=spec.layered and count > 0)

    def with_codes_of(self, network: Network) -> "Problem":
        """With a design's hidden neurons, if it has any."""
        return (
            replace(self.with_hidden(network.hidden), encoder=network) if self.spec.hidden else self
        )

    def with_patterns(self, patterns: Patterns) -> "Problem":
        """Other patterns of the same size and coding."""
        return replace(self, patterns=patterns)

    def network(self, weights: Matrix, bias: Array, spacing: Array | None = None) -> Network:
        """The network of this problem's kind that has these weights (T, if it is graded)."""
        spec = self.spec
        kind: dict[str, Any] = {"tie": spec.tie, "hidden": spec.hidden_count, "spec": spec}
        return Network(weights, bias, self.patterns, spec.dynamics, spacing=spacing, **kind)


def _allowed(patterns: Patterns, spec: Spec) -> Sparse:
    n = patterns.n
    masks = [sparse.csr_array((n, n), dtype=bool)] * spec.layered
    if spec.grid_radius is not None:
        shape = _grid(patterns, "grid_radius")
        rows, columns = (min(side, 2 * spec.grid_radius + 1) for side in shape)
        _check_size(n * rows * columns)
        masks.append(grid_mask(shape, spec.grid_radius, spec.wrap))
    if spec.group:
        _check_size(sum(len(group) ** 2 for group in spec.group))
        masks.append(group_mask(spec.group, n))
    if spec.mask is not None:
        masks.append(spec.mask[:n, :n])
    if not masks:
        _check_size(n * n)
        masks.append(sparse.csr_array(np.ones((n, n), bool)))
    allowed = with_hidden(reduce(lambda a, b: a.multiply(b), masks), spec.hidden_count)
    return off_diagonal(allowed if spec.mask is None else allowed.multiply(spec.mask))


def _grid(patterns: Patterns, option: str) -> Shape:
    if not patterns.shape:
        raise InputError(f"`{option}` needs the patterns' rows and columns: give `shape`")
    return patterns.shape


def _check_size(connections: int) -> None:
    if connections > MAX_CONNECTIONS:
        raise InputError(
            f"this structure has about {connections:,} connections, and the limit is "
            f"{MAX_CONNECTIONS:,}; choose a sparser one with `grid_radius`, `mask` or `group`"
        )
