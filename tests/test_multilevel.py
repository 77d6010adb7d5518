"""Multilevel neurons, against a plain LP and brute force."""

import itertools
from collections import Counter

import matplotlib
import numpy as np
import oracles
import pytest
from PIL import Image
from scipy.io import loadmat
from scipy.optimize import linprog
from sklearn.datasets import load_digits

import amopt
from amopt.analysis import robustness
from amopt.analysis.counting import Elimination, counter
from amopt.model.structure import grid_mask

pytestmark = pytest.mark.usefixtures("no_clock")

GREYS = load_digits().images
DIGITS = np.minimum(GREYS // 4, 3).astype(int)


def largest_margin(patterns, levels, allowed, most=1, bias=1, symmetric=False, targets=None):
    """One LP over [W | b | s], with s ≥ 0 and otherwise free."""
    n, top = patterns.shape[1], levels - 1
    width, rows = n + 2, []
    for x, y in zip(patterns, patterns if targets is None else targets, strict=True):
        for i, side in itertools.product(range(n), (1, -1)):
            if y[i] != (0 if side > 0 else top):
                row = np.zeros((n, width))
                row[i] = -side * np.array([*x, 1, side / 2 - y[i]])
                rows.append(np.append(row, 1))
    bounds = []
    for heard in allowed:
        bounds += [(-most * h, most * h) for h in heard] + [(-bias, bias), (0, None)]
    one = np.eye(n * width + 1)
    ties = [one[i * width + j] - one[j * width + i] for i in range(n) for j in range(n)]
    equal = {"A_eq": ties, "b_eq": np.zeros(len(ties))} if symmetric else {}
    return -linprog(
        -one[-1], rows, np.zeros(len(rows)), bounds=[*bounds, (None, None)], **equal
    ).fun


def step(network, state):
    def level(i, heard):
        at = (network.weights[i, : len(heard)] @ heard + network.bias[i]) / network.spacing[i]
        below, now = np.floor(at), state[i] if i < network.n else np.inf
        up = {"on": True, "off": False, "keep": now > below}[network.tie]
        return int(np.clip(below + (at - below > 0.5 or (at - below == 0.5 and up)), 0, top))

    top = network.neuron_levels - 1
    heard = [*state, *(level(i, state) for i in range(network.n, network.size))]
    return tuple(level(i, heard) for i in range(network.n))


def random_network(seed, n=4, mask=1, hidden=0):
    """Small whole numbers, so that ties are common."""
    rng = np.random.default_rng(seed)
    levels, size = 2 + seed % 3, n + hidden
    weights = (rng.integers(-1, 3, (size, size)) + 2 * np.eye(size)) * mask
    weights[n:, n:] = 0
    kind = {"tie": ("on", "off", "keep")[seed // 3 % 3], "spacing": 2 * rng.integers(1, 4, size)}
    patterns, bias = rng.integers(levels, size=(3, n)), rng.integers(-2, 3, size)
    return amopt.Network(weights, bias, patterns, neuron_levels=levels, hidden=hidden, **kind)


def all_states(network):
    return itertools.product(range(network.neuron_levels), repeat=network.n)


@pytest.mark.parametrize("seed", range(40))
def test_the_margin_is_that_of_a_plain_lp(seed):
    rng = np.random.default_rng(seed)
    levels, n, symmetric = rng.integers(2, 7), rng.integers(3, 9), seed % 3 == 0
    patterns = rng.integers(levels, size=(rng.integers(2, n + 1), n))
    patterns[:, 0] *= seed % 5 > 0
    mask, free = rng.random((n, n)) < 0.85, seed % 2
    allowed = np.where(np.eye(n), free, mask & mask.T if symmetric else mask)
    most, bias = rng.choice([1, 5]), rng.choice([0, 1, 8])
    expected = largest_margin(patterns, levels, allowed, most, bias, symmetric)
    options = {"mask": mask, "symmetric": symmetric, "max_weight": most, "max_bias": bias}
    options |= {"self_feedback": ("none", "free")[free], "neuron_levels": levels}
    options["solver"] = ("native", "highs", "native", "clarabel")[seed % 4]
    if expected < 1e-7:
        with pytest.raises(amopt.Infeasible) as failure:
            oracles.design(patterns, **options)
        rows = list(failure.value.conflict.patterns)
        assert largest_margin(patterns[rows], levels, allowed, most, bias, symmetric) < 1e-7
        return
    result = oracles.design(patterns, **options)
    assert result.status == "optimal"
    assert result.margin == pytest.approx(expected, 1e-4) == oracles.margin(result.network)
    assert all(step(result.network, x) == tuple(x) for x in patterns)


@pytest.mark.parametrize("seed", range(16))
def test_two_levels_store_what_binary_neurons_store(seed):
    patterns = np.random.default_rng(seed).integers(2, size=(6, 6))

    def stores(**kind):
        try:
            return oracles.design(patterns, self_feedback="none", **kind).margin > 0
        except amopt.Infeasible:
            return False

    assert stores(neuron_levels=2) == stores(states="binary")


def test_digits_get_the_margin_of_the_lp_and_the_same_weights_from_two_solvers():
    patterns = DIGITS[:12].reshape(12, -1)
    ours, theirs = (
        oracles.design(patterns, neuron_levels=4, self_feedback="none", solver=solver)
        for solver in ("native", "highs")
    )
    assert ours.margin == pytest.approx(largest_margin(patterns, 4, 1 - np.eye(64)), 1e-6)
    assert ours.network.weights == pytest.approx(theirs.network.weights, abs=1e-4)


@pytest.mark.parametrize("seed", range(27))
def test_a_census_is_brute_force(seed):
    network = random_network(seed, hidden=2 * (seed >= 18))
    ends = [
        frozenset(oracles.attractor(lambda x: step(network, x), x)) for x in all_states(network)
    ]
    fixed = [next(iter(end)) for end in set(ends) if len(end) == 1]
    if fixed:
        kind = {name: getattr(network, name) for name in ("tie", "spacing", "hidden")}
        network = amopt.Network(
            network.weights, network.bias, fixed[:2], neuron_levels=network.neuron_levels, **kind
        )
    analysis = amopt.analyze(network)
    assert (analysis.fixed_points, analysis.cycles) == (len(fixed), len(set(ends)) - len(fixed))
    assert analysis.basins == [Counter(ends)[frozenset([tuple(x)])] for x in network.patterns]
    assert sorted(map(tuple, analysis.attractors.census.fixed_states())) == sorted(fixed)
    first, pairs = tuple(network.patterns[0]), zip(all_states(network), ends, strict=True)
    near = sum(end == {first} and np.not_equal(x, first).sum() <= 1 for x, end in pairs)
    assert analysis.attractors.census.mu(1)[0] == near
    total, states = counter(network).states(10**6, np.inf, np.random.default_rng(0))
    assert (total, sorted(map(tuple, states))) == (len(fixed), sorted(fixed))


def test_a_long_chain_is_counted_exactly():
    network = random_network(2, 40, grid_mask((1, 40), 1).toarray())
    ways = dict.fromkeys(((0, b) for b in range(4)), 1)  # a transfer matrix over pairs of neurons
    for i in range(40):
        following = Counter()
        for ((a, b), count), c in itertools.product(ways.items(), range(4 if i < 39 else 1)):
            state = np.zeros(42, int)
            state[i : i + 3] = a, b, c
            following[b, c] += count * (step(network, state[1:-1])[i] == b)
        ways = following
    analysis = amopt.analyze(network, samples=50)
    assert isinstance(counter(network), Elimination)
    assert (analysis.exact, analysis.fixed_points) == (True, sum(ways.values()))


@pytest.mark.parametrize("seed", range(6))
def test_repaired_moves_are_those_of_brute_force(seed):
    rng = np.random.default_rng(seed)
    patterns = rng.choice([0, 2, 2, 0, seed % 2], (2, 6))
    network = oracles.design(patterns, neuron_levels=3).network
    for x, repairs in zip(patterns, amopt.analyze(network).repairs, strict=True):
        lost = [(y != x).sum() for y in all_states(network) if step(network, y) != tuple(x)]
        assert repairs == min(lost, default=7) - 1


def test_recall_takes_moved_levels_noise_and_unknown_cells():
    network = amopt.design(DIGITS[:5], neuron_levels=4, time_limit=1).network
    moved, source = amopt.noisy_probes(network.memories, 0.1, 300)
    changes = (moved - network.patterns[source]) % 4
    assert ((changes > 0).sum(axis=1) == 6).all()
    assert np.bincount(changes.astype(int).ravel())[1:] == pytest.approx([600] * 3, rel=0.15)
    ends = [oracles.attractor(lambda x: step(network, x), tuple(x))[0] for x in moved[:20]]
    assert network.recall(moved[:20]).states.tolist() == list(map(list, ends))
    noisy = amopt.noisy_probes(network.memories, 0.4, 300, "gaussian")[0]
    assert np.std(noisy - network.patterns[source]) == pytest.approx(0.4, 0.05)
    erased = amopt.noisy_probes(network.memories, 0.15, 300, "erasures")[0]
    for probes, update in itertools.product((moved, noisy, erased), ("sync", "async")):
        assert np.mean(network.recall(probes, update=update).reached == source) > 0.9
    with pytest.raises(amopt.InputError, match="levels from 0 to 3"):
        network.recall(GREYS[:5] * 16)


def test_training_beats_the_rounded_projection():
    options = {"neuron_levels": 4, "time_limit": 4}
    rows = amopt.compare(DIGITS[100:120], methods=["projection", "recall"], **options).rows
    assert [row["stored"] for row in rows] == [20, 20]
    assert rows[0]["recall"] < 0.2 < 0.75 < rows[1]["recall"]
    with pytest.raises(amopt.InputError, match="use projection"):
        amopt.rule("hebb", DIGITS[:3], neuron_levels=4)


def test_hidden_neurons_recall_many_more():
    result = amopt.design(
        DIGITS[200:230], neuron_levels=4, hidden=32, layered=True, objective="recall", time_limit=3
    )
    assert all(step(result.network, x) == tuple(x) for x in result.network.patterns)
    assert result.recall.recall.value > 0.85


def test_a_cycle_of_levels():
    cycle = np.random.default_rng(0).integers(4, size=(4, 12))
    result = oracles.design(cycle=cycle, neuron_levels=4, self_feedback="none")
    expected = largest_margin(cycle, 4, 1 - np.eye(12), targets=np.roll(cycle, -1, 0))
    assert result.margin == pytest.approx(expected)
    assert [step(result.network, x) for x in cycle] == list(map(tuple, np.roll(cycle, -1, 0)))


def test_spurious_states_are_removed():
    patterns = np.random.default_rng(3).integers(3, size=(4, 7))
    options = {"neuron_levels": 3, "self_feedback": "free"}
    before = oracles.design(patterns, **options).spurious.value
    after = amopt.design(patterns, objective="spurious", time_limit=3, **options)
    fixed = sum(step(after.network, x) == x for x in all_states(after.network))
    assert fixed - 4 == after.spurious.value < before / 3


def test_a_conflict_names_two_patterns_that_differ_in_one_level():
    patterns = [[0, 1, 2, 3], [3, 0, 0, 1], [0, 1, 3, 3]]
    with pytest.raises(amopt.Infeasible, match="neuron 2 cannot tell pattern 0 from pattern 2"):
        amopt.design(patterns, neuron_levels=4, self_feedback="none")
    assert 2 in oracles.design(patterns, neuron_levels=4).self_feedback


def test_the_margin_is_the_least_perturbation_that_loses_a_pattern():
    network = oracles.design(DIGITS[:6], neuron_levels=4).network
    verdict = amopt.analyze(network, perturbation="worst", samples=20).guarantee
    assert (verdict.size, verdict.margin_after) == pytest.approx((verdict.bound, 0), abs=1e-9)
    assert amopt.verify(robustness.scaled(network, 2)).margin == pytest.approx(2 * verdict.bound)
    yields = amopt.analyze(network, weight_error=[1e-3, 3], samples=20).yields
    assert [point.stored.value for point in yields] == [1, 0]


@pytest.mark.parametrize("seed", range(5))
def test_overlapping_groups_carry_over(seed):
    patterns = np.random.default_rng(seed).integers(3, size=(5, 6))
    patterns[0, 0], groups = 2, [[0, 1, 2, 3], [2, 3, 4, 5]]

    def join(groups):
        pieces = [{tuple(x[list(g)]) for x in patterns} for g in groups]
        states = np.array(list(itertools.product(range(3), repeat=6)))
        pairs = list(zip(groups, pieces, strict=True))
        return sum(all(tuple(x[list(g)]) in own for g, own in pairs) for x in states)

    ring = [[0, 1, 2], [2, 3, 4], [4, 5, 0]]
    assert [amopt.joint_states(patterns, g) for g in (groups, ring)] == [join(groups), join(ring)]
    found = amopt.decompose(patterns, neuron_levels=3, time_limit=1)
    assert found.exact
    assert join(found.groups) == len(np.unique(patterns, axis=0))
    both = amopt.overlap_design(patterns, groups, neuron_levels=3, objective="margin")
    copies = both.expansion.V
    for x in np.random.default_rng(0).integers(3, size=(30, 6)):  # the inclusion principle
        assert step(both.expanded, copies @ x) == tuple(copies @ step(both.network, x))
    assert (both.expansion.contract(both.expanded).spacing == both.network.spacing).all()
    assert amopt.analyze(both.network).fixed_points >= join(groups)


def test_greys_are_cut_into_bands_and_probes_likewise(caplog, tmp_path):
    caplog.set_level("INFO", "amopt")
    assert (amopt.read_patterns(DIGITS[:4], neuron_levels=8).on == DIGITS[:4].reshape(4, -1)).all()
    assert not caplog.text
    oracles.design(GREYS[:4], neuron_levels=4).network.save(tmp_path / "n.npz")
    network = amopt.load(tmp_path / "n.npz")
    assert "4 equal bands" in caplog.text
    assert (network.patterns == DIGITS[:4].reshape(4, -1)).all()
    for probes in (GREYS[:4], DIGITS[:4], DIGITS[:4] + 0.2):
        assert (network.recall(probes).steps == 0).all()
        assert network.recall(probes).reached.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "text",
    [
        "0,1,2,3\n1,0,3,3\n2,2,0,0\n3,0,1,0\n",
        "0123\n1033\n2200\n3010\n",
        "Levels\n\na;b;c;d\n0;1;2;3\n1;0;3;3\n2;2;0;0\n3;0;1;0\n",
        ",0,1,2,3\n0,0,1,2,3\n1,1,0,3,3\n2,2,2,0,0\n3,3,0,1,0\n",
    ],
)
def test_levels_that_count_up_are_no_numbering(text, write):
    read = amopt.read_patterns(write("p.csv", text), neuron_levels=4)
    assert read.values.tolist() == [[0, 1, 2, 3], [1, 0, 3, 3], [2, 2, 0, 0], [3, 0, 1, 0]]


def test_a_column_of_classes_is_not_taken_for_greys(write):
    file = write("p.csv", "0,1,2,3,7\n1,0,3,3,2\n2,2,0,0,9\n")
    with pytest.raises(amopt.InputError, match="may hold labels"):
        amopt.read_patterns(file, neuron_levels=4)
    assert amopt.read_patterns(file, neuron_levels=4, labels="last").labels == tuple("729")


def test_grey_images_from_the_command_line(cli, tmp_path):
    (folder := tmp_path / "images").mkdir()
    for k, image in enumerate(GREYS[:4]):
        Image.fromarray(np.uint8(255 - image * 15)).save(folder / f"{k}.png")
    net, options = tmp_path / "n.npz", ("--neuron-levels", 8, "--objective", "margin")
    code, facts, notes = cli("design", folder, *options, "-o", net, "--json")
    assert (code, facts["neuron_levels"], "8 equal bands" in notes) == (0, 8, True)
    assert (amopt.load(net).patterns == GREYS[:4].reshape(4, -1) * 15 * 8 // 255).all()
    assert "▒▒" in cli("recall", net, "--noise", "gaussian", "--flips", 0.3)[1]
    probes = cli("recall", net, folder, "--json")[1]["probes"]
    assert [(probe["pattern"], probe["steps"]) for probe in probes] == [(k, 0) for k in range(4)]
    assert cli("report", net, "-o", tmp_path / "r.html", "--samples", 30)[0] == 0
    matplotlib.use("Agg")
    assert len(np.unique(amopt.plot.patterns(amopt.load(net)).images[0].get_array())) > 4


def test_exports_hold_the_spacings_or_say_that_they_cannot(tmp_path):
    import highspy

    result = oracles.design(DIGITS[:3, 2:6, 2:5], neuron_levels=4, symmetric=True, max_weight=3)
    network = result.network
    for name in ("ising", "hex", "bnet", "conductances"):
        with pytest.raises(amopt.InputError, match="multilevel"):
            amopt.export(network, tmp_path / "out", format=name)
    for name in ("csv", "mat", "mps"):
        amopt.export(network, tmp_path / f"n.{name}")
    assert (
        np.loadtxt(tmp_path / "n.csv", delimiter=",", skiprows=1)[:, -1] == network.spacing
    ).all()
    assert (loadmat(tmp_path / "n.mat")["spacing"].ravel() == network.spacing).all()
    assert amopt.verify(tmp_path / "n.mat").margin == result.margin
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.readModel(str(tmp_path / "n.mps"))
    highs.run()
    assert -highs.getObjectiveValue() == pytest.approx(result.margin, 1e-4)


def test_a_sweep_cuts_the_greys_anew_for_each_count():
    table = amopt.sweep(GREYS[:4], {"neuron_levels": [3, 6]}, objective="margin", jobs=1)
    margins = [oracles.design(GREYS[:4], neuron_levels=count).margin for count in (3, 6)]
    assert table["margin"].tolist() == margins


@pytest.mark.parametrize("scale", [1, 255])
def test_image_probes_are_cut_as_the_patterns_were(scale, tmp_path):
    pixels = np.uint8(GREYS[:3] * 15)
    for k, image in enumerate(pixels):
        Image.fromarray(image).save(tmp_path / f"{k}.png")
    found = oracles.design(pixels / scale, neuron_levels=4).network.recall(tmp_path)
    assert (found.reached.tolist(), found.steps.tolist()) == ([0, 1, 2], [0, 0, 0])


@pytest.mark.parametrize("text", ["012310\n331042\n203121\n", "0,1,2,3,1,0\n3,3,1,0,33,2\n"])
def test_one_value_that_is_no_level_is_a_slip(text, write):
    with pytest.raises(amopt.InputError, match=r"pattern 1, neuron 4: \d+ is the only value"):
        amopt.read_patterns(write("p.txt", text), neuron_levels=4)


def test_the_least_spacing_is_more_than_rounding():
    patterns = [[0, 0, 0, 3, 1], [3, 2, 3, 2, 3], [3, 0, 2, 1, 1]]
    network = oracles.design(patterns, neuron_levels=4, bits=2).network
    assert network.spacing.min() < 1e-6
    states = np.array(list(all_states(network)))
    levels = np.floor((states @ network.weights.T + network.bias) / network.spacing + 0.5 + 1e-9)
    assert amopt.analyze(network).fixed_points == (levels.clip(0, 3) == states).all(axis=1).sum()
