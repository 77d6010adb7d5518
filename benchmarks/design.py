"""Design, beside scripts that solve the same steps to the same gap."""

import warnings

import numpy as np
from scripts import cvxpy_symmetric, highspy_loop
from timing import header, random_patterns, row, timed

import amopt
from amopt.model.structure import grid_mask


def case(m, *shape, radius=None):
    patterns = random_patterns(m, *shape)
    n = patterns[0].size
    mask = grid_mask(shape, radius).toarray() if radius else np.ones((n, n), bool)
    np.fill_diagonal(mask, False)
    size = f"{shape[0]}×{shape[1]}, radius {radius}" if radius else f"dense, {n} neurons"
    options = {"grid_radius": radius, "self_feedback": "none", "objective": "margin"}
    return f"{size}, {m} patterns", patterns, mask, options


def independent(name, patterns, mask, options):
    result, ours = timed(lambda: amopt.design(patterns, **options))
    direct = timed(lambda: amopt.design(patterns, **options, solver="highs"))[1]
    (margin, _), theirs = timed(lambda: highspy_loop(patterns.reshape(len(patterns), -1), mask))
    assert abs(result.margin - margin) <= 1e-4 * margin
    row(name, theirs, direct, ours, f"{theirs / ours:.1f}x")


def symmetric(name, patterns, mask, options, gap):
    result, ours = timed(lambda: amopt.design(patterns, **options, symmetric=True, gap=gap))
    with warnings.catch_warnings(action="ignore"):
        margin, theirs, winners = cvxpy_symmetric(patterns.reshape(len(patterns), -1), mask, gap)
    assert result.status == "optimal"
    assert margin is None or abs(result.margin - margin) <= 1.01 * gap * result.bound
    row(name, f"{gap:g}", winners, theirs, ours, f"{theirs / ours:.1f}x")


def main():
    header("independent neurons", "highspy loop, s", "`solver` highs, s", "default, s", "speed-up")
    for m, n in [(8, 32), (30, 100), (64, 128), (96, 192), (128, 256)]:
        independent(*case(m, n))
    for side in (32, 64):
        independent(*case(10, side, side, radius=3))

    header("symmetric", "gap", "fastest LP + QP", "cvxpy, s", "default, s", "speed-up")
    for gap in (1e-2, 1e-4):
        symmetric(*case(30, 100), gap)
    for side in (24, 32):
        symmetric(*case(10, side, side, radius=3), 1e-4)
