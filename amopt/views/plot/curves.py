"""Plots of analyses and studies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from amopt.analysis.analyze import Analysis
from amopt.analysis.sampling import Share
from amopt.errors import InputError
from amopt.model.sequences import wanted_attractors
from amopt.typedefs import CELL_NOISES
from amopt.views.design import noise_name
from amopt.views.plot.style import COLOURS, axes, framed, literal, looks
from amopt.words import counted

MOST_BARS = 40
BANDS = {"margin": ("margin", "ceiling"), "recall": ("recall_low", "recall_high")}

Analyses = Analysis | dict[str, Analysis]


def recall_curve(analyses: Analyses, ax: Any = None) -> Any:
    """Recall against noise with 95% intervals, for one analysis or several by name."""
    ax = axes(ax)
    for (name, analysis), look in zip(_named(analyses, "this network"), looks(), strict=False):
        if not (curve := analysis.recall):
            raise InputError("this analysis has no recall curve: give `recall`")
        _shares(ax, [p.level for p in curve], [p.recall for p in curve], name, look)
    ceiling = [p.level for p in curve], [p.ceiling.value for p in curve]
    ax.plot(*ceiling, "--", color="0.35", label="nearest-pattern lookup")
    if curve[0].noise in CELL_NOISES:
        ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend()
    return framed(ax, noise_name(curve[0].noise, analysis.network), "probes recalled")


def yield_curve(analyses: Analyses, ax: Any = None) -> Any:
    """Yield with 95% intervals against weight error, or against the chance of sticking."""
    ax, look = axes(ax), looks()
    for name, analysis in _named(analyses, ""):
        if not (points := analysis.yields):
            raise InputError("this analysis has no yield: give `weight_error` or `stuck`")
        by_error = len({p.weight_error for p in points}) >= len({p.stuck for p in points})
        others = [p.stuck if by_error else p.weight_error for p in points]
        for other in dict.fromkeys(others):
            line = [p for p, its in zip(points, others, strict=True) if its == other]
            note = f"{other:.1%} stuck" if by_error else f"error {other:g}"
            label = f"{name} {note if other or len(set(others)) > 1 else ''}".strip()
            x = [p.weight_error if by_error else p.stuck for p in line]
            _shares(ax, x, [p.stored for p in line], label, style := next(look))
            if rates := [p.recall.recall.value for p in line if p.recall]:
                ax.plot(x, rates, "--", color=style["color"], label=f"{label} recall".strip())
    if points[0].relative or not by_error:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    if ax.get_legend_handles_labels()[0]:
        ax.legend()
    x_label = "weight error, standard deviation" if by_error else "weights stuck at zero"
    return framed(ax, x_label, "copies that store every pattern")


def basins(analysis: Analysis, ax: Any = None) -> Any:
    """The share of all states that end in each pattern, and in none."""
    ax, memories, found = axes(ax, (7, 3.6)), analysis.network.memories, analysis.attractors
    rows = [first for first, *_ in wanted_attractors(memories)] or [0]
    shares = [found.shares[k] for k in rows[:MOST_BARS]]
    errors = np.array([(s.value - s.low, s.high - s.value) for s in shares]).T.clip(min=0)
    sampled = found.basins_by == "sample"
    ax.bar(
        range(len(shares)),
        [s.value for s in shares],
        yerr=errors if sampled else None,
        color=COLOURS[0],
        error_kw={"ecolor": "0.4", "capsize": 2, "linewidth": 0.8},
    )
    ax.set_ylim(0, max(ax.get_ylim()[1], 0.05))
    labels = [literal(memories.label(k).removeprefix("pattern ")) for k in rows[:MOST_BARS]]
    ax.set_xticks(range(len(shares)), labels, rotation=90 * (max(map(len, labels)) > 2))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    elsewhere = max(0, 1 - sum(found.shares[k].value for k in rows))
    ax.set_title(
        f"{elsewhere:.1%} of {'sampled' if sampled else 'all'} states end in no pattern",
        fontsize="medium",
    )
    return framed(ax, "pattern", "share of states in its basin")


def frontier(study: Any, y: str = "margin", ax: Any = None) -> Any:
    """A column of `amopt.frontier`'s table, such as margin, recall or spurious, by connections.

    The band above the margin reaches to its proved ceiling. That around recall is its 95% interval.
    """
    ax, rows = axes(ax), [row for row in study.rows if row[y] is not None]
    for family, look in zip(dict.fromkeys(row["by"] for row in rows), looks(), strict=False):
        own = [row for row in rows if row["by"] == family]
        x, heights = [row["allowed"] for row in own], [float(min(row[y], 10**300)) for row in own]
        ax.plot(x, heights, label=f"by {family.replace('_', '-')}", **look)
        if y in BANDS:
            ends = np.array([[row[name] for row in own] for name in BANDS[y]], float)
            ax.fill_between(x, *ends, color=look["color"], alpha=0.2, linewidth=0)
    if y == "spurious":
        ax.set_yscale("symlog")
    elif y == "recall":
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set_ylim(bottom=0)
    if rows:
        ax.legend(title="shaded: up to the proved ceiling" if y == "margin" else None)
    uncounted = sum(row["spurious_exact"] is False for row in study.rows)
    if y == "spurious" and uncounted:
        ax.set_title(
            f"not shown: {counted(uncounted, 'network')} too costly to count", fontsize="medium"
        )
    return framed(ax, "connections allowed", y.replace("_", " "))


def capacity(tables: Any, ax: Any = None) -> Any:
    """One table of `amopt.capacity`, or several by name."""
    ax = axes(ax)
    for (name, table), look in zip(_named(tables, ""), looks(), strict=False):
        shares = [Share(*row) for row in table[["stored", "low", "high"]].to_numpy(float)]
        _shares(ax, table["count"].tolist(), shares, name, look)
    if isinstance(tables, dict):
        ax.legend()
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return framed(ax, "random patterns", "sets that can be stored")


def profiles(study: Any, ax: Any = None) -> Any:
    """Performance profiles of `amopt.compare(models, solvers=True)`."""
    ax, steps = axes(ax, (7, 3.8)), study.profiles
    last = 2 * max(step["factor"] for step in steps)
    for solver, look in zip(dict.fromkeys(step["solver"] for step in steps), looks(), strict=False):
        own = [(step["factor"], step["share"]) for step in steps if step["solver"] == solver]
        ax.step(*zip(*own, (last, own[-1][1]), strict=True), where="post", label=solver, **look)
    ax.set(xscale="log", ylim=(-0.03, 1.03))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return framed(ax, "time, as a multiple of the fastest solver's", "models solved")


def _named(things: Any, name: str) -> list[tuple[str, Any]]:
    pairs = things.items() if isinstance(things, dict) else [(name, things)]
    return [(str(label).replace("$", r"\$"), thing) for label, thing in pairs]


def _shares(ax: Any, x: Sequence[float], shares: Sequence[Share], label: str, look: Any) -> None:
    value, low, high = np.array([share[:3] for share in shares]).T
    ax.plot(x, value, label=label or None, **look)
    ax.fill_between(x, low, high, color=look["color"], alpha=0.2, linewidth=0)
    ax.set_ylim(-0.03, 1.03)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
