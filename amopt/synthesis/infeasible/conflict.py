"""Shrinking a proof to a minimal conflict: an irreducible infeasible subsystem (IIS)."""

from dataclasses import dataclass, replace

import numpy as np

from amopt.errors import Unknown
from amopt.model.states import find_rows
from amopt.programs import steps
from amopt.programs.inequalities import Inequalities
from amopt.programs.limits import Tolerance, limits_of
from amopt.programs.point import Point
from amopt.programs.program import Program
from amopt.programs.twins import by_ends, opposite_pairs
from amopt.solvers.session import Session
from amopt.synthesis.result import Refuted
from amopt.synthesis.search.member import find_member
from amopt.synthesis.search.milp import fits_a_milp


@dataclass
class Prover:
    """Asks `find_member` about subsets of rows. `complete` says whether it always got an answer."""

    session: Session
    complete: bool = True

    def refute(self, rows: Inequalities) -> Inequalities | None:
        """Rows that provably fail, in each of their parts; or None."""
        try:
            if len(rows):
                find_member(rows, self.session)
        except Refuted as refuted:
            return refuted.rows.on(rows.variables)
        except Unknown:
            self.complete = False
        return None

    def minimal(self, rows: Inequalities, proof: Inequalities) -> Inequalities:
        """First the patterns, against every neuron of `rows`, and then the neurons."""
        proof = proof.on(rows.variables)
        if (pair := twins(rows)) is not None:
            proof = self.refute(pair) or proof
        proof = self._deletion(rows, smallest_part(proof), "state")
        # A part that can store some patterns can store fewer of them, so one pass is enough.
        others = rows.take(np.isin(rows.state, proof.state) & (rows.part != proof.part[0]))
        while failed := self.refute(others):
            for part in np.unique(failed.part):
                own = others.take((others.part == part) & np.isin(others.state, proof.state))
                if found := self.refute(own):
                    proof = min(proof, self._deletion(rows, found, "state"), key=_size)
            others = others.take(
                np.isin(others.state, proof.state) & ~np.isin(others.part, failed.part)
            )
        return self._deletion(rows.take(np.isin(rows.state, proof.state)), proof, "neuron")

    def _deletion(self, rows: Inequalities, proof: Inequalities, label: str) -> Inequalities:
        """Chinneck's deletion filter on one part's states or neurons, in shrinking blocks."""
        rows = rows.take(rows.part == proof.part[0])
        if label == "state" and _is_circuit(proof):
            return proof
        size = len(items := np.unique(getattr(proof, label)))
        while size > 1 and not self.session.budget.timed_out:
            size = (size + 1) // 2
            for first in range(0, len(items), size):
                now = np.unique(getattr(proof, label))
                rest = np.setdiff1d(now, items[first : first + size])
                if len(rest) < len(now):
                    proof = self.refute(rows.take(np.isin(getattr(rows, label), rest))) or proof
            items = np.unique(getattr(proof, label))
        return proof


def _is_circuit(proof: Inequalities) -> bool:
    """Whether one neuron's failing rows are minimal by their rank (Gleeson and Ryan, 1990).

    If they have just one dependency and it uses them all, any fewer are independent. Weights of
    either sign and any size then meet those.
    """
    variables, spec = proof.variables, proof.variables.problem.spec
    is_limited = (
        spec.min_margin
        or spec.neuron_levels
        or any(limits_of(variables, kind) for kind in (False, True))
    )
    if is_limited or np.ptp(proof.neuron) or len(proof) > proof.lengths[0] + 1:
        return False
    (matrix,), (own,), _ = proof.stacked(np.arange(len(proof))[None])
    is_free = (variables.lower[own] < 0).all() and (variables.upper[own] > 0).all()
    if not is_free or len(np.unique(own)) < len(own):
        return False
    left, sizes, _ = np.linalg.svd(matrix)
    return bool((sizes > 1e-8).sum() == len(proof) - 1 and abs(left[:, -1]).min() > 1e-9)


def limits_conflict(rows: Inequalities, session: Session) -> bool:
    """Whether the limits leave no network, whatever it is to store."""
    variables = rows.variables
    zero = np.zeros(len(variables)).clip(variables.lower, variables.upper)
    todo = Point(rows.take(rows.state < 0), zero).rounded().margins == -np.inf
    first = rows.take(np.unique(rows.part, return_index=True)[1])
    program = Program.over(replace(first, sign=0 * first.sign), "checking the limits")
    program = replace(
        program, limits=tuple(x for x in program.limits if not isinstance(x, Tolerance))
    )
    if variables.problem.spec.combinatorial:
        program, todo = steps.with_integrality(program), todo & fits_a_milp(rows)
    return "infeasible" in session.using("highs").solve(program.within(todo)).stops


def smallest_part(rows: Inequalities) -> Inequalities:
    sizes = np.bincount(rows.part)
    return rows.take(rows.part == np.where(sizes, sizes, len(rows) + 1).argmin())


def twins(rows: Inequalities) -> Inequalities | None:
    """Two rows that are each other's negative: a neuron that cannot tell two patterns apart.

    It is the plainest conflict, so it is preferred to whichever one a solver happens to give.
    """
    states = rows.states.clip(min=0).astype(np.uint8)
    same = find_rows(states, states)[rows.state]
    if (same != rows.state).any():  # plainer still: one state that must lead to two
        order = np.lexsort((*by_ends(rows), same, rows.neuron))
        cell = (rows.neuron * len(rows.states) + same)[order]
        for k in np.flatnonzero((np.diff(cell) == 0) & (np.diff(rows.sign[order]) > 0))[:1]:
            return rows.take(np.sort(order[k : k + 2]))
    pairs = opposite_pairs(rows)
    return rows.take(np.sort(pairs[0])) if len(pairs) else None


def _size(rows: Inequalities) -> tuple[int, int]:
    return len(np.unique(rows.state)), len(np.unique(rows.neuron))
