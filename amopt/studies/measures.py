"""The figures by which designs are compared, the same for every network."""

from amopt.analysis import equilibria
from amopt.analysis.summary import quick_count, quick_recall
from amopt.analysis.verify import verify
from amopt.model.network import Network
from amopt.model.spec import Spec
from amopt.typedefs import Row

MEASURES = (
    *(
        "stored",
        "margin",
        "relative_margin",
        "connections",
        "spurious",
        "spurious_exact",
        "spurious_found",
    ),
    *("recall", "recall_low", "recall_high"),
)
LISTED_UP_TO = 12  # neurons for which unsaturated equilibria are cheap to list


def measures(network: Network, spec: Spec, effort: float = 1.0) -> Row:
    """`relative_margin` is the margin over the largest entry of W, or of T − A."""
    check, recall = verify(network), quick_recall(network, spec, effort)
    count, exact = quick_count(network, spec, effort)
    if network.graded and network.size <= LISTED_UP_TO:
        count += len(equilibria.unsaturated_equilibria(network))
    elif network.graded:
        exact = exact and equilibria.diagonal_rules_out(network)
    largest = abs(network.linear).max()
    return {
        "stored": int(network.memories.goals.any(axis=1).sum()) - len(check.lost),
        "margin": check.margin,
        "relative_margin": check.margin / float(largest) if largest else None,
        "connections": network.connections,
        "spurious": count if exact else None,  # what a search finds says more of the search
        "spurious_found": count,
        "spurious_exact": exact,
        "recall": recall.recall.value,
        "recall_low": recall.recall.low,
        "recall_high": recall.recall.high,
    }
