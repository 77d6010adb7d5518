"""What can be done when no network exists: store fewer patterns, or add connections."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from amopt.core.errors import NoNetwork, undecided
from amopt.core.problem import Problem
from amopt.core.progress import report
from amopt.core.structure import off_diagonal
from amopt.core.types import Array
from amopt.core.words import counted, links, listed
from amopt.programs.quantizer import Quantizer
from amopt.solvers.session import Session
from amopt.synthesis.attain import STORAGE_MARGIN, attain, wanted_margin
from amopt.synthesis.diagnosis import Clashes
from amopt.synthesis.margin import feasible
from amopt.synthesis.result import Draft
from amopt.synthesis.sparsest import thinned
from amopt.synthesis.storage import store

WayOut = Callable[[Problem, Session], tuple[Problem, Draft, str]]


def fewer_patterns(problem: Problem, session: Session) -> tuple[Problem, Draft, str]:
    """The problem with the largest subset of the patterns that can be stored.

    Some pattern of every conflict must go. If the fewest that touch all known conflicts leave
    patterns that can be stored, no subset is larger; otherwise there is a new conflict.
    """
    rows = problem.patterns.distinct
    conflicts: list[Array] = []
    quiet = session.unexplained()

    def attempt(kept: Array) -> Draft | None:
        try:
            return feasible(replace(problem, patterns=problem.patterns[rows[kept]]), quiet)
        except Clashes as failure:
            at = np.flatnonzero(kept)
            conflicts.extend(np.isin(np.arange(len(rows)), at[list(s)]) for s in failure.sets)
        except NoNetwork:
            pass
        return None

    best, draft = np.zeros(len(rows), bool), None
    for k in range(len(rows)):  # first a subset to which no pattern can be added
        report("choosing patterns", k, len(rows))
        if session.budget.deadline.passed:
            break
        if found := attempt(trial := best | (np.arange(len(rows)) == k)):
            best, draft = trial, found
    most = len(rows)
    while draft and best.sum() < most and not session.budget.deadline.passed:
        report(f"choosing patterns: {best.sum()} of at most {most}")
        known, kept = len(conflicts), _avoiding(conflicts, session.budget.deadline.left)
        if kept is None:
            break
        most = kept.sum()
        if most > best.sum() and (found := attempt(kept)):
            best, draft = kept, found
        elif len(conflicts) == known:
            break
    if draft is None:
        feasible(replace(problem, patterns=problem.patterns[:1]), session)  # says why not even one
        raise undecided(session.budget.deadline.passed)
    out = listed(problem.patterns.label(k) for k in rows[~best])
    proof = "no subset is larger" if best.sum() >= most else f"at most {most} could be"
    note = f"{best.sum()} of {counted(len(rows), 'pattern')} are stored ({proof}); left out: {out}"
    return replace(problem, patterns=problem.patterns[rows[best]]), draft, note


def _avoiding(conflicts: list[Array], seconds: float) -> Array | None:
    """The most patterns that hold no whole conflict."""
    from scipy.optimize import LinearConstraint, milp

    if not conflicts:
        return None
    table = np.array(conflicts, float)
    found = milp(
        -np.ones(table.shape[1]),
        constraints=LinearConstraint(table, ub=table.sum(axis=1) - 1),
        integrality=1,
        bounds=(0, 1),
        options={"time_limit": seconds + 1e-3},
    )
    return found.x > 0.5 if found.status == 0 else None


def more_connections(problem: Problem, session: Session) -> tuple[Problem, Draft, str]:
    """The problem with the fewest connections added to its structure."""
    opened = problem.without_structure()
    start = store(opened, session.budget)
    variables = start.rows.variables
    margin = wanted_margin(variables) or Quantizer(variables).margin_step or STORAGE_MARGIN
    point = attain(start, session, margin)[0]
    variables = point.rows.variables
    had = np.column_stack([problem.links.toarray(), np.zeros(variables.n)])
    price = variables.copies * variables.is_link * (variables.summed(had) == 0)
    point, fewest = thinned(point, price, min(margin, point.margin), session)
    network = point.network()
    added = off_diagonal(network.weights != 0) > problem.links
    which = links(zip(*added.nonzero(), strict=True), most=20)
    proof = "no fewer will do" if added.nnz <= fewest else f"at least {max(fewest, 1)} needed"
    note = f"{counted(added.nnz, 'connection')} added ({proof}): {which}"
    return opened.changed(mask=problem.links + added), Draft(network), note


WAYS_OUT: dict[str, WayOut] = {"patterns": fewer_patterns, "connections": more_connections}
