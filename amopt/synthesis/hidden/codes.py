"""Hidden codes, from training both layers for recall. With them fixed, a design is ordinary."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from amopt.dynamics.layers import TwoLayers
from amopt.dynamics.staircase import StaircaseLayers
from amopt.errors import Infeasible, NoNetwork, Unknown
from amopt.model.network import Network
from amopt.model.problem import Problem
from amopt.model.states import distinct_rows
from amopt.model.task import Task
from amopt.programs.inequalities import Inequalities
from amopt.programs.point import Point
from amopt.programs.variables import Variables
from amopt.runtime.budget import product_work, spend
from amopt.solvers.session import Session
from amopt.synthesis.hidden.starts import own_neurons, spread_codes, start_values
from amopt.synthesis.infeasible.explanation import explained
from amopt.synthesis.objectives.recall.probes import RecallLoss
from amopt.synthesis.objectives.recall.training import TRAINING_SHARE, schedule, two_layers
from amopt.synthesis.result import Refuted
from amopt.synthesis.search.feasible_set import WithinLimits
from amopt.synthesis.search.loop import Candidate, descent, search
from amopt.synthesis.search.member import first_network
from amopt.typedefs import Array, Matrix
from amopt.words import counted

FIRST_SHARE = 0.85  # of the work that is left, for an attempt; most need no second one
ATTEMPTS = 6
RACE_SHARE = 0.08  # of the work, for trying each start
GENTLY, ROOM = 0.1, 0.6  # of the rate and of the range, in going on from that trial
CLEAN = 0.12  # the share of a batch that is undamaged patterns, the worst stored most often
SAFE = 0.3  # a distance from the thresholds at which a pattern needs no such care
FADING = 0.9  # of that care, at each look at the patterns


class CodeLoss(RecallLoss):
    """Nothing keeps the patterns stored yet, so the loss must see to that too."""

    surrogate: TwoLayers | StaircaseLayers
    _care: Array | float = 0.0
    _shown = 0

    def gradient(self, table: Matrix, done: float) -> tuple[Array, Array]:
        signs, count = self.signs, int(CLEAN * self.batch)
        if self._shown <= 0:
            spend(product_work(table.size * len(signs) / 2) + 1e-8 * signs.size + 1e-4)
            margins = self.surrogate.margins(table, signs, self.patterns.goals)
            short = (1 - margins / SAFE).clip(0, 2) * (self.patterns.following >= 0)
            self._care, self._shown = FADING * self._care + short**2, max(len(signs), 8 * count)
        odds = np.cumsum(self._care + np.full(len(signs), 0.01))
        self.clean = np.searchsorted(odds, odds[-1] * self.rng.random(count))
        self._shown -= max(count, 1)
        return super().gradient(table, done)


def encoder(problem: Problem, session: Session) -> Network:
    """A network whose codes can be stored within the limits. Failing codes rule out no others."""
    spec, count = problem.spec, len(distinct_rows(problem.task.targets))
    if len(distinct_rows(problem.task.states)) < len(problem.task.states) and not spec.way_out:
        plain = problem.with_hidden(0)  # one state leads to two, whatever its code
        try:
            first_network(Variables.of(plain), session)
        except Refuted as refuted:
            raise explained(refuted, session) from None
    fewest = np.log2(count) / np.log2(problem.patterns.top + 1) - 1e-9
    if spec.layered and not (spec.graded or spec.way_out) and spec.hidden_count < fewest:
        raise Infeasible(
            f"the patterns need {count:,} different codes, and "
            f"{counted(spec.hidden_count, 'hidden neuron')} "
            f"cannot have so many; raise `hidden` to well over {np.ceil(fewest):.0f}",
            0.0,
        )
    variables, best = Variables.of(problem), None
    for attempt in range(ATTEMPTS):
        rng = np.random.default_rng([spec.seed, 3, attempt])
        found = trained_codes(variables, session.share(FIRST_SHARE), rng)
        best = found if best is None or found.score < best.score else best
        with suppress(NoNetwork):
            coded = replace(problem, encoder=(network := found.point.network()))
            brief = session.within(session.budget.seconds_left / 2)
            first_network(Variables.of(coded), brief, sparing=False)
            return network
        if session.budget.exhausted:
            break
    if spec.way_out and best:
        return best.point.network()
    raise no_codes()


def no_codes() -> Unknown:
    return Unknown(
        "no hidden codes were found with which the limits allow a network, and none is ruled out; "
        "raise `hidden` or `time_limit`, or try `way_out` patterns"
    )


def trained_codes(
    variables: Variables, session: Session, rng: np.random.Generator
) -> Candidate[float]:
    """Weights within the limits that recall well. They may not yet store every pattern."""
    problem, budget = variables.problem, session.budget
    signs, hidden = problem.patterns.signs[problem.task.pattern] * 1.0, problem.spec.hidden_count
    loss = CodeLoss(problem, two_layers(variables), variables.unit, budget.work_left, rng)

    def run(values: Array, on: Array, effort: float, pace: float = 1) -> Candidate[float]:
        rows = Inequalities.of(variables, Task(on, on, problem.task.pattern))
        space = WithinLimits.near(Point(rows, values), session)
        plan = schedule(space, pace * values, loss.surrogate, "training hidden codes", effort)
        steps = descent(space, loss, values, plan, budget.share(effort * TRAINING_SHARE))
        return search(space, loss, steps, goal=lambda failures: failures == 0)

    starts = [
        start_values(
            variables, make(signs, hidden, rng), problem.spec.layered or make is own_neurons
        )
        for make in _starts(problem)
    ]
    if len(starts) == 1:
        return run(*starts[0], 1)
    spread, own = (run(*start, RACE_SHARE) for start in starts)
    if spread.score < own.score:
        return run(*starts[0], 1)
    # Neurons of their own are soon near their best, and a long run at the full rate loses it.
    values = own.point.values * (1 if variables.scaled else ROOM)
    return min(
        own, run(values, starts[1][1], 1, GENTLY) if own.score else own, key=lambda c: c.score
    )


def _starts(problem: Problem) -> Iterator[Callable[[Array, int, np.random.Generator], Array]]:
    """Neurons of their own recall best where there are enough, but leave little margin."""
    spec = problem.spec
    yield spread_codes
    if spec.hidden_count >= len(problem.task.states) and spec.objective in (
        "balanced",
        "recall",
    ):
        yield own_neurons
