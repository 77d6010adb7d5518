"""Design, beside scripts that solve the same steps to the same gap."""

import warnings
from functools import partial

import numpy as np
from data import enlarged, mnist
from scripts import cvxpy_symmetric, neuron_loop
from timing import MODELS, header, random_patterns, row, timed

import amopt
from amopt.model.structure import grid_mask


def case(name, patterns, radius=None):
    n = patterns[0].size
    mask = grid_mask(patterns.shape[1:], radius).toarray() if radius else np.ones((n, n), bool)
    np.fill_diagonal(mask, False)
    options = {"grid_radius": radius, "self_feedback": "none", "objective": "margin", "jobs": 1}
    return name, patterns, mask, options


def independent(name, patterns, mask, options):
    result, ours = timed(lambda: amopt.design(patterns, **options), 5)
    cells = [name, ours]
    for skips in (False, True):
        flat = patterns.reshape(len(patterns), -1)
        (margin, weights), theirs = timed(partial(neuron_loop, flat, mask, skips), 5)
        assert abs(result.margin - margin) <= 1e-6 * margin
        assert np.median(abs(weights[:, :-1] - result.network.weights)) <= 1e-6
        cells += [theirs, f"{theirs / ours:.1f}x"]
    row(*cells)


def symmetric(name, patterns, mask, options, gap):
    result, ours = timed(lambda: amopt.design(patterns, **options, symmetric=True, gap=gap))
    with warnings.catch_warnings(action="ignore"):
        margin, theirs, winners = cvxpy_symmetric(patterns.reshape(len(patterns), -1), mask, gap)
    assert result.status == "optimal"
    assert margin is None or abs(result.margin - margin) <= 1.01 * gap * result.bound
    row(name, f"{gap:g}", winners, theirs, ours, f"{theirs / ours:.1f}x")


def main():
    header("`margin`", "amopt, s", "script, s", "speed-up", "with skips, s", "speed-up")
    font = amopt.read_patterns(MODELS / "font8x8.txt").signs
    for arguments in [
        ("30 random of 100", random_patterns(30, 100)),
        ("128 random of 256", random_patterns(128, 256)),
        ("10 random of 32×32, radius 3", random_patterns(10, 32, 32), 3),
        ("the 8×8 font", font),
        ("100 MNIST digits", mnist(100)),
        ("200 MNIST digits", mnist(200)),
    ]:
        independent(*case(*arguments))

    header("symmetric", "gap", "fastest LP + QP", "cvxpy, s", "amopt, s", "speed-up")
    for gap in (1e-2, 1e-4):
        symmetric(*case("30 random of 100", random_patterns(30, 100)), gap)
        symmetric(*case("30 digits at 10×10", enlarged(30, 10, skip=200)), gap)
    symmetric(*case("10 random of 24×24, radius 3", random_patterns(10, 24, 24), 3), 1e-4)
