"""What can be done when no network exists: store fewer patterns, or add connections."""

from collections.abc import Callable

import numpy as np

from amopt.errors import Unknown, undecided
from amopt.model.problem import Problem
from amopt.model.sequences import asking_only
from amopt.model.structure import off_diagonal
from amopt.programs.inequalities import Inequalities
from amopt.programs.variables import Variables
from amopt.runtime.budget import Budget, spend
from amopt.runtime.progress import report
from amopt.solvers.session import Session
from amopt.synthesis.infeasible.conflict import Prover, twins
from amopt.synthesis.result import Draft, Refuted
from amopt.synthesis.search.member import first_network, storage_margin
from amopt.synthesis.search.thinning import thinned
from amopt.typedefs import Array
from amopt.words import counted, links, listed

ATTEMPT_SHARE = 0.2  # of the time that is left, after which a subset counts as undecided

WayOut = Callable[[Problem, Session], tuple[Problem, Draft, str]]


def fewer_patterns(problem: Problem, session: Session) -> tuple[Problem, Draft, str]:
    """The problem with the largest subset of the patterns that can be stored.

    Some pattern of every conflict must go. If the fewest that touch all known conflicts leave
    patterns that can be stored, no subset is larger; otherwise there is a new conflict.
    """
    rows = problem.patterns.asked
    conflicts: list[Array] = []

    def attempt(kept: Array) -> Draft | None:
        variables = Variables.of(problem.with_patterns(problem.patterns[rows[kept]]))
        brief = session.within(ATTEMPT_SHARE * session.budget.seconds_left)
        try:
            return Draft(first_network(variables, brief).snapped().network())
        except Refuted as refuted:
            proofs = [
                refuted.rows.take(refuted.rows.part == k) for k in np.unique(refuted.rows.part)
            ]
            if (pair := twins(Inequalities.of(variables))) and Prover(brief).refute(pair):
                proofs.append(pair)
            at = np.flatnonzero(kept)
            conflicts.extend(np.isin(np.arange(len(rows)), at[proof.state]) for proof in proofs)
        except Unknown:
            session.notes.append("the clock left a subset undecided, so another run may differ")
        return None

    best, draft = np.zeros(len(rows), bool), None
    for k in range(len(rows)):  # first a subset to which no pattern can be added
        report("choosing patterns", k, len(rows))
        if session.budget.timed_out:
            break
        if found := attempt(trial := best | (np.arange(len(rows)) == k)):
            best, draft = trial, found
    most = len(rows)
    while draft and best.sum() < most and not session.budget.exhausted:
        report(f"choosing patterns: {best.sum()} of at most {most}")
        known, kept = len(conflicts), _avoiding(conflicts, session.budget)
        if kept is None:
            break
        most = kept.sum()
        if most > best.sum() and (found := attempt(kept)):
            best, draft = kept, found
        elif len(conflicts) == known:
            break
    if draft is None:
        first_network(
            Variables.of(problem.with_patterns(problem.patterns[:1])), session
        )  # says why
        raise undecided(session.budget.timed_out)
    out = listed(problem.patterns.label(k) for k in rows[~best])
    proof = "no subset is larger" if best.sum() >= most else f"at most {most} could be"
    kind = "step" if problem.patterns.has_steps else "pattern"
    note = f"{best.sum()} of {counted(len(rows), kind)} are stored ({proof}); left out: {out}"
    return problem.with_patterns(asking_only(problem.patterns, rows[best])), draft, note


def _avoiding(conflicts: list[Array], budget: Budget) -> Array | None:
    """The most patterns that hold no whole conflict: all but a minimum hitting set."""
    from scipy.optimize import LinearConstraint, milp

    if not conflicts:
        return None
    table = np.array(conflicts, float)
    spend(0.01 + 2e-5 * table.sum())
    found = milp(
        -np.ones(table.shape[1]),
        constraints=LinearConstraint(table, ub=table.sum(axis=1) - 1),
        integrality=1,
        bounds=(0, 1),
        options={"time_limit": budget.seconds_left + 1e-3},
    )
    return found.x > 0.5 if found.status == 0 else None


def more_connections(problem: Problem, session: Session) -> tuple[Problem, Draft, str]:
    """The problem with the fewest connections added to its structure."""
    opened = problem.without_structure()
    # Self-feedback that the full structure can do without may still save connections.
    point = first_network(Variables.of(opened), session, sparing=False)
    variables = point.variables
    price = variables.copies * variables.outside(problem.links)
    point, fewest = thinned(point, price, min(storage_margin(variables), point.margin), session)
    network = point.network()
    added = off_diagonal(network.weights != 0) > problem.links
    which = links(zip(*added.nonzero(), strict=True), most=20)
    proof = "no fewer will do" if added.nnz <= fewest else f"at least {max(fewest, 1)} needed"
    note = f"{counted(added.nnz, 'connection')} added ({proof}): {which}"
    return opened.changed(mask=problem.links + added), Draft(network), note


WAYS_OUT: dict[str, WayOut] = {"patterns": fewer_patterns, "connections": more_connections}
