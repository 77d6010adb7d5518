"""Every command as a whole, start-up included, and the studies."""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from data import mnist
from timing import MODELS, command, header, random_patterns, row, timed

import amopt


def main():
    header("command", "s")
    row("`--help`", command("--help"))
    for model in ("akar-sezer", "liu-michel", "quadrants", "letters-5-bits", "oscillators"):
        row(f"`design {model}.toml`", command("design", MODELS / f"{model}.toml"))

    with tempfile.TemporaryDirectory() as name:
        folder, files = Path(name), []
        for k, (m, n) in enumerate([(10, 64), (100, 1024)]):
            files.append((folder / f"p{k}.csv", folder / f"n{k}.npz"))
            np.savetxt(files[k][0], random_patterns(m, n), "%d", ",")
        header("command", "10 patterns of 64, s", "100 of 1,024, s")
        for label, arguments in {
            "design": lambda p, net: ["design", p, "-o", net],
            "design --objective feasible": lambda p, net: ["design", p, "--objective", "feasible"],
            "verify": lambda p, net: ["verify", net],
            "recall": lambda p, net: ["recall", net, p],
            "analyze": lambda p, net: ["analyze", net],
            "rule storkey": lambda p, net: ["rule", "storkey", p],
            "export --format csv": lambda p, net: ["export", net, "-o", folder / "out.csv"],
            "report": lambda p, net: ["report", net, "-o", folder / "out.html"],
        }.items():
            row(f"`{label}`", *(command(*arguments(*pair)) for pair in files))

        header("study", "s")
        amopt.design(mnist(30), dynamics="cnn").network.save(cellular := folder / "c.npz")
        row("`analyze` of a cellular network of 30 MNIST digits", command("analyze", cellular))
        row("`formulate` for 100 MNIST digits", timed(partial(amopt.formulate, mnist(100)))[1])
        row(
            "`decompose`, 50 random patterns of 256",
            timed(lambda: amopt.decompose(random_patterns(50, 256)))[1],
        )
        sweep = ["sweep", MODELS / "fixed5x7.txt", "--vary", "count=11..30", "--vary", "seed=0..9"]
        sweep += ["--objective", "margin"]
        cores = sorted(os.sched_getaffinity(0))
        for count in (1, 2):
            os.sched_setaffinity(0, cores[:count])
            row(f"`sweep` of 200 designs, on {count} of the cores", command(*sweep))
        os.sched_setaffinity(0, cores)
