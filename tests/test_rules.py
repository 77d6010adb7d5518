import itertools

import numpy as np
import oracles
import pytest
from oracles import MODELS
from scipy.linalg import expm
from sklearn.linear_model import LogisticRegression

import amopt
from amopt.synthesis import rules

pytestmark = pytest.mark.usefixtures("no_clock")

PATTERNS = np.random.default_rng(2).choice([-1, 1], (4, 9))


def test_eigenstructure_gives_the_weights_that_newhop_documents():
    network = rules.eigenstructure([[-1, -1, 1], [1, -1, 1]])
    assert network.weights == pytest.approx(np.diag([1.1618, 0.2231, 0.2231]), abs=1e-4)
    assert network.bias == pytest.approx([0, -0.8546, 0.8546], abs=1e-4)


def test_eigenstructure_samples_its_differential_equation():
    u = np.linalg.svd((PATTERNS[:-1] - PATTERNS[-1]).T)[0][:, :3]
    t = u @ u.T - 10 * (np.eye(9) - u @ u.T)
    flow = expm(0.15 * np.block([[t, (PATTERNS[-1] - t @ PATTERNS[-1])[:, None]], [np.zeros(10)]]))
    network = rules.eigenstructure(PATTERNS)
    assert np.column_stack([network.weights, network.bias]) == pytest.approx(flow[:9])


def test_storkey_equals_its_sums():
    w = np.zeros((9, 9))
    for x in PATTERNS:
        new = w.copy()
        for i, j in itertools.permutations(range(9), 2):
            h = [sum(w[a, k] * x[k] for k in range(9) if k not in (i, j)) for a in (i, j)]
            new[i, j] += (x[i] * x[j] - x[i] * h[1] - h[0] * x[j]) / 9
        w = new
    assert rules.storkey(PATTERNS).weights == pytest.approx(w)


def test_logistic_equals_scikit_learn():
    network = rules.logistic(PATTERNS)
    i = int(np.argmin(abs(PATTERNS.sum(axis=0))))
    inputs = np.column_stack([np.delete(PATTERNS, i, axis=1), np.ones(4)])
    fit = LogisticRegression(C=10, fit_intercept=False, tol=1e-10).fit(inputs, PATTERNS[:, i])
    ours = np.append(np.delete(network.weights[i], i), network.bias[i])
    assert ours == pytest.approx(fit.coef_[0], abs=1e-3)


@pytest.mark.parametrize(
    "name", ["projection", "eigenstructure", "lillo", "perfetti", "liu-michel"]
)
def test_rules_store_independent_patterns(name):
    assert oracles.margin(amopt.rule(name, np.hstack([PATTERNS, PATTERNS]))) > 0


def test_our_designs_run_in_a_box():
    network = amopt.design(
        PATTERNS, objective="margin", dynamics="bsb", max_weight=1.2, symmetric=True
    ).network
    probes = np.random.default_rng(0).uniform(-1, 1, (30, 9))
    recall, states = network.recall(probes), probes
    for _ in range(1000):
        states = np.clip(states @ network.weights.T + network.bias, -1, 1)
    settled = recall.outcomes != "cycle"
    assert recall.states[settled] == pytest.approx(states[settled], abs=1e-6)
    assert amopt.analyze(network).fixed_points == len(oracles.fixed_points(network))


def test_a_box_is_stable_inside_only_if_it_does_not_overshoot():
    counts = [
        amopt.analyze(amopt.Network([[t]], [0], [[1]], "bsb")).stable_equilibria for t in (-0.5, -2)
    ]
    assert counts == [1, 0]


def test_compare(cli):
    code, facts, _ = cli("compare", MODELS / "liu-michel.toml", "--time-limit", 0.5, "--json")
    rows = {row["method"]: row for row in facts["rows"]}
    assert code == 0
    assert set(rows) >= {*rules.RULES, "margin", "feasible", "spurious"}
    assert (rows["margin"]["stored"], rows["margin"]["margin"], rows["margin"]["note"]) == (
        4,
        15,
        "",
    )
    assert rows["lillo"]["note"] == "does not honour --grid-radius and --symmetric"
    assert (rows["perfetti"]["stored"], rows["perfetti"]["margin"]) == (0, None)
    assert (
        "[1] does not honour" in cli("compare", MODELS / "font.toml", "--methods", "projection")[1]
    )


def test_a_rule_is_saved_and_verified(cli, tmp_path):
    code, out, _ = cli("rule", "hebb", MODELS / "letters5x5.txt", "-o", tmp_path / "n.npz")
    assert (code, out.split()[:2]) == (0, ["stored", "no:"])
    assert amopt.load(tmp_path / "n.npz").symmetric
    design = amopt.overlap_design(MODELS / "stick.csv", [[0, 1], [1, 2]], "liu-michel")
    assert oracles.margin(design.network) > 0


def test_the_projection_rule_stores_every_set():
    letters = amopt.read_patterns(MODELS / "letters5x7.txt")
    v = letters.signs.T
    weights = amopt.rule("projection", letters).weights
    assert weights / weights.max() == pytest.approx(v @ np.linalg.pinv(v), abs=1e-9)
    rows = amopt.compare(letters, methods=["projection", "projection-zero-diagonal"]).rows
    assert [row["stored"] for row in rows] == [26, 0]
