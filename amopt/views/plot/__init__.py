"""Plots. Each takes `ax=`, returns it, and never calls `show`."""

from amopt.views.plot.curves import basins, capacity, frontier, profiles, recall_curve, yield_curve
from amopt.views.plot.duals import limiting
from amopt.views.plot.graphs import raster, state_graph, wiring
from amopt.views.plot.networks import (
    film,
    group_graph,
    groups,
    margins,
    mask,
    patterns,
    spurious,
    weights,
)

__all__ = [
    "basins",
    "capacity",
    "film",
    "frontier",
    "group_graph",
    "groups",
    "limiting",
    "margins",
    "mask",
    "patterns",
    "profiles",
    "raster",
    "recall_curve",
    "spurious",
    "state_graph",
    "weights",
    "wiring",
    "yield_curve",
]
