"""The objective `recall`: train through the network's own dynamics, on fresh noisy probes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from amopt.analysis.curves import recall_point
from amopt.analysis.recall import reached_patterns, run
from amopt.analysis.sampling import affordable, flip_count
from amopt.core.problem import Problem
from amopt.core.progress import SEARCH_SECONDS, Deadline, report
from amopt.core.settings import RecallOptions
from amopt.core.types import Array
from amopt.programs.inequalities import least
from amopt.programs.quantizer import Quantizer
from amopt.solvers.session import Session
from amopt.synthesis import basins
from amopt.synthesis.descent import Descent
from amopt.synthesis.point import ZERO_MARGIN, Point
from amopt.synthesis.result import Draft
from amopt.synthesis.rounding import repaired
from amopt.synthesis.starts import starting_points
from amopt.synthesis.unrolling import BATCH, Graded, Probes, Threshold

CHECKS = (0.3, 0.7, 1.0)  # shares of the training after which the real dynamics judge it
GRADED_FLOOR = 0.02  # the margin, as a share of what one step of the start can move a neuron


@dataclass(frozen=True, eq=False)
class Judge:
    """The share of a fixed set of probes that the real dynamics send to a nearest pattern."""

    probes: Array
    nearest: Array
    options: RecallOptions

    @classmethod
    def of(cls, probes: Probes, point: Point) -> "Judge":
        network = point.network()
        drawn, _ = probes.draw(affordable(network, 3000, work=1e8))
        overlap = drawn @ network.memories.signs.T
        steps = 1500 if network.dynamics == "cnn" else 200
        nearest = overlap == overlap.max(axis=1, keepdims=True)
        return cls(drawn.astype(float), nearest, RecallOptions(max_steps=steps))

    def __call__(self, point: Point) -> float:
        network = point.network()
        reached = reached_patterns(network, run(network, self.probes, self.options))
        return float(np.mean((reached >= 0) & self.nearest[np.arange(len(reached)), reached]))


def recall(problem: Problem, session: Session) -> Draft:
    spec, patterns, deadline = problem.spec, problem.patterns, session.budget.deadline
    best, inner, floor = starting_points(problem, session)
    rng = np.random.default_rng([spec.seed, 1])  # not the stream of the probes that are reported
    most = flip_count(spec.flips, patterns.n)
    probes = Probes(patterns.unique().signs.astype(np.float32), most, rng)
    judge, small = Judge.of(probes, best), patterns.n <= basins.MAX_NEURONS and not spec.graded

    rate = judge(best)
    share = 0.15 if small else 0.75
    for found in _trained(
        best, inner, floor, probes, session, deadline.within(share * deadline.left)
    ):
        if (its_rate := judge(found)) > rate:
            best, rate = found, its_rate
        if rate == 1:
            break
    if small:
        found = basins.annealed(
            best, floor * (1 - ZERO_MARGIN), most, rng, deadline.within(0.85 * deadline.left)
        )
        best = found if judge(found) >= rate - 0.01 else best
    if not (spec.graded or spec.discrete):
        best = best.filled()

    network = best.network()
    samples = affordable(network, work=5e7)
    options = RecallOptions(seed=spec.seed, max_steps=4 * (judge.options.max_steps or 0))
    return Draft(network, recall=recall_point(network, spec.flips, "flips", samples, options))


def _trained(
    plain: Point, inner: Point, floor: float, probes: Probes, session: Session, deadline: Deadline
) -> Iterator[Point]:
    """Networks that keep every limit, from the start and along the training."""
    rows, variables = inner.rows, inner.rows.variables
    spec, n, inputs = variables.problem.spec, variables.n, rows.states
    values, model = _start(inner, plain)
    if isinstance(model, Graded) and not spec.min_margin:
        floor = min(floor, GRADED_FLOOR / model.gain)
        # On random patterns the bare start, with less margin, is hard to beat.
        if not spec.discrete:
            yield Descent(rows, values, floor / 3, session.budget).point(inner)
    descent, quantizer = Descent(rows, values, floor, session.budget), Quantizer(variables)
    # Correlated patterns, such as glyphs, would otherwise be learnt along a few directions only.
    whitening = np.linalg.inv(inputs.T @ inputs / len(inputs) + np.eye(n + 1))
    size = np.sqrt(np.bincount(inner.part, values**2) / np.bincount(inner.part).clip(min=1))
    rate = (0.06 if spec.graded else 0.15) * (size[inner.part] + size.mean()) / 2

    # The steps are planned from a model of their cost, so that a seed gives the same network on
    # any machine that keeps up. On a slower one the schedule follows the clock.
    cost = 8e-4 + model.steps * (4e-5 + BATCH * n * (12 + 0.06 * n) * 1e-9)
    steps = max(1, min(int(0.8 * (spec.time_limit or SEARCH_SECONDS) / cost), 2 * n * n + 300))
    seconds, checks = deadline.left or 1.0, list(CHECKS)
    for count in range(steps + 1):
        done = max(count / steps, 1 - deadline.left / seconds)
        if done >= checks[0]:
            checks = [check for check in checks if check > done]
            point = descent.point(inner)
            if spec.discrete:
                frozen = np.zeros(len(values), bool)
                point = repaired(
                    point.rounded(point.values), floor, 500, session.budget.deadline, frozen
                )
            if point.margin >= floor * (1 - ZERO_MARGIN):
                yield point
        if not checks:
            return
        report("training for recall", done, 1)
        now = quantizer.nearest(descent.values) if spec.discrete and done > 0.3 else descent.values
        gradient = model.gradient(variables.dense(now), *probes.batch())
        allowed = variables.dense(variables.averaged(gradient))
        descent.step(
            allowed @ whitening, rate * min(1, (count + 1) / 30) * (1 - done), projections=4
        )


def _start(inner: Point, plain: Point) -> tuple[Array, Threshold | Graded]:
    """A regularised projection rule at half the range, and the steps to train it through."""
    rows, variables = inner.rows, inner.rows.variables
    spec, n, inputs = variables.problem.spec, variables.n, rows.states
    signs = np.where(inputs[:, :-1] > 0, 1.0, -1.0)
    ridge = (0.03 if spec.graded else 0.3) * n * np.eye(len(inputs))
    both = signs.T @ np.linalg.solve(inputs @ inputs.T + ridge, inputs)
    if spec.graded:  # states grow slowly within the patterns' span, and shrink quickly outside it
        both[:, :-1] -= 0.93 * np.mean(signs * (inputs @ both.T)) * np.eye(n)
    else:
        both[np.arange(n), np.arange(n)] *= 0.3
    values = variables.averaged(both)
    if spec.graded:
        # A cellular network runs the same way at any scale, only faster; a box does not.
        gain = (
            min(2 * abs(values).max(initial=1e-3), variables.unit)
            if spec.dynamics == "cnn"
            else variables.unit
        )
        return values / gain, Graded(gain, gain / variables.unit)
    values = values.clip(variables.lower, variables.upper) if spec.signs is not None else values
    peak = -least(-abs(values), inner.part, variables.parts)
    values = values / (2 * peak.clip(min=1e-9))[inner.part]
    typical = abs(inputs @ variables.dense(values).T).mean(axis=0).clip(min=plain.margin / 4)
    return values, Threshold(2.5 / typical, variables.problem.patterns.states == "binary")
