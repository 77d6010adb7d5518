"""Pictures of patterns, weights, margins, groups and runs."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from scipy import sparse

from amopt.analysis.noise import noisy_probes
from amopt.analysis.recall import commonest_spurious
from amopt.analysis.sampling import affordable
from amopt.analysis.verify import verify
from amopt.model.network import Network
from amopt.model.patterns import Patterns
from amopt.model.settings import DamageOptions
from amopt.typedefs import Array, FilePath, Noise, Shape
from amopt.views.design import damage
from amopt.views.plot.style import COLOURS, axes, framed, literal

MOST_TILES = 60
MOST_BARS = 128
MOST_NAMES = 40  # along an axis
MOST_PIXELS = 512  # along a side of a picture of weights


def patterns(source: Any, ax: Any = None) -> Any:
    """The patterns as pictures with their labels, or as rows if they have no shape."""
    given = source.memories if isinstance(source, Network) else Patterns.of_states(source)
    labels = [literal(given.label(k).removeprefix("pattern ")) for k in range(len(given))]
    if given.shape:
        return _tiles(given.on / given.top, given.shape, labels, ax)
    ax = _raster(given.on / given.top, labels, given.names, ax)
    ax.set_ylabel("pattern")
    return ax


def weights(network: Network | FilePath, ax: Any = None) -> Any:
    """Blue excites, red inhibits. In a large network a pixel shows the largest of its weights."""
    network = Network.of(network)
    ax, table = axes(ax, (5.2, 4.2)), _reduced(network.weights)
    most, edge = abs(table).max() or 1, network.size - 0.5
    image = ax.imshow(table, cmap="RdBu", vmin=-most, vmax=most, extent=(-0.5, edge, edge, -0.5))
    ax.figure.colorbar(image, ax=ax, label="weight")
    return _matrix_axes(ax, network)


def mask(network: Network | FilePath, ax: Any = None) -> Any:
    """The weights that are not zero."""
    network = Network.of(network)
    ax, edge = axes(ax, (4.4, 4.2)), network.size - 0.5
    used = _reduced(network.weights) != 0
    ax.imshow(used, cmap="gray_r", vmin=0, vmax=1, extent=(-0.5, edge, edge, -0.5))
    ax.set_title(f"{network.connections:,} connections")
    return _matrix_axes(ax, network)


def margins(network: Network | FilePath, ax: Any = None) -> Any:
    """Each neuron's least margin, on the grid if there is one. A cross marks self-feedback."""
    network = Network.of(network)
    ax, least = axes(ax, (5.2, 4.2)), verify(network).margins.min(axis=0)
    if network.hidden or not network.shape:
        neurons = np.split(np.arange(network.size), [network.n] * bool(network.hidden))
        for own, colour, label in zip(neurons, COLOURS, ("visible", "hidden"), strict=False):
            if network.size <= MOST_BARS:
                ax.bar(own, least[own], color=colour, label=label)
            else:
                ax.fill_between(own, least[own], step="mid", color=colour, label=label, linewidth=0)
        if network.hidden:
            ax.legend()
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        return _named(framed(ax, "neuron", "margin"), network.corners.names, "x")
    image = ax.imshow(least.reshape(network.shape), cmap="viridis", vmin=min(0, least.min()))
    ax.figure.colorbar(image, ax=ax, label="margin")
    if network.self_feedback and network.n <= 1024:
        rows, columns = np.divmod(network.self_feedback, network.shape[1])
        ax.scatter(columns, rows, marker="X", color="white", edgecolors="black", s=60)
        ax.set_title("✕ self-feedback", fontsize="medium")
    return _whole_ticks(ax, "column", "row")


def groups(members: Sequence[Sequence[int]], shape: Shape, ax: Any = None) -> Any:
    """Each group on the grid: its own neurons black, and those that it shares grey."""
    holders = np.bincount(np.concatenate(members))
    levels = [np.isin(range(len(holders)), g) * np.where(holders > 1, 0.4, 1) for g in members]
    ax = _tiles(np.array(levels), shape, [f"group {k}" for k in range(len(members))], ax)
    ax.set_xlabel("black: the group's own; grey: shared")
    return ax


def group_graph(members: Sequence[Sequence[int]], ax: Any = None) -> Any:
    """The groups as a graph, in which an edge says how many neurons two of them share."""
    import networkx as nx

    ax, graph = axes(ax, (5, 4.2)), nx.empty_graph(len(members))
    for a, b in combinations(graph, 2):
        if common := len(set(members[a]) & set(members[b])):
            graph.add_edge(a, b, shared=common)
    where = nx.circular_layout(graph)
    nx.draw_networkx(graph, where, ax=ax, node_color=COLOURS[5], node_size=900, edge_color="grey")
    if len(graph.edges) <= 40:
        shared = nx.get_edge_attributes(graph, "shared")
        nx.draw_networkx_edge_labels(graph, where, shared, ax=ax, rotate=False, label_pos=0.35)
    ax.set_title("groups, and how many neurons they share", fontsize="medium")
    ax.margins(0.12)
    ax.set_axis_off()
    return ax


def film(
    network: Network | FilePath, probe: Any, frames: int = 8, ax: Any = None, **options: Any
) -> Any:
    """One recall as a film strip. The options are those of `recall`."""
    network = Network.of(network)
    times, states = network.trajectory(probe, **options)
    shown = np.unique(np.rint((len(times) - 1) * np.linspace(0, 1, frames) ** 1.5).astype(int))
    levels = (network.system.bipolar(states[shown]).clip(-1, 1) + 1) / 2
    labels = [f"{network.system.time_word}{time:.3g}" for time in times[shown]]
    return _states(network, levels, labels, ax)


def spurious(
    network: Network | FilePath,
    most: int = 8,
    samples: int = 1000,
    ax: Any = None,
    noise: Noise | None = None,
) -> Any:
    """The spurious states that most damaged patterns end in, each with its share of them."""
    network = Network.of(network)
    noise, level = DamageOptions.parse(noise=noise).settled(network.spec)
    probes = noisy_probes(network.memories, level, affordable(network, samples), noise)[0]
    probes = network.system.bipolar(probes) if network.neuron_levels else probes
    states, shares = commonest_spurious(network, probes, most)
    title = f"{len(probes):,} probes with {damage(noise, level, network)}"
    if not len(states):
        ax = axes(ax, (6, 0.8))
        ax.text(0.5, 0.5, f"None of {title} ended in a spurious state.", ha="center", va="center")
        ax.set_axis_off()
        return ax
    ax = _states(network, (states + 1) / 2, [f"{share:.1%}" for share in shares], ax)
    ax.set_xlabel(f"shares of {title}")
    return ax


def _matrix_axes(ax: Any, network: Network) -> Any:
    """Lines set the hidden neurons off."""
    for draw in (ax.axhline, ax.axvline) if network.hidden else ():
        draw(network.n - 0.5, color="0.3", linewidth=0.8)
    after = f" (hidden from {network.n})" * bool(network.hidden)
    return _named(_whole_ticks(ax, f"from neuron{after}", "to neuron"), network.corners.names, "xy")


def _states(network: Network, levels: Array, labels: Sequence[str], ax: Any) -> Any:
    if network.shape:
        return _tiles(levels, network.shape, labels, ax)
    return _raster(levels, labels, network.memories.names, ax)


def _raster(levels: Array, labels: Sequence[str], names: Sequence[str], ax: Any) -> Any:
    ax = axes(ax, (7, min(6, 1.4 + 0.25 * len(levels))))
    ax.imshow(levels, cmap="gray_r", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    _named(_whole_ticks(ax, "neuron", ""), names, "x")
    if len(levels) <= MOST_NAMES:
        ax.set_yticks(range(len(levels)), labels)
    return ax


def _named(ax: Any, names: Sequence[str], sides: str) -> Any:
    if 0 < len(names) <= MOST_NAMES:
        ax.set_xticks(range(len(names)), map(literal, names), rotation=90)
        if "y" in sides:
            ax.set_yticks(range(len(names)), map(literal, names))
    return ax


def _tiles(levels: Array, shape: Shape, labels: Sequence[str], ax: Any) -> Any:
    from matplotlib.patches import Rectangle

    count, (height, width) = min(len(levels), MOST_TILES), shape
    across = 1 if width > 6 * height else min(count, 12)
    down = -(-count // across)
    dx, dy = 1.25 * width, height + (0.5 * width if across > 1 else 0.06 * width + 0.5)
    inches = 8 if across == 1 else min(10, 1.1 * across)
    ax = axes(ax, (inches, min(12, inches * down * dy / (across * dx) + 0.3)))
    for k in range(count):
        x, y = k % across * dx, k // across * dy
        box = (x, x + width, y + height, y)
        ax.imshow(levels[k].reshape(shape), cmap="gray_r", vmin=0, vmax=1, extent=box)
        ax.add_patch(Rectangle((x, y), width, height, fill=False, edgecolor="0.6", linewidth=0.6))
        ax.annotate(labels[k], (x + width / 2, y), (0, 2), textcoords="offset points", ha="center")
    ax.set(
        xlim=(-0.1, across * dx - 0.2 * width), ylim=(down * dy - dy + height + 0.1, height - dy)
    )
    ax.set(xticks=[], yticks=[], frame_on=False)
    if count < len(levels):
        ax.set_xlabel(f"the first {count} of {len(levels):,}")
    return ax


def _reduced(matrix: Any) -> Array:
    entries, n = sparse.coo_array(matrix), matrix.shape[0]
    side = min(n, MOST_PIXELS)
    rows, columns = (at.astype(int) * side // n for at in (entries.row, entries.col))
    highest, lowest = np.zeros((2, side * side))
    np.maximum.at(highest, rows * side + columns, entries.data)
    np.minimum.at(lowest, rows * side + columns, entries.data)
    return np.where(highest >= -lowest, highest, lowest).reshape(side, side)


def _whole_ticks(ax: Any, x: str, y: str) -> Any:
    ax.set(xlabel=x, ylabel=y)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    return ax
