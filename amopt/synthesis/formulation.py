"""A design's program as cvxpy objects, for objectives and constraints of the user's own."""

import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from amopt.errors import InputError, Unknown
from amopt.model.problem import Problem
from amopt.programs import steps
from amopt.programs.blocks import write
from amopt.programs.builder import picker
from amopt.programs.inequalities import Inequalities
from amopt.programs.limits import Custom
from amopt.programs.limits.custom import users_constraints
from amopt.programs.point import ZERO_MARGIN, Point
from amopt.programs.variables import Variables
from amopt.runtime.threads import running
from amopt.solvers.session import Session
from amopt.synthesis.convex.margin import maximize_margin
from amopt.synthesis.design import new_session, verified
from amopt.synthesis.objectives.margin import MarginDesign
from amopt.synthesis.result import Result
from amopt.synthesis.search.limited import raise_margin
from amopt.synthesis.search.member import wanted_margin
from amopt.typedefs import Array

MAX_NEURONS, MAX_TERMS = 4096, 5e7
SLOPPY = 5e-3  # of the bound on the weights: the most by which a solver may miss a limit
NOISE = 1e-7  # of the largest value: what an interior-point solver gives for zero
BOUND_WORK = 2.0  # for the MILPs that bound a discrete model's margin


@dataclass(frozen=True, eq=False, repr=False)
class Formulation:
    """The inequalities and limits of a design, to be put in any cvxpy problem.

    Attributes
    ----------
    weights, bias, spacing
        Affine expressions for the whole network; T and I if it is graded. Forbidden weights are
        zero, and tied ones are one variable. `spacing` is None unless neurons are multilevel.
    margin
        A scalar that is at most the network's margin, and equals it wherever it is maximized.
    named
        The constraints by name: "stored", "lower" and "upper", those that limits add, "min_margin",
        and "constraints 0" and so on for the option of that name.
    """

    weights: Any
    bias: Any
    spacing: Any
    margin: Any
    named: dict[str, Any]
    _rows: Inequalities = field(repr=False)
    _values: Any = field(repr=False)

    @classmethod
    def of(cls, variables: Variables) -> "Formulation":
        spec, n = variables.problem.spec, variables.n
        rows = Inequalities.of(plain := replace(variables.in_plain_units(), joined=True))
        program = steps.with_integrality(steps.largest_margin(rows))
        limits = tuple(limit for limit in program.limits if not isinstance(limit, Custom))
        builder = write(replace(program, limits=limits), np.zeros(1, int))
        matrix, _, row_lower, row_upper, columns = builder.written()
        x, named, first = _columns(columns.integer), dict[str, Any](), 0
        for group in builder.row_groups:
            own, first = slice(first, first + len(group.part)), first + len(group.part)
            if len(group.part):
                left = matrix[own] @ x
                rule = (
                    left == row_upper[own]
                    if np.isfinite(row_upper[own][0])
                    else left >= row_lower[own]
                )
                named[group.name + "'" * sum(name.startswith(group.name) for name in named)] = rule
        bounded = np.setdiff1d(np.arange(builder.width), builder.margins)
        if len(bounded):
            named["lower"] = x[bounded] >= columns.lower[bounded]
            named["upper"] = x[bounded] <= columns.upper[bounded]
        margin, table = x[int(builder.margins[0])], plain.expression(x)
        weights, bias = table[:, :n] + spec.leak * sparse.eye_array(n), table[:, n]
        if spec.min_margin:
            named["min_margin"] = margin >= spec.min_margin
        for k, rule in enumerate(users_constraints(spec.constraints, weights, bias)):
            named[f"constraints {k}"] = rule
        spacing = table[:, n + 1] if spec.neuron_levels else None
        return cls(weights, bias, spacing, margin, named, rows.on(variables), x)

    @property
    def constraints(self) -> list[Any]:
        """All of them. After a solve, each has its `dual_value`, unless the model has integers."""
        return list(self.named.values())

    @cached_property
    def problem(self) -> Any:
        """The cvxpy problem of the largest margin."""
        return cp.Problem(cp.Maximize(self.margin), self.constraints)

    @property
    def duals(self) -> Array:
        """(patterns, neurons): the dual values of "stored", summed over an interval's two ends."""
        if (duals := self.named["stored"].dual_value) is None or self._values.value is None:
            raise InputError(
                "there are no duals: solve a problem, without integers, that holds `constraints`"
            )
        rows, problem = self._rows, self._rows.variables.problem
        table = np.zeros((len(problem.patterns), problem.size))
        np.add.at(table, (problem.task.pattern[rows.state], rows.neuron), duals)
        return table

    @running()
    def result(self) -> Result:
        """The network of the last solve, verified like any design's.

        What the solver missed by its tolerance is mended. `bound` is that of the options alone, so
        it holds whatever the user has added.
        """
        started, problem = time.perf_counter(), self._rows.variables.problem
        session = new_session(problem)
        point = _mended(self._solved(), session)
        brief = session.at_most(BOUND_WORK) if problem.spec.combinatorial else session.unmetered()
        draft = MarginDesign(point, raise_margin(point, brief)[1]).draft()
        return replace(verified(problem, draft, session, started), solver="cvxpy")

    def _solved(self) -> Point:
        if (x := self._values.value) is None:
            raise InputError(
                "the model has no values: solve a problem that holds its constraints, and see that "
                "the status is not infeasible or unbounded"
            )
        variables = self._rows.variables
        raw = x[: len(variables)] / variables.units
        values = np.where(abs(raw) < NOISE * abs(raw).max(initial=0), 0, raw).clip(
            variables.lower, variables.upper
        )
        point = Point(self._rows, values).within_limits().rounded()
        if abs(point.values - raw).max(initial=0) > SLOPPY * max(1, abs(raw).max(initial=0)):
            raise InputError(
                "these values are far outside the model's limits: the problem must hold all of its "
                "constraints, and the solver must finish"
            )
        return point

    def __repr__(self) -> str:
        return f"<Formulation: {self._rows.variables.problem.patterns}; {', '.join(self.named)}>"


def check_size(problem: Problem) -> None:
    terms = (problem.links.nnz + problem.size) * len(problem.patterns)
    if problem.size > MAX_NEURONS or terms > MAX_TERMS:
        raise InputError(
            f"a cvxpy model takes up to {MAX_NEURONS:,} neurons and {MAX_TERMS:,.0f} terms, "
            f"and this one has {problem.size:,} and {terms:,}"
        )


def _columns(is_integer: Array) -> Any:
    """One vector of real and whole variables."""
    if not is_integer.any():
        return cp.Variable(len(is_integer), "x")
    kinds = (np.flatnonzero(is_integer == whole) for whole in (False, True))
    return sum(
        picker(at, len(is_integer)).T @ cp.Variable(len(at), integer=whole)
        for at, whole in zip(kinds, (False, True), strict=True)
    )


def _mended(point: Point, session: Session) -> Point:
    """Moved a hair towards the largest margin on its connections, if it is just short."""
    variables = point.variables
    wanted, margin = wanted_margin(variables), float(point.rows.margins(point.values).min())
    if margin <= ZERO_MARGIN:
        raise Unknown(
            f"these weights do not store the patterns: their margin is "
            f"{margin * variables.unit:.3g}. "
            "Reward the model's margin in the objective, or ask for a positive one"
        )
    if point.reaches(wanted).all() or variables.scaled:
        return point
    real = point.relaxed().on(variables.only((point.values != 0) | ~variables.is_link))
    inside = maximize_margin(real, session.unmetered())[0]
    shares = real.shares(inside, wanted * (1 + ZERO_MARGIN))
    return point.at(real.mixed(inside.values, shares).on(variables).values)
