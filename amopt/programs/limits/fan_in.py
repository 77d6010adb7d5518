"""`max_fan_in`: a bound on the number of others that each neuron listens to."""

from functools import cached_property

import numpy as np

from amopt.programs.builder import Builder, diagonal
from amopt.programs.inequalities import Inequalities
from amopt.programs.limits.base import Limit
from amopt.programs.limits.l1_budget import L1Budget
from amopt.programs.variables import Variables
from amopt.runtime.budget import spend
from amopt.typedefs import Array, Sparse


class FanIn(Limit):
    options = ("max_fan_in",)
    discrete = True

    def write(self, builder: Builder) -> None:
        builder.limit_each_neuron("fan_in", builder.used, self.variables.hears, self.spec.fan_in)

    def violated(self, rows: Inequalities, values: Array) -> Array:
        return self.variables.part[self.variables.hears @ (values != 0) > self.spec.fan_in]

    def project(self, values: Array) -> Array:
        """Hard thresholding."""
        if (self.variables.hears @ (values != 0)).max() <= self.spec.fan_in:
            return values
        kept = largest(self.variables, values, self.spec.fan_in)
        return (values * kept).clip(self.variables.lower, self.variables.upper)


class FanInHull(L1Budget):
    """The convex hull of that limit: Σ |w| / (the most that w can be) is at most the fan-in."""

    @property
    def most(self) -> float:
        return self.spec.fan_in

    @cached_property
    def prices(self) -> Sparse:
        return self.variables.hears @ diagonal(1 / self.variables.widest)


def largest(variables: Variables, values: Array, fan_in: float) -> Array:
    """A mask of the largest links that their neurons have room for, and of all the rest."""
    size = np.where((variables.lower > 0) | (variables.upper < 0), np.inf, abs(values))
    order, kept = np.argsort(-size, kind="stable"), ~variables.is_link
    order = order[variables.is_link[order]]
    if variables.parts == variables.n:  # no neuron takes another's room
        spend(2e-7 * len(order))
        order = order[np.argsort(variables.owner[order], kind="stable")]
        owner = variables.owner[order]
        kept[order[np.arange(len(order)) - np.searchsorted(owner, owner) < fan_in]] = True
        return kept
    # The greedy choice, in rounds: a link is safe if it fits with all the larger ones that are
    # open.
    room = np.full(variables.n, float(fan_in))
    hears = variables.hears[:, order].sorted_indices().tocoo()
    neuron, link, copies = hears.row, order[hears.col], hears.data
    while len(link):
        spend(1e-4 + 1e-7 * len(link))
        total = np.cumsum(copies)
        needed = total - (total - copies)[np.searchsorted(neuron, neuron)]
        safe = ~np.isin(link, link[needed > room[neuron]], kind="table")
        kept[link[safe]] = True
        room -= np.bincount(neuron, copies * safe, len(room))
        is_open = ~np.isin(link, link[safe | (copies > room[neuron])], kind="table")
        neuron, link, copies = neuron[is_open], link[is_open], copies[is_open]
    return kept
