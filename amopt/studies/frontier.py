"""The largest margin against the number of connections."""

from collections.abc import Sequence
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
from amopt.typedefs import FilePath, Row
from amopt.words import listed

MAX_NEURONS = 4096
SWAP_SECONDS = 12.0  # for a point by fan-in, whose search mostly ends by itself far sooner
NESTED = ("fan_in", "connections", "radius")  # each point allows what the sparser ones do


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
    names = [name for name, rungs in ladders.items() for _ in rungs]
    rungs = [
        rung if name == "hidden" else rung._replace(problem=rung.problem.changed(**shared))
        for name, own in ladders.items()
        for rung in sorted(own, key=lambda rung: rung.allowed)
    ]
    found: dict[int, tuple[Row, Network | None]] = {}
    for k, result in in_parallel(point, [(_timed(rung.problem), PROVING) for rung in rungs]):
        found[k] = result
        report("designing the frontier", len(found), len(rungs))

    rows, networks = list[Row](), list[Network | None]()
    for name in families:
        own = [k for k, each in enumerate(names) if each == name]
        family = [
            {"by": name, "value": rungs[k].value, "allowed": rungs[k].allowed} | found[k][0]
            for k in own
        ]
        ceilings = _ceilings(name, [rungs[k] for k in own], family, thinned.changed(**shared))
        sparser = None
        for k, row, ceiling in zip(own, family, ceilings, strict=True):
            row, network = _settled(row, found[k][1], ceiling, sparser, problem)
            # The objective `recall` gives margin up on purpose.
            is_nested = name in NESTED and (name != "radius" or _may_be_absent(problem.spec))
            if network and not row["reused"] and is_nested and problem.spec.objective != "recall":
                sparser = row, network
            rows.append(row)
            networks.append(network)
    order, best = (
        sorted(range(len(rows)), key=lambda k: (rows[k]["allowed"], -(rows[k]["margin"] or 0))),
        0.0,
    )
    for k in order:
        rows[k]["efficient"] = networks[k] is not None and rows[k]["margin"] >= best
        best = max(best, rows[k]["margin"] or 0)
    return Study([rows[k] for k in order], [networks[k] for k in order], str(problem.patterns))


def _may_be_absent(spec: Spec) -> bool:
    """Whether a connection that is allowed and unused is the same as none."""
    return spec.chooses_connections or (0 in (spec.levels or [0]) and not spec.allowed_error[0])


def _timed(problem: Problem) -> Problem:
    spec = problem.spec
    only_swaps = spec.objective == "margin" and not (spec.discrete or spec.hidden)
    return problem.changed(
        time_limit=problem.seconds(SWAP_SECONDS if only_swaps else POINT_SECONDS)
    )


def _ceilings(name: str, rungs: list[Rung], rows: list[Row], whole: Problem) -> list[float | None]:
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
    # Where zero is no level, a wider radius forces weights that a narrower one lacks.
    if name in NESTED and (name != "radius" or _may_be_absent(whole.spec)):
        bounds = np.fmin.accumulate(bounds[::-1])[::-1]
    return [float(bound) if np.isfinite(bound) else None for bound in bounds]


def _settled(
    row: Row,
    network: Network | None,
    ceiling: float | None,
    sparser: tuple[Row, Network] | None,
    problem: Problem,
) -> tuple[Row, Network | None]:
    """A sparser network stands in for a worse one, and the status is judged by the ceiling."""
    margin = row["margin"] and float(f"{row['margin']:.9g}")  # solvers' last digits rank nothing
    row = row | {"margin": margin, "ceiling": ceiling, "reused": None}
    if sparser and (margin or 0) < sparser[0]["margin"]:
        (other, network), own = sparser, ("by", "value", "allowed", "bound", "ceiling", "seconds")
        note = f"this is the network of {other['by'].replace('_', '-')} {other['value']}"
        row = other | {name: row[name] for name in own} | {"reused": other["value"], "note": note}
    if network:
        row["status"], row["ceiling"] = judged(row["margin"], ceiling, problem.spec.gap)
    return row, network


def _with_codes(problem: Problem) -> Problem:
    """All the points share the hidden codes of the densest."""
    if not problem.spec.hidden:
        return problem
    return problem.with_codes_of(design(problem.changed(objective="feasible")).network)


def _shared_feedback(whole: Problem, ladders: dict[str, list[Rung]]) -> dict[str, Any]:
    """The options that allow self-feedback on just the neurons that need it somewhere."""
    spec, needy = whole.spec, list[int]()
    if spec.self_feedback != "auto" or spec.layered:
        return {}
    densest = {"whole": [Rung(0, whole.links.nnz, whole)]}
    for name, rungs in ({k: v for k, v in ladders.items() if k != "hidden"} or densest).items():
        for rung in rungs:
            with suppress(NoNetwork):
                brief = rung.problem.changed(
                    objective="feasible", time_limit=spec.time_limit or SWAP_SECONDS
                )
                needy += design(brief, explains=False, proving=PROVING).self_feedback
                if name in ("fan_in", "radius"):  # what stores here, stores at the denser points
                    break
    fixed = np.full((whole.size,) * 2, np.nan) if spec.fixed is None else spec.fixed.copy()
    plain = np.setdiff1d(np.arange(whole.patterns.n), needy)
    fixed[plain, plain] = spec.leak
    return {"fixed": fixed, "self_feedback": "free"}
