"""The frontier by fan-in, beside a plain tabu search and beside longer designs."""

import numpy as np
from data import digits
from scipy.optimize import linprog
from timing import MODELS, header, random_patterns, row, timed

import amopt


def plain_tabu(patterns, fan_in, steps=400, beta=1.5):
    """Each neuron swaps inputs with weights of ±1 under a soft minimum, and then gets an LP."""
    margins = []
    for i in range(patterns.shape[1]):
        heard = (
            np.column_stack([np.delete(patterns, i, 1), np.ones(len(patterns))]) * patterns[:, [i]]
        )
        terms = np.hstack([heard, -heard])
        factors, width = np.exp(-beta * terms), heard.shape[1]
        held, free_from = np.argsort(-terms[:, :-1].sum(axis=0)), np.zeros(width)
        held, free_from[-1] = held[held != width - 1][:fan_in], np.inf
        best = (np.inf, held)
        for step in range(steps):
            losses = factors[:, held].prod(axis=1)
            best = min(best, (losses.sum(), held.copy()), key=lambda pair: pair[0])
            swaps = (losses[:, None] / factors[:, held]).T @ factors
            swaps[:, np.tile((free_from > step) | np.isin(range(width), held % width), 2)] = np.inf
            slot, new = np.unravel_index(swaps.argmin(), swaps.shape)
            free_from[held[slot] % width], held[slot] = step + 5, new
        rows = np.column_stack([-terms[:, best[1]], -heard[:, -1], np.ones(len(patterns))])
        bounds = [(-1, 1)] * (fan_in + 1) + [(0, None)]
        margins.append(-linprog(-np.eye(fan_in + 2)[-1], rows, 0 * rows[:, 0], bounds=bounds).fun)
    return min(margins) + 0.0


def main():
    header(
        "patterns", "12 points, s", "fan-in", "tabu", "`max_fan_in`, 12 s", "frontier", "ceiling"
    )
    font = amopt.read_patterns(MODELS / "font8x8.txt", characters="A-Z").signs
    for name, patterns in [
        ("20 random of 64", random_patterns(20, 64, seed=11)),
        ("the font's letters", font),
        ("20 digits", digits(20, skip=700).reshape(20, -1)),
    ]:
        study, seconds = timed(
            lambda patterns=patterns: amopt.frontier(patterns, self_feedback="none")
        )
        for point in study.rows[0:7:3]:
            options = {"self_feedback": "none", "objective": "margin", "time_limit": 12}
            longer = amopt.design(patterns, max_fan_in=point["value"], **options).margin
            figures = (
                plain_tabu(patterns, point["value"]),
                longer,
                point["margin"],
                point["ceiling"],
            )
            row(name, seconds, point["value"], *figures)
            name = seconds = ""
