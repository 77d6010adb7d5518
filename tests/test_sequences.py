"""Sequences and cycles, against stepping by hand and searches over all supports."""

import itertools

import matplotlib
import numpy as np
import oracles
import pytest
from oracles import MODELS
from scipy.optimize import linprog

import amopt
from amopt import InputError

pytestmark = pytest.mark.usefixtures("no_clock")

YEAST = MODELS / "yeast-cycle.csv"


def states(seed, count, n):
    codes = np.random.default_rng(seed).permutation(2**n)[:count]
    return 2 * ((codes[:, None] >> np.arange(n)) & 1) - 1


def neuron_margin(before, after, heard, sign_of=None):
    """By an LP. `sign_of` is an input, and the sign that it must have."""
    rows = np.c_[
        -after[:, None] * np.c_[before[:, heard], np.ones(len(before))], np.ones(len(before))
    ]
    bounds = [sorted((0, sign_of[1])) if sign_of and j == sign_of[0] else (-1, 1) for j in heard]
    bounds += [(-1, 1), (None, None)]
    return -linprog(-np.eye(len(bounds))[-1], rows, np.zeros(len(rows)), bounds=bounds).fun


def follows(network, run):
    return all(oracles.step(network, tuple(x)) == tuple(y) for x, y in itertools.pairwise(run))


@pytest.mark.parametrize("seed", range(30))
def test_the_margin_covers_fixed_points_sequences_and_cycles(seed):
    fixed, run, cycle = np.split(states(seed, 8, 5), [1, 5])
    before, after = np.r_[fixed, run[:-1], cycle], np.r_[fixed, run[1:], np.roll(cycle, -1, 0)]
    best = min(neuron_margin(before, after[:, i], list(range(5))) for i in range(5))
    options = {"sequence": run, "cycle": cycle}
    if best < 1e-9:
        with pytest.raises(amopt.Infeasible, match="step"):
            oracles.design(fixed, **options)
        return
    assert oracles.design(fixed, **options, self_feedback="free").margin == pytest.approx(
        best, 1e-4
    )
    network = oracles.design(fixed, **options).network
    assert [oracles.step(network, tuple(x)) for x in before] == list(map(tuple, after))


def test_a_neuron_may_need_to_inhibit_itself():
    assert oracles.design(cycle=[[1], [-1]]).network.weights.tolist() == [[-1]]


@pytest.mark.parametrize("options", [{}, {"hidden": 4, "layered": True, "time_limit": 1}])
def test_a_state_cannot_lead_to_two(options):
    run = states(0, 6, 8)[[0, 1, 2, 3, 1, 4]]
    with pytest.raises(amopt.Infeasible, match="step 1 and step 4 are the same state") as failure:
        amopt.design(sequence=run, **options)
    assert failure.value.conflict.patterns == (1, 4)


@pytest.mark.parametrize("seed", range(8))
def test_wirings_equal_a_search_over_all_supports(seed):
    run, supports, needed = states(seed, 5, 5), [], []
    for i in range(5):
        others, task = [j for j in range(5) if j != i], (run[:-1], run[1:, i])
        subsets = (s for size in range(5) for s in itertools.combinations(others, size))
        works = [s for s in subsets if neuron_margin(*task, [*s, i]) > 1e-9]
        supports.append({s for s in works if len(s) == len(works[0])})
        for j in (j for j in others if all(j in s for s in works)):
            signs = [s for s in (-1, 1) if neuron_margin(*task, list(range(5)), (j, s)) > 1e-9]
            needed.append((j, i, sum(signs)))
    if not all(supports):
        with pytest.raises(amopt.Infeasible):
            amopt.wirings(sequence=run)
        return
    found = amopt.wirings(sequence=run, self_feedback="free", most=8)
    assert (list(found.needed), found.proved, found.exact) == (sorted(needed), True, True)
    assert found.count == np.prod(list(map(len, supports)))
    links = [network.weights * (1 - np.eye(5)) for network in found.networks]
    listed = {tuple(tuple(np.flatnonzero(row)) for row in table) for table in links}
    assert len(listed) == min(8, found.count) and listed <= set(itertools.product(*supports))
    assert all(follows(network, run) for network in found.networks)
    result = amopt.design(sequence=run, self_feedback="free", objective="sparsest")
    assert result.network.connections == sum(len(min(own)) for own in supports)
    assert f"fewer than {result.network.connections} " in result.notes[-1]


@pytest.mark.parametrize("seed", range(4))
def test_analysis_tells_the_wanted_cycle_from_others(seed):
    cycle = states(seed, 3, 7)
    network = oracles.design(cycle=cycle, bits=3).network  # so that ties are exact
    ends = [
        frozenset(oracles.attractor(lambda x: oracles.step(network, x), x))
        for x in oracles.all_states(network)
    ]
    basin, analysis = ends.count(frozenset(map(tuple, cycle))), amopt.analyze(network)
    assert analysis.basins == [basin, 0, 0]
    assert analysis.spurious_cycles == analysis.cycles - 1 == sum(len(e) > 1 for e in set(ends)) - 1
    share = amopt.analyze(network, exact=False, samples=4000).attractors.shares[0]
    assert share.value == pytest.approx(basin / 128, abs=0.04)


@pytest.mark.parametrize("kind", ["sequence", "cycle"])
def test_recall_is_falling_into_step(kind):
    run = np.random.default_rng(0).choice([-1, 1], (9, 16))
    network = oracles.design(**{kind: run}).network
    found = network.recall(flips=0.2)
    expected = []
    for k, x in enumerate(found.probes):
        path = list(
            itertools.accumulate(range(200), lambda x, _: oracles.step(network, x), initial=x)
        )
        due = run[(k + np.arange(201)) % 9] if kind == "cycle" else run[k:]
        expected.append(any(np.array_equal(a, b) for a, b in zip(path, due, strict=False)))
    assert found.came_back.tolist() == expected
    assert 0 < sum(expected) < 9


def test_a_stuck_network_is_not_in_step():
    cycle = oracles.design(cycle=[[1, 1, 1], [-1, -1, -1]]).network.memories
    stuck = amopt.Network(np.zeros((3, 3)), -1, cycle)
    assert not stuck.recall(flips=0.3).came_back.any()
    assert amopt.analyze(stuck).spurious == 1


def test_a_probe_may_reach_the_final_fixed_point_early():
    network = oracles.design(sequence=[[1, 1], [1, -1], [-1, -1], [-1, -1]]).network
    found = network.recall([[1, 1]] * 20, flips=0.5)
    early = (found.probes == [1, -1]).all(axis=1)
    assert early.any() and found.came_back[early].all()


def test_a_way_out_keeps_the_states_that_its_steps_lead_to():
    runs = [[[1, 1, 1], [1, 1, -1], [1, -1, -1], [-1, -1, -1]], [[1, 1, 1], [-1, 1, 1]]]
    result = oracles.design(sequence=runs, way_out="patterns")
    assert "3 of 4 steps" in result.notes[-1]
    assert result.network.trajectory([1, 1, -1]).states.tolist() == runs[0][1:]


def test_training_brings_a_cycle_back_into_step():
    cycle = np.random.default_rng(0).choice([-1, 1], (22, 40))
    trained = amopt.design(cycle=cycle, objective="recall", time_limit=1)
    assert trained.recall.recall.low > oracles.design(cycle=cycle).recall.recall.high
    assert follows(trained.network, [*cycle, cycle[0]])


def test_hidden_neurons_play_a_cycle_that_one_layer_cannot():
    cycle = np.random.default_rng(0).choice([-1, 1], (90, 36))
    network = amopt.design(
        cycle=cycle, hidden=90, layered=True, objective="feasible", time_limit=6
    ).network
    assert np.array_equal(network.recall(cycle, max_steps=7).states, np.roll(cycle, -7, 0))


def test_the_search_for_few_spurious_states_leaves_the_wanted_cycle():
    cycle = states(1, 4, 8)
    result = amopt.design(cycle=cycle, objective="spurious", time_limit=3)
    analysis = amopt.analyze(result.network)
    assert (analysis.fixed_points, analysis.cycles, result.purity.cycling) == (0, 1, 0)


def test_the_yeast_cycle_is_that_of_the_published_network():
    run = amopt.read_patterns(YEAST)
    weights = np.zeros((11, 11))
    for line in (MODELS / "yeast-edges.txt").read_text().splitlines():
        source, target, weight = line.split()
        weights[run.names.index(target), run.names.index(source)] = weight
    assert len(run) == 13 and follows(amopt.Network(weights, 0, run, tie="keep"), run.values)
    assert [run.names[i] for i in np.flatnonzero(run.on[0])] == ["Cln3", "Cdh1", "Sic1"]


def test_yeast_gets_a_larger_basin_than_the_published_network():
    network = amopt.design(MODELS / "yeast.toml").network
    assert follows(network, amopt.read_patterns(YEAST).values)
    assert all(follows(network, [x, x]) for x in amopt.read_patterns(MODELS / "yeast.csv").values)
    assert amopt.analyze(network).basins[0] >= 1829


def test_commands_files_and_plots(cli, tmp_path, write):
    matplotlib.use("Agg")
    a, b = write("a.csv", "x,y,z\n1,0,0\n0,1,0\n"), write("b.csv", "z,y,x\n1,0,0\n1,1,0\n")
    flags = "--sequence", a, "--cycle", b, "--objective", "margin"
    code, out, _ = cli("design", *flags, "-o", net := tmp_path / "n.npz")
    assert code == 0 and "0 fixed points and 3 steps" in out
    network = amopt.load(net)
    assert network.patterns[2:].tolist() == [[0, 0, 1], [0, 1, 1]]
    assert network.memories.following.tolist() == [1, -1, 3, 2]
    assert cli("verify", net, "--json")[1]["margin"] == amopt.verify(network).margin > 0
    assert "the cycle from step 0 of cycle 0" in cli("analyze", net, "--weight-error", 0.1)[1]
    assert "in step" in cli("recall", net)[1]
    assert cli("recall", net, "--update", "async")[0] == 2
    assert cli("report", net, "-o", tmp_path / "r.html")[0] == 0
    assert cli("design", *flags, "-o", a)[0] == 2
    assert "every network needs" in cli("wirings", *flags[:4])[1]
    amopt.export(net, tmp_path / "n.mat")
    assert amopt.verify(tmp_path / "n.mat").stored
    ax = amopt.plot.raster(network, [1, 0, 0])
    assert ax.images[0].get_array().tolist() == [[1, 0], [0, 1], [0, 0]]
    assert [label.get_text() for label in ax.get_yticklabels()] == list("xyz")
    assert len(amopt.plot.wiring(network).patches) == network.connections
    assert len(amopt.plot.state_graph(network).collections[0].get_segments()) == 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give patterns"),
        ({"cycle": np.eye(3), "dynamics": "cnn"}, "needs `dynamics` hopfield"),
        ({"cycle": np.eye(3), "sequence": np.eye(4)}, "one size"),
        ({"cycle": np.eye(3), "decompose": True}, "is for fixed points"),
        ({"sequence": [[1, 0, 1]]}, "at least two"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        amopt.design(**options)
