"""Timing, and tables in Markdown."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

MODELS = Path(__file__).parent.parent / "models"


def random_patterns(*shape, seed=0):
    return np.random.default_rng(seed).choice([-1, 1], shape)


def timed(job, repeats=3):
    """The last result and the least time. A job that takes over two seconds runs once."""
    best = np.inf
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        best = min(best, time.perf_counter() - start)
        if best > 2:
            break
    return result, best


def command(*arguments):
    """The time of a whole command, start-up included."""
    line = [sys.executable, "-m", "amopt", *map(str, arguments)]
    return timed(lambda: subprocess.run(line, check=True, capture_output=True))[1]


def whole_command(*arguments):
    """One run's JSON, its time, and its peak memory in GB."""
    line = [sys.executable, "-m", "amopt", *map(str, arguments), "--json"]
    start = time.perf_counter()
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        facts = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    return facts, time.perf_counter() - start, usage.ru_maxrss / 2**20


def header(*titles):
    print()
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells):
    print("|", " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells), "|")
    sys.stdout.flush()
