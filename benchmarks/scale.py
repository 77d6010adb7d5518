"""Large designs, each as one whole command."""

import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from timing import header, random_patterns, row, whole_command

CASES = [
    ((6, 256, 256), "--dynamics cnn --grid-radius 2"),
    ((256, 1024), ""),
    ((128, 512), "--symmetric --gap 0.01"),
    ((128, 512), "--symmetric --bits 5"),
]


def main():
    header("patterns", "options", "objective", "status", "margin / bound", "recall", "s", "GB")
    with tempfile.TemporaryDirectory() as folder:
        for (shape, flags), objective in product(CASES, ("margin", "balanced")):
            np.save(file := Path(folder, "p.npy"), random_patterns(*shape))
            facts, seconds, memory = whole_command(
                "design",
                file,
                *flags.split(),
                "--objective",
                objective,
                "-o",
                Path(folder, "n.npz"),
            )
            size = f"{shape[0]} of {'×'.join(map(str, shape[1:]))}"
            share = facts["margin"] / facts["bound"]
            row(size, flags, objective, facts["status"], share, facts["recall"], seconds, memory)
