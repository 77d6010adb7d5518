"""A network in other programs' formats. One that would change its meaning is refused."""

import io
import itertools
import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from amopt.dynamics.gates import Gates
from amopt.errors import InputError
from amopt.io.spreadsheets import spreadsheet
from amopt.model.network import Network
from amopt.model.structure import as_array, off_diagonal
from amopt.typedefs import Array
from amopt.words import listed

DENSE_UP_TO = 8192  # neurons, for the formats that write every weight
PAIRS_UP_TO = 2048  # the same, with a line for each
BNET_FAN_IN, BNET_RULE = 12, 10**7
# BoolNet's constants and operators, which it reserves in any letter case.
BNET_WORDS = {"true", "false", "all", "any", "maj", "sumis", "sumgt", "sumlt"}
BNET_WORDS |= {"timeis", "timelt", "timegt"}


def as_csv(network: Network) -> bytes:
    """A row for each neuron: its weights, its bias, and any spacing. All but plain ones add a
    header.
    """
    if (network.decay != network.graded).any():
        raise InputError("a CSV file has no place for a decay A other than 1; use mat or graphml")
    names = _names(network) if network.hidden or network.neuron_levels else network.memories.names
    table, header = _dense(network), (*names, "bias")
    if network.neuron_levels:
        table, header = np.column_stack([table, network.spacing]), (*header, "spacing")
    rows = ([int(x) if x.is_integer() else x for x in row.tolist()] for row in table)
    return spreadsheet(itertools.chain([header] * bool(names), rows))


def as_mat(network: Network) -> bytes:
    from scipy.io import savemat

    file = io.BytesIO()
    arrays = {"weights": network.weights, "bias": network.bias, "decay": network.decay}
    arrays["patterns"] = network.patterns.astype(float)
    if network.memories.has_steps:
        arrays["targets"] = network.memories.goals.astype(float)
    if network.neuron_levels:
        arrays |= {"spacing": network.spacing, "greys": np.array(network.memories.greys or ())}
    savemat(file, arrays | _kind(network), oned_as="column")
    return file.getvalue()


def as_graph(network: Network) -> Any:
    """A networkx DiGraph in which an edge u → v has the weight with which v listens to u."""
    import networkx as nx

    graph = nx.from_scipy_sparse_array(sparse.csr_array(network.weights.T), create_using=nx.DiGraph)
    graph.graph.update(_kind(network))
    nx.set_node_attributes(graph, dict(enumerate(network.bias.tolist())), "bias")
    nx.set_node_attributes(graph, dict(enumerate(network.corners.names)), "name")
    if network.graded:
        nx.set_node_attributes(graph, dict(enumerate(network.decay.tolist())), "decay")
    if network.neuron_levels:
        nx.set_node_attributes(graph, dict(enumerate(network.spacing.tolist())), "spacing")
    return graph


def as_graphml(network: Network) -> bytes:
    import networkx as nx

    file = io.BytesIO()
    nx.write_graphml(as_graph(network), file)
    return file.getvalue()


def as_ising(network: Network) -> bytes:
    """dimod's model of the energy −½ xᵀWx − bᵀx, over spins; a binary x is (s + 1) / 2."""
    _check_two_states(network, "an Ising model")
    if not network.symmetric:
        raise InputError("an Ising model needs symmetric weights; design with `symmetric`")
    if loops := network.self_feedback:
        raise InputError(
            f"an Ising model has no self-feedback, and neurons {listed(loops)} have it; "
            "design with `self_feedback` none"
        )
    weights, bias, offset = off_diagonal(network.weights), network.bias, 0.0
    if network.states == "binary":
        offset = -weights.sum() / 8 - bias.sum() / 2
        weights, bias = weights / 4, bias / 2 + weights.sum(axis=1) / 4
    pairs = sparse.triu(weights, format="coo")  # each pair once: dimod would add both triangles
    model = {
        "type": "BinaryQuadraticModel",
        "version": {"bqm_schema": "3.0.0"},
        "use_bytes": False,
        "index_type": "int32",
        "bias_type": "float64",
        "num_variables": network.size,
        "num_interactions": pairs.nnz,
        "variable_labels": list(range(network.size)),
        "variable_type": "SPIN",
        "offset": float(offset),
        "info": {},
        "linear_biases": (0.0 - bias).tolist(),
        "quadratic_biases": (-pairs.data).tolist(),
        "quadratic_head": pairs.row.tolist(),
        "quadratic_tail": pairs.col.tolist(),
    }
    return json.dumps(model).encode()


def as_hex(network: Network) -> bytes:
    """One two's-complement word a line: the weights row by row, and then the biases."""
    _check_two_states(network, "hex")
    both = _dense(network)
    values = np.append(both[:, :-1], both[:, -1])
    if (values % 1).any() or abs(values).max() >= 2**53 or (network.decay != network.graded).any():
        raise InputError("hex needs whole weights and biases, and A = 1; design with `bits`")
    needed = int(np.where(values < 0, -values - 1, values).max()).bit_length() + 1
    bits = max(needed, (network.spec and network.spec.bits) or 2)
    words = (f"{word % 2**bits:0{-(-bits // 4)}x}" for word in values.astype(int).tolist())
    n = network.size
    title = f"// {bits}-bit two's complement: {n} rows of {n} weights, then {n} biases"
    title += f"; the last {network.hidden} neurons are hidden" * bool(network.hidden)
    return "\n".join([title, *words, ""]).encode()


def as_bnet(network: Network) -> bytes:
    """BoolNet's rules for the synchronous update, with the tie rule."""
    _check_two_states(network, "bnet")
    if network.graded:
        raise InputError(f"bnet is for Hopfield networks, and this one is {network.dynamics}")
    names = [re.sub(r"\W", "_", name, flags=re.ASCII) for name in network.memories.names]
    names = [
        name if name[:1].isalpha() and name.lower() not in BNET_WORDS else f"x_{name}"
        for name in names
    ]
    if len(set(names)) < network.n:
        names = [f"x{i}" for i in range(network.n)]
    gates, n = network.system.gates, network.n
    # A hidden neuron is set within the step, so its rule is written out wherever it is heard.
    inputs = names + [f"({_rule(gates, i, names)})" for i in range(n, network.size)]
    rules = [f"{name}, {_rule(gates, i, inputs)}" for i, name in enumerate(names)]
    return "\n".join(["targets, factors", *rules, ""]).encode()


def _rule(gates: Gates, neuron: int, inputs: list[str]) -> str:
    row = sparse.csr_array(gates.weights[[neuron]])
    if (fan_in := int((row.indices != neuron).sum())) > BNET_FAN_IN:
        raise InputError(
            f"bnet takes up to {BNET_FAN_IN} inputs a neuron, and neuron {neuron} has {fan_in}; "
            "design with `max_fan_in`"
        )
    heard = ["!" * int(w < 0) + inputs[j] for j, w in zip(row.indices, row.data, strict=True)]
    sets = _implicants(row.data, gates.offset[neuron])
    if sets.sum(axis=0) @ list(map(len, heard)) > BNET_RULE:
        raise InputError(
            f"the bnet rule of neuron {neuron} would pass {BNET_RULE:,} characters; "
            "design with a lower `max_fan_in`"
        )
    terms = [" & ".join(itertools.compress(heard, term)) for term in sets]
    name = inputs[neuron % gates.n]  # not every reader knows constants, so they are spelled out
    rule = " | ".join(f"({term})" for term in terms) if all(terms) else f"{name} | !{name}"
    return rule or f"{name} & !{name}"


def as_conductances(network: Network, span: tuple[float, ...] = (0, 1)) -> bytes:
    """A differential pair for each weight and bias: G⁺ − G⁻ is in proportion to it.

    One device of a pair rests at the least conductance, which draws the least current.
    """
    _check_two_states(network, "a table of conductances")
    (low, high), table = span, _dense(network)
    if not low < high:
        raise InputError("`conductance_range` is the least conductance and then the greatest")
    if network.size > PAIRS_UP_TO or (network.decay != network.graded).any():
        raise InputError(f"conductances are for up to {PAIRS_UP_TO:,} neurons, with A = 1")
    scaled = table * (high - low) / (abs(table).max() or 1)
    plus, minus = ((low + side).clip(low, high).ravel().tolist() for side in (scaled, -scaled))
    names = _names(network)
    cells = itertools.product(names, [*names, "bias"])
    rows = (
        (*cell, *values)
        for cell, *values in zip(cells, table.ravel().tolist(), plus, minus, strict=True)
    )
    return spreadsheet(itertools.chain([("neuron", "input", "weight", "g_plus", "g_minus")], rows))


def _implicants(weights: Array, offset: float) -> Array:
    """The least sets of inputs that turn a threshold gate on by leaning its way."""
    sets = np.array(list(itertools.product((False, True), repeat=len(weights))), bool)
    field = sets @ abs(weights) + weights.clip(max=0).sum() + offset
    weakest = np.where(sets, abs(weights), np.inf).min(axis=1, initial=np.inf)
    return sets[(field > 0) & (field <= weakest)]


def _check_two_states(network: Network, what: str) -> None:
    if network.neuron_levels:
        raise InputError(
            f"{what} has no place for the levels and spacings of multilevel neurons; "
            "use csv, mat or graphml"
        )


def _dense(network: Network) -> Array:
    if network.size > DENSE_UP_TO:
        raise InputError(f"this format takes up to {DENSE_UP_TO:,} neurons; use mat or graphml")
    return np.column_stack([as_array(network.weights), network.bias])


def _kind(network: Network) -> dict[str, Any]:
    kind = {name: getattr(network, name) or "" for name in ("dynamics", "states", "tie")}
    counts = {"hidden": network.hidden, "neuron_levels": network.neuron_levels}
    return kind | {name: count for name, count in counts.items() if count}


def _names(network: Network) -> tuple[str | int, ...]:
    hidden = (f"hidden{k}" for k in range(network.hidden))
    return (*(network.memories.names or range(network.n)), *hidden)


# format: (its writer, its suffix)
WRITERS: dict[str, tuple[Callable[..., bytes], str]] = {
    "conductances": (as_conductances, ".csv"),
    "csv": (as_csv, ".csv"),
    "mat": (as_mat, ".mat"),
    "graphml": (as_graphml, ".graphml"),
    "ising": (as_ising, ".json"),
    "hex": (as_hex, ".hex"),
    "bnet": (as_bnet, ".bnet"),
}
