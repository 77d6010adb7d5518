"""Design, beside scripts that solve the same steps."""

import numpy as np
from scripts import highspy_loop
from timing import MODELS, command, header, random_patterns, row, timed

import amopt
from amopt.core.structure import grid_mask


def independent(name, patterns, radius=None):
    flat = patterns.reshape(len(patterns), -1)
    n = flat.shape[1]
    mask = grid_mask(patterns.shape[1:], radius).toarray() if radius else np.ones((n, n), bool)
    np.fill_diagonal(mask, False)
    options = {"grid_radius": radius, "self_feedback": "none"}
    result, ours = timed(lambda: amopt.design(patterns, **options))
    (margin, _), theirs = timed(lambda: highspy_loop(flat, mask))
    assert abs(result.margin - margin) <= 1e-4 * margin
    row(name, theirs, ours, f"{theirs / ours:.1f}x")


def main():
    header("independent neurons", "highspy loop, s", "amopt, s", "speed-up")
    for m, n in [(8, 32), (30, 100), (64, 128), (128, 256)]:
        independent(f"dense, {n} neurons, {m} patterns", random_patterns(m, n))
    for side in (32, 64):
        independent(f"{side}×{side}, radius 3, 10 patterns", random_patterns(10, side, side), 3)

    header("whole command", "s")
    row("`amopt --help`", command("--help"))
    for model in ("akar-sezer", "liu-michel", "quadrants", "font"):
        row(f"`amopt design models/{model}.toml`", command("design", MODELS / f"{model}.toml"))


if __name__ == "__main__":
    main()
