"""The yeast cell cycle, and long cycles of random states."""

import numpy as np
from timing import MODELS, header, random_patterns, row, timed

import amopt


def in_step(network, cycle):
    """The share of probes that are where they should be, 30 steps after 10 flips."""
    states, source = amopt.noisy_probes(cycle, 0.1, 3000, seed=99)
    for _ in range(30):
        states = network.recall(states, max_steps=1).states
    return float((states == cycle[(source + 30) % len(cycle)]).all(axis=1).mean())


def main():
    header("yeast", "result", "s")
    model = MODELS / "yeast.toml"
    wiring = dict.fromkeys(("mask", "signs"), MODELS / "yeast-edges.txt")
    alone = {"sequence": MODELS / "yeast-cycle.csv", "integer": True, "max_weight": 7}
    g1 = amopt.read_patterns(MODELS / "yeast.csv")[:1]
    for name, result in [
        ("all seven fixed points", amopt.design(model)),
        ("G1 the only one", amopt.design(g1, **alone, **wiring, objective="recall", time_limit=10)),
    ]:
        row(f"G1's basin of 2,048, {name}", amopt.analyze(result.network).basins[0], result.seconds)
    found, seconds = timed(lambda: amopt.wirings(sequence=alone["sequence"]))
    fewest = f"{found.networks[0].connections}{' (proved)' * found.proved}"
    row("with no wiring: fewest connections; needed", f"{fewest}; {len(found.needed)}", seconds)

    header("cycle on 100 neurons", "options", "in step", "s")
    layers = {"layered": True, "objective": "recall"}
    for count, options in [
        (50, {}),
        (50, {"objective": "recall"}),
        (300, {"hidden": 300}),
        *((300, {"hidden": hidden} | layers) for hidden in (300, 250)),
    ]:
        cycle = random_patterns(count, 100, seed=7)
        try:
            result = amopt.design(cycle=cycle, **options)
            row(count, options or "", in_step(result.network, np.array(cycle)), result.seconds)
        except amopt.Unknown:
            row(count, options, "no network", "")
