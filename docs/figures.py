"""Draw the manual's pictures: python docs/figures.py"""

from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits

import amopt

HERE = Path(__file__).parent
MODELS = HERE.parent / "models"


def save(name, ax):
    ax.figure.savefig(HERE / "images" / f"{name}.png", dpi=90, bbox_inches="tight")


def film(network, row, **noise):
    probe = amopt.noisy_probes(network.memories[[row]], seed=1, **noise)[0][0]
    return amopt.plot.film(network, probe, 6, plt.subplots(figsize=(6.5, 2))[1])


letters = amopt.design(MODELS / "font8x8.txt", characters="A-Z").network
save("recall", film(letters, 0, level=0.2))
save("curve", amopt.plot.recall_curve(amopt.analyze(letters, recall=True)))

chip = amopt.design(MODELS / "digits8x8.txt", grid_radius=3, bits=4).network
errors = {"weight_error": [0.1, 0.2, 0.3, 0.4, 0.5], "relative": True}
save("yield", amopt.plot.yield_curve(amopt.analyze(chip, **errors, flips=0.1)))

yeast = amopt.design(MODELS / "yeast.toml").network
save("yeast", amopt.plot.raster(yeast, yeast.patterns[7]))
found = amopt.wirings(sequence=MODELS / "yeast-cycle.csv")
save("wiring", amopt.plot.wiring(found.networks[0], bold=found.needed))

local = amopt.design(MODELS / "font8x8.txt", grid_radius=3, objective="margin")
save("limiting", amopt.plot.limiting(local))
study = amopt.frontier(MODELS / "font8x8.txt", 6, ["fan_in", "radius"], characters="A-Z")
save("frontier", amopt.plot.frontier(study))

greys = amopt.design(load_digits().images[:10], neuron_levels=4).network
save("greys", film(greys, 3, level=0.8, noise="gaussian"))
