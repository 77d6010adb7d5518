"""The objectives `margin` and `feasible`, and where the searches start from."""

from typing import NamedTuple

import numpy as np

from amopt.model.problem import Problem
from amopt.programs import steps
from amopt.programs.point import Point
from amopt.programs.proof import Proof
from amopt.programs.variables import Variables
from amopt.solvers.session import Session
from amopt.synthesis.result import Draft
from amopt.synthesis.search.feasible_set import FeasibleSet
from amopt.synthesis.search.limited import lower_norm, raise_margin
from amopt.synthesis.search.member import first_network, wanted_margin

MARGIN_SHARE = 0.8  # of a combinatorial design's work; step 3 gets the rest
START_SHARE = 0.15  # of a search's work, for the `margin` design that it starts from
KEPT_MARGIN = 0.1  # the share of that design's margin that a search keeps


class MarginDesign(NamedTuple):
    """A point, and the proof of a bound on the margin."""

    point: Point
    proof: Proof
    notes: tuple[str, ...] = ()

    @property
    def bound(self) -> float:
        """In the variables' unit."""
        return self.proof.bound

    def draft(self) -> Draft:
        variables = self.point.variables
        feedback = tuple(i for i in variables.feedback.tolist() if i < variables.problem.patterns.n)
        bound, network = self.bound * variables.unit, self.point.network()
        return Draft(network, bound, self.notes, bound_feedback=feedback, proof=self.proof)


def margin(problem: Problem, session: Session) -> Draft:
    """The largest margin, then the smallest weights that keep it, then the full range."""
    return margin_design(first_network(Variables.of(problem), session), session).draft()


def margin_design(member: Point, session: Session) -> MarginDesign:
    wanted = wanted_margin(member.variables)
    if not member.variables.problem.spec.combinatorial:
        session = session.unmetered()
    best, proof = raise_margin(member, session.share(MARGIN_SHARE), enough=wanted or np.inf)
    point, finished = lower_norm(best, proof.bound, session, wanted)
    notes = () if finished else ("these are not yet the smallest weights with this margin",)
    return MarginDesign(point, proof, notes)


def feasible(problem: Problem, session: Session) -> Draft:
    """The first network that stores the patterns."""
    point = first_network(Variables.of(problem), session)
    if problem.spec.solver:
        found = point.at(session.unmetered().solve(steps.any_margin(point.rows)).values).scaled()
        point = point.mixed(found.values, found.reaches(wanted_margin(point.variables)))
    return Draft(point.snapped().network())


def search_space(variables: Variables, session: Session) -> FeasibleSet:
    """The weights that a search may choose among, with the `margin` design as a member."""
    problem = variables.problem
    if problem.encoder and problem.spec.objective == "recall":  # on the connections it has trained
        first = first_network(Variables.of(problem), session, sparing=False)
        member = raise_margin(first.on(first.support()), session.share(START_SHARE))[0]
    else:
        first = first_network(Variables.of(problem), session)
        member = margin_design(first, session.share(START_SHARE)).point
    least = wanted_margin(variables) or KEPT_MARGIN * member.margin
    # Under an absolute tolerance, self-feedback that is merely allowed can cost a neuron too much.
    wider = member.on(variables)
    return FeasibleSet.around(wider if wider.reaches(least).all() else member, least, session)
