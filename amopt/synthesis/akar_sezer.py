"""The overlap-design algorithm of Akar & Sezer (2001), section 4.1."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from amopt.decomposition.expansion import Expansion
from amopt.errors import InputError
from amopt.model.network import Network
from amopt.model.patterns import Patterns
from amopt.model.sequences import check_no_steps
from amopt.model.structure import as_array, membership

Method = Callable[[Patterns], Network]


@dataclass(frozen=True, eq=False)
class OverlapDesign:
    """Every stage of the algorithm. `stages` has the network designed for each of the levels."""

    expansion: Expansion
    stages: tuple[Network, ...]
    subnetworks: tuple[Network, ...]
    expanded: Network
    network: Network


def overlap_design(patterns: Any, groups: Sequence[Sequence[int]], method: Method) -> OverlapDesign:
    """Design the shared neurons first, then those that listen to them, and contract.

    `method` takes patterns to a network. It needs to know nothing of groups: it is given all the
    neurons that one level may hear, and only that level's rows are taken from its answer.
    """
    patterns, expansion = Patterns.of_states(patterns), Expansion(groups)
    check_no_steps(patterns, "the algorithm of Akar & Sezer")
    n = patterns.n
    membership(groups, n)
    weights, bias, decay, stages = np.zeros((n, n)), np.zeros(n), np.zeros(n), []
    spacing = np.zeros(n) if patterns.neuron_levels else None
    for neurons, heard in expansion.levels:
        stage = method(patterns.at(heard).unique())
        if stage.hidden:
            raise InputError("the algorithm of Akar & Sezer has no `hidden` neurons; use `design`")
        rows = np.searchsorted(heard, neurons)
        weights[np.ix_(neurons, heard)] = as_array(stage.weights[rows])
        bias[neurons], decay[neurons] = stage.bias[rows], stage.decay[rows]
        if spacing is not None:
            spacing[neurons] = stage.spacing[rows]
        stages.append(stage)
    whole = {"weights": weights, "bias": bias, "decay": decay, "patterns": patterns}
    network = replace(stages[0], **whole, spacing=spacing, shape=None, spec=None)
    subnetworks, expanded = expansion.subnetworks(network), expansion.expand(network)
    return OverlapDesign(expansion, tuple(stages), subnetworks, expanded, network)
