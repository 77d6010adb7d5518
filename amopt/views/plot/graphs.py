"""A run as a raster, and a small network's wiring and state graph."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from amopt.analysis.census import successors
from amopt.errors import InputError
from amopt.model.network import Network
from amopt.model.states import encoded
from amopt.typedefs import FilePath
from amopt.views.plot.networks import MOST_NAMES
from amopt.views.plot.style import COLOURS, axes, literal
from amopt.views.wirings import edges

MOST_WIRED, MOST_GRAPHED = 64, 12  # neurons
MOST_BASINS = 30


def raster(network: Network | FilePath, probe: Any, ax: Any = None, **options: Any) -> Any:
    """One run, with a row for each neuron. The options are those of `recall`."""
    network = Network.of(network)
    states, names = network.trajectory(probe, **options).states, network.memories.names
    ax, low = axes(ax, (7, min(6, 1.2 + 0.25 * network.n))), -(network.states == "bipolar")
    top = network.memories.top
    ax.imshow(states.T, cmap="gray_r", vmin=low, vmax=top, aspect="auto", interpolation="nearest")
    ax.set(xlabel="step", ylabel="" if names else "neuron")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if 0 < len(names) <= MOST_NAMES:
        ax.set_yticks(range(network.n), map(literal, names))
    return ax


def wiring(network: Network | FilePath, bold: Sequence[Sequence[int]] = (), ax: Any = None) -> Any:
    """Blue arrows activate and red bars inhibit. `bold` ones are given as (source, target, …)."""
    import networkx as nx

    network = Network.of(network)
    if network.size > MOST_WIRED:
        raise InputError(f"a wiring is drawn for up to {MOST_WIRED} neurons; plot the weights")
    ax, graph = axes(ax, (6.5, 6)), nx.empty_graph(network.size, nx.DiGraph)
    where, strong = nx.circular_layout(graph), {tuple(link[:2]) for link in bold}
    size = 18_000 / max(network.size, 10)
    for source, target, sign in edges(network):
        is_faint = bool(strong) and (source, target) not in strong
        nx.draw_networkx_edges(
            graph,
            where,
            [(source, target)],
            width=1 if is_faint else 2,
            alpha=0.4 if is_faint else 1,
            edge_color="tab:blue" if sign > 0 else "tab:red",
            arrowstyle="-|>" if sign > 0 else "|-|,widthA=0,widthB=0.4",
            arrowsize=14,
            min_target_margin=size**0.5 / 2 + 4,
            node_size=size,
            connectionstyle="arc3,rad=0.08",
            ax=ax,
        )
    names = dict(enumerate(map(literal, network.corners.names))) or None
    nx.draw_networkx_nodes(graph, where, node_size=size, node_color="0.92", ax=ax)
    nx.draw_networkx_labels(graph, where, names, font_size=8, ax=ax)
    ax.set_axis_off()
    return ax


def state_graph(network: Network | FilePath, ax: Any = None) -> Any:
    """Every state, flowing inwards to its attractor. The wanted states and steps stand out."""
    network = Network.of(network)
    top = network.memories.top
    if network.graded or network.n > (most := int(MOST_GRAPHED / np.log2(top + 1))):
        raise InputError(f"a state graph is for Hopfield networks of up to {most} neurons")
    following, ax = successors(network.system.gates).tolist(), axes(ax, (8, 5.5))
    where = _radial_layout(following)
    wanted = [s for s in encoded(network.memories.on, top).tolist() if s in where]
    for states, colour, width in ((list(where), "0.6", 0.3), (wanted, COLOURS[1], 2.0)):
        ax.add_collection(
            LineCollection(
                [(where[s], where[following[s]]) for s in states], color=colour, lw=width
            )
        )
        points = np.reshape([where[s] for s in states], (-1, 2))
        ax.scatter(*points.T, s=12 * width, color=colour, zorder=3, linewidths=0)
    ax.set(aspect="equal")
    ax.set_title(f"{len(where):,} of {len(following):,} states", fontsize="medium")
    ax.set_axis_off()
    return ax


def _radial_layout(following: list[int]) -> dict[int, tuple[float, float]]:
    """The largest basins as discs. A state's radius is its distance from the attractor."""
    import networkx as nx

    graph = nx.DiGraph([(after, state) for state, after in enumerate(following)])
    basins = sorted(nx.weakly_connected_components(graph), key=len, reverse=True)[:MOST_BASINS]
    where, top, left, down, wide = {}, len(basins[0]) ** 0.3, 0.0, 0.0, 0.0
    for basin in basins:
        tree, radius = graph.subgraph(basin).copy(), len(basin) ** 0.3
        cycle = nx.find_cycle(tree)
        tree.remove_edges_from(cycle)
        tree.add_edges_from((-1, state) for state, _ in cycle)
        depth = nx.single_source_shortest_path_length(tree, -1)
        angle, inner = dict[int, float](), len(cycle) == 1
        for rank, state in enumerate(nx.dfs_postorder_nodes(tree, -1)):
            own = [angle[child] for child in tree[state]] or [2 * np.pi * rank / len(basin)]
            angle[state] = (min(own) + max(own)) / 2
        if down + 2 * radius > 2 * top + 1e-9:  # on to the next column
            left, down, wide = left + 2.2 * wide, 0.0, 0.0
        for state in basin:
            r = radius * (depth[state] - inner) / max(max(depth.values()) - inner, 1)
            x, y = (
                left + radius + r * np.cos(angle[state]),
                down + radius + r * np.sin(angle[state]),
            )
            where[state] = x, -y
        down, wide = down + 2.2 * radius, max(wide, radius)
    return where
