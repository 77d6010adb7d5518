"""Every pair of design options works together, or is refused with a reason."""

import itertools

import numpy as np
import oracles
import pytest

import amopt

PATTERNS = [[1, 1, -1, -1, 1, -1], [1, -1, 1, -1, -1, -1], [1, -1, 1, -1, -1, 1]]
STUCK = np.where(np.eye(6, k=1) * np.eye(6)[1], 1, np.nan)
CHOICES = [
    {"dynamics": "cnn"},
    {"dynamics": "bsb"},
    {"states": "binary"},
    {"tie": "keep"},
    {"grid_radius": 1, "wrap": True},
    {"grid_radius": 1, "template": True},
    {"shared_bias": True},
    {"mask": np.tri(6, k=2)},
    {"group": [[0, 1, 2, 3], [2, 3, 4, 5]]},
    {"tile": (2, 2)},
    {"max_group": 3},
    {"symmetric": True},
    {"self_feedback": "none"},
    {"self_feedback": "free"},
    {"max_bias": 0},
    {"bits": 3},
    {"levels": [-2, 0, 0.5, 2]},
    {"signs": np.eye(6, k=1) - np.eye(6, k=-2)},
    {"fixed": STUCK},
    {"lower": -0.5},
    {"max_fan_in": 2},
    {"l1_budget": 2},
    {"tolerance": "10%"},
    {"tolerance": 0.05},
    {"constraints": lambda w, b: w[0, 1] >= w[0, 2]},
    {"objective": "feasible"},
    {"objective": "spurious"},
    {"objective": "spurious", "bridges": True, "group": [[0, 1, 2], [3, 4, 5]]},
    {"objective": "recall"},
    {"objective": "sparsest", "min_margin": 0.5},
    {"way_out": "patterns", "self_feedback": "none"},
    {"way_out": "connections", "mask": np.eye(6)},
    {"min_margin": 0.4},
    {"solver": "clarabel"},
]


@pytest.mark.slow
@pytest.mark.parametrize(("a", "b"), list(itertools.combinations(range(len(CHOICES)), 2)))
def test_a_pair_of_options(a, b, tmp_path):
    options = CHOICES[a] | CHOICES[b]
    limit = 0.25 if options.get("objective") in ("spurious", "recall") else 20
    try:
        result = amopt.design(PATTERNS, shape=(2, 3), time_limit=limit, **options)
    except amopt.InputError as refusal:
        assert "`" in str(refusal) or "row" in str(refusal)
    except amopt.Infeasible as failure:
        assert failure.conflict.patterns
    except amopt.Unknown:
        assert limit < 1
    else:
        result.network.save(tmp_path / "net.npz")
        assert oracles.margin(amopt.load(tmp_path / "net.npz")) == pytest.approx(result.margin)
