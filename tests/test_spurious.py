import numpy as np
import oracles
import pytest
from oracles import MODELS, design

import amopt

pytestmark = pytest.mark.usefixtures("no_clock")


def test_akar_sezers_example_has_no_spurious_state_and_no_cycle():
    result = design(MODELS / "akar-sezer.toml", objective="spurious")
    analysis = amopt.analyze(result.network)
    assert (analysis.fixed_points, analysis.cycles) == (5, 0)
    assert result.purity[:3] == ((0, True), 0, 0)


def test_liu_michels_example_keeps_the_largest_margin():
    result = design(MODELS / "liu-michel.toml", objective="spurious", min_margin=15)
    assert result.margin == pytest.approx(15)
    assert amopt.analyze(result.network).stable_equilibria <= 9


@pytest.mark.parametrize("seed", range(0, 24, 2))
def test_any_structure_holds_and_the_count_is_true(seed):
    patterns, options, allowed = oracles.random_case(seed)
    options |= {"self_feedback": "auto", "max_bias": 1}
    plain = design(patterns, **options)
    result = design(patterns, **options, objective="spurious", time_limit=0.4)
    network, m = result.network, len(np.unique(patterns, axis=0))
    count = len(oracles.fixed_points(network))
    assert m + result.purity.forced <= count == m + result.purity.spurious.value
    assert count <= len(oracles.fixed_points(plain.network))
    assert oracles.margin(network) >= plain.margin / 10 * (1 - 1e-8)
    assert not network.weights[~allowed & ~np.eye(network.n, dtype=bool)].any()
    assert abs(network.weights).max() <= options["max_weight"]
    assert network.symmetric or not options["symmetric"]


def test_spurious_states_are_removed_beyond_exact_counting():
    patterns = np.random.default_rng(0).choice([-1, 1], (4, 70))
    plain, cleaned = (
        design(patterns, symmetric=True, objective=objective, time_limit=3)
        for objective in ("margin", "spurious")
    )
    assert not cleaned.purity.spurious.exact
    found = [amopt.analyze(r.network, samples=300, seed=9).spurious for r in (plain, cleaned)]
    assert found[1] < found[0]


def test_one_bridge_removes_what_disjoint_groups_force():
    stick = [[1, 1, 1], [1, 1, 0], [0, 0, 0]]
    result = design(stick, group=[[0, 1], [2]], objective="spurious", bridges=True)
    assert len(oracles.fixed_points(result.network)) == 3
    ((i, j),) = result.purity.bridges
    assert result.network.weights[i, j] and (i == 2) != (j == 2)
