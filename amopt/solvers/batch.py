"""Solving a program block by block, on workers, while the caller stays awake for Ctrl-C."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import NamedTuple

import numpy as np

from amopt.programs.blocks import Block, blocks
from amopt.programs.program import Program
from amopt.runtime.budget import Budget, spend, uncounted
from amopt.runtime.progress import report
from amopt.runtime.threads import workers
from amopt.solvers.contract import Answer, Solution, Stop
from amopt.typedefs import Array

GRACE = 0.5  # seconds that a solver gets, past the time limit, to hand in what it has
LEAST_TOLERANCE = 1e-6
BUNDLE = 5_000  # terms sent to a worker at a time; a trip costs as much as a tiny solve


class Allowance(NamedTuple):
    """What a worker may spend on one block, and how far from optimal its answer may be."""

    work: float
    deadline: float
    tolerance: float = LEAST_TOLERANCE

    @property
    def seconds(self) -> float:
        return Budget(deadline=self.deadline).seconds_left


Submit = Callable[[list[Block], Allowance], Future[list[Answer]]]
Place = tuple[bytes, Array, Array]  # a block's fingerprint, variables and rows
Bundle = tuple[list[Place], list[bytes], Future[list[Answer]]]


def solve_blocks(program: Program, budget: Budget, submit: Submit) -> Solution:
    """Gather the answers to a program's blocks. Equal blocks are solved once.

    Answers are taken in order, so where the work runs out does not depend on the workers.
    """
    values, duals, stops, proved = Solution.nothing(program)
    todo, done, answers = int((stops == "limit").sum()), 0, dict[bytes, Answer]()
    # MILPs take whatever they get, so they share the work.
    work = budget.work_left / (max(todo, 1) if program.is_discrete else 1)
    allowance = Allowance(work, budget.deadline, max(program.gap / 10, LEAST_TOLERANCE))
    report(program.name, done, todo)
    for places, keys, future in () if budget.exhausted else _in_flight(program, allowance, submit):
        if (budget.exhausted and done > 1) or not _finishes(future, budget):
            break
        answers.update(zip(keys, future.result(), strict=True))
        spend(
            sum(answers[key].work for key in keys)
            + sum(1e-4 + 1e-7 * program.rows.lengths[r].sum() for _, _, r in places)
        )
        for key, variables, rows in places:
            found = answers.get(key) or _without_variables(program, rows)
            part = program.rows.part[rows[0]]
            stops[part], proved[part] = found.stop, -found.least_cost
            if found.x is not None:
                values[variables] = found.x[: len(variables)]
            if found.duals is not None:
                duals[rows] = found.duals[: len(rows)]
        done += len(places)
        report(program.name, done, todo)
    values, duals = (np.nan_to_num(array, posinf=0, neginf=0) for array in (values, duals))
    return Solution(values.clip(program.lower, program.upper), duals, stops, proved)


def _without_variables(program: Program, rows: Array) -> Answer:
    return Answer("solved" if (program.row_lower[rows] <= 0).all() else "infeasible")


def _in_flight(program: Program, allowance: Allowance, submit: Submit) -> Iterator[Bundle]:
    """Submitted bundles, in order. Only a few are written out ahead of the workers."""
    queue: deque[Bundle] = deque()
    bundles = _bundles(program)
    while allowance.seconds and (bundle := uncounted(next, bundles, None)):
        places, fresh = bundle
        queue.append((places, list(fresh), submit(list(fresh.values()), allowance)))
        if len(queue) > 4 * workers():
            yield queue.popleft()
    yield from queue


def _bundles(program: Program) -> Iterator[tuple[list[Place], dict[bytes, Block]]]:
    """Runs of parts, each with those of its blocks that were not seen before."""
    seen: set[bytes] = set()
    places: list[Place] = []
    fresh: dict[bytes, Block] = {}
    terms = 0
    for block, variables, rows in blocks(program):
        key = block.fingerprint
        places.append((key, variables, rows))
        if key not in seen and len(block.cost):
            seen.add(key)
            fresh[key] = block
            terms += len(block.value)
        if terms >= BUNDLE:
            yield places, fresh
            places, fresh, terms = [], {}, 0
    if places:
        yield places, fresh


def _finishes(future: Future[list[Answer]], budget: Budget) -> bool:
    """Wait in short naps: on Windows, one long wait would not hear Ctrl-C."""
    last = Budget(deadline=budget.deadline + GRACE)
    while not wait([future], timeout=0.1).done:
        if last.timed_out:
            return False
    return True


def answer(block: Block, stop: Stop, x: Array | None, duals: Array | None, claim: float) -> Answer:
    """With a bound from the duals where they can prove one, and else with the solver's `claim`."""
    if block.custom or block.integer.any():
        return Answer(stop, x, None if block.integer.any() else duals, claim)
    provable = not block.curvature.any() and np.isfinite([block.lower, block.upper]).all()
    if duals is None or not provable:
        return Answer(stop, x, duals)
    return Answer(stop, x, duals, block.least_cost(duals))
