"""What all plots share."""

from itertools import cycle
from typing import Any

# Okabe and Ito's palette, which colour-blind readers can tell apart. Markers differ too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vP*Xh"


def axes(ax: Any, size: tuple[float, float] = (6, 3.8)) -> Any:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def looks() -> Any:
    return ({"color": c, "marker": m} for c, m in zip(cycle(COLOURS), cycle(MARKERS)))


def literal(text: str) -> str:
    """A user's label. Between dollar signs, matplotlib would read it as mathematics."""
    return (text if len(text) <= 16 else text[:15] + "…").replace("$", r"\$")


def framed(ax: Any, x: str, y: str) -> Any:
    ax.set(xlabel=x, ylabel=y)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    return ax
