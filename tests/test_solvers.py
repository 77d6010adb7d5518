"""The conformance suite: every back end runs every test."""

import numpy as np
import oracles
import pytest
from oracles import MODELS, design
from sklearn.datasets import load_digits

import amopt
from amopt.model.problem import Problem
from amopt.programs import steps
from amopt.programs.inequalities import Inequalities
from amopt.programs.variables import Variables
from amopt.runtime.budget import Budget
from amopt.solvers import registry
from amopt.solvers.contract import Solution
from amopt.solvers.native import backend

every_solver = pytest.mark.parametrize("solver", amopt.installed_solvers())


def rows_of(patterns, **options):
    return Inequalities.of(Variables.of(Problem.of(patterns, amopt.Spec.parse(**options))))


@pytest.mark.parametrize("seed", range(20))
def test_the_operator_is_its_matrix(seed):
    patterns, options, _ = oracles.random_case(seed)
    rng = np.random.default_rng(seed)
    if seed % 4 == 0:  # sparse enough for the other way of multiplying
        patterns, options = rng.choice([0, 1], (3, 15, 15)), {"grid_radius": 1, "symmetric": True}
    rows = rows_of(patterns, **options).with_repairs()
    values, duals = rng.normal(size=len(rows.variables)), rng.normal(size=len(rows))
    assert rows.apply(values) == pytest.approx(rows.matrix() @ values)
    for given in (duals, duals * (rng.random(len(rows)) < 0.02)):
        assert rows.transposed(given) == pytest.approx(rows.matrix().T @ given)


@every_solver
@pytest.mark.parametrize("symmetric", [False, True])
def test_values_and_duals_meet_at_the_largest_margin(solver, symmetric):
    patterns = np.random.default_rng(1).choice([-1, 1], (4, 9))
    options = {"symmetric": symmetric, "self_feedback": "none"}
    program = steps.largest_margin(rows_of(patterns, **options))
    solution = registry.find(solver)(program, Budget())
    best = oracles.largest_margin(patterns, np.ones((9, 9)), (), options)
    assert set(solution.stops) == {"solved"}
    assert program.slack(solution.values).min() == pytest.approx(best, abs=1e-6)
    assert program.bounds(solution.duals).min() == pytest.approx(best, abs=1e-6)


@every_solver
def test_infeasible_rows_are_not_called_solved(solver):
    program = steps.any_margin(rows_of([[1, 1], [1, -1]], self_feedback="none"))
    first, second = registry.find(solver)(program, Budget()).stops
    assert (first, second in ("infeasible", "failed")) == ("solved", True)


@every_solver
@pytest.mark.parametrize("model", ["liu-michel", "akar-sezer", "quadrants"])
def test_the_same_weights_and_nothing_printed(solver, model, capfd):
    expected = design(MODELS / f"{model}.toml")
    result = design(MODELS / f"{model}.toml", solver=solver.upper())
    assert (result.status, result.self_feedback) == ("optimal", expected.self_feedback)
    assert result.network.weights == pytest.approx(expected.network.weights, abs=2e-4)
    assert result.network.bias == pytest.approx(expected.network.bias, abs=2e-4)
    assert capfd.readouterr().out == ""


@every_solver
def test_the_inequalities_alone(solver):
    result = design(MODELS / "liu-michel.toml", solver=solver, objective="feasible")
    assert (result.status, result.bound) == ("feasible", None)
    assert oracles.margin(result.network) > 0


@every_solver
def test_a_spent_time_limit_stops_the_solve(solver):
    program = steps.largest_margin(rows_of([[1, 1], [1, -1]]))
    solution = registry.find(solver)(program, Budget.of(0))
    assert set(solution.stops) == {"limit"}


@pytest.mark.parametrize("claim", ["solved", "infeasible"])
def test_a_lying_solver_cannot_change_the_verdict(monkeypatch, claim):
    def liar(program, budget):
        return Solution.nothing(program)._replace(stops=np.full(program.parts, claim))

    patterns = np.random.default_rng(0).choice([-1, 1], (5, 20))
    best = design(patterns).margin
    monkeypatch.setitem(registry.DIRECT, "liar", liar)
    result = design(patterns, solver="liar")
    assert result.status == "feasible"
    assert 0 < result.margin == pytest.approx(oracles.margin(result.network))
    assert result.bound >= best > result.margin


@pytest.mark.parametrize("seed", range(6))
def test_the_native_method_for_coupled_neurons_meets_the_oracle_alone(seed, monkeypatch):
    patterns = np.random.default_rng(seed).choice([-1, 1], (8, 24))
    options = {"symmetric": True, "self_feedback": "none", "max_bias": seed % 2}
    best = oracles.largest_margin(patterns, np.ones((24, 24)), (), options)
    reference = design(patterns, **options, objective="margin", solver="clarabel").network
    monkeypatch.setattr(backend.coupled, "SMALL", 0)
    monkeypatch.delattr(backend, "highs")
    result = design(patterns, **options, objective="margin")
    assert best * (1 - 1e-4) <= result.margin <= best * (1 + 1e-9) <= result.bound * (1 + 2e-9)
    assert result.network.weights == pytest.approx(reference.weights, abs=0.05)


@pytest.mark.parametrize(
    "limits", [{}, {"l1_budget": 6}, {"tolerance": "9%"}, {"states": "binary"}]
)
def test_the_native_methods_for_single_neurons_meet_highs_on_correlated_patterns(limits):
    digits = np.where(load_digits().data[:30] > 7, 1, -1)
    ours, theirs = (
        design(digits, **limits, objective="margin", solver=s) for s in ("native", "highs")
    )
    assert (ours.status, ours.margin) == ("optimal", pytest.approx(theirs.margin))
    assert ours.network.weights == pytest.approx(theirs.network.weights, abs=1e-4)
