import itertools
from dataclasses import replace

import numpy as np
import oracles
import pytest
from oracles import MODELS

import amopt
from amopt.decomposition.expansion import Expansion
from amopt.decomposition.greedy import greedy_split
from amopt.model.structure import group_mask, tiles

pytestmark = pytest.mark.usefixtures("no_clock")

EXAMPLE = amopt.read_patterns(MODELS / "akar-sezer.csv")
STICK = [[1, 1, 1], [1, 1, 0], [0, 0, 0]]


def random_groups(rng, n):
    holds = rng.random((rng.integers(1, 6), n)) < 0.35
    holds[rng.integers(len(holds), size=n), np.arange(n)] = True
    return [np.flatnonzero(row).tolist() for row in holds if row.any()]


def have_own_neurons(groups):
    holders = np.bincount(np.concatenate(groups))
    return all(holders[list(group)].min() == 1 for group in groups)


@pytest.mark.parametrize("seed", range(40))
def test_joins_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    patterns, groups = rng.integers(2, size=(rng.integers(1, 12), 9)), random_groups(rng, 9)
    assert amopt.joint_states(patterns, groups) == oracles.join_size(patterns, groups)


def test_the_quadrants_force_285_states():
    letters, groups = amopt.read_patterns(MODELS / "letters5x5.txt"), tiles((5, 5), (3, 3))
    assert [len(piece) for piece in Expansion(groups).subpatterns(letters)] == [15, 20, 14, 20]
    assert amopt.joint_states(letters, groups) == 285
    tiled, listed = (
        amopt.design(letters, tile="3x3", objective="margin"),
        amopt.design(MODELS / "quadrants.toml"),
    )
    assert np.array_equal(tiled.network.weights, listed.network.weights)
    with pytest.raises(amopt.InputError, match="no neuron of its own"):
        amopt.design(letters, tile="2x2")


@pytest.mark.parametrize("seed", range(18))
def test_the_inclusion_principle(seed):
    groups = random_groups(np.random.default_rng(seed), 6)
    network, expansion = oracles.random_network(seed), Expansion(groups)
    network = replace(network, weights=network.weights * group_mask(groups, 6).toarray())
    expanded, V = expansion.expand(network), expansion.V
    assert np.array_equal(expanded.weights @ V, V @ network.weights)
    for x in oracles.all_states(network):
        assert oracles.step(expanded, V @ x) == tuple(V @ oracles.step(network, x))
    assert np.array_equal(expansion.contract(expanded).weights, network.weights)


def test_the_stick_of_the_paper():
    weights, bias = [[0, 1, 0], [0, 1, 0], [0, 1, 1]], [-0.5, -0.5, -1.5]
    network = amopt.Network(weights, bias, STICK)
    first, second = Expansion([[0, 1], [1, 2]]).subnetworks(network)
    assert (first.weights.tolist(), second.weights.tolist()) == ([[0, 1], [0, 1]], [[1, 0], [1, 1]])
    assert [amopt.analyze(n).fixed_points for n in (first, second, network)] == [2, 3, 3]
    disjoint = amopt.design(STICK, group=[[0, 1], [2]], objective="spurious")
    assert oracles.fixed_points(disjoint.network).tolist() == [[0, 0, 0], [0, 0, 1], *STICK[1::-1]]
    assert len(oracles.fixed_points(amopt.design(MODELS / "stick.toml").network)) == 3
    with pytest.raises(amopt.InputError, match="do not allow"):
        Expansion([[0, 1], [2]]).expand(network)


def test_hierarchical_design_takes_any_method_and_starts_with_the_shared_neurons():
    groups, seen = [[0, 2, 3, 4, 6, 7], [1, 2, 3, 5, 8, 9]], []

    def method(patterns):
        seen.append(patterns.on.shape)
        return amopt.design(patterns, objective="feasible").network

    design = amopt.overlap_design(EXAMPLE, groups, method)
    assert seen == [(3, 2), (4, 6), (4, 6)]
    assert oracles.margin(design.network) > 0
    assert np.array_equal(design.expansion.contract(design.expanded).bias, design.network.bias)


@pytest.mark.parametrize(("shared", "forced"), [(0, 1), (1, 0), (2, 0)])
def test_the_papers_greedy_search(shared, forced):
    groups = greedy_split(EXAMPLE, shared)
    assert len(set(groups[0]) & set(groups[1])) == shared
    assert (oracles.join_size(EXAMPLE, groups) > 5) == forced


@pytest.mark.parametrize("seed", range(6))
def test_the_search_is_optimal_on_tiny_sets(seed):
    patterns = np.random.default_rng(seed).integers(2, size=(5, 5))
    subsets = [list(s) for k in (1, 2, 3) for s in itertools.combinations(range(5), k)]
    choices = (groups for k in range(2, 6) for groups in itertools.combinations(subsets, k))
    covers = (g for g in choices if len({*itertools.chain(*g)}) == 5 and sum(map(len, g)) < 10)
    best = min((oracles.join_size(patterns, g), len(g)) for g in covers if have_own_neurons(g))
    found = amopt.decompose(patterns, max_group=3)
    assert (found.joint_states, len(found.groups)) == best


@pytest.mark.parametrize(("count", "size"), [(2, 6), (4, 5), (8, 4)])
def test_planted_groups_are_found(count, size):
    patterns = oracles.planted(count, count, size, overlap=1)
    found = amopt.decompose(patterns)
    assert found.joint_states == len(patterns)
    assert found.largest <= size
    assert have_own_neurons(found.groups)


def test_the_search_beats_the_greedy_one_in_any_order_of_neurons():
    patterns = np.random.default_rng(0).integers(2, size=(9, 8))
    greedy = amopt.decompose(patterns, shared_rows=1)
    ours, mixed = (
        amopt.decompose(p, max_group=greedy.largest) for p in (patterns, patterns[:, ::-1])
    )
    assert ours.joint_states <= greedy.joint_states
    assert {tuple(sorted(7 - i for i in g)) for g in mixed.groups} == set(ours.groups)
    forced = [step.forced for step in ours.trade_off]
    assert forced == sorted(forced, reverse=True)


def test_the_commands(cli):
    _, facts, _ = cli("decompose", MODELS / "akar-sezer.csv", "--json")
    assert facts["joint_states"] == oracles.join_size(EXAMPLE, facts["groups"]) == 5
    assert max(map(len, facts["groups"])) <= 6
    assert (
        cli("design", MODELS / "akar-sezer.csv", "--decompose", "--json")[1]["groups"]
        == facts["groups"]
    )
    assert "forced spurious" in cli("decompose", MODELS / "liu-michel.toml", "--max-group", 2)[1]
    assert cli("design", MODELS / "akar-sezer.toml", "--decompose")[0] == 2
