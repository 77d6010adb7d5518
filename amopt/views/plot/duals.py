"""What limits a margin, in full."""

from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter

from amopt.errors import InputError
from amopt.views.plot.style import COLOURS, axes, framed, literal

MOST_PATTERNS, MOST_NEURONS = 24, 6  # that get a bar, and a colour, of their own


def limiting(result: Any, ax: Any = None) -> Any:
    """Each pattern's share in the bound, by neuron; and beside it, the best missing connections."""
    if not (found := getattr(result, "limiting", result)):
        raise InputError("this design has no proved bound; use `objective` margin or balanced")
    ax, memories = axes(ax, (8.5, 3.8)), found.network.memories
    ax.set_axis_off()
    own = ax.inset_axes((0, 0, 0.62 if found.connections else 1, 1))
    patterns = list(found.totals("pattern"))[:MOST_PATTERNS]
    neurons = list(found.totals("neuron"))
    shown = [*neurons[:MOST_NEURONS], *[None] * (len(neurons) > MOST_NEURONS)]
    table = np.zeros((len(shown), len(memories)))
    for neuron, pattern, share, _ in found:
        table[shown.index(neuron) if neuron in shown else -1, pattern] += share
    table, at = table[:, patterns], range(len(patterns))
    for k, (neuron, colour) in enumerate(
        zip(shown, (*COLOURS[:MOST_NEURONS], "0.75"), strict=False)
    ):
        label = f"{len(neurons) - MOST_NEURONS:,} others" if neuron is None else f"neuron {neuron}"
        own.bar(at, table[k], bottom=table[:k].sum(axis=0), color=colour, label=label)
    labels = [literal(memories.label(k).removeprefix("pattern ")) for k in patterns]
    own.set_xticks(at, labels, rotation=90 * (max(map(len, labels)) > 2))
    own.yaxis.set_major_formatter(PercentFormatter(1))
    own.margins(y=0.3)
    own.legend(ncols=min(len(shown), 4), fontsize="small", loc="upper right")
    framed(own, "pattern", f"share in the bound of {found.bound:.4g}")
    if found.connections:
        side = ax.inset_axes((0.76, 0, 0.24, 1))
        names = [f"{source} → {target}" for source, target, _ in found.connections]
        side.barh(range(len(names)), [link.gain for link in found.connections], color=COLOURS[0])
        side.set_yticks(range(len(names)), names)
        side.invert_yaxis()
        framed(side, "gain, at most", "missing connection")
    ax.set_title(
        f"one more of max_weight buys at most {found.per_weight:.3g}, and of max_bias "
        f"{found.per_bias:.3g}",
        fontsize="medium",
    )
    return ax
