"""The search for the fewest spurious states, then the fewest cycles, then the largest margin."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from amopt.programs import steps
from amopt.programs.point import Point
from amopt.programs.program import Program
from amopt.programs.search_terms import Cuts
from amopt.runtime.budget import Budget
from amopt.synthesis.objectives.spurious.faults import Faults, Moves, cuts
from amopt.synthesis.objectives.spurious.loss import FaultLoss
from amopt.synthesis.search.feasible_set import FeasibleSet
from amopt.synthesis.search.loop import Candidate, Schedule, descent, judged, search
from amopt.typedefs import Array

COUNTS, STEPS = 30, 10  # a descent has this many counts, and this many steps after each
RATE = 0.05  # of its steps at a β of 8; they shrink as the loss gets sharper
PROJECTIONS, MOMENTUM = 6, 0.8
BETAS = (8.0, 16.0, 4.0)  # at which successive descents start
PULLS = (0.03, 0.01, 0.0, 0.06)  # of successive descents, towards the patterns
PATIENCE = 6  # descents without a gain
BISECTIONS = 5  # of the margin
CUT_ROUNDS = 25
CUT_TERMS = 100_000  # beyond this, programs with cuts cost more than another descent

Best = Candidate[Faults]
Goal = tuple[int, float]  # spurious states, and the share of runs that cycle


@dataclass(frozen=True)
class Search:
    """`forced` is the spurious states that the structure forces; `counting`, whether to count."""

    feasible: FeasibleSet
    forced: int
    counting: bool
    rng: np.random.Generator

    def judge(self, point: Point, known: Moves | None = None) -> Best:
        loss = FaultLoss(point.variables, self.counting, self.rng)
        loss.pool = loss.pool if known is None else known
        return judged(point, loss)

    def fewest(self, best: Best, budget: Budget) -> Best:
        """Descent after descent from the best so far, until the goal is met or the gains stop."""
        idle, restarts, goal = 0, 0, (self.forced, 0.0)
        while idle < PATIENCE and best.score.rank[1:] > goal and not budget.exhausted:
            found = self.descend(best.point.values, restarts, goal, budget)
            best, idle = (found, 0) if found.score < best.score else (best, idle + 1)
            restarts += 1
        return best

    def descend(self, values: Array, restart: int, goal: Goal, budget: Budget) -> Best:
        """The best network on one run from a low β to the highest."""
        feasible = self.feasible
        beta, pull = BETAS[restart % len(BETAS)], PULLS[restart % len(PULLS)]
        loss = FaultLoss(feasible.variables, self.counting, self.rng, beta, pull)
        checks = tuple(np.arange(1, COUNTS + 1) / COUNTS)
        schedule = Schedule(
            "removing spurious states",
            COUNTS * STEPS,
            checks,
            lambda done: RATE * (8 / loss.beta(done)) ** 0.7,
            PROJECTIONS,
            MOMENTUM,
            rounds_after=0,
        )
        start = judged(feasible.project(values), loss)
        proposals = descent(feasible, loss, values, schedule, budget)
        return search(feasible, loss, proposals, start, lambda faults: faults.rank[1:] <= goal)

    def largest_margin(self, best: Best, budget: Budget) -> Best:
        """As large a margin as can be found with no more faults, by bisection."""
        best, too_high = self._stretched(best, budget), self.feasible.interior.margin
        for attempt in range(BISECTIONS):
            if budget.exhausted or best.point.margin > 0.98 * too_high:
                break
            margin = (best.point.margin + too_high) / 2 if attempt else too_high
            if higher := self.feasible.with_margin(margin):
                found = replace(self, feasible=higher).descend(
                    best.point.values, 0, best.score.rank[1:], budget
                )
            if higher and not best.score < found.score:
                best = self._stretched(found, budget)
            else:
                too_high = margin
        return best

    def polished(self, best: Best, solve: Callable[[Cuts], Array], budget: Budget) -> Best:
        """What `solve` gives, once cutting planes keep out the faults that `best` does not have."""
        variables = self.feasible.variables
        moves = Moves.none(variables)
        for _ in range(CUT_ROUNDS):
            if budget.exhausted:
                break
            rows = cuts(variables, best.point.values, moves)
            lower = np.minimum(rows.apply(best.point.values), best.point.margin / 10)
            point = best.point.at(solve(Cuts(rows, lower)))
            found = self.judge(
                point if point in self.feasible else self.feasible.project(point.values), moves
            )
            if not best.score < found.score:
                return found
            if len((more := moves.union(found.score.moves)).states) == len(moves.states):
                break
            moves = more
        return best

    def solved(self, program: Program, otherwise: Array) -> Array:
        solution = self.feasible.session.solve(program)
        return np.where((solution.stops == "solved")[program.part], solution.values, otherwise)

    def _stretched(self, best: Best, budget: Budget) -> Best:
        """The exact largest margin if each fault goes on being stopped by the same neuron."""
        best = best._replace(point=best.point.scaled_to_bounds())
        rows, values = best.point.rows, best.point.values

        def solve(cut: Cuts) -> Array:
            widest = self.solved(steps.largest_margin(rows).extended(cut), values)
            margin = float(rows.margins(widest).min())
            return self.solved(steps.nearest(rows, values, margin).extended(cut), widest)

        if rows.lengths.sum() > CUT_TERMS:
            return best
        found = self.polished(best, solve, budget.share(1 / 3))
        return found if found.point.margin >= best.point.margin else best
