import itertools

import cvxpy as cp
import networkx as nx
import numpy as np
import oracles
import pytest
from oracles import MODELS, design

import amopt

pytestmark = pytest.mark.usefixtures("no_clock")


def random_patterns(m, n, seed=0):
    return np.random.default_rng(seed).choice([-1, 1], (m, n))


@pytest.mark.parametrize(("bits", "margin"), [(5, 10), (3, 2)])
def test_the_alphabet_in_few_bits(bits, margin):
    result = design(MODELS / "letters-5-bits.toml", bits=bits)
    assert (result.status, result.margin, result.bound) == ("optimal", margin, margin)
    assert set(result.network.weights.ravel()) <= set(range(1 - 2 ** (bits - 1), 2 ** (bits - 1)))


def test_oscillators_come_near_the_lp_bound():
    real = design(MODELS / "random64.csv", symmetric=True, max_weight=15, max_bias=0)
    assert design(MODELS / "oscillators.toml").margin >= 0.9 * real.bound


def test_the_crossbar_survives_its_worst_errors():
    network = design(MODELS / "crossbar.toml").network
    stuck = np.genfromtxt(MODELS / "crossbar-stuck.csv", delimiter=",") == 0
    assert stuck.mean() == 0.5
    assert not network.weights[stuck].any()
    for x in network.patterns:
        worst = network.weights - 0.05 * abs(network.weights) * np.outer(x, x)
        assert (x * (worst @ x + network.bias) > 0).all()


def test_an_absolute_tolerance_needs_a_margin_for_every_input():
    assert design([[1, 1, 1]], max_bias=0, self_feedback="none", tolerance=0.99).margin == 2
    with pytest.raises(amopt.Infeasible, match="relax `tolerance`"):
        design([[1, 1, 1]], max_bias=0, self_feedback="none", tolerance=1)


def test_yeast_keeps_its_wiring_and_signs():
    network, graph = design(MODELS / "yeast.toml").network, nx.DiGraph()
    names = network.memories.names
    for line in (MODELS / "yeast-edges.txt").read_text().splitlines():
        graph.add_edge(*line.split()[:2], weight=int(line.split()[2]))
    for i, j in np.argwhere(network.weights * (1 - np.eye(11))):
        assert network.weights[i, j] * graph[names[j]][names[i]]["weight"] > 0
    again = design(MODELS / "yeast.toml", mask=graph, signs=graph).network
    assert np.array_equal(again.weights, network.weights)
    assert oracles.margin(network) >= 1


def test_five_bits_still_recall():
    patterns = random_patterns(45, 100)
    probes, source = oracles.flipped(patterns, 10, copies=40)
    network = design(patterns, bits=5, time_limit=4).network
    assert np.mean(network.recall(probes).reached == source) >= 0.9


@pytest.mark.parametrize("symmetric", [False, True])
def test_a_template_on_a_torus_commutes_with_shifts(symmetric):
    stripes = np.array([np.roll([[1, 1, -1, -1]] * 4, k, axis=1) for k in (0, 1)])
    options = {"grid_radius": 1, "wrap": True, "template": True, "shared_bias": True}
    network = design(stripes, **options, symmetric=symmetric, bits=3).network
    weights = network.weights.reshape(4, 4, 4, 4)
    assert np.array_equal(weights, np.roll(weights, (1, 2, 1, 2), axis=(0, 1, 2, 3)))
    assert (oracles.margin(network), len(set(network.bias))) == (6, 1)


@pytest.mark.parametrize("seed", range(5))
def test_the_sparsest_network_equals_brute_force(seed):
    patterns, fewest = random_patterns(3, 6, seed), 0
    options = {"self_feedback": "free", "max_bias": 0}
    margin = min(2, design(patterns, **options).margin)
    for i in range(6):
        others = [j for j in range(6) if j != i]
        choices = (c for k in range(6) for c in itertools.combinations(others, k))
        masks = (np.tile(np.isin(range(6), chosen), (6, 1)) for chosen in choices)
        enough = (
            m
            for m in masks
            if oracles.largest_margin(patterns, m, [i], options, [i]) > margin - 1e-7
        )
        fewest += next(enough)[i].sum()
    result = design(patterns, **options, objective="sparsest", min_margin=margin)
    assert result.network.connections == fewest
    assert result.margin >= margin * (1 - 1e-8)


def test_a_users_own_constraints():
    patterns = random_patterns(3, 6, seed=1)
    result = design(patterns, constraints=lambda w, b: [cp.sum(cp.abs(w), axis=1) <= 2, b == 0])
    same = design(patterns, l1_budget=2, max_bias=0)
    assert (result.status, result.margin) == ("optimal", pytest.approx(same.margin, 1e-6))
    ball = design(patterns, constraints=lambda w, b: cp.norm(w, "fro") <= 1)
    assert np.linalg.norm(ball.network.weights) == pytest.approx(1, abs=1e-5)
    with pytest.raises(amopt.Infeasible, match="relax `constraints`"):
        design([[1, 1], [-1, -1]], constraints=lambda w, b: w <= 0)
    with pytest.raises(amopt.InputError, match="convex"):
        design(patterns, constraints=lambda w, b: cp.norm(w) >= 1)


def test_integrality_alone_is_named():
    patterns = [[1, 1], [1, 0], [0, 0]]
    assert design(patterns, max_weight=1).margin > 0
    with pytest.raises(amopt.Infeasible, match="only integrality is in the way"):
        design(patterns, max_weight=1, integer=True)


@pytest.mark.parametrize("seed", range(4))
def test_the_largest_subset_equals_brute_force(seed):
    patterns = np.unique(random_patterns(8, 4, seed), axis=0)
    subsets = (s for k in range(len(patterns), 0, -1) for s in itertools.combinations(patterns, k))
    best = next(
        s for s in subsets if oracles.largest_margin(np.array(s), np.ones((4, 4)), (), {}) > 1e-7
    )
    result = design(patterns, self_feedback="none", way_out="patterns")
    assert len(result.network.patterns) == len(best) < len(patterns)
    assert "no subset is larger" in result.notes[0]


def test_the_fewest_connections_are_added():
    patterns = [[1, 1, 1, 1], [-1, -1, 1, 1], [1, 1, -1, -1]]
    mask = [[0, 1, 0, 0], [0, 0, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0]]
    result = design(patterns, mask=mask, self_feedback="none", way_out="connections")
    assert result.notes == ("2 connections added (no fewer will do): 0 → 1 and 3 → 2",)
    assert oracles.margin(result.network) > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"integer": True}, "needs `max_weight`"),
        ({"bits": 3, "max_weight": 9}, "means a `max_weight` of 3"),
        ({"levels": [-1, 1], "way_out": "connections"}, "cannot take this `levels`"),
        ({"integer": True, "max_weight": 1e7}, "go up to"),
        ({"lower": np.inf}, "no value is left"),
        ({"tolerance": "lots"}, "percentage"),
        ({"signs": [[0, 2], [0, 0]]}, "has 2 in row 0"),
        (
            {"fixed": [[np.nan, 5], [np.nan] * 2]},
            "no value is left for the weight in row 0, column 1",
        ),
        ({"fixed": [[np.nan, 1], [np.nan] * 2], "mask": np.eye(2)}, "the structure forbids"),
    ],
)
def test_contradictions_are_refused(options, message):
    with pytest.raises(amopt.InputError, match=message):
        design([[1, -1]], **options)


def test_tables_and_levels_on_the_command_line(cli, write, tmp_path):
    patterns, net = write("p.csv", "a,b,c\n1,1,-1\n"), tmp_path / "n.npz"
    for fixed in (",,\n0.5,,\n,,\n", "source,target,value\nA,B,0.5\n", "-,-,-\n0.5,NA,\n?,?,?\n"):
        flags = ["--levels", "-1,1", "--fixed", write("f.csv", fixed), "-o", net]
        assert cli("design", patterns, *flags)[0] == 0
        assert amopt.load(net).weights.tolist() == [[0, 1, -1], [0.5, 0, -1], [-1, -1, 0]]


def test_a_loose_bound_proves_nothing_impossible():
    options = {"self_feedback": "none", "l1_budget": 1, "tolerance": "5%", "max_bias": 1}
    tight, loose = (design([[1, 1, -1], [-1, -1, 1]], max_weight=m, **options) for m in (1, 1e6))
    assert loose.margin == pytest.approx(tight.margin)
