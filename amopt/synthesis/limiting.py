"""What limits a margin, read from the duals.

Shares y ≥ 0 that add up to 1 prove a bound: no margin exceeds the y-weighted mean of the rows, and
the largest value of that mean within the limits is read off its coefficients, the pull Aᵀy.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from amopt.model.network import Network
from amopt.model.shown import Shown
from amopt.model.structure import as_array
from amopt.programs.arrays import best_gains
from amopt.programs.inequalities import Inequalities
from amopt.programs.proof import Proof
from amopt.programs.variables import Variables
from amopt.typedefs import Array

WIDENING = 1e-6  # the relative change of a range from which a slope is taken
MOST_CONNECTIONS, MOST_NEURONS = 10, 32  # that are listed, and among whose inputs they are sought


class Binding(NamedTuple):
    """The inequality of a neuron in a pattern, with its share of the proof.

    `side` is 1 if the field must stay above something, and -1 if below.
    """

    neuron: int
    pattern: int
    share: float
    side: int


class Missing(NamedTuple):
    """If `target` could listen to `source`, the bound would rise by at most `gain`."""

    source: int
    target: int
    gain: float


@dataclass(frozen=True, eq=False, repr=False)
class Limiting(Shown):
    """What limits a design's margin. Iterating over it gives `shares`.

    The gains are upper bounds: once this neuron is relieved, another may limit the margin.

    Attributes
    ----------
    shares
        The inequalities that bind, the largest share first.
    bound
        What the shares prove by themselves. It is the design's bound unless that also needed a
        MILP, `tolerance`, `constraints`, or an `l1_budget` on tied weights.
    per_weight, per_bias
        The most that this bound gains for each unit more of `max_weight` alone, and of `max_bias`.
    connections
        The forbidden connections that promise most. One from a neuron to itself is self-feedback.
    """

    shares: tuple[Binding, ...]
    bound: float
    per_weight: float
    per_bias: float
    connections: tuple[Missing, ...]
    network: Network = field(repr=False)

    def __iter__(self) -> Iterator[Binding]:
        return iter(self.shares)

    def __len__(self) -> int:
        return len(self.shares)

    def totals(self, by: str) -> dict[int, float]:
        """The share of each "neuron" or of each "pattern", the largest first."""
        sums: dict[int, float] = {}
        for binding in self.shares:
            sums[getattr(binding, by)] = sums.get(getattr(binding, by), 0) + binding.share
        return dict(sorted(sums.items(), key=lambda item: -round(item[1], 9)))

    def __repr__(self) -> str:
        return f"<Limiting: {len(self)} inequalities prove a bound of {self.bound:.6g}>"


def limiting(proof: Proof, network: Network) -> Limiting:
    rows, shares = proof.rows, proof.shares
    spec, order = rows.variables.problem.spec, np.argsort(-shares.round(12), kind="stable")
    patterns = rows.variables.problem.task.pattern[rows.state]
    columns = rows.neuron, patterns, shares, rows.sign.astype(int)
    bindings = map(Binding._make, zip(*(column[order].tolist() for column in columns), strict=True))
    rows = rows.on(rows.variables.only(np.isin(rows.variables.part_of, rows.part[:1])))
    pull, variables = rows.transposed(shares), rows.variables
    bound, slopes = _proved(rows, shares, pull), []
    is_bias = variables.means(variables.source == variables.n) > 0
    kinds = variables.is_link | variables.is_loop, is_bias
    for kind, most in zip(kinds, (spec.weight_bound, spec.bias_bound), strict=True):
        wider = _widened(variables, kind, most)
        slopes.append((_proved(rows.on(wider), shares, pull) - bound) / (WIDENING * (most or 1)))
    if not spec.bias_bound:
        pulls = np.bincount(rows.neuron, rows.sign * shares)
        slopes[1] = abs(pulls.sum()) if spec.shared_bias else abs(pulls).sum()
    per_weight, per_bias = (round(float(slope), 6) for slope in slopes)
    return Limiting(tuple(bindings), bound, per_weight, per_bias, _missing(rows, shares), network)


def _widened(variables: Variables, kind: Array, most: float) -> Variables:
    """With a little more room for the variables of a kind whose bounds are ± `most`."""
    lower, upper = (
        bound
        + WIDENING
        * side
        * most
        / variables.unit
        * (kind & np.isclose(variables.held(bound), side * most))
        for bound, side in ((variables.lower, -1), (variables.upper, 1))
    )
    return replace(variables, lower=lower, upper=upper)


def _proved(rows: Inequalities, shares: Array, pull: Array) -> float:
    """The largest pull·v within the bounds, the fan-in and the L1 budget."""
    variables, spec = rows.variables, rows.variables.problem.spec
    bound = best_gains(pull, variables.lower, variables.upper).sum()
    if spec.max_fan_in is not None or spec.l1_budget:
        own = variables.untied()
        pull = rows.on(own).transposed(shares)
        reach = np.where(pull > 0, own.upper, -own.lower)
        optional = own.is_link & own.may_be_zero
        budgets = (spec.fan_in, reach / own.widest), ((spec.l1_budget or np.inf) / own.unit, reach)
        for most, costs in budgets:
            gains = abs(pull) * reach
            best = _knapsacks(gains[optional], costs[optional], own.owner[optional], most)
            bound = min(bound, gains[~optional].sum() + best)
    return float(bound * variables.unit)


def _knapsacks(gains: Array, costs: Array, owner: Array, most: float) -> float:
    """The best total gain if each owner may spend `most`, and may take part of an item."""
    costs = costs.clip(min=1e-300)
    order = np.lexsort((-gains / costs, owner))
    gains, costs, owner = gains[order], costs[order], owner[order]
    before = np.cumsum(costs) - costs
    left = most - (before - before[np.searchsorted(owner, owner)])
    return float(gains @ (left.clip(0, costs) / costs))


def _missing(rows: Inequalities, shares: Array) -> tuple[Missing, ...]:
    """The reduced cost of each absent weight of the neurons with the largest shares."""
    variables, problem = rows.variables, rows.variables.problem
    totals, n = np.bincount(rows.neuron, shares), variables.n
    chosen = np.argsort(-totals, kind="stable")[: min(MOST_NEURONS, np.count_nonzero(totals))]
    signed, states = np.zeros((n, len(rows.states))), rows.states[:, :n]
    np.add.at(signed, (rows.neuron, rows.state), rows.sign * shares)
    pull = signed[chosen] @ states
    absent = ~as_array(problem.links[chosen]).astype(bool)
    absent[np.arange(len(chosen)), chosen] = ~np.isin(chosen, variables.feedback)
    absent[chosen >= problem.patterns.n, problem.patterns.n :] = False
    line, source = np.nonzero(absent)
    target, pull = chosen[line], pull[absent]
    if problem.spec.symmetric:
        pull += (states[:, chosen].T @ signed.T)[absent] * (source != target)
        pull[np.isin(source, chosen) & (source > target)] = 0  # each pair once
    lower, upper = (
        end - problem.spec.leak * (source == target) for end in problem.weight_range(target, source)
    )
    gains = best_gains(pull, lower, upper).round(9)
    best = np.argsort(-gains, kind="stable")[: min(MOST_CONNECTIONS, (gains > 0).sum())]
    return tuple(map(Missing, source[best].tolist(), target[best].tolist(), gains[best].tolist()))
