"""Bounds on the margin of any network with few connections, whichever those are.

They come from the convex hull of each neuron's limit. Tied weights count as separate ones.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from amopt.programs import steps
from amopt.programs.arrays import best_gains, least
from amopt.programs.inequalities import Inequalities
from amopt.programs.limits.fan_in import FanInHull
from amopt.programs.limits.l1_budget import L1Budget
from amopt.programs.program import Program
from amopt.programs.proof import Proof
from amopt.programs.search_terms import Distance
from amopt.solvers.session import Session
from amopt.typedefs import Array


def bound_fan_in(rows: Inequalities, session: Session, useful: float = -np.inf) -> Proof:
    """Under the problem's `max_fan_in`."""
    own = rows.on(rows.variables.untied())
    program = replace(steps.largest_margin(own), name="bounding the margin", useful_margin=useful)
    budgets = (limit for limit in program.limits if isinstance(limit, L1Budget))
    program = replace(program, limits=(FanInHull(own.variables), *budgets))
    solution = session.solve(program)
    proof = Proof.of(solution.margin_bounds(program), own, solution.duals)
    bounds = least(proof.bounds[own.variables.part], rows.variables.part, rows.variables.parts)
    return Proof(bounds, proof.rows.on(rows.variables), proof.shares)


def bound_connections(rows: Inequalities, margins: Sequence[float], session: Session) -> Array:
    """Entry c is a bound for c connections in all. It is tightest near these `margins`.

    The duals of a neuron's least Σ |w| bound its margin with each number k of inputs. To pass a
    margin t, it needs an input for each k whose bound is t or less.
    """
    own = rows.on(variables := rows.variables.untied())
    links = np.flatnonzero(variables.is_link)
    owner, price = variables.owner[links], variables.is_link / variables.widest
    first = np.searchsorted(owner, owner)
    before, with_all = (
        np.full(len(links), np.inf),
        np.inf,
    )  # each link's neuron, without it and lesser ones
    for margin in margins:
        program = replace(Program.over(own, "bounding the margin", margin), limits=())
        duals = (
            session.solve(program.extended(Distance(0 * price, price))).duals.clip(min=0) + 1e-12
        )
        pull = own.transposed(duals / np.bincount(own.neuron, duals)[own.neuron])
        gains = best_gains(pull, variables.lower, variables.upper)
        gains[links] = gains[links].clip(min=0)  # a link that can only harm is left out
        ranked = gains[links][np.lexsort((-gains[links], owner))]
        total = np.cumsum(ranked) - ranked
        others = np.bincount(variables.owner, gains * ~variables.is_link, variables.n)
        before = np.minimum(before, others[owner] + total - total[first])
        with_all = min(with_all, np.bincount(variables.owner, gains, variables.n).min())
    return np.append(np.sort(before), np.inf).clip(max=with_all)
