import pickle

import numpy as np
import oracles
import pytest
from oracles import MODELS, design

import amopt


def conflict_of(patterns, **options):
    with pytest.raises(amopt.Infeasible) as caught:
        design(patterns, **options)
    return caught.value.conflict


def assert_minimal(conflict, patterns, allowed, options):
    def stores(rows, neurons):
        return oracles.largest_margin(patterns[list(rows)], allowed, (), options, neurons) > 1e-7

    assert conflict.minimal
    assert not stores(conflict.patterns, conflict.neurons)
    for pattern in conflict.patterns:
        assert stores(set(conflict.patterns) - {pattern}, None)
    for neuron in conflict.neurons:
        assert stores(conflict.patterns, set(conflict.neurons) - {neuron})


@pytest.mark.parametrize("seed", range(80))
def test_conflicts_are_real_and_minimal(seed):
    patterns, options, allowed = oracles.random_case(seed)
    options["self_feedback"] = "none"
    if oracles.largest_margin(patterns, allowed, (), options) > 1e-7:
        assert design(patterns, **options).margin > 0
    else:
        assert_minimal(conflict_of(patterns, **options), patterns, allowed, options)


def test_a_conflict_of_symmetry_alone_names_several_neurons():
    rows = ["11100000", "01111111", "11110110", "01101110", "00000111", "10111100", "00010100"]
    patterns = 2 * np.array([list(row) for row in [*rows, "10111010"]], int) - 1
    options = {"self_feedback": "none", "symmetric": True}
    conflict = conflict_of(patterns, **options)
    assert_minimal(conflict, patterns, np.ones((8, 8)), options)
    assert len(conflict.neurons) > 1
    assert "drop `symmetric`" in conflict.remedies


def test_twins_are_named_in_the_users_terms():
    conflict = conflict_of(MODELS / "fixed4x6.txt", grid_radius=1, self_feedback="none")
    font = amopt.read_patterns(MODELS / "fixed4x6.txt")
    (neuron,), (a, b) = conflict.neurons, conflict.patterns
    assert conflict.reason == (
        f"neuron {neuron}, at row {neuron // 4}, column {neuron % 4}, cannot tell "
        f"{font.labels[a]} from {font.labels[b]}: they are the same in its neighbourhood"
    )
    assert conflict.remedies[0] == "allow self-feedback (`self_feedback` auto)"


def test_only_remedies_that_work_are_offered():
    conflict = conflict_of([[1, 1, 1], [1, 1, -1]], self_feedback="none", symmetric=True)
    assert conflict.remedies == (
        "allow self-feedback (`self_feedback` auto)",
        "leave out pattern 0 or pattern 1",
    )


def test_a_blank_binary_pattern_needs_a_bias():
    conflict = conflict_of([[1, 1], [1, 1], [0, 0]], max_bias=0)
    assert conflict.patterns == (2,)
    assert "allow a bias (`max_bias`)" in conflict.remedies


def test_a_cellular_neuron_needs_room_for_self_feedback():
    conflict = conflict_of([[1, 1], [1, -1]], dynamics="cnn", max_weight=1)
    assert "raise `max_weight`" in conflict.remedies


def test_a_network_with_no_variable():
    assert conflict_of([[1]], max_bias=0, self_feedback="none").neurons == (0,)


def test_a_margin_out_of_reach_comes_with_the_bound():
    with pytest.raises(amopt.Infeasible, match="lower `min_margin` to 15") as caught:
        design(MODELS / "liu-michel.toml", min_margin=15.1)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert copy.bound == pytest.approx(15)
    assert copy.conflict.remedies[1] == "raise `max_weight`"
    assert copy.conflict.neurons in [(1,), (11,)]


def test_a_template_of_two_levels_ends():
    pictures = np.array(
        [[[1, 1, 1], [1, 1, 1], [1, -1, -1]], [[-1, -1, 1], [1, -1, -1], [1, -1, 1]]]
    )
    assert conflict_of(pictures, template=True, grid_radius=1, levels=[-1, 1]).patterns == (0, 1)


def test_conflicts_and_remedies_count_every_limit():
    assert conflict_of([[0], [1]], bits=2, self_feedback="free", l1_budget=0.5).patterns == (0, 1)
    assert conflict_of([[0, 0], [1, 0]], bits=2, self_feedback="none").changes == ()
    patterns = [[-1, -1, -1, 1, -1], [-1, -1, -1, -1, -1], [-1, -1, -1, -1, 1]]
    assert (
        len(conflict_of(patterns, dynamics="bsb", self_feedback="free", levels=[-3, -1]).patterns)
        == 1
    )


def test_limits_that_contradict_each_other_blame_no_pattern():
    fixed = np.where(np.eye(3, k=1), 1, np.nan)
    conflict = conflict_of([[1, 1, -1]], fixed=fixed, constraints=lambda w, b: w <= 0)
    assert (conflict.neurons, conflict.patterns) == ((), ())
    assert "the limits leave no network" in conflict.reason
    with pytest.raises(amopt.InputError, match="no value is left"):
        design([[1, 1]], levels=[-2, 3], upper=[[np.nan, -3], [np.nan] * 2])


def test_auto_grants_the_self_feedback_that_a_margin_needs():
    assert design([[1, 1], [-1, -1]], min_margin=1.5).self_feedback == (0, 1)


def test_signs_that_a_template_cancels_leave_cells_without_errors():
    signs = np.eye(4, k=1) * [0, 1, -1, 0]
    options = {"grid_radius": 1, "template": True, "tolerance": 0.3, "signs": signs}
    network = design([[[1, 1, -1, 1]], [[1, -1, -1, 1]]], **options).network
    assert not network.weights.diagonal(1).any()


def test_constraints_leave_room_for_self_feedback():
    result = design([[1, 1, 1], [1, 1, -1]], constraints=lambda w, b: w[2, 2] <= 0.5)
    assert result.margin == pytest.approx(0.5, 1e-4)


def test_the_fewest_connections_may_lean_on_self_feedback():
    options = {"mask": np.zeros((4, 4)), "min_margin": 2, "way_out": "connections"}
    assert "4 connections added" in design([[1] * 4, [-1] * 4], **options).notes[-1]


def test_a_remedy_for_tiles_works_as_it_is_given():
    patterns = np.random.default_rng(0).choice([-1, 1], (10, 5, 5))
    options = {"tile": (3, 3), "self_feedback": "none"}
    change = next(c for c in conflict_of(patterns, **options).changes if "group" in c)
    assert design(patterns, **options | change).margin > 0


@pytest.mark.parametrize("seed", [2, 3, 5])
def test_the_sparsest_network_under_errors_of_a_fixed_size(seed, no_clock):
    patterns = np.random.default_rng(seed).choice([-1, 1], (3, 8))
    network = design(patterns, objective="sparsest", min_margin=0.2, tolerance=0.3).network
    errors = 0.3 * (network.weights != 0).sum(axis=1)
    assert (network.signed_fields(patterns) > errors).all()
