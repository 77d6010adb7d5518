"""Each format is read back by its real reader."""

import csv
import json
import shutil
import subprocess
from dataclasses import replace

import biodivine_aeon
import dimod
import highspy
import networkx as nx
import numpy as np
import oracles
import pytest
from oracles import MODELS, design
from scipy.io import loadmat

import amopt

NETWORK = design(MODELS / "liu-michel.toml", bits=5, max_weight=None).network


def test_csv_mat_and_graphml(tmp_path):
    for name in ("n.csv", "n.mat", "n.graphml"):
        amopt.export(NETWORK, tmp_path / name)
    both = np.column_stack([NETWORK.weights, NETWORK.bias])
    assert np.array_equal(np.loadtxt(tmp_path / "n.csv", delimiter=","), both)
    mat = loadmat(tmp_path / "n.mat")
    assert np.array_equal(np.hstack([mat["weights"], mat["bias"]]), both)
    skew = oracles.random_network(0)
    amopt.export(skew, tmp_path / "n.graphml")
    graph = nx.read_graphml(tmp_path / "n.graphml", node_type=int)
    assert np.array_equal(nx.to_numpy_array(graph, range(6)).T, skew.weights)


def test_names_stay_text(tmp_path):
    patterns = amopt.Patterns(np.array([[True, False]]), names=("=1+1", "b"))
    amopt.export(design(patterns).network, tmp_path / "n.csv")
    assert (tmp_path / "n.csv").read_text().startswith("'=1+1,b,bias\n")


@pytest.mark.parametrize("seed", [0, 1])
def test_ising_energies(tmp_path, seed):
    network = oracles.random_network(seed)
    with pytest.raises(amopt.InputError, match="symmetric"):
        amopt.export(network, tmp_path / "n.json")
    network = replace(network, weights=network.weights + network.weights.T)
    with pytest.raises(amopt.InputError, match="no self-feedback"):
        amopt.export(network, tmp_path / "n.json")
    network = replace(network, weights=network.weights * (1 - np.eye(6)))
    amopt.export(network, tmp_path / "n.json", format="ising")
    model = dimod.BQM.from_serializable(json.loads((tmp_path / "n.json").read_text()))
    for x in map(np.array, oracles.all_states(network)):
        energy = -x @ network.weights @ x / 2 - network.bias @ x
        assert model.energy(dict(enumerate(np.where(x > 0, 1, -1)))) == pytest.approx(energy)


@pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")
def test_verilog_reads_the_hex(tmp_path):
    amopt.export(NETWORK, tmp_path / "n.hex")
    (tmp_path / "read.v").write_text(
        "module read; reg signed [4:0] w [0:155]; integer k; initial begin"
        ' $readmemh("n.hex", w);'
        ' for (k = 0; k < 156; k = k + 1) $display("%d", w[k]); end endmodule'
    )
    subprocess.run(["iverilog", "-o", "read", "read.v"], cwd=tmp_path, check=True)
    printed = subprocess.check_output(["vvp", "read"], cwd=tmp_path)
    assert list(map(int, printed.split())) == [*NETWORK.weights.ravel(), *NETWORK.bias]


@pytest.mark.parametrize("seed", range(6))
def test_aeon_finds_the_same_fixed_points(tmp_path, seed):
    network = oracles.random_network(seed, density=0.3)
    network = replace(network, weights=network.weights + network.weights.T + np.eye(6))
    amopt.export(network, tmp_path / "n.bnet")
    model = biodivine_aeon.BooleanNetwork.from_file(str(tmp_path / "n.bnet")).infer_valid_graph()
    found = biodivine_aeon.FixedPoints.symbolic(biodivine_aeon.AsynchronousGraph(model))
    states = [[state[f"x{i}"] for i in range(6)] for state in found.vertices()]
    assert sorted(states) == sorted((oracles.fixed_points(network) > 0).tolist())


@pytest.mark.parametrize(("source", "margin"), [(NETWORK, 14), (MODELS / "liu-michel.toml", 15)])
def test_highs_solves_the_mps(tmp_path, source, margin):
    amopt.export(source, tmp_path / "p.mps")
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.readModel(str(tmp_path / "p.mps"))
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(-margin)
    assert highs.getLp().row_names_[5] == "neuron1_pattern1"


def test_refusals_write_nothing(cli, tmp_path):
    cli("design", MODELS / "letters5x5.txt", "-o", tmp_path / "n.npz")
    for name, message in [("hex", "whole weights"), ("bnet", "up to 12 inputs")]:
        code, _, err = cli("export", tmp_path / "n.npz", "--format", name, "-o", tmp_path / "out")
        assert (code, message in err, (tmp_path / "out").exists()) == (2, True, False)
    assert cli("export", tmp_path / "n.npz", "--format", "csv", "-o", tmp_path / "n.npz")[0] == 2


def test_a_mat_file_keeps_the_kind_of_network(tmp_path):
    for network in (oracles.random_network(5), NETWORK):
        amopt.export(network, tmp_path / "n.mat")
        again = amopt.load(tmp_path / "n.mat")
        for name in ("dynamics", "states", "tie", "weights", "bias"):
            assert np.array_equal(getattr(again, name), getattr(network, name))


def test_a_saved_design_remembers_that_it_had_constraints(tmp_path):
    design([[1, -1]], constraints=lambda w, b: b == 0).network.save(tmp_path / "n.npz")
    amopt.load(tmp_path / "n.npz").save(tmp_path / "again.npz")
    with pytest.raises(amopt.InputError, match="`constraints`"):
        amopt.export(tmp_path / "again.npz", tmp_path / "p.mps")


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_is_a_formula_under_any_separator(tmp_path, separator):
    patterns = amopt.Patterns(np.ones((1, 3), bool), names=("b\r=2+2", "a;=1+1", 'c\t"@x'))
    amopt.export(amopt.Network(np.eye(3), 0, patterns), tmp_path / "n.csv")
    with (tmp_path / "n.csv").open(newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "@"))]


def test_boolnets_reserved_words_are_renamed(tmp_path):
    patterns = amopt.Patterns(np.ones((1, 3), bool), names=("ALL", "timeGT", "p53"))
    amopt.export(amopt.Network(np.eye(3), 0, patterns), tmp_path / "n.bnet")
    targets = [line.split(",")[0] for line in (tmp_path / "n.bnet").read_text().splitlines()]
    assert targets == ["targets", "x_ALL", "x_timeGT", "p53"]
