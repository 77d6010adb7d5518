"""Large and hard designs, each as one whole command."""

import tempfile
from pathlib import Path

import numpy as np
from data import enlarged, mnist
from timing import header, random_patterns, row, whole_command

TEMPLATE = "--template --grid-radius 2 --dynamics cnn"


def cases():
    for name, patterns in [
        ("100 digits at 16×16", enlarged(100, 16)),
        ("80 random of 60", random_patterns(80, 60)),
    ]:
        yield name, patterns, "--symmetric --objective feasible"
        yield name, patterns, "--symmetric --objective margin --gap 0.01"
        yield name, patterns, "--symmetric --objective margin"
    yield "10 digits at 32×32", enlarged(10, 32), TEMPLATE
    yield "10 digits at 128×128", enlarged(10, 128), TEMPLATE
    yield "440 random of 200", random_patterns(440, 200), "--self-feedback none"
    yield "40 random of 200", random_patterns(40, 200), "--l1-budget 20 --objective margin"
    yield "100 MNIST digits", mnist(100), "--l1-budget 20 --objective margin"
    yield "300 digits at 8×8", enlarged(300, 8), "--objective margin"
    yield "500 MNIST digits", mnist(500), "--objective margin"
    yield "2 random of 5,792", random_patterns(2, 5792), ""
    yield "256 random of 1,024", random_patterns(256, 1024), ""
    yield "6 random of 256×256", random_patterns(6, 256, 256), "--dynamics cnn --grid-radius 2"
    yield "128 random of 512", random_patterns(128, 512), "--symmetric --gap 0.01"
    yield "128 random of 512", random_patterns(128, 512), "--symmetric --bits 5"


def main():
    header("patterns", "options", "status", "margin / bound", "design, s", "command, s", "GB")
    with tempfile.TemporaryDirectory() as folder:
        for name, patterns, flags in cases():
            np.save(file := Path(folder, "p.npy"), patterns)
            facts, seconds, memory = whole_command("design", file, *flags.split())
            share = facts["margin"] / facts["bound"] if facts["bound"] else ""
            memory = memory if memory > 0.5 else "< 0.5"  # a child's peak starts at this process's
            own = facts.get("seconds", "")
            row(name, flags and f"`{flags}`", facts["status"], share, own, seconds, memory)
