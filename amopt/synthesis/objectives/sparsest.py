"""The objective `sparsest`: the fewest connections that keep a margin."""

from amopt.model.problem import Problem
from amopt.programs.point import Point
from amopt.programs.variables import Variables
from amopt.solvers.session import Session
from amopt.synthesis.result import Draft
from amopt.synthesis.search.limited import lower_norm, raise_margin
from amopt.synthesis.search.member import first_network, storage_margin, wanted_margin
from amopt.synthesis.search.thinning import thinned
from amopt.words import counted


def fewest_links(problem: Problem, session: Session) -> tuple[Point, int]:
    """The sparsest point that is found, and a proved bound on the connections of any."""
    member = first_network(Variables.of(problem), session)
    variables, margin = member.variables, storage_margin(member.variables)
    return thinned(member, variables.copies * variables.is_link, margin, session)


def on_its_links(point: Point, session: Session) -> Point:
    """The smallest weights that keep `min_margin` there, or without one the largest margin."""
    wanted = wanted_margin(point.variables)
    if not wanted:
        point = raise_margin(point.on(point.support()), session.at_most(1.0))[0]
    return lower_norm(point, wanted or point.margin, session, wanted)[0]


def sparsest(problem: Problem, session: Session) -> Draft:
    point, fewest = fewest_links(problem, session.share(0.9))
    network, margin = on_its_links(point, session).network(), storage_margin(point.variables)
    which = (
        "this margin"
        if problem.spec.min_margin
        else f"a margin of {margin * point.variables.unit:g}"
    )
    note = f"no network with {which} has fewer than {counted(fewest, 'connection')}"
    if problem.spec.self_feedback == "auto" and problem.spec.allows_feedback:
        note += ", unless more neurons get self-feedback"
    note += ", for these hidden codes" * bool(problem.spec.hidden)
    return Draft(network, notes=(note,) if fewest else ("these are not proved to be the fewest",))
