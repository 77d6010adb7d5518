"""The largest margin against the number of connections."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from scipy import sparse

from amopt.decomposition.search import decompose
from amopt.errors import InputError, NoNetwork
from amopt.io.models import Model
from amopt.keywords import DesignKeywords
from amopt.model.options import shows_keywords
from amopt.model.problem import Problem
from amopt.model.settings import DecomposeOptions
from amopt.model.structure import off_diagonal
from amopt.programs import steps
from amopt.programs.inequalities import Inequalities
from amopt.programs.point import Point
from amopt.programs.variables import Variables
from amopt.runtime.processes import in_parallel
from amopt.runtime.progress import report
from amopt.solvers.session import Session
from amopt.studies.points import point
from amopt.studies.table import Study
from amopt.synthesis.design import design, with_groups
from amopt.synthesis.search.pruning import pruned
from amopt.typedefs import Row, Sparse
from amopt.words import listed

MAX_NEURONS = 4096
POINT_SECONDS = 3.0  # for a point that is a search, unless the user sets a limit

Ladder = Iterator[tuple[int, Sparse]]  # a structure's parameter, and its links


@shows_keywords
def frontier(
    patterns: Any = None,
    points: int = 12,
    by: str | Sequence[str] = "fan_in",
    **options: Unpack[DesignKeywords],
) -> Study:
    """The largest margin at each of several numbers of connections, with each point's network.

    Every point may use the same self-feedback: under "auto", that of all the neurons that need it
    at any point. Otherwise a sparser network could win just by holding its state.

    Parameters
    ----------
    by
        How connections are thinned: "fan_in" prunes them, "radius" shrinks the grid neighbourhood,
        and "groups" decomposes. "hidden" adds hidden neurons, up to `hidden` if that is given, and
        other families then have none. Give several for one table; `efficient` then marks the rows
        that no sparser one beats.
    patterns, **options
        As for `design`.

    Examples
    --------
    >>> study = frontier([[1, 1, 1, 1], [-1, -1, -1, -1]], points=3, jobs=1)
    >>> [(row["connections"], row["margin"]) for row in study.rows]
    [(4, 1.0), (8, 2.0), (12, 3.0)]
    """
    families = [by] if isinstance(by, str) else by
    model = Model.of(patterns, **options).preferring(objective="margin")
    model = model.preferring(hidden="auto") if "hidden" in families else model
    with model.running():
        return _frontier(with_groups(model.problem()), points, families)


def _frontier(problem: Problem, points: int, families: Sequence[str]) -> Study:
    known = [*LADDERS, "hidden"]
    if not families or set(families) - set(known) or points < 1:
        raise InputError(f"a frontier has at least one point, and goes by {listed(known, 'or')}")
    if problem.size > MAX_NEURONS:
        raise InputError(f"a frontier takes up to {MAX_NEURONS:,} neurons; use a sweep")
    thinned = problem.with_hidden(0) if "hidden" in families else _with_codes(problem)
    ladder = [
        (name, value, thinned.changed(mask=links))
        for name in families
        if name in LADDERS
        for value, links in LADDERS[name](thinned, points)
    ]
    problems = _with_same_feedback([each for _, _, each in ladder])
    if "hidden" in families:
        most = problem.spec.hidden_count or len(problem.patterns.distinct)
        counts = _spaced(max(1, most // 4), most, points)
        ladder += [("hidden", count, problem.with_hidden(count)) for count in counts]
    problems += [each for _, _, each in ladder[len(problems) :]]
    problems = [each.changed(time_limit=each.seconds(POINT_SECONDS)) for each in problems]

    results = {}
    for k, found in in_parallel(point, [(each,) for each in problems]):
        results[k] = found
        report("designing the frontier", len(results), len(problems))
    rows, networks, best = list[Row](), [], dict[str, Any]()
    for k in sorted(results, key=lambda k: problems[k].links.nnz):
        (name, value, _), found = ladder[k], results[k]
        # The masks of a family are nested, so a sparser network stands in for a worse denser one.
        if (
            name not in ("groups", "hidden")
            and problem.spec.objective != "recall"  # which gives margin up on purpose
            and name in best
            and (found[0]["margin"] or 0) < best[name][0]["margin"]
        ):
            own = {"bound": found[0]["bound"], "status": "feasible"}
            found = best[name][0] | own, best[name][1]
        if found[1]:
            best[name] = found
        top = max((row["margin"] or 0 for row in rows), default=0)
        head = {"by": name, "value": value, "allowed": problems[k].links.nnz}
        rows.append(head | found[0] | {"efficient": bool(found[1]) and found[0]["margin"] >= top})
        networks.append(found[1])
    return Study(rows, networks, str(problem.patterns))


def _with_codes(problem: Problem) -> Problem:
    """All the points share the hidden codes of the densest."""
    if not problem.spec.hidden:
        return problem
    network = design(problem.changed(objective="feasible")).network
    return replace(problem.with_hidden(network.hidden), encoder=network)


def _with_same_feedback(problems: list[Problem]) -> list[Problem]:
    if not problems or (spec := problems[0].spec).self_feedback != "auto" or spec.layered:
        return problems
    needy, size = list[int](), problems[0].size
    for problem in problems:
        with suppress(NoNetwork):
            brief = problem.changed(objective="feasible", time_limit=spec.seconds(POINT_SECONDS))
            needy += design(brief, explains=False).self_feedback
    fixed = np.full((size, size), np.nan) if spec.fixed is None else spec.fixed.copy()
    plain = np.setdiff1d(np.arange(problems[0].patterns.n), needy)
    fixed[plain, plain] = spec.leak
    return [each.changed(fixed=fixed, self_feedback="free") for each in problems]


def _spaced(first: int, last: int, points: int) -> list[int]:
    """Whole numbers that grow by about one factor, all different."""
    spaced = np.geomspace(first, max(first, last), points)[::-1] if points > 1 else [last]
    values = np.maximum(np.rint(spaced)[::-1], first + np.arange(len(spaced)))
    return np.unique(values.clip(max=last)).astype(int).tolist()


def _by_fan_in(problem: Problem, points: int) -> Ladder:
    variables = Variables.of(problem.changed(self_feedback="none", fixed=None))
    rows, session = Inequalities.of(variables), Session(gap=0.01)
    soft = steps.softened(steps.least_norm(rows, 0.5))
    now, most = Point(rows, session.solve(soft).values), int(np.diff(problem.links.indptr).max())
    for fan_in in reversed(_spaced(max(1, most // 8), most, points)):
        now = pruned(now, fan_in, session)
        own = now.rows.variables
        yield fan_in, off_diagonal(own.matrix(np.ones(len(own)))[:, : own.n])


def _by_radius(problem: Problem, points: int) -> Ladder:
    for radius in _spaced(1, max(problem.grid) - 1, points):
        yield (
            radius,
            sparse.csr_array(problem.changed(grid_radius=radius).links.multiply(problem.links)),
        )


def _by_groups(problem: Problem, points: int) -> Ladder:
    found = decompose(
        problem.patterns,
        DecomposeOptions(time_limit=problem.spec.time_limit or 10, seed=problem.spec.seed),
    )
    for step in found.trade_off[1:][-points:]:
        yield (
            step.largest,
            sparse.csr_array(problem.changed(group=step.groups).links.multiply(problem.links)),
        )


LADDERS = {"fan_in": _by_fan_in, "radius": _by_radius, "groups": _by_groups}
