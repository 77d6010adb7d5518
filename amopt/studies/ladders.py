"""The ways in which a frontier thins the connections."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import sparse

from amopt.decomposition.search import decompose
from amopt.errors import NoNetwork
from amopt.model.problem import Problem
from amopt.model.settings import DecomposeOptions
from amopt.model.structure import off_diagonal
from amopt.runtime.processes import in_parallel
from amopt.runtime.progress import report
from amopt.synthesis.design import design
from amopt.typedefs import Sparse

POINT_SECONDS = 3.0  # for a point that is a search, unless the user sets a limit
SPARSEST = (
    8  # the first point has about this many times fewer inputs, or less margin, than the last
)
PROVING = 0.7  # the most work of a point's MILPs, which seldom better the swaps before them


class Rung(NamedTuple):
    """A family's parameter, the most connections that it allows, and the problem at it."""

    value: int
    allowed: int
    problem: Problem


def spaced(first: int, last: int, points: int) -> list[int]:
    """Whole numbers that grow by about one factor, all different.

    >>> spaced(1, 8, 4)
    [1, 2, 4, 8]
    """
    steps = np.geomspace(first, max(first, last), points) if points > 1 else [last]
    values = np.maximum(np.rint(steps), first + np.arange(len(steps)))
    return np.unique(values.clip(max=last)).astype(int).tolist()


def by_fan_in(problem: Problem, points: int) -> Iterator[Rung]:
    degrees, spec = np.diff(problem.links.indptr), problem.spec
    most = int(min(degrees.max(), spec.fan_in))
    for fan_in in spaced(max(1, most // SPARSEST), most, points):
        # With room for all, it is no search; unless only a fan-in lets weights be zero, or exact.
        is_idle = fan_in >= degrees.max() and not (spec.levels or spec.allowed_error[0])
        own = problem if is_idle else problem.changed(max_fan_in=fan_in)
        yield Rung(fan_in, int(degrees.clip(max=fan_in).sum()), own)


def by_connections(problem: Problem, points: int) -> Iterator[Rung]:
    """The sparsest networks for evenly spaced margins, so that each neuron gets what it needs."""
    brief = problem.changed(objective="margin", min_margin=None)
    if brief.spec.levels and brief.spec.max_fan_in is None:  # so that weights may be zero here too
        brief = brief.changed(max_fan_in=problem.size)
    most = design(brief.changed(time_limit=brief.seconds(POINT_SECONDS))).margin
    seconds = problem.spec.time_limit or POINT_SECONDS
    jobs = [
        (brief.changed(objective="sparsest", min_margin=margin * (1 - 1e-7), time_limit=seconds),)
        for margin in np.linspace(most, most / SPARSEST, points).tolist()
    ]
    masks = {}
    for k, links in in_parallel(_used_links, jobs):
        masks[k] = links
        report("choosing connections", len(masks), len(jobs))
    for count, links in {
        masks[k].nnz: masks[k] for k in sorted(masks) if masks[k] is not None
    }.items():
        yield Rung(count, count, problem.changed(mask=links))


def _used_links(problem: Problem) -> Sparse | None:
    with suppress(NoNetwork):
        return off_diagonal(design(problem, explains=False, proving=PROVING).network.weights != 0)
    return None


def by_radius(problem: Problem, points: int) -> Iterator[Rung]:
    for radius in spaced(1, max(problem.grid) - 1, points):
        yield _within(radius, problem, problem.changed(grid_radius=radius))


def by_groups(problem: Problem, points: int) -> Iterator[Rung]:
    options = DecomposeOptions(time_limit=problem.spec.time_limit or 10, seed=problem.spec.seed)
    for step in decompose(problem.patterns, options).trade_off[1:][-points:]:
        yield _within(step.largest, problem, problem.changed(group=step.groups))


def by_hidden(problem: Problem, points: int) -> Iterator[Rung]:
    most = problem.spec.hidden_count or len(problem.patterns.distinct)
    for count in spaced(max(1, most // 4), most, points):
        yield Rung(count, (own := problem.with_hidden(count)).links.nnz, own)


def _within(value: int, problem: Problem, narrower: Problem) -> Rung:
    links = sparse.csr_array(narrower.links.multiply(problem.links))
    return Rung(value, links.nnz, problem.changed(mask=links))


LADDERS: dict[str, Callable[[Problem, int], Iterator[Rung]]] = {
    "fan_in": by_fan_in,
    "connections": by_connections,
    "radius": by_radius,
    "groups": by_groups,
    "hidden": by_hidden,
}
