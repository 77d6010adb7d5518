"""`tolerance`: storage survives when each weight is off by an amount, or by a share of itself."""

from dataclasses import dataclass, replace

import numpy as np

from amopt.programs.builder import Builder, Terms
from amopt.programs.inequalities import Inequalities
from amopt.programs.limits.base import Limit, NormRows
from amopt.typedefs import Array

SAFETY = 1e-5  # the margin that is left under a tolerance, so that solvers' errors cannot take it


@dataclass(frozen=True, eq=False)
class Tolerance(Limit):
    """The robust counterpart of each inequality under interval uncertainty (Soyster, 1973).

    With `spent`, the error comes out of the margin, so that duals can prove it out of reach.
    """

    spent: bool = False

    options = ("tolerance",)

    @property
    def amount(self) -> float:
        return self.spec.allowed_error[0] / self.variables.unit

    @property
    def share(self) -> float:
        return self.spec.allowed_error[1]

    def write(self, builder: Builder) -> None:
        hard = np.isinf(builder.program.price)
        rows = builder.program.rows.take(hard)
        heard = rows.input_sizes.matrix()[:, builder.variables]
        loss: Terms = [(builder.sizes, -self.share * heard)] if self.share else []
        if self.amount and self._optional.any() and builder.program.is_discrete:
            loss.append((builder.used, -self.amount * heard * self._optional[builder.variables]))
        if self.spent:
            builder.terms += loss
            builder.add_constants(self._certain_loss(rows))
        else:
            terms = [(builder.values, builder.matrix[hard]), *loss]
            builder.add_rows("tolerance", rows.part, terms, self._certain_loss(rows) + SAFETY)

    def violated(self, rows: Inequalities, values: Array) -> Array:
        slack = self.norm_rows(rows).slack(values, rows.apply(values))
        return rows.part[slack < -0.99 * SAFETY]

    def norm_rows(self, rows: Inequalities) -> NormRows:
        heard, leak = rows.input_sizes, self.variables.leak / self.variables.unit

        def loss(values: Array) -> Array:
            used = self._optional & (values != 0)
            return heard.apply(self.share * abs(values + leak) + self.amount * used)

        def price(duals: Array) -> Array:
            return self.share * heard.transposed(duals)

        norm = (
            self.share**2 * rows.lengths * len(rows.states) * self.variables.copies.max(initial=1)
        )
        norm *= self.variables.problem.patterns.top**2
        return NormRows(rows.neuron, True, self._certain_loss(rows) + SAFETY, loss, price, norm)

    def spending(self) -> "Tolerance":
        return replace(self, spent=True)

    @property
    def _optional(self) -> Array:
        """The weights that have no error when they are zero, since the design leaves them out."""
        chooses = self.spec.chooses_connections and not self.variables.is_support
        return (self.variables.leak == 0) & chooses

    def _certain_loss(self, rows: Inequalities) -> Array:
        """What the errors take whatever the values are. A T_ii = 1 has one, and no variable."""
        plain = ~np.isin(rows.neuron, self.variables.feedback)
        own = self.spec.leak * plain * (self.share / self.variables.unit + self.amount)
        return own + (rows.input_sizes.apply(self.amount * ~self._optional) if self.amount else 0)
