"""Partial cues, errors of the weights, and seeing runs fail."""

import numpy as np
import oracles
import pandas as pd
import pytest
from matplotlib.figure import Figure
from oracles import MODELS
from PIL import Image
from scipy import stats

import amopt
from amopt import Network

pytestmark = pytest.mark.usefixtures("no_clock")

FONT = amopt.read_patterns(MODELS / "font8x8.txt")


@pytest.mark.parametrize("seed", range(12))
def test_known_cells_are_held_until_the_others_settle(seed):
    network, rng = oracles.random_network(seed), np.random.default_rng(seed)
    network = Network(network.weights + rng.normal(size=(6, 6)), network.bias, network.memories)
    middle = 0.5 if network.states == "binary" else 0
    for state in list(oracles.all_states(network))[::5]:
        known = rng.random(6) < 0.6

        def held(x, state=state, known=known):
            return tuple(np.where(known, state, oracles.step(network, x)))

        settled = oracles.attractor(held, tuple(np.where(known, state, middle)))
        ends = {
            x
            for start in settled
            for x in oracles.attractor(lambda x: oracles.step(network, x), start)
        }
        assert tuple(network.recall(np.where(known, state, np.nan)).states) in ends


@pytest.mark.parametrize(
    ("dynamics", "options"),
    [
        ("hopfield", {"update": "async"}),
        ("bsb", {}),
        ("cnn", {}),
        ("cnn", {"integrator": "adaptive"}),
    ],
)
def test_one_known_cell_decides_against_a_bias(dynamics, options):
    # Released at once, the bias would turn the known cell off before the others had followed it.
    weights = [[0, 2, 2], [3, 0, 0], [3, 0, 0]] + np.eye(3) * (dynamics != "hopfield")
    network = Network(weights, [-3.9, 0, 0], [[1, 1, 1], [-1, -1, -1]], dynamics)
    assert network.recall([1, np.nan, np.nan], **options).reached.tolist() == [0]
    assert amopt.trajectory(network, [1, np.nan, np.nan], **options).states[0].tolist() == [1, 0, 0]


def test_erasures_and_occlusions_hide_exactly_their_share():
    erased, source = amopt.noisy_probes(FONT, 0.25, 200, "erasures")
    assert set(np.isnan(erased).sum(axis=1)) == {16}
    assert np.array_equal(
        np.where(np.isnan(erased), FONT.signs[source], erased), FONT.signs[source]
    )
    hidden = np.isnan(amopt.noisy_probes(np.ones((1, 4, 6)), 0.5, 99, "occlusion")[0])
    rows, columns = np.divmod(np.arange(24), 6)
    assert {tuple(x) for x in hidden} == set(
        map(tuple, [rows < 2, rows >= 2, columns < 3, columns >= 3])
    )


@pytest.mark.parametrize(
    "text",
    [
        "1,?,0,?\n",
        "1,,0,\n",
        "a,b,c,d\n1,,0,\n",
        "1?0?\n",
        "#?\n.?\n",
        "> x\n1?\n0?\n",
        "1 ?\n0 ?\n",
        "d,c,b,a\n,0,,1\n",
    ],
)
def test_unknown_cells_in_files(write, text):
    patterns = amopt.Patterns(np.array([[1, 1, 0, 0]]) > 0, shape=(2, 2), names=tuple("abcd"))
    probes = amopt.recall(Network(np.eye(4), 0, patterns), write("q.txt", text)).probes
    assert np.array_equal(probes, [[1, np.nan, -1, np.nan]], equal_nan=True)


def test_patterns_have_no_unknown_cells(write):
    for text in ("1,?,0\n1,1,0\n", "#?\n.#\n"):
        with pytest.raises(amopt.InputError, match="line 1"):
            amopt.design(write("p.txt", text))


@pytest.mark.parametrize("dynamics", ["hopfield", "cnn"])
def test_training_for_occlusion_beats_training_for_flips_on_it(dynamics):
    probes, source = amopt.noisy_probes(FONT, 0.5, 1000, "occlusion", seed=5)
    flips, hidden = (
        amopt.design(FONT, dynamics=dynamics, objective="recall", time_limit=2, **noise).network
        for noise in ({}, {"noise": "occlusion", "flips": 0.5})
    )
    assert (
        np.mean(hidden.recall(probes).reached == source)
        > np.mean(flips.recall(probes).reached == source) + 0.03
    )


def test_training_for_weight_errors_helps_under_them():
    rates = []
    for error in (None, 1.3):
        options = {"bits": 4, "weight_error": error, "objective": "recall", "time_limit": 2}
        network = amopt.design(FONT[10:30], **options).network
        (point,) = amopt.analyze(
            network, recall=True, flips=0.1, weight_error=1.3, exact=False
        ).yields
        rates.append(point.recall.recall.value)
    assert rates[1] > rates[0] + 0.03


def test_recall_under_weight_errors_covers_its_formula():
    network = Network(2 * np.eye(3), 0, [[1, 1, -1]])
    (point,) = amopt.analyze(network, flips=0, weight_error=2, samples=8000).yields
    assert point.recall.recall.low < stats.norm.cdf(1) ** 3 < point.recall.recall.high
    assert point.recall.recall.high - point.recall.recall.low > 0.06  # 400 copies, not 8,000 probes


def test_a_failed_probe_is_explained(cli, write, tmp_path):
    Network(np.roll(np.eye(5), 1, axis=0), 0, [[1] * 5, [-1] * 5]).save(net := tmp_path / "n.npz")
    (probe,) = cli("recall", net, write("q.csv", "1,1,0,1,1\n"), "--json")[1]["probes"]
    assert (probe["outcome"], probe["period"], probe["nearest"]) == ("cycle", 5, 0)
    assert probe["wrong"] == [probe["state"].index(-1)]
    assert "a cycle of period 5" in cli("recall", net, tmp_path / "q.csv")[1]


def test_the_period_of_a_cellular_cycle():
    network = Network([[2, -2], [2, 2]], [0, 0], [[1, 1]], "cnn")
    recall = network.recall([0.3, 0.1], step=0.001)
    x, rises = np.array([0.3, 0.1]), []
    for k in range(40_000):
        before, x = x[0], x + 0.001 * (network.weights @ x.clip(-1, 1) - x)
        rises += [k] * bool(before < 0 <= x[0])
    assert recall.periods[0] == pytest.approx((rises[-1] - rises[-2]) / 1000, rel=0.01)


def test_recall_damages_the_patterns_itself_and_saves_an_animation(cli, tmp_path):
    net, gif = tmp_path / "n.npz", tmp_path / "runs.gif"
    cli("design", MODELS / "digits8x8.txt", "--symmetric", "--objective", "margin", "-o", net)
    assert "came back as themselves" in cli("recall", net, "-o", gif)[1]
    assert Image.open(gif).n_frames > 1
    recall = amopt.recall(net, flips=0.25)
    assert set((recall.probes != amopt.load(net).patterns).sum(axis=1)) == {16}
    assert "??" in cli("recall", net, "--noise", "occlusion", "--flips", 0.5)[1]
    assert cli("recall", net, "-o", net)[0] == cli("recall", net, "--flips", 2)[0] == 2


def test_the_energy_never_rises():
    network = amopt.design(FONT, symmetric=True, dynamics="cnn", objective="feasible").network
    states = amopt.trajectory(network, amopt.noisy_probes(FONT, 0.2)[0][0]).states
    assert (
        np.diff(network.system.energy(states)).max()
        <= 1e-9
        < -np.diff(network.system.energy(states)).min()
    )


def test_conductances_are_differential_pairs_within_the_range(tmp_path):
    network = oracles.random_network(0)
    amopt.export(network, tmp_path / "g.csv", format="conductances", conductance_range="5,105")
    table = pd.read_csv(tmp_path / "g.csv")
    weights = np.column_stack([network.weights, network.bias]).ravel()
    assert (table.g_plus - table.g_minus).tolist() == pytest.approx(50 * weights)
    assert np.minimum(table.g_plus, table.g_minus).tolist() == [5] * 42


def test_compare_shows_a_rule_as_the_hardware_holds_it():
    study = amopt.compare(FONT, methods=["projection"], bits=2, grid_radius=1)
    ideal, held = study.rows
    assert (ideal["stored"], held["method"], held["note"]) == (36, "projection as held", "")
    assert np.array_equal(study.networks[1].weights, study.networks[1].weights.round())
    assert held["stored"] < 36


def test_a_sampled_count_ranks_nothing(cli):
    row = amopt.compare(FONT, methods=["margin"]).rows[0]
    assert (row["spurious"], row["spurious_exact"]) == (None, False)
    assert (
        str(row["spurious_found"])
        not in cli("compare", MODELS / "font8x8.txt", "--methods", "margin")[1].split()
    )


def test_plots_name_the_neurons():
    network = amopt.design(MODELS / "yeast.toml", objective="margin").network
    for plot in (amopt.plot.patterns, amopt.plot.weights, amopt.plot.mask, amopt.plot.margins):
        ticks = plot(network, ax=Figure().subplots()).get_xticklabels()
        assert tuple(tick.get_text() for tick in ticks) == network.memories.names
