"""One self-contained HTML page about a network."""

import base64
import io
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment
from matplotlib.figure import Figure

from amopt.analysis.analyze import Analysis
from amopt.analysis.noise import noisy_probes
from amopt.model.network import Network
from amopt.model.settings import DamageOptions
from amopt.model.spec import Spec
from amopt.typedefs import Array
from amopt.views import analysis as tables
from amopt.views import plot
from amopt.views.design import verification_rows

RUNS = 3  # that are shown


def page(analysis: Analysis, title: str) -> str:
    network, memories = analysis.network, analysis.network.memories
    rows = -(-min(len(memories), 60) // 12) if network.shape else len(memories) / 5
    noise = analysis.recall[0].noise if analysis.recall else None
    noise, level = DamageOptions(noise=noise).settled(network.spec)
    probes = noisy_probes(memories, level, min(RUNS, len(memories)), noise)[0]
    pictures = {
        "patterns": _png(lambda ax: plot.patterns(network, ax), 9, min(7, 1 + 0.95 * rows)),
        "weights": _png(lambda ax: plot.weights(network, ax), 4.6, 3.8),
        "margins": _png(lambda ax: plot.margins(network, ax), 4.6, 3.8),
        "runs": [_png(partial(_film, network, probe), 7, 1.9) for probe in probes],
        "spurious": _png(lambda ax: plot.spurious(network, ax=ax, noise=noise), 9, 2.2),
        "basins": _png(lambda ax: plot.basins(analysis, ax), 9, 3.2),
        "recall": analysis.recall and _png(lambda ax: plot.recall_curve(analysis, ax), 6, 3.6),
        "yields": _png(lambda ax: plot.yield_curve(analysis, ax), 6, 3.6),
    }
    template = files("amopt.views").joinpath("report.html").read_text(encoding="utf-8")
    return (
        Environment(autoescape=True)
        .from_string(template)
        .render(
            title=title,
            stored=analysis.verification.stored,
            spec=_spec(network),
            verified=verification_rows(analysis.verification),
            summary=tables.summary_rows(analysis)[3:],
            patterns=tables.pattern_rows(analysis),
            curve=tables.curve_rows(analysis),
            yields=tables.yield_rows(analysis),
            pictures=pictures,
        )
    )


def _film(network: Network, probe: Array, ax: Any) -> Any:
    start = probe if network.graded or network.neuron_levels else np.sign(probe)
    return plot.film(network, start, ax=ax, max_steps=2 * network.system.usual_steps)


def _spec(network: Network) -> list[tuple[str, str]]:
    """The options that differ from their defaults, and the bounds, which always matter."""
    if not (spec := network.spec):
        return []
    options = dict(spec) | {"max_weight": spec.weight_bound, "max_bias": spec.bias_bound}
    always = ("dynamics", "objective", "self_feedback")
    rows = []
    for name, value in options.items():
        if Spec.model_fields[name].title == "FILE":
            rows += [(name, f"a {network.size}×{network.size} table")] * (value is not None)
        elif callable(value):
            rows.append((name, "a Python function"))
        elif name in always or value != Spec.model_fields[name].default:
            rows.append((name, f"{value:g}" if isinstance(value, float) else str(value)))
    return rows


def _png(draw: Callable[[Any], Any], width: float, height: float) -> str:
    figure, file = Figure((width, height), layout="constrained"), io.BytesIO()
    draw(figure.subplots())
    figure.savefig(file, format="png", dpi=125, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
