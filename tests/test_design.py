import cvxpy as cp
import networkx as nx
import numpy as np
import oracles
import pytest
from oracles import MODELS, design
from scipy import sparse

import amopt


def random_patterns(m, n, seed=0):
    return np.random.default_rng(seed).choice([-1, 1], (m, n))


@pytest.mark.parametrize("seed", range(120))
def test_margin_agrees_with_an_independent_lp_and_limits_hold_exactly(seed):
    patterns, options, allowed = oracles.random_case(seed)
    everyone = () if options["self_feedback"] == "none" else range(patterns.shape[1])
    if oracles.largest_margin(patterns, allowed, everyone, options) < 1e-7:
        with pytest.raises(amopt.Infeasible):
            design(patterns, **options)
        return
    result = design(patterns, **options)
    network = result.network
    feedback = result.self_feedback if options["self_feedback"] == "auto" else everyone
    best = oracles.largest_margin(patterns, allowed, feedback, options)
    assert result.status == "optimal"
    assert result.margin == pytest.approx(best, rel=1e-7)
    assert result.margin <= result.bound == pytest.approx(best, rel=1e-7)
    assert result.margin == pytest.approx(oracles.margin(network), rel=1e-11)
    assert not network.weights[~allowed & ~np.eye(network.n, dtype=bool)].any()
    assert abs(network.weights).max() <= options["max_weight"]
    assert abs(network.bias).max() <= options["max_bias"]
    assert network.symmetric or not options["symmetric"]
    if options["self_feedback"] == "auto" and not options["symmetric"]:
        alone = (oracles.largest_margin(patterns, allowed, (), options, [i]) for i in everyone)
        assert result.self_feedback == tuple(i for i, t in enumerate(alone) if t < 1e-7)
    assert design(patterns, **options, objective="feasible").margin > 0


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("states", ["bipolar", "binary"])
def test_weights_are_the_least_norm_ones_scaled_to_their_bounds(symmetric, states):
    signs = random_patterns(7, 8, seed=3)
    signs[1] = signs[0] * [-1, 1, 1, 1, 1, 1, 1, 1]
    result = design(signs, symmetric=symmetric, states=states, max_weight=2)
    x, t, loops = result.network.patterns, result.bound * (1 - 1e-9), list(result.self_feedback)
    w, b = cp.Variable((8, 8)), cp.Variable(8)
    fields = cp.multiply(signs, x @ w.T + np.ones((7, 1)) @ b[None, :])
    flip = 2 if states == "bipolar" else 1
    repair = sum(cp.sum(cp.pos(t + flip * w[i, i] - fields[:, i])) for i in loops)
    rules = [fields >= t, cp.abs(w) <= 2, cp.abs(b) <= 2, *[w == w.T] * symmetric]
    rules += [w[i, i] == 0 for i in range(8) if i not in loops]
    cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum_squares(b) + 20 * repair), rules).solve(
        cp.CLARABEL
    )
    both = np.column_stack([w.value, b.value])
    both *= 2 / abs(both).max(axis=None if symmetric else 1, keepdims=True)
    assert 0 in loops
    assert np.column_stack([result.network.weights, result.network.bias]) == pytest.approx(
        both, abs=2e-3
    )


def test_liu_michel_example_triples_the_papers_margin():
    result = design(MODELS / "liu-michel.toml")
    assert (result.status, result.margin, result.nu) == ("optimal", 15, 16)
    assert result.self_feedback == (1, 11)
    assert np.delete(result.network.weights.diagonal(), [1, 11]).tolist() == [1] * 10


def test_quadrants_leave_few_fixed_points():
    network = design(MODELS / "quadrants.toml").network
    # Grow states neuron by neuron, dropping those in which a settled neuron would change.
    states = np.zeros((1, 25))
    last_input = [max([i, *np.flatnonzero(row)]) for i, row in enumerate(network.weights)]
    for i in range(25):
        states = np.concatenate([states + np.eye(25)[i], states - np.eye(25)[i]])
        for j in np.flatnonzero(np.equal(last_input, i)):
            field = states @ network.weights[j] + network.bias[j]
            states = states[(field >= -1e-9) == (states[:, j] > 0)]
    assert 285 <= len(states) < 20_000


def test_default_design_recalls_random_patterns():
    patterns = random_patterns(30, 100)
    probes, source = oracles.flipped(patterns, 10, copies=50)
    assert np.mean(design(patterns).network.recall(probes).reached == source) >= 0.99


def test_an_edge_means_that_its_head_listens_to_its_tail():
    network = design([[1, 1, 1], [-1, -1, -1]], mask=nx.DiGraph([(0, 1), (1, 2)])).network
    assert (network.weights != 0).tolist() == [[1, 0, 0], [1, 0, 0], [0, 1, 0]]


def test_graphs_may_name_cells_and_symmetry_reports_what_it_drops():
    graph = nx.grid_2d_graph(2, 2).to_directed()
    graph.add_edge((0, 0), (1, 1))
    result = design(np.ones((1, 2, 2)), mask=graph, symmetric=True)
    assert result.network.connections == 8
    assert result.notes == ("symmetry drops 1 one-way link: 0 → 3",)


@pytest.mark.parametrize("size", [1e-6, 1e6])
def test_the_design_scales_with_the_bound(size):
    patterns = random_patterns(6, 10)
    unit, scaled = design(patterns), design(patterns, max_weight=size)
    assert scaled.margin == pytest.approx(size * unit.margin)
    assert scaled.network.weights / size == pytest.approx(unit.network.weights)


def test_repeats_and_jobs_change_nothing():
    patterns = amopt.read_patterns(MODELS / "letters5x5.txt")
    once, twice = design(patterns, jobs=1), design(patterns[[*range(30), 0, 5]], jobs=2)
    assert np.array_equal(once.network.weights, twice.network.weights)
    assert len(twice.network.patterns) == 32


@pytest.mark.parametrize("objective", ["margin", "feasible"])
def test_min_margin_is_kept(objective):
    patterns = random_patterns(6, 14)
    best = design(patterns, symmetric=True)
    for share in (0.7, 1):
        options = {"min_margin": share * best.margin, "objective": objective}
        result = design(patterns, symmetric=True, **options)
        assert result.margin >= share * best.margin * (1 - 1e-9)
        if share < 1 and objective == "margin":
            assert result.status == "feasible"
            assert np.linalg.norm(result.network.weights) < np.linalg.norm(best.network.weights)


def test_a_time_limit_is_never_infeasibility():
    with pytest.raises(amopt.Unknown) as caught:
        design(random_patterns(70, 40), symmetric=True, self_feedback="none", time_limit=1e-9)
    assert (caught.value.status, caught.value.conflict) == ("unknown", None)


def test_a_time_limit_returns_the_verified_network_so_far(clock_runs_out):
    clock_runs_out("largest margin: ")
    result = design(random_patterns(60, 200), symmetric=True, gap=0, time_limit=600)
    assert result.status == "feasible"
    assert 0 < result.margin == pytest.approx(oracles.margin(result.network))
    assert result.margin < result.bound


def test_large_sparse_networks_stay_sparse(tmp_path):
    result = design(random_patterns(2, 1600).reshape(2, 40, 40), grid_radius=1)
    result.network.save(tmp_path / "net.npz")
    network = amopt.load(tmp_path / "net.npz")
    assert sparse.issparse(network.weights)
    assert amopt.verify(network).margin == result.margin
    assert network.recall(network.patterns, update="async").reached.tolist() == [0, 1]


@pytest.mark.parametrize(
    "patterns",
    [[[1]], [[1], [-1]], [[0, 0, 0]], [[1, -1], [-1, 1]], [[1, 1], [1, -1], [-1, 1], [-1, -1]]],
)
@pytest.mark.parametrize("symmetric", [False, True])
def test_corners(patterns, symmetric):
    assert oracles.margin(design(patterns, symmetric=symmetric).network) > 0


@pytest.mark.parametrize(
    ("patterns", "options", "message"),
    [
        ([[1, 0], [1]], {}, "rows of equal length"),
        ([[1, 0, 2]], {}, "pattern 0, neuron 2: 2 is not a state"),
        ([[1, 0, -1, 0]], {}, "neuron 2: -1 mixes two codings"),
        ([[1, np.nan]], {}, "nan is not a state"),
        ([], {}, "must be an"),
        ([[1, 0]], {"mask": np.ones((3, 3))}, "3x3, and patterns of 2 neurons need 2x2"),
        ([[1, 0]], {"mask": [[1, 2], [0, 1]]}, "has 2 in row 0, column 1"),
        ([[1, 0]], {"mask": nx.Graph([(1, 2)])}, "node 2 is no neuron"),
        ([[1, 0]], {"grid_radius": 1}, "give `shape`"),
        ([[1, 0]], {"shape": "2x2"}, "has 4 cells"),
        ([[1, 0]], {"group": [[0]]}, "none holds 1"),
        ([[1, 0]], {"group": [[0, 1, 2]]}, "holds neuron 2"),
        ([[1, 0]], {"group": [0, 1]}, "lists of neurons"),
        ([[1, 0]], {"max_wieght": 2}, "did you mean 'max_weight'"),
        ([[1, 0]], {"max_weight": -1}, "`max_weight` should be"),
        ([[1, 0]], {"dynamics": "cnn", "states": "binary"}, "is bipolar"),
        ([[1, 0]], {"dynamics": "cnn", "tie": "keep"}, "rule of Hopfield"),
        ([[1, 0]], {"dynamics": "cnn", "max_weight": 0.5}, "at least 1"),
        ([[1, 0]], {"solver": "simplexx"}, "not installed; choose native, highs"),
        (np.ones((1, 10_000)), {}, "the limit is"),
    ],
)
def test_bad_input_is_named(patterns, options, message):
    with pytest.raises(amopt.InputError, match=message):
        design(patterns, **options)
