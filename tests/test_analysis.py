import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import oracles
import pytest
from oracles import MODELS
from scipy import sparse, stats

import amopt
from amopt import Network
from amopt.analysis import census, robustness
from amopt.analysis.counting import Elimination
from amopt.analysis.equilibria import unsaturated_equilibria
from amopt.analysis.robustness import Perturbation
from amopt.analysis.sampling import Share
from amopt.model.structure import grid_mask

T4 = oracles.printed_network("liu-michel-T4.csv", "liu-michel.csv", dynamics="cnn")


def hebbian_grid(rows, columns, m=3, seed=0, tie="on"):
    patterns = np.random.default_rng(seed).choice([-1, 1], (m, rows * columns))
    weights = (patterns.T @ patterns - m * np.eye(rows * columns)) * grid_mask((rows, columns), 1)
    return Network(weights, 0, patterns, tie=tie)


def shuffled(network):
    order = np.random.default_rng(1).permutation(network.n)
    weights, patterns = network.weights[order][:, order], network.patterns[:, order]
    return replace(network, weights=weights, bias=network.bias[order], patterns=patterns)


@pytest.mark.parametrize("seed", range(36))
def test_the_census_equals_brute_force(seed):
    network = oracles.random_network(seed, n=1 + seed % 7)
    known = np.vstack([oracles.fixed_points(network)[:2], network.patterns])
    network = replace(network, patterns=np.vstack([known, known[:1]]))
    states = list(oracles.all_states(network))
    ends = [frozenset(oracles.attractor(lambda x: oracles.step(network, x), x)) for x in states]
    sizes = Counter(ends)

    analysis = amopt.analyze(network)
    found = analysis.attractors.census
    assert analysis.exact
    assert analysis.fixed_points == sum(len(end) == 1 for end in sizes)
    assert analysis.cycles == sum(len(end) > 1 for end in sizes)
    assert analysis.basins == [sizes[frozenset([tuple(y)])] for y in network.patterns]
    assert sorted(found.sizes) == sorted(sizes.values())
    listed = [[x] for x in found.fixed_states()] + found.cycle_states()
    assert {frozenset(map(tuple, end)) for end in listed} == set(sizes)
    for row, y in enumerate(map(tuple, network.patterns)):
        distance = [np.not_equal(x, y).sum() for x in states]
        near = [d for d, end in zip(distance, ends, strict=True) if end == {y}]
        assert found.mu(2)[row] == sum(d <= 2 for d in near)
        misses = [d for d, x in zip(distance, states, strict=True) if oracles.step(network, x) != y]
        assert analysis.repairs[row] == min(misses, default=network.n + 1) - 1


def test_the_compiled_census_agrees_with_batch_recall():
    network = oracles.random_network(4, n=17, density=0.3)
    network = replace(network, weights=network.weights + network.weights.T)
    fixed = oracles.fixed_points(network)
    network = replace(network, patterns=fixed[:5])
    reached = network.recall(list(oracles.all_states(network))).reached
    analysis = amopt.analyze(network)
    assert analysis.fixed_points == len(fixed) > 0
    assert analysis.basins == np.bincount(reached + 1)[1:].tolist()


def test_attractors_past_the_list_are_still_counted(monkeypatch):
    monkeypatch.setattr(census, "MOST_LISTED", 4)
    analysis = amopt.analyze(Network(np.eye(6), 0, np.ones((1, 6))))
    assert (analysis.fixed_points, analysis.basins) == (64, [1])


@pytest.mark.parametrize("seed", range(48))
def test_counting_equals_brute_force(seed):
    network = oracles.random_network(seed, n=9 + seed % 6, density=(0.15, 0.3, 1)[seed % 3])
    weights = network.weights + network.weights.T * (seed % 5 > 0) + np.eye(network.n)
    kind = {"dynamics": "cnn", "states": None, "tie": None, "decay": 1.5} if seed > 35 else {}
    network = replace(network, weights=weights, **kind)
    expected = oracles.fixed_points(network) > 0
    count, states = Elimination.of(network).states(10**6, np.inf, np.random.default_rng(0))
    assert count == Elimination.of(network).count() == len(expected)
    assert sorted(states.tolist()) == sorted(expected.tolist())


def test_drawn_fixed_points_are_uniform():
    network = hebbian_grid(3, 4, m=2, tie="keep")
    expected = set(map(tuple, oracles.fixed_points(network) > 0))
    sweep, rng, seen = Elimination.of(network), np.random.default_rng(0), Counter()
    for _ in range(30):
        seen.update(map(tuple, sweep.states(len(expected) - 1, np.inf, rng)[1]))
    assert set(seen) == expected
    assert stats.chisquare(list(seen.values())).pvalue > 0.001


def test_a_large_grid_is_counted_in_any_order():
    network = hebbian_grid(12, 12, tie="keep")
    plain, mixed = (amopt.analyze(n, samples=5, exact=True) for n in (network, shuffled(network)))
    assert plain.fixed_points == mixed.fixed_points > 10**9
    assert not mixed.attractors.cycles.exact


def test_counts_pass_64_bits():
    # On this chain the fixed points are the states in which no neuron differs from all it hears.
    n = 150
    chain = sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(n, n))
    ways = [1, 0, 1]
    while len(ways) <= n:
        ways.append(ways[-1] + ways[-2])
    network = shuffled(Network(chain, 0, np.ones((1, n)), tie="keep"))
    assert amopt.analyze(network, samples=5).fixed_points == 2 * ways[n] > 2**64


def test_a_search_gives_a_lower_bound_and_too_large_a_request_is_refused():
    network = hebbian_grid(4, 4)
    exact, sampled = amopt.analyze(network), amopt.analyze(network, exact=False)
    assert not sampled.exact
    assert exact.fixed_points / 2 < sampled.fixed_points <= exact.fixed_points
    assert 0 < sampled.cycles <= exact.cycles
    for share, basin in zip(sampled.attractors.shares, exact.basins, strict=True):
        assert share.low <= basin / 2**16 <= share.high

    patterns = np.random.default_rng(0).choice([-1, 1], (5, 100))
    dense = Network(patterns.T @ patterns - 5 * np.eye(100), 0, patterns)
    assert amopt.analyze(dense, samples=100).spurious >= 5
    with pytest.raises(amopt.InputError, match="dense networks of 3"):
        amopt.analyze(dense, exact=True)


def test_akar_sezers_column_of_table_1():
    analysis = amopt.analyze(oracles.printed_network("akar-sezer-W.csv", "akar-sezer.csv"))
    assert (analysis.fixed_points, analysis.cycles) == (5, 0)
    assert analysis.basins == [240, 128, 512, 16, 128]
    assert analysis.attractors.census.by_distance[:, 1].sum() == 35


def test_liu_michels_t4():
    analysis = amopt.analyze(T4)
    assert analysis.verification.nu == pytest.approx(6, abs=0.01)
    assert (analysis.fixed_points, analysis.stable_equilibria, analysis.cycles) == (18, 38, 0)
    assert analysis.convergence.startswith("guaranteed")


def test_budding_yeast():
    patterns = amopt.read_patterns(MODELS / "yeast.csv")
    weights = np.zeros((11, 11))
    for line in (MODELS / "yeast-edges.txt").read_text().splitlines():
        source, target, weight = line.split()
        weights[patterns.names.index(target), patterns.names.index(source)] = weight
    analysis = amopt.analyze(Network(weights, 0, patterns, tie="keep"))
    assert analysis.basins == [1764, 151, 109, 9, 7, 7, 1]


@pytest.mark.parametrize("seed", range(12))
def test_unsaturated_equilibria_equal_a_walk_through_all_regions(seed):
    rng = np.random.default_rng(seed)
    weights, bias, decay = rng.normal(size=(4, 4)) * 2, rng.normal(size=4), rng.uniform(1, 2, 4)
    expected = []
    for region in map(np.array, itertools.product((-1, 0, 1), repeat=4)):
        jacobian = weights * (region == 0) - np.diag(decay)
        x = np.linalg.solve(jacobian, -weights @ region - bias)
        inside = np.array_equal(np.trunc(x.clip(-1, 1)), region) and not region.all()
        if inside and np.linalg.eigvals(jacobian).real.max() < 0:
            expected.append(x.clip(-1, 1).round(6).tolist())
    found = unsaturated_equilibria(Network(weights, bias, np.ones(4), "cnn", decay=decay))
    assert sorted(found.round(6).tolist()) == sorted(expected)


def test_large_cellular_networks_say_whether_the_diagonal_rules_them_out():
    for diagonal, expected in [(2, (0, True)), (0, (1, False))]:
        network = Network(diagonal * np.eye(20), 0.5, np.ones(20), "cnn")
        assert amopt.analyze(network, samples=10).attractors.unsaturated == expected


def test_trajectories_follow_the_equation():
    network = Network([[3]], [0], [[1]], "cnn")  # x = 0.1 e^(2t) until it saturates
    times, states = amopt.trajectory(network, [0.1], integrator="adaptive")
    assert states[:-1, 0] == pytest.approx(0.1 * np.exp(2 * times[:-1]), rel=1e-6)
    times, states = amopt.trajectory(network, [0.1], step=0.06)
    assert states[:, 0] == pytest.approx(0.1 * 1.12 ** (times / 0.06))
    assert states[-2, 0] < 1 <= states[-1, 0]


@pytest.mark.parametrize("noise", ["flips", "gaussian", "uniform"])
def test_the_default_step_agrees_with_the_adaptive_solver(noise):
    probes, _ = amopt.noisy_probes(T4.patterns, 0.2 if noise == "flips" else 1, 20, noise)
    euler, adaptive = T4.recall(probes), T4.recall(probes, integrator="adaptive")
    assert np.mean(abs(euler.states - adaptive.states).max(axis=1) < 1e-4) >= 0.9


def test_the_recall_curve_covers_the_exact_rate():
    network = oracles.printed_network("akar-sezer-W.csv", "akar-sezer.csv")
    clean, one = amopt.analyze(network, levels=[0, 0.1], samples=5000).recall
    assert clean.recall.value == clean.ceiling.value == 1
    assert one.recall.low < 35 / 50 < one.recall.high
    assert one.ceiling.low < 48 / 50 < one.ceiling.high


@pytest.mark.parametrize("hits", [0, 7, 40])
def test_intervals_are_wilsons(hits):
    interval = stats.binomtest(hits, 40).proportion_ci(method="wilson")
    assert Share.of(hits, 40)[1:3] == pytest.approx(tuple(interval), abs=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_theorem_1_holds_and_is_tight_for_any_decay(seed):
    rng = np.random.default_rng(seed)
    a = rng.uniform(0.2, 5, 12)
    network = replace(T4, weights=a[:, None] * T4.weights, bias=a * T4.bias, decay=a)
    bound = amopt.verify(T4).margin
    change = [rng.normal(size=(12, 12)), rng.normal(size=12), np.diag(rng.random(12))]
    size = sum(np.linalg.norm(np.diag(1 / a) @ part, np.inf) for part in change)
    verdict = robustness.theorem_1(
        network, Perturbation(*(0.99 * bound / size * c for c in change))
    )
    assert verdict[:3] == (pytest.approx(0.99 * bound), pytest.approx(bound), True)
    assert verdict.margin_after > 0
    worst = amopt.analyze(
        robustness.scaled(network, 7), perturbation="worst", exact=False, samples=1
    )
    assert worst.guarantee == (pytest.approx(bound), pytest.approx(bound), False, 0)


def test_yields_cover_their_formulas():
    network = Network(2 * np.eye(3), 0, [[1, 1, -1]])
    for options, chance in [
        ({"weight_error": 2}, stats.norm.cdf(1) ** 3),
        ({"weight_error": 0.5, "relative": True}, stats.norm.cdf(2) ** 3),
        ({"stuck": 0.1}, 0.9**3),
        ({"stuck": 0.1, "weight_error": 2}, (0.9 * stats.norm.cdf(1)) ** 3),
    ]:
        (point,) = amopt.analyze(network, samples=20_000, seed=1, **options).yields
        assert point.stored.low - 0.003 < chance < point.stored.high + 0.003


def test_the_command(cli, tmp_path):
    net, change = tmp_path / "net.npz", tmp_path / "change.npz"
    _, out, _ = cli("design", MODELS / "akar-sezer.toml", "-o", net)
    assert [line.split()[0] for line in out.splitlines()[-2:]] == ["spurious", "recall"]
    np.savez(change, bias=np.full(10, 0.1))
    flags = ["--recall", "--weight-error", "0.01,0.2", "--perturbation", change]
    code, facts, _ = cli("analyze", net, *flags, "--json")
    assert (code, facts["exact"], len(facts["basins"]), len(facts["yield"])) == (0, True, 5, 2)
    assert facts["fixed_points"] == len(oracles.fixed_points(amopt.load(net)))
    assert f"{facts['spurious']} (exact)" in out
    assert "storage is guaranteed" in cli("analyze", net, *flags)[1]
    assert "(sampled)" in cli("analyze", net, "--no-exact", "--tie", "keep")[1]
    assert cli("analyze", net, "--relative")[0] == 2
