"""The choice of connections, and its ceiling, against every possible choice."""

import itertools

import matplotlib
import numpy as np
import oracles
import pandas as pd
import pytest
from oracles import MODELS, design
from scipy.optimize import linprog

import amopt
from amopt.io.models import Model
from amopt.programs.inequalities import Inequalities
from amopt.programs.point import Point
from amopt.programs.variables import Variables
from amopt.runtime.budget import Budget
from amopt.synthesis.search.supports import Supports

pytestmark = pytest.mark.usefixtures("no_clock")


def best_margins(patterns):
    """(neurons, k): each neuron's largest margin with k inputs, by trying every set."""
    m, n = patterns.shape
    table = np.zeros((n, n))
    for i, k in itertools.product(range(n), range(n)):
        for inputs in itertools.combinations(np.delete(np.arange(n), i), k):
            rows = np.c_[
                -patterns[:, [i]] * np.c_[patterns[:, list(inputs)], np.ones(m)], np.ones(m)
            ]
            found = linprog(
                -np.eye(k + 2)[-1], rows, np.zeros(m), bounds=[(-1, 1)] * (k + 1) + [(0, 99)]
            )
            table[i, k] = max(table[i, k], -found.fun)
    return table


@pytest.fixture(scope="module", params=[0, 1])
def small(request):
    patterns = np.random.default_rng(request.param).choice([-1, 1], (5, 8))
    return patterns, best_margins(patterns)


def test_swaps_alone_find_the_best_inputs(small):
    patterns, table = small
    variables = Variables.of(Model.of(patterns, self_feedback="none").problem())
    start = Point(Inequalities.of(variables), np.zeros(len(variables)))
    assert table[:, 4].min() > 0
    for k in (2, 3, 4):
        supports = Supports(start, Budget())
        supports.raise_least(k, np.inf)
        found = start.at(supports.values())
        assert (variables.hears @ (found.values != 0)).max() <= k
        assert found.margin == pytest.approx(table[:, k].min(), abs=1e-8)


def test_the_frontier_is_the_true_one_and_lies_under_its_ceiling(small):
    patterns, table = small
    study = amopt.frontier(patterns, 6, ["fan_in", "connections"], self_feedback="none", jobs=1)
    for row, network in zip(study.rows, study.networks, strict=True):
        if row["by"] == "fan_in":
            best = table[:, row["value"]].min()
        else:  # the largest margin that every neuron reaches within the total
            best = max(
                t
                for t in table.ravel()
                if t <= table[:, -1].min() and (table < t - 1e-9).sum() <= row["value"]
            )
        assert (row["margin"] or 0) == pytest.approx(best, abs=1e-6)
        assert row["ceiling"] >= best - 1e-6
        assert (row["status"] == "optimal") == (best > 0 and row["ceiling"] <= best * 1.0001)
        assert not network or network.connections <= row["allowed"]


def test_a_larger_frontier_beats_pruning_by_far():
    patterns = np.random.default_rng(4).choice([-1, 1], (20, 64))
    result = design(patterns, max_fan_in=11, self_feedback="none", time_limit=2)
    assert (result.network.weights != 0).sum(axis=1).max() <= 11
    assert 2 - 1e-9 <= oracles.margin(result.network) < result.bound < 2.6


@pytest.mark.parametrize(
    "options",
    [{"states": "binary"}, {"neuron_levels": 3}, {"signs": 1 - np.eye(9)}, {"symmetric": True}],
    ids=lambda o: next(iter(o)),
)
def test_swaps_reach_what_the_milp_proves(options, monkeypatch):
    patterns = np.random.default_rng(0).integers(options.get("neuron_levels", 2), size=(4, 9))
    options = options | {"max_fan_in": 3, "self_feedback": "free"}
    exact = design(patterns, **options)
    monkeypatch.setattr("amopt.synthesis.search.milp.MILP_TERMS", 0)
    found = design(patterns, **options)
    assert exact.status == "optimal"
    assert found.margin >= exact.margin * (0.8 if "symmetric" in options else 1 - 1e-4)
    assert found.bound >= exact.margin * (1 - 1e-9)


def test_a_row_says_when_it_reuses_a_sparser_network(monkeypatch):
    from amopt.studies import points

    def unlucky(problem, **options):
        if problem.spec.max_fan_in == 2:
            raise amopt.Unknown("no luck")
        return real(problem, **options)

    real = points.design
    monkeypatch.setattr(points, "design", unlucky)
    rows = amopt.frontier([[1] * 4, [-1] * 4], 3, jobs=1).rows
    assert [(row["margin"], row["reused"]) for row in rows] == [(1, None), (1, 1), (3, None)]
    assert (rows[1]["note"], rows[1]["status"]) == ("this is the network of fan-in 1", "feasible")
    assert rows[1]["ceiling"] == pytest.approx(2)


def test_the_command_and_the_plots(cli, tmp_path):
    model, file = MODELS / "akar-sezer.csv", tmp_path / "t.csv"
    code, facts, _ = cli("frontier", model, "--points", 3, "-o", file, "--jobs", 1, "--json")
    assert (code, len(facts["rows"])) == (0, 3)
    assert pd.read_csv(file)["ceiling"].tolist() == [row["ceiling"] for row in facts["rows"]]
    assert "ceiling" in cli("frontier", model, "--points", 1)[1]
    assert cli("frontier", model, "--by", "luck")[0] == 2
    assert (
        cli("frontier", model, "--by", "connections", "--max-fan-in", 0, "--self-feedback", "none")[
            0
        ]
        == 3
    )
    matplotlib.use("Agg")
    study = amopt.frontier(model, 3, jobs=1)
    for y, top in (("margin", "ceiling"), ("recall", "recall_high")):
        band = amopt.plot.frontier(study, y).collections[0].get_paths()[0].vertices
        assert band[:, 1].max() == max(row[top] for row in study.rows)


def test_a_ceiling_allows_absent_weights_where_zero_is_no_level():
    patterns = np.random.default_rng(0).choice([-1, 1], (4, 9))
    options = {"levels": [-1, 1], "self_feedback": "none", "time_limit": 4}
    last = amopt.frontier(patterns, 2, jobs=1, **options).rows[-1]
    assert (
        last["margin"] == last["ceiling"] == design(patterns, max_fan_in=8, **options).margin == 2
    )


def test_a_ceiling_lets_links_go_that_could_only_harm():
    patterns = [[1] * 5 + [-1] * 5, [-1] * 5 + [1] * 5]
    rows = amopt.frontier(patterns, 2, "connections", levels=[0.25, 1], jobs=1).rows
    assert rows[-1]["margin"] == pytest.approx(rows[-1]["ceiling"]) == 4
