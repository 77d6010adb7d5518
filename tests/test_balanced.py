"""The default objective: the largest margin, then the best recall that keeps it."""

import numpy as np
import oracles
import pytest
from oracles import MODELS

import amopt

pytestmark = pytest.mark.usefixtures("no_clock")

LETTERS = amopt.read_patterns(MODELS / "letters5x5.txt")


def rate(network, flips):
    probes, source = oracles.flipped(network.patterns, flips, copies=100, seed=7)
    return np.mean(network.recall(probes).reached == source)


def test_an_alphabet_has_the_largest_margin_and_is_recalled():
    result = amopt.design(LETTERS)
    best = oracles.largest_margin(LETTERS.values, np.ones((25, 25)), range(25), {})
    assert (result.status, result.margin, result.bound) == ("optimal", *[pytest.approx(best)] * 2)
    assert result.bound_feedback == tuple(range(25))
    assert (
        rate(result.network, 3)
        > 0.44
        > 0.1
        > rate(amopt.design(LETTERS, objective="margin").network, 3)
    )


def test_a_design_that_recalls_well_is_the_margin_design():
    patterns = np.random.default_rng(0).choice([-1, 1], (8, 64))
    result, plain = amopt.design(patterns), amopt.design(patterns, objective="margin")
    assert np.array_equal(result.network.weights, plain.network.weights)
    assert result.advice is None


@pytest.mark.parametrize(
    "options",
    [
        {"symmetric": True},
        {"self_feedback": "none"},
        {"states": "binary"},
        {"bits": 4},
        {"dynamics": "cnn"},
        {"dynamics": "bsb", "symmetric": True},
        {"grid_radius": 3, "l1_budget": 9},
        {"max_fan_in": 20, "tolerance": "2%"},
    ],
)
def test_no_margin_is_given_up_under_any_limit(options):
    digits = amopt.read_patterns(MODELS / "font8x8.txt")[10:30]
    plain = amopt.design(digits, **options, objective="margin", time_limit=0.5)
    result = amopt.design(digits, **options, time_limit=1)
    assert oracles.margin(result.network) >= plain.margin * (1 - 1e-8)
    assert result.status == "optimal" or plain.status != "optimal"
    assert rate(result.network, 6) >= rate(plain.network, 6)
    if options in ({"symmetric": True}, {"self_feedback": "none"}):
        assert set(result.self_feedback) <= set(plain.bound_feedback)


def test_advice_has_been_tried(cli):
    options = {"grid_radius": 1, "time_limit": 0.5}
    result = amopt.design(MODELS / "digits8x8.txt", **options)
    changes, tried = result.advice
    assert tried.recall.value > result.recall.recall.value + 0.05
    followed = amopt.design(MODELS / "digits8x8.txt", **options | changes)
    assert followed.recall.recall.value > result.recall.recall.value + 0.05
    out = cli("design", MODELS / "digits8x8.txt", "--grid-radius", 1, "--time-limit", 0.5)[1]
    assert "a short trial with --" in out
    assert "a nearest-pattern lookup gets" in out
