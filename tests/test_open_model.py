"""The cvxpy model, and what the duals say."""

import cvxpy as cp
import matplotlib
import numpy as np
import oracles
import pytest
from oracles import MODELS, design
from test_pairs import CHOICES, LEVELS, PATTERNS

import amopt

pytestmark = pytest.mark.usefixtures("no_clock")

FONT = amopt.read_patterns(MODELS / "font8x8.txt")
LIMITS = [
    choice
    for choice in CHOICES
    if not choice.keys() & {"objective", "solver", "noise", "weight_error", "cycle"}
]


def check_the_optimum(options, seed):
    rng = np.random.default_rng(seed)
    patterns = LEVELS if "neuron_levels" in options else PATTERNS
    patterns = patterns if seed % 2 else rng.permuted(patterns, axis=0)
    options = options | {"shape": (2, 3), "objective": "margin", "time_limit": 20, "gap": 1e-7}
    options |= {"time_limit": 1} if "hidden" in options else {}
    try:
        expected = amopt.design(patterns, **options)
    except amopt.InputError:
        with pytest.raises(amopt.InputError):
            amopt.formulate(patterns, **options)
        return
    except amopt.Infeasible:
        value = amopt.formulate(patterns, **options).problem.solve("HIGHS")
        assert value < max(options.get("min_margin", 0), 1e-6)
        return
    model = amopt.formulate(patterns, **options)
    value = model.problem.solve("HIGHS", mip_rel_gap=1e-8)
    if "min_margin" not in options:
        assert expected.margin - 1e-5 <= value
    assert value <= expected.bound + 1e-5
    result = model.result()
    assert value == pytest.approx(result.margin, abs=1e-5) == oracles.margin(result.network)
    assert model.weights.value == pytest.approx(result.network.weights, abs=1e-5)


@pytest.mark.parametrize("k", range(len(LIMITS)))
def test_the_optimum_is_the_designs_under_each_limit(k):
    check_the_optimum(LIMITS[k], k)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(120))
def test_the_optimum_is_the_designs_under_stacked_limits(seed):
    chosen = np.random.default_rng(seed).choice(len(LIMITS), 3, replace=False)
    check_the_optimum({key: x for k in chosen for key, x in LIMITS[k].items()}, seed)


def test_sequences_and_integers():
    model = amopt.formulate(MODELS / "yeast.toml")
    assert model.problem.solve() == pytest.approx(design(MODELS / "yeast.toml").margin)
    assert (model.result().status, (model.result().network.weights % 1).any()) == ("optimal", False)


def test_an_objective_and_variables_of_ones_own():
    model = amopt.formulate(FONT[:10], grid_radius=2, symmetric=True, min_margin=0.5)
    worst = cp.Variable()
    rules = [*model.constraints, model.bias >= 0, cp.sum(cp.abs(model.weights), axis=1) <= worst]
    cp.Problem(cp.Minimize(worst), rules).solve("CLARABEL")
    result = model.result()
    assert result.margin == pytest.approx(0.5, abs=1e-6) == oracles.margin(result.network)
    assert (result.status, result.network.symmetric) == ("feasible", True)
    assert result.bound == pytest.approx(design(FONT[:10], grid_radius=2, symmetric=True).bound)
    assert abs(result.network.weights).sum(axis=1).max() == pytest.approx(worst.value, 1e-5)


def test_duals_are_filled_in_and_are_slopes():
    def solved(most):
        model = amopt.formulate(FONT[:8], constraints=lambda w, b: cp.norm(w, "fro") <= most)
        return model, model.problem.solve("CLARABEL")

    (model, margin), (_, wider) = solved(5), solved(5.01)
    assert all(rule.dual_value is not None for rule in model.constraints)
    assert model.named["constraints 0"].dual_value == pytest.approx((wider - margin) / 0.01, 0.01)
    assert model.duals.sum() == pytest.approx(1)
    slack = amopt.verify(model.result().network).margins - margin
    assert (model.duals * slack).sum() == pytest.approx(0, abs=1e-5)


def test_a_result_needs_a_solve_that_keeps_the_limits_and_stores():
    model = amopt.formulate(PATTERNS)
    with pytest.raises(amopt.InputError, match="no values"):
        model.result()
    cp.Problem(
        cp.Minimize(cp.norm1(model.weights)), [model.named["stored"], model.margin >= 9]
    ).solve()
    with pytest.raises(amopt.InputError, match="far outside"):
        model.result()
    cp.Problem(
        cp.Minimize(cp.norm1(model.weights) + cp.norm1(model.bias)), model.constraints
    ).solve()
    with pytest.raises(amopt.Unknown, match="do not store"):
        model.result()


def proved(facts, patterns, allowed, options):
    """The largest mean of the listed inequalities, under their shares, within the bounds."""
    n, most = patterns.shape[1], options.get("max_weight", 1)
    pull, leak = np.zeros((n, n + 1)), options.get("dynamics") == "cnn"
    for entry in facts:
        x, i = patterns[entry.pattern], entry.neuron
        pull[i] += entry.share * (1 if x[i] > 0 else -1) * np.append(x, 1)
    weights = (pull[:, :n] + pull[:, :n].T) / 2 if options.get("symmetric") else pull[:, :n]
    gains = (most * abs(weights) - leak * weights * np.eye(n)) * allowed
    if "max_fan_in" in options:
        others = np.sort(gains * (1 - np.eye(n)))[:, n - options["max_fan_in"] :]
        gains = np.append(others, gains.diagonal())
    return gains.sum() + options.get("max_bias", most) * abs(pull[:, n]).sum()


@pytest.mark.parametrize("seed", range(60))
def test_the_shares_alone_prove_the_bound(seed):
    patterns, options, allowed = oracles.random_case(seed)
    options |= {"objective": ("margin", "balanced")[seed % 6 == 0], "time_limit": 0.5}
    try:
        result = amopt.design(patterns, **options, solver=("native", "highs", "scs")[seed % 3])
    except amopt.Infeasible:
        return
    allowed[result.bound_feedback, result.bound_feedback] = True
    assert sum(entry.share for entry in result.limiting) == pytest.approx(1)
    assert proved(result.limiting, patterns, allowed, options) == pytest.approx(result.bound, 1e-6)
    assert result.limiting.bound == pytest.approx(result.bound, 1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"symmetric": True, "gap": 0.01},
        {"max_fan_in": 12},
        {"l1_budget": 6},
        {"tolerance": "1%"},
    ],
    ids=str,
)
def test_the_shares_prove_the_bound_on_a_font(options):
    result = design(
        FONT, self_feedback="none", time_limit=2 + 99 * ("max_fan_in" not in options), **options
    )
    assert result.bound <= result.limiting.bound * (1 + 1e-6) <= result.bound * 1.1
    if "l1_budget" not in options:
        theirs = proved(result.limiting, FONT.values, 1 - np.eye(64), options)
        assert theirs == pytest.approx(result.limiting.bound)
    if "max_fan_in" not in options:
        assert result.limiting.bound == pytest.approx(result.bound, 1e-6)


@pytest.mark.parametrize("symmetric", [False, True])
def test_no_change_gains_more_than_the_duals_say(symmetric):
    patterns = np.random.default_rng(1).choice([-1, 1], (6, 12))
    mask = np.random.default_rng(2).random((12, 12)) < 0.6
    mask, options = mask | mask.T, {"symmetric": symmetric, "self_feedback": "none", "max_bias": 1}
    result = design(patterns, mask=mask, **options)
    found, gains = result.limiting, {}
    for i, j in np.argwhere(~mask & ~np.eye(12, dtype=bool)):
        more = mask.copy()
        more[i, j] = more[j, i] = True
        more[j, i] = symmetric
        gains[j, i] = design(patterns, mask=more | mask, **options).margin - result.margin
    listed = {link[:2]: link.gain for link in found.connections if link.source != link.target}
    assert all(gains[link] <= gain + 1e-6 for link, gain in listed.items())
    assert max(gains[link] for link in listed) == pytest.approx(max(gains.values())) != 0
    wider = design(patterns, mask=mask, max_weight=1.001, **options).margin
    assert 0 < wider - result.margin <= 0.001 * found.per_weight + 1e-8
    assert found.per_weight + found.per_bias == pytest.approx(result.margin, 1e-5)


def test_the_summary_the_json_and_the_plot(cli):
    arguments = "design", MODELS / "font8x8.txt", "--objective", "margin"
    entries = cli(*arguments, "--json")[1]["limiting"]
    assert set(entries[0]) == {"neuron", "pattern", "share"}
    line = next(x for x in cli(*arguments)[1].splitlines() if x.startswith("limited by"))
    assert f"neuron {entries[0]['neuron']}, in " in line
    assert all(FONT.labels[entry["pattern"]] in line for entry in entries)
    matplotlib.use("Agg")
    result = design(FONT, grid_radius=2)
    bars = amopt.plot.limiting(result).child_axes[0].patches
    assert sum(bar.get_height() for bar in bars) == pytest.approx(1)
    assert "max_weight" in result.limiting._repr_html_()


def test_small_weights_survive_a_loose_bound():
    model = amopt.formulate(np.random.default_rng(1).choice([-1, 1], (6, 16)), max_weight=1e6)
    cost = cp.Minimize(cp.sum_squares(model.weights) + cp.sum_squares(model.bias))
    cp.Problem(cost, [*model.constraints, model.margin >= 1]).solve("CLARABEL")
    assert model.result().margin == pytest.approx(1, 1e-5)
