"""One model through each back end, which is judged by its answers and not by its word."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from amopt.errors import Infeasible, NoNetwork, undecided
from amopt.model.network import Network
from amopt.model.problem import Problem
from amopt.model.spec import Spec
from amopt.programs import steps
from amopt.programs.blocks import blocks
from amopt.programs.inequalities import Inequalities
from amopt.programs.point import Point
from amopt.programs.program import Program
from amopt.runtime.budget import SEARCH_SECONDS, Budget
from amopt.runtime.progress import report
from amopt.solvers.contract import Solution
from amopt.solvers.registry import DEFAULT, find, installed_solvers, takes_integers
from amopt.solvers.session import Session
from amopt.studies.table import Study
from amopt.synthesis.design import chosen_variables, design, verified, with_groups
from amopt.synthesis.result import Draft, Result
from amopt.synthesis.search.limited import raise_margin
from amopt.synthesis.search.member import find_member
from amopt.synthesis.search.milp import cleaned
from amopt.typedefs import Row
from amopt.words import counted

LEAST_TOLERANCE = 1e-7  # for a `gap` of zero, which no floating-point solver could meet

Answers = list[tuple[Program, Solution]]


class Outcome(NamedTuple):
    row: Row
    network: Network | None


def compare_solvers(problems: dict[str, Problem], names: Sequence[str] | None = None) -> Study:
    """A solver's failure or time-out is a row like any other."""
    names = [name.lower() for name in names or installed_solvers()]
    for name in names:
        find(name)
    rows, networks = list[Row](), list[Network | None]()
    for k, (model, problem) in enumerate(problems.items()):
        problem = with_groups(problem).changed(time_limit=problem.spec.time_limit or SEARCH_SECONDS)
        outcomes = list[Outcome]()
        for name in names:
            report(f"running {name}", k * len(names) + len(outcomes), len(problems) * len(names))
            # So that no row pays for an import, or for a worker that a time-out has ended.
            design(Problem.of(np.eye(8), Spec(solver=name, objective="margin")))
            outcomes.append(_run(problem.changed(solver=name)))
        judged = _judged([row for row, _ in outcomes], problem.spec)
        rows += [({"model": model} if len(problems) > 1 else {}) | row for row in judged]
        networks += [network for _, network in outcomes]
    title = counted(len(problems), "model") if len(problems) > 1 else str(problem.patterns)
    return Study(rows, networks, title)


def _run(problem: Problem) -> Outcome:
    spec, answers = problem.spec, Answers()
    solver, is_milp = spec.solver or DEFAULT, spec.combinatorial and spec.objective == "margin"
    row: Row = {"solver": solver, "program": "MILP" if is_milp else "LP + QP"}
    row |= dict.fromkeys(
        ("status", "margin", "bound", "gap", "violation", "build_seconds", "solve_seconds")
    )
    if is_milp and not takes_integers(solver):
        return Outcome(
            row | {"status": "unsupported", "solved": False, "note": "it takes no integers"}, None
        )
    rows = Inequalities.of(chosen_variables(problem)) if is_milp else None
    network, started = None, time.perf_counter()
    try:
        result = (
            _milp(rows, solver, answers) if rows else design(problem, lambda *x: answers.append(x))
        )
        network, note = result.network, "; ".join(result.notes)
        row |= {"status": result.status, "margin": result.margin, "bound": result.bound}
    except NoNetwork as failure:
        row, note = row | {"status": failure.status, "bound": failure.bound}, str(failure)
    except Exception as error:  # whatever a solver throws must not end the comparison
        row, note = row | {"status": "failed"}, f"{type(error).__name__}: {error}"
    seconds = time.perf_counter() - started
    build = min(_build_seconds(answers) if solver != DEFAULT else 0, seconds)
    is_alone = not any(np.isin(found.stops, ("failed", "limit")).any() for _, found in answers)
    row |= {"violation": _violation(answers) if is_alone else None}
    row |= {"build_seconds": build, "solve_seconds": seconds - build}
    is_in_time = seconds <= (spec.time_limit or np.inf)
    return Outcome(row | {"solved": is_alone and is_in_time, "note": note}, network)


def _milp(rows: Inequalities, solver: str, answers: Answers) -> Result:
    """The bare MILP of the largest margin, from no start. `native` is amopt's own way to it."""
    problem, started = rows.variables.problem, time.perf_counter()
    session = Session(solver, Budget.of(problem.spec.time_limit), problem.spec.gap)
    if solver == DEFAULT:
        point, (bounds, *_) = raise_margin(find_member(rows, session), session)
    else:
        program = replace(steps.with_integrality(steps.largest_margin(rows)), gap=session.gap)
        answers.append((program, found := find(solver)(program, session.budget.unmetered())))
        point, bounds = cleaned(Point(rows, found.values), session.using(DEFAULT)), found.proved
    bound = float(bounds.min()) * rows.variables.unit
    if point.margin <= 0:
        raise (
            Infeasible("the solver finds that no network exists", 0.0)
            if bound <= 0
            else undecided(True)
        )
    return verified(
        problem, Draft(point.network(), bound if np.isfinite(bound) else None), session, started
    )


def _judged(rows: list[Row], spec: Spec) -> list[Row]:
    """Each row's gap to the least bound that no solver's verified network refutes."""
    best = max((row["margin"] for row in rows if row["margin"]), default=0.0)
    tolerance = max(spec.gap, LEAST_TOLERANCE)
    bounds = [row["bound"] for row in rows if row["bound"] is not None]
    bound = max(min((each for each in bounds if each >= best * (1 - 1e-6)), default=np.inf), best)
    for row in rows:
        if row["margin"] and np.isfinite(bound):
            row["gap"] = round(1 - row["margin"] / bound, 12) + 0.0
        if row["status"] == "infeasible":
            row["solved"] &= not best
        else:
            is_close = (
                row["status"] == "optimal"
                and row["gap"] is not None
                and row["gap"] <= 1.01 * tolerance
            )
            is_close |= bool(spec.min_margin and row["margin"])  # the rest is given up on purpose
            row["solved"] = bool(
                row["solved"] and is_close and (row["violation"] or 0) <= tolerance * bound
            )
    return rows


def _violation(answers: Answers) -> float | None:
    """How far the raw answers miss their rows or, for a MILP, the values that they may take."""
    misses = []
    for program, found in answers:
        unit = program.rows.variables.unit
        if program.is_discrete:
            misses.append(
                unit
                * abs(Point(program.rows, found.values).rounded().values - found.values).max(
                    initial=0
                )
            )
        elif not program.maximizes_margin:
            misses.append(
                -unit * program.slack(found.values)[found.stops == "solved"].min(initial=0)
            )
    return float(max(misses)) + 0.0 if misses else None


def _build_seconds(answers: Answers) -> float:
    started = time.perf_counter()
    for program, _ in answers:
        for _ in blocks(program):
            pass
    return time.perf_counter() - started
