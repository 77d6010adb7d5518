"""Mehrotra's interior-point method, for programs with many rows over a few dense columns.

There may also be many short columns, as a template has: every row holds its few weights, and one
bias among thousands. The normal equations shrink to the dense columns (a Schur complement), and
BLAS forms them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from amopt.runtime.budget import Budget, product_work, spend
from amopt.typedefs import Array, Sparse

STEPS, TOLERANCE, GOOD_ENOUGH = 100, 1e-11, 1e-8  # the last two are relative residuals
REGULARIZATION = 1e-14
TO_THE_EDGE = 0.995  # the share of the way to the nearest bound that a step may go


class Iterate(NamedTuple):
    """Values; and the gaps of rows, shortfalls, lower bounds and upper ones, each with its dual."""

    x: Array
    gaps: Array
    duals: Array

    def moved(self, step: "Iterate", share: float, is_linear: bool) -> "Iterate":
        """That share of the longest step that keeps gaps and duals positive, or of the whole."""
        pairs = zip(self[1:], step[1:], strict=True)
        primal, dual = (share / max(1, -(change / now).min()) for now, change in pairs)
        if not is_linear:  # curvature ties the two sides together
            primal = dual = min(primal, dual)
        return Iterate(
            self.x + primal * step.x, self.gaps + primal * step.gaps, self.duals + dual * step.duals
        )


@dataclass(frozen=True, eq=False)
class Tall:
    """minimise cost·x + ½ curvature·x² + price·shortfall, with [dense | short] x + shortfall ≥ b.

    Rows with an infinite price have no shortfall. The bounds must be finite, and apart.
    """

    dense: Array
    short: Sparse | None
    row_lower: Array
    price: Array
    lower: Array
    upper: Array
    cost: Array
    curvature: Array

    def solve(self, budget: Budget) -> tuple[Array, Array, bool]:
        """The best values and duals that it reaches, and whether they are optimal."""
        now, is_linear = self._start(), not self.curvature.any()
        best, least = now, np.inf
        for _ in range(STEPS):
            spend(
                4e-4
                + product_work(self.dense.size * self.dense.shape[1] / 2)
                + 6e-9 * self.dense.size
                + 1e-7 * len(now.gaps)
            )
            *residuals, error = self._residuals(now)
            best, least = (now, error) if error < least else (best, least)
            if error <= TOLERANCE or (least < 1e-6 and error > 10 * least) or budget.timed_out:
                break
            products = now.gaps * now.duals
            try:
                newton = self._newton(now, *residuals)
                ahead = now.moved(step := newton(-products), 1, is_linear)
                centring = min(ahead.gaps @ ahead.duals / products.sum(), 1) ** 3
                step = newton(centring * products.mean() - products - step.gaps * step.duals)
            except (np.linalg.LinAlgError, RuntimeError):  # the latter is SuperLU's
                break
            now = now.moved(step, TO_THE_EDGE, is_linear)
        return best.x, best.duals[: len(self.price)], least <= GOOD_ENOUGH

    def _start(self) -> Iterate:
        """Near zero, with gaps about as large as the rows, and all products equal."""
        x = np.clip(0, 0.9 * self.lower + 0.1 * self.upper, 0.1 * self.lower + 0.9 * self.upper)
        rows = self._apply(x) - self.row_lower
        size = 1 + abs(rows).mean() + abs(self.dense).sum(axis=1).mean() / 10
        slack = rows.clip(min=0) + size
        gaps = np.concatenate([slack, (slack - rows)[self._soft], x - self.lower, self.upper - x])
        pull = abs(self.cost).max() + self.curvature.max() + self.price[self._soft].sum()
        duals = size * pull / len(rows) / gaps
        duals[self._soft] = duals[self._kinds[1]] = self.price[self._soft] / 2
        return Iterate(x, gaps, duals)

    def _residuals(self, now: Iterate) -> tuple[Array, Array, float]:
        (slack, shortfall, _, _), (y, _, z, u), x = (
            self._split(now.gaps),
            self._split(now.duals),
            now.x,
        )
        primal = self._apply(x) - slack - self.row_lower
        primal[self._soft] += shortfall
        dual = self.cost + self.curvature * x - self._transposed(y) - z + u
        cost = self.cost @ x + self.curvature @ x**2 / 2 + self.price[self._soft] @ shortfall
        errors = (
            abs(primal).max(),
            abs(dual).max() / (1 + y.sum()),
            now.gaps @ now.duals / (1 + abs(cost)),
        )
        return primal, dual, float(max(errors))

    def _newton(self, now: Iterate, primal: Array, dual: Array) -> Callable[[Array], Iterate]:
        """From the wanted change of each gap times its dual, to Newton's step."""
        (slack, shortfall, above, below), (y, w, z, u) = (
            self._split(now.gaps),
            self._split(now.duals),
        )
        soft, give = self._soft, slack / y
        give[soft] += shortfall / w
        inverse = self._inverse(1 / give, self.curvature + z / above + u / below)

        def step(wanted: Array) -> Iterate:
            of_rows, of_shortfalls, of_lower, of_upper = self._split(wanted)
            right = of_rows / y - primal
            right[soft] -= of_shortfalls / w
            dx = inverse(
                self._transposed(right / give) - dual + of_lower / above - of_upper / below
            )
            dy = (right - self._apply(dx)) / give
            gaps = (of_rows - slack * dy) / y, (of_shortfalls + shortfall * dy[soft]) / w, dx, -dx
            duals = dy, -dy[soft], (of_lower - z * dx) / above, (of_upper + u * dx) / below
            return Iterate(dx, np.concatenate(gaps), np.concatenate(duals))

        return step

    def _inverse(self, weights: Array, diagonal: Array) -> Callable[[Array], Array]:
        """Of Aᵀ diag(weights) A + diag(diagonal)."""
        k, scale = self.dense.shape[1], np.sqrt(weights)[:, None]
        root = self.dense * scale
        schur = root.T @ root + np.diag(diagonal[:k])
        if self.short is None:
            return lambda right: np.linalg.solve(schur, right)
        from scipy.sparse.linalg import splu

        short = sparse.csr_array(self.short * scale)
        block = short.T @ short  # a neuron's bias and spacing may come to act as one column
        block += sparse.diags_array(diagonal[k:] + REGULARIZATION * block.diagonal())
        own = splu(sparse.csc_array(block), "NATURAL").solve
        across = short.T @ root
        through = own(across)
        schur -= across.T @ through

        def solve(right: Array) -> Array:
            first = np.linalg.solve(schur, right[:k] - right[k:] @ through)
            return np.append(first, own(right[k:]) - through @ first)

        return solve

    def _apply(self, x: Array) -> Array:
        k = self.dense.shape[1]
        return self.dense @ x[:k] + (0 if self.short is None else self.short @ x[k:])

    def _transposed(self, y: Array) -> Array:
        return y @ self.dense if self.short is None else np.append(y @ self.dense, y @ self.short)

    def _split(self, vector: Array) -> list[Array]:
        return [vector[kind] for kind in self._kinds]

    @cached_property
    def _soft(self) -> Array:
        return np.flatnonzero(np.isfinite(self.price))

    @cached_property
    def _kinds(self) -> list[slice]:
        ends = np.cumsum([0, len(self.price), len(self._soft), len(self.cost), len(self.cost)])
        return [slice(*pair) for pair in pairwise(ends)]
