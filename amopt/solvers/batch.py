"""Solving a program block by block, on workers, while the caller stays awake for Ctrl-C."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait

import numpy as np

from amopt.core.progress import Deadline, report
from amopt.core.types import Array
from amopt.programs.blocks import Block, blocks
from amopt.programs.program import Program
from amopt.solvers.contract import Answer, Budget, Solution, Stop

GRACE = 0.5  # seconds that a solver gets, past the time limit, to hand in what it has
BUNDLE = 5_000  # terms sent to a worker at a time; a trip costs as much as a tiny solve

Submit = Callable[[list[Block]], Future[list[Answer]]]
Place = tuple[bytes, Array, Array]  # a block's fingerprint, variables and rows


def solve_blocks(program: Program, budget: Budget, submit: Submit) -> Solution:
    """Gather the answers to a program's blocks. Equal blocks are solved once."""
    values, duals, stops, proved = Solution.nothing(program)
    todo = np.flatnonzero(stops == "limit")
    answers: dict[bytes, Answer] = {}
    done = 0
    report(program.name, done, len(todo))
    for places, keys, future in _in_flight(program, budget, submit):
        if not _finishes(future, budget):
            break
        answers.update(zip(keys, future.result(), strict=True))
        for key, variables, rows in places:
            stop, x, y, least_cost = answers.get(key) or _without_variables(program, rows)
            part = program.rows.part[rows[0]]
            stops[part], proved[part] = stop, -least_cost
            if x is not None:
                values[variables] = x[: len(variables)]
            if y is not None:
                duals[rows] = y[: len(rows)]
        done += len(places)
        report(program.name, done, len(todo))
    values, duals = (np.nan_to_num(array, posinf=0, neginf=0) for array in (values, duals))
    return Solution(values.clip(program.lower, program.upper), duals, stops, proved)


def _without_variables(program: Program, rows: Array) -> Answer:
    return Answer("solved" if (program.floor[rows] <= 0).all() else "infeasible")


def _in_flight(
    program: Program, budget: Budget, submit: Submit
) -> Iterator[tuple[list[Place], list[bytes], Future[list[Answer]]]]:
    """Submitted bundles, in order. Only a few are written out ahead of the workers."""
    queue: deque[tuple[list[Place], list[bytes], Future[list[Answer]]]] = deque()
    for places, fresh in () if budget.deadline.passed else _bundles(program):
        if budget.deadline.passed:
            break
        queue.append((places, list(fresh), submit(list(fresh.values()))))
        if len(queue) > 4 * budget.workers:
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
    last = Deadline(budget.deadline.at + GRACE)
    while not wait([future], timeout=0.1).done:
        if last.passed:
            return False
    return True


def answer(block: Block, stop: Stop, x: Array | None, duals: Array | None, claim: float) -> Answer:
    """With a bound from the duals where they can prove one, and else with the solver's `claim`."""
    if block.custom or block.integer.any():
        return Answer(stop, x, None, claim)
    provable = not block.curvature.any() and np.isfinite([block.lower, block.upper]).all()
    if duals is None or not provable:
        return Answer(stop, x, duals)
    return Answer(stop, x, duals, block.least_cost(duals))
