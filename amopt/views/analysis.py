"""An analysis as facts for --json and as lines of text."""

from typing import Any

import numpy as np

from amopt.analysis.analyze import Analysis
from amopt.analysis.attractors import Count
from amopt.analysis.equilibria import diagonal_rules_out
from amopt.model.sequences import wanted_attractors
from amopt.typedefs import CELL_NOISES
from amopt.views.design import (
    Rows,
    count_text,
    damage,
    network_rows,
    noise_name,
    verification_facts,
)
from amopt.views.drawing import table
from amopt.words import listed

MOST_PATTERNS = 64  # rows of the table of basins; --json has them all
BASINS = {"census": "exact", "corners": "every corner simulated", "sample": "sampled"}


def plain(value: Any) -> Any:
    """Named tuples and arrays as what JSON can hold."""
    if hasattr(value, "_asdict"):
        return {name: plain(item) for name, item in value._asdict().items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [plain(item) for item in value] if isinstance(value, tuple | list) else value


def analysis_facts(analysis: Analysis) -> dict[str, Any]:
    found, census = analysis.attractors, analysis.attractors.census
    is_short = analysis.network.n * np.log2(analysis.network.memories.top + 1) <= 1000
    names = ("fixed_points", "exact", "spurious", "cycles", "stable_equilibria", "convergence")
    facts = {name: getattr(analysis, name) for name in names} | {
        # An estimate with hundreds of digits says no more than its share does.
        "basins": analysis.basins if is_short else [None] * len(found.shares),
        "basin_shares": found.shares,
        "basins_exact": found.basins_by == "census",
        "spurious_cycles": analysis.spurious_cycles,
        "cycles_exact": found.cycles.exact,
        "stable_equilibria_exact": found.unsaturated and found.unsaturated.exact and analysis.exact,
        "basins_by_distance": census and census.by_distance,
        "repairs": analysis.repairs,
        "recall": analysis.recall,
        "yield": analysis.yields,
        "perturbation": analysis.guarantee,
    }
    return {k: plain(v) for k, v in facts.items()} | verification_facts(analysis.verification)


def analysis_lines(analysis: Analysis) -> list[str]:
    patterns = pattern_rows(analysis)
    more = [f"and {len(patterns) - 1 - MOST_PATTERNS:,} more; see --json"]
    lines = table(summary_rows(analysis))
    lines += ["", *table(patterns[: MOST_PATTERNS + 1])] * (len(patterns) > 1)
    lines += more * (len(patterns) > MOST_PATTERNS + 1)
    for rows in filter(None, (curve_rows(analysis), yield_rows(analysis))):
        lines += ["", *table(rows)]
    return lines


def summary_rows(analysis: Analysis) -> Rows:
    network, found, check = analysis.network, analysis.attractors, analysis.verification
    nu = f", so ν = {check.nu:.6g}" if check.nu is not None else ""
    lost = (
        "" if check.stored else f"; not stored: {listed(map(network.memories.label, check.lost))}"
    )
    rows = [
        *network_rows(network),
        ("margin", f"{check.margin:.6g}{nu}{lost}"),
        ("binary memories" if network.graded else "fixed points", str(found.fixed_points)),
        ("spurious", count_text(found.spurious)),
    ]
    if found.unsaturated:
        total = Count(analysis.stable_equilibria or 0, analysis.exact and found.unsaturated.exact)
        rules = "rules them out" if diagonal_rules_out(network) else "does not rule them out"
        rows.append(("unsaturated", f"{count_text(found.unsaturated)}; the diagonal {rules}"))
        rows.append(("stable equilibria", str(total)))
    cycles = count_text(found.cycles)
    if found.census and found.cycles.value:
        lengths = np.unique(found.census.lengths)
        cycles += f", of length {listed(lengths[lengths > 1], most=6) or 'unknown'}"
    rows.append(("cycles", cycles))
    rows += [("spurious cycles", count_text(found.spurious_cycles))] * network.memories.has_steps
    rows.append(("convergence", analysis.convergence))
    if verdict := analysis.guarantee:
        holds = "<" if verdict.guaranteed else "is not under"
        promise = "storage is guaranteed" if verdict.guaranteed else "there is no guarantee"
        text = f"its size {verdict.size:.6g} {holds} {verdict.bound:.6g}, so {promise}"
        rows.append(("perturbation", f"{text}; the margin becomes {verdict.margin_after:.6g}"))
    return rows


def pattern_rows(analysis: Analysis) -> list[tuple[Any, ...]]:
    found, memories = analysis.attractors, analysis.network.memories
    columns: dict[str, list[Any]] = {"": [memories.label(k) for k in range(len(memories))]}
    if found.basins_by != "sample":
        columns[f"basin ({BASINS[found.basins_by]})"] = [f"{size:,}" for size in analysis.basins]
    share = "share of random states (sampled)" if found.basins_by == "sample" else "share"
    columns[share] = list(found.shares)
    if census := found.census:
        columns |= {f"μ(y, {k})": [f"{size:,}" for size in census.mu(k)] for k in (1, 2, 3)}
    if analysis.repairs is not None:
        columns["flips repaired (proved)"] = [
            r if r >= 0 else "no fixed point" for r in analysis.repairs
        ]
    rows = list(zip(*columns.values(), strict=True))
    if memories.has_steps:  # the states on the way have no basin
        rows = [
            (f"the cycle from {rows[k][0]}", *rows[k][1:]) if rest else rows[k]
            for k, *rest in wanted_attractors(memories)
        ]
    return [tuple(columns), *rows]


def curve_rows(analysis: Analysis) -> list[tuple[Any, ...]]:
    if not analysis.recall:
        return []
    first, n = analysis.recall[0], analysis.network.n
    rows = [
        (f"{round(x * n)} ({x:.0%})" if noise in CELL_NOISES else f"{x:g}", rate, ceiling)
        for noise, x, rate, ceiling in analysis.recall
    ]
    title = f"recall ({first.recall.trials:,} sampled)"
    return [(noise_name(first.noise, analysis.network), title, "nearest-pattern lookup"), *rows]


def yield_rows(analysis: Analysis) -> list[tuple[Any, ...]]:
    if not analysis.yields:
        return []
    rows = [
        (
            f"{100 * error:g}%" if relative else f"{error:g}",
            f"{100 * stuck:g}%",
            stored,
            *([recall.recall] if recall else []),
        )
        for error, relative, stuck, stored, recall in analysis.yields
    ]
    title = f"yield ({analysis.yields[0].stored.trials:,} sampled)"
    first = analysis.yields[0].recall
    recall = [f"recall, {damage(first.noise, first.level, analysis.network)}"] if first else []
    return [("weight error", "stuck at zero", title, *recall), *rows]
