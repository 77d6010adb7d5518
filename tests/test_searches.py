"""Every objective takes every limit, and searches count their work."""

import os
import subprocess
import sys
import time

import cvxpy as cp
import numpy as np
import oracles
import pytest
from oracles import MODELS
from scipy import sparse
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_info

import amopt
from amopt.model.problem import Problem
from amopt.model.task import Task
from amopt.programs.inequalities import Inequalities
from amopt.programs.variables import Variables
from amopt.runtime import threads
from amopt.solvers.session import Session
from amopt.synthesis.search.member import find_member

DIGITS = np.where(load_digits().images[:24] > 7, 1, -1)


def random_patterns(m, n, seed=0):
    return np.random.default_rng(seed).choice([-1, 1], (m, n))


def rate(network, flips):
    probes, source = oracles.flipped(network.patterns, flips, copies=40, seed=7)
    return np.mean(network.recall(probes).reached == source)


@pytest.mark.usefixtures("no_clock")
@pytest.mark.parametrize(
    "limits", [{"max_fan_in": 20}, {"l1_budget": 10}, {"bits": 5, "tolerance": "4%"}]
)
def test_recall_beats_margin_under_hardware_limits(limits):
    plain, trained = (
        amopt.design(DIGITS, **limits, objective=name, time_limit=3).network
        for name in ("margin", "recall")
    )
    assert rate(trained, 6) >= rate(plain, 6) + 0.1
    links = abs(trained.weights) * (1 - np.eye(64))
    assert (links != 0).sum(axis=1).max() <= limits.get("max_fan_in", 63)
    assert links.sum(axis=1).max() <= limits.get("l1_budget", np.inf) * (1 + 1e-9)
    assert oracles.margin(trained) > 0


@pytest.mark.usefixtures("no_clock")
def test_spurious_takes_bits():
    plain, cleaned = (
        amopt.design(random_patterns(7, 18), bits=4, objective=name, time_limit=4).network
        for name in ("margin", "spurious")
    )
    assert not (cleaned.weights % 1).any()
    assert len(oracles.fixed_points(cleaned)) - 7 <= (len(oracles.fixed_points(plain)) - 7) / 3


@pytest.mark.usefixtures("no_clock")
@pytest.mark.parametrize("objective", ["recall", "spurious", "sparsest"])
def test_searches_keep_a_users_constraints(objective):
    def limits(w, b):
        return [cp.sum(cp.abs(w)) <= 40, b == 0]

    options = {"constraints": limits, "min_margin": 0.3, "time_limit": 2}
    network = amopt.design(random_patterns(4, 14), objective=objective, **options).network
    assert abs(network.weights).sum() <= 40 + 1e-5
    assert abs(network.bias).max() <= 1e-6
    assert oracles.margin(network) >= 0.3 - 1e-8


@pytest.mark.usefixtures("no_clock")
@pytest.mark.parametrize(
    "options",
    [{"objective": "recall"}, {"objective": "spurious"}, {"objective": "margin", "max_fan_in": 6}],
)
def test_a_seed_gives_the_same_weights_on_a_busy_machine(options, monkeypatch):
    patterns = random_patterns(10, 16)
    first = amopt.design(patterns, **options, time_limit=1, seed=0, jobs=2)
    clock = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: 7 * clock())
    again = amopt.design(patterns, **options, time_limit=1, seed=0, jobs=1)
    assert np.array_equal(first.network.weights, again.network.weights)
    start = amopt.design(patterns, **options | {"objective": "feasible"})
    assert abs(first.network.weights - start.network.weights).max() > 0.1  # it had something to do
    if options["objective"] != "margin":
        plain = amopt.design(patterns, objective="margin")
        assert abs(first.network.weights - plain.network.weights).max() > 0.1


@pytest.mark.usefixtures("no_clock")
def test_a_longer_time_limit_buys_more_work():
    short, long = (
        amopt.design(random_patterns(40, 64), objective="recall", time_limit=limit).network
        for limit in (0.2, 3)
    )
    assert rate(long, 6) > rate(short, 6) + 0.1


def test_the_clock_aborts_a_search_with_a_note(clock_runs_out):
    clock_runs_out("training for recall")
    result = amopt.design(random_patterns(20, 32), objective="recall", bits=4, time_limit=600)
    assert "the time limit was reached" in result.notes
    assert oracles.margin(result.network) > 0


def test_a_network_is_in_hand_before_the_margin_is_sought(clock_runs_out):
    clock_runs_out("largest margin")
    network = amopt.design(
        DIGITS, objective="margin", bits=6, tolerance="1%", time_limit=600
    ).network
    assert oracles.margin(network) >= 1


@pytest.mark.usefixtures("no_clock")
@pytest.mark.parametrize("objective", ["recall", "spurious"])
def test_a_search_on_a_large_grid_stays_sparse(objective, monkeypatch):
    monkeypatch.delattr(Variables, "slots")
    patterns = random_patterns(3, 70 * 70).reshape(3, 70, 70)
    network = amopt.design(patterns, grid_radius=1, objective=objective, time_limit=2).network
    assert sparse.issparse(network.weights)


def test_a_task_may_ask_for_the_next_state():
    states = random_patterns(5, 12)
    task = Task(states > 0, np.roll(states, -1, axis=0) > 0, np.arange(5))
    rows = Inequalities.of(Variables.of(Problem.of(states, amopt.Spec(bits=4))), task)
    network = find_member(rows, Session()).network()
    assert [oracles.step(network, x) for x in states] == list(
        map(tuple, np.roll(states, -1, axis=0))
    )


def test_jobs_bounds_every_thread(monkeypatch):
    seen, solve = [], Session.solve

    def watched(self, program):
        blas = [info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"]
        seen.append((threads.workers(), max(blas)))
        return solve(self, program)

    monkeypatch.setattr(Session, "solve", watched)
    before = threadpool_info()
    amopt.design(MODELS / "akar-sezer.toml", jobs=1)
    assert set(seen) == {(1, 1)}
    assert threadpool_info() == before


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_jobs_defaults_to_the_cores_that_the_process_may_use():
    code = "import os; os.sched_setaffinity(0, list(os.sched_getaffinity(0))[:1]);"
    code += "from amopt.runtime.threads import workers; print(workers())"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"1"


def test_a_split_product_is_the_same_on_any_number_of_cores():
    a, b = np.random.default_rng(0).normal(size=(2, 400, 400))
    products = []
    for jobs in (1, 2):
        with threads.running(jobs):
            products.append(threads.matmul(a, b))
    assert np.array_equal(*products)
    assert products[0] == pytest.approx(a @ b)
