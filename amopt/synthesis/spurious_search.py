"""The search for the fewest spurious states, then the fewest cycles, then the largest margin."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from amopt.analysis.sampling import noisy_probes
from amopt.core.progress import Deadline, report
from amopt.programs import steps
from amopt.programs.devices import Cuts
from amopt.programs.program import Program
from amopt.solvers.session import Session
from amopt.synthesis.descent import Descent
from amopt.synthesis.faults import Faults, Moves, SoftCount, cuts, find_faults, homeward
from amopt.synthesis.point import Point

ROUNDS, STEPS = 30, 10  # a heat has this many counts, and this many steps after each
BETAS = (8.0, 16.0, 4.0)  # at which successive heats start
PULLS = (0.03, 0.01, 0.0, 0.06)  # of successive heats, towards the patterns
COLD = 60.0
POOL = 4000  # moves that are remembered
PATIENCE = 6  # heats without a gain


class Candidate(NamedTuple):
    point: Point
    faults: Faults


@dataclass(frozen=True)
class Search:
    """Descent on a smooth count of the faults, which an exact count checks every few steps.

    Attributes
    ----------
    inner
        A point with the largest margin, towards which others are pulled until they keep theirs.
    goal
        The spurious states that the structure forces.
    counting
        Whether exact counts are affordable.
    """

    inner: Point
    goal: int
    counting: bool
    session: Session
    rng: np.random.Generator

    def judge(self, point: Point, known: Moves | None = None) -> Candidate:
        network = point.filled().network()
        known = known or Moves.none(network.n)
        return Candidate(point, find_faults(network, known, self.rng, self.counting))

    def fewest(self, start: Candidate, floor: float, deadline: Deadline) -> Candidate:
        """Heat after heat, until the goal is met or the gains stop."""
        best, idle, heats = start, 0, 0
        while idle < PATIENCE and best.faults.rank[1:] > (self.goal, 0) and not deadline.passed:
            found = self.heat(best.point, floor, heats, deadline, (self.goal, 0))
            better = found.faults.rank < best.faults.rank
            best, idle, heats = (found, 0, heats + 1) if better else (best, idle + 1, heats + 1)
        return best

    def heat(
        self, start: Point, floor: float, number: int, deadline: Deadline, enough: tuple[int, float]
    ) -> Candidate:
        """The best network with margin ≥ floor on one run from a low β to `COLD`."""
        beta, pull = BETAS[number % len(BETAS)], PULLS[number % len(PULLS)]
        variables = self.inner.rows.variables
        problem = variables.problem
        descent = Descent(self.inner.rows, start.values, floor, self.session.budget)
        pool = Moves.none(variables.n)
        best = found = self.judge(descent.point(self.inner))
        for now in np.geomspace(beta, COLD, ROUNDS):
            pool = pool.union(found.faults.moves)
            if best.faults.rank[1:] <= enough or deadline.passed or not len(pool.states):
                break
            report(f"removing spurious states: {best.faults.spurious}")
            count = SoftCount(variables, pool)
            strays = found.faults.strays
            if not found.faults.spurious.exact:  # a search is easily pleased by shrinking basins
                damaged = noisy_probes(problem.patterns, problem.spec.flips, 200, seed=self.rng)[0]
                strays = np.vstack([strays, damaged > 0])
            for _ in range(STEPS):
                both = variables.dense(descent.values)
                gradient, parts = count.gradient(both, now)
                gradient += pull * homeward(variables, strays, both)
                descent.step(gradient, 0.05 * (8 / now) ** 0.7)
            pool = pool.take(np.argsort(-parts, kind="stable")[:POOL])
            found = self.judge(descent.point(self.inner), pool)
            best = min(best, found, key=lambda candidate: candidate.faults.rank)
        return best

    def widest(self, best: Candidate, deadline: Deadline) -> Candidate:
        """As large a margin as can be found with no more faults."""
        best, too_high = self._stretched(best, deadline), self.inner.margin
        for attempt in range(5):
            low = best.point.filled().margin
            if deadline.passed or low > 0.98 * too_high:
                break
            report(f"widening the margin from {low * self.inner.rows.variables.unit:.4g}")
            floor = (low + too_high) / 2 if attempt else too_high
            found = self.heat(best.point, floor, 0, deadline, best.faults.rank[1:])
            if found.faults.rank <= best.faults.rank:
                best = self._stretched(found, deadline)
            else:
                too_high = floor
        return best

    def polished(
        self, best: Candidate, solve: Callable[[Cuts], Point], deadline: Deadline
    ) -> Candidate:
        """What `solve` gives, once enough cuts keep out the faults that `best` does not have."""
        variables, moves = self.inner.rows.variables, Moves.none(self.inner.rows.variables.n)
        for _ in range(25):
            if deadline.passed:
                break
            rows = cuts(variables, best.point.values, moves)
            floor = np.minimum(rows.apply(best.point.values), best.point.margin / 10)
            found = self.judge(solve(Cuts(rows, floor)), moves)
            if found.faults.rank <= best.faults.rank and found.point.margin > 0:
                return found
            if len((more := moves.union(found.faults.moves)).states) == len(moves.states):
                break
            moves = more
        return best

    def solved(self, program: Program, otherwise: Point) -> Point:
        solution = self.session.solve(program)
        return otherwise.mixed(solution.values, solution.stops == "solved")

    def _stretched(self, best: Candidate, deadline: Deadline) -> Candidate:
        """The exact largest margin if each fault goes on being stopped by the same neuron."""
        best = best._replace(point=best.point.filled())
        rows = self.inner.rows

        def solve(limit: Cuts) -> Point:
            widest = self.solved(replace(steps.largest_margin(rows), limits=(limit,)), best.point)
            near = steps.nearest(rows, best.point.values, widest.margin)
            return self.solved(replace(near, limits=(limit,)), widest)

        if rows.lengths.sum() > 100_000:  # the programs would cost more than another heat
            return best
        found = self.polished(best, solve, deadline.within(deadline.left / 3))
        return found if found.point.margin >= best.point.margin else best
