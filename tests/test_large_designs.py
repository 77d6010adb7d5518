"""The methods that only large or correlated inputs reach, against other solvers."""

import numpy as np
import oracles
import pytest
from oracles import design
from scipy.ndimage import zoom
from sklearn.datasets import load_digits

import amopt
from amopt.analysis.census import census
from amopt.analysis.robustness import monte_carlo_yield
from amopt.solvers import highs

pytestmark = pytest.mark.usefixtures("no_clock")


def digits(count, side=8):
    return np.where(zoom(load_digits().images[:count], (1, side / 8, side / 8), order=1) > 7, 1, -1)


def random_patterns(*shape):
    return np.random.default_rng(2).choice([-1, 1], shape)


@pytest.fixture
def without_highs(monkeypatch):
    """Call it once the reference is made."""

    def refuse(program, *_):
        assert not len(program.rows) or program.name == "storing the patterns", (
            f"HiGHS was asked for {program.name}"
        )
        return real(program, *_)

    real = highs.solve
    return lambda: monkeypatch.setattr(highs, "solve", refuse)


@pytest.mark.parametrize(
    "options",
    [{"dynamics": "cnn"}, {"shared_bias": True}, {"symmetric": True}, {"neuron_levels": 3}],
    ids=lambda options: next(iter(options)),
)
def test_a_template_by_interior_points(options, without_highs):
    patterns = digits(6, 14) + 1 if "neuron_levels" in options else digits(6, 14)
    options = options | {"template": True, "grid_radius": 2, "self_feedback": "free"}
    theirs = design(patterns, solver="clarabel", **options)
    without_highs()
    ours = design(patterns, **options)
    assert (ours.status, ours.margin) == ("optimal", pytest.approx(theirs.margin, 1e-6))
    assert ours.network.weights == pytest.approx(theirs.network.weights, abs=5e-3)


def test_a_template_gets_self_feedback_only_if_it_needs_it():
    stripes = np.array([np.tile([[1, -1]], (40, 20)), np.tile([[1], [-1]], (20, 40))])
    options = {"template": True, "grid_radius": 2}
    assert design(stripes, **options).self_feedback == ()
    assert len(design(digits(10, 20), **options).self_feedback) == 400


@pytest.mark.parametrize(
    "patterns", [digits(40, 10), random_patterns(50, 40)], ids=["real", "full"]
)
def test_large_symmetric_designs_need_no_exact_solver(patterns, without_highs):
    without_highs()
    result = design(patterns, symmetric=True, gap=0.01)
    flat = patterns.reshape(len(patterns), -1)
    pull = np.zeros((flat.shape[1], flat.shape[1] + 1))
    for i, k, share, sign in result.limiting:
        pull[i] += share * sign * np.append(flat[k], 1)
    both = (pull[:, :-1] + pull[:, :-1].T) / 2
    both[np.diag_indices(len(both))] *= np.isin(range(len(both)), result.bound_feedback)
    assert oracles.margin(result.network) >= 0.99 * (abs(both).sum() + abs(pull[:, -1]).sum())


@pytest.mark.parametrize(
    ("patterns", "options"),
    [
        (random_patterns(3, 40), {}),
        (random_patterns(4, 40), {"states": "binary", "self_feedback": "free", "max_bias": 3}),
        (digits(12), {"dynamics": "cnn"}),
        (random_patterns(90, 36), {}),
        (random_patterns(20, 70), {"l1_budget": 9}),
        (digits(100, 12), {"self_feedback": "none"}),
    ],
    ids=["alike", "alike-binary", "background", "tall", "l1", "digits"],
)
def test_independent_neurons_get_another_solvers_weights(patterns, options):
    ours, theirs = (design(patterns, solver=name, **options) for name in ("native", "highs"))
    assert ours.margin == pytest.approx(theirs.margin, 1e-7)
    assert ours.network.weights == pytest.approx(theirs.network.weights, abs=2e-3)


def test_an_overfull_network_gets_a_minimal_conflict():
    patterns, options = random_patterns(90, 36), {"self_feedback": "none"}
    with pytest.raises(amopt.Infeasible) as failure:
        design(patterns, **options)
    conflict = failure.value.conflict

    def margin(rows):
        return oracles.largest_margin(patterns[rows], np.ones((36, 36)), (), {}, conflict.neurons)

    rows = np.array(conflict.patterns)
    assert conflict.minimal
    assert margin(rows) < 1e-9 < min(margin(np.delete(rows, k)) for k in range(0, len(rows), 4))


@pytest.mark.parametrize("levels", [None, 3])
def test_a_compiled_census_against_numpy(levels):
    n, base, rng = (
        (11, 3, np.random.default_rng(0)) if levels else (18, 2, np.random.default_rng(1))
    )
    patterns = rng.integers(base, size=(3, n))
    network = design(patterns, neuron_levels=levels, bits=5, time_limit=0.5).network
    places = base ** np.arange(n)
    states = np.arange(base**n)[:, None] // places % base
    fields = states @ network.weights.T + network.bias
    ends = np.floor(fields / network.spacing + 0.5 + 1e-9).clip(0, 2) if levels else fields >= 0
    ends = (ends @ places).astype(int)
    fixed = (ends == np.arange(len(ends))).sum()
    for _ in range(10):
        ends = ends[ends]
    found = census(network)
    assert (found.fixed_points, found.sizes.sum()) == (fixed, base**n)
    for x, counts in zip(patterns, found.by_distance, strict=True):
        distances = (states[ends == x @ places] != x).sum(axis=1)
        assert counts.tolist() == np.bincount(distances, minlength=n + 1).tolist()


def test_strides_of_a_stiff_cellular_network_end_where_short_steps_do():
    network = design(digits(10), dynamics="cnn").network
    probes = amopt.noisy_probes(network.memories, 0.25, 100)[0]
    ours, fine = network.recall(probes), network.recall(probes, step=2e-4, max_steps=30_000)
    settled = fine.outcomes != "unsettled"
    assert np.mean((ours.states == fine.states).all(axis=1)[settled]) > 0.9


def test_a_time_limit_buys_samples_and_gives_up_exact_counts():
    network = design(random_patterns(6, 26), dynamics="hopfield").network
    brief = amopt.analyze(network, time_limit=0.02, recall=True)
    assert (brief.exact, brief.attractors.basins_by) == (False, "sample")
    assert brief.recall[0].recall.trials < 2000
    assert (
        amopt.analyze(network, exact=False, recall=True, time_limit=600).recall[0].recall.trials
        == 2000
    )


def test_the_yield_of_a_larger_network_is_that_of_plain_copies():
    network, rng = design(random_patterns(12, 200)).network, np.random.default_rng(0)
    errors = 0.85 * rng.normal(size=(400, 200, 200)) * (network.weights != 0)
    fields = (network.weights + errors) @ network.patterns.T + network.bias[:, None]
    plain = (fields * network.patterns.T > 0).all(axis=(1, 2)).mean()
    assert 0.1 < plain < 0.9
    assert monte_carlo_yield(network, 0.85, trials=400).stored.value == pytest.approx(
        plain, abs=0.1
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_multilevel_template_in_which_biases_and_spacings_trade_off(seed):
    patterns = np.random.default_rng(seed).integers(3, size=(3, 16, 16))
    options = {"neuron_levels": 3, "template": True, "grid_radius": 1}
    expected = design(patterns, solver="highs", **options).margin
    assert design(patterns, **options).margin == pytest.approx(expected, 1e-4)
