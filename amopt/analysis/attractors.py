"""Fixed points, cycles and basins, by an exact method where one is affordable."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from amopt.analysis import census as censuses
from amopt.analysis import equilibria
from amopt.analysis.counting import STATE_WORK, Counter, TooLarge, counter
from amopt.analysis.recall import reached_patterns
from amopt.analysis.sampling import FEWEST_SAMPLES, Share, affordable, as_many
from amopt.analysis.search import find_fixed_points, search_work
from amopt.analysis.verify import followed, kept
from amopt.dynamics.base import FIXED, Ending
from amopt.errors import InputError
from amopt.model.network import Network
from amopt.model.sequences import wanted_attractors
from amopt.model.settings import AnalyzeOptions
from amopt.model.states import any_states, decoded, distinct_rows, encoded
from amopt.runtime.budget import Budget
from amopt.runtime.progress import report
from amopt.typedefs import Array
from amopt.words import large

SURE_WIDTH = 34  # remembered neurons up to which a count runs to its end; 12×12 cells need 27
TRIAL_WORK = 4e6  # partial states that a wider count may try; pruning often makes it enough
USUAL_WORK = 1e9  # a few minutes; only an exact request goes further
SEARCH_SHARE = 0.35  # the most that a search for fixed points takes of the work
ALL_CORNERS = 12  # neurons up to which a graded network is run from every corner

Method = Literal["census", "corners", "sample"]


class Count(NamedTuple):
    """A count that is exact, or else a lower bound from a search."""

    value: int
    exact: bool

    def __str__(self) -> str:
        return (
            f"{large(self.value)} (exact)" if self.exact else f"at least {self.value:,} (sampled)"
        )


@dataclass(frozen=True, eq=False)
class Attractors:
    """
    Attributes
    ----------
    fixed_points
        For a graded network, its binary memories.
    spurious
        Those that are not patterns.
    unsaturated
        For a graded network, its other stable equilibria.
    shares
        For each pattern, the share of all corners that end in it. A wanted cycle's share stands
        at its first state.
    spurious_cycles
        The cycles that are not wanted.
    basins_by
        "census" is exact; "corners" simulates each one; "sample" simulates random ones.
    """

    fixed_points: Count
    spurious: Count
    cycles: Count
    shares: tuple[Share, ...]
    basins_by: Method
    spurious_cycles: Count
    unsaturated: Count | None = None
    census: censuses.Census | None = field(default=None, repr=False)


def attractors(network: Network, options: AnalyzeOptions, budget: Budget) -> Attractors:
    """The budget is for samples. It limits exact counts too if it comes from a time limit."""
    counting = budget.work_left / 2 if options.time_limit and not options.exact else np.inf
    top = network.memories.top
    small = network.n <= censuses.most_neurons(network)
    small = small and censuses.work_of(network) <= 2 * counting
    if small and not network.graded and options.exact is not False:
        census = censuses.census(network)
        sizes, held = census.basins, _held_cycles(network)
        for rows in held:
            codes = encoded(network.memories.on[rows], top)
            sizes[rows[0]] = census.sizes[np.isin(census.codes, codes)].sum()
        shares = tuple(Share.exact(size / (top + 1) ** network.n) for size in sizes.tolist())
        fixed, cycles = Count(census.fixed_points, True), Count(census.cycles, True)
        stray = Count(census.cycles - len(held), True)
        return Attractors(
            fixed, spurious(network, fixed), cycles, shares, "census", stray, None, census
        )

    listable = equilibria.diagonal_rules_out(network) or network.size <= equilibria.MAX_NEURONS
    rng = np.random.default_rng(options.seed)
    samples = options.samples or affordable(network)
    runs = np.clip(
        SEARCH_SHARE * budget.work_left / search_work(network), FEWEST_SAMPLES, 4 * samples
    )
    fixed = _count(network, options.exact, counting / STATE_WORK, int(runs), rng)

    report("running random states")
    every = network.graded and network.n <= ALL_CORNERS and options.exact is not False
    on = any_states(rng.random((samples, network.n)), top)
    on = decoded(np.arange(2**network.n), network.n) if every else on
    starts, settings = network.system.gates.bipolar(on), options.model_copy(update={"update": None})
    end = as_many(
        lambda count: network.system.run(starts[:count], settings),
        len(on),
        Budget() if every else budget,
    )
    reached = reached_patterns(network, end)
    elsewhere = Ending(*(column[reached < 0] for column in end))
    stray = Count(*network.system.count_cycles(elsewhere, network.symmetric))
    cycles, unsaturated = stray._replace(value=stray.value + len(_held_cycles(network))), None
    if network.graded and listable:
        unsaturated = Count(len(equilibria.unsaturated_equilibria(network)), True)
    elif network.graded:
        unsaturated = Count(_unsaturated_ends(network, end), False)
    shares = _shares(network, reached)
    if every:
        shares = tuple(Share.exact(share.value) for share in shares)
    method: Method = "corners" if every else "sample"
    return Attractors(fixed, spurious(network, fixed), cycles, shares, method, stray, unsaturated)


def spurious(network: Network, fixed: Count) -> Count:
    rows, following = network.memories.distinct, network.memories.following
    may_stay = (following[rows] == rows) | (following[rows] < 0)
    return Count(fixed.value - int((kept(network)[rows] & may_stay).sum()), fixed.exact)


def count_or_search(
    elimination: Counter, network: Network, work: float, runs: int, seed: Any
) -> Count:
    """The exact count if it takes no more than `work`, and otherwise what a search finds."""
    try:
        return Count(elimination.count(work), True)
    except TooLarge:
        report("searching for spurious states")
        rng = np.random.default_rng(seed)
        return Count(len(find_fixed_points(network, runs, rng)), False)


def _count(
    network: Network, exact: bool | None, most: float, runs: int, rng: np.random.Generator
) -> Count:
    """With at most that many partial states, and otherwise by a search with that many runs."""
    elimination = counter(network)
    if exact is False:
        return count_or_search(elimination, network, 0, runs, rng)
    sure = int(SURE_WIDTH / np.log2(network.memories.top + 1))
    work = TRIAL_WORK if elimination.width > sure else np.inf if exact else USUAL_WORK
    if not exact:
        return count_or_search(elimination, network, min(work, most), runs, rng)
    try:
        return Count(elimination.count(work), True)
    except TooLarge:
        if network.hidden:
            raise InputError(
                f"with hidden neurons, an `exact` count takes up to "
                f"{censuses.most_neurons(network)} "
                f"visible ones. "
                "Without `exact`, a search gives a lower bound"
            ) from None
        if network.neuron_levels:
            raise InputError(
                f"with {network.neuron_levels} levels, an `exact` count takes up to "
                f"{censuses.most_neurons(network)} neurons, or more if each hears only a few. "
                "Without `exact`, a search gives a lower bound"
            ) from None
        raise InputError(
            f"an `exact` count must follow {elimination.width} of these {network.n} neurons at a "
            f"time. It works up to about {SURE_WIDTH}: dense networks of {SURE_WIDTH} neurons, or "
            "12×12 grids of radius 1. Without `exact`, a search gives a lower bound"
        ) from None


def _shares(network: Network, reached: Array) -> tuple[Share, ...]:
    on = network.memories.on
    hits = np.bincount(reached + 1, minlength=len(on) + 1)[1:]
    hits, attracts = hits[network.memories.first_rows], kept(network)
    for rows in _held_cycles(network):
        hits[rows[0]], attracts[rows[0]] = hits[rows].sum(), True
    return tuple(
        Share.of(count, len(reached)) if is_end else Share.exact(0)
        for count, is_end in zip(hits, attracts, strict=True)
    )


def _held_cycles(network: Network) -> list[list[int]]:
    """The rows of each wanted cycle that the network follows."""
    if not network.memories.has_steps:
        return []
    follows = followed(network)
    wanted = wanted_attractors(network.memories)
    return [rows for rows in wanted if len(rows) > 1 and follows[rows].all()]


def _unsaturated_ends(network: Network, end: Ending) -> int:
    """The regions in which runs came to rest at a stable equilibrium. Each holds just one."""
    outputs, size = network.system.completed(end.states[end.kind == FIXED]), network.size
    high, low = outputs > 1 - 1e-6, outputs < -1 + 1e-6
    regions = distinct_rows(np.hstack([high, low])[~(high | low)[:, : network.n].all(axis=1)])
    frees = ~(regions[:, :size] | regions[:, size:])
    return sum(equilibria.is_stable(network, np.flatnonzero(free)) for free in frees)
