"""The one search loop: step, project, score the real network, keep the best."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from amopt.model.network import Network
from amopt.programs.point import Point
from amopt.programs.tiles import Tiles
from amopt.runtime.budget import Budget, spend
from amopt.runtime.progress import report
from amopt.synthesis.search.feasible_set import FeasibleSet
from amopt.typedefs import Array, Matrix

MEMORY = 0.95  # of the running size of each part's gradient

Score = TypeVar("Score", bound=Any, covariant=True)


class Objective(Protocol[Score]):
    def score(self, network: Network) -> Score:
        """What the real network achieves. Lower is better."""


class Smooth(Protocol):
    def gradient(self, table: Matrix, done: float) -> tuple[Array, Array]:
        """Of a smooth loss by [W | b], as two factors: errors @ inputs.T."""


class Candidate(NamedTuple, Generic[Score]):
    point: Point
    score: Score


@dataclass(frozen=True)
class Schedule:
    """How a descent spends its effort.

    Attributes
    ----------
    steps, checks
        Its most gradient steps, and the shares of the way at which the real network is scored.
    rate
        About how far each variable moves in a step, given the share of the way.
    projections
        Steps of the rough projection after each gradient step.
    whitening
        The variance down to which the states' correlations are taken out of a gradient, or 0.
    rounds_after
        The share of the way from which gradients are taken at the rounded weights.
    """

    name: str
    steps: int
    checks: tuple[float, ...]
    rate: Callable[[float], Array | float]
    projections: int
    momentum: float
    whitening: float = 0.0
    rounds_after: float = 0.3


def search(
    feasible: FeasibleSet,
    objective: Objective[Score],
    proposals: Iterable[Point],
    best: Candidate[Score] | None = None,
    goal: Callable[[Score], bool] = lambda _: False,
) -> Candidate[Score]:
    """The best of the proposals, which are points of the set, and of `best` or else its member."""
    best = best or judged(feasible.member, objective)
    for point in () if goal(best.score) else proposals:
        found = judged(point, objective)
        best = found if found.score < best.score else best
        if goal(best.score) or feasible.session.budget.timed_out:
            break
    return best


def judged(point: Point, objective: Objective[Score]) -> Candidate[Score]:
    spend(1e-3 + 1e-7 * len(point.values))
    return Candidate(point, objective.score(point.network()))


def descent(
    feasible: FeasibleSet, objective: Smooth, values: Array, schedule: Schedule, budget: Budget
) -> Iterator[Point]:
    """Projected gradient steps with momentum, which propose a point at each check.

    A step is scaled by one number for each independent part, its gradient's running size: a scale
    for each variable, as in Adam, would fight the projection. The schedule follows the steps or the
    work, whichever runs out first.
    """
    variables, part = feasible.variables, feasible.member.part
    tiles, sizes = (
        Tiles(variables, feasible.member.rows.states, schedule.whitening),
        np.bincount(part).clip(min=1),
    )
    momentum, squares = np.zeros(len(values)), np.zeros(len(sizes))
    project_roughly = feasible.rough_projection(schedule.projections)
    checks, work = list(schedule.checks), budget.work_left
    for count in range(schedule.steps + 1 if len(values) and work else 0):
        done = 1.0 if budget.exhausted else count / schedule.steps
        done = max(done, 1 - budget.work_left / work) if np.isfinite(work) else done
        if done >= checks[0]:
            checks = [check for check in checks if check > done]
            yield (point := feasible.project(values))
            if variables.problem.spec.constraints:  # which the rough projection cannot read
                values = point.values
        if not checks:
            return
        report(schedule.name, done, 1)
        spend(1.5e-4 + 2.5e-8 * len(values))
        saved = feasible.as_saved(values) if done > schedule.rounds_after else values
        gradient = tiles.correlate(*objective.gradient(tiles.table(saved), done))
        gradient = tiles.whitened(gradient) if schedule.whitening else gradient
        momentum = schedule.momentum * momentum + (1 - schedule.momentum) * gradient
        squares = MEMORY * squares + (1 - MEMORY) * np.bincount(part, gradient**2) / sizes
        size = np.sqrt(squares / (1 - MEMORY ** (count + 1))) + 1e-30
        values = project_roughly(values - schedule.rate(done) * momentum / size[part])
