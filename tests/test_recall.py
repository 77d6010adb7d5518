import numpy as np
import oracles
import pytest
from oracles import MODELS, design
from scipy.integrate import solve_ivp

import amopt
from amopt import Network


@pytest.mark.parametrize("update", ["sync", "async"])
@pytest.mark.parametrize("seed", range(12))
def test_hopfield_runs_end_where_a_plain_loop_does(seed, update):
    network = oracles.random_network(seed)
    order = np.random.default_rng(5).permutation(network.n)

    def sweep(state):
        state = list(state)
        for i in order:
            state[i] = oracles.next_value(network, state, i)
        return tuple(state)

    rule = sweep if update == "async" else lambda state: oracles.step(network, state)
    probes = list(oracles.all_states(network))
    recall = network.recall(probes, update=update, seed=5)
    for k, probe in enumerate(probes):
        cycle = oracles.attractor(rule, probe)
        stored = list(cycle[0]) in network.patterns.tolist()
        assert tuple(recall.states[k]) in cycle
        assert recall.outcomes[k] == ("cycle" if cycle[1:] else "pattern" if stored else "spurious")


def test_cellular_runs_end_where_an_ode_solver_does():
    network = design(MODELS / "liu-michel.toml").network
    probes = np.repeat(network.patterns, 5, axis=0) + np.random.default_rng(0).normal(size=(20, 12))

    def slope(_, x):
        return -x + network.weights @ x.clip(-1, 1) + network.bias

    ends = [solve_ivp(slope, (0, 40), x, rtol=1e-8).y[:, -1].clip(-1, 1) for x in probes]
    assert network.recall(probes, step=0.001).states == pytest.approx(np.array(ends), abs=1e-4)


def test_the_default_step_is_stable_for_large_weights():
    network = Network([[-500]], [100], [[1]], "cnn")
    recall = network.recall([[1], [-1]])
    assert recall.outcomes.tolist() == ["spurious"] * 2
    assert recall.states == pytest.approx(100 / 501)


def test_a_cellular_limit_cycle_is_seen():
    network = Network([[2, -2], [2, 2]], [0, 0], [[1, 1]], "cnn")
    assert network.recall([0.3, 0.1]).outcomes.tolist() == ["cycle"]


def test_a_run_cut_short_is_not_called_settled():
    shift = Network(np.eye(6, k=1), [0] * 5 + [1], np.ones((1, 6)))
    assert shift.recall(-np.ones(6), max_steps=2).outcomes.tolist() == ["unsettled"]
    assert shift.recall(-np.ones(6)).steps.tolist() == [6]


def test_probes_keep_their_shape_and_may_use_either_coding():
    network = design(MODELS / "font.toml").network
    glyph = network.patterns[10].reshape(8, 8)
    assert np.array_equal(network.recall(glyph > 0), glyph)
    assert network.recall([glyph, glyph]).states.shape == (2, 8, 8)
    with pytest.raises(amopt.InputError, match="has 3 values, and the network has 64"):
        network.recall([[1, 1, 1]])
    with pytest.raises(amopt.InputError, match="`step` is for cnn"):
        network.recall(glyph, step=0.1)


def test_a_field_that_is_zero_up_to_rounding_is_not_storage():
    check = amopt.verify(Network([[0.1, 0.2], [0, 1]], [-0.3, 0], [[1, 1]]))
    assert (check.stored, check.margin, check.weakest) == (False, 0, (0, 0))


def test_nu_takes_the_decay_into_account():
    check = amopt.verify(Network(np.diag([6, 12]), [0, 0], [[1, -1]], "cnn", decay=[2, 3]))
    assert (check.margin, check.nu) == (2, 3)
