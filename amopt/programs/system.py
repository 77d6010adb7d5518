"""All rows of a program as one operator, those of its limits included."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from amopt.programs.limits.base import NormRows
from amopt.programs.program import Program
from amopt.typedefs import Array


@dataclass(frozen=True, eq=False)
class System:
    """The inequalities, followed by the rows of those limits that have the form `NormRows`."""

    program: Program

    @cached_property
    def extra(self) -> list[NormRows]:
        return [rows for rows in self.program.norm_rows if rows]

    @cached_property
    def neuron(self) -> Array:
        return np.concatenate([self.program.rows.neuron, *(rows.neuron for rows in self.extra)])

    @cached_property
    def part(self) -> Array:
        return self.program.rows.variables.part[self.neuron]

    @cached_property
    def kink(self) -> Array:
        """The values at which the hardware holds zero."""
        variables = self.program.rows.variables
        return -variables.leak / variables.unit

    @cached_property
    def norms(self) -> Array:
        """For each row, an estimate of the ‖matrix‖² that limits a step of its dual."""
        own = self.program.rows.norms[self.program.rows.part]
        more = ((own**0.5 + r.norm**0.5) ** 2 if r.has_fields else r.norm for r in self.extra)
        return np.concatenate([own, *more]).clip(min=1e-12) * (1 + len(self.extra))

    def slack(self, values: Array) -> Array:
        fields = self.program.rows.apply(values)
        own = fields - self.program.row_lower
        if not self.extra:
            return own
        return np.concatenate([own, *(rows.slack(values, fields) for rows in self.extra)])

    def split(self, duals: Array) -> tuple[Array, Array | None]:
        """The duals of the fields, and the price that the limits' duals put on each |value|."""
        first = len(self.program.rows)
        fields, price = duals[:first], None
        for rows in self.extra:
            own, first = duals[first : first + len(rows.neuron)], first + len(rows.neuron)
            fields = fields + own if rows.has_fields else fields
            price = rows.price(own) if price is None else price + rows.price(own)
        return fields, price

    def bounds(self, duals: Array) -> Array:
        """`Program.bounds`, tightened by the limits' duals (Lagrangian relaxation)."""
        program, duals = self.program, duals.clip(min=0)
        fields, price = self.split(duals)
        if price is None:
            return program.bounds(fields)
        pull, kink = program.rows.transposed(fields), self.kink.clip(program.lower, program.upper)
        gains = [
            pull * v - price * abs(v - self.kink) for v in (program.lower, kink, program.upper)
        ]
        lower = np.concatenate([program.row_lower, *(rows.lower for rows in self.extra)])
        gain = np.bincount(program.part, np.max(gains, axis=0), program.parts)
        gain = gain - np.bincount(self.part, duals * lower, program.parts)
        total = np.bincount(program.rows.part, duals[: len(program.rows)], program.parts)
        return np.divide(gain, total, out=np.full(program.parts, np.inf), where=total > 1e-9)
