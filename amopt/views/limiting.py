"""What limits a margin, as facts for --json and as text."""

from typing import TYPE_CHECKING, Any

from amopt.views.drawing import table
from amopt.words import listed

if TYPE_CHECKING:
    from amopt.synthesis.limiting import Limiting

MOST_NAMED, MOST_ROWS = 6, 12


def limiting_facts(found: "Limiting | None") -> dict[str, Any]:
    if not found:
        return {"limiting": [], "sensitivity": None}
    keys = ("neuron", "pattern", "share", *["side"] * bool(found.network.neuron_levels))
    gains = {name: getattr(found, name) for name in ("bound", "per_weight", "per_bias")}
    return {
        "limiting": [dict(zip(keys, binding, strict=False)) for binding in found],
        "sensitivity": gains | {"connections": [link._asdict() for link in found.connections]},
    }


def limiting_text(found: "Limiting", bound: float | None = None) -> str:
    """As in "neuron 38, in B, C, G and R". Of many, those with the largest shares are named.

    If the design's `bound` is lower than they prove, other neurons may be the ones that set it.
    """
    memories, names = found.network.memories, found.network.corners.names
    neurons, patterns = (list(found.totals(by)) for by in ("neuron", "pattern"))
    for items in (neurons, patterns):
        if len(items) <= MOST_NAMED + 1:
            items.sort()
    who = listed((f"{i} ({names[i]})" if names else i for i in neurons), most=MOST_NAMED)
    where = listed(map(memories.label, patterns), most=MOST_NAMED)
    if not memories.labels and len(patterns) > 1:
        where = f"patterns {listed(patterns, most=MOST_NAMED)}"
    text = f"neuron{'s' * (len(neurons) > 1)} {who}, in {where}"
    if bound is not None and bound < found.bound * (1 - 1e-6):
        return f"{text}, to {found.bound:.6g}; and further by the limits on the weights"
    return text


def limiting_lines(found: "Limiting") -> list[str]:
    memories = found.network.memories
    links = (f"{source} → {target} (+{gain:.3g})" for source, target, gain in found.connections[:5])
    rows = [
        ("limited by", limiting_text(found)),
        ("which proves", f"a margin of at most {found.bound:.6g}"),
        ("1 more of `max_weight`", f"buys at most {found.per_weight:.3g}"),
        ("1 more of `max_bias`", f"buys at most {found.per_bias:.3g}"),
        ("best missing connections", listed(links) or "none would help"),
    ]
    shares = [(b.neuron, memories.label(b.pattern), f"{b.share:.1%}") for b in found.shares]
    more = [f"and {len(shares) - MOST_ROWS:,} more"] * (len(shares) > MOST_ROWS)
    return [*table(rows), "", *table([("neuron", "pattern", "share"), *shares[:MOST_ROWS]]), *more]
