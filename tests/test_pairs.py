"""Every pair of design options works together, or is refused with a reason."""

import itertools

import numpy as np
import oracles
import pytest

import amopt

pytestmark = pytest.mark.usefixtures("no_clock")

PATTERNS = [[1, 1, -1, -1, 1, -1], [1, -1, 1, -1, -1, -1], [1, -1, 1, -1, -1, 1]]
LEVELS = [[2, 1, 0, 0, 2, 0], [1, 0, 2, 0, 0, 0], [1, 0, 2, 0, 0, 1]]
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
    {"objective": "margin"},
    {"objective": "feasible"},
    {"objective": "spurious"},
    {"objective": "spurious", "bridges": True, "group": [[0, 1, 2], [3, 4, 5]]},
    {"objective": "recall"},
    {"objective": "sparsest", "min_margin": 0.5},
    {"way_out": "patterns", "self_feedback": "none"},
    {"way_out": "connections", "mask": np.eye(6)},
    {"min_margin": 0.4},
    {"noise": "occlusion", "flips": 0.4},
    {"weight_error": 0.1},
    {"solver": "clarabel"},
    {"hidden": 2},
    {"cycle": [[-1, 1, 1, 1, 1, 1], [1, -1, -1, 1, -1, 1]]},
    {"hidden": 5, "layered": True},
    {"neuron_levels": 3},
]


# Two options that are refused together, and a word of the reason.
REFUSED = [
    ({"states", "dynamics"}, "bipolar"),
    ({"tie", "dynamics"}, "rule of Hopfield"),
    ({"group", "tile"}, "both choose"),
    ({"group", "max_group"}, "both choose"),
    ({"tile", "max_group"}, "both choose"),
    ({"bits", "levels"}, "whole numbers"),
    ({"bridges", "objective"}, "`bridges` needs"),
    ({"way_out", "bridges"}, "unused connection"),
    ({"way_out", "tolerance"}, "unused connection"),
    ({"fixed", "mask"}, "the structure forbids"),
    ({"fixed", "max_group"}, "the structure forbids"),
    ({"fixed", "group"}, "the structure forbids"),
    ({"fixed", "tile"}, "the structure forbids"),
    ({"cycle", "dynamics"}, "needs `dynamics` hopfield"),
    ({"cycle", "max_group"}, "is for fixed points"),
    ({"neuron_levels", "dynamics"}, "count from 0"),
    ({"fixed", "layered"}, "the structure forbids"),
    ({"self_feedback", "layered"}, "has no `self_feedback`"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("a", "b"), list(itertools.combinations(range(len(CHOICES)), 2)))
def test_a_pair_of_options(a, b, tmp_path):
    options = CHOICES[a] | CHOICES[b]
    if {"cycle", "neuron_levels"} <= options.keys():
        options["cycle"] = np.clip(options["cycle"], 0, 1)
    limit = 20 if options.get("objective") in ("margin", "feasible", "sparsest") else 0.25
    limit += 1.5 * ("layered" in options)  # the search for codes may need several attempts
    try:
        result = amopt.design(
            LEVELS if "neuron_levels" in options else PATTERNS,
            shape=(2, 3),
            time_limit=limit,
            **options,
        )
    except amopt.InputError as refusal:
        assert any(names <= options.keys() and word in str(refusal) for names, word in REFUSED)
    except amopt.Infeasible as failure:
        # A neuron can always hold its own state, unless that is forbidden or it must move on.
        assert options.get("self_feedback") == "none" or "cycle" in options
        assert failure.conflict.patterns
    else:
        result.network.save(tmp_path / "net.npz")
        assert oracles.margin(amopt.load(tmp_path / "net.npz")) == pytest.approx(result.margin)
