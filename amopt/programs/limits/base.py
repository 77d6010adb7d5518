"""What a limit offers to programs, searches and conflicts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from amopt.model.spec import Spec
from amopt.programs.builder import Builder
from amopt.programs.inequalities import Inequalities
from amopt.programs.variables import Variables
from amopt.typedefs import Array

Relaxation = tuple[str, Any, str]  # an option, a looser value for it, and that advice in words


class NormRows(NamedTuple):
    """Convex rows  A v − B |v| ≥ lower  with B ≥ 0, as operators for first-order methods.

    Attributes
    ----------
    neuron
        For each row, the neuron that it concerns.
    has_fields
        Whether A is the matrix of the inequalities, row for row. Otherwise it is zero.
    loss, price
        v ↦ B |v|, and the transpose of B.
    norm
        For each row, a bound on the ‖B‖² of its part.
    """

    neuron: Array
    has_fields: bool
    lower: Array
    loss: Callable[[Array], Array]
    price: Callable[[Array], Array]
    norm: Array

    def slack(self, values: Array, fields: Array) -> Array:
        return (fields if self.has_fields else 0.0) - self.loss(values) - self.lower


@dataclass(frozen=True, eq=False)
class Limit(ABC):
    """`options` are those that ask for it, and by which a conflict names it."""

    variables: Variables

    options: ClassVar[tuple[str, ...]]
    discrete: ClassVar[bool] = False

    @property
    def spec(self) -> Spec:
        return self.variables.problem.spec

    @abstractmethod
    def write(self, builder: Builder) -> None:
        """Add its rows and columns to explicit matrices."""

    @abstractmethod
    def violated(self, rows: Inequalities, values: Array) -> Array:
        """The independent parts in which these values break it."""

    def norm_rows(self, rows: Inequalities) -> NormRows | None:
        """Its rows as operators, if they have that form."""
        return None

    def project(self, values: Array) -> Array:
        """Nearby values that keep it, if there is a cheap way to them. They may lose margin."""
        return values

    @classmethod
    def relaxations(cls, spec: Spec) -> Iterator[Relaxation]:
        yield from ((name, None, f"relax `{name}`") for name in cls.options if spec.given(name))
