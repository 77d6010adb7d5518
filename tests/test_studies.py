import os
import signal
import threading
import time
import warnings

import numpy as np
import oracles
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from oracles import MODELS, design

import amopt
from amopt.io.models import Model
from amopt.programs import steps
from amopt.programs.blocks import blocks
from amopt.programs.inequalities import Inequalities
from amopt.programs.variables import Variables
from amopt.solvers import registry, through_cvxpy
from amopt.solvers.batch import Allowance
from amopt.studies import sweeps
from amopt.studies.profiles import performance_profiles

MODEL = MODELS / "liu-michel.toml"


def test_a_sweep_has_a_row_for_every_point(cli, tmp_path):
    flags = ["--vary", "max-weight=4,16", "--vary", "self_feedback=auto,none", "--jobs", 1]
    code, facts, _ = cli("sweep", MODEL, *flags, "-o", tmp_path / "t.csv", "--json")
    table = pd.read_csv(tmp_path / "t.csv")
    assert (code, table["status"].tolist()) == (0, ["optimal", "infeasible"] * 2)
    assert [(row["max_weight"], row["margin"]) for row in facts["rows"][::2]] == [(4, 3), (16, 15)]
    assert cli("sweep", MODEL, "--vary", "radius=1")[0] == cli("sweep", MODEL)[0] == 2


def test_a_model_file_says_what_to_vary(write):
    text = f"patterns = '{MODELS / 'akar-sezer.csv'}'\n[sweep]\ncount = [2, 9]\nseed = [0, 1]\n"
    table = amopt.sweep(write("m.toml", text), jobs=1)
    assert table["status"].tolist() == ["optimal", "optimal", "refused", "refused"]
    assert table["stored"].tolist()[:2] == [2, 2]


def test_an_interrupted_sweep_resumes(tmp_path, monkeypatch):
    done, point = [], sweeps.point

    def counted(problem):
        if len(done) == 2:
            done.append("interrupted")
            raise KeyboardInterrupt
        done.append(problem.spec.max_weight)
        return point(problem)

    monkeypatch.setattr(sweeps, "point", counted)
    arguments = MODEL, {"max_weight": [2, 3, 4, 5]}, tmp_path / "t.csv"
    with pytest.raises(KeyboardInterrupt):
        amopt.sweep(*arguments, jobs=1)
    with (tmp_path / "t.csv.journal").open("a") as journal:
        journal.write('\n{"cut short by a kill": {"sta')
    assert amopt.sweep(*arguments, jobs=1)["margin"].tolist() == [1, 2, 3, 4]
    assert done == [2, 3, "interrupted", 4, 5]
    assert amopt.sweep(*arguments, jobs=1, symmetric=False, grid_radius=2)["connections"].min() > 58


def test_results_do_not_depend_on_the_workers_even_if_one_is_killed(tmp_path):
    vary, journal = {"max_weight": list(range(2, 26))}, tmp_path / "t.csv.journal"
    alone = amopt.sweep(MODEL, vary, jobs=1).drop(columns="seconds")
    pd.testing.assert_frame_equal(amopt.sweep(MODEL, vary, jobs=2).drop(columns="seconds"), alone)

    local = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**local) as cluster, Client(cluster) as client:
        victim, finished_at_kill = next(iter(client.run(os.getpid).values())), []

        def kill():
            for _ in range(6000):
                if journal.exists():
                    os.kill(victim, signal.SIGTERM)
                    finished_at_kill.append(journal.read_text().count("\n"))
                    return
                time.sleep(0.01)

        threading.Thread(target=kill, daemon=True).start()
        address = cluster.scheduler_address
        table = amopt.sweep(MODEL, vary, tmp_path / "t.csv", cluster=address)
        shared = design(MODELS / "font.toml", cluster=address).network.weights
    assert finished_at_kill[0] < 24
    pd.testing.assert_frame_equal(table.drop(columns="seconds"), alone)
    assert shared == pytest.approx(design(MODELS / "font.toml").network.weights, abs=1e-6)


def test_the_frontier_never_falls_and_shares_its_self_feedback():
    study = amopt.frontier(MODELS / "letters5x5.txt", points=5, jobs=1)
    margins = [row["margin"] for row in study.rows]
    assert margins == sorted(margins)
    feedback = set().union(*(network.self_feedback for network in study.networks))
    for row, network in zip(study.rows, study.networks, strict=True):
        assert oracles.margin(network) == pytest.approx(row["margin"])
        assert (network.weights * (1 - np.eye(25)) != 0).sum(axis=1).max() <= row["value"]
    dense = oracles.largest_margin(study.networks[0].patterns, np.ones((25, 25)), feedback, {})
    assert margins[-1] == pytest.approx(dense)


def test_capacity_falls_from_one_to_zero():
    table = amopt.capacity(5, [1, 3, 30], trials=10, jobs=1)
    assert table["stored"][0] == 1 > table["stored"][1] > table["stored"][2] == 0


def test_every_solver_gets_a_row_even_if_it_throws(cli, monkeypatch):
    def fragile(program, budget):
        if program.rows.variables.n == 12:
            raise ZeroDivisionError("oops")
        return registry.DIRECT["highs"](program, budget)

    monkeypatch.setitem(registry.DIRECT, "fragile", fragile)
    code, facts, _ = cli("compare", MODEL, MODELS / "akar-sezer.toml", "--solvers", "--json")
    rows = {row["solver"]: row for row in facts["rows"] if row["model"] == MODEL.name}
    assert (code, set(rows)) == (0, set(amopt.installed_solvers()))
    assert (rows["fragile"]["solved"], rows["scipy"]["solved"]) == (False, False)
    assert "HiGHS took over" in rows["fragile"]["note"]
    assert rows["clarabel"]["margin"] == pytest.approx(15)
    assert 0 <= rows["clarabel"]["violation"] < 1e-5
    assert max(step["share"] for step in facts["profiles"] if step["solver"] == "fragile") == 0.5


def test_profiles():
    times = [("a", "x", 1), ("a", "y", 3), ("b", "x", 4), ("b", "y", 2)]
    rows = [
        {"model": m, "solver": s, "solved": True, "build_seconds": 0, "solve_seconds": t}
        for m, s, t in times
    ]
    steps = [tuple(step.values()) for step in performance_profiles(rows)]
    assert steps == [("x", 1, 0.5), ("x", 2, 1), ("y", 1, 0.5), ("y", 3, 1)]


def test_an_upgrade_designs_a_sweeps_points_again(tmp_path, monkeypatch):
    arguments = MODEL, {"max_weight": [2, 3]}, tmp_path / "t.csv"
    for release in ("old", "old", "new"):
        monkeypatch.setattr("amopt.io.journal._release", lambda release=release: release)
        amopt.sweep(*arguments, jobs=1)
    assert (tmp_path / "t.csv.journal").read_text().count("\n") == 4


def test_a_solver_is_judged_by_its_answer_and_not_by_its_word(monkeypatch):
    def sloppy(program, budget):
        found = registry.DIRECT["highs"](program, budget)
        return found._replace(values=found.values * (1 if program.maximizes_margin else 0.99))

    monkeypatch.setitem(registry.DIRECT, "sloppy", sloppy)
    rows = amopt.compare(MODEL, solvers=True, methods=["highs", "sloppy"]).rows
    assert [row["solved"] for row in rows] == [True, False]
    assert rows[1]["violation"] == pytest.approx(0.15)


def test_an_answer_that_is_called_inaccurate_counts_if_it_is_good(monkeypatch):
    program = steps.largest_margin(Inequalities.of(Variables.of(Model.of(MODEL).problem())))
    block, allowance = next(blocks(program)).block, Allowance(np.inf, np.inf, 1e-6)
    for options, stop in (
        ({"tol_feas": 1e-30}, "solved"),
        ({"tol_feas": 0.5, "tol_gap_abs": 9}, "failed"),
    ):
        monkeypatch.setitem(through_cvxpy.ACCURACY, "CLARABEL", options)
        with warnings.catch_warnings(action="ignore"):
            assert through_cvxpy.solve_block("CLARABEL", block, allowance).stop == stop


def test_a_solver_whose_time_ran_out_has_not_solved(monkeypatch, no_clock):
    def late(program, budget):
        time.sleep(0.1)
        return registry.DIRECT["highs"](program, budget)

    monkeypatch.setitem(registry.DIRECT, "late", late)
    row = amopt.compare(MODEL, solvers=True, methods=["late"], time_limit=0.1).rows[0]
    assert (row["status"], row["solved"]) == ("optimal", False)


def test_solvers_are_compared_on_milps():
    model, methods = MODELS / "solvers" / "fan-in.toml", ["native", "highs", "scipy", "scs"]
    rows = amopt.compare(model, solvers=True, methods=methods, time_limit=600).rows
    assert [row["solved"] for row in rows] == [True, True, True, False]
    assert [row["margin"] for row in rows[:3]] == pytest.approx([1 / 3] * 3)
    assert (rows[0]["program"], rows[3]["status"]) == ("MILP", "unsupported")


@pytest.mark.slow
def test_the_bundled_set_gives_a_profile(cli):
    code, facts, _ = cli(
        "compare", "--solvers", "--methods", "native", "--time-limit", 600, "--json"
    )
    assert (code, len(facts["rows"]), facts["profiles"][-1]["share"]) == (0, 9, 1)
