"""The objective `sparsest`: the fewest connections that keep a margin."""

from amopt.model.problem import Problem
from amopt.programs.variables import Variables
from amopt.solvers.session import Session
from amopt.synthesis.result import Draft
from amopt.synthesis.search.limited import lower_norm
from amopt.synthesis.search.member import first_network, wanted_margin
from amopt.synthesis.search.thinning import thinned
from amopt.words import counted


def sparsest(problem: Problem, session: Session) -> Draft:
    member = first_network(Variables.of(problem), session)
    variables, wanted = member.variables, wanted_margin(member.variables)
    point, fewest = thinned(
        member, variables.copies * variables.is_link, wanted, session.share(0.9)
    )
    network = lower_norm(point, wanted, session, wanted)[0].network()
    note = f"no network with this margin has fewer than {counted(fewest, 'connection')}"
    if problem.spec.self_feedback == "auto" and problem.spec.allows_feedback:
        note += ", unless more neurons get self-feedback"
    note += ", for these hidden codes" * bool(problem.spec.hidden)
    return Draft(network, notes=(note,) if fewest else ("these are not proved to be the fewest",))
