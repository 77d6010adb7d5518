"""What all networks for a task have in common, and the sparsest of them."""

import math
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from amopt.errors import InputError, Unknown
from amopt.model.network import Network
from amopt.model.problem import Problem
from amopt.model.shown import Shown
from amopt.programs import steps
from amopt.programs.inequalities import Inequalities
from amopt.programs.point import SOLVER_ZERO, Point
from amopt.programs.program import Program
from amopt.programs.search_terms import Cardinality, OtherSupport
from amopt.programs.variables import Variables
from amopt.runtime.budget import SEARCH_SECONDS, Budget
from amopt.runtime.progress import report
from amopt.runtime.threads import running
from amopt.solvers.session import Session
from amopt.synthesis.design import with_groups
from amopt.synthesis.infeasible.explanation import explained
from amopt.synthesis.objectives.sparsest import fewest_links, on_its_links
from amopt.synthesis.result import Refuted
from amopt.synthesis.search.member import find_member, storage_margin
from amopt.synthesis.search.milp import fits_a_milp
from amopt.typedefs import Array

COUNTED = 30  # choices of each part that are looked for, however few wirings are to be listed


class Connection(NamedTuple):
    """`target` listens to `source`. The `sign` is 1 or -1, or 0 if either will do."""

    source: int
    target: int
    sign: int


@dataclass(frozen=True, eq=False, repr=False)
class Wirings(Shown):
    """
    Attributes
    ----------
    needed
        The connections without which no network within the limits exists. Each is proved.
    networks
        One for each of the sparsest wirings that were asked for.
    proved
        Whether no network has fewer connections, and `needed` is complete.
    count, exact
        How many sparsest wirings there are; a lower bound unless exact.
    """

    needed: tuple[Connection, ...]
    networks: tuple[Network, ...]
    proved: bool
    count: int
    exact: bool

    def __repr__(self) -> str:
        return f"<Wirings: {len(self.needed)} needed, {self.networks[0].connections} at the fewest>"


@running()
def wirings(problem: Problem, most: int) -> Wirings:
    if problem.spec.hidden or problem.spec.way_out:
        raise InputError("wirings take no `hidden` neurons, whose codes are free, and no `way_out`")
    feedback = "free" if problem.spec.allows_feedback else "none"  # it is no connection
    problem = with_groups(problem.changed(objective="sparsest", self_feedback=feedback))
    session = Session("highs", Budget.of(problem.seconds(SEARCH_SECONDS)))
    try:
        point, fewest = fewest_links(problem, session.share(0.4))
    except Refuted as refuted:
        raise explained(refuted, session) from None
    needed, complete = _needed(point.on(Variables.of(problem)), session.share(0.5))
    choices, exhausted = _alternatives(point, max(most, COUNTED), session)
    networks = [
        on_its_links(point.at(np.sum(values, axis=0)), session.unmetered()).network()
        for values in islice(product(*choices), most)
    ]
    proved = networks[0].connections <= fewest
    count = math.prod(map(len, choices))
    return Wirings(needed, tuple(networks), proved and complete, count, proved and exhausted)


def _needed(point: Point, session: Session) -> tuple[tuple[Connection, ...], bool]:
    """Only the links of one network can be needed by all. Also says whether each was decided."""
    variables, found, complete = point.variables, list[Connection](), True
    links = np.flatnonzero(variables.is_link & (point.values != 0))
    for done, k in enumerate(links):
        report("trying the network without each connection", done, len(links))
        rows = point.rows.within(np.arange(variables.parts) == point.part[k])
        sign, own = int(np.sign(point.values[k])), np.arange(len(variables)) == k
        lower, upper = variables.lower.copy(), variables.upper.copy()
        (upper if sign > 0 else lower)[k] = 0
        try:
            if lower[k] > upper[k] or _fails(rows.on(variables.only(~own)), session):
                turned = replace(variables, lower=lower, upper=upper)
                sign *= bool(lower[k] >= upper[k] or _fails(rows.on(turned), session))
                at = variables.variable == k
                ends = zip(
                    variables.source[at].tolist(), variables.neuron[at].tolist(), strict=True
                )
                found += [Connection(source, target, sign) for source, target in ends]
        except Unknown:
            complete = False
    return tuple(sorted(found)), complete


def _fails(rows: Inequalities, session: Session) -> bool:
    try:
        find_member(rows, session)
    except Refuted:
        return True
    return False


def _alternatives(point: Point, most: int, session: Session) -> tuple[list[list[Array]], bool]:
    """For each part, values on up to `most` equally small supports; and whether those are all.

    Each round's MILP rules out the supports so far, by no-good cuts.
    """
    variables, rows, part = point.variables, point.rows, point.part
    price, seen = variables.copies * variables.is_link, [variables.is_link & (point.values != 0)]
    least = np.bincount(part, price * seen[0], variables.parts)
    choices = [[point.values * (part == k)] for k in range(variables.parts)]
    program = Program.over(rows, "listing the sparsest wirings", storage_margin(variables))
    program = steps.with_integrality(program).extended(Cardinality(price))
    todo, unsure = (least > 0) & fits_a_milp(rows), (least > 0) & ~fits_a_milp(rows)
    while todo.any() and len(seen) <= most and not session.budget.exhausted:
        found = session.solve(program.extended(OtherSupport(tuple(seen))).within(todo))
        seen.append(variables.is_link & (abs(found.values) > SOLVER_ZERO))
        unsure |= todo & ~np.isin(found.stops, ("solved", "infeasible"))
        todo &= (found.stops == "solved") & (
            np.bincount(part, price * seen[-1], len(least)) == least
        )
        if not todo.any():
            break
        try:  # the MILP's word is not taken for it
            kept = variables.only(seen[-1] | ~variables.is_link)
            values = find_member(rows.within(todo).on(kept), session).on(variables).values
        except (Refuted, Unknown):
            return choices, False
        for k in np.flatnonzero(todo):
            choices[k].append(values * (part == k))
    return choices, not (todo | unsure).any()
