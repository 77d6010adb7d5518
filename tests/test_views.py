import os
import shutil
import subprocess
from dataclasses import replace

import nbformat
import numpy as np
import pytest
from matplotlib.figure import Figure
from nbclient import NotebookClient
from oracles import MODELS, design

import amopt

HOSTILE = "<script>document.title='ran'</script>$x^$"
PATTERNS = replace(
    amopt.read_patterns(MODELS / "liu-michel.csv", "4x3"), labels=(HOSTILE, "$a_$", "C", "D")
)
RESULT = design(PATTERNS, grid_radius=1)


def test_plots_draw_the_figures_that_they_are_given():
    network = RESULT.network
    analysis = amopt.analyze(network, recall=True, weight_error=[0.1, 0.3], samples=200)

    def drawn(plot, *arguments):
        ax = Figure().subplots()
        assert plot(*arguments, ax=ax) is ax
        ax.figure.savefig(os.devnull, format="png")
        return ax

    assert np.array_equal(drawn(amopt.plot.weights, network).images[0].get_array(), network.weights)
    assert drawn(amopt.plot.margins, network).images[0].get_array().min() == pytest.approx(
        RESULT.margin
    )
    assert len(drawn(amopt.plot.patterns, network).images) == 4
    assert [
        bar.get_height() * 4096 for bar in drawn(amopt.plot.basins, analysis).patches
    ] == analysis.basins
    curve = drawn(amopt.plot.recall_curve, analysis).lines[0].get_ydata()
    assert list(curve) == [point.recall.value for point in analysis.recall]
    assert list(drawn(amopt.plot.yield_curve, analysis).lines[0].get_xdata()) == [0.1, 0.3]


def test_labels_stay_text_in_notebooks():
    network = RESULT.network
    for thing in (PATTERNS, amopt.analyze(network), network.recall(PATTERNS)):
        assert "&lt;script&gt;" in thing._repr_html_()
        assert "<script" not in thing._repr_html_()
    assert "optimal" in RESULT._repr_html_()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_in_a_browser(cli, tmp_path):
    RESULT.network.save(tmp_path / "net.npz")
    assert cli("report", tmp_path / "net.npz", "-o", tmp_path / "r.html")[0] == 0
    text = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "://" not in text
    probe = "<script>onload = () => document.body.append('loaded:' + " + (
        "[...document.images].filter(image => image.naturalWidth).length)</script>"
    )
    (tmp_path / "r.html").write_text(text + probe, encoding="utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags += [
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
        (tmp_path / "r.html").as_uri(),
    ]
    page = subprocess.run(["chromium", *flags], capture_output=True, text=True, timeout=120).stdout
    assert "<title>net.npz: amopt report</title>" in page
    assert "loaded:10" in page
    assert "Every pattern is stored." in page


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", sorted((MODELS.parent / "notebooks").glob("*.ipynb")), ids=lambda p: p.stem
)
def test_notebooks_run_and_are_saved_with_their_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    saved = [bool(cell.outputs) for cell in notebook.cells if cell.cell_type == "code"]
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": path.parent}}).execute()
    assert sum(saved) >= len(saved) - 1
