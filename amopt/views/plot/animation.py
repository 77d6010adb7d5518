"""Runs as an animated GIF, with their energy where there is one."""

import io
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from amopt.analysis.recall import Recall, trajectory
from amopt.views.plot.style import COLOURS, framed, literal

MOST_RUNS, MOST_FRAMES = 6, 30
RUN_MS, END_MS = 3000, 1500  # for the whole run, and for the last frame


def as_gif(recall: Recall, **options: Any) -> bytes:
    """The first few probes, side by side. The options are those that they were run with."""
    network, system = recall.network, recall.network.system
    probes = recall.probes.reshape(-1, network.n)[:MOST_RUNS]
    runs = [trajectory(network, probe, **options) for probe in probes]
    low = 0 if network.states == "binary" else -1
    figure = Figure(
        (max(3.5, 1.5 * len(runs)), 4.0 if network.symmetric else 2.2), 90, layout="constrained"
    )
    grid = figure.add_gridspec(2 if network.symmetric else 1, len(runs))
    pictures, dots = [], []
    for k, run in enumerate(runs):
        ax = figure.add_subplot(grid[0, k], xticks=[], yticks=[])
        ax.set_xlabel(
            literal(recall.labels[k] if recall.labels else f"probe {k}"), color=COLOURS[k]
        )
        first = run.states[0].reshape(network.shape or (1, -1))
        pictures.append(ax.imshow(first, cmap="gray_r", vmin=low, vmax=network.memories.top))
    if network.symmetric:
        ax = framed(figure.add_subplot(grid[1, :]), system.time_word.strip(" ="), "energy")
        for run, colour in zip(runs, COLOURS, strict=False):
            line = ax.plot(run.times, system.energy(run.states), color=colour)[0]
            dots.append((line, ax.plot([], [], "o", color=colour)[0]))

    times = max((run.times for run in runs), key=lambda times: times[-1])
    times = times[np.unique(np.rint(np.linspace(0, len(times) - 1, MOST_FRAMES)).astype(int))]
    canvas, frames = FigureCanvasAgg(figure), []
    for time in times:
        figure.suptitle(f"{system.time_word}{time:.3g}")
        steps = [np.searchsorted(run.times, time, side="right") - 1 for run in runs]
        for picture, run, step in zip(pictures, runs, steps, strict=True):
            picture.set_data(run.states[step].reshape(network.shape or (1, -1)))
        for (line, dot), step in zip(dots, steps, strict=False):
            dot.set_data(*np.transpose(line.get_xydata()[[step]]))
        canvas.draw()
        figure.set_layout_engine("none")  # so that later frames do not shift
        frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    file, duration = io.BytesIO(), [min(600, RUN_MS // len(frames))] * (len(frames) - 1) + [END_MS]
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=duration, loop=0)
    return file.getvalue()
