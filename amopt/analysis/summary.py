"""The two quick figures that show whether a large margin hides a useless memory."""

import numpy as np

from amopt.analysis.attractors import Count, count_or_search, spurious
from amopt.analysis.counting import counter
from amopt.analysis.curves import RecallPoint, recall_point
from amopt.analysis.noise import Faults
from amopt.model.network import Network
from amopt.model.settings import RecallOptions
from amopt.model.spec import Spec
from amopt.runtime.threads import running

RUNS, CELLS = 500, 50_000  # the most runs, and the most neurons in all of them, at an effort of 1
COUNT_WORK = 1e6  # partial states of an exact count
WIDEST = 32  # neurons that it must remember at a time


@running()
def quick_count(network: Network, spec: Spec | None, effort: float = 1.0) -> Count:
    seed, runs = (spec or Spec()).seed, _runs(network, effort)
    counting = counter(network)
    # Neurons that hold their own states rule few partial states out, so a wide count would fail.
    is_hopeless = counting.width > WIDEST and len(network.self_feedback) == network.n
    fixed = count_or_search(counting, network, COUNT_WORK * effort * (not is_hopeless), runs, seed)
    return spurious(network, fixed)


@running()
def quick_recall(network: Network, spec: Spec | None, effort: float = 1.0) -> RecallPoint:
    spec = spec or Spec()
    options = RecallOptions(seed=spec.seed, max_steps=int(2 * effort * network.system.usual_steps))
    return recall_point(
        network,
        spec.flips,
        spec.noise,
        _runs(network, effort),
        options,
        Faults(network, spec.weight_error, spec.relative) if spec.weight_error else None,
    )


def _runs(network: Network, effort: float) -> int:
    """It depends on the size alone, so that all networks get the same probes."""
    return int(np.clip(CELLS * effort / network.n, 10, RUNS * effort))
