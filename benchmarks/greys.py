"""Multilevel neurons, beside the rounded projection rule."""

import tempfile
from pathlib import Path

import numpy as np
from data import rate
from PIL import Image
from sklearn.datasets import load_digits, load_sample_images
from timing import header, row, whole_command

import amopt


def save_photographs(folder):
    """Ten 32×32 crops of scikit-learn's two sample photographs."""
    for number, photo in enumerate(load_sample_images().images):
        for k in range(5):
            crop = Image.fromarray(photo[40 * k : 40 * k + 220, 90 * k : 90 * k + 220])
            crop.convert("L").resize((32, 32)).save(folder / f"{number}{k}.png")


def main():
    header("four levels", "options", "projection", "default", "`recall`", "its s")
    digits = load_digits().images
    for name, patterns, options in [
        ("20 digits", digits[:20], {}),
        ("20 other digits", digits[1300:1320], {}),
        ("30 digits", digits[:30], {}),
        ("30 other digits", digits[1300:1330], {}),
        ("30 digits", digits[:30], {"hidden": 16}),
        ("30 other digits", digits[1300:1330], {"hidden": 32, "layered": True}),
        ("30 random of 100", np.random.default_rng(7).integers(4, size=(30, 100)), {}),
    ]:
        patterns = amopt.read_patterns(patterns, neuron_levels=4)
        usual = amopt.design(patterns, **options).network
        best = amopt.design(patterns, objective="recall", **options)
        rates = map(rate, (amopt.rule("projection", patterns), usual, best.network))
        row(name, options or "", *rates, best.seconds)

    header("ten photographs, 32×32, eight levels", "back from σ = 1", "s")
    with tempfile.TemporaryDirectory() as name:
        save_photographs(folder := Path(name))
        net = folder / "net.npz"
        _, seconds, _ = whole_command("design", folder, "--neuron-levels", 8, "-o", net)
        facts, more, _ = whole_command("recall", net, "--noise", "gaussian")
        back = sum(probe["pattern"] == probe["source"] for probe in facts["probes"])
        row("`design`, then `recall`", f"{back} of 10", seconds + more)
