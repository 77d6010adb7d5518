"""Everything that is known about a network, with each figure marked as exact or sampled."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import product

from amopt.analysis import robustness
from amopt.analysis.attractors import Attractors, attractors
from amopt.analysis.curves import RecallPoint, recall_curve, recall_point, repaired_flips
from amopt.analysis.noise import Faults
from amopt.analysis.recall import check_fits
from amopt.analysis.robustness import Guarantee, Perturbation, YieldPoint
from amopt.analysis.sampling import affordable, as_many
from amopt.analysis.verify import Verification, kept, verify
from amopt.model.network import Network
from amopt.model.settings import AnalyzeOptions
from amopt.model.shown import Shown
from amopt.runtime.budget import Budget
from amopt.runtime.threads import running
from amopt.typedefs import Array

USUAL_WORK = 3.0  # of all the samples, unless the user sets their number or a time limit


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Shown):
    """What a network really does.

    Attributes
    ----------
    attractors
        The counts with their marks, the basins' shares, and the census if there was one.
    repairs
        For each pattern of a Hopfield network, the flips that one synchronous step is proved to
        repair; -1 if it is no fixed point.
    recall, yields, guarantee
        The recall curve, the yields and Theorem 1's verdict, where options asked for them.
    """

    verification: Verification
    attractors: Attractors
    repairs: Array | None
    recall: tuple[RecallPoint, ...]
    yields: tuple[YieldPoint, ...]
    guarantee: Guarantee | None

    @property
    def network(self) -> Network:
        return self.verification.network

    @property
    def fixed_points(self) -> int:
        """How many; a lower bound unless `exact`. For a graded network, its binary memories."""
        return self.attractors.fixed_points.value

    @property
    def exact(self) -> bool:
        """Whether `fixed_points` and `spurious` are exact."""
        return self.attractors.fixed_points.exact

    @property
    def spurious(self) -> int:
        return self.attractors.spurious.value

    @property
    def cycles(self) -> int:
        return self.attractors.cycles.value

    @property
    def spurious_cycles(self) -> int:
        return self.attractors.spurious_cycles.value

    @property
    def stable_equilibria(self) -> int | None:
        """For a graded network: its binary memories, and those with unsaturated neurons."""
        others = self.attractors.unsaturated
        return others and self.fixed_points + others.value

    @property
    def basins(self) -> list[int]:
        """For each pattern, the states that end in it: an estimate, unless there was a census."""
        total = (self.network.memories.top + 1) ** self.network.n
        return [
            max(round(Fraction(share.value) * total), int(is_fixed))
            for share, is_fixed in zip(self.attractors.shares, kept(self.network), strict=True)
        ]

    @property
    def convergence(self) -> str:
        """What symmetry guarantees."""
        network = self.network
        if not network.symmetric:
            return "not guaranteed, since the weights are not symmetric"
        return network.system.convergence()

    def __repr__(self) -> str:
        found = self.attractors
        return f"<Analysis: fixed points {found.fixed_points}, cycles {found.cycles}>"


@running()
def analyze(network: Network, options: AnalyzeOptions) -> Analysis:
    check_fits(network, options)
    change, guarantee = options.perturbation, None
    if change is not None:
        worst = not isinstance(change, Perturbation)
        guarantee = robustness.theorem_1(
            network, robustness.worst_case(network) if worst else change
        )

    budget, samples = Budget.of(options.time_limit), options.samples or affordable(network)
    budget = budget if options.time_limit or options.samples else budget.at_most(USUAL_WORK)
    has_faults = bool(options.weight_error or options.stuck)
    found = attractors(
        network, options, budget.share(1 / (1 + options.measures_recall + has_faults))
    )
    curve: tuple[RecallPoint, ...] = ()
    noise, level = options.settled(network.spec)
    if options.measures_recall:
        levels = options.levels or (None if options.flips is None else [level])
        job = partial(recall_curve, network, levels, noise, options=options)
        curve = as_many(job, samples, budget.share(1 / (1 + has_faults)))
        level = levels[0] if levels and len(levels) == 1 else level

    def yields(count: int) -> Iterator[YieldPoint]:
        for error, stuck in product(options.weight_error or [0.0], options.stuck or [0.0]):
            point = robustness.monte_carlo_yield(
                network, error, options.relative, stuck, count, options.seed
            )
            faults = Faults(network, error, options.relative, stuck)
            rate = recall_point(network, level, noise, count, options, faults) if curve else None
            yield point._replace(recall=rate)

    points = as_many(lambda count: tuple(yields(count)), samples, budget) if has_faults else ()
    repairs = None if network.graded else repaired_flips(network)
    return Analysis(verify(network), found, repairs, curve, points, guarantee)
