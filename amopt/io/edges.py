"""Edge lists and graphs. The target of an edge listens to its source."""

import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np

from amopt.errors import InputError
from amopt.io.tables import Cells, count_up, is_word, number
from amopt.model.patterns import Patterns
from amopt.runtime.progress import logger
from amopt.words import counted

SOURCES = {"source", "from", "pre", "regulator", "col", "column", "j"}
TARGETS = {"target", "to", "post", "row", "i"}
SIGNS = {r"\+|->|activ\w*": 1.0, r"-\|?|inhib\w*|repress\w*": -1.0}

Edge = tuple[str, str, str, str]  # where it stands, its source, its target and its value


def attribute(data: str, option: str) -> str:
    """An edge's value for an option, from its attributes as networkx prints them."""
    found = dict(re.findall(r"'(sign|weight)': *(?:np\.\w+\()?'?([^,'})]+)", data))
    sign = found.get("sign", found.get("weight", "0"))
    return {"mask": "1", "signs": sign}.get(option, found.get("weight", ""))


def graph_edges(graph: Any, option: str, patterns: Patterns) -> list[Edge]:
    """Those of a networkx graph or a GraphML file."""
    import networkx as nx

    try:
        graph = nx.read_graphml(graph) if isinstance(graph, Path) else graph
    except (ParseError, nx.NetworkXError, KeyError, ValueError):
        raise InputError("this is not a whole GraphML file") from None
    names = nx.get_node_attributes(graph, "name") if patterns.names else {}
    node = {v: re.sub(r"np\.\w+\((\d+)\)", r"\1", str(names.get(v, v))) for v in graph}
    edges = graph.to_directed(as_view=True).edges(data=True)
    return [(f"{u} → {v}", node[u], node[v], attribute(str(d), option)) for u, v, d in edges]


def are_edges(rows: list[Cells], patterns: Patterns) -> bool:
    """Whether rows are headed as edges, name two things each, or are too narrow for a table."""
    titles = {cell.lower() for _, row in rows[:5] for cell in row} - _neurons(patterns).keys()
    last = next((cells for _, cells in reversed(rows) if any(cells)), [])
    cells = [cell for cell in last if cell]
    narrow = 1 < len(cells) <= 4 and len(last) < patterns.n
    return (
        bool(titles & SOURCES - {"j"} and titles & TARGETS)
        or sum(map(is_word, cells[:2])) > 1
        or narrow
    )


def listed_edges(rows: list[Cells], option: str, patterns: Patterns, is_sif: bool) -> list[Edge]:
    """Lines of "source target value", or SIF's "source sign targets"; a header may reorder them."""
    neurons, header = _neurons(patterns), list[str]()
    has_corner = not next((cells[0] for _, cells in rows if any(cells)), "")
    rows = [(at, [cell.casefold() for cell in cells if cell]) for at, cells in rows if any(cells)]
    if is_sif:
        for at in (at for at, row in rows if len(row) == 2):
            raise InputError(f"line {at}: SIF has a source, a relation and then its targets")
        return [(f"line {at}", row[0], end, row[1]) for at, row in rows for end in row[2:]]
    while rows[1:] and (
        all(is_word(cell) and cell not in neurons for cell in rows[0][1][:2] + rows[0][1][-1:])
        or (count_up(rows[0][1]) and is_word(rows[1][1][1 % len(rows[1][1])]))  # pandas' 0,1,2
    ):
        header = rows.pop(0)[1]
    index = int(
        len(header) > 1
        and all(len(row) == len(header) + 1 for _, row in rows)
        and (has_corner or count_up([row[0] for _, row in rows]))
    )
    titled = [
        next((k for k, title in enumerate(header) if title in words), None)
        for words in (SOURCES, TARGETS, {"sign" if "sign" in header else "weight"})
    ]
    spare = (k for k in range(len(header) + 3) if k not in titled)
    places = [index + (next(spare) if k is None else k) for k in titled]
    edges = [(f"line {at}", *("".join(row[k : k + 1]) for k in places)) for at, row in rows]
    if header[places[2] - index :][:1] == ["type"] and {number(e[3]) for e in edges} <= {1, 2}:
        edges = [(*edge[:3], "1" if number(edge[3]) == 1 else "-1") for edge in edges]  # RACIPE's
    elif option == "signs" and titled[2] is None and {"1", "2"} >= {e[3] for e in edges} >= {"2"}:
        raise InputError(
            "a sign of 2 may inhibit, as in RACIPE, or be a weight. Head the columns "
            "Source Target Type for the one, or source target weight for the other"
        )
    both_ways = (edge for edge, (_, row) in zip(edges, rows, strict=True) if "undirected" in row)
    edges += [(at, target, source, value) for at, source, target, value in both_ways]
    for at in (at for at, row in rows if len(row) > max(3, len(header) + index)):
        raise InputError(
            f"line {at}: this is more than a source, a target and a value; add a header"
        )
    logger.info(f"{counted(len(edges), 'edge')}, with the source in column {places[0] + 1}")
    return edges  # type: ignore[return-value]


def entries(edges: list[Edge], option: str, patterns: Patterns) -> dict[tuple[int, int], float]:
    """The value in each row and column that has an edge."""
    neurons, values = _neurons(patterns), dict[tuple[int, int], float]()
    for place, source, target, text in edges:
        for node in (node for node in (source, target) if node.casefold() not in neurons):
            raise InputError(
                f"{place}: the node {node} is no neuron. An edge is a source, a target and a value "
                f"(in a .sif file, the value is between them); neurons are 0 to {patterns.n - 1}, "
                "or the names in the patterns' header"
            )
        value = number(text)
        if option == "mask" and not (is_word(text) and text in neurons):
            value = float(value != 0)
        elif option == "signs":
            word = (sign for form, sign in SIGNS.items() if re.fullmatch(form, text, re.I))
            value = next(word, None) if value is None else float(np.sign(value))
        if value is None:
            raise InputError(f"{place}: an edge of `{option}` needs a number, not {text!r}")
        if (
            values.setdefault((neurons[target.casefold()], neurons[source.casefold()]), value)
            != value
        ):
            raise InputError(f"{place}: this edge was given before, with another value")
    if option == "signs" and values and not any(values.values()):
        raise InputError("none of these edges has a sign; a graph needs `sign` or `weight` on them")
    return values


def _neurons(patterns: Patterns) -> dict[str, int]:
    cells = np.ndindex(*patterns.shape) if patterns.shape else ()
    keys = (*enumerate(range(patterns.n)), *enumerate(cells), *enumerate(patterns.names))
    return {str(key).casefold(): i for i, key in keys}
