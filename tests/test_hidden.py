"""Hidden neurons, against two plain layers written out here."""

import json
import re

import numpy as np
import oracles
import pytest
from scipy.optimize import linprog

import amopt
from amopt import InputError, Network
from amopt.analysis.census import census

pytestmark = pytest.mark.usefixtures("no_clock")

PARITY = [[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]  # no single layer repairs these
PATTERNS = np.random.default_rng(0).choice([-1, 1], (5, 9))


def output(network, fields, old=None):
    if network.graded:
        return fields.clip(-1, 1)
    off = 0 if network.states == "binary" else -1
    tied = off if network.tie == "off" else old if network.tie == "keep" and old is not None else 1
    return np.where(fields == 0, tied, np.where(fields > 0, 1, off))


def completed(network, x):
    n = network.n
    return np.append(x, output(network, network.weights[n:, :n] @ x + network.bias[n:]))


def step(network, x):
    n, x = network.n, np.array(x)
    fields = network.weights[:n] @ completed(network, x) + network.bias[:n]
    return tuple(output(network, fields, x).tolist())


def margin(network):
    states = np.array([completed(network, x) for x in network.patterns])
    fields = states @ network.weights.T + network.bias
    return (np.where(states > 0, 1, -1) * fields).min() - network.graded


def random_network(seed, dynamics="hopfield", n=5, hidden=3, scale=1.0):
    rng = np.random.default_rng(seed)
    weights = scale * rng.integers(-2, 3, (n + hidden, n + hidden))
    weights[n:, n:] = 0
    kind = {"states": ["bipolar", "binary"][seed % 2], "tie": ["on", "off", "keep"][seed % 3]}
    kind = kind if dynamics == "hopfield" else {}
    bias = scale * rng.integers(-1, 2, n + hidden)
    return Network(weights, bias, rng.choice([-1, 1], (2, n)), dynamics, hidden=hidden, **kind)


def design(patterns=PATTERNS, **options):
    return amopt.design(patterns, **{"hidden": 6, "layered": True, "time_limit": 1} | options)


@pytest.mark.parametrize("seed", range(12))
def test_runs_counts_and_basins_equal_brute_force(seed):
    network = random_network(seed)
    states = list(oracles.all_states(network))
    ends = [oracles.attractor(lambda x: step(network, x), x) for x in states]
    found = network.recall(states)
    assert found.states.shape == (32, 5)
    assert all(tuple(last) in end for last, end in zip(found.states.tolist(), ends, strict=True))
    analysis = amopt.analyze(network)
    assert analysis.fixed_points == sum(step(network, x) == x for x in states)
    assert census(network).cycles == len({frozenset(end) for end in ends if len(end) > 1})
    assert analysis.basins == [sum(list(e) == [tuple(x)] for e in ends) for x in network.patterns]
    assert amopt.verify(network).margin == margin(network)


@pytest.mark.parametrize("seed", range(6))
def test_graded_hidden_neurons_pass_values_in_between(seed):
    network = random_network(seed, "bsb", scale=0.7)
    probe = np.random.default_rng(seed).uniform(-1, 1, 5)
    assert network.trajectory(probe).states[1] == pytest.approx(step(network, probe))
    corners = [completed(network, np.array(x)) for x in oracles.all_states(network)]
    memories = sum((y * (network.weights @ y + network.bias) > 1 + 1e-9)[:5].all() for y in corners)
    assert amopt.analyze(network, samples=20, max_steps=20).fixed_points == memories


@pytest.mark.parametrize("options", [{}, {"layered": False}, {"states": "binary"}])
def test_the_margin_is_the_largest_for_the_codes(options):
    result = design(objective="margin", self_feedback="none", **options)
    network = result.network
    states = np.array([[*completed(network, x), 1] for x in network.patterns])
    best = []
    for i in range(15):
        heard = [j for j in range(16) if j != i and not (9 <= j < 15 and i >= 9)]
        heard = [j for j in heard if not (options.get("layered", True) and i < 9 and j < 9)]
        assert not np.delete(network.weights[i], heard[:-1]).any()
        rows = np.c_[-np.where(states[:, [i]] > 0, 1, -1) * states[:, heard], np.ones(5)]
        bounds = [(-1, 1)] * len(heard) + [(None, None)]
        best.append(-linprog(-np.eye(len(bounds))[-1], rows, np.zeros(5), bounds=bounds).fun)
    assert (result.status, network.hidden, network.patterns.shape) == ("optimal", 6, (5, 9))
    assert result.margin == pytest.approx(min(best), 1e-4) == margin(network)


def test_two_layers_store_what_one_cannot():
    with pytest.raises(amopt.Infeasible):
        amopt.design(PARITY, self_feedback="none")
    assert margin(design(PARITY, hidden=3).network) > 0


def test_two_layers_recall_letters_better_than_one():
    letters = oracles.MODELS / "letters5x5.txt"
    one = amopt.design(letters, objective="recall", time_limit=2)
    two = design(letters, hidden=26, objective="recall", time_limit=2)
    assert two.recall.recall.low > one.recall.recall.high + 0.1


def test_failing_codes_prove_nothing_unless_they_are_too_few():
    with pytest.raises(amopt.Infeasible, match="5 different codes"):
        design(hidden=2)
    with pytest.raises(amopt.Unknown, match="none is ruled out"):
        design(min_margin=100)
    assert len(design(hidden=1, way_out="patterns", time_limit=20).network.patterns) == 2


@pytest.mark.parametrize("dynamics", ["hopfield", "cnn", "bsb"])
def test_symmetric_layers_share_weights_and_lose_energy(dynamics):
    network = design(symmetric=True, dynamics=dynamics).network
    assert np.array_equal(network.weights, network.weights.T)
    assert margin(network) > 0
    assert amopt.analyze(network, samples=20).convergence.startswith("guaranteed")
    assert (network.recall(PATTERNS).reached == range(5)).all()
    for probe in np.random.default_rng(1).choice([-1, 1], (5 * (dynamics != "cnn"), 9)):
        states = [completed(network, x) for x in network.trajectory(probe).states]
        energy = [-y @ network.linear @ y / 2 - network.bias @ y for y in states]
        assert network.system.energy(np.array(states)[:, :9]) == pytest.approx(energy)
        assert (np.diff(energy) <= 1e-9).all()


def test_tables_cover_the_visible_neurons_or_all(tmp_path):
    stuck = np.where(np.random.default_rng(0).random((15, 15)) < 0.2, 0, np.nan)
    np.savetxt(tmp_path / "stuck.csv", stuck, delimiter=",")
    network = design(fixed=tmp_path / "stuck.csv", bits=4, objective="recall").network
    assert not network.weights[stuck == 0].any()
    assert not (network.weights % 1).any()
    network = design(mask=np.eye(9, k=1), layered=False, self_feedback="none").network
    assert not network.weights[:9, :9][np.eye(9, k=1) == 0].any()
    assert network.weights[:9, 9:].any()
    with pytest.raises(InputError, match="15x15"):
        design(mask=np.ones((10, 10)))


def test_a_radius_and_a_template_concern_the_visible_neurons():
    weights = design(shape=(3, 3), grid_radius=1, template=True, layered=False).network.weights
    assert weights[0, 8] == 0
    assert weights[0, 1] == weights[4, 5]
    assert weights[9:, :9].any(axis=0).all()


def test_auto_takes_the_fewest_that_came_near_the_lookup(cli, tmp_path):
    np.save(tmp_path / "p.npy", np.random.default_rng(0).choice([-1, 1], (12, 30)))
    flags = "--hidden", "auto", "--layered", "--time-limit", 3, "--json"
    facts = cli("design", tmp_path / "p.npy", *flags)[1]
    near = [t["hidden"] for t in facts["trade_off"] if t["recall"] >= t["lookup"] - 0.045]
    assert facts["hidden"] == min(near) <= 12 and len(near) < len(facts["trade_off"])
    assert facts["recall"] > facts["lookup"] - 0.05


def test_a_frontier_sets_one_layer_beside_two():
    rows = amopt.frontier(PATTERNS, 2, ["fan_in", "hidden"], hidden=12, layered=True, jobs=1).rows
    assert [(r["value"], r["allowed"]) for r in rows if r["by"] == "hidden"] == [(3, 54), (12, 216)]
    assert max(r["allowed"] for r in rows if r["by"] == "fan_in") == 72


def test_files_views_and_exports_keep_the_hidden_neurons(cli, tmp_path):
    code, out, _ = cli(
        "design", oracles.MODELS / "digits8x8.txt", "--hidden", 8, "--layered", "--symmetric",
        "--bits", 5, "--time-limit", 2, "-o", net := tmp_path / "net.npz",
    )  # fmt: skip
    assert code == 0 and "8 hidden neurons" in out and "for these hidden codes" in out
    network = amopt.load(net)
    assert (network.n, network.hidden, network.weights.shape) == (64, 8, (72, 72))
    for name in ("n.csv", "n.mat", "n.graphml", "n.json", "n.hex", "n.mps"):
        amopt.export(net, tmp_path / name)
    table = np.loadtxt(tmp_path / "n.csv", delimiter=",", skiprows=1)
    assert np.array_equal(table, np.c_[network.weights, network.bias])
    assert np.array_equal(amopt.load(tmp_path / "n.mat").weights, network.weights)
    assert json.loads((tmp_path / "n.json").read_text())["num_variables"] == 72
    assert len((tmp_path / "n.hex").read_text().splitlines()) == 1 + 72 * 73
    assert "neuron71_pattern0" in (tmp_path / "n.mps").read_text()
    assert cli("report", net, "-o", tmp_path / "r.html", "--samples", 20)[0] == 0
    assert cli("recall", net, "--noise", "occlusion", "-o", tmp_path / "r.gif")[0] in (0, 1)
    assert not amopt.analyze(net, perturbation="worst", samples=20).guarantee.guaranteed


@pytest.mark.parametrize("seed", range(6))
def test_boolean_rules_take_the_same_step(seed, tmp_path):
    network = random_network(seed)
    amopt.export(network, tmp_path / "n.bnet")
    rules = [line.split(", ")[1] for line in (tmp_path / "n.bnet").read_text().splitlines()[1:]]
    words = {"!": " not ", "&": " and ", "|": " or "}
    rules = [re.sub("[!&|]", lambda sign: words[sign[0]], rule).strip() for rule in rules]
    for x in oracles.all_states(network):
        values = {f"x{i}": value > 0 for i, value in enumerate(x)}
        assert [eval(rule, values) for rule in rules] == [y > 0 for y in step(network, x)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hidden": None}, "needs `hidden`"),
        ({"hidden": -1}, "number of neurons"),
        ({"hidden": 2.5}, "number of neurons"),
        ({"hidden": 10**8}, "the limit is"),
        ({"self_feedback": "free"}, "has no `self_feedback`"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        design(**options)


def test_hidden_neurons_may_not_hear_each_other():
    with pytest.raises(InputError, match="only visible"):
        Network(np.ones((3, 3)), np.zeros(3), [[1]], hidden=2)
