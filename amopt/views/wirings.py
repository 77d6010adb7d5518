"""Needed connections and sparsest wirings, as facts for --json and as lines of text."""

from typing import TYPE_CHECKING, Any

from amopt.model.network import Network
from amopt.model.structure import off_diagonal
from amopt.views.drawing import table
from amopt.words import counted

if TYPE_CHECKING:
    from amopt.synthesis.wirings import Wirings

ARROWS = {1: "→", -1: "⊣", 0: "–"}

Edge = tuple[int, int, int]  # a source, a target and a sign


def edges(network: Network) -> list[Edge]:
    links = off_diagonal(network.weights).tocoo()
    signs = (1 if weight > 0 else -1 for weight in links.data)
    return sorted(zip(links.col.tolist(), links.row.tolist(), signs, strict=True))


def wiring_facts(found: "Wirings") -> dict[str, Any]:
    def named(links: Any) -> list[dict[str, int]]:
        return [dict(zip(("source", "target", "sign"), link, strict=True)) for link in links]

    facts = {name: getattr(found, name) for name in ("proved", "count", "exact")}
    facts |= {
        "connections": found.networks[0].connections,
        "names": found.networks[0].memories.names,
    }
    return facts | {
        "needed": named(found.needed),
        "wirings": [named(edges(n)) for n in found.networks],
    }


def wiring_lines(found: "Wirings") -> list[str]:
    first, wirings = found.networks[0], [set(edges(network)) for network in found.networks]
    names = first.memories.names or range(first.n)

    def text(links: Any) -> str:
        return (
            ", ".join(f"{names[j]} {ARROWS[s]} {names[i]}" for j, i, s in sorted(links)) or "none"
        )

    shared = set.intersection(*wirings)
    proof = "proved" if found.proved else "not proved; raise `time_limit`"
    count = ("" if found.exact else "at least ") + counted(found.count, "such wiring")
    rows = [
        ("patterns", str(first.memories)),
        ("every network needs", text(found.needed)),
        ("fewest", f"{counted(first.connections, 'connection')} ({proof}), in {count}"),
        ("those below share", text(shared)),
        *((f"wiring {k} adds", text(own - shared)) for k, own in enumerate(wirings)),
    ]
    return [
        *table(rows),
        "",
        "→ activates, ⊣ inhibits, – does either. Self-feedback is not counted.",
    ]
