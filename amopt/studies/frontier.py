"""The largest margin against the number of connections."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Unpack

import numpy as np

from amopt.errors import InputError, NoNetwork
from amopt.io.files import check_output
from amopt.io.models import Model
from amopt.keywords import DesignKeywords
from amopt.model.network import Network
from amopt.model.options import shows_keywords
from amopt.model.problem import Problem
from amopt.model.settings import FrontierOptions
from amopt.model.spec import Spec
from amopt.programs.inequalities import Inequalities
from amopt.programs.variables import Variables
from amopt.runtime.processes import in_parallel
from amopt.runtime.progress import report
from amopt.solvers.session import Session
from amopt.studies.ladders import LADDERS, POINT_SECONDS, PROVING, Rung
from amopt.studies.points import point
from amopt.studies.table import Study
from amopt.synthesis.convex.ceiling import bound_connections, bound_fan_in
from amopt.synthesis.design import design, judged, with_groups
from amopt.typedefs import Array, FilePath, Row
from amopt.words import listed

MAX_NEURONS = 4096
SWAP_SECONDS = 12.0  # for a point by fan-in, whose search mostly ends by itself far sooner

Entry = tuple[Row, Network | None]


@shows_keywords
def frontier(
    patterns: Any = None,
    points: int | None = None,
    by: str | Sequence[str] | None = None,
    output: FilePath | None = None,
    **options: Unpack[DesignKeywords],
) -> Study:
    """The largest margin at each of several numbers of connections, with each point's network.

    Every point may use the same self-feedback: under "auto", that of all the neurons that need it
    at any point. Otherwise a sparser network could win just by holding its state. A row's
    `ceiling` is a proved bound on the margin of any network with that few connections, for
    that self-feedback and any hidden codes.

    Parameters
    ----------
    points
        How many in each family; 12 by default.
    by
        How connections are thinned: "fan_in" (the default) limits each neuron's, "connections"
        their total, "radius" shrinks the grid neighbourhood, and "groups" decomposes. "hidden" adds
        hidden neurons, up to `hidden` if that is given, and other families then have none. Give
        several for one table; `efficient` then marks the rows that no sparser one beats.
    output
        A CSV file to write.
    patterns, **options
        As for `design`.

    Examples
    --------
    >>> study = frontier([[1, 1, 1, 1], [-1, -1, -1, -1]], points=3, jobs=1)
    >>> [(row["connections"], row["margin"], row["ceiling"]) for row in study.rows]
    [(4, 1.0, 1.0), (8, 2.0, 2.0), (12, 3.0, 3.0)]
    """
    settings = FrontierOptions.parse(points=points, by=by)
    families = list(
        dict.fromkeys(name.lower().replace("-", "_") for name in settings.by or ["fan_in"])
    )
    if unknown := [name for name in families if name not in LADDERS]:
        raise InputError(f"`by` has {listed(unknown)}; a frontier goes by {listed(LADDERS, 'or')}")
    model = Model.of(patterns, **options).preferring(objective="margin")
    model = model.preferring(hidden="auto") if "hidden" in families else model
    if output:
        check_output(output, ".csv", model.files)
    if (problem := model.problem()).size > MAX_NEURONS:
        raise InputError(f"a frontier takes up to {MAX_NEURONS:,} neurons; use a sweep")
    if problem.spec.way_out:
        raise InputError(
            "a frontier takes no `way_out`, with which each point would solve another problem"
        )
    with model.running():
        study = _frontier(with_groups(problem), settings.points, families)
    if output:
        study.save(output)
    return study


def _frontier(problem: Problem, points: int, families: Sequence[str]) -> Study:
    thinned = problem.with_hidden(0) if "hidden" in families else _with_codes(problem)
    ladders = {
        name: list(LADDERS[name](problem if name == "hidden" else thinned, points))
        for name in families
        if name != "connections"
    }
    shared = _shared_feedback(thinned, ladders)
    if "connections" in families:  # its points follow from the margins, and so from the feedback
        ladders["connections"] = list(LADDERS["connections"](thinned.changed(**shared), points))
    jobs = [
        (name, rung if name == "hidden" else rung._replace(problem=rung.problem.changed(**shared)))
        for name, own in ladders.items()
        for rung in sorted(own, key=lambda rung: rung.allowed)
    ]
    found: dict[int, Entry] = {}
    for k, result in in_parallel(point, [(_timed(rung.problem), PROVING) for _, rung in jobs]):
        found[k] = result
        report("designing the frontier", len(found), len(jobs))

    entries, best = list[Entry](), 0.0
    for name in families:
        own = {k: rung for k, (family, rung) in enumerate(jobs) if family == name}
        entries += _family(
            name, list(own.values()), [found[k] for k in own], thinned.changed(**shared)
        )
    entries.sort(key=lambda entry: (entry[0]["allowed"], -(entry[0]["margin"] or 0)))
    for row, network in entries:
        row["efficient"] = network is not None and row["margin"] >= best
        best = max(best, row["margin"] or 0)
    return Study(
        [row for row, _ in entries], [network for _, network in entries], str(problem.patterns)
    )


def _family(name: str, rungs: list[Rung], found: list[Entry], whole: Problem) -> Iterator[Entry]:
    """The points with their ceilings. A sparser network stands in for a worse one."""
    spec, sparser = whole.spec, None
    # Where zero is no level, a wider radius forces weights that a narrower one lacks.
    is_nested = name in ("fan_in", "connections") or (name == "radius" and _may_be_absent(spec))
    ceilings = _ceilings(name, rungs, [row for row, _ in found], whole)
    ceilings = np.fmin.accumulate(ceilings[::-1])[::-1] if is_nested else ceilings
    for rung, (row, network), ceiling in zip(rungs, found, ceilings.tolist(), strict=True):
        margin = row["margin"] and float(
            f"{row['margin']:.9g}"
        )  # solvers' last digits rank nothing
        head: Row = {"by": name, "value": rung.value, "allowed": rung.allowed}
        row = head | row | {"margin": margin, "reused": None}
        if sparser and (margin or 0) < sparser[0]["margin"]:
            (other, network), own = sparser, {key: row[key] for key in (*head, "bound", "seconds")}
            note = f"this is the network of {name.replace('_', '-')} {other['value']}"
            row = other | own | {"reused": other["value"], "note": note}
        elif network and is_nested and spec.objective != "recall":  # which gives margin up
            sparser = row, network
        row["ceiling"] = ceiling if np.isfinite(ceiling) else None
        if network:
            row["status"], row["ceiling"] = judged(row["margin"], row["ceiling"], spec.gap)
        yield row, network


def _may_be_absent(spec: Spec) -> bool:
    """Whether a connection that is allowed and unused is the same as none."""
    return spec.chooses_connections or (0 in (spec.levels or [0]) and not spec.allowed_error[0])


def _timed(problem: Problem) -> Problem:
    spec = problem.spec
    only_swaps = spec.objective == "margin" and not (spec.discrete or spec.hidden)
    return problem.changed(
        time_limit=problem.seconds(SWAP_SECONDS if only_swaps else POINT_SECONDS)
    )


def _ceilings(name: str, rungs: list[Rung], rows: list[Row], whole: Problem) -> Array:
    """A design's own bound covers every choice of inputs, but only one set of connections."""
    bounds, limit = np.array([row["bound"] for row in rows], float), whole.spec.time_limit
    session = Session().within((limit or POINT_SECONDS) * len(rungs) / 2)
    if name == "connections":
        inequalities = Inequalities.of(
            variables := Variables.of(whole.changed(objective="sparsest"))
        )
        margins = [row["margin"] / variables.unit for row in rows if row["margin"]]
        ceilings = bound_connections(inequalities, margins, session) * variables.unit
        bounds = ceilings[[rung.allowed for rung in rungs]]
    for k in np.flatnonzero(np.isnan(bounds)) if name == "fan_in" else ():
        variables = Variables.of(rungs[k].problem.changed(max_fan_in=rungs[k].value))
        bounds[k] = bound_fan_in(Inequalities.of(variables), session).bound * variables.unit
    if name == "hidden":  # a point's bound holds only for its own codes
        bounds[:] = np.nan
    return bounds


def _with_codes(problem: Problem) -> Problem:
    """All the points share the hidden codes of the densest."""
    if not problem.spec.hidden:
        return problem
    return problem.with_codes_of(design(problem.changed(objective="feasible")).network)


def _shared_feedback(whole: Problem, ladders: dict[str, list[Rung]]) -> dict[str, Any]:
    """The options that allow self-feedback on just the neurons that need it somewhere."""
    spec, needing = whole.spec, list[int]()
    if spec.self_feedback != "auto" or spec.layered:
        return {}
    densest = {"whole": [Rung(0, whole.links.nnz, whole)]}
    for name, rungs in ({k: v for k, v in ladders.items() if k != "hidden"} or densest).items():
        for rung in rungs:
            with suppress(NoNetwork):
                brief = rung.problem.changed(
                    objective="feasible", time_limit=spec.time_limit or SWAP_SECONDS
                )
                needing += design(brief, explains=False, proving=PROVING).self_feedback
                if name in ("fan_in", "radius"):  # what stores here, stores at the denser points
                    break
    fixed = np.full((whole.size,) * 2, np.nan) if spec.fixed is None else spec.fixed.copy()
    plain = np.setdiff1d(np.arange(whole.patterns.n), needing)
    fixed[plain, plain] = spec.leak
    return {"fixed": fixed, "self_feedback": "free"}
