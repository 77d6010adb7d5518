import numpy as np
import oracles
import pytest
from oracles import MODELS, design

import amopt
from amopt.dynamics.surrogates import Batch, BoxSteps

pytestmark = pytest.mark.usefixtures("no_clock")


def rate(network, flips):
    probes, source = oracles.flipped(network.patterns, flips, copies=30, seed=7)
    return np.mean(network.recall(probes).reached == source)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"states": "binary"},
        {"dynamics": "cnn"},
        {"dynamics": "bsb", "symmetric": True},
        {"bits": 5, "symmetric": True},
        {"dynamics": "cnn", "bits": 5},
        {"shape": (4, 8), "grid_radius": 4, "signs": np.eye(32, k=1), "min_margin": 0.3},
    ],
)
def test_training_beats_the_margin_design_and_keeps_the_limits(options):
    patterns = np.random.default_rng(0).choice([-1, 1], (18, 32))
    plain = design(patterns, **options, time_limit=1)
    result = design(
        patterns,
        **options,
        objective="recall",
        flips=0.15,
        time_limit=4 if "bits" in options else 2,
    )
    assert oracles.margin(result.network) >= options.get("min_margin", 1e-6)
    assert 1 - rate(result.network, 5) < (1 - rate(plain.network, 5))
    assert rate(result.network, 5) == pytest.approx(result.recall.recall.value, abs=0.08)
    assert "bits" not in options or not (result.network.weights % 1).any()


def test_a_perfect_design_is_kept():
    patterns = np.random.default_rng(0).choice([-1, 1], (2, 40))
    assert design(patterns, objective="recall").recall.recall.value == 1


def test_the_graded_gradient_is_that_of_its_loss(monkeypatch):
    monkeypatch.setattr(BoxSteps, "steps", 4)
    rng = np.random.default_rng(0)
    table, model = rng.normal(size=(5, 6)) / 4, BoxSteps(gain=0.5, h=0.3)
    probe, target = np.array([[0.5, -0.2, 0.1, 0.9, -0.7]], np.float32), np.ones((1, 5), np.float32)

    def loss(table):
        x = probe[0].astype(float)
        for _ in range(4):
            x = x + 0.3 * (x.clip(-1, 1) - x) + 0.5 * table @ np.append(x.clip(-1, 1), 1)
        return x

    x, step = loss(table), rng.normal(size=table.shape) * 1e-6
    wrong = (1.25 - x).clip(0, 1)
    expected = -wrong / (wrong.sum() + 8) @ (loss(table + step) - x)
    errors, inputs = model.backpropagate(table, Batch(probe.T, target.T))
    assert 0.5 * (errors @ inputs.T * step).sum() == pytest.approx(expected, 1e-3)


def test_exact_basins_beat_every_column_of_table_1():
    network = design(MODELS / "akar-sezer.csv", objective="recall", flips=0.5).network
    analysis, states = amopt.analyze(network), np.array(list(oracles.all_states(network)))
    assert (analysis.fixed_points, analysis.cycles) == (5, 0)
    assert analysis.attractors.census.by_distance[:, 1].sum() == 48
    assert min(analysis.basins) >= 150
    ends, distance = (
        network.recall(states).reached,
        (states[:, None] != network.patterns).sum(axis=2),
    )
    assert (distance[np.arange(1024), ends] == distance.min(axis=1)).sum() >= 950
