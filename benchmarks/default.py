"""The default design, and designs for the damage that a chip suffers."""

import tempfile
from pathlib import Path

import numpy as np
from data import cosine, digits, mnist, rate, stuck
from timing import MODELS, command, header, random_patterns, row, timed

import amopt


def main():
    header("patterns", "`margin`: margin", "recall", "`balanced`: margin", "recall", "command, s")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "60 random.npy", random_patterns(60, 100, seed=5))
        np.save(folder / "30 digits.npy", digits(30, skip=900))
        fonts = ("letters5x5.txt", "letters5x7.txt", "fixed5x7.txt", "font8x8.txt")
        for file in [*(MODELS / font for font in fonts), *sorted(folder.iterdir())]:
            seconds = command("design", file, "-o", folder / "n.npz")
            both = amopt.design(file, objective="margin").network, amopt.load(folder / "n.npz")
            figures = [(amopt.verify(each).margin, rate(each, count=20_000)) for each in both]
            row(file.stem, *figures[0], *figures[1], seconds)

    header("MNIST at 20×20", "designed with", "measure", "result", "s")
    patterns, chip = mnist(100), {"bits": 4, "fixed": stuck(400, 0.3)}
    for objective in ("balanced", "recall"):
        options = chip | {"objective": objective}
        found = amopt.design(patterns, **options, noise="occlusion", flips=0.5)
        cues = np.where(np.arange(20)[:, None] < 10, patterns, np.nan)
        back = np.mean(found.network.recall(cues).reached == np.arange(100))
        row(
            "100, 4 bits, 30% stuck", f"{objective}, occlusion", "upper halves", back, found.seconds
        )
        found = amopt.design(patterns, **options, weight_error=0.5)
        analysis = amopt.analyze(
            found.network, flips=0.1, weight_error=0.5, exact=False, samples=2000
        )
        back = analysis.yields[0].recall.recall.value
        row("", f"{objective}, weight error", "10% flips, errors of 0.5", back, found.seconds)
    patterns, options = mnist(230), {"objective": "recall", "flips": 0.05, "time_limit": 90}
    found, seconds = timed(lambda: amopt.design(patterns, fixed=stuck(400, 0.5), **options))
    mean = cosine(lambda probes: found.network.recall(probes, max_steps=200).states, patterns)
    row("230, 50% stuck", "recall, 90 s", "cosine from 5% flips", f"{mean:.4f}", seconds)
