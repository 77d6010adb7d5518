"""Random limits, stacked on small problems, against an independent MILP."""

import numpy as np
import oracles
import pytest
from plain_milp import best_margin

import amopt

QUICK, CI, ALL = 120, 400, 2000


def stacked_limits(seed):
    rng = np.random.default_rng([seed, 14])
    n = rng.integers(1, 6)
    options = {"self_feedback": str(rng.choice(["auto", "auto", "none", "free"]))}
    options |= [
        {"states": "bipolar"},
        {"states": "binary"},
        {"dynamics": "cnn"},
        {"dynamics": "bsb"},
    ][rng.integers(4)]
    options |= [
        {"max_weight": 3},
        {"max_weight": 1.5},
        {"max_weight": 2, "integer": True},
        {"bits": int(rng.integers(2, 4))},
        {"levels": [[-3, 3], [-3, -1], [-2, -0.5, 1, 3], [-1, 0, 2]][rng.integers(4)]},
    ][rng.integers(5)]
    extras = {
        "symmetric": True,
        "shared_bias": True,
        "max_bias": float(rng.choice([0, 1])),
        "mask": rng.random((n, n)) < 0.8,
        "signs": rng.integers(-1, 2, (n, n)) * (rng.random((n, n)) < 0.5),
        "fixed": np.where(rng.random((n, n)) < 0.15, rng.choice([0, 0, 1], (n, n)), np.nan),
        "upper": np.where(rng.random((n, n)) < 0.3, rng.choice([1, 2], (n, n)), np.nan),
        "max_fan_in": int(rng.integers(1, 3)),
        "l1_budget": float(rng.choice([0.5, 2, 4])),
        "tolerance": f"{rng.choice([7, 23, 41])}%",
        "min_margin": float(rng.choice([0.7, 1.9, 3.1])),
    }
    options |= {name: value for name, value in extras.items() if rng.random() < 0.25}
    return rng.choice([-1, 1], (rng.integers(1, 5), n)), options


def stores(signs, options, **who):
    return best_margin(signs, options, **who) >= options.get("min_margin", 1e-4) - 1e-5


def check_conflict(conflict, signs, options):
    few, neurons = signs[list(conflict.patterns)], conflict.neurons
    if not conflict.patterns:
        assert best_margin(few, options) == -np.inf
        return
    assert conflict.minimal
    assert not stores(few, options, neurons=neurons)
    for k in range(len(few)):
        assert stores(np.delete(few, k, axis=0), options)
    for neuron in neurons:
        assert stores(few, options, neurons=set(neurons) - {neuron})
    assert len(conflict.changes) == len(conflict.remedies) - 1
    for change in conflict.changes:
        assert stores(few, options | change, neurons=neurons), change


def slowness(seed):
    return [pytest.mark.slow] if seed < CI else [pytest.mark.exhaustive]


@pytest.mark.parametrize(
    "seed", [pytest.param(k, marks=slowness(k) if k >= QUICK else []) for k in range(ALL)]
)
def test_status_bound_conflict_and_remedies(seed):
    signs, options = stacked_limits(seed)
    objective = "margin" if seed % 4 else "balanced"
    try:
        result = amopt.design(signs, **options, objective=objective, time_limit=600)
    except amopt.InputError:
        assert best_margin(signs[:0], options) == -np.inf
        return
    except amopt.Infeasible as failure:
        check_conflict(failure.conflict, signs, options)
        return
    auto = options["self_feedback"] == "auto"
    best = best_margin(signs, options, result.bound_feedback if auto else None)
    assert result.margin == pytest.approx(oracles.margin(result.network))
    assert options.get("min_margin", 1e-9) - 1e-8 <= result.margin <= best + 1e-5
    assert result.bound >= best - 1e-5
    if "min_margin" not in options:
        assert (result.status, result.margin) == ("optimal", pytest.approx(best, 2e-4))
    if auto and result.self_feedback and objective == "margin":
        assert not stores(signs, options, feedback=())
