"""The figures of docs/papers.md."""

import re
from dataclasses import replace

import numpy as np
import oracles
import pytest
from oracles import MODELS, design

import amopt
from amopt.analysis.counting import Elimination
from amopt.analysis.verify import kept
from amopt.model.structure import grid_mask
from amopt.synthesis import liu_michel, rules

EXAMPLE = amopt.read_patterns(MODELS / "akar-sezer.csv")
PRINTED = oracles.printed_network("akar-sezer-W.csv", "akar-sezer.csv")
LETTERS = amopt.read_patterns(MODELS / "letters5x5.txt")
CELLS, GRID = amopt.read_patterns(MODELS / "liu-michel.csv"), grid_mask((4, 3), 1)


@pytest.mark.parametrize(
    ("network", "stable", "basins", "neighbours"),
    [
        (rules.hebb(EXAMPLE, diagonal=True), 41, [38, 41, 73, 38, 68], 33),
        (rules.projection(EXAMPLE, diagonal=True), 122, [24, 28, 34, 24, 33], 30),
        (PRINTED, 5, [240, 128, 512, 16, 128], 35),
        (rules.eigenstructure(EXAMPLE), 8, [87, 91, 146, 87, 239], 46),
        (rules.lillo(EXAMPLE), 8, [160, 273, 111, 147, 236], 46),
        (rules.perfetti(EXAMPLE), 20, [55, 76, 119, 50, 124], 46),
    ],
)  # fmt: skip
def test_table_1(network, stable, basins, neighbours):
    analysis = amopt.analyze(network)
    if network.graded:
        assert analysis.stable_equilibria == stable
    elif stable == 122:  # two more fixed points rest on a tie
        fixed = replace(network, patterns=analysis.attractors.census.fixed_states())
        assert (analysis.fixed_points, len(amopt.verify(fixed).lost)) == (124, 2)
    else:
        assert analysis.fixed_points == stable
    # Some corners of a graded network lie on a ridge, where rounding picks the side.
    assert analysis.basins == pytest.approx(basins, abs=30 * network.graded)
    near = [np.where(np.eye(10), -y, y) for y in EXAMPLE.signs]
    found = sum((network.recall(probes).reached == k).sum() for k, probes in enumerate(near))
    assert found == pytest.approx(neighbours, abs=2 * network.graded)


def test_example_2_and_its_table():
    analysis = amopt.analyze(design(MODELS / "quadrants.toml").network)
    assert analysis.fixed_points == 14_007
    page = (MODELS.parent / "docs" / "papers.md").read_text(encoding="utf-8")
    for label, basin in zip(LETTERS.labels, analysis.basins, strict=True):
        assert re.search(rf"\| {label} \| [\d,]+ \| {basin:,} \|", page)


def test_example_2_defeats_the_other_methods():
    assert kept(rules.hebb(LETTERS, diagonal=True)).sum() == 1
    networks = rules.projection(LETTERS, True), rules.eigenstructure(LETTERS), rules.lillo(LETTERS)
    assert [Elimination.of(network).count() for network in networks] == [
        2**25,
        6_553_600,
        8_159_232,
    ]
    with pytest.raises(amopt.Infeasible):
        rules.perfetti(LETTERS)


def test_cases_1_to_4():
    first = liu_michel.sparse_design(CELLS, GRID, mu=15)
    change = np.loadtxt(MODELS / "liu-michel-dT.csv", delimiter=",")
    second = replace(first, weights=first.weights + change)
    run = liu_michel.symmetric_design(second)
    fourth = replace(run.network, weights=run.network.weights.round())
    assert first.weights @ (CELLS.signs - CELLS.signs[-1]).T == pytest.approx(
        15 * (CELLS.signs - CELLS.signs[-1]).T
    )
    assert first.weights[5, [5, 7, 8]] == pytest.approx([5.625, 3.75, 5.625])
    assert amopt.analyze(first, perturbation={"weights": change}).guarantee.guaranteed
    assert (run.succeeded, run.network.symmetric, len(run.iterations)) == (True, True, 1)

    cases = [
        (first, "gaussian", 0, 15, 80, 0.67),
        (second, "uniform", 0, 9.55, 105, 0.92),
        (run.network, "gaussian", 0, 10.23, 134, 0.71),
        (fourth, "gaussian", 0.1, 10, 101, 0.67),
    ]
    for k, (network, noise, mean, nu, memories, rate) in enumerate(cases):
        probes = amopt.noisy_probes(CELLS[[k]], 1, 500, noise)[0] + mean
        assert amopt.verify(network).nu == pytest.approx(nu, abs=0.01)
        assert len(oracles.fixed_points(network)) == memories
        assert not network.weights[~GRID.toarray()].any()
        assert np.mean(network.recall(probes, step=0.06).reached == k) == pytest.approx(
            rate, abs=0.02
        )


def test_our_design_beats_the_symmetric_procedure_on_200_random_sets():
    rng, margins = np.random.default_rng(0), []
    for _ in range(200):
        patterns = rng.choice([-1, 1], (4, 12))
        run = liu_michel.symmetric_design(liu_michel.sparse_design(patterns, GRID, mu=10))
        limits = {
            "max_weight": abs(run.network.weights).max(),
            "max_bias": abs(run.network.bias).max(),
        }
        ours = design(
            patterns, dynamics="cnn", mask=GRID, symmetric=True, self_feedback="free", **limits
        )
        assert run.succeeded
        margins.append((oracles.margin(run.network), ours.margin))
    theirs, ours = np.transpose(margins)
    assert (ours >= 1.1 * theirs).all()
    assert (np.median(theirs), np.median(ours)) == pytest.approx((6.45, 9), abs=0.01)


def test_the_symmetric_procedure_reports_its_failure():
    run = liu_michel.symmetric_design(amopt.Network([[1, 9], [-9, 1]], [-7, 11], [[1, 1]], "cnn"))
    assert not run.succeeded
    assert not run.network.symmetric
    assert all(step.share > 0 and step.nu > 1 for step in run.iterations)
    assert run.iterations
